"""A run finds no memory, a system call fails it, or it has too few descriptors."""

import pytest

from allocations import fail_each_allocation
from sweeping import sweep
from system_calls import fail_each_call
from testnet.layout import PROGRAMS


@pytest.mark.parametrize("program", PROGRAMS)
def test_an_allocation_fails(scene, rig, program):
    fail_each_allocation(scene, rig, program)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_system_call_fails(scene, program):
    fail_each_call(scene, program)


def test_descriptors_run_out(scene):
    def strike(limit):
        return scene.play(["prlimit", f"--nofile={limit}"]), f"{limit} descriptors"

    scene.rehearse(["prlimit", "--nofile=256"])
    sweep(scene, range(4, 128), strike, "(?i)too many open files|error while loading shared libraries")
