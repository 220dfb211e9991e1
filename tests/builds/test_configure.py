"""What CMake says on a machine that has only some of the libraries."""
import re
from pathlib import Path

import pytest

from support.installed import succeed
from support.tools import ROOT, run

HEADERS = {"nlohmann-json3-dev": "nlohmann", "libfmt-dev": "fmt", "libpfm4-dev": "perfmon", "libhwloc-dev": "hwloc.h",
           "libcli11-dev": "CLI", "doctest-dev": "doctest"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("configure")


@pytest.fixture
def configure(folder, tmp_path):
    """Only the given packages can be found. The compiler is looked at just once."""
    def configured(packages, *options):
        for place in "include", "lib":
            (tmp_path / "usr" / place).mkdir(parents=True, exist_ok=True)
        for package in packages:
            (tmp_path / "usr/include" / HEADERS[package]).symlink_to(Path("/usr/include", HEADERS[package]))
        if "libpfm4-dev" in packages:
            (tmp_path / "usr/lib/libpfm.so").symlink_to(succeed("cc", "-print-file-name=libpfm.so").strip())
        process = run("cmake", "-S", ROOT, "-B", folder, "-UPM_*", f"-DCMAKE_FIND_ROOT_PATH={tmp_path}",
                      "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY", *options,
                      timeout=300)
        return process.returncode, " ".join((process.stdout + process.stderr).split())
    return configured


def test_one_message_names_every_missing_package(configure):
    status, printed = configure([])
    assert status != 0 and printed.count("CMake Error") == 1
    assert f"sudo apt install {' '.join(HEADERS)} " in printed and "-DPM_BUILD_TESTS=OFF" in printed


def test_the_library_alone_needs_neither_cli11_nor_doctest(configure):
    status, printed = configure(["nlohmann-json3-dev", "libfmt-dev", "libpfm4-dev"], "-DPM_BUILD_TOOLS=OFF",
                                "-DPM_BUILD_TESTS=OFF")
    assert status != 0 and "cannot find hwloc.h." in printed and "sudo apt install libhwloc-dev If" in printed


def test_an_old_hwloc_is_refused(configure, tmp_path):
    (tmp_path / "hwloc.h").write_text("#define HWLOC_API_VERSION 0x00020100\n")
    status, printed = configure(HEADERS, f"-DPM_hwloc_INCLUDE_DIR={tmp_path}")
    assert status != 0 and "from 2.4 on" in printed


def test_the_six_libraries_are_enough(configure):
    status, printed = configure(HEADERS)
    assert status == 0 and "Warning" not in printed, printed
    assert re.findall(r"Leaving out .*? needs (\S+)", printed) == [
        "libpcp3-dev", "liblua5.4-dev", "octave-dev", "python3-dev"]
