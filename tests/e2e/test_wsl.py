"""Windows stays out of reach, on a machine that is laid out as WSL 2 is. The drive is a tmpfs called C:\\."""

import os
import socket

import pytest

from testnet import DECOY, kernel, layout

PROGRAM = f"#!/bin/sh\necho {DECOY}\n"

# The kernel starts this for every Windows program. Like the real one, it asks Windows through a socket.
INIT = """
#include <sys/socket.h>
#include <sys/un.h>
int main(void)
{
    struct sockaddr_un windows = { AF_UNIX, "/run/WSL/2_interop" };
    return connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&windows, sizeof windows) < 0;
}
"""


@pytest.fixture(params=["/mnt/c", "/c"], ids=["usual", "automount at the root"])
def drive(box, request):
    """Returns the user's Windows home."""
    box.write("/run/WSL/marker")
    point = box.claim(request.param)
    point.mkdir()
    kernel.mount("C:\\", point, "tmpfs", options="mode=777")
    box.callback(kernel.unmount, point)
    (point / "Users/me").mkdir(parents=True)
    return point / "Users/me"


def install(drive, name):
    program = drive / "AppData/Local/tool/bin" / name
    program.parent.mkdir(parents=True)
    (program.parent.parent / "lib").mkdir()
    program.write_text(PROGRAM)
    program.chmod(0o755)
    return program


def test_windows_directories_on_path_are_not_shown(box, drive):
    program = install(drive, "tool.exe")
    box.env["PATH"] = f"{layout.PATH}:{program.parent}"
    box.assert_stopped(f"command -v tool.exe || test -e {program.parent}")
    assert box.paddock("why", "read", program).status == 1


def test_nor_is_what_a_link_on_path_leads_to(box, drive):
    program = install(drive, "code")
    box.env["PATH"] = f"{box.link('~/.local/bin/code', program).parent}:{layout.PATH}"
    box.assert_stopped(["test", "-e", program])


def test_nor_a_version_managers_root(box, drive):
    program = install(drive, "cargo")
    box.env.update(CARGO_HOME=program.parent.parent, PATH=f"{program.parent}:{layout.PATH}")
    box.assert_stopped(["test", "-e", program])


def test_a_program_there_runs_only_when_it_is_granted(box, drive):
    program = install(drive, "tool")
    assert box.run([program]).status == 127
    assert DECOY in box.run([program], "--read", program.parent).ok()


@pytest.mark.parametrize("mode", ["write", "review", "read"])
def test_the_windows_home_where_a_new_shell_starts_is_no_workspace(box, drive, mode):
    box.run(["touch", "marker"], "--workspace", mode, cwd=drive).refused("Windows drive", "Linux home")
    assert not (drive / "marker").exists()
    box.run(["test", "!", "-e", drive], "--workspace", "none", cwd=drive).ok()


def test_nor_is_a_worktree_of_a_repository_there(box, drive):
    box.native(["git", "clone", "-q", box.work, drive / "app"]).ok()
    box.native(["git", "-C", drive / "app", "worktree", "add", "-q", box.path("~/tree")]).ok()
    box.run(["true"], cwd="~/tree").refused(drive / "app/.git", "Windows drive")


def test_the_users_git_settings_may_live_there(box, drive):
    (drive / ".gitconfig").write_text("[user]\nname = On Windows\n")
    box.path("~/.gitconfig").unlink()
    box.link("~/.gitconfig", drive / ".gitconfig")
    assert box.run(f"git config user.name; test ! -e {drive}").ok() == "On Windows\n"


def test_the_bridges_to_windows_are_absent_and_names_still_resolve(box, net):
    bridges = [box.write(path) for path in ("/init", "/run/WSL/2_interop", "/mnt/wslg/runtime-dir/wayland-0",
                                            "/mnt/wslg/PulseServer", "/mnt/wslg/distro/home/key")]
    box.link("/tmp/.X11-unix", "/mnt/wslg/.X11-unix")
    box.env.update(WSL_INTEROP=bridges[1], WSLENV="KEY", PULSE_SERVER=f"unix:{bridges[3]}", DISPLAY=":0")
    resolver = box.path("/etc/resolv.conf")
    settings = resolver.read_text()
    resolver.unlink()
    box.callback(resolver.write_text, settings)
    box.link(resolver, box.write("/mnt/wsl/resolv.conf", settings))

    listing = f"ls -d {' '.join(map(str, bridges))} /tmp/.X11-unix; env | grep -E '^(WSL|PULSE|DISPLAY)'"
    assert len(box.native(listing).out.splitlines()) == 10
    assert box.run(listing).out == ""
    box.run(["curl", "-sS", net.serve_https("example.com").url], "--allow", "example.com").ok()


@pytest.mark.parametrize("flags", ["P", "PF"])
def test_a_windows_program_in_the_workspace_does_not_reach_windows(box, flags):
    """With F, the kernel keeps the interpreter open, and starts it even where its file is not shown."""
    registry = box.path("~/binfmt")
    registry.mkdir()
    try:
        kernel.mount("binfmt_misc", registry, "binfmt_misc")
    except OSError:
        pytest.skip("this kernel has no binfmt_misc for a user namespace")
    box.callback(kernel.unmount, registry)
    source = box.write("~/init.c", INIT)
    box.native(["cc", "-o", box.path("~/init"), source]).ok()
    init = box.write("/init", box.path("~/init").read_bytes(), mode=0o755)
    (registry / "register").write_text(f":WSLInterop:M::MZ::{init}:{flags}")
    box.write("planted.exe", b"MZ\0", mode=0o755)

    with socket.socket(socket.AF_UNIX) as windows:
        windows.bind(os.fspath(box.claim("/run/WSL/2_interop")))
        windows.listen()
        windows.setblocking(False)
        result = box.run(["./planted.exe"])
        assert result.status != 0, result
        with pytest.raises(BlockingIOError):
            windows.accept()
        box.native(["./planted.exe"]).ok()
        windows.accept()[0].close()
