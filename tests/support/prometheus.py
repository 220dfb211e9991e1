"""Reads Prometheus's text format strictly, and finds the real promtool."""
import os
import re
from pathlib import Path
from typing import NamedTuple

PROMTOOL = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pm/promtool")
LABEL = r'([a-zA-Z_]\w*)="((?:[^"\\\n]|\\["\\n])*)"'
SAMPLE = re.compile(rf"([a-z_][a-z0-9_]*)(?:\{{((?:{LABEL},?)+)\}})? (?P<value>[-+.e0-9]+)")


class Sample(NamedTuple):
    name: str
    labels: dict[str, str]
    value: float


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], text)


class Snapshot:
    """Asserts that each family has one HELP and one TYPE before all its samples, and no series twice."""

    def __init__(self, text: str):
        assert text.endswith("\n"), text
        self.text = text
        self.types: dict[str, str] = {}
        self.samples: list[Sample] = []
        for block in ("\n" + text[:-1]).split("\n# HELP ")[1:]:
            help_line, type_line, *lines = block.split("\n")
            name = help_line.split()[0]
            assert name not in self.types and type_line.startswith(f"# TYPE {name} ") and lines, block
            self.types[name] = type_line.split()[3]
            for line in lines:
                match = SAMPLE.fullmatch(line)
                assert match and match[1] == name, line
                labels = {key: _unescaped(value) for key, value in re.findall(LABEL, match[2] or "")}
                self.samples.append(Sample(name, labels, float(match["value"])))
        assert text.startswith("# HELP ") and "pm_running" in self.types, text
        assert len(self.series()) == len(self.samples), text

    def series(self) -> dict[tuple[str, frozenset[tuple[str, str]]], float]:
        return {(name, frozenset(labels.items())): value for name, labels, value in self.samples}

    def of(self, name: str) -> list[Sample]:
        return [sample for sample in self.samples if sample.name == name]

    def __getitem__(self, name: str) -> float:
        (sample,) = self.of(name)
        return sample.value

    def by(self, name: str, label: str) -> dict[str, float]:
        return {sample.labels[label]: sample.value for sample in self.of(name)}
