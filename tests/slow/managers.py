"""The real managers that tools/lib/managers.sh has gathered, and ways to install them in a box's home."""

import os
import shutil
from pathlib import Path

import pytest

from testnet import CA_FILE

PATIENCE = 300


def gathered(name):
    path = Path(os.environ.get("PADDOCK_MANAGERS", "/nonexistent"), name)
    if not path.exists():
        pytest.skip(f"{name} could not be gathered on this machine; see tools/lib/managers.sh")
    return path


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def put_on_path(box, *directories):
    box.env["PATH"] = ":".join([*(str(box.path(directory)) for directory in directories), box.env["PATH"]])


def link_program(box, name, source):
    """As an installer does. Programs with roots of their own are told of the test network's."""
    box.link(f"~/.local/bin/{name}", gathered(source))
    box.env.update(NODE_EXTRA_CA_CERTS=CA_FILE, SSL_CERT_FILE=CA_FILE)
    put_on_path(box, "~/.local/bin")


def install_rustup(box):
    triple = f"{os.uname().machine}-unknown-linux-gnu"
    shutil.copytree(gathered("rust"), box.claim(f"~/.rustup/toolchains/stable-{triple}"), symlinks=True)
    shutil.copy(gathered("rustup/rustup"), box.claim("~/.cargo/bin/rustup"))
    for name in "cargo", "rustc", "rustdoc":
        box.link(f"~/.cargo/bin/{name}", "rustup")
    box.write("~/.rustup/settings.toml", f'version = "12"\ndefault_toolchain = "stable-{triple}"\n')
    put_on_path(box, "~/.cargo/bin")


def inside(box, command, *flags, **options):
    return box.run(command, *flags, timeout=PATIENCE, **options)


def outside(box, command, **options):
    return box.native(command, timeout=PATIENCE, **options)
