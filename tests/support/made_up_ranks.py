"""The saved results of a job's ranks, as with -g MEM_DP and regions. Their values are made up."""
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .made_up_results import Document, record, result

REGIONS = ["setup", "step", "step/halo", "step/halo/pack", "step/stencil", "step/reduce", "checkpoint", "output"]
EVENTS: list[Document] = [
    {"name": "task-clock", "unit": "s"}, {"name": "cycles"}, {"name": "instructions"}, {"name": "fp_ops"},
    {"name": "cas", "scope": "socket"}, {"name": "proc::max-rss", "unit": "B", "kind": "level", "aggregate": "max"}]
METRICS: list[Document] = [
    {"name": "flops.dp", "formula": "2 * fp_ops", "is_count": True},
    {"name": "memory.bytes", "formula": "64 * cas", "unit": "B", "is_count": True, "scope": "socket"},
    {"name": "ipc", "formula": "instructions / cycles", "beside": "instructions"},
    {"name": "dp_rate", "group": "MEM_DP", "formula": "flops.dp / time", "unit": "FLOP/s"},
    {"name": "memory_bandwidth", "group": "MEM_DP", "formula": "memory.bytes / time", "unit": "B/s", "scope": "socket"},
    {"name": "intensity", "group": "MEM_DP", "formula": "flops.dp / memory.bytes", "unit": "FLOP/B", "scope": "socket"}]
DEFINITIONS: list[Document] = [
    {"name": "elapsed", "kind": "total", "aggregate": "max", "unit": "s", "source": "clock"},
    *({"kind": "total", "aggregate": "sum", "source": "perf", "scope": "target", "user_only": False, **each}
      for each in EVENTS),
    *({"kind": "metric", "aggregate": "recompute", "scope": "target", "user_only": False,
       "help": "A sentence that says what the metric means, as those of the groups do.", **each} for each in METRICS),
    {"name": "calls", "kind": "total", "aggregate": "sum", "source": "regions", "total_only": True}]
LABELS = {each["name"]: {key: each[key] for key in ("group", "unit") if key in each} for each in DEFINITIONS}


def work(seconds: float, fp_ops: int) -> dict[str, float]:
    cycles = int(seconds * 3e9)
    return {"elapsed": seconds, "task-clock": seconds * 0.97, "cycles": cycles, "instructions": 3 * fp_ops,
            "fp_ops": fp_ops, "flops.dp": 2 * fp_ops, "ipc": 3 * fp_ops / cycles, "dp_rate": 2 * fp_ops / seconds}


def realistic_rank(rank: int, ranks: int, per_host: int = 64) -> Document:
    """Rank `ranks // 3` is the slowest, by its halo exchange."""
    seconds = 100 + rank * rank * 7919 % 9973 / 997 + (25 if rank == ranks // 3 else 0)
    fp_ops, cas = 10**11 + rank * 1_000_003, int(seconds * 2e9)
    totals = {**work(seconds, fp_ops), "proc::max-rss": 2**30 + 4096 * rank, "cas": cas, "memory.bytes": 64 * cas,
              "memory_bandwidth": 64 * cas / seconds, "intensity": 2 * fp_ops / (64 * cas)}
    values = [record(name, value, **LABELS[name]) for name, value in totals.items()]
    for number, region in enumerate(REGIONS):
        share = seconds - 95 if region == "step/halo" else seconds * (0.9 if region == "step" else 0.11 / (number + 1))
        values.append(record("calls", 1000, "region", region=region))
        values += [record(name, value, "region", region=region, **LABELS[name])
                   for name, value in work(share, fp_ops // (number + 2)).items()]
    shown = ["task-clock", "cycles", "instructions", "proc::max-rss", "ipc", "dp_rate", "memory_bandwidth", "intensity"]
    return result(values, rank=rank, ranks=ranks, job="48213", definitions=DEFINITIONS, notes=[],
                  machine={"host": f"n{rank // per_host:04}", "cpu": "AMD EPYC 9454", "microarchitecture": "zen4"},
                  groups=[{"name": "MEM_DP", "summary": "Arithmetic against memory traffic"}],
                  shown=[{"name": name, "group": LABELS[name].get("group")} for name in shown])


def save_ranks(folder: Path, documents: Iterable[Any]) -> list[Path]:
    paths = []
    for number, document in enumerate(documents):
        paths.append(folder / f"run.{number}.json")
        paths[-1].write_text(json.dumps(document, separators=(",", ":")))
    return paths
