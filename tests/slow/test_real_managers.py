"""Real version managers work with no flags, and leave the host's installation as it was."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from managers import gathered, inside, install_rustup, link_program, needs, outside, put_on_path
from testnet import DECOY, snapshot


def version(box, path, name):
    return box.write(path, f"#!/bin/sh\necho {name}\n", mode=0o755)


@pytest.mark.parametrize("name, tool", [("pyenv", "python"),
                                        pytest.param("rbenv", "ruby", marks=needs("rbenv"))])
def test_pyenv_and_rbenv(box, name, tool):
    root = box.path(f"~/.{name}")
    if name == "pyenv":
        shutil.copytree(gathered(name), root, symlinks=True)
    for number in "1.0", "2.0":
        version(box, root / f"versions/{number}/bin/{tool}", number)
    put_on_path(box, root / "shims", root / "bin")
    outside(box, f"{name} rehash && {name} global 1.0").ok()
    before = snapshot(root)

    script = f"""set -e; eval "$({name} init - bash)"; {tool}
        {name} global 2.0; {tool}
        cp -r {root}/versions/1.0 {root}/versions/3.0; cp {root}/versions/3.0/bin/{{{tool},new}}
        {name} rehash; {name} local 3.0; new"""
    result = inside(box, ["bash", "-c", script])
    assert (result.ok(), result.err) == ("1.0\n2.0\n1.0\n", "")
    assert inside(box, ["new"]).ok() == "1.0\n"
    assert snapshot(root) == before


def test_rustup(box):
    install_rustup(box)
    before = snapshot(box.path("~/.rustup/toolchains")), outside(box, "rustup default").ok()
    assert inside(box, ["rustc", "--version"]).ok() == outside(box, "rustc --version").ok()
    inside(box, "rustup toolchain link mine $(rustc --print sysroot) && rustup default mine").ok()
    assert inside(box, "rustup default").ok().startswith("mine")
    assert (snapshot(box.path("~/.rustup/toolchains")), outside(box, "rustup default").ok()) == before

    inside(box, "cargo new -q --vcs none hello && cargo install -q --offline --path hello").ok()
    assert inside(box, ["hello"]).ok() == "Hello, world!\n"


def test_mise(box):
    link_program(box, "mise", "conda/bin/mise")
    data = box.path("~/.local/share/mise")
    for number in "20.0.0", "22.0.0":
        version(box, data / f"installs/node/{number}/bin/node", number)
    box.write("~/.config/mise/config.toml", f'[env]\nKEY = "{DECOY}"\n[tools]\nnode = "20.0.0"\n')
    box.write("app/mise.toml", '[env]\nA = "{{ 1 + 1 }}"\n[tools]\nnode = "22.0.0"\n')
    box.env["MISE_OFFLINE"] = "1"
    outside(box, "mise reshim").ok()
    put_on_path(box, data / "shims")
    before = snapshot(data)

    flags = "--env", "MISE_OFFLINE", "--network", "none"
    assert inside(box, ["node"], *flags).ok() == "20.0.0\n"
    script = "mise reshim && mise exec -- env && cat ~/.config/mise/* && cd app && node"
    result = inside(box, script, *flags).ok()
    assert result.endswith("22.0.0\n") and DECOY not in result
    assert snapshot(data) == before


def test_fnm(box):
    link_program(box, "fnm", "conda/bin/fnm")
    for number in "v20.0.0", "v22.0.0":
        version(box, f"~/.local/share/fnm/node-versions/{number}/installation/bin/node", number)
    outside(box, "fnm default 20.0.0").ok()
    box.env.update(json.loads(outside(box, "fnm env --json").ok()))
    put_on_path(box, f"{box.env['FNM_MULTISHELL_PATH']}/bin")
    assert inside(box, ["node"]).ok() == "v20.0.0\n"
    assert inside(box, "fnm use 22 >/dev/null && node").ok() == "v22.0.0\n"
    assert outside(box, ["node"]).ok() == inside(box, ["node"]).ok() == "v20.0.0\n"


def test_uv_finds_the_hosts_pythons_and_installs_tools_beside_the_hosts(box):
    link_program(box, "uv", "conda/bin/uv")
    name = "cpython-%d.%d.%d-linux-%s-gnu" % (*sys.version_info[:3], os.uname().machine)
    python = box.claim(f"~/.local/share/uv/python/{name}/bin/python3.{sys.version_info[1]}")
    shutil.copy(sys.executable, python)
    library = Path(os.__file__).parent
    box.link(python.parents[1] / "lib" / library.name, library)
    box.write("~/.local/share/uv/python/.lock")
    assert inside(box, "uv python find --managed-python").ok() == f"{python}\n"
    inside(box, "touch $(uv python dir)/.lock && mkdir -p $(uv tool dir --bin) && "
                "ln -s /bin/true $(uv tool dir --bin)/new && new").ok()


def test_conda(box):
    root = gathered("conda")
    version(box, "~/.conda/envs/hosts/bin/tool", "from the host")
    box.write("~/.conda/envs/hosts/conda-meta/history")
    box.env["CONDA_EXE"] = str(root / "bin/conda")
    put_on_path(box, root / "condabin")
    script = """set -e; eval "$(conda shell.bash hook)"; conda activate hosts; tool
        conda create -qy --offline --override-channels -c none -n own >/dev/null
        conda activate own; echo $CONDA_PREFIX"""
    assert inside(box, ["bash", "-c", script]).ok() == f"from the host\n{box.home}/.conda/envs/own\n"
    inside(box, "conda list -n own").ok()
    assert not box.path("~/.conda/envs/own").exists()


@needs("nix-env")
def test_a_profile_that_nix_made(box):
    box.write("/nix/store/.keep")
    box.write("/etc/nix/nix.conf", "build-users-group =\nsandbox = false\nsubstituters =\n")
    package = version(box, "~/tool/bin/tool", "from the store").parent.parent
    outside(box, f"nix-env -i $(nix-store --add {package})").ok()
    box.callback(box.native, "chmod -R u+w /nix")
    shutil.rmtree(package)
    put_on_path(box, "~/.nix-profile/bin")
    assert inside(box, "tool; true").ok() == "from the store\n"
    box.assert_stopped("ls /nix/var/nix/db")
