"""What the last release stored opens whole in this one. `tools/test upgrade` builds that release."""

import json
import os
import shutil

import pytest

from applying import BEFORE, CHANGE, pending, tree
from secrecy import HOST, KEY, bind
from testnet import DECOY, as_argv


class Release:
    def __init__(self, box):
        self.box = box

    def paddock(self, *arguments, **options):
        return self.box.native([f"{os.environ['PADDOCK_RELEASE']}/paddock", *arguments], **options)

    def run(self, command, *flags):
        return self.paddock("run", *flags, "--", *as_argv(command))


@pytest.fixture
def old(box):
    return Release(box)


def test_trust(box, old):
    box.write("paddock.yaml", "version: 1\nenv: {set: {EDITOR: ed}}\n")
    box.run("true").refused("paddock policy trust")
    old.paddock("policy", "trust").ok()
    assert box.run("echo $EDITOR").ok() == "ed\n"


def test_a_secret(box, old, net):
    site = net.serve_https(HOST)
    old.paddock("secret", "set", "TOKEN", input=KEY.encode()).ok()
    bind(box, **{"from": "keyring"})
    del box.env["TOKEN"]
    box.run(f'curl -fsS -H "X-Api-Key: $TOKEN" {site.url}').ok()
    assert site.requests[0].headers["X-Api-Key"] == KEY


def test_a_home(box, old):
    old.run("echo kept > ~/note").ok()
    assert box.run("cat ~/note").ok() == "kept\n"


def test_a_mask_stays_on_a_file_that_the_workload_tracked(box, old):
    box.write(".env", f"API_KEY={DECOY}\n")
    old.run("git add -f .env").ok()
    assert DECOY not in box.run("cat .env").ok()
    shutil.rmtree(box.state)
    assert DECOY in box.run("cat .env").ok()


def test_a_run_and_its_log(box, old):
    old.run("curl -s https://example.com; exit 3", "--name", "earlier")
    run, was = (json.loads(side.paddock("ps", "--all", "--json").ok()) for side in (box, old))
    assert run.items() >= was.items() and (run["name"], run["status"]) == ("earlier", 3)
    lines = box.paddock("log", "--json").ok()
    assert "example.com" in lines and lines == old.paddock("log", "--json").ok()
    box.paddock("log", "--verify").ok()


def test_a_held_change(box, old):
    old.run("echo held > .envrc").ok()
    assert pending(box) == {".envrc": "added"} and not (box.work / ".envrc").exists()
    box.paddock("apply", "--yes", "--guarded").ok()
    assert (box.work / ".envrc").read_text() == "held\n"


@pytest.mark.parametrize("applied", [False, True])
def test_a_review_and_its_journal(box, old, applied):
    box.native(BEFORE).ok()
    original = tree(box.work)
    old.run(CHANGE, "--review").ok()
    (old if applied else box).paddock("apply", "--yes").ok()
    assert (box.work / "new/deep/a").read_text() == "new new/deep/a\n" and not (box.work / "gone").exists()
    box.paddock("undo", "--yes").ok()
    assert tree(box.work) == original


def test_a_snapshot(box, old):
    original = tree(box.work)
    old.run("rm README.md; touch junk", "--snapshot").ok()
    box.paddock("undo", "--yes").ok()
    assert tree(box.work) == original


def test_a_budget(box, old, net):
    site = net.serve_https(HOST)
    rule = {"name": "two", "match": {"host": HOST, "request": "GET /"}, "at_most": {"count": 2, "per": "1h"}}
    box.policy(network={"allow": [HOST]}, rules=[rule])
    fetch = ["curl", "-fsS", site.url]
    old.run(fetch).ok()
    box.run(fetch).ok()
    box.run(fetch).failed()


def test_cached_listings(box, old):
    box.native("mkdir -p $(seq -f d%g 3000); mkdir d7/.vscode; echo {} > d7/.vscode/tasks.json; sleep 3").ok()
    old.run("true").ok()
    assert list((box.state / "listings").iterdir())
    box.run("echo x > d7/.vscode/tasks.json")
    assert (box.work / "d7/.vscode/tasks.json").read_text() == "{}\n"
