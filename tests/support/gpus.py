"""Builds the stand-ins of tests/gpu, and finds the vendors' real files."""
import os
import re
from pathlib import Path

import pytest

from support.stat import stat
from support.tools import ROOT, asan_option, run, tool

GPU = tool("pm-gpu-metrics")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "pm", "gpu")
CUDA = [CACHE / "cuda", Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))]
LEVEL_ZERO = [CACHE / "level-zero" / "usr", Path("/usr")]


def vendor_file(roots, *patterns, reason=None):
    for root in roots:
        for pattern in patterns:
            for path in root.glob(pattern):
                return path
    return pytest.skip(reason or f"{patterns[0]} is missing; see tests/gpu/fetch-headers")


def cuda_header(name, reason=None):
    return vendor_file(CUDA, f"include/{name}", f"targets/*/include/{name}", f"extras/CUPTI/include/{name}",
                       reason=reason)


def level_zero_headers():
    return vendor_file(LEVEL_ZERO, "include/level_zero/zet_ddi.h").parent


def compile_with(*arguments):
    process = run("c++", f"-I{ROOT}/libcore", *arguments)
    assert process.returncode == 0, process.stderr


def build_nvidia_stand_ins(folder):
    for source, name in ("nvml", "libnvidia-ml.so.1"), ("cupti", "libcupti.so.13"):
        compile_with("-std=c++20", "-shared", "-fPIC", "-o", folder / name, ROOT / f"tests/gpu/{source}_stand_in.cpp")
    (folder / "libcuda.so.1").symlink_to("libcupti.so.13")


def build_level_zero_driver(folder):
    """Gives the environment that loads it. The loader refuses a driver that lacks any table."""
    headers, source = level_zero_headers(), ROOT / "tests/gpu/level_zero_driver.c"
    loader = vendor_file(LEVEL_ZERO, "lib/*/libze_loader.so.1")
    tables = {name for header in headers.glob("*_ddi.h")
              for name in re.findall(r"^(ze\w*Get\w+)ProcAddrTable", header.read_text(), re.MULTILINE)}
    empty = tables - set(re.findall(r"TABLE\((ze\w+)", source.read_text()))
    (folder / "empty.c").write_text("".join(f"int {name}ProcAddrTable() {{ return 0; }}\n" for name in empty))
    compile_with("-shared", "-fPIC", f"-I{headers.parent}", "-o", folder / "driver.so",
                 "-xc", source, "-xc", folder / "empty.c")
    (folder / loader.name).symlink_to(loader)
    return {"LD_LIBRARY_PATH": str(folder), "ZE_ENABLE_ALT_DRIVERS": str(folder / "driver.so")}


def without_gpus(folder):
    """An environment that hides this machine's own. The leak checker crashes once the real CUPTI is loaded."""
    (folder / "sys/devices/system/cpu").mkdir(parents=True)
    (folder / "sys/devices/system/cpu/online").write_text("0\n")
    return {"PM_SYSROOT": str(folder), "CUDA_VISIBLE_DEVICES": "", "ZE_ENABLE_ALT_DRIVERS": str(folder / "none.so"),
            **asan_option("detect_leaks=0")}


def measure(*arguments, **options):
    return stat(*arguments, before=(GPU,), **options)
