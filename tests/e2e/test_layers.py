"""Layers that another one stands behind. Each test sees one alone, and so notices if it is gone."""

import os


def test_root_gets_a_user_namespace_too(root_box):
    show = ["readlink", "/proc/self/ns/user"]
    assert root_box.run(show).ok() != root_box.native(show).ok()


def test_the_old_root_is_not_above_the_new(box):
    """Landlock would stop a read, but not a stat."""
    box.assert_stopped(["stat", f"/..{box.decoys[0]}"])


def test_paddocks_files_inside_cannot_be_changed(box):
    """Landlock would stop a write, but not a chmod."""
    box.run('test -O "$GIT_CONFIG_SYSTEM" && chmod 600 README.md').ok()
    assert "Read-only" in box.run('chmod 600 "$GIT_CONFIG_SYSTEM"').failed()


def test_the_first_process_is_undumpable(box):
    """Landlock also keeps its files shut. But only an undumpable process's are not its user's."""
    box.run("test -O /proc/$$/environ && test -e /proc/1/environ").ok()
    box.run("test -O /proc/1/environ").failed()


def test_the_terminal_is_not_the_users(box):
    master, users = os.openpty()
    box.callback(os.close, master)
    box.callback(os.close, users)
    record = "test -t 0 && stat -Lc %d /proc/$$/fd/0 > device"
    box.native(record, stdin=users).ok()
    assert int(box.path("device").read_text()) == os.fstat(users).st_dev
    box.run(record, stdin=users).ok()
    assert int(box.path("device").read_text()) != os.fstat(users).st_dev
