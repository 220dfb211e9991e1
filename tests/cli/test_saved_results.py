"""pm-stat --from: showing and converting saved results."""
import json
import re

import pytest

from support.made_up_results import record, result
from support.stat import KNOWN, STAT, refusal, stat
from support.tools import BUILD, FIXTURES, SANITIZED, run

SAVED = FIXTURES / "results"
MINIMAL = (SAVED / "minimal.json").read_text()


def convert(text, form):
    process = run(STAT, "--from", "-", "--format", form, "-o", "-", input=text)
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout


def measured(form, *arguments):
    return run(STAT, "--format", form, "-o", "-", *arguments).stdout


def edited(**members):
    return json.dumps({**json.loads(MINIMAL), **members})


def with_record(**fields):
    return edited(values=[{"name": "x", "by": [], "value": 1, "status": "counted", **fields}])


MEASUREMENTS = [
    ["sh", "-c", "exit 3"],
    ["-g", "OS,CPI", "--metric", "twice=2*fault_rate", "-e", "cs,cs,flops.dp", "true"],
    ["-I", "5", "--per", "cpu", "sleep", "0.02"],
    ["--per", "thread", KNOWN, "pages", "100"],
    ["-r", "2", "--per", "thread", BUILD / "tests" / "with_regions", "threads", "2"],
    ["-I", "5", BUILD / "tests" / "with_counters", "kinds"],
    ["-r", "3", "--warmup", "1", "--per", "core", "--baseline", SAVED / "minimal.json",
     "--fail-if", "ipc < 1", "--fail-if", "time > 0", "true"]]


@pytest.mark.parametrize("arguments", MEASUREMENTS)
def test_conversions_lose_nothing(arguments):
    document = measured("json", *arguments)
    assert convert(document, "json") == document
    assert convert(convert(document, "jsonl"), "json") == document
    lines = measured("jsonl", *arguments)
    assert convert(convert(lines, "json"), "jsonl") == lines


@pytest.mark.parametrize("name", ["repeats.json", "timeline.jsonl"])
def test_files_of_the_first_release_stay_readable(name):
    text = (SAVED / name).read_text()
    assert convert(text, "table") == (SAVED / name).with_suffix(".txt").read_text()
    assert convert(text, name.split(".")[1]) == text


def test_a_minimal_document():
    table = convert(MINIMAL, "table")
    for row in ["sort big.txt .* exit 0", "elapsed +1.284 s", "page-faults +105,611",
                r"~21,440,100 .*67 %", "no such event", r"merge\n.*4211 +9,120"]:
        assert re.search(row, table), table
    result = stat("--from", SAVED / "minimal.json")
    assert result["instructions"] == 2**64 - 1
    for before, after in zip(json.loads(MINIMAL)["values"], result.document["values"], strict=True):
        assert before.items() <= after.items()


@pytest.mark.parametrize("rewrite", [
    lambda text: "\ufeff\n" + text.replace("\n", "\r\n\r\n"),
    lambda text: json.dumps(dict(reversed(json.loads(text).items())), indent=8),
    lambda text: json.dumps(json.loads(text), sort_keys=True),
    lambda text: text.replace('"by"', '"mine": {"values": [1]}, "by"')])
def test_the_same_document_written_otherwise(rewrite):
    assert convert(rewrite(MINIMAL), "json") == convert(MINIMAL, "json")


def test_a_cut_off_timeline_has_no_exit_code_and_passes_no_condition():
    text = (SAVED / "timeline.jsonl").read_text()
    cut = text[:text.index('"exit_code"') - 20]
    document = json.loads(convert(cut, "json"))
    assert document["values"] == [json.loads(line) for line in cut.splitlines()[1:-1]]
    assert (document["exit_code"], document["cut_off"]) == (None, True)
    table = convert(cut, "table")
    assert "cut off" in table and "exit" not in table
    assert convert(convert(cut, "json"), "table") == table
    assert "cut off" in refusal("--from", "-", "--fail-if", "time > 100", input=cut)


@pytest.mark.parametrize("text, words", [
    ("", "empty"), ("name,value\n", "not JSON"), ("[1]", "not a JSON object"), ("{}", "schema"),
    (edited(schema="pm.stat/2", values=[1]), "newer"), (edited(schema="pm.events/1"), "pm.events"),
    (MINIMAL[:700], "cut off"), (MINIMAL + MINIMAL, "line 19: a second result"),
    (MINIMAL.replace("105611", "105,611"), "line 12: this is not JSON"),
    (MINIMAL[:700] + "\0" + MINIMAL[700:], "not JSON"),
    (edited(values={}), '"values" must be a list'), (edited(command="ls"), '"command" must be'),
    (edited(machine=3), '"machine" must be'), (edited(exit_code=0.5), '"exit_code" must be'),
    (with_record(value="1"), '"value" must be'), (with_record(value=None), "no number"),
    (with_record(status="fine"), "counted, estimated"), (with_record(name=None), '"name"'),
    (with_record(status="estimated"), "coverage"), (with_record(by=["cpu"]), 'no "cpu"'),
    (with_record(by=["galaxy"]), "galaxy"), ('{"a":' + "[" * 9999, "32 deep"),
    ('{"a":[' + "0," * 1_000_001, "1000000 values")], ids=lambda text: text[:20].strip("\0"))
def test_what_cannot_be_read_is_named(text, words):
    message = refusal("--from", "-", input=text)
    assert words in message and len(message.splitlines()) == 2


@pytest.mark.parametrize("arguments, words", [
    (["no/such.json"], "No such file"), ([SAVED], "directory"),
    ([SAVED / "minimal.json", "true"], "no command"),
    ([SAVED / "minimal.json", "-e", "cs"], "measures nothing")])
def test_misuse(arguments, words):
    assert words in refusal("--from", *arguments)


@pytest.mark.parametrize("flag, rest", [("--from", []), ("--baseline", ["true"])])
def test_the_input_is_never_overwritten(tmp_path, flag, rest):
    path = tmp_path / "run.json"
    path.write_text(MINIMAL)
    (tmp_path / "link").symlink_to(path)
    assert "overwrite" in refusal("-o", tmp_path / "link", flag, path, *rest)
    assert path.read_text() == MINIMAL


def report_and_peak_kib(*arguments):
    measured_run = stat("-e", "max-rss", STAT, "-o", "-", *arguments)
    return measured_run.stdout, measured_run["max-rss"] / 1024


@pytest.mark.parametrize("by", ["cpu", "thread", "region", "device", "rank", "time_s", "run"])
def test_names_that_each_have_a_part_of_their_own_cost_no_more_than_their_records(tmp_path, by):
    """A cell for each name and part would be 4,000,000 cells, and at least 4 MB of text."""
    count = 2000
    values = [record(f"n{i}", 7_000_000 + i, by, **{by: f"r{i}" if by == "region" else i + 1}) for i in range(count)]
    for rank in range(2):
        (tmp_path / f"{rank}.json").write_text(json.dumps(result(values, rank=rank, ranks=2)))
    first = ["--from", tmp_path / "0.json"]
    _, streamed_kib = report_and_peak_kib(*first, "--csv")
    ways = [["--format", "table"], ["--format", "prometheus"], ["--baseline", tmp_path / "1.json"]]
    # A timeline's page has a chart of fixed size for each name.
    ways += [] if by == "time_s" else [["--format", "html"]]
    ways += [[tmp_path / "1.json", "--per", "rank"]] if by in ("cpu", "thread", "region") else []
    for way in ways:
        text, peak_kib = report_and_peak_kib(*first, *way)
        assert len(text) < 500 * count, way
        assert SANITIZED or peak_kib < streamed_kib + 24 * 1024, way
    if by not in ("rank", "run"):
        assert re.search(r"n1999 +7,001,999\n", report_and_peak_kib(*first)[0])
