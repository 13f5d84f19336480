"""What a killed run left behind is held before anything trusts it."""

import os
import signal

import pytest

from holding import gone, held, sentry_of
from testnet import snapshot, wait_until


def crash(box, whole_machine):
    """The supervisor is stopped while the files are planted, and then killed."""
    process = box.start(f"touch .exrc; {gone('.exrc')}; echo ready; read line;"
                        "mkdir .vscode; echo x > .vscode/tasks.json; echo 'version: 9' > paddock.yaml;"
                        "echo planted; read line")
    process.expect("ready\n")
    sentry = sentry_of(process)
    os.kill(process.pid, signal.SIGSTOP)
    process.send("\n")
    process.expect("planted\n")
    assert box.path("paddock.yaml").exists()
    for pid in [sentry] * whole_machine + [process.pid]:
        os.kill(pid, signal.SIGKILL)
    process.finish()


def test_a_kill_is_swept_after_at_once_and_told_of_later(box):
    before = snapshot(box.work)
    crash(box, whole_machine=False)
    wait_until(lambda: next(box.state.glob("unsettled/*")).read_bytes().startswith(b"paddock-swept"),
               "the sweep")
    assert snapshot(box.work) == before
    box.write(".envrc", "made by the user since\n")
    assert "did not end in good order" in box.run("true").err
    assert box.path(".envrc").exists() and box.run("true").err == ""


@pytest.mark.parametrize("command", [["run", "--", "true"], ["diff"]], ids=["run", "diff"])
def test_the_next_command_sweeps_after_a_loss_of_power(box, command):
    box.write(".envrc", "the user's\n")
    before = snapshot(box.work)
    crash(box, whole_machine=True)
    result = box.paddock(*command)
    result.ok()
    assert "did not end in good order" in result.err and snapshot(box.work) == before
    assert set(held(box)) == {".exrc", ".vscode/tasks.json", "paddock.yaml"}


def test_a_damaged_record_takes_nothing_and_is_told_of(box):
    box.write(".envrc", "the user's\n")
    crash(box, whole_machine=True)
    box.path("paddock.yaml").unlink()
    record = next(box.state.glob("unsettled/*"))
    os.truncate(record, record.stat().st_size - 5)
    assert "cannot be swept" in box.run("true").err and box.path(".envrc").exists()
