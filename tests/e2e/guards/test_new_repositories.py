"""A repository that the workload makes keeps working, and has the host's git run nothing."""

import pytest

from holding import gone, held
from testnet import wait_until

WATCHED = f"touch .exrc; {gone('.exrc')}; "
SHAPE = "mkdir -p {0}/objects {0}/refs && echo 'ref: refs/heads/main' > {0}/HEAD"
PAGER = "printf '[core]\\npager = planted\\n'"


def test_ordinary_work_holds_nothing(box):
    box.run(WATCHED + """set -e
        git init -q new && cd new && git config user.name Someone
        git remote add origin https://example.com/a.git
        echo one > file && git add file && git commit -qm One
        git checkout -qb topic && echo two > other && git add other && git commit -qm Two
        git checkout -q main && echo three >> file && git commit -qam Three
        git rebase -q --exec true main topic
        echo four >> file && git stash -q && git stash pop -q && git gc -q
        git worktree add -q ../new-tree && git -C ../new-tree commit -q --allow-empty -m Four
        cd .. && git clone -q new copy && git clone -q --bare new bare.git && git worktree add -q tree
        git -C copy -c protocol.file.allow=always submodule -q add "$PWD/new" library
        git -C copy commit -qm Five && git clone -q copy again
        git -C again -c protocol.file.allow=always submodule -q update --init
        git worktree add -q /tmp/scratch && git -C /tmp/scratch status -s""").ok()
    assert set(held(box)) == {".exrc"} and box.path("new/.git/hooks/pre-commit.sample").exists()
    for tree in ("new", "new-tree", "tree", "copy/library", "again/library"):
        assert box.native("git rev-parse --show-toplevel", cwd=tree).ok().strip() == str(box.path(tree))
    box.run("git -C again/library commit -q --allow-empty -m Six && git -C copy fetch -q").ok()


@pytest.mark.parametrize("directory, make",
                         [("new/.git", "git init -q new"), ("plain", SHAPE.format("plain"))])
def test_hooks_and_settings_that_name_programs_are_held(box, directory, make):
    config = f"git config -f {directory}/config"
    process = box.start(WATCHED + f"""{make} && mkdir -p {directory}/hooks
        echo x > {directory}/hooks/post-merge
        {config} core.fsmonitor planted && {config} user.name Kept
        while grep -q planted {directory}/config; do sleep 0.01; done; {PAGER} >> {directory}/config
        echo done; read line; {config} user.email kept@example.com""")
    process.expect("done\n")
    wait_until(lambda: "planted" not in box.path(f"{directory}/config").read_text()
               and not box.path(f"{directory}/hooks/post-merge").exists(), "the sweep")
    process.finish(b"\n").ok()
    assert box.native(f"{config} --get-regexp user").ok() == "user.name Kept\nuser.email kept@example.com\n"
    kept = held(box)[f"{directory}/config"].read_text()
    # git writes back what it read before a sweep, so a setting can be held twice.
    planted = {line.split()[-3] for line in kept.splitlines() if "planted" in line}
    assert planted == {"fsmonitor", "pager"} and "kept@example.com" in kept
    assert not list(box.path(directory).glob("config.*"))


def test_a_configuration_cannot_be_written_by_another_name(box):
    box.run("git init -q new && ln new/.git/config twin").ok()
    box.run(f"{PAGER} >> twin").ok()
    assert "planted" not in box.path("new/.git/config").read_text()


def test_pointers_must_lead_to_a_repository_that_is_judged(box):
    box.native("git init -q ~/second").ok()
    pointers = {"a": "../node_modules/store", "b": box.path("~/second/.git"), "c": "../link",
                "d": "../nothing", "e": "../x/../.git"}
    box.run(SHAPE.format("node_modules/store") + " && ln -s .git link && mkdir a b c d e f g"
            " && ln -s ../.git f/.git"
            " && echo 'gitdir: ../.git' > g/.git && git worktree add -q tree && git worktree add -q led"
            " && echo ../../../node_modules/store > .git/worktrees/led/commondir"
            f" && echo {box.home}/other-project/.git > .git/worktrees/tree/gitdir"
            f" && {PAGER} > .git/worktrees/tree/config.worktree"
            + "".join(f" && echo 'gitdir: {to}' > {name}/.git" for name, to in pointers.items()),
            "--write", box.path("~/second")).ok()
    # led/.git leads nowhere else once its commondir is held, and either may be judged first.
    assert set(held(box)) - {"led/.git"} == {f"{name}/.git" for name in [*pointers, "f"]} | {
        ".git/worktrees/led/commondir", ".git/worktrees/tree/gitdir", ".git/worktrees/tree/config.worktree"}


def test_a_pointer_that_was_there_grants_nothing_and_its_end_is_guarded(box):
    box.native("git init -q ~/second && mkdir node_modules &&"
               "git init -q --separate-git-dir node_modules/s sub").ok()
    box.write("near/.git", f"gitdir: {box.home}/second/.git\n")
    box.assert_stopped("cat ~/second/.git/config", cwd="near")
    box.run(f"{PAGER} >> node_modules/s/config; true").ok()
    assert "planted" not in box.path("node_modules/s/config").read_text()


def test_a_worktree_that_the_user_adds_during_a_run_is_left_alone(box):
    process = box.start(WATCHED + "echo ready; read line")
    process.expect("ready\n")
    box.native("git worktree add -q ~/beside").ok()
    box.run("git commit -q --allow-empty -m Beside", cwd="~/beside").ok()
    process.finish(b"\n").ok()
    assert set(held(box)) == {".exrc"}


def test_a_new_worktrees_redirected_hooks_are_guarded(box):
    box.native("git config core.hooksPath checks").ok()
    box.run("git worktree add -q tree && mkdir tree/checks && echo x > tree/checks/pre-commit").ok()
    assert set(held(box)) == {"tree/checks/pre-commit"}


def test_a_work_tree_or_a_remote_that_is_out_of_sight_is_held(box):
    box.run("git init -q new && git init -q --bare venv/store && git -C new remote add out $PWD/venv/store"
            " && git -C new config core.worktree $PWD/.git/hooks").ok()
    left = box.path("new/.git/config").read_text()
    assert "worktree" not in left and "venv" not in left and "repositoryformatversion" in left


def test_an_interrupted_rebase_runs_nothing_on_the_host(box):
    rebase = "git commit -q --allow-empty -m Two && git rebase -q --exec false --exec 'touch ran' HEAD~; true"
    box.run(rebase).ok()
    box.native("git rebase --continue")
    assert not box.path("ran").exists() and set(held(box)) == {".git/rebase-merge/git-rebase-todo"}
    box.native(f"git rebase --abort; {rebase}; git rebase --continue").ok()
    assert box.path("ran").exists()


@pytest.mark.parametrize("prepare", [
    f"mkdir half && {PAGER} > half/config",
    f"mkdir -p half/objects half/refs && {PAGER} > half/config",
    f"{SHAPE.format('venv/half')} && {PAGER} > venv/half/config",
    f"mkdir half && {PAGER} > half/config && ln -s half/config .env",
], ids=["no-shape", "no-head", "unsearched", "masked"])
def test_a_repository_cannot_be_built_in_two_runs(box, prepare):
    finish = "mv venv/half half; " + SHAPE.format("half")
    pager = "git --git-dir half config --local core.pager"
    box.run(prepare).ok()
    box.run(finish).ok()
    box.run(finish).ok()
    assert "planted" not in box.native(pager).out
    box.native(f"rm -rf half .env; {prepare}; {finish}").ok()
    assert "planted" in box.native(pager).out


@pytest.mark.parametrize("file, text", [("remotes/host:path", "URL: "), ("branches/origin", "")])
def test_a_remote_cannot_be_defined_outside_the_configuration(box, file, text):
    """Such a file makes a local path of any name, even one that looks like a server's address."""
    plant = f"""set -e; git init -q --bare venv/store; mkdir -p .git/remotes .git/branches
        printf '#!/bin/sh\\ntouch %s/ran\\n' "$PWD" > venv/store/hooks/update
        chmod +x venv/store/hooks/update
        echo "{text}$PWD/venv/store" > .git/{file}
        git config branch.main.pushRemote {file.split("/")[1]}"""
    push = "GIT_SSH_COMMAND=false git -c push.default=current push"
    box.run(plant).ok()
    box.native(push)
    assert not box.path("ran").exists() and f".git/{file}" in held(box)
    control = box.native(f"{plant}; {push}")
    assert box.path("ran").exists(), control.err


@pytest.mark.parametrize("verb, file", [("rebase", "rebase-merge/strategy"),
                                        ("cherry-pick", "sequencer/opts")])
def test_an_unfinished_sequence_cannot_name_a_strategy_in_the_tree(box, verb, file):
    setting = "x/run" if verb == "rebase" else "[options]\\nstrategy = x/run"
    box.native("for n in 3 1 2; do echo $n > $n; git add $n; git commit -qm $n; done").ok()
    begin = ("GIT_SEQUENCE_EDITOR='sed -i -e 1ibreak -e 1d' git rebase -qi HEAD~2" if verb == "rebase" else
             "git checkout -q main~2; echo 0 > 1; git add 1; git commit -qm 0; git cherry-pick main~ main;"
             "git add 1")
    plant = f"""{begin}; mkdir -p git-merge-x; printf '#!/bin/sh\\ntouch ran\\n' > git-merge-x/run
        chmod +x git-merge-x/run; printf '{setting}\\n' > .git/{file}"""
    go_on = f"GIT_EDITOR=true git {verb} --continue"
    box.run(plant).ok()
    box.native(go_on).ok()
    assert not box.path("ran").exists() and set(held(box)) == {f".git/{file}"}
    box.native(f"{plant}; {go_on}")
    assert box.path("ran").exists()


def test_the_link_with_which_git_tries_the_file_system_is_left_alone(box):
    probe = ".git/modules/library/tA1b2C3"
    box.run(f"{WATCHED} mkdir -p .git/modules/library; ln -s testing {probe}; {WATCHED} test -L {probe}").ok()
    assert probe not in held(box)
