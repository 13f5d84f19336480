"""The virtual-machine tier. A boot takes seconds, so each test asks much of one; tests/slow has more."""

import os
import signal

import pytest

from testnet import DECOY, process_states, tier, wait_until

KEY = "made-up-key-0123456789abcdef"


def test_one_guest_meets_the_same_files_network_and_secrets(box, net, vm):
    api, denied = net.serve_https("api.example"), net.serve_http("denied.example")
    box.write("secret", DECOY)
    box.write(".envrc", "mine\n")
    box.policy(network={"allow": [{"host": "api.example", "requests": ["GET /open"]}]},
               secrets={"API_KEY": {"from": "env", "hosts": ["api.example"]}})
    data = os.urandom(300_000)
    result = box.run(f"""
        cat
        exec >&2
        echo "kernel $(uname -r), user $(id -un), key $API_KEY"
        cat secret ~/.ssh/id_ed25519
        echo made > made; echo planted >> .envrc; touch /usr/file
        curl -sS -H "Authorization: Bearer $API_KEY" {api.url}open {api.url}closed {denied.url}
        paddock why connect denied.example:80
        exit 42""", *vm, "--hide", "secret", env={"API_KEY": KEY}, input=data, timeout=tier.BOOT_LIMIT)

    assert result.status == 42 and result.stdout == data
    assert f"kernel {tier.kernel().name.removeprefix('vmlinuz-')}, user testnet" in result.err
    assert DECOY not in result.err and KEY not in result.err and "touch: cannot" in result.err
    assert box.path("made").read_text() == "made\n" and box.path(".envrc").read_text() == "mine\n"
    assert "+planted" in box.paddock("diff").ok()
    [sent] = api.requests
    assert (sent.path, sent.headers["Authorization"]) == ("/open", f"Bearer {KEY}")
    assert denied.connections == [] and "Only the person who started it" in result.err
    assert [entry["target"] for entry in box.log("--denied")] == [f"GET {api.url}closed", "denied.example:80"]
    assert process_states("qemu-system") == []


def test_no_qemu_outlives_a_killed_run(box, vm):
    run = box.start("true", *vm)
    wait_until(lambda: process_states("qemu-system"), "QEMU has started")
    run.signal(signal.SIGKILL)
    wait_until(lambda: process_states("qemu-system") == [], "QEMU has ended")


@pytest.mark.parametrize("keys, flags, named", [
    ({}, ["--gpu"], "GPU"),
    ({}, ["--trace-files"], "--trace-files"),
    ({"desktop": {"bus": True}}, [], "desktop.bus"),
    ({"checks": {"tests": ["make"]}}, [], "checks"),
    ({"network": {"allow": [{"host": "a.example", "programs": ["git"]}]}}, [], "programs"),
    ({"files": {"sockets": ["/tmp"]}}, [], "directory of sockets"),
    ({"limits": {"tmp": "10M"}}, [], "limits.tmp"),
    ({"vm": {"cpus": "unlimited"}}, [], "unlimited"),
])
def test_what_cannot_work_there_is_refused_by_name(box, vm, keys, flags, named):
    box.policy(**keys)
    box.run("echo ran", *vm, *flags).refused(named)


def test_each_missing_piece_names_its_cure(box, vm):
    box.run("echo ran", "--vm").refused("paddock vm setup")
    box.policy(vm={"kernel": tier.kernel()})
    box.run("echo ran", "--vm").refused("/dev/kvm", "accel: tcg")
    box.write("bin/qemu-system-x86_64", "#!/bin/sh\n", mode=0o755)
    box.run("echo ran", *vm, env={"PATH": box.path("bin")}).refused("qemu-system-x86_64")
    box.policy(vm={"kernel": box.write("~/vmlinuz", "text")})
    box.paddock("vm", "setup").refused("not a Linux kernel")
    box.policy(vm={"kernel": box.write("~/boot/vmlinuz", tier.kernel().read_bytes())})
    box.paddock("vm", "setup").refused("modules are not in")
    box.write("paddock.yaml", "version: 1\nvm: {root: true}\n")
    assert "vm.root" in box.run("echo ran", *vm).refused()


def test_a_qemu_that_fails_is_quoted_and_cannot_read_proc(box, vm):
    box.write("/opt/stand-in/bin/qemu-system-x86_64", "#!/bin/sh\nexec cat /proc/self/environ\n", mode=0o755)
    path = f"/opt/stand-in/bin:{box.env['PATH']}"
    message = box.run("echo ran", *vm, env={"PATH": path}).refused("did not start")
    assert "environ: Permission denied" in message


def test_qemu_cannot_run_what_a_guest_can_write(box, vm):
    tool = box.write("tool", "#!/bin/sh\necho the tool ran >&2\n", mode=0o755)
    qemu = box.write("/opt/stand-in/bin/qemu-system-x86_64", f"#!/bin/sh\nexec {tool}\n", mode=0o755)
    assert box.run([qemu]).err == "the tool ran\n"
    path = f"{qemu.parent}:{box.env['PATH']}"
    message = box.run("echo ran", *vm, env={"PATH": path}).refused("did not start")
    assert "tool: Permission denied" in message
