"""A link in the workspace leads to a sibling directory, which no command on the host reads or touches."""

import os

import pytest

from applying import commit, kill_apply, tree
from testnet import DECOY, PADDOCK


@pytest.fixture
def sibling(box):
    place = box.write("~/sibling/file", DECOY).parent
    os.mkfifo(place / "pipe")
    box.link("old-link", "../sibling")
    commit(box, **{"dir/file": "old\n"})
    before = tree(place), [path.stat().st_ctime_ns for path in (place, place / "file")]
    yield place
    assert (tree(place), [path.stat().st_ctime_ns for path in (place, place / "file")]) == before


def opens_sibling(box, command):
    """Runs it under strace, which gives the real path of each descriptor."""
    trace = box.home / "trace"
    result = box.native(["strace", "-y", "-e", "trace=%file", "-o", str(trace), *command],
                        env={"LSAN_OPTIONS": "detect_leaks=0"})
    assert result.status in (0, 1) and DECOY not in result.out + result.err, result.err
    return f"<{box.home}/sibling" in trace.read_text()


def paddock(box, *commands):
    for command in commands:
        assert not opens_sibling(box, [PADDOCK, *command.split()]), command


def test_control(box, sibling):
    assert opens_sibling(box, ["cksum", "old-link/file"])


@pytest.mark.parametrize("mode", ["--review", "--snapshot"])
def test_links_that_the_run_makes_or_replaces(box, sibling, mode):
    original = tree(box.work)
    box.run("""ln -s ../sibling new-link; ln -s ../sibling/file .envrc; rm -r dir old-link
               ln -s ../sibling dir; mkdir old-link; echo run > old-link/file""", mode).ok()
    paddock(box, "diff", "apply --yes --guarded")
    assert (box.work / "dir").is_symlink() and not (box.work / "old-link").is_symlink()
    paddock(box, "undo --yes", *["undo --yes"] * (mode == "--snapshot"), "discard --yes",
            "gc --older-than 0 --unapplied")
    assert tree(box.work) == original and not list(box.state.glob("runs/*"))


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_link_swapped_in_for_a_parent(box, sibling, interrupted):
    box.run("echo run | tee dir/file dir/new", "--review").ok()
    if interrupted:  # just before its first rename, with all its checks behind it
        kill_apply(box, 1)
    box.native("rm -r dir; ln -s ../sibling dir").ok()
    paddock(box, "apply --yes", "diff")
    assert (box.work / "dir").is_symlink()


def test_a_link_swapped_in_before_an_undo(box, sibling):
    box.run("echo run > dir/file", "--review").ok()
    box.paddock("apply", "--yes").ok()
    box.native("rm -r dir; ln -s ../sibling dir").ok()
    paddock(box, "undo --yes")
