"""The time and memory of merging a job's ranks, and how they grow."""
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from compare import STAT, Row, peak_mib, run_once
from html_report import seconds_to_show

sys.path.append(str(Path(__file__).resolve().parents[2]))
from tests.support.browser import chromium_tab  # noqa: E402
from tests.support.made_up_ranks import realistic_rank, save_ranks  # noqa: E402


def merge_cost(files: list[Path], form: str, report: Path) -> tuple[float, float]:
    """In seconds and MB."""
    command = [STAT, "--format", form, "-o", str(report), "--from", *map(str, files)]
    return statistics.median(run_once(command)[1] for _ in range(3)) / 1e3, peak_mib(command) * 2**20 / 1e6


def rank_merges() -> Iterator[Row]:
    forms = ("table", "json", "html")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        costs = {}
        for ranks in (2_500, 10_000):
            files = save_ranks(folder, (realistic_rank(rank, ranks) for rank in range(ranks)))
            for form in forms:
                costs[ranks, form] = merge_cost(files, form, folder / f"merged.{form}")
        size = sum(file.stat().st_size for file in files) / 1e6
        for form in forms:
            (seconds, memory), (fewer_seconds, fewer_memory) = costs[10_000, form], costs[2_500, form]
            growth = seconds / fewer_seconds, memory / fewer_memory
            yield Row(f"Merging 10,000 ranks with a group and 8 regions ({size:.0f} MB) into {form}, against 2,500",
                      f"{seconds:.1f} s, {memory:.0f} MB", f"{fewer_seconds:.1f} s, {fewer_memory:.0f} MB",
                      f"{growth[0]:.1f} and {growth[1]:.1f} times", "10 s, 500 MB, 5 times",
                      seconds < 10 and memory < 500 and max(growth) <= 5)
        page = folder / "merged.html"
        with chromium_tab() as tab:
            shown = statistics.median(seconds_to_show(tab, page) for _ in range(3))
        yield Row("The HTML report of 10,000 ranks in Chromium", f"{page.stat().st_size / 1e3:,.0f} kB", "",
                  f"shown in {shown:.2f} s", "2 s", shown <= 2)
