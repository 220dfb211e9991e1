"""The HTML report in headless Chromium."""
import pytest

from support.browser import CHROMIUM, chromium_tab
from support.html_page import HARDWARE, ROOFLINE, hostile_result, write_report
from support.made_up_results import long_timeline, many_cpus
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
