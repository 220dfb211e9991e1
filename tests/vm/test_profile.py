"""pm-profile on arm64, with a PMU on which an instruction takes one cycle and one nanosecond."""
import pytest

from support.profile import Profile
from support.vm import boot

approx = pytest.approx
PROFILE = "pm-profile --json -o -"
CASES = {
    # QEMU reports an overflow of this counter only every few milliseconds, so the run is long.
    "instructions": f"{PROFILE} -e instructions:u profiled loops 1000000000",
    "group": f"{PROFILE} -g CPI profiled loops 100000000",
    "deep": f"{PROFILE} -F 200 profiled deep 150",
    "handler": f"{PROFILE} profiled handler 150",
    "ptrace": f"restricted eperm {PROFILE} profiled shares 200",
    "wall": f"{PROFILE} --wall -F 200 profiled waits 500",
    "no-eintr": f"{PROFILE} --method ptrace -F 5000 profiled no-eintr 200",
    "transfers": f"{PROFILE} --method ptrace profiled transfers 1",
}


@pytest.fixture(scope="module")
def sampled():
    output = boot(CASES)
    return lambda name: Profile(output(name))


def test_instructions_go_to_the_functions_that_ran_them(sampled):
    result = sampled("instructions")
    assert [result.total("long_loop"), result.total("short_loop")] == approx([0.75, 0.25], abs=0.04)
    assert result["total"] == approx(2_000_000_000, rel=0.02) and result["complete_stacks"] > 0.97


def test_a_function_has_its_instructions_per_cycle(sampled):
    assert sampled("group")["functions"][0]["metrics"]["ipc"] == approx(1, rel=0.05)


def test_stacks_are_whole_in_a_recursion_and_under_a_signal_handler(sampled):
    assert sampled("deep").share_where(lambda stack: stack[0] == "_start" and stack.count("descend") == 500) > 0.9
    assert sampled("handler").share_where(lambda stack: {"main", "interrupted", "on_signal"} <= set(stack)) > 0.9


def test_ptrace_gives_the_same_shares(sampled):
    result = sampled("ptrace")
    assert result["method"] == "ptrace" and result["complete_stacks"] > 0.97
    assert [result.total("grid::Stencil::sweep"), result.total("light")] == approx([0.6, 0.1], abs=0.05)


def test_waits_have_their_system_calls_and_callers(sampled):
    result = sampled("wall")
    for names, seconds in (({"main", "sleeper", "[wait: clock_nanosleep]"}, 0.25),
                           ({"main", "poller", "[wait: epoll_pwait]"}, 0.15)):
        assert result.share_where(lambda stack, names=names: names <= set(stack)) * result["total"] == approx(
            seconds, rel=0.15)


def test_ptrace_says_what_it_can_do_to_system_calls(sampled):
    assert "can make epoll_wait and like calls fail with EINTR" in str(sampled("ptrace")["notes"])


@pytest.mark.xfail(reason="arm64's ptrace does not give the first argument of a call that has returned")
@pytest.mark.parametrize("case", ["no-eintr", "transfers"])
def test_ptrace_does_not_change_what_the_program_sees(sampled, case):
    assert (sampled(case)["exit_code"], sampled(case)["samples"] > 10) == (0, True)
