"""File systems that are small enough to fill."""

import os
import shutil

from testnet import kernel

PAGE = 4096


class SmallDisk:
    """A tmpfs that takes a directory's place, and its content."""

    def __init__(self, box, directory):
        self.path = box.path(directory)
        self.path.mkdir(parents=True, exist_ok=True)
        content = self.path.rename(self.path.with_name("moving"))
        self.path.mkdir()
        kernel.mount("none", self.path, "tmpfs", options="size=8m,nr_inodes=4096,mode=0700")
        box.callback(kernel.unmount, self.path)
        shutil.copytree(content, self.path, symlinks=True, dirs_exist_ok=True)
        shutil.rmtree(content)

    def _resize(self, **limits):
        options = ",".join(f"{name}={value}" for name, value in limits.items())
        kernel.mount("none", self.path, None, kernel.MS_REMOUNT, options)

    def used(self, unit):
        now = os.statvfs(self.path)
        return now.f_blocks - now.f_bfree if unit == "pages" else now.f_files - now.f_ffree

    def leave(self, room, unit):
        """Room for so many more pages, or inodes."""
        limit = self.used(unit) + room
        self._resize(size=max(limit * PAGE, 1)) if unit == "pages" else self._resize(nr_inodes=limit)

    def fill(self):
        self.leave(0, "pages")

    def empty(self):
        self._resize(size="8m", nr_inodes=4096)
