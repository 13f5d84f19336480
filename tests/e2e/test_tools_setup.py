"""What the tools do as root. Stand-ins on PATH take the place of sudo, the package managers and AppArmor."""

import shutil

import pytest

from checkout import CHECKOUT

BASIC_PROGRAMS = ("cat", "cut", "dirname", "env", "id", "paste", "realpath", "sed", "sort", "tee", "tr")
TABLE = """\
# a comment

wanted  cmd:cat             there      there        there
wanted  file:{home}/made    a-dev,b    a-devel      a
wanted  file:{home}/made    b          b-devel      b       new.service,own.service
other   cmd:not-installed   unwanted   unwanted     unwanted
"""
INSTALL_COMMANDS = {
    "apt-get": ["apt-get update -qq",
                "apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 a-dev b"],
    "dnf": ["dnf install -y a-devel b-devel"],
    "pacman": ["pacman -S --needed --noconfirm a b"],
}


class Machine:
    def __init__(self, box):
        self.box = box
        self._log = box.write("~/calls")
        for name in BASIC_PROGRAMS:
            box.link(f"~/bin/{name}", shutil.which(name))
        box.write("~/table", TABLE.format(home=box.home))
        box.write("~/bin/sudo", '#!/bin/sh\nAS="sudo " exec "$@"\n', mode=0o755)

    def stand_in(self, name, script=": > ~/made"):
        self.box.write(f"~/bin/{name}", f'#!/bin/sh\necho "${{AS}}{name} $*" >> ~/calls\n'
                       f"echo {name} ran\n{script}\n", mode=0o755)

    def calls(self):
        return self._log.read_text().splitlines()

    def shell(self, script, *arguments):
        prelude = ('set -euo pipefail; for name in common packages apparmor; do . "$LIB/$name.sh"; done; '
                   "package_table=~/table systemd_mark=~/systemd; "
                   "apparmor_switch=~/switch apparmor_profiles=~; ")
        return self.box.native([shutil.which("bash"), "-c", prelude + script, "try", *arguments],
                               env={"PATH": self.box.path("~/bin"), "LIB": CHECKOUT / "tools/lib"})


@pytest.fixture
def machine(box):
    return Machine(box)


@pytest.mark.parametrize("manager", INSTALL_COMMANDS)
def test_only_what_is_missing_is_installed_and_only_once(machine, manager):
    machine.stand_in(manager)
    first = machine.shell("install_packages wanted")
    assert first.ok() == ""
    assert first.err.startswith(f"try: installing with {manager.removesuffix('-get')}, as root: a")
    assert machine.shell("install_packages wanted; echo done").ok() == "done\n"
    assert machine.calls() == [f"sudo {command}" for command in INSTALL_COMMANDS[manager]]


def test_only_a_service_that_the_install_brought_is_switched_off(machine, box):
    box.path("~/systemd").mkdir()
    machine.stand_in("apt-get")
    machine.stand_in("systemctl", 'test "$*" != "cat new.service"')
    machine.shell("install_packages wanted").ok()
    assert machine.calls()[-1] == "sudo systemctl disable --now new.service"


def test_root_needs_no_sudo(root_box):
    machine = Machine(root_box)
    machine.stand_in("dnf")
    machine.shell("install_packages wanted").ok()
    assert machine.calls() == INSTALL_COMMANDS["dnf"]


def test_without_sudo_the_command_is_shown(machine, box):
    machine.stand_in("dnf")
    box.path("~/bin/sudo").unlink()
    result = machine.shell("install_packages wanted")
    assert (result.status, machine.calls()) == (125, [])
    assert "run this as root, then try again: dnf install -y a-devel b-devel" in result.err


def test_without_a_known_manager_the_packages_are_named(machine):
    result = machine.shell("install_packages wanted")
    assert result.status == 125
    assert "a-dev b" in result.err


@pytest.mark.parametrize("script, message", [("exit 1", "dnf could not install"), ("", "still missing")])
def test_a_failed_install_stops_the_tool(machine, script, message):
    machine.stand_in("dnf", script)
    result = machine.shell("install_packages wanted; echo went on")
    assert (result.status, result.out) == (125, "")
    assert message in result.err


def test_every_row_of_the_real_table_is_whole():
    lines = (CHECKOUT / "tools/packages.txt").read_text().splitlines()
    rows = [line.split() for line in lines if line and not line.startswith("#")]
    assert rows
    assert [row for row in rows if len(row) not in (5, 6)] == []
    assert {row[1].partition(":")[0] for row in rows} <= {"cmd", "pc", "py", "file", "cc"}


@pytest.mark.parametrize("switch, restricted", [(None, False), ("0\n", False), ("1\n", True)])
def test_apparmor_is_left_alone_unless_it_restricts(machine, box, switch, restricted):
    if switch:
        box.write("~/switch", switch)
    assert machine.shell("apparmor_restricts").status == (0 if restricted else 1)


def test_the_profile_names_the_real_program(machine, box):
    machine.stand_in("apparmor_parser", "cat > ~/loaded")
    program = box.write("~/a prefix/paddock")
    result = machine.shell('apparmor_install mine "$1"', box.link("~/link", program))
    assert result.ok() == ""
    assert result.err.startswith("try: AppArmor restricts user namespaces here")
    assert machine.calls() == ["sudo apparmor_parser --replace --skip-cache"]
    profile = box.path("~/mine").read_text()
    assert f'profile mine "{program}" flags=(unconfined) {{\n  userns,\n' in profile
    assert box.path("~/loaded").read_text() == profile


@pytest.mark.parametrize("name", ["*", "{a,b}", 'a"b', "a\nb", "[a]", "a\\b"])
def test_a_path_that_apparmor_would_misread_is_refused(machine, box, name):
    machine.stand_in("apparmor_parser")
    result = machine.shell('apparmor_install mine "$1"', box.write(f"~/{name}/paddock"))
    assert (result.status, machine.calls()) == (125, [])
    assert "cannot name" in result.err


def test_a_profile_that_is_refused_is_not_kept(machine, box):
    machine.stand_in("apparmor_parser", "exit 1")
    assert machine.shell('apparmor_install mine "$1"', box.write("~/paddock")).status == 125
    assert not box.path("~/mine").exists()
