"""Runs a release's command lines, and reads what they print. The recorder and the tests share this."""
import csv
import io
import json
import os
import re

from support.tools import BUILD, asan_option, run

# A launcher's variables, and the user's own settings for pm, would change the results.
SETTINGS = ("PM_", "SLURM", "PMI", "OMPI_COMM", "PBS_", "LSB_", "FLUX_", "PALS_", "TORCHELASTIC_", "HWLOC_")
JSON_TYPES = {dict: "object", list: "array", str: "string", int: "number", float: "number", bool: "boolean",
              type(None): "null"}
READERS = {
    "json": json.loads,
    "jsonl": lambda text: [json.loads(line) for line in text.splitlines()],
    "csv": lambda text: list(csv.reader(io.StringIO(text))),
    "prometheus": lambda text: re.findall(r"^(?!# HELP|pm_last_write_timestamp_seconds ).+", text, re.M),
    "table": str.splitlines,
    # Of a page, only the roofline's ceilings are promised.
    "html": lambda text: re.findall(r"(?:L\d|memory|flops\.\w+) (?:≥ )?[\d.]+ \w+/s", text),
}
# These formats are read as lists, which may gain items anywhere.
PARTIAL = ("prometheus", "table", "html")


def shell(line, release, programs=None, before=()):
    """Runs a line in the release's folder, with the built tools and those in `programs` on the path."""
    unset = [f"--unset={name}" for name in os.environ if name.startswith(SETTINGS)]
    path = os.pathsep.join(str(folder) for folder in (BUILD.resolve() / "bin", programs, os.environ["PATH"]) if folder)
    env = {"PATH": path, "XDG_CONFIG_HOME": "/nonexistent"}
    if "pm-gpu-metrics" in line:
        # The leak checker crashes once a real CUPTI is loaded.
        env |= asan_option("detect_leaks=0")
    return run(*before, "env", *unset, "sh", "-c", line, env=env, cwd=release)


def key_paths(document):
    """Gives the JSON types at each path, such as {"values[].name": ["string"]}."""
    types = {}

    def visit(path, value):
        types.setdefault(path, set()).add(JSON_TYPES[type(value)])
        if isinstance(value, dict):
            for key, member in value.items():
                visit(f"{path}.{key}" if path else key, member)
        elif isinstance(value, list):
            for item in value:
                visit(f"{path}[]", item)

    visit("", document)
    return {path: sorted(names) for path, names in types.items() if path}
