"""Makes HTML reports, and reads them without a browser."""
import json
from html.parser import HTMLParser

from support.stat import STAT
from support.tools import FIXTURES, run

HARDWARE = FIXTURES / "report" / "hardware.json"
ROOFLINE = FIXTURES / "report" / "roofline.json"


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, attributes, []
        self.classes = set(attributes.get("class", "").split())

    def __getitem__(self, name):
        return self.attributes[name]

    @property
    def text(self):
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def all(self, selector=""):
        """The descendants that match TAG, .CLASS or TAG.CLASS.CLASS, in order."""
        tag, *classes = selector.split(".")
        found = []
        for child in self.children:
            if isinstance(child, Element):
                if tag in ("", child.tag) and child.classes.issuperset(classes):
                    found.append(child)
                found += child.all(selector)
        return found

    def rows(self):
        """The text of the other cells, by that of the first."""
        cells = ([cell.text for cell in row.children] for row in self.all("tr") + self.all(".row"))
        return {first: others for first, *others in cells}


class Page(HTMLParser):
    """Insists on valid UTF-8, and on every element being closed in order."""

    def __init__(self, path):
        super().__init__()
        self.path = path
        self.root = Element("", {})
        self._open = [self.root]
        self.feed(path.read_text(encoding="utf-8"))
        assert self._open == [self.root]
        self.sections = {section["id"]: section for section in self.root.all("section")}

    def handle_starttag(self, tag, attrs):
        element = Element(tag, dict(attrs))
        self._open[-1].children.append(element)
        if tag != "meta":
            self._open.append(element)

    def handle_endtag(self, tag):
        assert self._open.pop().tag == tag

    def handle_data(self, data):
        self._open[-1].children.append(data)


def write_report(folder, *arguments, saved=None, exit_code=0):
    """`saved` is a document for --from."""
    if saved is not None:
        (folder / "saved.json").write_text(json.dumps(saved))
        arguments = ("--from", folder / "saved.json", *arguments)
    process = run(STAT, "--format", "html", "-o", folder / "report.html", *arguments)
    assert process.returncode == exit_code, process.stderr
    return folder / "report.html"


def report(folder, *arguments, **options):
    return Page(write_report(folder, *arguments, **options))


def hostile_result(name):
    """Has `name` wherever a result has text."""
    base = {"name": name, "group": name, "unit": name, "value": 1}
    values = [base, {"name": name + "2", "value": None, "reason": name, "remedy": name},
              {**base, "region": name.replace("/", "\\/"), "warning": name},
              {**base, "thread": 1, "thread_name": name}, {**base, "codelet": 1, "codelet_name": name},
              {**base, "cpu": 0}, {**base, "run": 1}, {**base, "run": 2, "value": 2}, {**base, "time_s": 1},
              {**base, "time_s": 1, "thread": 1, "thread_name": name},
              {"name": "retiring", "group": "TMA", "value": 0.5, "region": name.replace("/", "\\/")}]
    return {"schema": "pm.stat/1", "command": [name], "exit_code": 0, "values": values, "notes": [name],
            "machine": dict.fromkeys(("host", "cpu", "microarchitecture", "kernel"), name), "baseline": name,
            "definitions": [{"name": name, "group": name, "help": name, "caveat": name, "formula": name}],
            "groups": [{"name": name, "summary": name}], "verdicts": [{"group": name, "text": name}],
            "conditions": [{"condition": name, "held": True, "detail": name}]}
