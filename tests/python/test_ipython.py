"""The cell magic and the display, in a real IPython."""
import json
import sys

import pytest

from support.installed import succeed

SHELL = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
shell = InteractiveShell.instance()
shell.display_formatter.active_types = ["text/plain", "text/html"]
outcomes = []
for cell in sys.argv[1:]:
    with capture_output() as captured:
        result = shell.run_cell(cell)
    shown = [each.data for each in captured.outputs]
    if result.result is not None:
        shown.append(shell.display_formatter.format(result.result)[0])
    outcomes.append({"ok": result.success, "text": captured.stdout + captured.stderr, "shown": shown})
print(json.dumps(outcomes))
"""


@pytest.fixture
def cells(tmp_path):
    return lambda *cells: json.loads(succeed(sys.executable, "-c", SHELL, *cells, env={"IPYTHONDIR": str(tmp_path)}))


@pytest.mark.parametrize("first", ["%load_ext pm", "import pm"])
def test_a_cell_is_measured_and_keeps_its_variables_and_value(cells, first):
    _, measured, after = cells(first, "%%pm -e page-faults IO -o counts\nblock = b'x' * 10**8\nlen(block)",
                               "assert counts['page-faults'] > 20 and 'read_volume' in counts and block")
    table, value = measured["shown"]
    assert "<table>" in table["text/html"] and "page-faults" in table["text/plain"]
    assert value["text/plain"] == "100000000" and after["ok"]


def test_errors_are_shown_as_usual(cells):
    _, default, failed, misspelt = cells("import pm", "%%pm\n%pwd\n1;", "%%pm\nanswer = 1 / 0", "%%pm cylces\npass")
    assert len(default["shown"]) == 1 and "task-clock" in default["shown"][0]["text/plain"]
    assert not failed["ok"] and "ZeroDivisionError" in failed["text"] and not failed["shown"]
    assert not misspelt["ok"] and "did you mean cycles" in misspelt["text"]


def test_each_kind_of_result_is_a_table(cells):
    outcomes = cells("import pm", "pm.stat('true')", "pm.profile('true')", "pm.compare('true', 'true', repeat=2)",
                     "pm.topology()")
    assert ["<table>" in each["shown"][0]["text/html"] for each in outcomes[1:]] == [True] * 4
