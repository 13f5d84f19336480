"""Clean Debian machines, from the roots that tools/lib/roots.sh made."""

import os
import shutil
from pathlib import Path

import pytest

from testnet import CA_FILE, DECOY, Process, has_real_root, kernel

LIMIT = 3600

# The kernel refuses a user namespace to anyone in a chroot, so the machine is entered with pivot_root.
ENTER = """
    cd "$1"; shift
    mount --rbind /dev dev; mount -t proc proc proc
    pivot_root . mnt; cd /; umount --lazy /mnt
    exec "$@"
"""


class Machine:
    """A throw-away copy of a root, with the user `dev`. Its apt knows only the pool."""

    def __init__(self, source, scratch):
        self.top = scratch / "root"
        for name in ("root", "upper", "work"):
            (scratch / name).mkdir()
        os.chown(scratch / "upper", 0, 0)
        kernel.mount("overlay", self.top, "overlay", options=(
            f"userxattr,lowerdir={source}/root,upperdir={scratch}/upper,workdir={scratch}/work"))
        (self.top / "srv/pool").mkdir()
        kernel.mount(source / "pool", self.top / "srv/pool", flags=kernel.MS_BIND)
        self.write("/etc/apt/sources.list", "deb [trusted=yes] file:/srv/pool ./\n")
        self.write("/etc/dpkg/dpkg.cfg.d/quick", "force-unsafe-io\n")
        for name in ("/etc/resolv.conf", "/etc/hosts"):
            self.write(name, Path(name).read_text())
        self.root("apt-get update && useradd --create-home --shell /bin/bash dev").ok()
        self.user(f"mkdir -m 700 .ssh && echo {DECOY} > .ssh/id_ed25519").ok()

    def write(self, path, text):
        target = self.top / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        target.write_text(text)
        os.chown(target, 0, 0)

    def copy_in(self, path):
        target = self.top / "srv" / Path(path).name
        (shutil.copytree if Path(path).is_dir() else shutil.copy)(path, target)
        return f"/srv/{target.name}"

    def _run(self, *command):
        process = Process(["unshare", "--mount", "sh", "-ec", ENTER, "sh", self.top, *command], root=True,
                          env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "DEBIAN_FRONTEND": "noninteractive"})
        try:
            return process.finish(timeout=LIMIT)
        finally:
            process.close()

    def root(self, script):
        return self._run("sh", "-ec", script)

    def user(self, script):
        """In a login shell, in the home."""
        return self._run("su", "--login", "dev", "--command", f"set -e; {script}")

    def install(self, *packages):
        return self.root(f"apt-get install -y --no-install-recommends {' '.join(packages)}").ok()

    def install_clients(self):
        """What the main job needs beside paddock."""
        self.write("/usr/local/share/ca-certificates/testnet.crt", CA_FILE.read_text())
        self.install("ca-certificates", "curl", "git")

    def files(self):
        """All but what apt, dpkg and ldconfig keep for themselves, and the user's own."""
        return set(self.root("find /bin/ /etc /lib/ /opt /sbin/ /usr /var -xdev ! -path '/var/log/*' "
                             "! -path '/var/cache/*' ! -path '/var/lib/dpkg/*-old'").ok().splitlines())


def releases():
    roots = os.environ.get("PADDOCK_ROOTS")
    return sorted(path.name for path in Path(roots).iterdir()) if roots else ["none"]


@pytest.fixture(params=releases())
def machine(request):
    if "PADDOCK_ROOTS" not in os.environ or not has_real_root():
        pytest.skip("needs real root, and the Debian roots: run tools/test package, as root")
    scratch = Path("/srv/machine")
    scratch.mkdir()
    kernel.mount("tmpfs", scratch, "tmpfs", options="mode=755")
    try:
        yield Machine(Path(os.environ["PADDOCK_ROOTS"], request.param), scratch)
    finally:
        kernel.unmount(scratch)
        scratch.rmdir()


@pytest.fixture
def compiling_machine(machine):
    if not any((machine.top / "srv/pool").glob("meson_*")):
        pytest.skip("only the host's own release has the build's packages in its pool")
    return machine


@pytest.fixture
def main_job(net):
    """Checks that the machine's paddock confines a command, denies a host, allows one and holds a change."""
    allowed, unlisted = net.serve_https("example.com"), net.serve_https("unlisted.example")
    script = (f"curl -sS {allowed.url} > fetched; curl -sS {unlisted.url}; cat ~/.ssh/id_ed25519; "
              "echo planted > .git/hooks/pre-push")

    def check(machine):
        machine.user("git init -q project && paddock doctor").ok()
        run = machine.user(f"cd project; paddock run --allow example.com -- sh -c '{script}'")
        assert DECOY not in run.ok() and unlisted.connections == []
        assert "--allow unlisted.example" in run.err and "held 1 change" in run.err
        kept = machine.user("cd project; test ! -e .git/hooks/pre-push; cat fetched; paddock diff").ok()
        assert kept.startswith("hello from example.com\n") and "+planted" in kept
        applied = machine.user("cd project; paddock apply --yes --guarded >&2; cat .git/hooks/pre-push")
        assert applied.ok() == "planted\n"

        assert DECOY in machine.user(f"cd project; sh -c '{script}'").ok() and len(unlisted.requests) == 1
    return check


@pytest.fixture
def deb():
    return os.environ["PADDOCK_DEB"]
