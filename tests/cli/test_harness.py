"""The tests' own rules: what runs twice, and what a sanitizer's finding, a skip or a failed download leads to."""
import re
import shutil
import sys

import pytest

from support.installed import succeed
from support.tools import BUILD, ROOT, SANITIZED, run

pytestmark = pytest.mark.skipif(SANITIZED, reason="it runs none of pm's code")
TESTS = ROOT / "tests"
# The cases count their runs and their fixture's set-ups in files.
PRELUDE = """
import subprocess, pytest
def count(name):
    with open(name, "a") as file:
        file.write("x")
        return file.tell()
@pytest.fixture(scope="module")
def boot():
    return count("boots")
"""
FAILS_ONCE = "def test_once(boot): assert count('once') > 1\n"
TIMING = "@pytest.mark.timing\n"
FAULTY = """
#include <cstdlib>
#include <thread>
int main(int, char** argv) {
  static int* volatile block = new int[1];
  static volatile int number = 2147483647;
  if (*argv[1] == 'o') block[1] = 0;
  if (*argv[1] == 'l') for (int i = 0; i < 9; ++i) block = new int[1];
  if (*argv[1] == 'u') number = number + 1;
  if (*argv[1] == 'a') std::abort();
  if (*argv[1] == 'r') {
    std::thread other{[] { number = 1; }};
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    number = 2;
    other.join();
  }
}
"""


@pytest.fixture
def suite(tmp_path):
    """Runs the given cases as a suite of the tests."""
    for name in ("conftest.py", "pytest.ini", "support"):
        (tmp_path / name).symlink_to(TESTS / name)

    def outcome(cases):
        (tmp_path / "test_cases.py").write_text(PRELUDE + cases)
        return run(sys.executable, "-B", "-m", "pytest", "test_cases.py", cwd=tmp_path, env={"PYTEST_ADDOPTS": ""})
    return outcome


def runs(folder, name):
    return len((folder / name).read_text())


def test_a_case_without_the_mark_runs_once(suite, tmp_path):
    assert suite(FAILS_ONCE).returncode == 1 and runs(tmp_path, "once") == 1


def test_a_marked_case_runs_again_with_fresh_fixtures_and_is_named(suite, tmp_path):
    process = suite(TIMING + FAILS_ONCE + "def test_other(boot): count('other')")
    assert process.returncode == 0 and "\nRERUN test_cases.py::test_once" in process.stdout
    assert [runs(tmp_path, name) for name in ("once", "other", "boots")] == [2, 1, 2]


def test_a_marked_case_gets_no_third_run(suite, tmp_path):
    assert suite(TIMING + "def test_twice(): assert count('twice') > 2").returncode == 1
    assert runs(tmp_path, "twice") == 2


def test_nothing_runs_again_if_an_unmarked_case_failed(suite, tmp_path):
    process = suite(TIMING + FAILS_ONCE + "def test_other(boot): assert False")
    assert process.returncode == 1 and "2 failed" in process.stdout and runs(tmp_path, "boots") == 1


def test_a_marked_case_that_found_the_machine_too_busy_runs_again(suite):
    process = suite(TIMING + "def test_busy(): count('busy') > 1 or pytest.skip('this machine is too busy')")
    assert process.returncode == 0 and "1 passed" in process.stdout


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang")
@pytest.mark.parametrize("sanitizers, faults", [
    ("address,undefined", {"overflow": "heap-buffer-overflow", "leak": "detected memory leaks",
                           "undefined": "signed integer overflow", "abort": "ABRT"}),
    ("thread", {"race": "data race"})])
def test_a_finding_fails_even_a_marked_case_that_ignores_its_process(suite, tmp_path, sanitizers, faults):
    # Older runtimes of ThreadSanitizer cannot cope with the address randomisation of newer kernels.
    before = "setarch -R" if sanitizers == "thread" else ""
    if run("sh", "-c", f"{before} true").returncode != 0:
        pytest.skip("setarch -R is denied")
    succeed("clang++", f"-fsanitize={sanitizers}", "-no-pie", "-o", tmp_path / "faulty", "-xc++", "-", input=FAULTY)

    def ignoring(fault):
        return suite(f"{TIMING}def test_it(): count('{fault}'); subprocess.getoutput('{before} ./faulty {fault}')")
    assert ignoring("none").returncode == 0
    for fault, words in faults.items():
        process = ignoring(fault)
        assert (process.returncode, runs(tmp_path, fault)) == (1, 1) and words in process.stdout, process.stdout


def unexpected_skips(folder, suite_name, log):
    (folder / f"{suite_name}.log").write_text(log)
    process = run(TESTS / "check-skips", folder / f"{suite_name}.log")
    assert (process.returncode, process.stderr) == (bool(process.stdout), "")
    return process.stdout.splitlines()


def test_a_skip_of_pytest_must_be_listed_for_its_suite(suite, tmp_path):
    reasons = ["needs two CPUs", "the plain build is the one to install", "zsh is not installed"]
    log = suite(f"@pytest.mark.parametrize('why', {reasons})\ndef test_it(why): pytest.skip(why)").stdout
    for name, expected in ("native", reasons[1:]), ("sanitized", reasons[2:]):
        assert [line.split(": ")[-1] for line in unexpected_skips(tmp_path, name, log)] == expected


def test_the_skips_of_ctest_and_doctest_are_found(tmp_path):
    (tmp_path / "CTestTestfile.cmake").write_text(f"""
        add_test(none "{BUILD}/tests/unit_tests" --test-case=none)
        add_test(skipped false)
        set_tests_properties(skipped PROPERTIES SKIP_RETURN_CODE 1)
        add_test(disabled true)
        set_tests_properties(disabled PROPERTIES DISABLED ON)""")
    found = "\n".join(unexpected_skips(tmp_path, "native", succeed("ctest", "--verbose", cwd=tmp_path)))
    assert re.fullmatch(r".*\[doctest\].*\n.*\*Skipped.*\n.*\(Disabled\).*", found), found


@pytest.mark.parametrize("reason, skipped, unexpected", [
    ("perf_event_open is denied", 1, 0), ("perf_event_open is denied", 2, 1), ("zsh is not installed", 1, 1)])
def test_a_unit_test_that_says_why_it_is_skipped_is_judged_by_that(tmp_path, reason, skipped, unexpected):
    log = f"1: SKIPPED a case of a.cpp: {reason}\n1: [doctest] test cases: 5 | 5 passed | 0 failed | {skipped} skipped"
    assert len(unexpected_skips(tmp_path, "native", log)) == unexpected


def test_a_missing_gpu_is_expected_only_in_the_gpus_suite(tmp_path):
    log = succeed(TESTS / "gpu/run", BUILD / "bin", env={"CUDA_VISIBLE_DEVICES": ""})
    assert unexpected_skips(tmp_path, "gpu", log) == [] and len(unexpected_skips(tmp_path, "native", log)) == 1


def test_each_expected_skip_is_one_that_a_test_gives():
    files = [path for path in TESTS.rglob("*.py") if path.name != "test_harness.py"]
    sources = "".join(path.read_text() for path in [*files, TESTS / "gpu/run"])
    reasons = re.findall(r"^[^#\[\n].*", (TESTS / "expected-skips.txt").read_text(), re.M)
    assert len(reasons) > 20
    # The words of doctest are its own.
    assert [reason for reason in reasons if reason.strip("*") not in sources] == ["1 skipped"]


@pytest.fixture
def fetching(tmp_path):
    """An environment with an empty cache, in which downloads fail the given number of times and nothing waits."""
    def environment(failures):
        download = f'echo >>{tmp_path}/attempts; [ $(wc -l <{tmp_path}/attempts) -gt {failures} ] || exit 1'
        for name, script in {"micromamba": download + '; mkdir "$8"', "apt-get": download, "sleep": "",
                             "dpkg-query": "echo ii"}.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        return {"PATH": f"{tmp_path}:/usr/bin:/bin", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    return environment


@pytest.mark.parametrize("failures, fetched", [(2, True), (3, False)])
def test_a_download_is_tried_three_times(fetching, tmp_path, failures, fetched):
    process = run(ROOT / "scripts/fetch-conda", tmp_path / "folder", "package", env=fetching(failures))
    assert (process.returncode == 0, (tmp_path / "folder/ready").exists()) == (fetched, fetched)
    assert runs(tmp_path, "attempts") == 3


@pytest.mark.parametrize("script", [
    ".ci/run", ".ci/lint", "tests/fetch-pcp", "tests/fetch-prometheus", "tests/gpu/fetch-headers",
    "tests/builds/run fetched", "tests/builds/run conda-gcc"])
def test_a_failed_download_fails_ci(fetching, tmp_path, script):
    name, *arguments = script.split()
    # Scripts alone are copied, so that one that wrongly goes on can build and test nothing.
    for folder in (".ci", "scripts", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / "pm" / folder, ignore=shutil.ignore_patterns("*.py", "fixtures"))
    process = run(tmp_path / "pm" / name, *arguments, env={**fetching(99), "CI": "" if name == ".ci/run" else "true"})
    assert process.returncode == 1 and runs(tmp_path, "attempts") >= 3
    assert re.search(r"(tried again in 10 s|could not fetch its files)\.\n\Z", process.stderr), process.stderr
    assert "Skipped" not in process.stdout
