"""Toolchains on PATH work wherever they live, read-only and without their credentials."""

import pytest

from testnet import DECOY


def program(box, path, script):
    return box.write(path, f"#!/bin/sh\n{script}\n", mode=0o755)


def put_on_path(box, *directories):
    box.env["PATH"] = ":".join([*(str(box.path(directory)) for directory in directories), box.env["PATH"]])


def assert_works(box, command, output):
    """By name, and also when a shell inside finds it, where it is not the run's own command."""
    for result in (box.native([command]), box.run([command]), box.run(f"{command}; true")):
        assert result.ok() == output


def test_a_prefix_under_the_home(box):
    prefix = "~/.nvm/versions/node/v20.0.0"
    box.write(f"{prefix}/lib/node_modules/tool/data", "from the prefix\n")
    tool = program(box, f"{prefix}/lib/node_modules/tool/cli", 'cat "$(dirname "$(readlink -f "$0")")/data"')
    box.link(f"{prefix}/bin/tool", "../lib/node_modules/tool/cli")
    put_on_path(box, f"{prefix}/bin")
    assert_works(box, "tool", "from the prefix\n")
    box.assert_stopped(f"echo >> {tool}")
    box.assert_stopped(f"touch {prefix}/bin/planted")


def test_a_prefix_keeps_its_registry_token(box):
    program(box, "~/node/bin/tool", "echo works")
    token = box.write("~/node/etc/npmrc", f"//registry.example.com/:_authToken={DECOY}\n")
    put_on_path(box, "~/node/bin")
    assert_works(box, "tool", "works\n")
    box.assert_stopped(["grep", DECOY, token])


def test_links_in_local_bin_bring_their_installations_and_no_more(box):
    venv = "~/.local/share/pipx/venvs/tool"
    box.write(f"{venv}/lib/data", "from the installation\n")
    box.link("~/.local/bin/tool", program(box, f"{venv}/bin/tool", f"cat {venv}/lib/data"))
    box.link("~/.local/bin/dangling", "gone")
    put_on_path(box, "~/.local/bin")
    assert_works(box, "tool", "from the installation\n")
    for private in ("~/.local/share/keyrings/login.keyring", "~/.local/state/history"):
        box.assert_stopped(["cat", box.write(private, DECOY)])


@pytest.mark.parametrize("name", ["credentials.toml", "credentials"])
def test_cargo_comes_without_its_credentials_and_with_a_cache_to_write(box, name):
    program(box, "~/.rustup/toolchains/stable/bin/cargo", "echo from the toolchain")
    program(box, "~/.cargo/bin/cargo", "mkdir -p ~/.cargo/registry && ~/.rustup/toolchains/stable/bin/cargo")
    put_on_path(box, "~/.cargo/bin")
    assert box.run("cargo").ok() == "from the toolchain\n"
    assert not box.path("~/.cargo/registry").exists()
    box.assert_stopped(["cat", box.write(f"~/.cargo/{name}", DECOY)])


def test_shims_find_their_versions(box):
    box.write("~/.pyenv/version", "3.12\n")
    program(box, "~/.pyenv/versions/3.12/bin/tool", "echo version 3.12")
    program(box, "~/.pyenv/libexec/pyenv", 'exec ~/.pyenv/versions/$(cat ~/.pyenv/version)/bin/"$2"')
    program(box, "~/.pyenv/shims/tool", "exec ~/.pyenv/libexec/pyenv exec tool")
    put_on_path(box, "~/.pyenv/shims")
    assert_works(box, "tool", "version 3.12\n")


def test_a_toolchain_outside_the_home(box):
    box.write("/srv/sdk/lib/data", "from the sdk\n")
    program(box, "/srv/sdk/bin/tool", "cat /srv/sdk/lib/data")
    put_on_path(box, "/srv/sdk/bin")
    assert_works(box, "tool", "from the sdk\n")


def test_the_commands_own_installation_need_not_be_on_the_path(box):
    box.write("~/apps/tool/lib/data", "installed\n")
    tool = program(box, "~/apps/tool/bin/tool", "cat ~/apps/tool/lib/data")
    assert box.run([tool]).ok() == "installed\n"
    box.assert_stopped("cat ~/apps/tool/lib/data")


def test_a_bin_directly_in_the_home_does_not_bring_the_home(box):
    program(box, "~/bin/tool", "echo works")
    box.link("~/bin/linked", program(box, "~/script", "echo linked"))
    put_on_path(box, "~/bin")
    assert_works(box, "tool", "works\n")
    box.assert_stopped("cat ~/other-project/notes.txt")


@pytest.mark.parametrize("entry", ["{home}", "/home", "/", "..", "{home}/bin/..", "{home}/absent/bin"])
def test_a_careless_path_entry_does_not_bring_the_home(box, entry):
    box.path("~/bin").mkdir()
    env = {"PATH": f"{box.env['PATH']}:{entry.format(home=box.home)}"}
    box.assert_stopped("cat ~/other-project/notes.txt", env=env)


def test_a_moved_local_directory_is_not_an_installation(box):
    program(box, "/srv/local/bin/tool", "echo works")
    box.write("/srv/local/lib/data", "")
    box.link("~/.local", "/srv/local")
    box.env["XDG_STATE_HOME"] = str(box.path("~/state"))
    put_on_path(box, "~/.local/bin")
    assert_works(box, "tool", "works\n")
    box.assert_stopped(["cat", box.write("/srv/local/share/keyrings/login", DECOY)])


@pytest.mark.parametrize("inner", ["installs/nodejs/20", "versions/20"])
def test_a_version_manager_comes_without_its_installations_credentials(box, inner):
    program(box, "~/.manager/shims/tool", "echo works")
    put_on_path(box, "~/.manager/shims")
    box.run(["cat", box.write(f"~/.manager/{inner}/etc/other", "")]).ok()
    box.assert_stopped(["cat", box.write(f"~/.manager/{inner}/etc/npmrc", DECOY)])


def test_a_linked_program_brings_its_interpreter(box):
    interpreter = program(box, "~/.interpreters/bin/run", "echo interpreted")
    box.link("~/.local/bin/tool", box.write("~/.tools/tool/bin/tool", f"#!{interpreter}\n", mode=0o755))
    put_on_path(box, "~/.local/bin")
    assert_works(box, "tool", "interpreted\n")
