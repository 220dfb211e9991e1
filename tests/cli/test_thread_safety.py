"""The library's threaded scenarios under ThreadSanitizer, whose findings support/sanitizer_findings.py collects."""
import pytest

from support.stat import stat
from support.tools import ROOT, SANITIZED, run

PROGRAMS = ROOT / "build-tsan" / "tests"
# Older runtimes cannot cope with the address randomisation of newer kernels.
STEADY = ["setarch", "-R"]
SCENARIOS = ["with_regions threads 5", "with_regions crowd 40", "with_regions mistakes", "with_regions loops 4 500 10",
             "with_counters threads 8 20000", "with_event_sets threads 8 100",
             "with_steps both:flops=1 repeat=20 both:process=a both:begin=b both:flops=1 both:end=b both:end=a"]

pytestmark = [pytest.mark.slow,
              pytest.mark.skipif(SANITIZED or not PROGRAMS.exists(),
                                 reason="runs once, with the build-tsan of tests/run"),
              pytest.mark.skipif(run(*STEADY, "true").returncode != 0, reason="setarch -R is denied")]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_no_race_under_pm_stat_alone_or_with_a_report(scenario):
    name, *arguments = scenario.split()
    command = [*STEADY, PROGRAMS / name, *arguments]
    events = {"TEST_EVENTS": "page-faults,app::pm.event_sets.reads,OS"}
    assert stat(*command, env=events).document["exit_code"] == 0
    for settings in {}, {"PM_GROUP": "OS"}:
        process = run(*command, env={**events, **settings})
        assert process.returncode == 0, process.stderr
