"""Exits with 0 if the kernel lets this user count an event. It asks without any of pm's code.

    kernel_allows.py user|kernel|tracepoint

It is a program of its own, since a seccomp filter may kill the process that asks.
"""
import ctypes
import os
import struct
import subprocess
import sys

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
SOFTWARE, TRACEPOINT = 1, 2
DUMMY, EXCLUDE_KERNEL = 9, 1 << 5
# It runs in a mount namespace of its own, which leaves the machine's mounts as they are.
READ_ID = "mount -t tracefs none /sys/kernel/tracing; cat /sys/kernel/tracing/events/syscalls/sys_enter_write/id"


def opens(kind, config, flags=0):
    # The first version of perf_event_attr: type, size, config, three fields that stay 0, and the flags.
    attr = struct.pack("IIQ24xQ16x", kind, 64, config, flags)
    arguments = map(ctypes.c_long, (0, -1, -1, 0))
    return ctypes.CDLL(None).syscall(ctypes.c_long(PERF_EVENT_OPEN[os.uname().machine]), attr, *arguments) >= 0


def allows(probe):
    if probe == "tracepoint":
        return opens(TRACEPOINT, int(subprocess.check_output(["unshare", "--mount", "sh", "-c", READ_ID])))
    return opens(SOFTWARE, DUMMY, EXCLUDE_KERNEL if probe == "user" else 0)


if __name__ == "__main__":
    sys.exit(0 if allows(sys.argv[1]) else 1)
