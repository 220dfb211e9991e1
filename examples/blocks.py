"""Counts a block of Python, and marks regions and a counter for pm-stat: pm-stat python3 blocks.py"""
import pm

rows = pm.Counter("rows.sorted", "Rows that have been sorted")


@pm.region("sort")
def sort(table: list[int]) -> None:
    table.sort()
    rows.add(len(table))


with pm.measure("task-clock,page-faults,FLOPS_DP") as counts:
    with pm.region("fill"):
        table = [row * 7919 % 100_003 for row in range(1_000_000)]
    sort(table)

print(counts["page-faults"])
print(counts["dp_rate"] or counts.values["dp_rate"].reason)
