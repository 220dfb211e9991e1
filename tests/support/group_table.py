"""Makes docs/reference/groups-by-cpu.md from the built pm-list."""
from support.tools import run, run_json, tool

INTRODUCTION = """# Groups by CPU

How many of each group's metrics a CPU's hardware can give. A `*` marks a stand-in that says what it is,
such as FLOPs of any precision. `pm-list groups NAME --cpu CPU` gives the reasons, and `pm-list groups` says
what works on the machine at hand. `scripts/update-generated` writes this page.

"""


def cell(group):
    given = [metric for metric in group["metrics"] if metric["available"]]
    stand_ins = sum(bool(metric["fallback_for"]) for metric in given)
    wanted = sum(not metric["fallback_for"] for metric in group["metrics"])
    if not given:
        return "-"
    return ("all" if len(given) == wanted else f"{len(given)}/{wanted}") + "*" * bool(stand_ins)


def page():
    cpus = run(tool("pm-list"), "--names", "cpus").stdout.split() + ["generic"]
    env = {"PM_GROUPS_PATH": "", "XDG_CONFIG_HOME": "/nonexistent"}
    columns = [run_json("pm-list", "groups", "--cpu", cpu, env=env)["groups"] for cpu in cpus]
    rows = [["Group", *cpus], ["---"] * (len(cpus) + 1)]
    rows += [[groups[0]["name"], *map(cell, groups)] for groups in zip(*columns)]
    return INTRODUCTION + "".join("| " + " | ".join(row) + " |\n" for row in rows)


if __name__ == "__main__":
    print(page(), end="")
