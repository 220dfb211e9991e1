"""Saved results of any size. Their values are made up."""
from typing import Any

Document = dict[str, Any]


def record(name: str, value: float | None, *by: str, **fields: Any) -> Document:
    status = "unavailable" if value is None else "estimated" if "coverage" in fields else "counted"
    return {"name": name, "by": list(by), "value": value, "status": status, **fields}


def result(values: list[Document], **fields: Any) -> Document:
    return {"schema": "pm.stat/1", "command": ["./app"], "exit_code": 0, "values": values, **fields}


def interval(name: str, number: int, value: float | None, *by: str, **fields: Any) -> Document:
    """The first millisecond has the number 0."""
    return record(name, value, "time_s", *by, time_s=(number + 1) / 1000, interval_s=0.001, **fields)


def long_timeline(intervals: int, names: int = 1) -> Document:
    """Noise from 100 to 199. A third of the way in is one spike, and at two thirds one gap."""
    special = {intervals // 3: 1000, 2 * intervals // 3: None}
    return result([interval(f"event{name}", i, special.get(i, 100 + (i * i + name) * 7919 % 9973 % 100))
                   for i in range(intervals) for name in range(names)])


def place(cpu: int, cpus: int) -> Document:
    """Linux numbers the first thread of every core first. Here sockets also take turns."""
    core = cpu % (cpus // 2)
    return {"cpu": cpu, "core": core, "socket": core % 2, "node": core % 2 * 2 + core // (cpus // 4)}


def many_cpus(cpus: int, intervals: int = 0) -> Document:
    values = [interval("cycles", i, (cpu * 37 + i * 11) % 1000, "cpu", **place(cpu, cpus))
              for i in range(intervals) for cpu in range(cpus)]
    return result(values + [record("cycles", cpu * 1000, "cpu", **place(cpu, cpus)) for cpu in range(cpus)])


def many_regions(regions: int) -> Document:
    return result([record(name, number + 1, "region", region=f"step{number}")
                   for number in range(regions) for name in ("elapsed", "calls", "cycles", "instructions")])
