"""A profile's page in headless Chromium."""
import itertools

import pytest

from support.browser import CHROMIUM, chromium_tab
from support.profile import PROFILE, save_profile
from support.tools import SANITIZED, run

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed"),
              pytest.mark.skipif(SANITIZED, reason="the page is the same without sanitizers")]
HOSTILE = '</script><img src=x onerror="document.title=1">'
STACKS = {"main;solve;sweep": 500, "main;solve;malloc": 200, "main;load;malloc": 100, ("main", HOSTILE): 200}


@pytest.fixture(scope="module")
def tab():
    with chromium_tab() as opened:
        yield opened


def page_of(folder, stacks):
    assert run(PROFILE, "--from", save_profile(folder / "p.json", stacks), "-o", folder / "p.html").returncode == 0
    return folder / "p.html"


def boxes(tab):
    """Each box as its row, its name, and its share of the width."""
    return tab.evaluate("""[...document.querySelectorAll(".frame")].map((box) => [box.offsetTop / 20, box.textContent,
        Math.round(100 * box.getBoundingClientRect().width / box.parentNode.clientWidth)])""")


def click(tab, name):
    tab.evaluate(f"""[...document.querySelectorAll(".frame")].find((box) => box.textContent === "{name}").click()""")


def search(tab, text):
    tab.evaluate(f"""search.value = "{text}"; search.dispatchEvent(new Event("input"))""")
    return tab.evaluate("matched.textContent")


def test_the_flame_graph_zooms_searches_and_inverts(tab, tmp_path):
    tab.open(page_of(tmp_path, STACKS))
    whole = boxes(tab)
    assert whole == [[0, "all", 100], [1, "main", 100], [2, "solve", 70], [2, HOSTILE, 20], [2, "load", 10],
                     [3, "sweep", 50], [3, "malloc", 20], [3, "malloc", 10]]
    click(tab, "solve")
    assert boxes(tab)[2:] == [[2, "solve", 100], [3, "sweep", 71], [3, "malloc", 29]]
    tab.evaluate("reset.click()")
    assert boxes(tab) == whole
    assert "30.0 %" in search(tab, " MALLOC") and tab.evaluate("document.querySelectorAll('.found').length") == 2
    assert "100.0 %" in search(tab, "a")
    tab.evaluate("inverted.click()")
    assert boxes(tab)[:7] == [[0, "all", 100], [1, "sweep", 50], [1, "malloc", 30], [1, HOSTILE, 20],
                              [2, "solve", 50], [2, "solve", 20], [2, "load", 10]]
    assert tab.evaluate("[document.title, document.images.length]") == ["pm-profile: ./app", 0]
    assert tab.events("Log.entryAdded") == [] and len(tab.events("Network.requestWillBeSent")) == 1


@pytest.mark.parametrize("width, scheme", [(390, "light"), (1400, "dark")])
def test_the_page_fits_its_window(width, scheme, tab, tmp_path):
    tab.open(page_of(tmp_path, {**STACKS, "main;" + "std::very_long<name>" * 30: 300}), width, scheme)
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.evaluate("[...document.querySelectorAll('.scroll')].every((box) => box.scrollWidth <= box.clientWidth)")


def test_a_narrow_table_of_changes_shows_the_names(tab, tmp_path):
    saved = save_profile(tmp_path / "p.json", STACKS)
    assert run(PROFILE, "--from", saved, "--baseline", saved, "-o", tmp_path / "p.html").returncode == 0
    tab.open(tmp_path / "p.html", 390)
    assert tab.evaluate("document.querySelector('#asked td.name').getBoundingClientRect().right") < 200


@pytest.mark.timing
def test_a_hundred_thousand_stacks_stay_usable(tab, tmp_path):
    stacks = {("main", *(f"f{level}_{digit}" for level, digit in enumerate(digits)), "leaf"): 1
              for digits in itertools.product(range(10), repeat=5)}
    tab.open(page_of(tmp_path, stacks))
    assert [2, "f0_3", 10] in boxes(tab) and len(boxes(tab)) < 1000
    click(tab, "f0_3")
    assert [3, "f1_9", 10] in boxes(tab) and "10.0 %" in search(tab, "f4_7")
    assert tab.evaluate("""{ const start = performance.now(); inverted.click(); flame.offsetHeight;
                             performance.now() - start }""") < 2000
    assert boxes(tab)[1] == [1, "leaf", 100]
