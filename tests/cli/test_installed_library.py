"""The installed tools and library, used from outside the checkout, and the examples of the docs."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.bindings import quotes_example
from support.html_page import ROOFLINE
from support.installed import (EVENT_SET_OUTPUT, MARKERS, REGIONS, TOOLS, check_regions_example,
                               compile_with_pkg_config, exported_symbols, internal_symbols, needs_python_package,
                               python_package_works, succeed)
from support.stat import CPUS, Result, needs_root, stat
from support.tools import BUILD, ROOT, SANITIZED, run

pytestmark = [pytest.mark.slow, pytest.mark.skipif(SANITIZED, reason="the plain build is the one to install")]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
LIKWID_EXAMPLE = Path(os.environ.get("PM_LIKWID_EXAMPLES", "/usr/share/likwid/examples"), "C-markerAPI.c")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after the installation."""
    folder = tmp_path_factory.mktemp("install")
    succeed("cmake", "--install", BUILD, "--prefix", "first prefix", cwd=folder)
    return (folder / "first prefix").rename(folder / "moved prefix")


@pytest.fixture(scope="module")
def build(prefix):
    def compiled(source, *options):
        return compile_with_pkg_config(prefix, source, prefix.parent / Path(source).stem, *options)
    return compiled


def test_the_region_example_with_only_pkg_config(prefix, build):
    check_regions_example(prefix / "bin/pm-stat", build(REGIONS, "-std=c99", *STRICT))


@pytest.mark.parametrize("name", TOOLS)
def test_each_tool_has_its_manual_and_completions(prefix, name):
    assert (prefix / f"share/man/man1/{name}.1").read_text() == (ROOT / f"man/{name}.1").read_text()
    for shell, path in (("bash", f"bash-completion/completions/{name}"), ("zsh", f"zsh/site-functions/_{name}"),
                        ("fish", f"fish/vendor_completions.d/{name}.fish")):
        assert (prefix / "share" / path).read_text() == succeed(prefix / "bin" / name, "--completions", shell)


def test_no_file_leads_back_to_the_checkout_or_the_first_prefix(prefix):
    for path in filter(Path.is_file, prefix.glob("**/*")):
        assert path.resolve().is_relative_to(prefix.resolve())
        content = path.read_bytes()
        if content.startswith(b"\x7fELF"):
            content = succeed("readelf", "--dynamic", path.name, cwd=path.parent).encode()
        elif path.suffix not in (".pc", ".cmake", ".lua", ".m", ".h"):
            continue
        assert not [place for place in (f"{ROOT}/", f"{BUILD}/", "first prefix") if place.encode() in content], path


def test_likwids_files_in_the_prefix_are_kept_and_pms_own_replaced(tmp_path):
    prefix = tmp_path / "opt/both"
    theirs, ours = prefix / "include/likwid-marker.h", prefix / "share/lua/likwid.lua"
    for path, text in (theirs, "#define LIKWID_MARKER_INIT\n"), (ours, 'require("pm.older")\n'):
        path.parent.mkdir(parents=True)
        path.write_text(text)
    printed = succeed("cmake", "--install", BUILD / "libcore", "--prefix", "/opt/both", env={"DESTDIR": str(tmp_path)})
    assert f"Keeping LIKWID's {theirs}" in printed and theirs.read_text() == "#define LIKWID_MARKER_INIT\n"
    if (BUILD / "lib/lua/5.4/pm_native.so").exists():
        assert ours.read_text() == (ROOT / "libcore/bindings/lua/likwid.lua").read_text()
    (tmp_path / "marked.c").write_text(MARKERS)
    program = compile_with_pkg_config(prefix, tmp_path / "marked.c", tmp_path / "marked")
    assert stat(program).split("calls", "region") == {"marked": 1}


@pytest.fixture(scope="module")
def solver(prefix, build):
    """A shared object that uses only regions."""
    source = prefix.parent / "libsolver.so.c"
    source.write_text('#include <pm/pm.h>\nvoid solve(void) { pm_region_begin("inner"); pm_region_end("inner"); }')
    return build(source, "-shared", "-fPIC")


def test_a_shared_object_exports_all_of_the_interface_and_nothing_internal(prefix, solver):
    exported = exported_symbols(solver)
    assert internal_symbols(exported) == []
    table = succeed("readelf", "--syms", "--wide", next(prefix.glob("**/libpm.a")))
    interface = set(re.findall(r"FUNC +GLOBAL +DEFAULT +\d+ (.*)", table))
    assert {"pm_counter_add_double_at", "likwid_markerStartRegion", "_ZN2pm8EventSet5startEv",
            "_ZN2pm13load_topologyEv", "_ZN2pm9PerCpuSet4stopEv"} <= interface <= exported


def test_a_program_and_its_shared_object_make_one_report(build, solver, tmp_path):
    (tmp_path / "twice.c").write_text(
        '#include <pm/pm.h>\nvoid solve(void);\nint main(void) { pm_region_begin("outer"); solve();\n'
        'pm_counter_add_int64(pm_counter_register(PM_COUNTER_GLOBAL, "solved", PM_COUNTER_INT64, 0), 7);\n'
        'return pm_region_end("outer"); }')
    # The linker takes the interface from whichever comes first.
    archive = next(solver.parent.glob("**/libpm.a"))
    for order in [solver], [archive, "-Wl,--no-as-needed", solver]:
        program = build(tmp_path / "twice.c", *order)
        alone = succeed(program, env={"PM_EVENTS": "page-faults", "PM_FORMAT": "json", "PM_OUTPUT": "-"})
        for result in stat(program), Result(json.loads(alone)):
            assert result.split("calls", "region") == {"outer": 1, "outer/inner": 1} and result["app::solved"] == 7


def test_the_library_has_no_static_that_a_programs_own_could_find_unmade(prefix):
    symbols = succeed("nm", next(prefix.rglob("libpm.a")))
    assert "pm_region_begin" in symbols and "_GLOBAL__sub_I" not in symbols


@needs_python_package
def test_the_python_package_finds_its_tools(prefix):
    assert python_package_works(*prefix.glob("lib/python3.*/site-packages"))


def test_the_kernels_example(build):
    example = ROOT / "examples/kernels.c"
    result = stat("--roofline", ROOFLINE, build(example, "-O2", "-fopenmp", *STRICT), env={"OMP_NUM_THREADS": "2"})
    points = {each["region"]: (each["intensity"], each["ceiling"]) for each in result.document["roofline"]
              if "region" in each}
    assert points == {"triad": (1 / 16, "memory"), "polynomial": (8, "flops.dp")}
    assert quotes_example("guide/roofline.md", "c", example)


def test_the_stencil_example(build):
    result = stat(build(ROOT / "examples/stencil.c", "-O2", "-fopenmp", *STRICT), env={"OMP_NUM_THREADS": "2"})
    assert result.split("calls", "region") == {"fill": 1, "sweep": 40} and result.stdout == "0.755229\n"


def test_the_task_pool_example(build):
    result = stat(build(ROOT / "examples/task_pool.c", "-std=c11", *STRICT))
    executed = result.split("app::tasks.executed", "worker")
    assert result["app::tasks.submitted"] == sum(executed.values()) == 1000
    assert {int(worker): int(tasks) for worker, tasks in re.findall(r"worker (\d) ran ([1-9]\d*)", result.stdout)
            } == executed
    # 871 has the longest Collatz sequence under 1000.
    assert result.split("app::tasks.longest", "codelet", "codelet_name")["odd"] == 178


def test_the_machine_example(build):
    printed = succeed(build(ROOT / "examples/machine.cpp", "-std=c++17", *STRICT), "proc::max-rss",
                      env={"HWLOC_SYNTHETIC": "pack:2 core:2 pu:1"})
    assert printed.splitlines() == ["2 sockets, 4 cores", "CPU 0 is on socket 0", "CPU 2 is on socket 1",
                                    "CPU 1 is on socket 0", "CPU 3 is on socket 1", "proc::max-rss: available"]


def test_the_saved_result_example(prefix, build, tmp_path):
    succeed(prefix / "bin/pm-stat", "--json", "-o", tmp_path / "run.json", build(REGIONS))
    printed = succeed(build(ROOT / "examples/saved_result.cpp", "-std=c++17", *STRICT), tmp_path / "run.json")
    assert re.fullmatch(r"elapsed: [\d.]+ s\nfill: 1 calls\nsolve: 1 calls\nsolve/sweep: 10 calls\n", printed)


@needs_root
def test_the_per_cpu_example(build):
    printed = succeed(build(ROOT / "examples/per_cpu.cpp", "-std=c++17", *STRICT))
    switches = {int(cpu): int(count) for cpu, count in re.findall(r"CPU (\d+): (\d+)", printed)}
    # The example's own sleep is one switch.
    assert sorted(switches) == CPUS and sum(switches.values()) >= 1


def test_cmake_finds_it_for_cpp_and_for_c_alone(prefix, tmp_path):
    for language, example in ("CXX", "event_set.cpp"), ("C", "regions.c"):
        project = tmp_path / language
        project.mkdir()
        shutil.copy(ROOT / "examples" / example, project)
        (project / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.16)\nproject(user {language})\nfind_package(pm 0.1 REQUIRED)\n"
            f"add_executable(user {example})\ntarget_link_libraries(user pm::core)\n")
        succeed("cmake", "-G", "Ninja", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
        succeed("cmake", "--build", project / "build")
    assert re.match(EVENT_SET_OUTPUT, succeed(tmp_path / "CXX/build/user"))


def test_the_headers_need_only_the_standard_library(prefix, tmp_path):
    headers = sorted(path.relative_to(prefix / "include") for path in (prefix / "include").glob("**/*.h"))
    (tmp_path / "all.cpp").write_text("".join(f"#include <{header}>\n" for header in headers)
                                      + "template class pm::AppCounter<float>;\n")
    used = succeed("c++", "-std=c++17", *STRICT, "-c", "-o", tmp_path / "all.o", "-MD", "-MF", "/dev/stdout",
                   "-I", prefix / "include", tmp_path / "all.cpp")
    assert not re.search("fmt|nlohmann|hwloc|perfmon", used)


@pytest.mark.skipif(not Path("/usr/include/pcp/pmapi.h").exists(), reason="needs libpcp3-dev")
def test_pm_h_compiles_beside_pcps_header(prefix, tmp_path):
    for first, second in ("pcp/pmapi.h", "pm/pm.h"), ("pm/pm.h", "pcp/pmapi.h"):
        (tmp_path / "both.c").write_text(f"#include <{first}>\n#include <{second}>\n"
                                         "int both[] = {PM_TYPE_32, PM_COUNTER_INT32, PM_ERROR_USAGE};\n")
        succeed("cc", "-Wall", "-Werror", "-fsyntax-only", "-I", prefix / "include", tmp_path / "both.c")


def test_openmp_threads_and_a_shared_object_that_is_unloaded(build, tmp_path):
    (tmp_path / "plugin.c").write_text(
        '#include <pm/pm.h>\nvoid work(void) {\n#pragma omp parallel num_threads(3)\n'
        '{ pm_region_begin("team"); pm_region_end("team"); } }\n')
    (tmp_path / "host.c").write_text(
        "#include <dlfcn.h>\n#include <unistd.h>\nint main(int argc, char** argv) {\n"
        'dlopen("libgomp.so.1", RTLD_NOW); void* plugin = dlopen(argv[argc - 1], RTLD_NOW);\n'
        '((void (*)(void))dlsym(plugin, "work"))(); dlclose(plugin); return fork() < 0; }\n')
    plugin = build(tmp_path / "plugin.c", "-shared", "-fPIC", "-fopenmp")
    result = stat("--per", "thread", "-e", "page-faults", build(tmp_path / "host.c"), plugin)
    assert [each["value"] for each in result.records("calls", "region", "thread")] == [1, 1, 1]


@pytest.mark.skipif(not LIKWID_EXAMPLE.exists(), reason="needs the likwid package")
def test_likwids_example_builds_unchanged(build, tmp_path):
    # It would sleep for 20 seconds.
    (tmp_path / "sleep.c").write_text("unsigned __wrap_sleep(unsigned seconds) { return 0 * seconds; }")
    program = build(LIKWID_EXAMPLE, "-fopenmp", "-DLIKWID_PERFMON", "-Wl,--wrap=sleep", tmp_path / "sleep.c")
    result = stat("-e", "page-faults,task-clock", program, env={"OMP_NUM_THREADS": "2"})
    assert result.split("calls", "region") == {"example": 20}
    assert result.stdout.count("measures 2 events") == 20 and "called 10 times" in result.stdout


def test_the_docs_show_the_examples_as_they_are():
    examples = "".join(path.read_text() for path in (ROOT / "examples").iterdir())
    lines = {line.strip() for line in examples.splitlines()}
    pages = (ROOT / "docs/reference/library.md").read_text() + (ROOT / "docs/guide/getting-started.md").read_text()
    blocks = re.findall(r"```(?:c|cpp)\n(.*?)```", pages, re.DOTALL)
    assert len(blocks) >= 3
    assert [line for block in blocks for line in block.splitlines() if line.strip() not in lines | {"..."}] == []


def test_a_plug_ins_own_report_does_not_replace_the_programs(build, tmp_path):
    (tmp_path / "inner.c").write_text(
        '#include <pm/pm.h>\nvoid work(void) { pm_region_begin("in"); pm_region_end("in"); }\n')
    (tmp_path / "outer.c").write_text(
        '#include <dlfcn.h>\n#include <pm/pm.h>\nint main(int argc, char** argv) { pm_region_begin("out");\n'
        '((void (*)(void))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "work"))(); return pm_region_end("out"); }\n')
    process = run(build(tmp_path / "outer.c"), build(tmp_path / "inner.c", "-shared", "-fPIC"), cwd=tmp_path,
                  env={"PM_EVENTS": "page-faults", "PM_OUTPUT": "run.json"})
    reports = [Result(json.loads((tmp_path / name).read_text())) for name in ("run.json", "run.json.2")]
    assert sorted(name for each in reports for name in each.split("calls", "region")) == ["in", "out"]
    assert "run.json.2" in process.stderr
