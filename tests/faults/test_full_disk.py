"""The disk of the state, of the workspace, or of both, runs out of pages or of inodes."""

import pytest

from disks import SmallDisk
from sweeping import sweep

CAUSE = "No space left on device"
LOG_PAGES = 128


@pytest.mark.parametrize("unit", ["pages", "inodes"])
@pytest.mark.parametrize("place", ["~/.local", "~"], ids=["state", "home"])
def test_the_disk_fills_at_each_point_of_a_run(box, net, scene_kind, place, unit):
    def strike(room):
        disk.leave(room, unit)
        result = scene.play()
        disk.empty()
        return result, f"room for {room} {unit}"

    disk = SmallDisk(box, place)
    scene = scene_kind(box, net)
    scene.minds_writes = False
    scene.rehearse()
    scene.play()
    needed = disk.used(unit)
    scene.reset()
    needed -= disk.used(unit)

    # The log's reserve is claimed in one step, and given back at the end.
    rooms = {*range(needed + 8), *(range(LOG_PAGES, LOG_PAGES + needed + 8) if unit == "pages" else ())}
    sweep(scene, sorted(rooms), strike, CAUSE, runs_again=True)
