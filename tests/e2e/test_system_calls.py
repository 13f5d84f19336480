"""Risky parts of the kernel are refused, with an error that a program can fall back from."""

import errno
import signal
import subprocess
from pathlib import Path

import pytest

REFUSALS = {errno.EPERM, errno.EACCES, errno.ENOSYS, errno.EAFNOSUPPORT, errno.ENOTTY}


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    program = tmp_path_factory.mktemp("probe") / "probe"
    subprocess.run(["cc", "-o", program, Path(__file__).with_name("probe.c")], check=True)
    return program.read_bytes()


@pytest.mark.parametrize("call", [
    "terminal-input", "terminal-input-wide", "io-uring", "keyring", "bpf", "namespace-by-unshare",
    "namespace-by-clone", "namespace-by-clone3", "vsock-family", "vsock-family-wide", "foreign-abi",
])
def test_the_call_is_refused(box, probe, call):
    box.write("probe", probe, mode=0o755)
    control = box.native(["./probe", call])
    if control.status == 128 + signal.SIGSEGV or control.ok() != "0\n":
        pytest.skip(f"this kernel itself refuses {call}")
    assert int(box.run(["./probe", call]).ok()) in REFUSALS


def status_inside(box):
    lines = box.run(["cat", "/proc/self/status"]).ok().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def test_no_privilege_can_be_gained(box):
    status = status_inside(box)
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


def test_no_capability_is_held(box):
    status = status_inside(box)
    assert [int(status[f"Cap{name}"], 16) for name in ("Inh", "Prm", "Eff", "Bnd", "Amb")] == [0] * 5


@pytest.mark.parametrize("kind", ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"])
def test_the_namespace_is_its_own(box, kind):
    show = ["readlink", f"/proc/self/ns/{kind}"]
    assert box.run(show).ok() != box.native(show).ok()
