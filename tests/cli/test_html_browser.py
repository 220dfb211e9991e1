"""The HTML report in headless Chromium."""
import pytest

from support.browser import CHROMIUM, chromium_tab
from support.html_page import HARDWARE, ROOFLINE, hostile_result, write_report
from support.made_up_results import interval, long_timeline, many_cpus, record, result
from support.tools import SANITIZED

pytestmark = [pytest.mark.slow,
              pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH"),
              pytest.mark.skipif(SANITIZED, reason="the page is the same without sanitizers")]


@pytest.fixture(scope="module")
def tab():
    with chromium_tab() as opened:
        yield opened


@pytest.fixture(scope="module")
def hardware(tmp_path_factory):
    return write_report(tmp_path_factory.mktemp("html"), "--from", HARDWARE, "--roofline", ROOFLINE)


def style(tab, selector, name):
    return tab.evaluate(f"getComputedStyle(document.querySelector('{selector}')).{name}")


def overflow(tab):
    return tab.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")


def overlaps(tab, selector):
    """The texts of the visible elements whose boxes meet that of an earlier one."""
    return tab.evaluate(f"""[...document.querySelectorAll("{selector}")]
        .map((each) => [each.textContent, each.getBoundingClientRect()])
        .filter(([, a], i, all) => all.slice(0, i).some(([, b]) =>
            a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)).map(([text]) => text)""")


def test_it_loads_nothing_else_and_breaks_no_policy(tab, hardware):
    tab.open(hardware)
    assert tab.evaluate("document.compatMode") == "CSS1Compat"
    assert [event["request"]["url"] for event in tab.events("Network.requestWillBeSent")] == [hardware.as_uri()]
    assert tab.events("Log.entryAdded") == []


def test_statuses_differ_by_more_than_colour(tab, hardware):
    tab.open(hardware)
    assert style(tab, "data.estimated", "textDecorationStyle") == "dashed"
    assert style(tab, ".unavailable", "borderTopStyle") == "dotted"
    fills = {style(tab, f".heat {cell}", "backgroundImage").split("(")[0] for cell in (".h8", ".estimated", ".gap")}
    assert fills == {"none", "repeating-linear-gradient", "radial-gradient"}


def test_it_follows_the_dark_scheme_but_not_in_print(tab, hardware):
    colours = []
    for options in ({}, {"scheme": "dark"}, {"scheme": "dark", "media": "print"}):
        tab.open(hardware, **options)
        colours.append(style(tab, "body", "color"))
    assert colours[0] == colours[2] != colours[1]


def test_it_fits_a_narrow_window(tab, hardware, tmp_path):
    tab.open(hardware, width=360)
    assert overflow(tab) == 0
    for saved in (many_cpus(1024, intervals=3), long_timeline(2000), hostile_result("w" * 500)):
        tab.open(write_report(tmp_path, saved=saved), width=360)
        assert overflow(tab) == 0


def test_a_wide_table_keeps_its_names_and_shows_where_it_is_cut(tab, tmp_path):
    page = write_report(tmp_path, saved=result([
        record(f"event{i}", 10**9 + i, *where, **where)
        for i in range(10) for where in ({"region": "a"}, {"thread": 1})]))

    def edges(section, scroll):
        """Whether the left and the right edge are marked, and where the name is."""
        return tab.evaluate(f"""(async () => {{
            const box = document.querySelector("#{section} .scroll"), name = box.querySelector("th, span");
            box.scrollLeft = {scroll};
            await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
            return [getComputedStyle(name, "::after").content !== "none",
                    getComputedStyle(box, "::after").visibility === "visible",
                    Math.round(name.getBoundingClientRect().left - box.getBoundingClientRect().left)] }})()""")

    tab.open(page, width=390)
    for section in "regions", "threads":
        assert [edges(section, scroll) for scroll in (0, 200, 9999)] == [
            [False, True, 0], [True, True, 0], [True, False, 0]]
    tab.open(page, width=1920)
    assert edges("regions", 200) == edges("threads", 200) == [False, False, 0] and overflow(tab) == 0


def test_a_narrow_map_shows_its_hottest_cell_and_keeps_its_labels_apart(tab, tmp_path):
    values = [interval("cycles", i, 9000 if i == 333 else 1, "cpu", cpu=0) for i in range(600)]
    tab.open(write_report(tmp_path, saved=result(values)), width=320)
    assert style(tab, ".map .h8", "stroke") == style(tab, ".map .h8", "fill")
    assert style(tab, ".map .h8", "vectorEffect") == "non-scaling-stroke"
    assert overlaps(tab, ".map text") == []


def test_points_that_coincide_on_the_roofline_each_keep_their_number(tab, tmp_path):
    values = [record(name, value, *where, **where) for where in ({}, *({"region": f"k{i}"} for i in range(9)))
              for name, value in (("elapsed", 1), ("flops.dp", 45 * 10**9), ("memory.bytes", 10**8))]
    tab.open(write_report(tmp_path, "--roofline", ROOFLINE, saved=result(values)), width=390)
    marks = "#roofline .card:first-child :is(.point rect, .label[transform$='rotate(0.0)'])"
    assert tab.evaluate(f'document.querySelectorAll("{marks}").length') == 12
    assert overlaps(tab, marks) == []


def test_a_region_folds(tab, hardware):
    tab.open(hardware)
    height = "document.querySelector('.tree').offsetHeight"
    before = tab.evaluate(height)
    tab.evaluate("document.querySelector('.tree summary').click()")
    assert 0 < tab.evaluate(height) < before


def test_markup_in_names_is_shown_as_text(tab, tmp_path):
    name = "</title><!--<script>document.title='x'</script><img src=x>"
    tab.open(write_report(tmp_path, saved=hostile_result(name)))
    assert tab.evaluate("document.querySelectorAll('script, img').length") == 0
    assert tab.evaluate("document.querySelector('#regions summary, #regions .row + .row').firstChild.innerText") == name
