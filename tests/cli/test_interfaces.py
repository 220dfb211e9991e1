"""Programs in Fortran, and those written for LIKWID or PAPI, built against an installed pm."""
import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from support.bindings import quotes_example
from support.installed import succeed
from support.stat import CPUS, Result, needs_root, stat
from support.tools import BUILD, ROOT, SANITIZED, run

pytestmark = [pytest.mark.slow, pytest.mark.skipif(SANITIZED, reason="the plain build is the one to install")]
needs_fortran = pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
EXAMPLES = Path(os.environ.get("PM_LIKWID_EXAMPLES", "/usr/share/likwid/examples"))
needs_examples = pytest.mark.skipif(not EXAMPLES.exists(), reason="needs the likwid package")
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
COMPILERS = {".c": "cc", ".cpp": "c++", ".f90": "gfortran", ".F90": "gfortran"}
TWO_THREADS = {"OMP_NUM_THREADS": "2"}
MARKED = """#define LIKWID_PERFMON
#include <likwid.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  double events[8], seconds;
  int count, room = 8;
  volatile char* memory = malloc(4096 * 400);
  if (likwid_pinThread(likwid_getProcessorId()) != 1) return 1;
  LIKWID_MARKER_START("marked");
  for (int page = 0; page < 400; ++page) memory[4096 * page] = 1;
  LIKWID_MARKER_STOP("marked");
  LIKWID_MARKER_GET("marked", &room, events, &seconds, &count);
  for (int i = 0; i < room; ++i) printf("%.0f ", events[i]);
  return 0;
}
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after the installation."""
    folder = tmp_path_factory.mktemp("interfaces")
    succeed("cmake", "--install", BUILD / "libcore", "--prefix", "first", cwd=folder)
    return (folder / "first").rename(folder / "moved prefix")


@pytest.fixture
def build(prefix, tmp_path):
    """Takes a file, or a suffix and a text. Without a package, the options are all the flags."""
    def compiled(package, source, *options, text=None):
        if text is not None:
            source = tmp_path / f"program{source}"
            source.write_text(text)
        path = {"PKG_CONFIG_PATH": str(next(prefix.glob("**/pkgconfig")))}
        flags = shlex.split(succeed("pkg-config", "--cflags", "--libs", package, env=path)) if package else []
        succeed(COMPILERS[source.suffix], source, "-o", "program", *options, *flags, cwd=tmp_path)
        return tmp_path / "program"
    return compiled


def test_nothing_hides_an_installed_likwid_or_papi(prefix):
    theirs = {"likwid.h", "likwid.mod", "liblikwid.a", "papi.h", "libpapi.a"}
    assert {path.parent.name for path in prefix.rglob("*") if path.name in theirs} == {"pm-likwid", "pm-papi"}


@pytest.mark.parametrize("name, source, region", [("likwid", MARKED, "marked"),
                                                  ("papi", (ROOT / "examples/papi_regions.c").read_text(), "sum")],
                         ids=["likwid", "papi"])
def test_two_paths_and_the_usual_library_name_are_enough(prefix, build, tmp_path, name, source, region):
    program = build(None, ".c", "-std=c99", *STRICT, f"-I{prefix}/include/pm-{name}",
                    f"-L{next(prefix.glob(f'lib*/**/pm-{name}'))}", f"-l{name}", text=source)
    assert stat(program, cwd=tmp_path).split("calls", "region") == {region: 1}
    assert not (tmp_path / "papi_hl_output").exists()


@needs_fortran
def test_cmake_has_a_target_for_each(prefix, tmp_path):
    (tmp_path / "marked.c").write_text(MARKED)
    sources = {"likwid": "marked.c", "papi": ROOT / "examples/papi_regions.c", "fortran": ROOT / "examples/relax.f90"}
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(user C Fortran)\nfind_package(pm REQUIRED)\n"
        + "".join(f'add_executable({name} "{source}")\ntarget_link_libraries({name} pm::{name})\n'
                  for name, source in sources.items()))
    succeed("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    succeed("cmake", "--build", "build", cwd=tmp_path)
    regions = [stat(tmp_path / "build" / name).split("calls", "region") for name in sources]
    assert regions == [{"marked": 1}, {"sum": 1}, {"sweep": 10}]


def test_marker_get_has_the_order_of_the_eventset(build, tmp_path):
    program = build("pm-likwid", ".c", text=MARKED)
    expected = {"page-faults": "some", "major-faults": "0", "minor-faults": "some", "NO_SUCH_EVENT": "nan"}
    for names in ["major-faults", "page-faults", "NO_SUCH_EVENT", "minor-faults"], ["page-faults", "major-faults"]:
        # The formula names them in another order, and uses only two.
        (tmp_path / "MINE.txt").write_text(
            "SHORT Faults\n\nEVENTSET\n" + "".join(f"PMC{i} {name}\n" for i, name in enumerate(names))
            + "\nMETRICS\nFaults PMC1+PMC0\n\nLONG\nFaults.\n")
        counts = stat("-g", tmp_path / "MINE.txt", program).stdout.split()
        assert [re.sub(r"^[1-9]\d*", "some", count) for count in counts] == [expected[name] for name in names]


@needs_root
@needs_examples
def test_likwids_example_of_its_api_with_only_its_events_changed(build):
    text = (EXAMPLES / "C-likwidAPI.c").read_text().replace("sleep(2)", "usleep(100000)")
    text = text.replace("L2_LINES_IN_ALL", "context-switches").replace("L2_TRANS_L2_WB", "cpu-clock")
    printed = succeed(build("pm-likwid", ".c", text=text)).partition("Total sum")[2]
    seconds = {int(cpu): float(value) for cpu, value in re.findall(r"cpu-clock\S* at CPU (\d+): (\S+)", printed)}
    assert set(CPUS) <= set(seconds) and min(seconds.values()) >= 0.2


@needs_fortran
@needs_examples
def test_likwids_fortran_example_builds_unchanged(build):
    program = build("pm-likwid", EXAMPLES / "F-markerAPI.F90", "-fopenmp")
    result = stat("-e", "page-faults,task-clock", program, env=TWO_THREADS)
    assert result.split("calls", "region") == {"example": 2} and "measures 2 events" in result.stdout


def test_papis_high_level_calls_write_a_report_unasked(build, tmp_path):
    example = ROOT / "examples/papi_regions.c"
    (tmp_path / "100%p").mkdir()
    settings = {"PAPI_EVENTS": "perf::PAGE-FAULTS, PAPI_CSR_SUC", "PAPI_OUTPUT_DIRECTORY": "100%p"}
    assert succeed(build("pm-papi", example), env=settings, cwd=tmp_path) == "14.3927\n"
    (report,) = tmp_path.glob("100%p/papi_hl_output/run.*.json")
    result = Result(json.loads(report.read_text()))
    assert result.split("calls", "region") == {"sum": 1} and result.split("perf::PAGE-FAULTS", "region")["sum"] < 10
    assert result.record("PAPI_CSR_SUC")["status"] == "unavailable"


@needs_fortran
def test_the_fortran_example(build):
    example = ROOT / "examples/relax.f90"
    result = stat("-e", "task-clock,app::updates", build("pm-fortran", example, "-fopenmp", *STRICT), env=TWO_THREADS)
    assert result.split("app::updates", "region") == {"sweep": 9_999_980}
    assert re.match(r"page-faults: [1-9]\d*\ninstructions: \w", result.stdout)
    assert quotes_example("reference/fortran.md", "fortran", example)


@needs_fortran
def test_fortran_strings_threads_and_failures(build):
    program = build("pm-fortran", ".f90", "-fopenmp", text="""program strings
  use pm
  character(40) :: padded = "two words"
  type(pm_counter) :: whole, seconds
  type(pm_event_set) :: events
  type(pm_value), allocatable :: values(:)
  integer :: stat, i
  call whole%register("whole")
  call seconds%register("seconds", whole=.false., scope=PM_COUNTER_PER_WORKER)
  !$omp parallel do
  do i = 1, 20000
    call pm_region_begin(padded(1:3 + mod(i, 2) * 37))
    call whole%add(2_8**40)
    call seconds%add(0.5, mod(i, 2))
    call pm_region_end(trim(padded(1:3 + mod(i, 2) * 37)))
  end do
  call whole%add(1.5, stat=stat)
  print *, stat < 0
  call events%open("page-fauts", stat)
  print *, stat < 0, index(pm_last_error(), "page-faults") > 0
  call events%read(values, stat)
  print *, stat < 0, size(values), nint(seconds%value())
end program
""")
    result = stat(program, env=TWO_THREADS)
    assert result.split("calls", "region") == {"two": 10000, "two words": 10000}
    assert result["app::whole"] == 20000 << 40 and result.split("app::seconds", "worker") == {0: 5000, 1: 5000}
    assert result.stdout.split() == ["T", "T", "T", "T", "0", "10000"] == run(program).stdout.split()
