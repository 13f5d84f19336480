"""The process tier's own tests on the guest's kernel, all in one boot. Debian 12's has Landlock 2.

tests/slow/test_cgroups.py has the limits.
"""

import contextlib
import json
import re
import shlex
from pathlib import Path

import pytest

from testnet import BIN, UID, Box, tier

CHECKOUT = Path(__file__).parents[2]
LIMIT = 7200
NFTABLES = ["nf_tables", "nft_chain_nat", "nft_redir"]

# Before Linux 6.6, a tmpfs cannot hold a review's layer.
MAKE_HOMES = """truncate -s 1G /tmp/disk; mkfs.ext4 -q /tmp/disk; mkdir /tmp/disk.d
    mount -o loop /tmp/disk /tmp/disk.d"""

WHOLE = ["test_isolation.py", "test_system_calls.py", "test_doctor.py"]
SAMPLED = ["test_checks.py", "test_exec.py", "test_files.py", "test_guards.py", "test_hide.py",
           "test_history.py", "test_links.py", "test_masks.py", "test_network_denials.py",
           "test_network_dns.py", "test_network_ports.py", "test_process.py", "test_replaced_files.py",
           "test_review.py", "test_review_rename.py", "test_clone.py", "test_undo.py",
           "test_root.py", "test_secrets.py", "guards/test_copies.py", "guards/test_new_paths.py"]
WITHOUT_NFTABLES = ["test_network_denials.py::test_tls_gets_an_alert",
                    "test_network_denials.py::test_the_flag_in_the_summary_is_the_cure[example.com-80]",
                    "test_secrets.py::test_each_secret_goes_only_to_its_own_host_over_tls"]


def module_files(name):
    """Its own, after those that it depends on."""
    for path in tier.kernel().parents[1].glob(f"**/{name}.ko"):
        needed = re.search(rb"depends=([\w,-]*)", path.read_bytes())[1].decode()
        for other in filter(None, needed.split(",")):
            yield from module_files(other)
        yield path


class Machine:
    def __init__(self, box):
        self.box = box
        flags = tier.prepare(box, root=True, memory="2G")
        run = box.start("echo ready; cat", *flags, "--read", CHECKOUT, "--read", tier.kernel().parents[1])
        run.expect("ready", tier.BOOT_LIMIT)
        self.load(["crc32c_generic", "loop", "ext4"])
        self.as_root(MAKE_HOMES).ok()

    def as_root(self, script):
        return self.box.paddock("exec", "--", "sh", "-ec", script, timeout=LIMIT)

    def as_user(self, script, preparation=""):
        """With nothing in sight of the sandbox that holds the guest."""
        inner = f"""{preparation}
            mount -t tmpfs none /.paddock; mount -t tmpfs -o uid={UID},mode=700 none /home/testnet
            mkdir /home/testnet/project; cd /home/testnet/project; chown {UID} .
            exec setpriv --reuid {UID} --regid {UID} --clear-groups env -i HOME=/home/testnet \\
                PATH={BIN}:/usr/bin sh -c {shlex.quote(script)}"""
        return self.as_root(shlex.join(["unshare", "--mount", "sh", "-ec", inner]))

    def pytest(self, names, *options):
        """Returns how many passed."""
        homes = self.as_root("cd $(mktemp -d -p /tmp/disk.d); chmod 755 .; pwd").ok().strip()
        command = ["/usr/bin/python3", "tests/testnet", "--bin", str(BIN), "--homes", homes,
                   "--env", "PADDOCK_HANG_LIMIT=300",
                   "python3", "-m", "pytest", "-v", *options, *(f"tests/e2e/{name}" for name in names)]
        result = self.as_root(f"cd {CHECKOUT}; {shlex.join(command)}")
        print(result.out)
        return int(re.search(r"(\d+) passed", result.ok())[1])

    def lacks(self):
        """The names of the checks that `paddock doctor` finds fault with."""
        checks = json.loads(self.as_user("paddock doctor --json").out)["checks"]
        return {check["name"] for check in checks if not check["ok"]}

    @contextlib.contextmanager
    def setting(self, name, value):
        before = self.as_root(f"cat /proc/sys/{name}; echo {value} > /proc/sys/{name}").ok().strip()
        try:
            yield
        finally:
            self.as_root(f"echo {before} > /proc/sys/{name}").ok()

    def load(self, modules):
        files = dict.fromkeys(path for name in modules for path in module_files(name))
        lines = [f"test -d /sys/module/{path.stem} || busybox insmod {path}" for path in files]
        self.as_root("\n".join(lines)).ok()


@pytest.fixture(scope="module")
def machine():
    if tier.missing():
        pytest.skip(tier.missing())
    with Box() as box:
        yield Machine(box)


@pytest.mark.parametrize("name, cure", [("user/max_user_namespaces", "user.max_user_namespaces"),
                                        ("kernel/unprivileged_userns_clone", "unprivileged_userns_clone=1")])
def test_without_user_namespaces_nothing_starts(machine, name, cure):
    run = "paddock run --network none -- echo ran"
    with machine.setting(name, 0):
        machine.as_user(run).refused("switched off", cure)
        doctor = machine.as_user("paddock doctor")
        assert doctor.status == 1 and cure in doctor.out
    assert machine.as_user(run).ok() == "ran\n"


@pytest.mark.parametrize("times", ["noatime", "strictatime,nodiratime"])
def test_the_hosts_proc_may_keep_other_times(machine, times):
    """Only real root can change that, so it is tested here."""
    result = machine.as_user("paddock run --network none -- findmnt -no OPTIONS /proc",
                             f"mount -o remount,bind,{times} none /proc")
    assert times.split(",")[-1] in result.ok() and "relatime" not in result.out


# This comes before any test that loads it.
def test_without_nftables_the_common_ports_are_captured(machine):
    assert "ports" in machine.lacks()
    assert machine.pytest(WITHOUT_NFTABLES) == len(WITHOUT_NFTABLES)
    machine.load(NFTABLES)
    assert "ports" not in machine.lacks()


def test_the_boundary(machine):
    machine.load(NFTABLES)
    assert machine.pytest(WHOLE) > 30


def test_every_eighth_of_the_rest(machine):
    machine.load(NFTABLES)
    assert machine.pytest(SAMPLED, "--share-of=0/8") > 40
