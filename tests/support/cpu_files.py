"""Reads the JSON under groups/, and works out formulas without the C++ engine."""
import json
import re
from pathlib import Path

GROUPS_FOLDER = Path(__file__).resolve().parents[2] / "groups"
FUNCTIONS = {"min": min, "max": max, "abs": abs}
TOKEN = re.compile(r'\s*(\{[^{}]+\}|"[^"]*"|[A-Za-z_][\w.]*|\d+(?:\.\d+)?'
                   r'|&&|\|\||[<>=!]=|[-+*/^<>!?:(),])')
PYTHON_OPERATORS = {"&&": "and", "||": "or", "!": "not", "^": "**"}


class Unavailable(Exception):
    pass


def read(path):
    def refuse_duplicates(pairs):
        assert len(dict(pairs)) == len(pairs), f"{path} repeats a key"
        return dict(pairs)
    return json.loads(path.read_text(encoding="utf-8"), object_pairs_hook=refuse_duplicates)


CATALOGUE = read(GROUPS_FOLDER / "quantities.json")
QUANTITIES = [quantity["name"] for quantity in CATALOGUE["quantities"]]
GROUPS = {path.stem: read(path) for path in sorted(GROUPS_FOLDER.glob("*.json"))
          if path.stem != "quantities"}
CPU_FILES = {path.stem: read(path) for path in sorted(GROUPS_FOLDER.glob("cpus/*.json"))}
SECTIONS = ("pmus", "constants", "events", "quantities")


def tokens(formula):
    assert not TOKEN.sub("", formula), f"stray characters in {formula}"
    return TOKEN.findall(formula)


def is_operand(token):
    return bool(re.match(r"[{A-Za-z_]", token)) and token not in (*FUNCTIONS, "unavailable")


def operands(formula):
    return [token for token in tokens(formula) if is_operand(token)]


def to_python(words):
    """Translates the tokens up to the next unmatched `)`, `,` or `:`, and consumes them."""
    text = ""
    while words and words[0] not in (")", ",", ":"):
        word = words.pop(0)
        if word == "?":
            if_true = to_python(words)
            assert words.pop(0) == ":"
            return f"({if_true}) if ({text}) else ({to_python(words)})"
        if word == "(":
            text += "(" + to_python(words)
            while (closer := words.pop(0)) == ",":
                text += "," + to_python(words)
            assert closer == ")"
            text += ")"
        elif is_operand(word):
            text += f" value({word!r}) "
        else:
            text += f" {PYTHON_OPERATORS.get(word, word)} "
    return text


def evaluate(formula, value):
    """The formula's result, where `value(name)` gives each operand."""
    def unavailable(reason):
        raise Unavailable(reason)
    words = tokens(formula)
    code = to_python(words)
    assert not words, f"unbalanced formula: {formula}"
    return eval(code, {**FUNCTIONS, "value": value, "unavailable": unavailable})


def is_split(definition):
    return isinstance(definition, dict) and not {"formula", "unavailable"} & set(definition)


def parts_of(definition):
    """A quantity's definitions as dictionaries: by core PMU on a hybrid CPU, or one under None."""
    return {pmu: {"formula": part} if isinstance(part, str) else part
            for pmu, part in (definition if is_split(definition) else {None: definition}).items()}


def with_inheritance(file):
    if "extends" not in file:
        return file
    base = with_inheritance(CPU_FILES[file["extends"]])
    whole = file | {key: base.get(key, {}) | file.get(key, {}) for key in SECTIONS}
    whole["pmus"] = {name: pmu for name, pmu in whole["pmus"].items() if pmu}
    for name, own in file.get("quantities", {}).items():
        if is_split(own) and is_split(base["quantities"].get(name)):
            whole["quantities"][name] = base["quantities"][name] | own
    used = {name for definition in whole["quantities"].values() for part in parts_of(definition).values()
            for name in operands(part.get("formula", ""))}
    return whole | {key: {name: entry for name, entry in whole[key].items() if name in used}
                    for key in ("constants", "events")}


CPUS = {name: with_inheritance(file) for name, file in CPU_FILES.items()}


def definitions(cpu, quantity):
    return parts_of(CPUS[cpu]["quantities"].get(quantity, CPUS["generic"]["quantities"][quantity]))


def core_pmus(cpu):
    return [name for name, pmu in CPUS[cpu].get("pmus", {}).items() if pmu["role"] == "core"]


def compute(cpu, formula, count, pmu=None, metrics=()):
    """A formula's value on a CPU, where `count(name)` gives events and the machine's constants."""
    named = {metric["name"]: metric["formula"] for metric in metrics}
    constants = CPUS[cpu].get("constants", {})

    def value(name):
        if name in named:
            return evaluate(named[name], value)
        if name in constants:
            return constants[name]
        if name not in QUANTITIES:
            return count(name)
        parts = definitions(cpu, name)
        part = parts.get(pmu) or parts[None]
        if "unavailable" in part:
            raise Unavailable(part["unavailable"])
        return evaluate(part["formula"], value)
    return evaluate(formula, value)


def terms(event):
    pairs = (term.split("=") for term in event["terms"].split(","))
    return {field: int(number, 0) for field, number in pairs}


def number_list(text):
    """Expands a list such as `0-2,8`."""
    ranges = (part.split("-") for part in text.split(","))
    return [number for ends in ranges for number in range(int(ends[0]), int(ends[-1]) + 1)]


def field_bits(layout):
    """The register and the bits of a sysfs format such as `config:0-7,32-35`."""
    register, bits = layout.split(":")
    return register, number_list(bits)
