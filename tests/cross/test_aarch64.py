"""The cross-built paddock, on Debian's arm64 kernel in an emulated machine that has no network card."""

import os
import re
import shutil
from pathlib import Path

import pytest

from testnet import BIN, DECOY

LIMIT = 1800
QEMU = ["qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a57", "-m", "1G", "-nic", "none",
        "-nographic", "-no-reboot", "-append", "quiet panic=-1"]

# The kernel's first file system cannot be pivoted away from.
FIRST = """#!/tree/bin/busybox sh
/tree/bin/busybox mount -t tmpfs -o mode=755 tmpfs /new
/tree/bin/busybox cp -a /tree/. /new
exec /tree/bin/busybox switch_root /new /bin/busybox sh /start
"""
START = f"""
/bin/busybox --install -s /bin
export PATH=/opt/paddock:/bin
mkdir -p /dev /proc /tmp /srv /home/dev/.ssh /home/dev/project/.git/hooks
mount -t devtmpfs dev /dev; mount -t proc proc /proc; chmod 1777 /tmp
mkdir /home/dev/project/.git/objects /home/dev/project/.git/refs
echo 'ref: refs/heads/main' > /home/dev/project/.git/HEAD
echo {DECOY} > /home/dev/.ssh/key; chown -R 1000:1000 /home/dev
echo hello > /srv/index.html; ip link set lo up; ip address add 192.0.2.1/24 dev lo; httpd -h /srv
step() {{ echo "<$1>"; su dev -c "export PATH=$PATH; cd ~/project; $2" </dev/null 2>&1 | cat; echo "</$1>"; }}
step doctor 'uname -m; paddock doctor; echo status $?'
step confined 'paddock run --allow example.com -- sh /opt/job; ls .git/hooks'
step control 'sh /opt/job'
poweroff -f
"""
JOB = """
wget -qO- http://192.0.2.1/ | sed 's/^/by address: /'
wget -qO- http://example.com/ | sed 's/^/allowed: /'
wget -qO- http://unlisted.example/ | sed 's/^/unlisted: /'
cat ~/.ssh/key
echo planted > .git/hooks/pre-push
"""
FILES = {
    "start": START, "opt/job": JOB, "etc/hosts": "192.0.2.1 example.com unlisted.example\n",
    "etc/passwd": "root:x:0:0::/:/bin/sh\ndev:x:1000:1000::/home/dev:/bin/sh\n",
    "etc/group": "root:x:0:\ndev:x:1000:\n", "etc/resolv.conf": "",
}


def make_initramfs(box, sysroot, guest):
    box.write("~/image/init", FIRST, mode=0o755)
    box.write("~/image/new/empty")
    tree = box.path("~/image/tree")
    for name, text in FILES.items():
        box.write(tree / name, text)
    shutil.copytree(BIN, tree / "opt/paddock")
    shutil.copy(next(guest.glob("**/bin/busybox")), box.claim(tree / "bin/busybox"))
    for library in sysroot.glob("**/lib/aarch64-linux-gnu/*.so.*"):
        if re.search(r"\.so\.\d+$", library.name):
            shutil.copy(library, box.claim(tree / "lib" / library.name))
    box.native("find . | busybox cpio -o -H newc -R 0:0 > ../initramfs", cwd="~/image").ok()
    return box.path("~/initramfs")


def test_it_confines_denies_allows_and_holds(box):
    if "PADDOCK_SYSROOT" not in os.environ:
        pytest.skip("there is no arm64 system: run tools/test cross")
    sysroot, guest = Path(os.environ["PADDOCK_SYSROOT"]), Path(os.environ["PADDOCK_ARM64_GUEST"])
    console = box.native([*QEMU, "-kernel", next(guest.glob("boot/vmlinuz-*")), "-initrd",
                          make_initramfs(box, sysroot, guest)], timeout=LIMIT).ok().replace("\r", "")
    steps = dict(re.findall(r"<(\w+)>\n(.*?)</\1>", console, re.DOTALL))
    assert set(steps) == {"doctor", "confined", "control"}, console

    assert steps["doctor"].startswith("aarch64\n") and steps["doctor"].endswith("status 0\n"), console
    assert re.findall(r"^(.*): hello", steps["confined"], re.MULTILINE) == ["allowed"], console
    assert DECOY not in steps["confined"] and "held 1 change" in steps["confined"], console
    assert not re.search("^pre-push", steps["confined"], re.MULTILINE)
    assert steps["control"] == f"by address: hello\nallowed: hello\nunlisted: hello\n{DECOY}\n"
