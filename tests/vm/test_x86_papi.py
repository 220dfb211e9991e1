"""PAPI's calls on Intel's and AMD's drivers."""
import json

import pytest

from support.x86_vm import on

USER, KERNEL, ALL = 1, 2, 15
ABSENT, CONFLICT = -7, -8
# More than either PMU has counters for.
COPIES = " ".join(f"cpu/event=0xc0,name=i{k}/" for k in range(14))


def papi(x86, arguments, events="", nobody=False):
    return json.loads(x86.output(f"TEST_EVENTS='{events}' with_papi {arguments}", nobody))


@on("sapphirerapids", "alderlake", "zen3")
def test_presets_count_user_space_without_privileges(x86):
    instructions, cycles = papi(x86, f"work 10000000 500 {USER} 0", "PAPI_TOT_INS PAPI_TOT_CYC", nobody=True)
    assert 0 < instructions - 2e7 < 20_000 and cycles == pytest.approx(instructions / 2, abs=5000)


@on("sapphirerapids", "zen3")
def test_the_domain_chooses_the_privilege_levels(x86):
    user, kernel, both = (papi(x86, f"work 10000000 2000 {domain} 0", "PAPI_TOT_INS")[0]
                          for domain in (USER, KERNEL, ALL))
    assert 1e6 < kernel < user and both == pytest.approx(user + kernel, rel=0.05)


@on("sapphirerapids", "zen3")
def test_events_that_do_not_fit_are_refused_unless_the_set_is_multiplexed(x86):
    results = papi(x86, "add", COPIES)
    assert results[:4] == [0] * 4 and results[-1] == CONFLICT
    x86.shorten_turns()
    assert papi(x86, f"work 50000000 1 {USER} 1", COPIES) == pytest.approx([1e8] * 14, rel=0.03)


@on("skylakex")
def test_a_preset_that_would_be_an_estimate_is_refused(x86):
    assert papi(x86, "add", "PAPI_FP_OPS PAPI_BR_MSP") == [ABSENT, 0]


@on("zen3")
def test_a_rate_covers_the_time_since_the_last_call(x86):
    first, *later, per_cycle = papi(x86, "rates 5000000")
    assert first == 0 and later == pytest.approx([1e7] * 2, abs=20_000) and per_cycle == pytest.approx(2000, abs=5)
