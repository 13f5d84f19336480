"""The virtual-machine tier, under emulation, with the kernel that tools/lib/guest.sh has unpacked."""

import json
import os
import shutil
from pathlib import Path

from testnet.layout import BIN, STATE, VM_PROGRAM

BOOT_LIMIT = 240  # seconds


def missing(files="9p"):
    """Why no such guest can be started here, or None."""
    if "PADDOCK_GUEST_KERNEL" not in os.environ:
        return "there is no guest kernel: tools/test fetches one where there is apt"
    if not shutil.which("qemu-system-x86_64"):
        return "QEMU is not installed"
    if files == "virtiofs" and not _unpacked("virtiofsd").exists():
        return "there is no virtiofsd: tools/test vm fetches one on Debian"
    return None if (BIN / VM_PROGRAM).exists() else "paddock-vm was not built"


def _unpacked(name):
    return Path(os.environ["PADDOCK_GUEST_KERNEL"], name)


def kernel():
    return next(_unpacked("boot").glob("vmlinuz-*"))


def install_virtiofsd(box):
    """Puts it on the box's PATH. It comes from a later Debian, and so brings its C library."""
    lib = shutil.copytree(_unpacked("virtiofsd"), box.claim("/opt/virtiofsd/lib"))
    script = f'#!/bin/sh\nexec {lib}/ld-linux-x86-64.so.2 --library-path {lib} {lib}/virtiofsd "$@"\n'
    box.env["PATH"] += f":{box.write('/opt/virtiofsd/bin/virtiofsd', script, mode=0o755).parent}"


def prepare(box, files="9p", **keys):
    """Returns the flags that put a run in a guest. `paddock vm setup` runs once in each test network."""
    section = {"kernel": str(kernel()), "accel": "tcg", "memory": "1G", "files": files, **keys}
    policy = box.write("~/vm.yaml", json.dumps({"version": 1, "vm": section}))
    images, kept = box.claim(box.state / "vm.1"), STATE / "vm.1"
    if kept.exists():
        box.state.chmod(0o700)
        shutil.copytree(kept, images, dirs_exist_ok=True)
    else:
        box.paddock("vm", "setup", "--policy", policy).ok()
        shutil.copytree(images, kept)
    return ("--vm", "--policy", str(policy))
