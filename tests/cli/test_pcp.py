"""The pcp source, against a real pmcd whose Linux agent reads made-up files of /proc."""
import json
import re
import shlex
import shutil
import signal
import socket
import tempfile

import pytest

from support.pmcd import PCP, PMCD, private_pmcd
from support.stat import CPUS, STAT, Result, needs_root, refusal, started, stat
from support.tools import BUILD, ROOT, asan_option, run, run_json, tool

BUILT = not re.search(r"^PM_PCP(:BOOL=OFF|_INCLUDE_DIR:.*NOTFOUND)", (BUILD / "CMakeCache.txt").read_text(), re.M)
pytestmark = pytest.mark.skipif(not BUILT or not PMCD.exists(), reason="needs libpcp3-dev, and tests/fetch-pcp")
needs_lua = pytest.mark.skipif(not shutil.which("lua5.4") or not (BUILD / "lib/lua/5.4/pm_native.so").exists(),
                               reason="needs the Lua module")
CPU0, USER, FREE = "pcp::kernel.percpu.cpu.user:cpu0", "pcp::kernel.percpu.cpu.user", "pcp::mem.util.free"


@pytest.fixture(autouse=True)
def no_default_host(monkeypatch, tmp_path):
    monkeypatch.setenv("PM_PCP_HOST", f"unix:{tmp_path}/absent")
    for name in ("PMCD_REQUEST_TIMEOUT", "PMPROXY_HOST"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def pmcd(monkeypatch, no_default_host):
    with private_pmcd() as own:
        monkeypatch.setenv("PM_PCP_HOST", own.host)
        yield own


@pytest.fixture
def silent(monkeypatch, no_default_host):
    """A socket that takes connections and never answers."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        server.listen()
        server.setblocking(False)
        monkeypatch.setenv("PM_PCP_HOST", f"unix:{folder}/socket")
        monkeypatch.setenv("PMCD_REQUEST_TIMEOUT", "0.5")
        yield server


def stat_around(change, *arguments):
    """Calls `change` while the measured command waits."""
    with started(STAT, "--json", *arguments, "sh", "-c", "echo; read line; true") as process:
        process.stdout.readline()
        change()
        report = process.communicate("\n", timeout=60)[1]
        assert process.returncode == 0, report
    return Result(json.loads(report))


@pytest.mark.parametrize("file", ["pipe", "socket"])
def test_a_set_leaves_alone_what_replaces_its_connection_and_connects_again(pmcd, file):
    process = run(BUILD / "tests" / "with_descriptors", "in-set", "0", env={"TEST_FILE": file, "TEST_EVENTS": FREE})
    assert process.returncode == 0, process.stderr
    read, stopped, again = process.stdout.splitlines()
    assert "closed the descriptor" in read and "closed the descriptor" in stopped and again.isdigit()


@pytest.mark.timing
def test_counters_are_differenced_and_levels_are_not(pmcd):
    result = stat_around(lambda: pmcd.write((1150, 2300), 1024), "-e", f"{CPU0},{USER},{FREE},page-faults",
                         "--metric", f"share={{{CPU0}}} / {{{USER}}}")
    assert (result[CPU0], result[USER], result[FREE]) == (1.5, 4.5, 1 << 20)
    assert result["share"] == pytest.approx(1 / 3)
    assert [result.record(name)["unit"] for name in (CPU0, FREE)] == ["s", "B"]
    assert [result.definition(name)["kind"] for name in (CPU0, FREE)] == ["total", "level"]


@pytest.mark.timing
def test_names_as_users_type_them(pmcd):
    same = ["pcp:::kernel.percpu.cpu.user:cpu1", "PCP::Kernel.PerCPU.cpu.user:CPU1", USER + "[cpu1]"]
    result = stat_around(lambda: pmcd.write((1000, 2100), 1), "-e", ",".join(same), "-e", "pcp::kernel.percpu.cpu.s*:*",
                         "-e", "pcp::kernel.all.load", "--metric", 'five={pcp::kernel.all.load:5}')
    assert [result[name] for name in same] == [1, 1, 1]
    assert result["pcp::kernel.percpu.cpu.sys:cpu1"] == 0
    assert [result[f'pcp::kernel.all.load:"{n} minute"'] for n in (1, 5, 15)] == [0.25, 0.5, 0.75]
    assert result["five"] == 0.5


@pytest.mark.parametrize("name, words", [
    ("pcp::mem.util.fre", "did you mean mem.util.free"), (USER + ":cpu9", "no instance 'cpu9'"),
    (FREE + ":cpu0", "has no instances"), ("pcp::", "pcp::METRIC"), ("perfevent.hwcounters.x.value", "pmdaperfevent")])
def test_wrong_names_are_refused(pmcd, name, words):
    assert words in refusal("-e", name, "true")


@pytest.mark.timing
def test_text_and_a_counter_that_fell_are_unavailable(pmcd):
    result = stat_around(lambda: pmcd.write((10, 9000), 1), "-e", f"{CPU0},{USER},pcp::kernel.uname.release")
    assert "reset" in result.reason(CPU0) and "reset" in result.reason(USER)
    assert "not a number" in result.reason("pcp::kernel.uname.release")


@pytest.mark.timing
def test_a_timeline_adds_up(pmcd):
    with started(STAT, "--format", "jsonl", "-I", "10ms", "-e", f"{CPU0},{FREE}", "sh", "-c", "read line") as process:
        while "time_s" not in (line := process.stderr.readline()):
            assert line
        # In place, so that the agent never finds the file empty.
        with open(pmcd.folder / "proc/stat", "r+") as file:
            file.write("cpu  3200" + " 0" * 9 + "\ncpu0 1200")
        process.stdin.write("\n")
        process.stdin.flush()
        records = [json.loads(each) for each in [line, *process.stderr]]
    values = {name: [each["value"] for each in records if each.get("name") == name and "time_s" in each]
              for name in (CPU0, FREE)}
    assert sum(values[CPU0]) == 2 and set(values[FREE]) == {4 << 20}


def test_the_listing_has_help_instances_and_units(pmcd):
    events = {each["name"]: each for each in run_json("pm-list", "events", "pcp::*")["events"]}
    assert (events[CPU0]["unit"], events[FREE]["unit"], events[CPU0]["source"]) == ("s", "B", "pcp")
    assert "user CPU time" in events[USER]["description"]
    assert 'pcp::kernel.all.load:"1 minute"' in events and "pcp::kernel.uname.release" not in events
    (text,) = run_json("pm-list", "events", "--all", "pcp::uname.release")["events"]
    assert not text["available"] and "not a number" in text["reason"]


def test_the_command_keeps_its_environment_signals_and_descriptors(pmcd):
    command = ["sh", "-c", "env -u PM_SHARED_MEMORY; grep '^Sig[IB]' /proc/self/status; ls /proc/self/fd"]
    assert stat("-r", 2, "-e", FREE, *command).stdout == 2 * run(*command).stdout


def test_the_flag_wins_over_the_variable(pmcd, tmp_path):
    absent = {"PM_PCP_HOST": f"unix:{tmp_path}/absent"}
    assert stat("--pcp-host", pmcd.host, "-e", FREE, "true", env=absent)[FREE] == 4 << 20
    assert run_json("pm-list", "events", FREE, "--pcp-host", pmcd.host, env=absent)["events"]


def test_an_absent_pmcd_or_configuration_spares_the_other_events(tmp_path):
    result = stat("-e", f"{FREE},page-faults", "true")
    assert "cannot reach pmcd at unix:" in result.reason(FREE) and result["page-faults"] > 0
    assert "cannot reach pmcd" in run(tool("pm-list"), "events", "pcp::*").stdout
    assert "PCP_CONF" in stat("-e", FREE, "true", env={"PCP_CONF": str(tmp_path / "none")}).reason(FREE)


def test_a_silent_pmcd_costs_one_timeout(silent):
    result = stat("-e", f"{FREE},{CPU0},page-faults", "true")
    assert "no answer in 1 s" in result.reason(CPU0) and result["page-faults"] > 0
    silent.accept()[0].close()
    with pytest.raises(BlockingIOError):
        silent.accept()


def test_only_a_pcp_name_connects(silent):
    for arguments in (["events"], ["sources"], ["--names", "events"], ["events", "*pcp*"]):
        assert run(tool("pm-list"), *arguments).returncode == 0
    refusal("-e", "kernel.all.load", "true")
    assert "libpcp" not in run(STAT, "sh", "-c", "cat /proc/$PPID/maps").stdout
    with pytest.raises(BlockingIOError):
        silent.accept()


@pytest.mark.parametrize("hangs", [False, True])
def test_a_pmcd_that_fails_in_mid_run(pmcd, monkeypatch, hangs):
    monkeypatch.setenv("PMCD_REQUEST_TIMEOUT", "2")
    result = stat_around(lambda: pmcd.process.send_signal(signal.SIGSTOP) if hangs else pmcd.kill(),
                         "-e", f"{CPU0},{FREE},page-faults")
    assert "lost pmcd" in result.reason(CPU0) and ("no answer in 2 s" in result.reason(FREE)) == hangs
    assert result["page-faults"] > 0


@pytest.mark.timing
def test_a_pmcd_that_stalls_changes_neither_elapsed_nor_a_counter(pmcd, monkeypatch):
    monkeypatch.setenv("PMCD_REQUEST_TIMEOUT", "20")
    pid = pmcd.process.pid
    script = f"kill -STOP {pid}; (sleep 2; kill -CONT {pid}) >/dev/null 2>&1 & sleep 0.1"
    result = stat("-I", "20ms", "-e", "pcp::kernel.all.cpu.user", "sh", "-c", script)
    assert result["elapsed"] < 1.5
    assert "answered so late" in stat("-e", "pcp::kernel.all.cpu.user", "sh", "-c", script.replace("sleep 2", "sleep 1")
                                      ).reason("pcp::kernel.all.cpu.user")


@needs_lua
@pytest.mark.timing
def test_a_pmcd_that_stalls_does_not_lengthen_a_likwid_group(pmcd, monkeypatch):
    monkeypatch.setenv("PMCD_REQUEST_TIMEOUT", "20")
    pid = pmcd.process.pid
    script = f"""
        local likwid = require("likwid")
        assert(likwid.init(1, {{{CPUS[0]}}}) == 0)
        local group = likwid.addEventSet("{FREE}")
        assert(likwid.setupCounters(group) == 0 and likwid.startCounters() == 0)
        os.execute("kill -STOP {pid}; (sleep 2; kill -CONT {pid}) >/dev/null 2>&1 &")
        assert(likwid.stopCounters() == 0)
        print(likwid.getRuntimeOfGroup(group))"""
    process = run("lua5.4", "-e", script, env={"LUA_PATH_5_4": f"{BUILD}/share/lua/?.lua"})
    assert process.returncode == 0 and 0 < float(process.stdout) < 1.5, process.stderr


@needs_lua
def test_an_event_set_outlives_its_pmcd_and_connects_again(pmcd):
    """Lua, unlike pm-stat, would die of the SIGPIPE."""
    script = f"""
        local set = require("pm").event_set("{FREE}")
        for line in io.lines() do
          if line ~= "read" then set[line](set) end
          local values, doubts = set:read()
          print(values[1] or doubts["{FREE}"].reason)
          io.flush()
        end"""
    with started("env", f"LUA_PATH_5_4={BUILD}/share/lua/?.lua", "lua5.4", "-e", script) as process:
        def after(call):
            print(call, file=process.stdin, flush=True)
            return process.stdout.readline()
        assert int(after("start")) == 4 << 20
        pmcd.kill()
        assert "lost pmcd" in after("read") and "lost pmcd" in after("stop")
        pmcd.start()
        assert int(after("start")) == 4 << 20


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_read_of_many_metrics_is_one_request(pmcd, tmp_path):
    def requests(reads):
        process = run("strace", "-o", tmp_path / "log", "-e", "trace=sendto", tool("pm-bench"), str(reads),
                      f"{CPU0},{FREE},pcp::kernel.all.load", env=asan_option("detect_leaks=0"))
        assert process.returncode == 0, process.stderr
        return (tmp_path / "log").read_text().count("sendto(")
    assert requests(110) - requests(10) == 100


@needs_root
@pytest.mark.timing
def test_pmdaperfevent_with_a_software_event():
    name = "perfevent.hwcounters.cpu_clock.value:cpu0"
    with private_pmcd(made_up=False, perfevent=True) as pmcd:
        host = {"PM_PCP_HOST": pmcd.host}
        # The agent switches its counters on some time after its start.
        assert any(stat("-e", name, "sleep", 0.05, env=host)[name] >= 0.04e9 for _ in range(200))
        process = run(tool("pm-bench"), "--pcp-host", pmcd.host, "1000", name)
        assert process.returncode == 0, process.stderr
        assert all(float(field) > 0 for field in process.stdout.split(","))


@pytest.mark.timing
def test_the_examples_of_the_docs(pmcd):
    section = (ROOT / "docs/reference/events.md").read_text().split("\n## Performance Co-Pilot\n")[1]
    blocks = "".join(re.findall(r"```sh\n(.*?)```", section, re.S))
    commands = re.findall(r"^(pm-(?:stat|list) .*)$", blocks, re.M)
    assert len(commands) >= 3
    for command in commands:
        name, *arguments = shlex.split(command, comments=True)
        process = run(tool(name), *arguments)
        assert process.returncode == 0 and "unavailable" not in process.stdout + process.stderr, command


def extra_unit(unit, scale, time=0, time_scale=0):
    """The bits of a pmUnits of PCP 7, from extraUnit, extraScale, dimTime and scaleTime."""
    return time % 16 << 24 | time_scale << 12 | unit % 32 << 3 | scale


def test_the_units_of_pcp_7_become_base_units():
    temperature, voltage, current, power, second, hour = 1, 2, 3, 4, 3, 5
    cases = {"celsius": (extra_unit(temperature, 1), 40, 40, "°C"),
             "fahrenheit": (extra_unit(temperature, 2), 212, 100, "°C"),
             "kelvin": (extra_unit(temperature, 3), 300, 26.85, "°C"),
             "warming": (extra_unit(temperature, 2, -1, second), 9, 5, "°C/s"),
             "v": (extra_unit(voltage, 1), 12, 12, "V"), "mv": (extra_unit(voltage, 2), 850, 0.85, "V"),
             "uv": (extra_unit(voltage, 3), 5e6, 5, "V"), "a": (extra_unit(current, 1), 3, 3, "A"),
             "ma": (extra_unit(current, 2), 1500, 1.5, "A"), "ua": (extra_unit(current, 3), 2e6, 2, "A"),
             "kw": (extra_unit(power, 1), 2, 2000, "W"), "w": (extra_unit(power, 2), 90, 90, "W"),
             "mw": (extra_unit(power, 3), 250_000, 250, "W"), "uw": (extra_unit(power, 4), 7e6, 7, "W"),
             "wh": (extra_unit(power, 2, 1, hour), 50, 180_000, "J"),
             "mah": (extra_unit(current, 2, 1, hour), 2000, 7200, "A*s"),
             "per_mw": (extra_unit(-power, 3), 4, 4000, "1/W")}
    unknown = {"new_unit": (extra_unit(9, 1), 1), "new_scale": (extra_unit(power, 7), 1)}
    with private_pmcd(mmv={name: case[:2] for name, case in {**cases, **unknown}.items()}) as pmcd:
        result = stat("--pcp-host", pmcd.host, "-e", ",".join(f"pcp::mmv.own.{name}" for name in [*cases, *unknown]),
                      "true")
    for name, (_, _, value, unit) in cases.items():
        record = result.record(f"pcp::mmv.own.{name}")
        assert (record["value"], record["unit"]) == (pytest.approx(value), unit), name
    assert all("a unit that pm does not know" in result.reason(f"pcp::mmv.own.{name}") for name in unknown)


@pytest.mark.parametrize("present, broken", ["43", "34"])
def test_either_version_of_libpcp_is_loaded(pmcd, tmp_path, present, broken):
    """PCP 6's library stands in for PCP 7's."""
    (tmp_path / f"libpcp.so.{present}").symlink_to(PCP / "usr/lib/libpcp.so.3")
    (tmp_path / f"libpcp.so.{broken}").touch()
    assert stat("-e", FREE, "true", env={"LD_LIBRARY_PATH": str(tmp_path)})[FREE] == 4096 * 1024
