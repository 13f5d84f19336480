"""A wrong policy is refused with its file, its line and the cure, and the command does not start."""

import os

import pytest

V = "version: 1\n"
# The text, the line at fault (None where there is no single one), and what the message must mention.
FAULTS = {
    "curly quotes": (V + "files: {hide: [\u201c*.pem\u201d]}\n", 2, ["straight"]),
    "a list without brackets": (V + "files:\n  hide: a.key, b.key\n", 3, ["[ ]"]),
    "a space in quotes": (V + 'files: {hide: ["a.key "]}\n', 2, ["space"]),
    "a no-break space": ("version:\u00a01\nfiles:\n", 2, ["no-break"]),
    "a Markdown fence": ("```yaml\n" + V + "```\n", 1, ["fence"]),
    "empty": ("", None, ["version"]),
    "only comments": ("# nothing\n", None, ["version"]),
    "no version": ("files: {}\n", None, ["version"]),
    "later version": ("version: 2\n", 1, ["version"]),
    "not a mapping": ("- version\n", 1, []),
    "bad indentation": (V + "files:\n  read: []\n write: []\n", 4, []),
    "tab": (V + "files:\n\tread: []\n", 3, []),
    "unclosed quote": (V + 'files: {read: ["a]}', 2, []),
    "unknown key": (V + "netwrok: {}\n", 2, ["netwrok", "network"]),
    "unknown inner key": (V + "files:\n  hdie: [a]\n", 3, ["hdie", "hide"]),
    "doubled key": (V + "files:\n  hide: [a]\n  hide: [b]\n", 4, ["hide"]),
    "unquoted wildcard": (V + "network:\n  allow:\n    - *.example.com\n", 4, ["quot"]),
    "unknown value": (V + "network:\n  preset: lokced\n", 3, ["lokced", "locked"]),
    "mapping for a list": (V + "files:\n  hide: {a: b}\n", 3, ["hide"]),
    "port out of range": (V + "network:\n  publish: [70000]\n", 3, ["70000"]),
    "URL for a host": (V + "network:\n  allow: ['https://example.com/path']\n", 3, ["example.com"]),
    "NUL": (V + 'files:\n  hide: ["a\\0b"]\n', 3, []),
    "not UTF-8": (V.encode() + b"files:\n  hide: [\xff]\n", None, []),
    "anchor": (V + "files:\n  hide: &list [a]\n", 3, ["anchor"]),
    "tag": (V + "files:\n  hide: !!seq [a]\n", 3, ["tag"]),
    "two documents": (V + "---\n" + V, None, ["document"]),
    "missing base": (V + "extends: [./absent.yaml]\n", 2, ["absent.yaml"]),
    "unknown profile": (V + "extends: [absent]\n", 2, ["absent"]),
    "extends itself": (V + "extends: [./bad.yaml]\n", 2, []),
    "too deep": (V + "files: " + "[" * 100_000, 2, []),
    "too large": (V + "# filler\n" * 120_000, None, []),
}


def assert_refused(box, path, *mentioning):
    box.paddock("policy", "check", path).refused(*mentioning)
    box.run("echo ran", "--policy", path).refused(*mentioning)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_file(box, fault):
    text, line, mentioning = FAULTS[fault]
    place = f"bad.yaml:{line}:" if line else "bad.yaml"
    assert_refused(box, box.write("~/bad.yaml", text), place, *mentioning)


def test_a_missing_file(box):
    assert_refused(box, "absent.yaml", "absent.yaml")


@pytest.mark.parametrize("layer", ["/etc/paddock/policy.yaml", "~/.config/paddock/policy.yaml",
                                   "paddock.yaml"])
@pytest.mark.parametrize("spoil", [
    lambda path: path.write_text(V + "unknown: 1\n"),
    lambda path: path.touch(mode=0),
    lambda path: path.mkdir(),
    os.mkfifo,
], ids=["wrong", "unreadable", "directory", "pipe"])
def test_a_layer_that_cannot_be_loaded_is_never_skipped(box, layer, spoil):
    path = box.claim(layer)
    spoil(path)
    box.run("echo ran").refused(path.name)


def test_a_fault_in_a_base_names_the_base(box):
    box.write("~/base.yaml", V + "\nunknown: 1\n")
    assert_refused(box, box.write("~/top.yaml", V + "extends: [./base.yaml]\n"), "base.yaml:3:")


def test_a_chain_of_bases_has_a_limit(box):
    for number in range(12):
        box.write(f"~/{number}.yaml", V + (f"extends: [./{number - 1}.yaml]\n" if number else ""))
    box.paddock("policy", "check", box.path("~/4.yaml")).ok()
    assert_refused(box, box.path("~/11.yaml"), "extends")


def test_a_message_does_not_pass_control_characters_to_the_terminal(box):
    box.write("paddock.yaml", V + '"\\e[2Jkey": 1\n')
    assert "\x1b" not in box.run("echo ran").refused("paddock.yaml:2:")
