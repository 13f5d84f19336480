"""Symbolic links and awkward names in the paths that a sandbox is built from."""

import re
import shutil
from pathlib import Path

import pytest

from copying import assert_held
from testnet import DECOY

AWKWARD = ["two words", "a,b", "a:b", "line\nbreak", "déjà vu", "back\\040slash", "-dash", "st*r[s]"]


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_names_in_the_workspace_and_in_grants(box, name):
    work, granted = box.path(f"~/work/{name}"), box.write(f"~/granted/{name}/file", "granted\n")
    secret = box.write(work / name / "key.pem", DECOY)
    box.native(["git", "init", "-q", work]).ok()
    flags = ["--read", granted.parent, "--hide", "*.pem"]
    assert box.run(["cat", granted], *flags, cwd=work).ok() == "granted\n"
    box.run("touch made", *flags, cwd=work).ok()
    assert (work / "made").exists()
    box.assert_stopped(["cat", secret], *flags, cwd=work)
    assert "held 1 change" in box.run("touch .git/hooks/pre-commit", *flags, cwd=work).err
    assert not (work / ".git/hooks/pre-commit").exists()


def test_the_home_is_a_link(box):
    link = box.link("/home/linked", box.home)
    options = {"env": {"HOME": link}, "cwd": link / "project"}
    box.run("touch made ~/saved && test -e ~/project/made", **options).ok()
    assert box.path("made").exists() and not box.path("~/saved").exists()
    for home in (link, box.home):
        box.assert_stopped(["cat", home / ".netrc"], **options)
    box.run("echo ran", env={"HOME": link}, cwd="~").refused("workspace")


def test_the_workspace_is_reached_through_a_link(box):
    link = box.link("~/current", "project")
    box.write("secret", DECOY)
    box.run('touch "$PWD/made"', cwd=link).ok()
    assert box.path("made").exists()
    for directory in (link, box.work):
        box.assert_stopped(["cat", directory / "secret"], "--hide", "secret", cwd=link)


def test_dotfiles_are_links_and_some_dangle(box):
    box.policy(env={"set": {"FROM": "policy"}})
    box.path("~/dotfiles").mkdir()
    for name in (".gitconfig", ".config"):
        box.path(f"~/{name}").rename(box.path(f"~/dotfiles/{name}"))
        box.link(f"~/{name}", f"dotfiles/{name}")
    for name in ("~/.bashrc", "~/.cargo", ".envrc", ".vscode"):
        box.link(name, "gone")
    assert box.run("git config user.name; echo $FROM").ok() == "Test User\npolicy\n"
    box.assert_stopped("cat ~/dotfiles/.config/paddock/policy.yaml", "--read", box.path("~/dotfiles"))


def test_a_grant_through_the_users_own_link(box):
    box.write("/srv/disk/notes/file", "noted\n")
    link = box.link("~/notes", "/srv/disk/notes")
    assert box.run("cat ~/notes/file", "--read", link).ok() == "noted\n"


@pytest.mark.parametrize("command", ["cat secret", "cat store/real", "ln -sfn README.md secret"])
def test_a_hidden_link_and_its_target_are_both_covered(box, command):
    box.write("store/real", DECOY)
    box.link("secret", "store/real")
    box.assert_stopped(command, "--hide", "secret")


@pytest.mark.parametrize("command", ["echo >> .envrc", "echo >> store/real", "ln -sfn README.md .envrc",
                                     "mv store moved"])
def test_a_guarded_link_and_its_target_are_both_covered(box, command):
    box.write("store/real")
    box.link(".envrc", "store/real")
    if command.startswith("echo"):
        assert_held(box, command, "store/real")
    else:
        box.assert_stopped(command)


@pytest.mark.parametrize("name", ["link", ".envrc"])
def test_a_link_in_the_workspace_grants_nothing(box, name):
    box.link(name, box.path("~/.netrc"))
    box.assert_stopped(["cat", name])


def install_in_store(box, program, loader, loader_link):
    """Builds a program whose loader is a copy of the system's, named through a link."""
    system_loader = re.search(r"/\S*/ld-[^/\s]*$", Path("/proc/self/maps").read_text(), re.MULTILINE)[0]
    shutil.copy(system_loader, box.claim(loader))
    box.native(["cc", "-xc", "-", "-o", box.claim(program), f"-Wl,--dynamic-linker={loader_link}"],
               input='#include <stdio.h>\nint main(void) { puts("from the store"); }').ok()


def assert_store_shell_works(box, directory):
    env = {"PATH": f"{directory}:{box.env['PATH']}"}
    for run in (box.native, box.run):
        assert run(["store-sh", "-c", "tool"], env=env).ok() == "from the store\n"


def test_a_nix_store(box):
    install_in_store(box, "/nix/store/a-tool/bin/tool", "/nix/store/b-libc/lib/ld-2.so",
                     "/nix/store/b-libc/lib64/ld.so")
    box.link("/nix/store/b-libc/lib64", "lib")
    box.link("/nix/store/b-libc/lib/ld.so", "ld-2.so")
    shutil.copy("/bin/sh", box.claim("/nix/store/c-shell/bin/sh"))
    box.link("/nix/store/d-profile/bin/tool", "/nix/store/a-tool/bin/tool")
    box.link("/nix/store/d-profile/bin/store-sh", "/nix/store/c-shell/bin/sh")
    box.link("/nix/var/nix/profiles/default-1-link", "/nix/store/d-profile")
    box.link("/nix/var/nix/profiles/default", "default-1-link")
    assert_store_shell_works(box, box.link("~/.nix-profile", "/nix/var/nix/profiles/default") / "bin")


def test_a_homebrew_cellar(box):
    brew = Path("/home/linuxbrew/.linuxbrew")
    install_in_store(box, brew / "Cellar/tool/1/bin/tool", brew / "Cellar/libc/2/lib/ld.so",
                     brew / "lib/ld.so")
    box.link(brew / "opt/libc", "../Cellar/libc/2")
    box.link(brew / "lib/ld.so", brew / "opt/libc/lib/ld.so")
    shutil.copy("/bin/sh", box.claim(brew / "Cellar/shell/3/bin/sh"))
    box.link(brew / "bin/tool", "../Cellar/tool/1/bin/tool")
    box.link(brew / "bin/store-sh", "../Cellar/shell/3/bin/sh")
    assert_store_shell_works(box, brew / "bin")
