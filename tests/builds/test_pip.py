"""pip builds a wheel from a git URL, and installs it into a new environment."""
import shutil
import sys

from support.installed import TOOLS, succeed
from support.tools import ROOT

PIP = ["-m", "pip", "--quiet", "--no-cache-dir"]
OFFLINE = ["--no-index", "--no-build-isolation"]


def test_a_wheel_from_a_git_url_has_the_package_and_the_tools(tmp_path):
    source, venv = tmp_path / "source", tmp_path / "an environment"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".git", "build", "build-*", "tests"))
    for step in ["init"], ["add", "."], ["-c", "user.name=pm", "-c", "user.email=pm@localhost", "commit", "-m", "All"]:
        succeed("git", *step, cwd=source)
    # Without optimization, this takes a third as long.
    succeed(sys.executable, *PIP, "wheel", *OFFLINE, f"git+file://{source}", cwd=tmp_path, timeout=1500,
            env={"CMAKE_ARGS": "-DCMAKE_BUILD_TYPE=None -DPM_WERROR=ON"})
    shutil.rmtree(source)
    succeed(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", venv)
    python = venv / "bin/python"
    succeed(python, *PIP, "install", *OFFLINE, *tmp_path.glob("pm-*.whl"))

    assert sorted(path.name for path in venv.glob("bin/pm-*")) == TOOLS
    program = "import pm\nwith pm.region('a'): print(pm.__file__, pm.stat('true').exit_code)"
    printed = succeed(venv / "bin/pm-stat", "-o", "-", python, "-c", program, cwd="/")
    assert printed.startswith(str(venv)) and "__init__.py 0\n" in printed and " a (all threads) " in printed
    assert {"py.typed", "_native.pyi"} <= {path.name for path in venv.glob("lib/*/site-packages/pm/*")}
