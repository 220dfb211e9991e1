"""pm-bench validate and roofline on arm64, with QEMU's PMU, which counts instructions exactly."""
import json
import re
import shutil

import pytest

from support.kernel_listing import check_flop_kernels, kernel_loops, turns
from support.tools import ROOT, run

PROGRAMS = ROOT / "build-arm64" / "bin"
# A turn of the loads kernel has 18 instructions, one of a FLOP kernel 46, and one of branches 9.
WRONG = {"loads": "instructions", "stores": "cycles / 2"}
RIGHT = {"loads": "instructions * 16 / 18", "stores": "instructions * 16 / 18",
         "branch.instructions": "instructions * 8 / 9", "flops": "instructions * 44 / 46"}


def amended(quantities):
    return f"echo '{json.dumps({'quantities': quantities})}' >/tmp/cpus/generic.json; PM_GROUPS_PATH=/tmp"


VALIDATE = "pm-bench validate --json"
CASES = {
    "all": f"mkdir /tmp/cpus; {VALIDATE}",
    "wrong": f"{amended(WRONG)} {VALIDATE} loads",
    "right": f"{amended(RIGHT)} {VALIDATE} loads stores branches flops.dp.scalar",
    "nobody": f"restricted nobody {VALIDATE} instructions syscalls",
    "denied": f"sysctl -qw kernel.perf_event_paranoid=3; restricted nobody {VALIDATE} instructions page-faults",
    "roofline": "pm-bench roofline --json --duration 50ms",
}


@pytest.fixture(scope="module")
def vm():
    if not (PROGRAMS / "pm-bench").exists() or not shutil.which("qemu-system-aarch64"):
        pytest.skip("needs QEMU and the arm64 build, which tests/run provides")
    script = "".join(f"echo '@@{name}'; {command}; echo \"status $?\"\n" for name, command in CASES.items())
    process = run(ROOT / "tests/vm/pmu-vm", "run", PROGRAMS, script, timeout=700)
    outputs = dict(part.split("\n", 1) for part in process.stdout.split("@@")[1:])

    def output(name, statuses=(0,)):
        text, _, found = outputs[name].rpartition("status ")
        assert int(found) in statuses, text
        document = json.loads(text)
        return {row["name"]: row for row in document.get("checks") or document["ceilings"]}
    return output


def verdicts(checks):
    return {name: check["verdict"] for name, check in checks.items()}


@pytest.mark.timing
def test_instructions_and_the_kernels_own_events_pass(vm):
    checks = vm("all")
    assert {name for name, verdict in verdicts(checks).items() if verdict != "unavailable"} == {
        "instructions", "page-faults", "context-switches", "syscalls", "task-clock", "cpu-time"}
    assert checks["instructions"]["measured"] == pytest.approx(checks["instructions"]["expected"], rel=1e-4)


def test_a_wrong_definition_fails(vm):
    check = vm("wrong", statuses=[1])["loads"]
    assert check["verdict"] == "fail"
    assert check["measured"] == pytest.approx(check["expected"] * 18 / 16, rel=1e-4)


def test_definitions_that_give_the_right_counts_pass(vm):
    checks = vm("right")
    assert list(verdicts(checks).values()) == ["pass"] * 4
    assert checks["flops.dp.scalar"]["event"] == "flops:u"


def test_an_ordinary_user_is_told_what_cannot_be_checked(vm):
    assert verdicts(vm("nobody")) == {"instructions": "pass", "syscalls": "unavailable"}
    assert verdicts(vm("denied")) == {"instructions": "unavailable", "page-faults": "pass"}
    assert "perf_event_paranoid is 3" in vm("denied")["instructions"]["reason"]


@pytest.mark.timing
def test_the_ceilings_are_those_of_a_cpu_that_takes_a_nanosecond_for_each_instruction(vm):
    ceilings = vm("roofline")
    assert ceilings["flops.dp"]["vectors"] == "neon"
    assert ceilings["flops.dp"]["value"] == pytest.approx(4e9 * 44 / 46, rel=0.01)
    assert ceilings["flops.sp"]["value"] == pytest.approx(8e9 * 44 / 46, rel=0.01)
    # The loop reads 256 bytes in 11 instructions, and entering it takes some more.
    for name in ("l1", "memory"):
        assert 0.7 < ceilings[name]["value"] / (256e9 / 11) < 1


def test_the_disassembly_has_the_expected_operations(vm):
    loops = kernel_loops("aarch64-linux-gnu-objdump", PROGRAMS / "pm-bench")
    # A check that fails has its expected value too.
    checks = vm("all", statuses=[0, 1])
    assert check_flop_kernels(loops, checks.values()) == 12
    for name, pattern in (("instructions", r".*"), ("loads", r"ldr"), ("stores", r"str"),
                          ("branches", r"b|b\.\w+|cbn?z")):
        found = sum(bool(re.fullmatch(pattern, mnemonic)) for mnemonic, _ in loops[name])
        assert checks[name]["expected"] == found * turns(checks[name])


def test_the_reading_loops_load_each_byte_that_they_pass(vm):
    loops = kernel_loops("aarch64-linux-gnu-objdump", PROGRAMS / "pm-bench")
    for name, load, stride in (("read_128", "ldp", 32), ("read_sve", "ld1d", 1)):
        *loads, (_, step), _, _ = loops[name]
        offsets = [int(re.search(r"\[x4(?:, #(\d+))?", operands)[1] or 0)
                   for mnemonic, operands in loads if mnemonic == load]
        assert offsets == list(range(0, int(step.split("#")[1], 0), stride))
