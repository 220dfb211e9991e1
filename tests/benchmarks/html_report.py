"""The time, memory and size of HTML reports of large saved results, and their time in Chromium."""
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from compare import STAT, Row, peak_mib, run_once

sys.path.append(str(Path(__file__).resolve().parents[2]))
from tests.support.browser import CHROMIUM, Tab, chromium_tab  # noqa: E402
from tests.support.made_up_results import long_timeline, many_cpus, many_regions  # noqa: E402


def seconds_to_show(tab: Tab, page: Path) -> float:
    """From navigation until the first screen is painted and captured."""
    start = time.perf_counter()
    tab.open(page)
    tab.call("Page.captureScreenshot")
    return time.perf_counter() - start


def html_reports() -> Iterator[Row]:
    if CHROMIUM is None:
        sys.exit("this benchmark needs chromium on PATH")
    cases = {"100,000 intervals of 4 events": long_timeline(100_000, 4),
             "1,024 CPUs with 200 intervals": many_cpus(1024, 200), "10,000 regions": many_regions(10_000)}
    with tempfile.TemporaryDirectory() as folder, chromium_tab() as tab:
        saved, page = Path(folder, "saved.json"), Path(folder, "report.html")
        for what, document in cases.items():
            saved.write_text(json.dumps(document))
            commands = ([STAT, "--from", str(saved), "--format", "html", "-o", str(page)],
                        [STAT, "--from", str(saved)])
            own, table = (f"{statistics.median(run_once(command)[1] for _ in range(3)) / 1e3:.2f} s, "
                          f"{peak_mib(command):.0f} MiB" for command in commands)
            shown = statistics.median(seconds_to_show(tab, page) for _ in range(3))
            yield Row(f"HTML from a saved result of {what}, against a table", own, table,
                      f"{page.stat().st_size / 1e3:,.0f} kB, shown in {shown:.2f} s", "2 s", shown <= 2)
