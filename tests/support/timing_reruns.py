"""A pytest plugin that gives the cases marked `timing` a second run, once all the others have passed.

So does a case in which a virtual machine crashed: the emulator can cause that, and if pm does, it recurs.
A second run has fresh fixtures, so in the VM's suite it boots the machine again. A sanitizer's finding gets none.
The summary names each case that ran twice, even if it then passed.
"""
import pytest

# Each case that waits for its second run, with the report of its first.
WAITING = pytest.StashKey[dict]()
MACHINE_CRASHED = "the virtual machine crashed"


def _was_disturbed(report):
    return report.failed or report.skipped and "too busy" in report.longreprtext


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    waiting = item.config.stash.get(WAITING, None)
    is_timed = item.get_closest_marker("timing") and report.when != "teardown"
    may_rerun = is_timed or MACHINE_CRASHED in report.longreprtext
    if waiting is not None and may_rerun and not report.has_sanitizer_finding and _was_disturbed(report):
        waiting[item] = report
        report.first_outcome, report.outcome = report.outcome, "rerun"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtestloop(session):
    waiting = session.config.stash[WAITING] = {}
    stopped = (yield).excinfo
    del session.config.stash[WAITING]
    if stopped or session.testsfailed:
        for item, report in waiting.items():
            report.outcome = report.first_outcome
            item.ihook.pytest_runtest_logreport(report=report)
        return
    items = list(waiting)
    for item, following in zip(items, [*items[1:], None]):
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)


def pytest_report_teststatus(report):
    return ("rerun", "R", "RERUN") if report.outcome == "rerun" else None


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.stats.get("rerun", []):
        if report.outcome == "rerun":
            terminalreporter.write_line(f"RERUN {report.nodeid}, after:\n{report.longreprtext}")
