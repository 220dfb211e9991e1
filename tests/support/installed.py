"""What the tests of installing, packaging and fetching share."""
import re
import shlex
import sys
from pathlib import Path

import pytest

from support.stat import stat
from support.tools import BUILD, ROOT, run

TOOLS = sorted(path.name for path in (ROOT / "tools").glob("pm-*"))
REGIONS = ROOT / "examples/regions.c"
EVENT_SET_OUTPUT = r"page-faults: \d+ \ntask-clock: [\d.]+ s\ninstructions: "
MARKERS = """#define LIKWID_PERFMON
#include <likwid-marker.h>
#ifndef PM_LIKWID_CALL
#error "this is LIKWID's own header"
#endif
int main(void) { LIKWID_MARKER_START("marked"); LIKWID_MARKER_STOP("marked"); return 0; }
"""
needs_python_package = pytest.mark.skipif(not (BUILD / "lib/python").exists(), reason="needs pybind11-dev")


def succeed(*argv, timeout=300, **options):
    process = run(*argv, timeout=timeout, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def compile_with_pkg_config(prefix, source, program, *options):
    path = {"PKG_CONFIG_PATH": str(next(prefix.glob("**/pkgconfig")))}
    flags = shlex.split(succeed("pkg-config", "--cflags", "--libs", "pm", env=path))
    succeed("cc" if Path(source).suffix == ".c" else "c++", source, "-o", program, *options, *flags)
    return program


def check_regions_example(pm_stat, program):
    result = stat(program, before=(pm_stat,), cwd="/")
    assert result.split("calls", "region") == {"fill": 1, "solve": 1, "solve/sweep": 10}
    assert result["page-faults"] > 0


def python_package_works(folder):
    """With no tool on the PATH, it must find those that were installed with it."""
    program = "import pm; print(pm.stat(['/bin/true']).exit_code, pm.__file__)"
    printed = succeed(sys.executable, "-B", "-c", program, env={"PYTHONPATH": str(folder), "PATH": ""}, cwd="/")
    return printed == f"0 {folder}/pm/__init__.py\n"


def exported_symbols(shared_object):
    """Mangled."""
    return {line.split()[2] for line in succeed("nm", "--dynamic", "--defined-only", shared_object).splitlines()}


def internal_symbols(symbols):
    """Those in the namespaces of pm, fmt and nlohmann/json that no public header declares.

    Type information is left out, since GCC does not hide that of an enumeration.
    """
    headers = "".join(path.read_text() for path in (ROOT / "libcore/include").glob("**/*.h"))
    types = re.findall(r"^(?:class|struct) (\w+)", headers, re.M)
    functions = re.findall(r"^\w[\w:<>* ]* (\w+)\(", headers, re.M)
    public = "|".join(f"{len(name)}{name}" for name in types + functions)
    return sorted(name for name in symbols if re.match(rf"_Z(?!T[IS])[A-Z]+(3fmt|8nlohmann|2pm(?!{public}))", name))
