"""Prints, as JSON, each event and unit mask of libpfm4's PMU argv[1] with libpfm4's own encoding of it.

libpfm4 chooses its PMU once, so each one needs a process of its own.
"""
import ctypes
import json
import os
import struct
import sys
from collections.abc import Iterator

PERF_EVENT_EXT, BOTH_LEVELS, UNIT_MASK = 2, 9, 1
# Each is tried on every fortieth name.
ATTRIBUTES = ["u", "k", "u=1:k=0", "u=0:k=1", "c=2", "c=1:i", "c=1:e", "c=3:i=1:e=0", "t", "intx", "period=1000",
              "freq=99", "precise=1", "excl", "pinned", "mh", "mg", "ldlat=32"]


def names(library: ctypes.CDLL, pmu: str) -> Iterator[str]:
    """The structures are those of pfmlib.h on a 64-bit machine."""
    info = ctypes.create_string_buffer(128)

    def name_from(function: str, *arguments: int) -> str:
        ctypes.memset(info, 0, len(info))
        if getattr(library, function)(*arguments, info) != 0:
            return ""
        return ctypes.string_at(struct.unpack_from("P", info)[0]).decode()

    index = next((struct.unpack_from("i", info, 36)[0]
                  for number in range(2000) if name_from("pfm_get_pmu_info", number) == pmu), -1)
    while index >= 0:
        event = name_from("pfm_get_event_info", index, PERF_EVENT_EXT)
        yield event
        for attribute in range(struct.unpack_from("i", info, 52)[0]):
            mask = name_from("pfm_get_event_attr_info", index, attribute, PERF_EVENT_EXT)
            if struct.unpack_from("i", info, 40)[0] == UNIT_MASK:
                yield f"{event}:{mask}"
        index = library.pfm_get_event_next(index)


def encoding(library: ctypes.CDLL, name: str) -> list[int] | None:
    """type, config, config1, and whether it counts in user space and in the kernel."""
    attr = ctypes.create_string_buffer(256)
    argument = ctypes.create_string_buffer(struct.pack("P", ctypes.addressof(attr)), 64)
    if library.pfm_get_os_event_encoding(name.encode(), BOTH_LEVELS, PERF_EVENT_EXT, argument) != 0:
        return None
    kind, config, flags, config1 = struct.unpack_from("I4xQ24xQ8xQ", attr)
    return [kind, config, config1, not flags & 16, not flags & 32]


def main(pmu: str) -> None:
    os.environ["LIBPFM_FORCE_PMU"] = pmu
    library = ctypes.CDLL("libpfm.so.4")
    library.pfm_initialize()
    plain = list(names(library, pmu))
    varied = [f"{name}:{attribute}" for number, attribute in enumerate(ATTRIBUTES) for name in plain[number::40]]
    encodings = {name: encoding(library, name) for name in plain + varied}
    json.dump({name: found for name, found in encodings.items() if found}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
