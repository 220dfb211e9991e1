"""These cases import whichever pm is on Python's path: CTest gives them the build's."""
import sys
import textwrap

import pytest


@pytest.fixture
def script(tmp_path):
    """Saves a Python program, and gives the command that runs it."""
    def saved(source):
        (tmp_path / "program.py").write_text("import pm\n" + textwrap.dedent(source))
        return [sys.executable, str(tmp_path / "program.py")]
    return saved
