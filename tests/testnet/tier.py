"""The virtual-machine tier, under emulation, with the kernel that tools/lib/guest.sh has unpacked."""

import json
import os
import shutil
from pathlib import Path

from testnet.layout import BIN, STATE, VM_PROGRAM

BOOT_LIMIT = 240  # seconds


def missing():
    """Why no guest can be started here, or None."""
    if "PADDOCK_GUEST_KERNEL" not in os.environ:
        return "there is no guest kernel: tools/test fetches one where there is apt"
    if not shutil.which("qemu-system-x86_64"):
        return "QEMU is not installed"
    return None if (BIN / VM_PROGRAM).exists() else "paddock-vm was not built"


def kernel():
    return next(Path(os.environ["PADDOCK_GUEST_KERNEL"]).glob("boot/vmlinuz-*"))


def prepare(box, **keys):
    """Returns the flags that put a run in a guest. `paddock vm setup` runs once in each test network."""
    section = {"kernel": str(kernel()), "accel": "tcg", "memory": "1G", **keys}
    policy = box.write("~/vm.yaml", json.dumps({"version": 1, "vm": section}))
    images, kept = box.claim(box.state / "vm.1"), STATE / "vm.1"
    if kept.exists():
        box.state.chmod(0o700)
        shutil.copytree(kept, images)
    else:
        box.paddock("vm", "setup", "--policy", policy).ok()
        shutil.copytree(images, kept)
    return ("--vm", "--policy", str(policy))
