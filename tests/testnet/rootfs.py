"""Builds the test network's file system.

It is made from an allowlist, so the machine's homes, sockets and keys are absent wherever they are.
"""

import os
import shutil
import stat
from pathlib import Path

from testnet import kernel, layout

SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "sys")
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
DEVICE_LINKS = {
    "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx",
}

# Settings that would make a result depend on the machine, or that may hold its credentials.
ETC_LEFT_OUT = {
    "apt", "claude-code", "codex", "conda", "environment", "gitconfig", "ld.so.preload", "npmrc", "paddock",
    "pip.conf", "profile.d", "ssh", "subgid", "subuid", "tmux.conf",
}
BLANKED = ("usr/etc/npmrc", "usr/local/etc/npmrc")
ETC_FILES = {
    "blank": "",
    "conda/.condarc": "channel_alias: https://conda.testnet.example\n",
    "passwd": (f"root:x:0:0::{layout.ROOT_HOME}:/bin/sh\n"
               f"{layout.USER}:x:{layout.UID}:{layout.UID}::{layout.HOME}:/bin/sh\n"
               "nobody:x:65534:65534::/nonexistent:/bin/false\n"),
    "group": f"root:x:0:\n{layout.USER}:x:{layout.UID}:\nnogroup:x:65534:\n",
    "hostname": "testnet\n",
    "hosts": "127.0.0.1 localhost testnet\n::1 localhost\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n",
    "resolv.conf": f"nameserver {layout.RESOLVER_ADDRESS}\n",
}


def _bind(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if not target.exists():
        target.mkdir() if os.path.isdir(source) else target.touch()
    kernel.mount(source, target, flags=kernel.MS_BIND | kernel.MS_REC)


def _share(source, target):
    _bind(source, target)
    kernel.make_read_only(target)


def _copy_public(source, target, left_out=()):
    """Copies what everyone may read."""
    target.mkdir()
    for entry in os.scandir(source):
        if entry.name in left_out:
            continue
        mode = entry.stat(follow_symlinks=False).st_mode
        if stat.S_ISLNK(mode):
            os.symlink(os.readlink(entry), target / entry.name)
        elif stat.S_ISDIR(mode) and mode & stat.S_IROTH and mode & stat.S_IXOTH:
            _copy_public(entry, target / entry.name)
        elif stat.S_ISREG(mode) and mode & stat.S_IROTH:
            shutil.copyfile(entry, target / entry.name)
            os.chmod(target / entry.name, mode & 0o755)


def _make_etc(etc):
    _copy_public("/etc", etc, ETC_LEFT_OUT | set(ETC_FILES))
    for name, text in ETC_FILES.items():
        (etc / name).parent.mkdir(exist_ok=True)
        (etc / name).write_text(text)
    certs = etc / "ssl/certs"
    if certs.is_symlink():
        certs.unlink()
    shutil.rmtree(certs, ignore_errors=True)
    certs.mkdir(parents=True)


def _make_dev(dev):
    for name in DEVICES:
        _bind(f"/dev/{name}", dev / name)
    for name, target in DEVICE_LINKS.items():
        (dev / name).symlink_to(target)
    (dev / "pts").mkdir()
    kernel.mount("devpts", dev / "pts", "devpts", options="newinstance,ptmxmode=0666,mode=0620")


def _make_writable_places(root):
    for name in ("tmp", "var/tmp", "dev/shm"):
        (root / name).mkdir(parents=True)
        kernel.mount("tmpfs", root / name, "tmpfs", options="mode=1777")
    for name in ("home", "run", "srv"):
        (root / name).mkdir()
    (root / "var/run").symlink_to("../run")
    (root / layout.STATE.relative_to("/")).mkdir()


def enter(programs, shared, homes=None):
    """Replaces this mount namespace's root. `programs` are copied to BIN, `shared` paths bound in place."""
    kernel.mount(None, "/", flags=kernel.MS_REC | kernel.MS_PRIVATE)
    # The new root is put together over /tmp, so anything that may be under there is opened first.
    opened = {path: f"/proc/self/fd/{os.open(path, os.O_PATH)}"
              for path in (*programs, *shared, homes) if path}
    root = Path("/tmp")
    kernel.mount("tmpfs", root, "tmpfs", options="mode=755")

    for name in SYSTEM:
        source = Path("/", name)
        if source.is_symlink():
            (root / name).symlink_to(os.readlink(source))
        elif source.is_dir():
            _share(source, root / name)
    _make_etc(root / "etc")
    for name in BLANKED:
        if (root / name).is_file():
            _share(root / "etc/blank", root / name)
    _make_dev(root / "dev")
    _make_writable_places(root)
    if homes:
        _bind(opened[homes], root / "home")
    (root / "proc").mkdir()
    kernel.mount("proc", root / "proc", "proc", kernel.times_like("/proc"))

    bin_dir = root / layout.BIN.relative_to("/")
    bin_dir.mkdir(parents=True)
    for path in programs:
        shutil.copyfile(opened[path], bin_dir / path.name)
        (bin_dir / path.name).chmod(0o755)
    for path in sorted(shared):
        _share(opened[path], root / path.relative_to("/"))
    kernel.replace_root(root)
