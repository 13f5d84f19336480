"""A write does not reach the store that an installer has hard-linked a file to, nor a local clone."""

import os

import pytest

from testnet import wait_until

PLACES = [
    "node_modules/.pnpm/@a+b@1.0.0/node_modules/@a/b/lib/index.js",
    "packages/app/node_modules/a/index.js",
    ".venv/bin/tool",
    "env/lib/python3.12/site-packages/a/__init__.py",
    "prefix/lib/liba.so",
]


def install(box, place):
    """Returns the store's name for the file."""
    stored = box.write(f"~/store/{place}", "clean\n", mode=0o555)
    os.utime(stored, (1e9, 1e9))
    os.link(stored, box.claim(place))
    return stored


def poison(box, *places):
    return box.run(["sh", "-ec", 'for file; do chmod u+w $file; echo poison >> $file; done', "-", *places])


def test_a_write_stays_in_the_workspace(box):
    box.write("prefix/conda-meta/history")
    stored = [install(box, place) for place in PLACES]
    box.path(".venv/bin").chmod(0o555)
    assert "hard-linked files (5)" in box.run("true").err
    for place in PLACES:
        facts = box.path(place).stat()
        assert (facts.st_mode & 0o777, facts.st_mtime) == (0o555, 1e9)
    assert os.listdir(box.path(".venv/bin")) == ["tool"] and box.path(".venv/bin").stat().st_mode & 0o200 == 0

    assert poison(box, *PLACES).err == ""
    assert {box.path(place).read_text() for place in PLACES} == {"clean\npoison\n"}
    assert {file.read_text() for file in stored} == {"clean\n"}


def test_only_the_user_can_keep_the_links(box):
    stored = install(box, PLACES[0])
    asked = box.write("paddock.yaml", "version: 1\nfiles: {hard_links: keep}\n")
    box.run("true").refused("hard_links")
    asked.unlink()
    box.policy(files={"hard_links": "keep"})
    poison(box, PLACES[0]).ok()
    assert stored.read_text() == "clean\npoison\n"


@pytest.mark.parametrize("files", [{"workspace": "read"}, {"workspace": "review"},
                                   {"hide": ["node_modules"]}], ids=["read", "review", "hidden"])
def test_what_cannot_be_written_in_place_is_left_alone(box, files):
    stored = install(box, PLACES[0])
    box.policy(files=files)
    poison(box, PLACES[0])
    assert (stored.read_text(), stored.stat().st_nlink) == ("clean\n", 2)


def test_a_hidden_file_stays_hidden_and_a_link_is_not_followed(box):
    install(box, "node_modules/a/key.pem")
    outside = box.write("~/other/file")
    os.link(outside, box.claim("~/other/twin"))
    box.link("node_modules/b", outside.parent)
    box.link("venv", outside.parent)
    assert "Permission denied" in box.run("cat node_modules/a/key.pem", "--hide", "*.pem").failed()
    assert outside.stat().st_nlink == 2


def test_a_later_install_or_clone_is_noticed(box):
    later = ["a/node_modules/.pnpm/new@1/node_modules/new/index.js", "b/node_modules/@scope/new/index.js",
             ".venv/lib/python3.12/site-packages/new/__init__.py"]
    for place in later:
        box.write(place.replace("new", "old"))

    def all_are_on_record():
        box.run("true").ok()
        [record] = box.path("~/.local/state/paddock/parted").iterdir()
        return all(name in record.read_text() for name in (".pnpm", "@scope", "site-packages", "/objects/"))

    wait_until(all_are_on_record, "the folders have settled")
    stored = [install(box, place) for place in later]
    box.native("git clone -q . ~/clone").ok()
    poison(box, *later, *map(str, box.work.glob(".git/objects/*/*"))).ok()
    box.native("git -C ~/clone fsck").ok()
    assert {file.read_text() for file in stored} == {"clean\n"}
