"""The .deb, on clean Debian machines with no route out."""

import re
import subprocess

from checkout import CHECKOUT

LINK = "/etc/apparmor.d/paddock"


def test_lintian_finds_nothing(deb):
    result = subprocess.run(["lintian", "--fail-on", "error,warning", deb], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_it_does_its_job_and_leaves_nothing(machine, deb, main_job):
    package = machine.copy_in(deb)
    machine.install(package)
    version = re.search(r"version: '(.*?)'", (CHECKOUT / "meson.build").read_text())[1]
    # With nothing but what it depends on.
    assert machine.user("paddock --version; mkdir bare; cd bare; paddock run -- id -un").ok() == (
        f"paddock {version}\ndev\n")

    machine.root("dpkg --remove paddock").ok()
    machine.install_clients()
    before = machine.files()
    assert [path for path in before if "paddock" in path] == []
    machine.install(package)
    main_job(machine)
    assert machine.root("dpkg --verify paddock").ok() == ""
    assert {"/usr/share/man/man1/paddock.1.gz", "/usr/share/man/man5/paddock-policy.5.gz",
            "/usr/share/man/man3/libpaddock.3.gz",
            "/usr/share/bash-completion/completions/paddock", "/usr/share/zsh/vendor-completions/_paddock",
            "/usr/share/fish/vendor_completions.d/paddock.fish"} <= machine.files()
    machine.root("apt-get remove -y paddock").ok()
    assert machine.files() == before


def test_the_example_builds_against_it_and_answers_a_question(compiling_machine, deb, net):
    machine = compiling_machine
    net.serve_https("example.com")
    machine.install_clients()
    machine.install(machine.copy_in(deb), "gcc", "libc6-dev", "pkg-config")
    source = machine.copy_in(CHECKOUT / "examples/approve.c")
    output = machine.user(f"""
        cc -o approve {source} $(pkg-config --cflags --libs paddock)
        mkdir project; cd project
        ../approve example.com:443 'curl -sS https://example.com/' 'cat ~/.ssh/id_ed25519'""")
    assert output.ok() == "asked about example.com:443: yes\nhello from example.com\nstatus 0\nstatus 1\n"


def test_the_apparmor_profile_is_switched_on_only_where_it_parses(machine, deb):
    """AppArmor comes second, as it may. This kernel's is out of reach, so nothing is really loaded."""
    machine.install(machine.copy_in(deb))
    assert LINK not in machine.files()
    machine.install("apparmor")
    parse = "apparmor_parser --skip-kernel-load --skip-cache --names"
    parsed = machine.root(f"{parse} /usr/share/paddock/apparmor/paddock")
    if not re.search(r"version [4-9]\.", machine.root("apparmor_parser --version").ok()):
        assert parsed.status != 0 and LINK not in machine.files()
        return
    assert parsed.ok() == "paddock\n" and "paddock" in machine.root(f"{parse} /etc/apparmor.d").ok().split()
    machine.root(f"apparmor_parser --skip-kernel-load --skip-cache {LINK}").ok()

    machine.root("""for name in aa-enabled apparmor_parser; do
                        printf '#!/bin/sh\\necho "$@" >> /calls\\n' > $(command -v $name)
                    done""").ok()
    machine.root("dpkg --install /srv/*.deb; dpkg --remove paddock").ok()
    calls = [call for call in machine.root("cat /calls").ok().splitlines() if call != "--quiet"]
    assert calls == [f"--replace --skip-cache {LINK}", f"--remove {LINK}"] and LINK not in machine.files()

    machine.write(LINK, "# the administrator's own\n")
    machine.root("dpkg --install /srv/*.deb; dpkg --purge paddock").ok()
    assert machine.root(f"cat {LINK}").ok() == "# the administrator's own\n"
