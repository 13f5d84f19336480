"""paddock discard and paddock gc."""

import json
import os
import time

import pytest

from testnet import Terminal, snapshot


def waiting(box, *run):
    return sorted(each["path"] for each in json.loads(box.paddock("diff", "--json", *run).ok())["changes"])


def stored(box, pattern):
    return list((box.home / ".local/state/paddock").glob(pattern))


def grow_old(box):
    then = time.time() - 40 * 24 * 3600
    for path in stored(box, "runs/*") + stored(box, "runs/*/run.json") + stored(box, "repos/*/home*"):
        os.utime(path, (then, then))


def test_discard_needs_a_yes_and_leaves_the_tree_alone(box):
    box.write("../sibling/file", "kept")
    before = snapshot(box.work), snapshot(box.work.parent / "sibling")
    box.run("rm README.md; ln -s ../sibling out; mkdir -p a/b; chmod 0 a/b a", "--review").ok()
    box.paddock("discard").refused("--yes")
    assert "README.md" in waiting(box)
    box.paddock("discard", "--yes").ok()
    assert waiting(box) == [] and stored(box, "runs/*/layers") == []
    assert (snapshot(box.work), snapshot(box.work.parent / "sibling")) == before


def test_discard_asks_on_a_terminal(box):
    box.run("echo x > file", "--review").ok()
    terminal = Terminal(box)
    for answer, status, left in (("n", 1, ["file"]), ("y", 0, [])):
        terminal.enter("clear; paddock discard; echo status $?")
        terminal.expect("for good?")
        terminal.enter(answer)
        terminal.expect(f"status {status}")
        assert waiting(box) == left
        terminal.enter("clear; echo cleared-$((6 * 7))")
        terminal.expect("cleared-42")


@pytest.mark.parametrize("script, path, left", [
    ("echo x > d/a; echo x > d/e/b", "d/a", ["d/e/b"]),
    ("rm -r d", "d/e/b", ["d/a"]),
    ("rm -r d; mkdir d; echo x > d/a", "d/a", ["d/e", "d/e/b"]),
    ("rm -r d; echo x > d; echo x > new", "d", ["new"]),
])
def test_discard_by_path_keeps_the_rest(box, script, path, left):
    box.write("d/a", "a")
    box.write("d/e/b", "b")
    box.run(script, "--review").ok()
    box.paddock("discard", "--yes", "--", path).ok()
    assert waiting(box) == left


def test_a_running_review_is_not_discarded(box):
    run = box.start("echo x > file; echo ready; read x", "--review")
    run.expect("ready")
    box.paddock("discard", "--yes").refused("still running")
    run.send("\n")
    run.finish().ok()


def test_gc_frees_only_what_is_old_and_idle_and_applied(box):
    box.write("../sibling/file", "kept")
    box.write("~/.config/paddock/profiles/busy.yaml", "version: 1\n")
    box.run(f"ln -s {box.work.parent}/sibling ~/out; cd; mkdir -p {'d/' * 600}; chmod 0 d",
            "--name", "idle").ok()
    box.run("echo x > file", "--review", "--name", "work").ok()
    busy = box.start("echo ready; read x", "--profile", "busy", "--name", "busy")
    busy.expect("ready")
    assert "Freed 0 runs and 0 private homes" in box.paddock("gc").ok()

    grow_old(box)
    assert "Would free 1 run and 1 private home" in box.paddock("gc", "--dry-run").ok()
    assert len(stored(box, "runs/*")) == 3
    said = box.paddock("gc").ok()
    assert "Freed 1 run and 1 private home" in said and "not applied" in said
    assert [path.name for path in stored(box, "repos/*/home*") if path.is_dir()] == ["home.busy"]
    assert waiting(box, "work") == ["file"] and (box.work.parent / "sibling/file").read_text() == "kept"

    box.paddock("gc", "--unapplied").ok()
    assert len(stored(box, "runs/*")) == 1
    busy.send("\n")
    busy.finish().ok()
    assert "Freed 1 run and 1 private home" in box.paddock("gc", "--older-than", "0").ok()
    assert box.run("ls -A ~ | grep -cx d").out == "0\n"
    box.paddock("gc", "--older-than", "soon").refused("number of days")


def test_gc_frees_what_only_served_old_runs(box):
    box.run("echo inert > .envrc", "--review").ok()
    box.paddock("apply", "--guarded").ok()
    [home] = stored(box, "repos/*/home")
    old = [box.write(f"{home}:seeds/record"), box.write(box.state / "listings/old")]
    old += stored(box, "accepted/*")
    fresh = [box.write(box.state / name) for name in ("listings/fresh", "accepted/fresh")]
    grow_old(box)
    for path in old:
        os.utime(path, (0, 0))
    box.paddock("gc", "--dry-run").ok()
    assert [path.exists() for path in old] == [True] * 3
    box.paddock("gc").ok()
    assert not any(path.exists() for path in old) and all(path.exists() for path in fresh)
