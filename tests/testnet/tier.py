"""The virtual-machine tier, under emulation, with the kernel that tools/lib/guest.sh has unpacked."""

import json
import os
import shutil
from pathlib import Path

from testnet.layout import BIN, VM_PROGRAM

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
    """Runs `paddock vm setup`, and returns the flags that put a run in a guest."""
    section = {"kernel": str(kernel()), "accel": "tcg", "memory": "1G", **keys}
    policy = box.write("~/vm.yaml", json.dumps({"version": 1, "vm": section}))
    box.paddock("vm", "setup", "--policy", policy).ok()
    return ("--vm", "--policy", str(policy))
