"""The counts that tests/vm/x86-pmu-vm must give, worked out from the rates in its head and without pm."""
from dataclasses import dataclass

from support import cpu_files

# Top-down metrics in 255ths of the slots, by unit mask from 0x80.
TOP_DOWN = (102, 26, 51, 76, 26, 20, 31, 51)
SLOTS_PER_INSTRUCTION = 3
SECONDS_PER_INSTRUCTION = 4e-9
PACKAGE_WATTS = 100
MEMORY_CONTROLLERS = 4
CONSTANTS = {"smt_active": 0, "sockets": 1, "numa_nodes": 1}
# The most instructions that `work` runs beside its loops: in user space, and with those of the kernel.
USER_START_UP = 1_200_000
START_UP = 9_000_000


def is_amd(cpu):
    return cpu.startswith("zen")


def made_up_rate(event, umask=0):
    return (1 + (event + umask) % 64) / 256


def core_rate(cpu, event, umask=0):
    """Events for each instruction."""
    special = {(0x76, 0): 1 / 2} if is_amd(cpu) else {
        (0x3c, 0): 1 / 2, (0x3c, 1): 1 / 4, (0xa4, 1): SLOTS_PER_INSTRUCTION, (0x2b, 1): made_up_rate(0x2a, 1),
        **{(0, 0x80 + k): SLOTS_PER_INSTRUCTION * part / 255 for k, part in enumerate(TOP_DOWN)}}
    return {(0xc0, 0): 1, **special}.get((event, umask), made_up_rate(event, umask))


def generic_rates(cpu):
    """The rates of perf's portable events, as Linux's arch/x86/events encodes them."""
    if is_amd(cpu):
        codes = {"cycles": (0x76, 0), "branches": (0xc2, 0), "branch-misses": (0xc3, 0),
                 "cache-references": (0x60, 0xff), "cache-misses": (0x64, 0x09),
                 **({"ref-cycles": (0x120, 0x01)} if cpu == "zen5" else {})}
    else:
        codes = {"cycles": (0x3c, 0), "ref-cycles": (0x3c, 1), "branches": (0xc4, 0), "branch-misses": (0xc5, 0),
                 "cache-references": (0x2e, 0x4f), "cache-misses": (0x2e, 0x41)}
    return {"instructions": 1, **{name: core_rate(cpu, *code) for name, code in codes.items()}}


def raw_events(count):
    """User-space events that any general counter of any of the CPUs can count, each with a rate of its own."""
    return {f"r{umask:02x}c5:u": made_up_rate(0xc5, umask) for umask in range(1, count + 1)}


def uncore_rate(cpu, event):
    """Events a second, for an entry of a CPU's file."""
    if not is_amd(cpu):
        raise cpu_files.Unavailable("the machine has no Intel uncore")
    terms = cpu_files.terms(event)
    # A memory controller's rdwrmask lies where the others have their unit mask.
    rate = 1e9 * made_up_rate(terms["event"], terms.get("umask", terms.get("rdwrmask", 0)))
    return rate * (MEMORY_CONTROLLERS if event["pmu"] == "amd_umc" else 1)


@dataclass
class Work:
    """A stretch of work on one kind of core. `sees_socket` is false where socket-wide events cannot be had."""
    cpu: str
    kernel: str
    core_pmu: str | None
    sees_socket: bool
    instructions: float
    elapsed_s: float
    cpu_s: float
    busy_s: float

    def count(self, operand):
        event = cpu_files.CPUS[self.cpu]["events"].get(operand)
        if event and event.get("pmu", "cpu").startswith("cpu"):
            terms = cpu_files.terms(event)
            return self.instructions * core_rate(self.cpu, terms["event"], terms.get("umask", 0))
        if event and self.sees_socket:
            return self.elapsed_s * uncore_rate(self.cpu, event)
        known = {**CONSTANTS, "time": self.elapsed_s, "cpu_time": self.cpu_s, "busy_time": self.busy_s,
                 # Linux 6.1 has no driver for AMD's memory controllers.
                 "uses_data_fabric": self.kernel == "6.1",
                 **{name: rate * self.instructions for name, rate in generic_rates(self.cpu).items()},
                 **({"sys::energy.package": PACKAGE_WATTS * self.elapsed_s} if self.sees_socket else {})}
        if operand.strip("{}") not in known:
            raise cpu_files.Unavailable(f"the machine has no {operand}")
        return known[operand.strip("{}")]

    def metric(self, group, name):
        """A shipped metric's value, or None if the machine cannot give it."""
        try:
            return cpu_files.compute(self.cpu, name, self.count, self.core_pmu, cpu_files.GROUPS[group]["metrics"])
        except cpu_files.Unavailable:
            return None
