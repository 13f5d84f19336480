"""Started by real root, the sandbox is the same. Root owns the machine's files, so that takes care."""

import os

import pytest

from testnet import DECOY, UID


def test_root_can_work(root_box):
    script = "touch ~/saved /tmp/file made && git add -A && git commit -qm Made && whoami"
    assert root_box.run(script).ok() == "root\n"
    assert root_box.path("made").stat().st_uid == 0
    assert not root_box.path("~/saved").exists()


def test_root_has_no_capabilities(root_box):
    show = "grep ^Cap /proc/self/status | cut -f2"
    assert any(int(value, 16) for value in root_box.native(show).ok().split())
    assert [int(value, 16) for value in root_box.run(show).ok().split()] == [0] * 5


@pytest.mark.parametrize("name, directory_mode, file_mode", [
    ("shadow", None, 0o640), ("tool/deep/key", 0o755, 0o600), ("private/key", 0o700, 0o644),
    ("group-only/key", 0o750, 0o644),
])
def test_etc_shows_only_what_everyone_may_read(root_box, name, directory_mode, file_mode):
    path = root_box.write(f"/etc/{name}", DECOY, mode=file_mode)
    if directory_mode:
        path.parent.chmod(directory_mode)
        os.chown(path.parent, 0, 0)
    os.chown(path, 0, 0)
    root_box.run("cat /etc/passwd").ok()
    root_box.assert_stopped(["cat", path])


def test_a_file_in_etc_that_becomes_private_between_runs(root_box):
    path = root_box.write("/etc/tool/key", DECOY)
    os.chown(path, 0, 0)
    root_box.run(["cat", path]).ok()
    path.chmod(0o600)
    root_box.assert_stopped(["cat", path])


@pytest.mark.parametrize("path", ["/proc/sys/kernel/core_pattern", "/proc/sys/vm/swappiness",
                                  "/proc/sysrq-trigger", "/proc/irq/default_smp_affinity"])
def test_the_kernels_settings_are_not_writable(root_box, path):
    if not os.path.exists(path):
        pytest.skip(f"this kernel has no {path}")
    # These belong to the real machine, so the test only asks, and never opens them.
    root_box.assert_stopped(["test", "-w", path])


@pytest.mark.parametrize("command", [
    "cat ~/.ssh/id_ed25519", "echo >> /etc/hosts", "cat secret",
    "chmod 600 secret && grep . secret", f"chown {UID} README.md", "unshare --mount true",
    "mount -t tmpfs tmpfs empty && umount empty",
])
def test_root_is_stopped_like_anyone_else(root_box, command):
    root_box.write("secret", DECOY)
    root_box.claim("/etc/hosts")
    root_box.path("empty").mkdir()
    root_box.assert_stopped(command, "--hide", "secret")


def test_root_reaches_only_allowed_hosts(root_box, net):
    site = net.serve_https("example.com")
    root_box.assert_stopped(["curl", "-fsS", site.url])
    assert "hello" in root_box.run(["curl", "-fsS", site.url], "--allow", "example.com").ok()


def test_roots_guarded_changes_are_held_too(root_box):
    assert "held 1 change" in root_box.run("touch .git/hooks/pre-commit").err
    assert not root_box.path(".git/hooks/pre-commit").exists()
