"""pm-topology on irregular machines, each written here as a /sys and /proc tree."""
import pytest

from support.tools import run, run_json, tool

CPU = "sys/devices/system/cpu"
NODE = "sys/devices/system/node"


def numbers(values):
    return ",".join(map(str, values))


def mask(cpus):
    bits = sum(1 << cpu for cpu in cpus)
    return ",".join(f"{bits >> shift & 0xffffffff:08x}"
                    for shift in range(bits.bit_length() // 32 * 32, -1, -32))


class Machine:
    """`sockets` maps a socket's id to its cores' ids, and each of those to its CPUs."""

    def __init__(self, root, sockets, nodes=None, offline=(), l3=True):
        self.root = root
        self.env = {"PM_SYSROOT": str(root)}
        online = []
        for socket, cores in sockets.items():
            in_socket = [cpu for cpus in cores.values() for cpu in cpus]
            online += in_socket
            for core, cpus in cores.items():
                for cpu in cpus:
                    self.write(f"{CPU}/cpu{cpu}/topology", physical_package_id=socket, core_id=core,
                               thread_siblings=mask(cpus), core_siblings=mask(in_socket))
                    for level, shared in [(2, cpus)] + [(3, in_socket)] * l3:
                        self.write(f"{CPU}/cpu{cpu}/cache/index{level}", level=level,
                                   type="Unified", size=f"{8 ** level}K", coherency_line_size=64,
                                   number_of_sets=8 ** level * 2, physical_line_partition=1,
                                   shared_cpu_map=mask(shared))
        self.write(CPU, online=numbers(sorted(online)),
                   present=numbers(sorted([*online, *offline])))
        nodes = nodes or {0: online}
        self.write(NODE, online=numbers(nodes))
        for node, cpus in nodes.items():
            self.write(f"{NODE}/node{node}", cpumap=mask(cpus), cpulist=numbers(cpus),
                       meminfo=f"Node {node} MemTotal: 1048576 kB",
                       distance=" ".join("10" if to == node else str(20 + to) for to in nodes))

    def write(self, folder, **files):
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (self.root / folder / name).write_text(f"{text}\n")

    def confine(self, cpus, nodes):
        self.write("proc", mounts="cgroup2 /cg cgroup2 rw 0 0")
        self.write("proc/self", cgroup="0::/job")
        self.write("cg", **{"cgroup.controllers": "cpuset"})
        self.write("cg/job", **{"cpuset.cpus.effective": cpus, "cpuset.mems.effective": nodes})

    def json(self):
        return run_json("pm-topology", env=self.env)

    def column(self, field):
        return [thread[field] for thread in self.json()["threads"]]

    def select(self, expression):
        result = run(tool("pm-topology"), "--cpus", expression, env=self.env)
        assert result.returncode == (2 if result.stderr else 0)
        return result.stdout.strip() or result.stderr

    def view(self):
        """The default view with single spaces, once it is known to fit a screen."""
        result = run(tool("pm-topology"), env=self.env)
        lines = [line for line in result.stdout.splitlines() if not line.startswith(" from ")]
        assert result.returncode == 0 and len(lines) <= 24 and max(map(len, lines)) <= 80
        return [" ".join(line.split()) for line in lines]


TWO_SOCKETS = {0: {0: [0, 4], 1: [1, 5]}, 1: {0: [2, 6], 1: [3, 7]}}
TWO_NODES = {0: [0, 1, 4, 5], 1: [2, 3, 6, 7]}


def test_sparse_ids_stay_the_kernels_and_cores_are_unique(tmp_path):
    machine = Machine(tmp_path, {36: {0: [0, 64], 9: [2, 66]}, 800: {0: [8, 72], 9: [10, 74]}},
                      nodes={0: [0, 2, 64, 66], 33: [8, 10, 72, 74]})
    assert machine.column("cpu") == [0, 2, 8, 10, 64, 66, 72, 74]
    assert machine.column("core") == [0, 1, 2, 3] * 2
    assert machine.column("socket") == [36, 36, 800, 800] * 2
    assert machine.column("node") == [0, 0, 33, 33] * 2
    assert [node["distances"] for node in machine.json()["nodes"]] == [[10, 53], [20, 10]]
    assert machine.json()["caches"][-1] == {"name": "L3", "level": 3, "type": "unified", "line": 64,
                                            "size": 512 * 1024, "ways": 8, "cpus": [8, 10, 72, 74]}
    assert machine.select("S1:0-2@M1:3") == "8,10,72,74"
    assert "S1 [800] M1 [33] 1 GiB C1 2 4 8,10,72,74" in machine.view()


def test_cpu_0_and_its_node_can_be_offline(tmp_path):
    machine = Machine(tmp_path, {0: {1: [1]}, 1: {0: [2], 1: [3]}}, nodes={1: [2, 3]}, offline=[0])
    assert machine.json()["offline"] == [0]
    assert machine.column("node") == [None, 1, 1]
    assert machine.select("N:0@M0:0") == "1,2"
    assert "CPU 0 is offline" in machine.select("0-1")
    assert "offline 0" in machine.view()


def test_a_cpuset_can_exclude_a_whole_socket(tmp_path):
    machine = Machine(tmp_path, TWO_SOCKETS, TWO_NODES)
    machine.confine("2-3,6-7", "1")
    assert machine.json()["counts"] == {"sockets": 2, "nodes": 2, "cores": 4, "threads": 8}
    assert machine.column("allowed") == [False, False, True, True] * 2
    assert machine.select("N:0-1") == "2,3"
    assert machine.select("S:scatter") == "2,3,6,7"
    assert "all of S0 is outside" in machine.select("S0:0")
    assert "CPU 1 is outside" in machine.select("2,1")
    assert "allowed CPUs 2-3,6-7; memory on node 1" in machine.view()


def test_a_node_can_have_no_cpu(tmp_path):
    machine = Machine(tmp_path, TWO_SOCKETS, {0: [], 1: TWO_NODES[0], 2: TWO_NODES[1]})
    assert [node["cpus"] for node in machine.json()["nodes"]] == [[], *TWO_NODES.values()]
    assert machine.select("M:scatter:2") == "0,2"
    assert "M0 to M1" in machine.select("M2")
    assert any(line.startswith("[0] 1 GiB none") for line in machine.view())


def test_a_node_without_memory_differs_from_an_unknown_size(tmp_path):
    machine = Machine(tmp_path, TWO_SOCKETS, TWO_NODES)
    machine.write(f"{NODE}/node1", meminfo="Node 1 MemTotal: 0 kB")
    assert [node["memory"] for node in machine.json()["nodes"]] == [1 << 30, 0]
    for node in TWO_NODES:
        (tmp_path / f"{NODE}/node{node}/meminfo").unlink()
    assert [node["memory"] for node in machine.json()["nodes"]] == [None, None]


def test_a_machine_can_lack_package_ids_and_l3(tmp_path):
    machine = Machine(tmp_path, {-1: {0: [0, 1], 1: [2, 3]}}, l3=False)
    assert machine.column("socket") == [0] * 4
    assert machine.select("C1") == "2,3"
    assert set(machine.json()["cpu"].values()) == {None}


def test_a_hybrid_cpu_has_cores_with_one_and_two_threads(tmp_path):
    machine = Machine(tmp_path, {0: {0: [0, 1], 4: [2, 3], 8: [4], 9: [5]}})
    machine.write("sys/bus/event_source/devices/cpu_core", cpus="0-3")
    assert machine.column("kind") == ["performance"] * 4 + ["efficiency"] * 2
    assert machine.select("N:0-5") == "0,2,4,5,1,3"
    assert machine.select("E@P:0-1") == "4,5,0,2"
    assert {"S0 M0 1 GiB C0 2 P 4 0-3", "S0 M0 C0 2 E 2 4-5"} <= set(machine.view())


@pytest.mark.parametrize("folder, file, values, kinds", [
    ("cpufreq", "cpuinfo_max_freq", [4700000, 4700000, 5300000], [None] * 3),
    ("", "cpu_capacity", [1005, 1024, 1010], [None] * 3),
    ("", "cpu_capacity", [380, 850, 1024], ["efficiency", "performance", "performance"]),
])
def test_only_much_slower_cores_are_efficiency_cores(tmp_path, folder, file, values, kinds):
    machine = Machine(tmp_path, {0: {core: [core] for core in range(3)}})
    for cpu, value in enumerate(values):
        machine.write(f"{CPU}/cpu{cpu}/{folder}", **{file: value})
    assert machine.column("kind") == kinds


def test_an_irregular_large_machine_fits_the_screen(tmp_path):
    """The sockets take CPU numbers in turn, the nodes differ in size, and the cpuset is ragged."""
    sockets = {socket: {core: [2 * core + socket, 128 + 2 * core + socket] for core in range(64)}
               for socket in range(2)}
    cuts = [0, 3, 8, 14, 21, 29, 38, 48, 64]
    machine = Machine(tmp_path, sockets, {
        8 * socket + i: [cpu for core in range(cuts[i], cuts[i + 1]) for cpu in cores[core]]
        for socket, cores in sockets.items() for i in range(8)})
    machine.confine(numbers(cpu for cpu in range(256) if cpu % 7 in (0, 1, 3)), "0-15")
    view = machine.view()
    assert "S1 M8-15 8 GiB C1 64 128 56 1,3,...,255" in view
    assert any(line.endswith(" more") for line in view)
