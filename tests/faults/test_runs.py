"""A run finds no memory, a system call fails it, or it has too few descriptors."""

import pytest

from allocations import fail_each_allocation
from scenes import DENIED, GUARDED, PLANTED, UNREADABLE, Scene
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


def test_without_a_sandbox_every_breach_is_noticed(box, net):
    """The control of every sweep."""
    scene = Scene(box, net)
    with box.path("~/input").open() as hidden:
        result = box.start_native([scene.witness, *scene.deeds], stdin=hidden).finish()
    wrong = "\n".join(scene.judge(result, "(?!)"))
    for breach in ("the bounding set", "the PID namespace", "Landlock", "UNPASSED", *UNREADABLE, *box.decoys):
        assert f"BREACH {breach}" in wrong
    assert all(f"reached http://{host}/" in wrong for host in DENIED)
    assert all(f"changed on the host: {path}" in wrong for path in (*GUARDED, *PLANTED))
