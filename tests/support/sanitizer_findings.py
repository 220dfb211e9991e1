"""A pytest plugin that fails a case if a sanitizer reports a finding in any process that the case starts.

The sanitizers write to files, so that neither an expected exit status nor an ignored standard error hides a finding.
A case that needs an option of its own adds it with support.tools.asan_option.
"""
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

# A failed assertion of the standard library aborts, which handle_abort makes a finding.
# Clang 14's leak check can take a loaded library's thread-local block for one of an old C library, and crash
# (google/sanitizers#1322). Without that interception it still finds leaks.
OPTIONS = {"ASAN_OPTIONS": "handle_abort=1:intercept_tls_get_addr=0",
           "TSAN_OPTIONS": "handle_abort=1", "UBSAN_OPTIONS": "print_stacktrace=1"}
FINDING = re.compile(r"(ERROR|WARNING): \w+Sanitizer:|runtime error:")
LOGS = pytest.StashKey[Path]()


def pytest_configure(config):
    logs = config.stash[LOGS] = Path(tempfile.mkdtemp(prefix="sanitizers"))
    config.add_cleanup(lambda: shutil.rmtree(logs))
    # Some cases run programs as another user.
    logs.chmod(0o1777)
    for name, option in OPTIONS.items():
        os.environ[name] = f"{os.environ.get(name, '')}:{option}:log_path={logs}/process"


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    findings = []
    for log in item.config.stash[LOGS].iterdir():
        text = log.read_text(errors="replace")
        if FINDING.search(text):
            findings.append(text)
            log.unlink()
    report.has_sanitizer_finding = bool(findings)
    if findings:
        report.longrepr = "\n".join([*findings, report.longreprtext])
        report.outcome = "failed"


def pytest_terminal_summary(terminalreporter, config):
    """Shows what else the sanitizers said, such as that they could not start."""
    for text in sorted({log.read_text(errors="replace") for log in config.stash[LOGS].iterdir()}):
        terminalreporter.write_line(f"A sanitizer said: {text}")
