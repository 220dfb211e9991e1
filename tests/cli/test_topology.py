"""pm-topology's formats and inputs, and this machine."""
import csv
import os
import random
import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from support.tools import FIXTURES, asan_option, run, run_json, tool

TOPOLOGY = tool("pm-topology")
HYBRID = FIXTURES / "topology" / "hybrid.xml"
XML = HYBRID.read_text()
LARGE = {"HWLOC_SYNTHETIC": "package:2 numa:8 l3:1 l2:8 l1d:1 l1i:1 core:1 pu:2"}


def svg_boxes(*arguments, **options):
    """Each box of the picture as (class, label, left, top, right, bottom), and the whole tree."""
    picture = ElementTree.fromstring(run(TOPOLOGY, "--format", "svg", *arguments, **options).stdout)
    boxes = []
    for group in picture.iterfind(".//{*}g[@class]"):
        x, y, width, height = (int(group[0].get(key)) for key in ("x", "y", "width", "height"))
        boxes.append((group.get("class"), group[1].text, x, y, x + width, y + height))
    return boxes, picture


def test_this_machine_agrees_with_the_kernel():
    document = run_json("pm-topology")
    assert (document["schema"], document["origin"]) == ("pm.topology/1", None)
    assert document["counts"]["threads"] == os.sysconf("SC_NPROCESSORS_ONLN")
    cpuinfo = Path("/proc/cpuinfo").read_text()
    flags = re.search(r"^(?:flags|Features)\s*:(.*)", cpuinfo, re.MULTILINE)[1]
    assert document["cpu"]["features"] == flags.split()


def test_affinity_limits_what_is_allowed_and_not_what_is_counted():
    last = max(os.sched_getaffinity(0))
    confined = {"preexec_fn": lambda: os.sched_setaffinity(0, {last})}
    document = run_json("pm-topology", **confined)
    assert [thread["cpu"] for thread in document["threads"] if thread["allowed"]] == [last]
    assert document["counts"] == run_json("pm-topology")["counts"]
    assert run(TOPOLOGY, "--cpus", "N:0", **confined).stdout == f"{last}\n"
    # It says nothing about another machine, unless that is vouched for as this one.
    for vouched, allowed in ("0", last + 2), ("1", 1):
        env = {"HWLOC_SYNTHETIC": f"pu:{last + 2}", "HWLOC_THISSYSTEM": vouched}
        threads = run_json("pm-topology", env=env, **confined)["threads"]
        assert sum(thread["allowed"] for thread in threads) == allowed


def test_xml_gives_its_own_cpu_and_nothing_of_this_one():
    document = run_json("pm-topology", "--input", HYBRID, env={"HWLOC_THISSYSTEM": "1", **LARGE})
    assert document["cpu"] == {"name": "Example Hybrid 1+2", "vendor": "Intel",
                               "microarchitecture": "alderlake", "features": None}
    assert document["counts"] == {"sockets": 1, "nodes": 1, "cores": 3, "threads": 4}
    assert [cache["ways"] for cache in document["caches"]] == [10, None]
    assert document["offline"] is None
    by_variable = run_json("pm-topology", env={"HWLOC_XMLFILE": str(HYBRID)})
    assert {**by_variable, "origin": str(HYBRID)} == document


def test_the_default_view():
    assert run(TOPOLOGY, "--input", "-", input=XML).stdout == """\
 Example Hybrid 1+2 (alderlake)
 1 socket, 1 NUMA node, 3 cores, 4 threads, 8 GiB

 socket  node  memory  cache  cores  threads  CPUs
 S0      M0     8 GiB  C0       1 P        2  0-1
 S0      M0            C1       2 E        2  2-3

 cache  count      size  line  ways  each serves
 L2         1  1.25 MiB  64 B    10  1 P core
 L2         1     2 MiB  64 B     ?  2 E cores

 siblings  (0-1)
 allowed   all CPUs
 from      standard input
"""


@pytest.mark.parametrize("description, row", [
    (LARGE["HWLOC_SYNTHETIC"], "S1 M8-15 8 GiB C8-15 64 128 128-255"),
    ("package:16 numa:4 l3:1 core:16 pu:4", "S0-15 M0-63 64 GiB C0-63 1024 4096 0-4095"),
    ("pu:3", "S0 M0 1 GiB 3 3 0-2"),
])
def test_any_size_fits_one_screen(description, row):
    lines = run(TOPOLOGY, env={"HWLOC_SYNTHETIC": description}).stdout.splitlines()
    assert row.split() in [line.split() for line in lines]
    assert len(lines) <= 24 and max(map(len, lines)) <= 80


def test_csv_has_a_row_per_thread():
    assert list(csv.reader(run(TOPOLOGY, "--input", HYBRID, "--csv").stdout.splitlines())) == [
        ["cpu", "core", "socket", "node", "kind", "allowed"],
        ["0", "0", "0", "0", "performance", "true"], ["1", "0", "0", "0", "performance", "true"],
        ["2", "1", "0", "0", "efficiency", "true"], ["3", "2", "0", "0", "efficiency", "true"]]


def test_every_format_keeps_a_selection():
    select = ["--input", HYBRID, "--cpus", "E:1@P"]
    assert run(TOPOLOGY, *select).stdout == "3,0,1\n"
    assert run_json("pm-topology", *select)["cpus"] == [3, 0, 1]
    rows = csv.DictReader(run(TOPOLOGY, *select, "--csv").stdout.splitlines())
    assert [row["cpu"] for row in rows] == ["3", "0", "1"]
    assert [box[1] for box in svg_boxes(*select)[0] if box[0] == "cpu selected"] == ["0", "1", "3"]


def test_a_bad_expression_is_misuse_and_leaves_no_file(tmp_path):
    result = run(TOPOLOGY, "--cpus", "", "-o", tmp_path / "out")
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "it is empty" in result.stderr


def test_the_picture_has_every_thread_inside_its_socket_and_apart():
    boxes, picture = svg_boxes(env=LARGE)
    cpus = [box for box in boxes if box[0].startswith("cpu")]
    sockets = [box for box in boxes if box[0] == "socket"]
    assert [box[1] for box in cpus] == [str(cpu) for cpu in range(256)]
    for number, (_, _, left, top, right, bottom) in enumerate(cpus):
        frame = sockets[number // 128]
        assert frame[2] < left and frame[3] < top and right < frame[4] and bottom < frame[5]
        assert not any(left < other[4] and other[2] < right and top < other[5] and other[3] < bottom
                       for other in cpus[:number])
    assert sockets[1][4] < int(picture.get("width")) <= 1400
    assert sockets[1][5] < int(picture.get("height"))


def test_the_legend_is_above_the_picture_and_explains_its_letters():
    _, picture = svg_boxes("--input", HYBRID)
    notes = {text.text.split(":")[0]: int(text.get("y")) for text in picture.iterfind("{*}text[@class='note']")}
    assert {"S0", "M0", "C0", "P", "E"} <= set(notes)
    assert max(notes.values()) < int(picture.find("{*}g").get("transform").split()[1].rstrip(")"))
    assert "efficiency core" not in "".join(svg_boxes(env=LARGE)[1].itertext())


def test_text_from_xml_stays_text():
    written, meant = "&lt;script&gt;&amp;\x9b2J", "<script>&\x9b2J"
    text = XML.replace("Example Hybrid 1+2", written)
    text = text.replace('"NUMANode"', f'"NUMANode" subtype="{written}"')
    assert run_json("pm-topology", "--input", "-", input=text)["cpu"]["name"] == meant
    assert "<script>&\\x9b2J" in run(TOPOLOGY, "--input", "-", input=text).stdout
    boxes, picture = svg_boxes("--input", "-", input=text)
    assert picture.find("{*}title").text.startswith("<script>&\\x9b2J")
    assert any("<script>&" in box[1] for box in boxes)


@pytest.mark.parametrize("text", [
    "\ufeff" + XML, XML.replace("\n", "\r\n"), "\n\n" + XML, XML.replace("\n", ""),
    XML.replace("  <cpukind", "<!-- <topology> -->\n<cpukind"),
], ids=["bom", "crlf", "blank lines", "one line", "comments"])
def test_xml_from_an_editor_reads_the_same(text):
    expected = run_json("pm-topology", "--input", "-", input=XML)
    assert run_json("pm-topology", "--input", "-", input=text) == expected


BAD_XML = {
    "No such file": None,
    "it is empty": b"\n",
    "not hwloc XML": b"Machine (8GB)\n",
    "UTF-16": XML.encode("utf-16"),
    "cut short": XML[:900].encode(),
    "version 3.0 is too new": XML.replace('n="2.0"', 'n="3.0"').replace("Core", "New").encode(),
    "no os_index below 65536": XML.replace('os_index="3"', 'os_index="4000000000"').encode(),
    "damaged": re.sub(r' complete_\w+="\w+"', "", XML).encode(),
    "finds it damaged": XML.replace('"Core" os_index="9" cpuset="0x8"',
                                    '"Core" os_index="9" cpuset="0x0"').encode(),
}


@pytest.fixture
def hwloc_may_crash(monkeypatch):
    """Damaged XML can crash hwloc, so pm first tries it in a child process. That crash is no sanitizer's finding."""
    monkeypatch.setenv(*asan_option("handle_segv=0:handle_abort=0").popitem())


@pytest.mark.usefixtures("hwloc_may_crash")
@pytest.mark.parametrize("cause", BAD_XML)
def test_bad_xml_is_explained(tmp_path, cause):
    path = tmp_path / "machine.xml"
    if BAD_XML[cause]:
        path.write_bytes(BAD_XML[cause])
    for result in run(TOPOLOGY, "--input", path), run(TOPOLOGY, env={"HWLOC_XMLFILE": str(path)}):
        assert (result.returncode, result.stdout) == (1, "")
        message, _remedy = result.stderr.splitlines()
        assert cause in message.partition(str(path))[2]


def test_endless_input_stops_at_the_limit():
    assert "larger than 64 MiB" in run(TOPOLOGY, "--input", "/dev/zero").stderr


@pytest.mark.usefixtures("hwloc_may_crash")
def test_xml_that_lost_an_attribute_never_crashes():
    attributes = list(re.finditer(r' \w+="[^"]*"', XML))
    for lost in random.Random(1).sample(attributes, 40):
        result = run(TOPOLOGY, "--input", "-", input=XML[:lost.start()] + XML[lost.end():])
        assert result.returncode == 0 or result.stderr.startswith("pm-topology: cannot"), lost


@pytest.mark.parametrize("variable", ["HWLOC_FSROOT", "HWLOC_SYNTHETIC", "HWLOC_CPUID_PATH",
                                      "HWLOC_XMLFILE", "PM_SYSROOT"])
@pytest.mark.parametrize("inside", ["", "sys/devices/system/cpu"])
def test_a_bad_variable_never_gives_this_machine(tmp_path, variable, inside):
    (tmp_path / inside).mkdir(parents=True, exist_ok=True)
    result = run(TOPOLOGY, env={variable: str(tmp_path)})
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("pm-topology: cannot") and variable in result.stderr


def test_an_unusable_hwloc_is_explained(tmp_path):
    (tmp_path / "libhwloc.so.15").write_text("not a library")
    result = run(TOPOLOGY, env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert result.returncode == 1
    assert "cannot load libhwloc.so.15" in result.stderr and "install hwloc" in result.stderr


@pytest.mark.parametrize("layout, domain, cpus", [
    ("l3:1 package:4 core:2 pu:1", "C0", range(8)), ("l3:2 package:2 core:2 pu:1", "C1", range(4, 8)),
    ("package:2 l3:2 core:2 pu:1", "C2", range(4, 6)), ("package:2 core:2 pu:1", "C1", range(2, 4))])
def test_a_cache_domain_has_all_cpus_of_its_cache(layout, domain, cpus):
    assert run_json("pm-topology", "--cpus", domain, env={"HWLOC_SYNTHETIC": layout})["cpus"] == list(cpus)
