"""Checks the data under groups/: against itself, and against libpfm4's and vendors' tables.

It reads the JSON directly and needs no build. `pytest -s` shows what no reference covers.
"""
import collections
import contextlib
import itertools
import random
import re

import pytest

from support.cpu_files import (CATALOGUE, CPU_FILES, CPUS, GROUPS, QUANTITIES, SECTIONS, Unavailable, compute,
                               core_pmus, definitions, evaluate, field_bits, is_split, number_list, operands, terms)
from support.event_references import NEWER_THAN_LINUX, REFERENCES, Absent, Encoding, linux_entries, without_zeros

KNOWN_CPUS = [cpu for cpu in CPUS if cpu != "generic"]
MACHINE_CONSTANTS = {"smt_active", "sve_bits", "online_cpus", "cores", "sockets", "numa_nodes", "uses_data_fabric",
                     "cpu_revision"}
BUILT_IN = {"time", "busy_time", "cpu_time", "{pm::machine_cpu_time}", "cycles",
            "instructions"} | MACHINE_CONSTANTS
PORTABLE_EVENTS = {"{" + name + "}" for name in """
    ref-cycles branches branch-misses task-clock page-faults minor-faults major-faults
    context-switches cpu-migrations L1-dcache-load-misses L1-icache-load-misses LLC-load-misses
    dTLB-load-misses iTLB-load-misses proc::user-time proc::system-time proc::max-rss
    proc::voluntary-switches proc::involuntary-switches proc::read-bytes proc::write-bytes
    proc::cpu-time proc::run-queue-time proc::blocked-time cgroup::throttled-time cgroup::cpu-pressure
    cgroup::memory-pressure cgroup::io-pressure
    sys::energy.package sys::energy.core sys::energy.dram sys::energy.psys sys::disk.read-bytes
    sys::disk.write-bytes sys::disk.reads sys::disk.writes sys::net.rx-bytes sys::net.tx-bytes
    sys::steal-time sys::busy-time""".split()}
RESERVED = BUILT_IN | {"branches", "slots", "faults", "migrations", "cs", "elapsed", "calls"}
METRIC_UNITS = {"", "s", "B", "B/s", "Hz", "J", "W", "1/s", "FLOP/s", "FLOP/B", "share"}
EVENT_KEYS = {"pmu", "terms", "counters", "occupies", "combines", "description", "note"}
LEVEL_1 = ["retiring", "bad_speculation", "frontend_bound", "backend_bound"]


def pmu_of(event):
    return event.get("pmu", "cpu")


def events_of(cpu):
    return CPUS[cpu].get("events", {})


def test_quantities_have_valid_names_and_distinct_presets():
    assert len(set(QUANTITIES)) == len(QUANTITIES)
    assert {"flops", "flops.dp", "flops.sp", "l1d.misses"} <= set(QUANTITIES)
    presets = list(CATALOGUE["event_presets"])
    for quantity in CATALOGUE["quantities"]:
        assert re.fullmatch(r"[a-z][a-z0-9_.]*", quantity["name"])
        assert quantity["name"] not in RESERVED
        assert quantity["unit"] in ("", "B", "J", "s") and quantity["description"]
        presets += quantity["presets"]
    assert len(set(presets)) == len(presets)
    assert all(preset.startswith("PAPI_") for preset in presets)


@pytest.mark.parametrize("name", GROUPS)
def test_group_uses_only_portable_operands(name):
    group = GROUPS[name]
    assert group["name"] == name and group["summary"] and group["description"]
    portable = BUILT_IN | PORTABLE_EVENTS | set(QUANTITIES)
    earlier = set()
    for metric in group["metrics"]:
        assert metric["name"] not in earlier | portable
        assert metric["unit"] in METRIC_UNITS and metric["help"]
        of_cpu = {each for each in operands(metric["formula"]) if not each.startswith(("{gpu::", "{sim::"))}
        assert of_cpu <= earlier | portable
        evaluate(metric["formula"], lambda _: 1)
        if "fallback_for" in metric:
            assert metric["fallback_for"] in earlier
        if "flops" in operands(metric["formula"]):
            assert "any_precision" in metric["name"] and "any precision" in metric["help"]
        earlier.add(metric["name"])
    for verdict in group.get("verdicts", []):
        assert set(operands(verdict["when"])) <= earlier and verdict["say"]


@pytest.mark.parametrize("cpu", CPUS)
def test_cpu_defines_every_quantity_and_uses_every_event(cpu):
    file, events = CPUS[cpu], events_of(cpu)
    assert file["name"] == cpu
    assert set(file["quantities"]) <= set(QUANTITIES)
    assert set(QUANTITIES) - set(file["quantities"]) <= (
        set() if cpu == "generic" else {name for name in QUANTITIES if name.startswith("energy.")})
    kinds = set(core_pmus(cpu))
    assert kinds == set(file.get("libpfm4", kinds))
    own = set(events) | set(file.get("constants", {}))
    used = set()
    for quantity in QUANTITIES:
        parts = definitions(cpu, quantity)
        assert set(parts) in ({None}, kinds)
        for pmu, part in parts.items():
            assert set(part) in ({"formula"}, {"formula", "note"}, {"unavailable"}, {"if_listed", "unavailable"})
            assert all(part.values())
            names = set(operands(part.get("formula", "")))
            assert names <= own | BUILT_IN | PORTABLE_EVENTS | set(QUANTITIES), quantity
            if pmu:
                assert names <= own, f"{quantity} needs operands that belong to {pmu}"
                assert all(pmu_of(events[name]) == pmu for name in names & set(events)), quantity
            used |= names
            with contextlib.suppress(Unavailable):  # A circular definition would not return.
                compute(cpu, quantity, lambda _: 1, pmu)
    assert own <= used
    assert {*CPU_FILES[cpu].get("events", {}), *CPU_FILES[cpu].get("constants", {})} <= used


@pytest.mark.parametrize("cpu", [cpu for cpu, file in CPU_FILES.items() if "extends" in file])
def test_a_file_that_extends_another_gives_only_what_differs(cpu):
    file = CPU_FILES[cpu]
    for section in SECTIONS:
        for name, own in file.get(section, {}).items():
            inherited = CPUS[file["extends"]].get(section, {}).get(name)
            assert own != inherited, name
            if section == "quantities" and is_split(own) and is_split(inherited):
                assert all(part != inherited.get(pmu) for pmu, part in own.items()), name


def test_no_two_files_claim_one_cpu():
    claims = collections.Counter(
        (id.get("vendor"), id.get("family") or id["implementer"], number)
        for file in CPUS.values() for id in file["ids"] for models in id.get("models") or id["parts"]
        for number in range(int(models.split("-")[0], 16), int(models.split("-")[-1], 16) + 1))
    assert max(claims.values()) == 1


@pytest.mark.parametrize("cpu", KNOWN_CPUS)
def test_terms_fit_their_formats(cpu):
    encodings = set()
    for name, event in events_of(cpu).items():
        pmu = CPUS[cpu]["pmus"][pmu_of(event)]
        assert re.fullmatch(r"[A-Za-z][\w.]*", name) and event["description"]
        assert set(event) <= EVENT_KEYS, name
        for field, number in terms(event).items():
            assert number >> len(field_bits(pmu["format"][field])[1]) == 0, name
        assert max(number_list(event.get("counters", "0"))) < pmu["counters"], name
        is_amd_flops = cpu.startswith("zen") and pmu["role"] == "core" and \
            terms(event)["event"] == 0x03
        assert event.get("occupies", 1) == (2 if is_amd_flops else 1), name
        assert "any" not in terms(event), f"{name} would need privileges"
        encodings.add((pmu_of(event), frozenset(without_zeros(terms(event)).items())))
    assert len(encodings) == len(events_of(cpu)), "two events share an encoding"


def look_up(reference, name, event):
    """What a reference has for an event: by its name, or as the union of those it combines."""
    pmu = pmu_of(event)
    found = reference.find(pmu, name.removeprefix(pmu + "."))
    if found or "combines" not in event:
        return found
    parts = [reference.find(pmu, part) for part in event["combines"]]
    if not all(parts):
        return None
    assert len({part.fields.get("event") for part in parts}) == 1, f"{name} mixes event codes"
    fields = collections.defaultdict(int)
    for part in parts:
        for field, number in part.fields.items():
            fields[field] |= number
    return Encoding(dict(fields), parts[0].counters)


def disagreements(cpu, reference):
    """A note excuses a difference only if it quotes both values, so that it hides no other."""
    for name, event in events_of(cpu).items():
        theirs = look_up(reference, name, event)
        if theirs is None:
            continue
        ours = terms(event)
        quoted = {int(number, 16) for number in re.findall(r"0x[0-9a-f]+", event.get("note", ""))}
        for field in sorted({*ours, *theirs.fields}):
            pair = ours.get(field, 0), theirs.fields.get(field, 0)
            if pair[0] != pair[1] and not set(pair) <= quoted:
                yield f"{name}: {field} is {pair[0]:#x}, but the reference has {pair[1]:#x}"
        every_counter = f"0-{CPUS[cpu]['pmus'][pmu_of(event)]['counters'] - 1}"
        if theirs.counters and theirs.counters != number_list(event.get("counters", every_counter)):
            yield f"{name}: the reference allows counters {theirs.counters}"


@pytest.mark.parametrize("source", REFERENCES)
def test_encodings_agree_with(source):
    problems, absent = [], {}
    for cpu in KNOWN_CPUS:
        try:
            reference = REFERENCES[source](cpu)
        except Absent as reason:
            absent[cpu] = str(reason)
            continue
        assert any(look_up(reference, *event) for event in events_of(cpu).items()), cpu
        problems += [f"{cpu} {problem}" for problem in disagreements(cpu, reference)]
    if len(absent) == len(KNOWN_CPUS):
        pytest.skip(absent[KNOWN_CPUS[0]])
    print(f"\n{source} has nothing for: {', '.join(absent) or '-'}")
    assert not problems, "\n".join(problems)


def linux_table_or_skip(cpu):
    try:
        return linux_entries(cpu)
    except Absent as reason:
        pytest.skip(str(reason))


def test_encodings_without_a_reference_name_their_source():
    unexplained = []
    print("\nEncodings that no reference covers:")
    linux_table_or_skip("skylake")
    for cpu in KNOWN_CPUS:
        references = {}
        for source, open_reference in REFERENCES.items():
            with contextlib.suppress(Absent):
                references[source] = open_reference(cpu)
        if NEWER_THAN_LINUX.get(cpu, "linux") not in references:
            print(f"  {cpu}: most or all, without the reference '{NEWER_THAN_LINUX[cpu]}'")
            continue
        for name, event in events_of(cpu).items():
            if not any(look_up(reference, name, event) for reference in references.values()):
                print(f"  {cpu} {name} ({event['terms']}): {event.get('note')}")
                if "note" not in event:
                    unexplained.append(f"{cpu} {name}")
    assert not unexplained


@pytest.mark.parametrize("cpu", [cpu for cpu in KNOWN_CPUS if any("FP_ARITH" in name for name in events_of(cpu))])
def test_intel_flops_weigh_each_instruction_by_its_lanes(cpu):
    """Goes by unit mask bit, so that the merged events behind `flops` are checked too."""
    widths = 4 if cpu in ("skylakex", "icelakex", "tigerlake", "sapphirerapids", "graniterapids") else 3
    for quantity, first_bit, lanes in ("flops.dp", 0, (1, 2, 4, 8)), ("flops.sp", 1, (1, 4, 8, 16)):
        for width in range(widths):
            def count(name):
                fields = terms(events_of(cpu)[name])
                return fields["event"] == 0xc7 and fields["umask"] >> (first_bit + 2 * width) & 1
            results = [compute(cpu, name, count, "cpu_core")
                       for name in (quantity, "flops", "flops.dp + flops.sp", quantity + "_vector")]
            assert results == [lanes[width]] * 3 + [lanes[width] if width else 0]


def test_zen5_flops_select_every_kind_of_operation_and_the_right_type():
    """Linux's table has masks that select no operation, so agreeing with it proves nothing."""
    def masks(quantity):
        names = operands(definitions("zen5", quantity)[None]["formula"])
        return [terms(events_of("zen5")[name])["umask"] for name in names]
    assert masks("flops.dp") == [0x8f, 0xaf] and masks("flops.dp_vector") == [0xaf]
    assert masks("flops.sp") == [0x4f, 0x6f] and masks("flops.sp_vector") == [0x6f]


def test_sve_operations_scale_with_the_vector_length():
    counts = {"FP_FIXED_OPS_SPEC": 7, "FP_SCALE_OPS_SPEC": 100}
    assert compute("neoverse-v1", "flops", {**counts, "sve_bits": 256}.get) == 207
    assert compute("neoverse-v2", "flops", {**counts, "sve_bits": 128}.get) == 107
    for quantity, infix in ("flops", ""), ("flops.dp", "DP_"), ("flops.sp", "SP_"):
        counts = {f"FP_{infix}FIXED_OPS_SPEC": 7, f"FP_{infix}SCALE_OPS_SPEC": 100, "sve_bits": 512}
        assert compute("a64fx", quantity, counts.get) == 407


@pytest.mark.parametrize("cpu", ["zen2", "zen3"])
def test_amd_memory_traffic_needs_one_node_per_socket(cpu):
    assert compute(cpu, "memory.bytes", lambda _: 1) == 8 * 64
    with pytest.raises(Unavailable, match="NPS1"):
        compute(cpu, "memory.bytes", lambda name: 4 if name == "numa_nodes" else 1)


@pytest.mark.parametrize("level_2", [True, False])
def test_top_down_always_has_a_verdict_that_names_the_largest_loss(level_2):
    words = {"backend_bound": "memory|the core|back end", "frontend_bound": "fetch|front end",
             "bad_speculation": "branch|machine clears|bad speculation"}
    halves = {"heavy_operations": "retiring", "memory_bound": "backend_bound",
              "core_bound": "backend_bound", "fetch_latency": "frontend_bound",
              "fetch_bandwidth": "frontend_bound", "branch_mispredicts": "bad_speculation",
              "machine_clears": "bad_speculation"}
    for losses in itertools.product((0, 0.1, 0.3), repeat=3):
        shares = dict(zip(words, losses), retiring=1 - sum(losses))
        if level_2:
            shares.update({half: shares[whole] / 2 for half, whole in halves.items()})
        said = next(verdict["say"] for verdict in GROUPS["TMA"]["verdicts"]
                    if set(operands(verdict["when"])) <= set(shares)
                    and evaluate(verdict["when"], shares.get))
        worst = "|".join(words[name] for name in words if shares[name] == 0.3)
        assert re.match(f"The bottleneck is (the )?({worst})" if worst else "No stall|Few", said)


# The vendors' metrics in Linux's tables, as formulas over our metrics and quantities.
INTEL_METRICS = {f"tma_{metric['name']}": metric["name"] for metric in GROUPS["TMA"]["metrics"]} | {
    "tma_ifetch_latency": "fetch_latency", "tma_info_system_gflops": "flops / 1000000000 / time",
    "memory_bandwidth_read": "memory.read_bytes / 1000000 / time",
    "memory_bandwidth_write": "memory.write_bytes / 1000000 / time",
    "l1d_mpi": "l1d.misses / instructions", "loads_per_instr": "loads / instructions",
    "stores_per_instr": "stores / instructions", "itlb_2nd_level_mpi": "itlb.misses / instructions",
    "l1_i_code_read_misses_with_prefetches_per_instr": "l1i.misses / instructions",
    "tma_info_memory_l1d_cache_fill_bw": "l1d.fill_bytes / 1000000000 / time",
    "tma_info_memory_l2_cache_fill_bw": "l2.fill_bytes / 1000000000 / time"}
AMD_METRICS = {name: name for name in LEVEL_1 + ["smt_contention"]} | {
    theirs: ours for ours, names in {
        "fetch_latency": "frontend_bound_latency frontend_bound_by_latency",
        "fetch_bandwidth": "frontend_bound_bandwidth frontend_bound_by_bandwidth",
        "branch_mispredicts": "bad_speculation_mispredicts bad_speculation_from_mispredicts",
        "machine_clears": "bad_speculation_pipeline_restarts "
                          "bad_speculation_from_pipeline_restarts",
        "memory_bound": "backend_bound_memory backend_bound_by_memory",
        "core_bound": "backend_bound_cpu backend_bound_by_cpu",
        "light_operations": "retiring_fastpath retiring_from_fastpath",
        "heavy_operations": "retiring_microcode retiring_from_microcode",
        "l2.accesses": "all_l2_cache_accesses", "l2.misses": "all_l2_cache_misses",
        "l2.accesses / instructions": "all_l2_cache_accesses_pti",
        "l2.misses / instructions": "all_l2_cache_misses_pti",
        "memory.bytes / 64": "nps1_die_to_dram",
        "memory.read_bytes / 1000000 / time": "umc_mem_read_bandwidth",
        "memory.write_bytes / 1000000 / time": "umc_mem_write_bandwidth",
    }.items() for theirs in names.split()}
ARM_METRICS = {name: "100 * " + name for name in LEVEL_1} | {
    "branch_misprediction_ratio": "branch.misses / branch.instructions",
    "l1d_cache_miss_ratio": "l1d.misses / l1d.accesses",
    "l2_cache_miss_ratio": "l2.misses / l2.accesses",
    "ll_cache_read_miss_ratio": "l3.misses / l3.accesses",
    "l1i_cache_mpki": "1000 * l1i.misses / instructions",
    "dtlb_mpki": "1000 * dtlb.misses / instructions",
    "itlb_mpki": "1000 * itlb.misses / instructions",
    "retired_fraction": "100 * retiring", "slots_lost_misspeculation_fraction": "100 * bad_speculation",
    "backend_memory": "memory_bound", "branch_mispredict": "100 * branch_mispredicts"}
# The slots in a cycle, which Linux's formulas take from a register.
ARM_SLOTS = {"neoverse-n2": 5, "ampereone": 4}

# Their operands under our names.
ALIASES = {"duration_time": "time", "inst_retired.any": "instructions", "cpu_cycles": "cycles",
           "inst_retired": "instructions", "ls_not_halted_cyc": "cycles",
           "cpu_clk_unhalted.thread": "cycles", "cpu_clk_unhalted.core": "cpu_clk_unhalted.core_p",
           "topdown-retiring": "perf_metrics.retiring", "#smt_on": "smt_active",
           "topdown-bad-spec": "perf_metrics.bad_speculation",
           "topdown-fe-bound": "perf_metrics.frontend_bound",
           "topdown-be-bound": "perf_metrics.backend_bound",
           "topdown-heavy-ops": "perf_metrics.heavy_operations",
           "topdown-br-mispredict": "perf_metrics.branch_mispredicts",
           "topdown-fetch-lat": "perf_metrics.fetch_latency",
           "topdown-mem-bound": "perf_metrics.memory_bound"}


def plausible_counts(cpu, smt_active):
    """Arbitrary counts, with wholes larger than their parts so that no clamp hides a mistake."""
    class Counts(dict):
        def __missing__(self, name):
            return random.Random(name).uniform(10, 20)
    counts = Counts({"smt_active": smt_active, "sockets": 1, "numa_nodes": 1, "uses_data_fabric": 0,
                     "#slots": ARM_SLOTS.get(cpu, 8),
                     "cycles": 1000, "cpu_clk_unhalted.core_p": 1000, "uops_issued.any": 900,
                     "uops_retired.retire_slots": 700, "cycle_activity.stalls_total": 90,
                     "idq_uops_not_delivered.core": 400, "de_src_op_disp.all": 900,
                     "instructions": 600, "ex_ret_ops": 700, "ex_no_retire.not_complete": 90,
                     "de_no_dispatch_per_slot.no_ops_from_frontend": 400})
    shares = dict(zip(LEVEL_1, (1700, 600, 900, 1800)))
    counts.update({"perf_metrics." + name: slots for name, slots in shares.items()})
    # Neoverse N2 takes its turn with the erratum in place of the one with SMT.
    counts["cpu_revision"] = 0 if smt_active and cpu == "neoverse-n2" else 3
    counts["topdown.slots"] = sum(shares.values())
    # perf's `#core_wide < 1` is a thread counted alone on a core with SMT. For recovery cycles
    # it then needs the any-thread bit; ours equals that when both threads recover equally.
    counts["#core_wide"] = 1 - smt_active
    counts["int_misc.recovery_cycles_any"] = 2 * counts["int_misc.recovery_cycles"]
    # Efficiency cores count both halves of a class; we derive the second.
    counts["topdown_bad_speculation.all_p"] = (counts["topdown_bad_speculation.mispredict"]
                                               + counts["topdown_bad_speculation.machine_clears"])
    if cpu.startswith("alderlake"):
        counts["topdown_fe_bound.all"] = 400
        counts["topdown_bad_speculation.machine_clears"] = (
            5000 - 400 - counts["topdown_be_bound.all"] - counts["topdown_retiring.all"]
            - counts["topdown_bad_speculation.mispredict"])
    return counts


def evaluate_linux_metric(name, expressions, counts):
    def substitute(match):
        word = match[0].lower().replace("\\", "")
        if word in ("if", "else", "min", "max", "d_ratio"):
            return word
        if word in expressions:
            return f"({evaluate_linux_metric(word, expressions, counts)})"
        word = re.sub(r"^\w+@|@$", "", word)
        word = re.sub(r",cmask=\w+$", "_cycles", word)
        return f"({counts[ALIASES.get(word, word)]})"
    # The CPU id test singles out early Neoverse N2, which shares the V2 table.
    text = re.sub(r"strcmp_cpuid_str\(\w+\) \| strcmp_cpuid_str\(\w+\) \^ 1",
                  "1" if counts["cpu_revision"] >= 3 else "0", expressions[name])
    code = re.sub(r"(?<![\w.])[#A-Za-z](?:[\w.@]|\\.)*", substitute, text)
    return eval(code, {"d_ratio": lambda dividend, divisor: dividend / divisor})


@pytest.mark.parametrize("smt_active", [0, 1])
def test_formulas_match_the_vendors_metrics(smt_active):
    problems = []
    for cpu in KNOWN_CPUS:
        # Linux has no metrics for A64FX.
        if cpu == "a64fx" or cpu in NEWER_THAN_LINUX:
            continue
        # Linux 6.12 has no Granite Rapids metrics; Intel's are those of Sapphire Rapids here.
        entries = linux_table_or_skip("sapphirerapids" if cpu == "graniterapids" else cpu)
        pairs = (AMD_METRICS if cpu.startswith("zen") else
                 ARM_METRICS if CPUS[cpu]["tables"]["linux"].startswith("arm64") else INTEL_METRICS)
        counts = plausible_counts(cpu, smt_active)
        for direction in "rd", "wr":
            counts[f"unc_m_cas_count.{direction}"] = sum(
                counts[f"unc_m_cas_count_sch{half}.{direction}"] for half in (0, 1))
        for pmu in core_pmus(cpu):
            expressions = {entry["MetricName"].lower(): entry["MetricExpr"] for entry in entries
                           if "MetricName" in entry and entry.get("Unit", pmu) == pmu}
            compared = 0
            for name in sorted(set(pairs) & set(expressions)):
                with contextlib.suppress(Unavailable):
                    ours = compute(cpu, pairs[name],
                                   lambda event: counts[event.removeprefix(pmu + ".").lower()],
                                   pmu, GROUPS["TMA"]["metrics"])
                    theirs = evaluate_linux_metric(name, expressions, counts)
                    compared += 1
                    if ours != pytest.approx(theirs, rel=1e-9, abs=0):
                        problems.append(f"{cpu} {pmu} {name}: {ours} against {theirs}")
            # Zen 1 has neither top-down nor memory traffic, which leaves the two metrics of L2.
            assert compared >= (2 if cpu == "zen1" else 3), f"{cpu} {pmu}"
    assert not problems, "\n".join(problems)
