"""The man pages say what the program's own tables say."""

import re
import subprocess

import pytest

from checkout import CHECKOUT

PAGES = sorted(path.stem for path in (CHECKOUT / "man").glob("*.scd"))


def render(page):
    """As plain text, with each paragraph on one line."""
    roff = subprocess.run(["scdoc"], input=(CHECKOUT / f"man/{page}.scd").read_bytes(), capture_output=True,
                          check=True)
    text = subprocess.run(["groff", "-man", "-t", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n", "-rIN=7n"],
                          input=roff.stdout, capture_output=True, check=True)
    assert text.stderr == b""
    return text.stdout.decode()


def entries(page, section):
    """The lines that head an indented description."""
    body = re.search(rf"^{section}\n(.*?)^\S", render(page), re.MULTILINE | re.DOTALL)[1]
    return re.findall(r"^ {7}(\S.*)\n {11}\S", body, re.MULTILINE)


@pytest.mark.parametrize("page", PAGES)
def test_each_page_is_built_and_has_no_stray_markup(page):
    assert f"'{page}'" in (CHECKOUT / "man/meson.build").read_text()
    assert not re.search(r"\\|```|\+\+$", render(page), re.MULTILINE)


def forms(usages):
    """A page may give each form of a command an entry of its own."""
    return sorted((usage.split()[1], form) for usage in usages
                  for form in " ".join(usage.split()[2:]).split(" | "))


def test_the_commands_are_those_of_the_help(box):
    commands = re.findall(r"^  (paddock [a-z-].*)\n      ", box.paddock("--help").ok(), re.MULTILINE)
    assert len(commands) > 20 and forms(entries("paddock.1", "COMMANDS")) == forms(commands)


def test_so_are_the_options(box):
    options = re.findall(r"^  (--\S+(?: [A-Z]\S*)?) ", box.paddock("help", "run").ok(), re.MULTILINE)
    assert len(options) > 20 and sorted(entries("paddock.1", "OPTIONS")) == sorted(options)


def test_the_keys_are_those_of_the_loader():
    rows = re.findall(r'\[KEY_\w+\] = \{\s*"(\w+)",\s*"(\w*)"', (CHECKOUT / "src/policy/keys.c").read_text())
    keys = ["version", "extends", *(".".join(filter(None, row)) for row in rows)]
    described = ", ".join(entries("paddock-policy.5", "KEYS")).split(", ")
    assert len(keys) > 50 and sorted(described) == sorted(keys)


def test_the_functions_are_those_of_the_header():
    header = (CHECKOUT / "include/paddock.h").read_text()
    declared = re.findall(r"^\w.*\b(paddock_\w+)\(", header, re.MULTILINE)
    described = ", ".join(entries("libpaddock.3", "FUNCTIONS")).split(", ")
    assert len(declared) > 30 and sorted(described) == sorted(declared)


def test_the_example_policy_is_valid(box):
    example = re.search(r"```\n(version[^`]*)", (CHECKOUT / "man/paddock-policy.5.scd").read_text())
    box.paddock("policy", "check", box.write("~/example.yaml", example[1])).ok()
