"""From a git URL to a working paddock, by the README's own commands, on a clean Debian machine."""

import re
import subprocess

from checkout import CHECKOUT, copy_checkout


def test_the_readmes_commands(compiling_machine, main_job, tmp_path):
    machine = compiling_machine
    source = copy_checkout(tmp_path / "paddock")
    subprocess.run("git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm t "
                   "&& git clone -q --bare . ../paddock.git", shell=True, check=True, cwd=source)
    origin = machine.copy_in(tmp_path / "paddock.git")
    machine.install_clients()
    machine.install("sudo")
    machine.root(f"chown -R dev {origin}; echo 'dev ALL=NOPASSWD: ALL' > /etc/sudoers.d/dev").ok()
    assert machine.root("command -v cc || command -v meson || command -v python3").status != 0

    first = re.search(r"```sh\n(\S+) ", (CHECKOUT / "README.md").read_text())[1]
    tour = machine.user(f"git clone -q file://{origin} && cd paddock && {first}").ok()
    assert "=> allowed" in tour and "=> denied" in tour and "UNEXPECTED" not in tour

    # A new login finds it, and it needs neither the clone nor the build.
    found = machine.user("rm -rf paddock .cache/paddock-tools; command -v paddock; ls .local/share/man/man1")
    assert found.ok() == "/home/dev/.local/bin/paddock\npaddock.1\n"
    main_job(machine)
