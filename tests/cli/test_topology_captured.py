"""pm-topology against hwloc-calc, on the captured machines in ../shared/data/topologies."""
import re
import shutil

import pytest

from support.tools import ROOT, run, run_json, tool

ARCHIVES = sorted((ROOT.parent / "shared" / "data" / "topologies").glob("*.tar.bz2"))
pytestmark = [pytest.mark.slow,
              pytest.mark.skipif(not ARCHIVES, reason="../shared/data/topologies is absent"),
              pytest.mark.skipif(not shutil.which("hwloc-calc"), reason="hwloc-calc is absent")]


def groups(threads, field):
    return sorted([thread["cpu"] for thread in threads if thread[field] == value]
                  for value in {thread[field] for thread in threads})


@pytest.mark.parametrize("archive", ARCHIVES, ids=[path.name for path in ARCHIVES])
def test_a_captured_machine_agrees_with_hwloc(archive, tmp_path):
    assert run("tar", "-xf", archive, "-C", tmp_path, "--strip-components=1").returncode == 0
    env = {"HWLOC_FSROOT": str(tmp_path), "HWLOC_COMPONENTS": "linux,stop"}
    xml, unconfined = tmp_path / "machine.xml", tmp_path / "unconfined.xml"
    assert run("lstopo-no-graphics", "--no-io", "--disallowed", xml, env=env).returncode == 0
    # hwloc-calc never counts what is outside the cpuset.
    unconfined.write_text(re.sub(r' allowed_\w+="[^"]*"', "", xml.read_text()))

    def calc(*arguments, source=unconfined, **options):
        lines = run("hwloc-calc", "-i", source, *arguments, **options).stdout.splitlines()
        return [sorted(int(word) for word in line.split(",") if word)
                for line in lines if not line.startswith("Waiting")]

    def cpus_of_each(kind):
        count = sum(sum(calc("-N", kind, "all"), []))
        places = "".join(f"{kind}:{i}\n" for i in range(count))
        return sorted(calc("--po", "-I", "pu", input=places))

    document = run_json("pm-topology", env=env)
    threads = document["threads"]
    assert groups(threads, "cpu") == cpus_of_each("pu")
    assert groups(threads, "core") == (cpus_of_each("core") or cpus_of_each("pu"))
    assert groups(threads, "socket") == cpus_of_each("package")
    sockets = sorted({thread["socket"] for thread in threads})
    assert [sockets] == calc("--po", "-I", "package", "all")
    assert sorted(node["near_cpus"] for node in document["nodes"]) == cpus_of_each("numa")
    for name in "L1d", "L2", "L3":
        caches = [cache["cpus"] for cache in document["caches"] if cache["name"] == name]
        assert sorted(caches) == cpus_of_each(name)
    allowed = [thread["cpu"] for thread in threads if thread["allowed"]]
    assert [allowed] == calc("--po", "-I", "pu", "all", source=tmp_path, env=env)
    for node in document["nodes"]:
        kernels = (tmp_path / f"sys/devices/system/node/node{node['node']}/cpumap").read_text()
        bits = int(kernels.replace(",", "").strip("\n\0"), 16)
        assert node["cpus"] == [thread["cpu"] for thread in threads if bits >> thread["cpu"] & 1]

    from_xml = run_json("pm-topology", "--input", xml)
    for field in "counts", "threads", "caches", "nodes":
        assert from_xml[field] == document[field]
    lines = run(tool("pm-topology"), "--input", xml.name, cwd=tmp_path).stdout.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
