"""On a full disk, nothing that is guarded stays in the host's sight, and no change is lost."""

import pytest

from disks import SmallDisk
from leftovers import left_behind
from testnet import snapshot

CAUSE = "No space left on device"


@pytest.mark.parametrize("unit", ["pages", "inodes"])
@pytest.mark.parametrize("place", ["~/.local", "~"], ids=["state", "home"])
def test_a_guarded_file_does_not_stay_because_it_cannot_be_held(box, place, unit):
    """A workload can fill the disk itself, just before it plants the file."""
    disk = SmallDisk(box, place)
    run = box.start("echo planted > draft; echo ready; read line; mv draft .envrc; exec sleep 1000")
    run.expect("ready\n")
    disk.leave(0, unit)
    result = run.finish(b"\n")
    assert CAUSE in result.err and "renamed to .envrc.paddock-held" in result.err
    assert not box.path(".envrc").exists() and box.path(".envrc.paddock-held").read_text() == "planted\n"
    disk.empty()
    box.run("true").ok()
    assert not left_behind(box)


@pytest.mark.parametrize("guarded, below", [(".husky", "/pre-push"), ("x" * 240 + ".guarded", "")],
                         ids=["directory", "long name"])
def test_it_is_the_guarded_name_that_changes(box, guarded, below):
    disk = SmallDisk(box, "~/.local")
    box.policy(files={"guard": ["*.guarded"]})
    run = box.start(f"[ '{below}' ] && mkdir draft; echo planted > draft{below}; echo ready; read line; "
                    f"mv draft {guarded}; exec sleep 1000")
    run.expect("ready\n")
    disk.leave(0, "inodes")
    assert CAUSE in run.finish(b"\n").err and not box.path(guarded).exists()
    assert box.path(f"{guarded[:200]}.paddock-held{below}").read_text() == "planted\n"


@pytest.mark.parametrize("unit", ["pages", "inodes"])
def test_an_edit_of_a_guarded_file_waits_for_room(box, unit):
    disk = SmallDisk(box, "~/.local")
    box.write(".envrc", "the user's\n")
    run = box.start("echo edited > .envrc; echo ready; read line")
    run.expect("ready\n")
    disk.leave(0, unit)
    assert CAUSE in run.finish(b"\n").err and box.path(".envrc").read_text() == "the user's\n"
    disk.empty()
    assert "+edited" in box.paddock("diff").ok()


@pytest.mark.parametrize("unit", ["pages", "inodes"])
def test_an_apply_that_finds_no_room_can_be_finished_later(box, unit):
    disk = SmallDisk(box, ".")
    before = snapshot(box.work)
    work = "for n in 1 2 3 4; do mkdir d$n; seq 3000 > d$n/file; done; echo more >> README.md"
    box.run(work, "--review").ok()
    for room in range(100):
        disk.leave(room, unit)
        result = box.paddock("apply", "--yes")
        if result.status == 0:
            break
        assert CAUSE in result.err and (snapshot(box.work) == before or "is unfinished" in result.err), result
    disk.empty()
    assert room > 0 and box.native("cat d?/file README.md | wc -l").ok() == "12002\n"
    assert not left_behind(box)
