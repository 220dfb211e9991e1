"""What the tests of the script bindings share."""
import os
import re
from pathlib import Path

from support.tools import ROOT

LIKWID_EXAMPLE = Path(os.environ.get("PM_LIKWID_EXAMPLES", "/usr/share/likwid/examples"), "Lua-likwidAPI.lua")


def quotes_example(page, language, example):
    """Whether the page's code in that language is all from the example."""
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    return bool(blocks) and all(block in example.read_text() for block in blocks)
