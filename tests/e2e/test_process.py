"""Exit statuses, signals, and the end of a run."""

import signal
from pathlib import Path

import pytest

from testnet import process_states, snapshot, wait_until

SLEEPER = "sleep 987"  # a command line that nothing else has
SLEEP = "sleep $((987))"  # starts it, and keeps that out of paddock's own command line


@pytest.mark.parametrize("status", [0, 1, 42, 125, 143, 255])
def test_the_exit_status_comes_back_with_nothing_said(box, either, status):
    result = box.native(either(f"exit {status}"))
    assert (result.status, result.out, result.err) == (status, "", "")


@pytest.mark.parametrize("name", ["TERM", "SEGV", "KILL", "INT", "PIPE"])
def test_death_by_signal_comes_back_as_that_signal(box, either, name):
    assert box.native(either(f"ulimit -c 0; kill -{name} $$")).status == -signal.Signals[f"SIG{name}"]


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "USR1"])
def test_a_signal_reaches_the_trap(box, either, name):
    process = box.start_native(either(f"trap 'echo trapped; exit 7' {name}; echo ready;"
                                      "while :; do sleep 0.02; done"))
    process.expect("ready")
    process.signal(signal.Signals[f"SIG{name}"])
    result = process.finish()
    assert (result.status, result.out) == (7, "ready\ntrapped\n")


def test_signals_start_neither_blocked_nor_ignored(box):
    show = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    assert box.run(show).ok() == box.native(show).ok()


def test_an_ignored_hangup_stays_ignored(box, either):
    assert box.native(["nohup", *either("kill -HUP $$; echo alive")]).ok() == "alive\n"


def test_arguments_arrive_unchanged(box, either):
    words = ["", "two words", "--quiet", "--", "line\nbreak", "é", "$HOME", "x" * 100_000]
    assert box.native(either(["printf", r"%s\0", *words])).ok().split("\0")[:-1] == words


def test_a_missing_command_is_127(box):
    result = box.run(["no-such-command"])
    assert (result.status, result.out) == (127, "")
    assert "no-such-command" in result.err


@pytest.mark.parametrize("command", ["./README.md", "/usr/share"])
def test_a_command_that_cannot_be_run_is_126(box, command):
    result = box.run([command])
    assert (result.status, result.out) == (126, "")
    assert command in result.err


def test_without_a_sandbox_a_grandchild_outlives_the_command(box):
    process = box.start_native(f"{SLEEPER} & exit 3")
    wait_until(lambda: not process.running() and process_states(SLEEPER), "only the grandchild is left")


def test_a_grandchild_that_holds_the_output_does_not_hold_the_run(box):
    process = box.start(f"setsid sh -c 'echo ready; exec {SLEEP}' & read line; exit 3")
    process.expect("ready")
    assert process.finish().status == 3
    assert process_states(SLEEPER) == []


@pytest.mark.parametrize("network", ["none", "locked"])
def test_killing_paddock_leaves_nothing(box, network):
    def traces():
        return snapshot("/tmp", "/var/tmp", "/dev/shm", box.work), Path("/proc/self/mountinfo").read_text()

    before = traces()
    process = box.start(f"mktemp; setsid sh -c 'trap \"\" TERM HUP; echo ready; {SLEEP}' & wait",
                        "--network", network)
    process.expect("ready")
    wait_until(lambda: process_states(SLEEPER), "it sleeps")
    process.signal(signal.SIGKILL)
    assert process.finish().status == -signal.SIGKILL
    wait_until(lambda: not any(map(process_states, (SLEEPER, "paddock-init", "paddock-gateway"))),
               "every process of the run is gone")
    assert traces() == before
    assert box.run("echo next").ok() == "next\n"


def test_orphans_are_reaped(box):
    box.run("orphan=$(sh -c 'sleep 0.05 >/dev/null & echo $!');"
            "while test -e /proc/$orphan; do sleep 0.02; done").ok()
