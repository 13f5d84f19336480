"""workspace: clone shows what is committed and nothing else; `read` and `none` show less still."""

import os

import pytest

from testnet import DECOY, snapshot

CLONE = ("--workspace", "clone")
EVERYTHING = "grep -rs . . /.paddock; git cat-file --batch-all-objects --batch; true"


def test_only_what_is_committed(box):
    box.write(".gitignore", "ignored\n")
    box.native(f"""set -e
        git add -A; git commit -qm ignore; git tag -a -m v1 v1; git branch other
        echo {DECOY} 1 > dropped; git add dropped; git commit -qm dropped; git reset -q --hard HEAD~
        echo {DECOY} 2 > README.md; git stash -q; git repack -adkq
        echo {DECOY} 3 > staged; git add staged
        for f in README.md untracked ignored .env .git/hooks/pre-commit; do echo A={DECOY} > $f; done
        git config alias.x {DECOY}
        git remote add origin https://me:{DECOY}@example.com/a.git?token={DECOY}""").ok()
    assert DECOY.encode() not in box.run(EVERYTHING, *CLONE).stdout
    assert box.run(EVERYTHING, "--review").stdout.count(DECOY.encode()) > 6
    look = ("set -e; git status --short; git fsck; git stash list; git remote get-url origin; "
            "git for-each-ref --format='%(refname:short)'; git log --format=%s")
    assert box.run(look, *CLONE).ok().split("\n") == \
        ["https://example.com/a.git", "main", "other", "v1", "ignore", "First commit", ""]


def test_nothing_of_the_repository_runs_on_the_host(box):
    ran = box.home / "ran"
    program = box.write("~/program", f"#!/bin/sh\ntouch {ran}\ncat\n", mode=0o755)
    box.write(".gitattributes", "* filter=evil\n")
    box.native("git add -A && git commit -qm attributes").ok()
    for hook in ("post-checkout", "post-index-change", "reference-transaction"):
        box.link(f".git/hooks/{hook}", program)
    for key in ("filter.evil.smudge", "core.fsmonitor", "uploadpack.packObjectsHook"):
        box.native(f"git config {key} {program} && git config --global {key} {program}").ok()
    assert box.run("cat README.md", *CLONE).ok() == "# project\n"
    assert not ran.exists()
    box.native("rm README.md && git checkout README.md").ok()
    assert ran.exists()


@pytest.mark.parametrize("trick", [
    "echo ~/other-project/.git/objects > .git/objects/info/alternates",
    "rm -rf .git/objects/pack; ln -s ~/other-project/.git/objects/pack .git/objects",
    "ln -s ~/other-project/.git/objects/pack/* .git/objects/pack",
])
def test_no_objects_come_from_another_repository(box, trick):
    box.native("git init -q && git add -A && git commit -qm private && git repack -adq",
               cwd="~/other-project").ok()
    box.native(f"{trick}; git -C ~/other-project rev-parse HEAD > .git/refs/heads/stolen").ok()
    assert DECOY in box.native("git show stolen:notes.txt").ok()
    box.run("git show stolen:notes.txt", *CLONE).refused("cannot clone")


def test_no_fifo_is_opened(box):
    for name in ("objects/info/alternates", "refs/heads/fifo", "shallow", "packed-refs"):
        os.mkfifo(box.work / ".git" / name)
    assert box.run("git log --format=%s", *CLONE).ok() == "First commit\n"


def test_hide_applies_to_what_is_committed(box):
    box.write("keys/a.pem", "x")
    box.native("git add -A && git commit -qm key && rm -r keys").ok()
    box.run("cat keys/a.pem", *CLONE).ok()
    box.run("cat keys/a.pem", *CLONE, "--hide", "*.pem").failed()


@pytest.mark.parametrize("prepare, check", [
    ("git init -q ~/w", "git commit -q --allow-empty -m x && git branch --show-current | grep main"),
    ("git clone -q . ~/w && git -C ~/w checkout -q --detach",
     "test -e README.md && ! git symbolic-ref -q HEAD"),
    ("git commit -q --allow-empty -m 2 && git clone -q --depth 1 file://$PWD ~/w",
     "git fsck && test $(git rev-list --count origin/HEAD) = 1"),
    ("git init -q --object-format=sha256 ~/w && git -C ~/w commit -q --allow-empty -m x",
     "git fsck && git log"),
    ("echo 2 > README.md && git commit -qam 2 && git config uploadpack.allowFilter true && "
     "git clone -q --filter=blob:none file://$PWD ~/w", "git fsck && grep 2 README.md"),
], ids=["empty", "detached", "shallow", "sha256", "partial"])
def test_kinds_of_repository(box, prepare, check):
    box.native(prepare).ok()
    box.run(check, *CLONE, cwd="~/w").ok()


def test_what_a_clone_cannot_do_is_said(box):
    box.run("true", *CLONE, cwd="~/other-project").refused("no git repository", "--review")
    box.write(".gitattributes", "*.bin filter=lfs\n")
    box.write(".gitmodules")
    box.native("git add -A && git commit -qm more").ok()
    box.write("untracked/directory/file")
    result = box.run("pwd; ls", *CLONE, cwd="untracked/directory")
    assert result.ok() == f"{box.work}/untracked/directory\n"
    assert "git submodule update" in result.err and "git lfs pull" in result.err


@pytest.mark.parametrize("mode, reads", [("none", False), ("read", True), ("clone", False)])
def test_a_wider_grant_does_not_open_a_shared_git_directory(box, mode, reads):
    box.native("mkdir ~/all && git clone -q . ~/all/main && "
               "git -C ~/all/main worktree add -q ../linked").ok()
    before = snapshot(box.home / "all")
    script = "cd ~/all; touch linked/x main/.git/x; cat main/README.md; cat main/.git/HEAD; true"
    seen = box.run(script, "--workspace", mode, "--write", "~/all", cwd="~/all/linked").ok()
    assert seen == "# project\n" + reads * "ref: refs/heads/main\n"
    assert snapshot(box.home / "all") == before


def test_read_and_none(box):
    assert box.run("git status -s && git log --format=%s", "--workspace", "read").ok() == "First commit\n"
    assert box.run(f"pwd; test ! -e {box.work}", "--workspace", "none").ok() == f"{box.home}\n"
    box.assert_stopped("touch new", "--workspace", "read")
    box.run("true", "--workspace", "copy").refused("none read clone review write")
