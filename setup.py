"""Lets pip build the Python package, and the tools that it runs, with CMake. CMAKE_ARGS adds options."""
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# setuptools would use build/, which is CMake's.
BUILD = Path("build-wheel")


class BuildWithCMake(build_ext):
    def build_extension(self, extension: Extension) -> None:
        folder = BUILD / f"cmake-{sys.implementation.cache_tag}"
        subprocess.check_call(["cmake", "-S", ".", "-B", folder, f"-DPython_EXECUTABLE={sys.executable}",
                               "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=48",
                               "-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON", "-DCMAKE_EXE_LINKER_FLAGS=-s",
                               "-DPM_PYTHON=REQUIRED",
                               *(f"-DPM_{part}=OFF" for part in ("BUILD_TESTS", "LUA", "OCTAVE", "INTERFACES")),
                               *shlex.split(os.environ.get("CMAKE_ARGS", ""))])
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
        subprocess.check_call(["cmake", "--build", folder, "--parallel", jobs])
        module = Path(self.get_ext_fullpath(extension.name))
        self.mkpath(str(module.parent))
        self.copy_file(str(folder / "lib/python/pm" / module.name), str(module))
        self.distribution.data_files[:] = [("bin", [str(tool) for tool in folder.glob("bin/pm-*")])]


BUILD.mkdir(exist_ok=True)
setup(version=re.findall(r"project\(pm VERSION (\S+)", Path("CMakeLists.txt").read_text())[0],
      packages=["pm"], package_dir={"pm": "libcore/bindings/python/pm"}, package_data={"pm": ["*.pyi", "py.typed"]},
      ext_modules=[Extension("pm._native", [])], data_files=[("bin", [])], cmdclass={"build_ext": BuildWithCMake},
      options={"build": {"build_base": str(BUILD)}, "egg_info": {"egg_base": str(BUILD)}})
