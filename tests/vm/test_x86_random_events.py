"""For random lists of events, each value is exact, or estimated and close, or unavailable with a cause.

PM_RANDOM_LISTS sets the number of lists for each machine, for a longer search.
"""
import os
import random

import pytest

from support.cpu_files import CPUS, terms
from support.x86_counts import USER_START_UP, core_rate, generic_rates
from support.x86_vm import MACHINES, on

SEEDS = range(int(os.environ.get("PM_RANDOM_LISTS", 5)))
# Long enough for each event of the longest list to get several turns, and for the start-up to be a small part of them.
LOOP = 200_000_000
EXACT_LOOP = 5_000_000
# A start-up has few instructions in user space, which misleads the estimates of the counters that see much of it.
ERROR = 0.05


def known_rates(cpu, core_pmu, rng):
    """Portable names, the encodings of the CPU's file with their constraints, and raw codes that may have any."""
    codes = [terms(event) for event in CPUS[cpu]["events"].values() if event.get("pmu", "cpu") == core_pmu]
    # Code 0 stands for a fixed counter.
    codes += [{"event": rng.randrange(1, 256), "umask": rng.randrange(1, 256)} for _ in range(20)]
    rates = {f"{name}:u": rate for name, rate in generic_rates(cpu).items()}
    for code in codes:
        fields = ",".join(f"{field}={number:#x}" for field, number in code.items())
        rates[f"{core_pmu}/{fields}/u"] = core_rate(cpu, code["event"], code.get("umask", 0))
    return rates


def in_groups(names, rng):
    """Puts some of the names in braces. It also gives each name as the report has it, and those bound to a group."""
    parts, reported, bound = [], {}, set()
    while names:
        size = rng.choice([1, 1, 1, 2, 3, 5, 9])
        members, names = names[:size], names[size:]
        suffix = rng.choice(["", ":W"]) if size > 1 else ""
        reported.update({name: name + suffix for name in members})
        parts.append(members[0] if size == 1 else f"{{{','.join(members)}}}{suffix}")
        if size > 1 and not suffix:
            bound.update(members)
    return ",".join(parts), reported, bound


@on(*MACHINES)
@pytest.mark.parametrize("exact", [False, True], ids=["multiplexed", "exact"])
@pytest.mark.parametrize("seed", SEEDS)
def test_no_value_is_false(x86, seed, exact):
    rng = random.Random(f"{x86.name} {seed}")
    pin, nobody, regions = rng.randrange(2), rng.random() < 0.5, rng.random() < 0.5
    x86.sysctl(nmi_watchdog=rng.randrange(2))
    rates = known_rates(x86.cpu, ("cpu_core", "cpu_atom")[pin] if x86.cpu == "alderlake" else "cpu", rng)
    names = rng.sample(sorted(rates), rng.randint(1, 16))
    events, reported, bound = in_groups(names, rng)
    if not exact:
        x86.shorten_turns()
    loop = EXACT_LOOP if exact else LOOP
    arguments = f"--pin {pin} {'--exact' * exact} -e '{events}' work spin {loop}"
    result = x86.stat(arguments, f"{'REGIONS=1' * regions} taskset -c {pin}", nobody)

    for name in names:
        for record in (result.record(reported[name]), *result.records(reported[name], "region")):
            context = f"{arguments}: {record}"
            if record["status"] == "unavailable":
                # Every event here can be counted alone.
                assert name in bound and record["value"] is None and record["reason"], context
                continue
            assert record["status"] == "counted" or not exact, context
            error = ERROR if record["status"] == "estimated" else 1e-4
            beside = 5000 if record["by"] else USER_START_UP
            assert loop * (1 - error) <= record["value"] / rates[name] <= (loop + beside) * (1 + error), context
