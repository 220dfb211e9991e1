"""CPUs go offline and come online while pm-stat counts. CPU 1 is Alder Lake's only small core."""
import pytest

from support.x86_vm import on

OFF = "echo 0 >/sys/devices/system/cpu/cpu1/online"
ON = "echo 1 >/sys/devices/system/cpu/cpu1/online"
CGROUPS = "/sys/fs/cgroup"
EVENTS = "-e instructions:u,cycles:u,page-faults"
# The instructions of the shell and of the programs' starts.
OVERHEAD = 8e6


def spin(cpu, instructions):
    return f"taskset -c {cpu} work spin {instructions}"


def near(instructions):
    return pytest.approx(instructions + OVERHEAD / 2, abs=OVERHEAD / 2)


def row(result, name, cpu):
    (record,) = (each for each in result.records(name, "cpu") if each["cpu"] == cpu)
    return record


def is_counted(record, instructions):
    return (record["status"], record["value"]) == ("counted", near(instructions))


@on("alderlake")
@pytest.mark.parametrize("flags", ["--per cpu", "-g TMA", "--per thread"])
def test_a_command_can_fork_once_a_cpu_is_offline(x86, flags):
    result = x86.stat(f"{flags} -e instructions:u sh -ec '{spin(1, 2e7)}; {OFF}; {spin(0, 4e7)}; echo forked'")
    assert result.stdout == "forked\n"
    assert result["instructions:u"] == near(6e7)
    if flags == "--per cpu":
        assert is_counted(row(result, "instructions:u", 0), 4e7) and is_counted(row(result, "instructions:u", 1), 2e7)


@on("alderlake")
def test_an_attached_process_can_fork_once_a_cpu_is_offline(x86):
    result = x86.stat(f"-p $! --per cpu -g TMA {EVENTS} sh -c 'echo >go; read word <done'", before=f"""mkfifo go done
        (read <go; {OFF}; {spin(0, 4e7)}; echo $? >status; echo >done; sleep 600) &""")
    assert x86.output("cat status") == "0\n"
    assert row(result, "instructions:u", 0)["value"] == pytest.approx(4e7, rel=0.3)


@on("skylakex", "alderlake")
@pytest.mark.parametrize("before, first", [(OFF + ";", ON), ("", f"{OFF}; {ON}")], ids=["new", "back"])
def test_a_cpu_that_comes_online_leaves_the_others_their_own_counts(x86, before, first):
    result = x86.stat(f"--per cpu {EVENTS} sh -ec '{first}; {spin(0, 2e7)}; {spin(1, 4e7)}'", before=before)
    assert is_counted(row(result, "instructions:u", 0), 2e7)
    assert result.record("page-faults")["status"] == "counted"
    assert sum(result.split("page-faults", "cpu").values()) == result["page-faults"]
    if x86.cpu == "alderlake":
        assert "came online" in row(result, "instructions:u", 1)["reason"]
        assert "came online" in result.reason("instructions:u")
    else:
        assert is_counted(row(result, "instructions:u", 1), 4e7) and result["instructions:u"] == near(6e7)


@on("alderlake")
def test_a_kind_of_core_that_comes_online_is_not_taken_for_multiplexing(x86):
    result = x86.stat(f"{EVENTS} sh -c '{ON}; {spin(1, 2e7)}'", before=OFF + ";")
    assert "came online" in result.reason("instructions:u") and result["page-faults"] > 0


@on("skylakex")
def test_a_cpu_that_stays_offline_has_no_row(x86):
    for target in ("", "-a"):
        result = x86.stat(f"{target} --per cpu {EVENTS},sys::busy-time true", before=OFF + ";")
        assert {record["status"] for record in result.document["values"] if "::" in record["name"]} == {"counted"}
        assert {record["cpu"] for record in result.document["values"] if record["by"]} == {0}


@on("skylakex")
def test_a_cpu_that_goes_offline_keeps_what_it_counted(x86):
    result = x86.stat(f"-C 1 -I 100 {EVENTS} sh -c '{spin(1, 4e7)}; {OFF}; sleep .4'")
    assert result.record("instructions:u")["status"] == result.record("cycles:u")["status"] == "counted"
    assert result["instructions:u"] == pytest.approx(4e7, rel=0.5) and result["instructions:u"] > 4e7
    assert result["cycles:u"] == pytest.approx(result["instructions:u"] / 2, rel=0.001)
    assert "was offline" in result.records("instructions:u", "time_s")[-1]["reason"]
    assert "CPU 1 went offline" in result.notes


@on("skylakex", "alderlake")
@pytest.mark.parametrize("target, before, first", [
    ("-C 1", "", f"{OFF}; sleep .3"), ("-a", OFF + ";", ":"),
    ("-G job", f"mkdir -p {CGROUPS}/job; echo +pids >{CGROUPS}/cgroup.subtree_control;",
     f"echo $$ >{CGROUPS}/job/cgroup.procs; {OFF}")], ids=["cpu", "all", "cgroup"])
def test_a_cpu_that_returns_is_counted_again(x86, target, before, first):
    """The command waits for the interval that finds the CPU back."""
    script = (f"{first}; {ON}; for i in $(seq 30); do grep -q came.[o]nline /job/result.* && break; sleep .1; done;"
              + spin(1, 1e8))
    result = x86.stat(f"{target} --per cpu -I 100 {EVENTS} sh -c '{script}'", before=before)
    intervals = [each for each in result.records("instructions:u", "time_s", "cpu") if each["cpu"] == 1]
    (back,) = (i for i, each in enumerate(intervals) if "came online" in (each.get("reason") or ""))
    assert {each["status"] for each in intervals[back + 1:]} == {"counted"}
    assert 1e8 < sum(each["value"] for each in intervals[back + 1:]) < 1.3e8
    assert "came online" in result.reason("instructions:u")


@on("skylakex")
def test_a_visit_between_two_reads_is_noticed(x86):
    result = x86.stat(f"-a {EVENTS} sh -c '{OFF}; {ON}; {spin(1, 1e6)}; {OFF}'")
    assert "came online" in result.reason("instructions:u")
    assert "offline" in x86.stat(f"-a -e sys::busy-time sh -c '{ON}'").reason("sys::busy-time")


@on("zen3")
def test_uncore_counters_go_on_while_other_cpus_come_and_go(x86):
    result = x86.stat(f"-a -e amd_df/event=7,umask=0x38/,cycles sh -c '{OFF}; {ON}; sleep .5'")
    assert result.record("amd_df/event=7,umask=0x38/")["status"] == "counted"
    assert result["amd_df/event=7,umask=0x38/"] == pytest.approx(result["elapsed"] * 1e9 / 4, rel=0.1)
