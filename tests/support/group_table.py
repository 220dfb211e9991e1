"""Rewrites the table that ends docs/reference/groups.md, from the built pm-list."""
from support.tools import ROOT, run, run_json, tool

PAGE = ROOT / "docs/reference/groups.md"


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
    groups = {cpu: run_json("pm-list", "groups", "--cpu", cpu, env=env)["groups"] for cpu in cpus}
    heads = ["CPU", *(group["name"] for group in groups["generic"])]
    rows = [heads, ["---"] * len(heads), *([cpu, *map(cell, groups[cpu])] for cpu in cpus)]
    prose = PAGE.read_text().partition("| CPU | BRANCH |")[0]
    return prose + "".join("| " + " | ".join(row) + " |\n" for row in rows)


if __name__ == "__main__":
    PAGE.write_text(page())
