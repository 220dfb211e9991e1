"""The x86 machines are what the other cases take them for."""
import pytest

from support.timing_reruns import MACHINE_CRASHED
from support.x86_vm import MACHINES, on

STATE = "cat /sys/devices/system/cpu/online /proc/sys/kernel/{perf_event_paranoid,nmi_watchdog}; nproc; ls; pidof sleep"


@on(*MACHINES)
def test_linux_has_a_driver_for_the_pmu(x86):
    pmus = set(x86.output("ls /sys/bus/event_source/devices").split())
    assert pmus >= ({"cpu_core", "cpu_atom"} if x86.cpu == "alderlake" else {"cpu"})
    assert x86.output("uname -r").startswith(f"{x86.kernel}.")


@on("zen3")
def test_a_reset_undoes_what_a_case_did(x86):
    before = x86.run(STATE).stdout
    assert before.split() == ["0-1", "2", "1", "2"]
    x86.sysctl(perf_event_paranoid=0, nmi_watchdog=0)
    x86.output("echo 0 >/sys/devices/system/cpu/cpu1/online; : >file; sleep 1000 &")
    assert x86.run(STATE).stdout.split()[:5] == ["0", "0", "0", "1", "file"]
    x86.reset()
    assert x86.run(STATE).stdout == before


@on("zen3")
def test_a_command_can_run_as_nobody(x86):
    result = x86.stat("-e instructions:u sh -c 'id -u; exec work spin 2e7'", nobody=True)
    assert result.stdout == "65534\n"
    assert 2e7 < result["instructions:u"] < 2.5e7


@on("zen5")
def test_a_crash_is_reported_with_the_console(x86):
    with pytest.raises(pytest.fail.Exception, match=f"(?s){MACHINE_CRASHED}.*Kernel panic"):
        x86.run("echo c >/proc/sysrq-trigger")
    assert not x86.is_running
