"""Today's build opens, accepts, prints and compiles all that each release did. README.md has the rules."""
import json
import math
import os
import re
import shutil
from pathlib import Path

import pytest

from outputs import PARTIAL, READERS, SETTINGS, key_paths, shell
from support.installed import compile_with_pkg_config, succeed
from support.stat import needs_perf, needs_root, stat
from support.tools import BUILD, SANITIZED, run, tool

RELEASES = sorted(path.parent for path in Path(__file__).resolve().parent.glob("*/flags.json"))
needs_library = pytest.mark.skipif(SANITIZED, reason="the plain build is the one to install")
needs_lua = pytest.mark.skipif(not shutil.which("lua5.4") or not (BUILD / "lib/lua/5.4/pm_native.so").exists(),
                               reason="needs lua5.4, and a build with liblua5.4-dev and no sanitizer")
needs_octave = pytest.mark.skipif(not shutil.which("octave-cli") or not (BUILD / "lib/octave/pm.mex").exists(),
                                  reason="needs Octave, and a build with octave-dev and no sanitizer")
NEEDS = {"perf": needs_perf, "root": needs_root, "workload": needs_library, "library": needs_library,
         "lua": needs_lua, "octave": needs_octave}


def each_case(file):
    """Parametrizes a test with the cases that every release has in this file."""
    assert RELEASES
    return pytest.mark.parametrize("release, case", [
        pytest.param(release, case, id=f"{release.name} {case.get('line') or case.get('file') or case['command']}",
                     marks=[NEEDS[need] for need in case.get("needs", [])])
        for release in RELEASES for case in json.loads((release / file).read_text())])


@pytest.fixture(autouse=True)
def own_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith(SETTINGS)]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    succeed("cmake", "--install", BUILD / "libcore", "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def built(prefix):
    def program(release, file):
        source = release / file
        path = prefix / release.name / source.parent.name / source.suffix[1:] / source.stem
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            standard = "-std=gnu11" if source.suffix == ".c" else "-std=c++17"
            compile_with_pkg_config(prefix, source, path, standard, "-pthread", "-Wall", "-Wextra", "-Werror")
        return path
    return program


def output_of(release, case, programs=None):
    process = shell(case["line"], release, programs)
    assert process.returncode == case["exit_code"], process.stderr
    return READERS[case["format"]](process.stdout)


def differences(released, today, path=""):
    """Objects may gain members. All else must be as it was."""
    if type(released) is not type(today):
        yield f"{path} was {released!r}, and is {today!r}"
    elif isinstance(released, dict):
        for key, member in released.items():
            yield from differences(member, today[key], f"{path}.{key}") if key in today else [f"{path}.{key} is gone"]
    elif isinstance(released, list):
        if len(released) != len(today):
            yield f"{path} had {len(released)} items, and has {len(today)}"
        for index, pair in enumerate(zip(released, today)):
            yield from differences(*pair, f"{path}[{index}]")
    # The last bits of a computed value depend on the CPU and the compiler.
    elif not (math.isclose(released, today, rel_tol=1e-14) if isinstance(released, float) else released == today):
        yield f"{path} was {released!r}, and is {today!r}"


def with_fractions(rows):
    """Reads the CSV cells that are fractions, so that they are compared as those of JSON are."""
    return [[float(cell) if re.fullmatch(r"-?\d+(\.\d+|(\.\d+)?e[-+]?\d+)", cell) else cell for cell in row]
            for row in rows]


@each_case("printed.json")
def test_the_output_holds_all_that_the_release_printed(release, case):
    today = output_of(release, case)
    if case["format"] in PARTIAL:
        assert [item for item in case["expected"] if item not in today] == []
        return
    released = READERS[case["format"]]((release / case["expected_file"]).read_text())
    if case["format"] == "csv":
        released, today = with_fractions(released), with_fractions(row[:len(released[0])] for row in today)
    assert list(differences(released, today)) == []


@each_case("fields.json")
def test_a_new_result_has_the_released_fields(release, case, request):
    programs = None
    if "workload" in case["needs"]:
        programs = request.getfixturevalue("built")(release, "inputs/workload.c").parent
    output = output_of(release, case, programs)
    if case["format"] == "csv":
        assert output[0][:len(case["columns"])] == case["columns"]
        return
    assert (output[0] if case["format"] == "jsonl" else output)["schema"] == case["schema"]
    today = key_paths(output)
    # The machine decides which values are null, and which lists of plain values, such as notes, are empty.
    assert [path for path in case["paths"] if path not in today and not path.endswith("[]")] == []
    retyped = {path: today[path] for path, types in case["paths"].items()
               if types != "null" and not set(today.get(path, [])) <= {"null", *types.split()}}
    assert retyped == {}


@each_case("flags.json")
def test_the_released_flags_are_accepted(release, case):
    name, *subcommand = case["command"].split()
    help_lines = [line.replace(",", " ").split() for line in succeed(tool(name), "--help").splitlines()]

    def accepts(*words):
        # With --completions, a tool checks its whole command line and then does no work.
        return run(tool(name), *subcommand, "--completions", "bash", *words).returncode == 0

    assert accepts() and not accepts("--no-such-flag")
    for names, value in case["flags"].items():
        spellings = names.split(", ")
        assert any(line[:len(spellings)] == spellings for line in help_lines), f"--help lacks {names}"
        for flag in spellings:
            assert accepts(flag) == (value is None), f"{flag} should take {value or 'no value'}"
            for text in [] if value is None else value.split("|") if "|" in value else ["1"]:
                assert accepts(flag, text), f"{flag} {text} is refused"


@each_case("answers.json")
def test_a_client_or_group_file_gives_its_known_answers(release, case, request, tmp_path):
    path = release / case["file"]
    env = {"PM_GROUPS_PATH": str(release / "inputs/groups"), "XDG_CONFIG_HOME": str(tmp_path)}
    if path.suffix in (".c", ".cpp"):
        arguments = [request.getfixturevalue("built")(release, case["file"])]
    elif path.suffix == ".lua":
        env["LUA_PATH_5_4"] = f"{request.getfixturevalue('prefix')}/share/lua/?.lua"
        arguments = ["lua5.4", path]
    elif path.suffix == ".m":
        folder = next(request.getfixturevalue("prefix").glob("**/pm.mex")).parent
        arguments = ["octave-cli", "--norc", "--no-history", "--path", folder, path]
    else:
        arguments = ["-g", path, "true"]
    result = stat("-e", "page-faults", *arguments, env=env)
    assert result.split("calls", "region") == case.get("calls", {})
    assert {name: result.record(name)["value"] for name in case.get("totals", {})} == case.get("totals", {})
    assert [verdict["text"] for verdict in result.document.get("verdicts", [])] == case.get("verdicts", [])
