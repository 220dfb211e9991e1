"""Every copy of the interface is generated or tested: manuals, completions and docs."""
import os
import pty
import re
import select
import shlex
import shutil

import pytest

from support import group_table
from support.stat import STAT
from support.tools import BUILD, ROOT, asan_option, run, run_json, tool

TOOLS = sorted(path.name for path in (ROOT / "tools").glob("pm-*"))
ON_PATH = {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
CASES = [("pm-stat --str", "--strict"), ("pm-stat --per so", "socket"),
         ("pm-stat -e cycles,task-cl", "task-clock"), ("pm-stat -e proc::max-r", "max-rss"),
         ("pm-stat -g FLOPS_D", "FLOPS_DP"), ("pm-list doc", "doctor"),
         ("pm-list encode cycles instructi", "instructions"), ("pm-list groups --cpu sapph", "sapphirerapids"),
         ("pm-topology --format sv", "svg"), ("pm-profile --by sys", "syscall")]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.mark.parametrize("name", TOOLS)
def test_help_and_version(name):
    assert "Examples:" in run(tool(name), "--help").stdout
    assert re.fullmatch(rf"{name} \d+\.\d+\.\d+\n", run(tool(name), "--version").stdout)


@needs("mandoc")
@pytest.mark.parametrize("name", TOOLS)
def test_the_manual_has_exactly_the_flags_and_commands_of_the_tool(name):
    page = ROOT / "man" / f"{name}.1"
    assert run("mandoc", "-Tlint", "-Wwarning", page).stdout == ""
    items = " ".join(re.findall(r"^\.It (?:Fl|Ic) .*", page.read_text(), re.MULTILINE))
    documented = {"-" + flag for flag in re.findall(r"Fl (\S+)", items)}
    documented |= set(re.findall(r"Ic (\S+)", items))
    listing = run(tool(name), "--help").stdout.split("Examples:")[0]
    terms = re.findall(r"^  (?:(-\w), )?(--[\w-]+|[a-z]+)\b", listing, re.MULTILINE)
    terms += re.findall(r"^    (?:(-\w), )?(--[\w-]+)", listing, re.MULTILINE)
    assert documented == {word for pair in terms for word in pair if word}


@pytest.mark.parametrize("name", TOOLS)
def test_the_shipped_completions_are_current(name):
    for shell, file in {"bash": name, "zsh": f"_{name}", "fish": f"{name}.fish"}.items():
        assert (ROOT / "completions" / shell / file).read_text() == run(
            tool(name), "--completions", shell).stdout, "run scripts/update-generated"


def test_the_table_of_groups_is_current():
    assert group_table.PAGE.read_text() == group_table.page()


def typed_into(shell, setup):
    """Types each case and a tab into an interactive shell, and gives the lines that result."""
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvpe(shell[0], shell, {**os.environ, **ON_PATH, "TERM": "dumb"})
    keys = setup + "\n" + "".join(f"{line}\t\x01echo GOT \n" for line, _ in CASES) + "exit\n"
    screen = b""
    try:
        for line in keys.splitlines(keepends=True):
            os.write(terminal, line.encode())
        while select.select([terminal], [], [], 30)[0]:
            screen += os.read(terminal, 4096)
    except OSError:
        pass
    os.close(terminal)
    os.waitpid(pid, 0)
    return re.findall(r"(?<!echo )GOT (pm-.*?)\s*\r\n", screen.decode())


@pytest.mark.parametrize("shell, setup", [
    (["bash", "--norc", "-i"], f"for f in {ROOT}/completions/bash/*; do . $f; done"),
    pytest.param(["zsh", "-fi"], f"bindkey -e; fpath+={ROOT}/completions/zsh; "
                 "autoload compinit; compinit -uD", marks=needs("zsh"))])
def test_completion_in_an_interactive_shell(shell, setup):
    lines = typed_into(shell, setup)
    assert len(lines) == len(CASES)
    for line, (typed, word) in zip(lines, CASES):
        assert line.startswith(typed) and line.rstrip(",").endswith(word)


@needs("fish")
@pytest.mark.parametrize("typed, word", CASES)
def test_completion_in_fish(typed, word):
    script = f"source {ROOT}/completions/fish/{typed.split()[0]}.fish; complete -C '{typed}'"
    offered = run("fish", "--no-config", "-c", script, env=ON_PATH).stdout
    assert offered.splitlines()[0].split("\t")[0].endswith(word)


def documented_commands():
    """The other pages' examples need a certain CPU, or another project's files."""
    texts = [(ROOT / "docs" / page).read_text() for page in ("reference/measuring.md", "reference/groups.md")]
    lines = [line for text in texts for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
             for line in block.splitlines()]
    commands = sorted({line for line in lines if line.startswith(("pm-stat ", "pm-list "))})
    assert len(commands) >= 10
    return commands


@pytest.mark.parametrize("line", documented_commands())
def test_the_examples_in_the_docs_run(line, tmp_path):
    (tmp_path / "app").write_text("#!/bin/sh\n")
    (tmp_path / "app").chmod(0o755)
    group = re.search(r"```json\n(.*?)```", (ROOT / "docs/reference/groups.md").read_text(), re.DOTALL)[1]
    (tmp_path / "faults.json").write_text(group)
    words = shlex.split(line.replace("4211", str(os.getpid())), comments=True)
    words = [re.sub(r"^\d+s$", "20ms", word) for word in words]
    process = run(*words, env=ON_PATH, cwd=tmp_path)
    assert process.returncode == 0, process.stderr


def test_every_link_in_the_docs_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    pages = sorted((ROOT / "docs").rglob("*.md"))
    assert {page.parent.name for page in pages} == {"guide", "reference", "internals"}
    for page in [ROOT / "README.md", *pages]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, path, anchor)
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in pages if f"({page.relative_to(ROOT)})" not in readme] == []


def test_libcore_folders_include_only_earlier_ones():
    order = ["include", "base", "os", "process", "topology", "model", "perf_event", "sources", "metrics", "counting",
             "runtime", "stat", "saved", "analysis", "symbols", "profile", "bench", "report", "bindings"]
    assert sorted(order) == sorted(path.name for path in (ROOT / "libcore").iterdir() if path.is_dir())
    for index, folder in enumerate(order):
        for path in (ROOT / "libcore" / folder).rglob("*.*"):
            used = set(re.findall(r'^#include ["<]([^/\n]+)/', path.read_text(), re.M))
            assert not used & {"..", "common", *order[index + 1:]}, path


def test_only_perf_event_calls_the_kernels_perf_interface():
    users = {path.parent.name for folder in ("libcore", "tools") for path in (ROOT / folder).rglob("*.*")
             if re.search("SYS_perf_event_open|PERF_EVENT_IOC_|perf_event_mmap_page", path.read_text())}
    assert users == {"perf_event"}


@pytest.mark.parametrize("page", ["architecture.md", "one-run.md", "glossary.md"])
def test_the_pages_on_the_code_name_files_that_exist(page):
    paths = re.findall(r"`(\w+/[\w/.-]*)`", (ROOT / "docs/internals" / page).read_text())
    assert len(paths) > 20
    assert [path for path in paths
            if not any((ROOT / folder / path).exists() for folder in (".", "libcore", "libcore/sources"))] == []


def test_no_folder_of_libcore_is_too_long_to_take_in():
    sizes = {folder: sum(path.is_file() for path in folder.iterdir()) for folder in (ROOT / "libcore").glob("**/")}
    assert len(sizes) > 30 and {folder: size for folder, size in sizes.items() if size > 32} == {}


def test_no_two_headers_define_one_type():
    """The linker would silently mix their members."""
    names = [name for folder in ("libcore", "tools") for path in (ROOT / folder).rglob("*.h")
             for name in re.findall(r"^(?:struct|class|enum class) (\w+) (?:\{|final|:)", path.read_text(), re.M)]
    assert [name for name in names if names.count(name) > 1] == []


@needs("strace")
def test_a_plain_run_touches_no_library_or_file_that_it_does_not_need():
    trace = run("strace", "-e", "trace=%file", STAT, "-o", "/dev/null", "true",
                env={"PM_EVENTS_PATH": "/tables", "PM_GROUPS_PATH": "/groups",
                     **asan_option("detect_leaks=0")}).stderr
    if "execve" not in trace:
        pytest.skip("ptrace is denied")
    assert not re.search("hwloc|/tables|/groups|tracing", trace)


def test_the_tools_install_and_run_from_anywhere(tmp_path):
    assert run("cmake", "--install", BUILD, "--prefix", tmp_path).returncode == 0
    assert (tmp_path / "share/man/man1/pm-stat.1").exists()
    listed = run(tmp_path / "bin/pm-list", "groups", "--json", cwd="/").stdout
    assert all(group["name"] in listed for group in run_json("pm-list", "groups")["groups"])
