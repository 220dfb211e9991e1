"""The installed library, used from outside the checkout, and the examples of the docs."""
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from support.stat import stat
from support.tools import BUILD, ROOT, SANITIZED, run

pytestmark = pytest.mark.skipif(SANITIZED, reason="the plain build is the one to install")
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
LIKWID_EXAMPLE = Path(os.environ.get("PM_LIKWID_EXAMPLES", "/usr/share/likwid/examples"), "C-markerAPI.c")


def succeed(*argv, **options):
    process = run(*argv, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after the installation."""
    folder = tmp_path_factory.mktemp("install")
    succeed("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def build(prefix):
    path = {"PKG_CONFIG_PATH": str(next(prefix.glob("**/pkgconfig")))}
    flags = shlex.split(succeed("pkg-config", "--cflags", "--libs", "pm", env=path))

    def compiled(source, *options):
        program = prefix.parent / Path(source).stem
        succeed("cc" if Path(source).suffix == ".c" else "c++", source, "-o", program, *options, *flags)
        return program
    return compiled


def test_the_region_example_with_only_pkg_config(build):
    result = stat(build(ROOT / "examples/regions.c", "-std=c99", *STRICT))
    assert result.split("calls", "region") == {"fill": 1, "solve": 1, "solve/sweep": 10}


def test_the_task_pool_example(build):
    result = stat(build(ROOT / "examples/task_pool.c", "-std=c11", *STRICT))
    executed = result.split("app::tasks.executed", "worker")
    assert result["app::tasks.submitted"] == sum(executed.values()) == 1000
    assert {int(worker): int(tasks) for worker, tasks in re.findall(r"worker (\d) ran ([1-9]\d*)", result.stdout)
            } == executed
    # 871 has the longest Collatz sequence under 1000.
    assert result.split("app::tasks.longest", "codelet", "codelet_name")["odd"] == 178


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
    assert re.match(r"page-faults: \d+ \ntask-clock: [\d.]+ s\ninstructions: ", succeed(tmp_path / "CXX/build/user"))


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
    blocks = re.findall(r"```(?:c|cpp)\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    assert len(blocks) >= 3
    assert [line for block in blocks for line in block.splitlines() if line.strip() not in lines | {"..."}] == []
