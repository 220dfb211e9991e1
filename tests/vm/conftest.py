"""The `x86` fixture. Cases are sorted by machine, so that each machine boots once and one runs at a time."""
import platform

import pytest

from support.x86_vm import Vm, can_prepare


def machine_of(item):
    return item.callspec.params.get("x86", "") if hasattr(item, "callspec") else ""


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=machine_of)


@pytest.fixture(scope="session")
def x86_machine():
    """A function from a machine's name to the booted machine. It stops the one before."""
    if platform.machine() != "x86_64":
        pytest.skip("needs x86-64: the x86 machines run this machine's programs")
    if not can_prepare():
        pytest.skip("tests/vm/x86-pmu-vm could not build QEMU or fetch a kernel")
    current = None

    def machine(name):
        nonlocal current
        if current and current.name != name:
            current.close()
        if not (current and current.is_running):
            current = Vm(name)
        return current
    yield machine
    if current:
        current.close()


@pytest.fixture
def x86(request, x86_machine):
    machine = x86_machine(request.param)
    yield machine
    if machine.is_running:
        machine.reset()
