"""A second kernel, for what a test may not change in this machine's: an emulated QEMU guest with no network.

    with Guest(kernel, units) as guest:
        guest.run("id -u", user=True).ok()

`kernel` is an unpacked Debian linux-image package. The guest sees this machine's /usr and paddock's programs,
read-only; the rest of it is in memory. Its init is the real systemd, which knows only `units` (name -> text)
and starts those that end in .service or .socket.
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from testnet import layout
from testnet.process import Result, refuse_sanitizer_report

HANG_LIMIT = 300
MODULES = ("virtio_ring", "virtio", "virtio_pci_modern_dev", "virtio_pci_legacy_dev", "virtio_pci", "netfs",
           "fscache", "9pnet", "9pnet_virtio", "9p")
SHARES = {"usr": "/usr", "paddock": layout.BIN}

INIT = f"""#!/busybox sh
set -e
for module in {" ".join(MODULES)}; do /busybox insmod /$module.ko; done
/busybox mount -t tmpfs -o mode=755 root /new
/busybox cp -a /root/. /new
{"; ".join(f"/busybox mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 {tag} /new{path}"
           for tag, path in SHARES.items())}
export SYSTEMD_UNIT_PATH=/units SYSTEMD_GENERATOR_PATH=/none
exec /busybox switch_root /new /lib/systemd/systemd --unit=guest.target
"""

# Answers each line of JSON on the second serial port with another.
AGENT = """
import json, os, subprocess, tty
port = os.open("/dev/ttyS1", os.O_RDWR | os.O_NOCTTY)
tty.setraw(port)
replies = open(port, "w", closefd=False)
print("{}", file=replies, flush=True)
for line in open(port):
    done = subprocess.run(stdin=subprocess.DEVNULL, capture_output=True, text=True, **json.loads(line))
    print(json.dumps([done.returncode, done.stdout, done.stderr]), file=replies, flush=True)
"""


def _make_root(root, units):
    for name in (*SHARES.values(), "/dev", "/proc", "/sys", "/run", "/tmp", "/var/tmp", "/etc", "/units",
                 layout.HOME / "project", layout.ROOT_HOME / "project"):
        (root / os.path.relpath(name, "/")).mkdir(parents=True)
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    for name in ("passwd", "group", "nsswitch.conf", "hosts", "ld.so.cache"):
        shutil.copy(f"/etc/{name}", root / "etc")
    (root / "tmp").chmod(0o1777)
    (root / "agent.py").write_text(AGENT)

    units = {"agent.service": "[Service]\nOOMPolicy=continue\nExecStart=/usr/bin/python3 -IS /agent.py",
             **units}
    wanted = " ".join(name for name in units if name.endswith((".service", ".socket")))
    for name, text in {**units, "guest.target": f"Wants={wanted}"}.items():
        (root / "units" / name).write_text(f"[Unit]\nDefaultDependencies=no\n{text}\n")


def _make_initramfs(kernel, units, scratch):
    tree = scratch / "tree"
    _make_root(tree / "root", units)
    (tree / "new").mkdir()
    shutil.copy(shutil.which("busybox"), tree)
    for module in MODULES:
        shutil.copy(next(kernel.glob(f"**/{module}.ko")), tree)
    (tree / "init").write_text(INIT)
    (tree / "init").chmod(0o755)
    subprocess.run("find . | busybox cpio -o -H newc -R 0:0 > ../initramfs 2> /dev/null", shell=True,
                   cwd=tree, check=True)
    return scratch / "initramfs"


class Guest(contextlib.ExitStack):
    def __init__(self, kernel, units):
        super().__init__()
        layout.require_inside()
        with contextlib.ExitStack() as undo:
            self._boot(Path(kernel), units, undo)
            self.push(undo.pop_all())

    def _boot(self, kernel, units, undo):
        scratch = Path(undo.enter_context(tempfile.TemporaryDirectory()))
        self._console = scratch / "console"
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.settimeout(HANG_LIMIT)
            self._port = undo.enter_context(ours.makefile("rw"))
            qemu = undo.enter_context(subprocess.Popen([
                "qemu-system-x86_64", "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
                "-machine", "q35,accel=tcg", "-m", "768", "-nic", "none",
                "-kernel", next(kernel.glob("boot/vmlinuz-*")),
                "-initrd", _make_initramfs(kernel, units, scratch),
                "-append", "console=ttyS0 quiet panic=-1 mitigations=off systemd.log_target=console",
                "-serial", f"file:{self._console}",
                "-chardev", f"socket,id=agent,fd={theirs.fileno()}", "-serial", "chardev:agent",
                *(word for tag, path in SHARES.items() for word in (
                    "-virtfs", f"local,path={path},mount_tag={tag},security_model=none,readonly=on")),
            ], pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL))
        undo.callback(qemu.kill)
        self._receive()
        self.run(f"chown -R {layout.UID}:{layout.UID} {layout.HOME}").ok()

    def _receive(self):
        try:
            return json.loads(self._port.readline())
        except (TimeoutError, ValueError):
            raise AssertionError(f"the guest does not answer:\n{self._console.read_text()}") from None

    def run(self, script, user=False):
        """Runs a shell script in the project directory of root, or of the test user. Returns a Result."""
        home, uid = (layout.HOME, layout.UID) if user else (layout.ROOT_HOME, 0)
        env = {"PATH": layout.PATH, "HOME": str(home), "XDG_RUNTIME_DIR": f"/run/user/{uid}"}
        call = {"args": ["sh", "-c", script], "cwd": f"{home}/project", "env": env, "user": uid, "group": uid}
        print(json.dumps(call), file=self._port, flush=True)
        status, out, err = self._receive()
        refuse_sanitizer_report(out + err)
        return Result(call["args"], status, out.encode(), err.encode())
