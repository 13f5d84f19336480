"""`limits` on memory, processes and CPUs, enforced by a guest's kernel and delegated by its systemd."""

import json
import os
import shlex

import pytest

from testnet import UID, wait_until
from testnet.guest import Guest

UNITS = {
    "dbus.socket": "[Socket]\nListenStream=/run/dbus/system_bus_socket",
    "dbus.service": "[Service]\n"
                    "ExecStartPre=/bin/sh -c 'echo messagebus:x:99:99::/:/bin/false >> /etc/passwd'\n"
                    "ExecStart=/usr/bin/dbus-daemon --system --address=systemd: --nofork --nopidfile "
                    "--systemd-activation",
    f"user@{UID}.service": f"[Service]\nUser={UID}\nDelegate=pids memory cpu\nType=notify\nSlice=-.slice\n"
                           f"RuntimeDirectory=user/{UID}\nEnvironment=XDG_RUNTIME_DIR=/run/user/{UID}\n"
                           "UnsetEnvironment=SYSTEMD_UNIT_PATH\nTimeoutStartSec=infinity\n"
                           "ExecStart=/lib/systemd/systemd --user --unit=dbus.socket",
}
HOG = "dd if=/dev/zero of=/dev/null bs=100M count=1 status=none"
FORKS = "for i in $(seq 12); do sleep 60 & done"


@pytest.fixture(scope="module")
def guest():
    if "PADDOCK_GUEST_KERNEL" not in os.environ:
        pytest.skip("there is no kernel for the guest: run tools/test slow, on Debian")
    with Guest(os.environ["PADDOCK_GUEST_KERNEL"], UNITS) as made:
        wait_until(lambda: made.run("busctl --user status org.freedesktop.systemd1", user=True).status == 0,
                   "the user's systemd answers", timeout=200)
        yield made


def limited(script, *flags, **limits):
    policy = json.dumps({"version": 1, "limits": limits})
    return (f"echo '{policy}' > ~/limits.yaml && paddock run --network none --policy ~/limits.yaml "
            + shlex.join([*flags, "--", "sh", "-c", script]))


@pytest.mark.parametrize("user", [True, False], ids=["user", "root"])
def test_memory(guest, user):
    guest.run(limited(HOG, memory="200M"), user).ok()
    result = guest.run(limited(f"exec {HOG}", memory="50M"), user)
    assert result.status == 137 and "the command was killed for using too much memory" in result.err, result
    assert "limits.memory is 50M" in result.err


def test_an_agent_outlives_the_build_that_ran_out_of_memory(guest):
    result = guest.run(limited(f"{HOG}; echo $?; paddock why read /usr > /dev/null", memory="50M"), True)
    assert result.ok() == "137\n" and "a process was killed" in result.err


def test_processes(guest):
    assert guest.run(limited(FORKS, processes=20), True).err == ""
    assert "limits.processes is 10" in guest.run(limited(FORKS, processes=10), True).failed()


def test_cpus(guest):
    spin = ("group=$(dirname /sys/fs/cgroup/user@*/*/paddock-*.scope/paddock-*/cpu.max); cat $group/cpu.max; "
            "timeout 60 sh -c \"while grep -qx 'nr_throttled 0' $group/cpu.stat; do :; done\"")
    assert guest.run(limited(spin, "--read", "/sys/fs/cgroup", cpus=0.5), True).ok() == "50000 100000\n"


def test_the_workload_cannot_raise_them(guest):
    lift = "echo max > $(echo /sys/fs/cgroup/user@*/*/paddock-*.scope/paddock-*/pids.max)"
    assert "Read-only" in guest.run(limited(lift, "--read", "/sys/fs/cgroup", processes=10), True).failed()
    guest.run(limited(lift, "--write", "/sys/fs/cgroup", processes=10), True).refused("raise its own limits")


def test_a_further_command_is_under_them(guest):
    result = guest.run(f"""{limited("touch up; sleep 600", "--name", "first", memory="50M")} &
        until test -e up; do sleep .1; done
        paddock exec first -- {HOG}; echo $?; paddock stop first; wait""", True)
    assert result.out == "137\n" and "a process was killed" in result.err, result
    wait_until(lambda: not guest.run("find /sys/fs/cgroup -name 'paddock-*'").ok(), "the groups are gone")


def test_doctor(guest):
    checks = json.loads(guest.run("paddock doctor --json", True).out)["checks"]
    assert [check["ok"] for check in checks if check["name"] == "limits"] == [True], checks


def test_without_systemd_it_takes_a_group_that_the_user_may_write(guest):
    def as_user(script, group):
        return guest.run(f"""echo $$ > /sys/fs/cgroup/{group}/cgroup.procs; cd ~testnet/project
            exec unshare -m sh -c 'mount -t tmpfs none /run && exec "$@"' - env HOME=/home/testnet \\
                setpriv --reuid {UID} --regid {UID} --clear-groups sh -c {shlex.quote(script)}""")

    guest.run(f"cd /sys/fs/cgroup && mkdir -p others mine/shell && chown -R {UID} mine").ok()
    as_user(limited("true", memory="50M"), "others").refused("may not write", "As root")
    result = as_user(limited(f"exec {HOG}", memory="50M"), "mine/shell")
    assert result.status == 137 and "limits.memory" in result.err, result
    assert guest.run("find /sys/fs/cgroup/mine -name 'paddock-*'").ok() == ""
