"""Prints the rows of the sections that are named, or of all. Fails if a target is missed."""
import sys

from compare import groups, listings, scale, start_up, timelines
from gates import gates, run_cost
from html_report import html_reports
from library import library_calls, library_in_vm, python_calls, region_scale
from monitoring import monitoring
from pcp import pcp_reads
from processes import processes
from profiler import profiles
from ranks import rank_merges
from roofline import roofline

SECTIONS = {section.__name__: section for section in (
    start_up, groups, listings, timelines, scale, library_calls, python_calls, library_in_vm, region_scale, pcp_reads,
    roofline, monitoring, html_reports, rank_merges, profiles, processes, run_cost, gates)}


def main(names: list[str]) -> int:
    if not set(names) <= set(SECTIONS):
        sys.exit(f"the sections are {', '.join(SECTIONS)}")
    print("| Measure | pm | Compared with | Result | Target |\n|---|---|---|---|---|")
    missed = 0
    for name in names or SECTIONS:
        for row in SECTIONS[name]():
            missed += not row.met
            print("|", " | ".join(row[:5]) + ("" if row.met else ": **missed**"), "|", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
