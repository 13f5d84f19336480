"""What a review or a clone did in git arrives as commits, and nothing else of its git directory does."""

import json

import pytest

from testnet import DECOY, PADDOCK

STATE = """git status --short --branch; git for-each-ref; git rev-parse HEAD; git stash list
           git log --all --format='%H %s'; git diff --cached; git fsck --no-dangling 2>&1"""
COMMIT = "commit() { echo $1 > $1; git add $1; git commit -qm $1; }; set -e; "

WORK = {
    "commits": "commit a; git mv README.md moved; commit b",
    "branches and tags": "git checkout -qb topic/x; commit a; git tag -a -m v1 v1; git tag light; "
                         "git branch -qD old",
    "packed": "commit a; git branch -qD old; git branch old/new; git tag -d v0; git gc; commit b; git gc",
    "a directory of refs": "git branch -qD dir/old; git branch dir/new",
    "rewritten": "git commit -q --amend -m other; git branch -m renamed",
    "detached": "git checkout -q --detach; commit a",
    "staged": "commit a; echo b > b; git add b; echo c >> b; git rm -q README.md",
    "only staged": "echo b > b; git add b",
    "split index": "git update-index --split-index; commit a; echo b > b; git add b",
    "stashed": "for n in 1 2; do echo $n > README.md; git stash -q; done",
}


def apply(box, *flags, **options):
    box.paddock("apply", "--yes", *flags, **options).ok()


def subjects(box, branch="HEAD"):
    return box.native(["git", "log", "--format=%s", branch, "--"]).ok().splitlines()[:-1]


@pytest.mark.parametrize("work, mode, cwd", [
    *((work, "review", ".") for work in WORK),
    *((work, "clone", ".") for work in ("branches and tags", "packed", "staged", "stashed")),
    *(("branches and tags", mode, "~/linked") for mode in ("review", "clone")),
])
def test_the_host_looks_as_the_run_did_and_undo_takes_it_back(box, work, mode, cwd):
    box.native("git tag -a -m v0 v0 && git pack-refs --all && git branch old && git branch dir/old && "
               "git worktree add -q ~/linked").ok()
    before = box.native(STATE, cwd=cwd).ok()
    inside = box.run(f"{COMMIT} ({WORK[work]}) >&2; {STATE}", "--workspace", mode, cwd=cwd).ok()
    assert inside != before == box.native(STATE, cwd=cwd).ok()
    apply(box, cwd=cwd)
    assert box.native(STATE, cwd=cwd).ok() == inside
    assert "no changes" in box.paddock("diff", cwd=cwd).err
    box.paddock("undo", "--yes", cwd=cwd).ok()
    assert box.native(STATE, cwd=cwd).ok() == before


def test_diff_lists_them(box):
    box.native(COMMIT + "git checkout -qb old; commit lost; git checkout -q main").ok()
    box.run(COMMIT + "commit a; git commit -q --allow-empty -m \"$(printf 'red\\033[31m')\"; "
            "git branch -qD old", "--review").ok()
    shown = box.paddock("diff", "--stat").ok()
    assert "moved     branch main" in shown and "red" in shown and "\033" not in shown
    assert "deleted   branch old" in shown and "drops 1 commit" in shown
    old, main = json.loads(box.paddock("diff", "--json").ok())["refs"]
    assert (old["after"], main["name"], main["gained"]) == (None, "refs/heads/main", 2)
    assert main["before"] == box.native("git rev-parse main").ok().strip()


def test_what_the_host_has_moved_is_never_overwritten(box):
    box.native("git branch doomed").ok()
    box.run(COMMIT + "commit theirs; git branch -qD doomed; git branch both/x; git branch free",
            "--review").ok()
    box.native(COMMIT + "commit ours; git branch -f doomed; git branch both; git gc -q").ok()
    said = box.paddock("apply", "--yes").err
    [arrived] = box.native("git branch --format='%(refname:short)' -l 'paddock-*-main'").ok().split()
    assert arrived in said and "doomed" in said
    assert [subjects(box, name) for name in ("main", "doomed", "both", arrived, "free")] == \
        3 * [["ours"]] + 2 * [["theirs"]]
    assert box.native("git status --short").ok() == "?? theirs\n"


def test_the_hosts_own_work_in_git_survives(box):
    run = box.start(COMMIT + "commit a; echo x > README.md; git stash -q; git gc -q; echo ready; read x",
                    "--review")
    run.expect("ready")
    box.native("git branch mine; echo y > README.md; git stash -q; echo s > staged; "
               "git add staged; git gc -q").ok()
    run.finish(b"\n").ok()
    apply(box)
    assert box.native("git status --short; git branch -l mine; git stash list | wc -l").ok() == \
        "A  staged\n  mine\n2\n"


def test_undo_leaves_what_the_user_has_built_on(box):
    box.run(COMMIT + "git checkout -qb topic; commit a", "--review").ok()
    apply(box)
    box.native(COMMIT + "commit b").ok()
    assert "topic has changed on the host" in box.paddock("undo", "--yes").err
    assert subjects(box) == ["b", "a"]


@pytest.mark.parametrize("mode", ["review", "clone"])
def test_apply_resume_and_apply_again(box, mode):
    box.run(COMMIT + "commit a", "--workspace", mode, "--name", "work").ok()
    apply(box)
    box.run(COMMIT + "git commit -q --amend -m amended; commit b", "--resume", "work").ok()
    apply(box, "work")
    assert subjects(box) == ["b", "amended"] and box.native("git status --short").ok() == ""
    for left in (["a"], []):
        box.paddock("undo", "--yes", "work").ok()
        assert subjects(box) == left


def test_commits_in_a_submodule_arrive_too(box):
    box.native("git clone -q . ~/lib && git -c protocol.file.allow=always submodule add -q ~/lib lib && "
               "git commit -qm lib").ok()
    box.run(COMMIT + "(cd lib; commit a); git commit -qam newer", "--review").ok()
    apply(box)
    assert box.native("git status --short; git -C lib log -1 --format=%s").ok() == "a\n"


def test_gits_lock_is_respected(box):
    box.run(COMMIT + "commit a", "--review").ok()
    lock = box.write(".git/refs/heads/main.lock")
    assert "git has locked" in box.paddock("apply", "--yes").err and subjects(box) == []
    lock.unlink()
    lock.symlink_to("held-by-paddock")  # as a killed apply leaves it
    apply(box)
    assert subjects(box) == ["a"] and not lock.is_symlink()


def test_a_locked_index_keeps_the_branch_from_moving_without_it(box):
    box.run(COMMIT + "commit a", "--review").ok()
    for verb, log in (("apply", ["a"]), ("undo", [])):
        lock = box.write(".git/index.lock")
        assert "git has locked" in box.paddock(verb, "--yes").err and subjects(box) != log
        lock.unlink()
        box.paddock(verb, "--yes").ok()
        assert subjects(box) == log and box.native("git diff --cached").ok() == ""


def test_a_second_apply_keeps_a_stash_that_the_run_never_saw(box):
    box.run("echo run > README.md; git stash -qm runs", "--review").ok()
    box.native("echo host > README.md; git stash -qm hosts").ok()
    apply(box)
    box.run("git stash drop -q", "--continue").ok()
    apply(box)
    assert box.native("git stash list --format=%s").ok() == "On main: hosts\n"


def test_resuming_warns_of_the_users_own_commits(box):
    box.run("touch a", "--review").ok()
    assert "HEAD has moved" not in box.run("true", "--continue").err
    box.native("git commit -q --allow-empty -m Mine").ok()
    assert "HEAD has moved" in box.run("true", "--continue").err


def test_nothing_runs_and_nothing_else_arrives(box):
    ran = box.home / "ran"
    program = box.write("~/program", f"#!/bin/sh\ntouch {ran}\n", mode=0o755)
    for hook in ("reference-transaction", "post-index-change"):
        box.link(f".git/hooks/{hook}", program)
    box.run(COMMIT + f"""commit a; git config core.fsmonitor {program}; git config core.pager {program}
        git replace HEAD~ $(git commit-tree -m forged HEAD^{{tree}})
        git update-index --assume-unchanged README.md
        git rev-parse HEAD > .git/info/grafts; cd .git; mkdir rebase-merge
        echo exec x > rebase-merge/git-rebase-todo
        mkfifo objects/info/alternates refs/heads/fifo objects/pack/pack-1.idx sharedindex.1
        ln -s ~/.netrc refs/heads/link""", "--review").ok()
    assert "unfinished" in box.paddock("diff").ok()
    apply(box)
    assert not ran.exists()
    assert box.native("git for-each-ref --format='%(refname)'; git ls-files -v").ok() == \
        "refs/heads/main\nH README.md\nH a\n"
    assert subjects(box) == ["a"] and not box.path(".git/rebase-merge").exists()
    box.native("git branch control").ok()
    assert ran.exists()


def loose(name):
    return f"$(git rev-parse {name} | sed 's,..,.git/objects/&/,')"


@pytest.mark.parametrize("damage", [
    f"rm -f {loose('HEAD:a')}",
    f"cp -f {loose('HEAD:README.md')} {loose('HEAD:a')}",
    "git rev-parse HEAD:a > .git/refs/heads/blob",
    "git tag -a -m t t; git rev-parse t > .git/refs/heads/tag",
    "git branch evil $(git commit-tree -m x "
    "$(printf '040000 tree %s\\t.git\\n' $(git write-tree) | git mktree))",
    "echo $HOME/other-project/.git/objects > .git/objects/info/alternates; cp theirs .git/refs/heads/x",
    "rm -rf .git/objects/pack; ln -s ~/other-project/.git/objects/pack .git/objects; "
    "cp theirs .git/refs/heads/x",
], ids=["missing", "forged", "blob", "tag", ".git in a tree", "alternates", "link"])
def test_bad_objects_are_refused_and_nothing_changes(box, damage):
    box.native("git init -q && git add -A && git commit -qm private && git repack -adq && "
               "git rev-parse HEAD > ~/project/theirs", cwd="~/other-project").ok()
    objects = "git cat-file --batch-all-objects --batch-check; git for-each-ref; ls"
    before = box.native(objects).ok()
    box.run(COMMIT + "commit a; " + damage, "--review").ok()
    assert "private" not in box.paddock("diff").ok()
    result = box.paddock("apply", "--yes")
    assert result.status == 125 and "commits cannot be taken" in result.err and "--resume" in result.err
    assert box.native(objects).ok() == before


def test_an_object_of_the_hosts_cannot_be_replaced(box):
    box.run(COMMIT + f"echo {DECOY} > x; git add x; cp -f {loose(':x')} {loose('HEAD:README.md')}; "
            "git rm -qf x; commit a", "--review").ok()
    apply(box)
    assert box.native("git show HEAD:README.md && git fsck").ok() == "# project\n"


def test_an_added_worktree_and_lfs_objects_arrive_as_files(box):
    box.run(COMMIT + "git worktree add -q added; (cd added; commit a); echo added >> .git/info/exclude; "
            "mkdir -p .git/lfs/objects/aa; echo large > .git/lfs/objects/aa/bb", "--review").ok()
    apply(box, "--guarded")
    assert box.native("git status -s; git -C added status -sb; cat .git/lfs/objects/aa/bb").ok() == \
        "## added\nlarge\n"


def test_a_lock_that_a_killed_apply_left_does_not_stay(box):
    box.run("git commit -q --allow-empty -m Inside", "--review").ok()
    box.native(["strace", "-o", "/dev/null", "-P", "main.lock", "-e", "inject=unlinkat:signal=KILL",
                PADDOCK, "apply", "--yes"])
    assert (box.work / ".git/refs/heads/main.lock").is_symlink()
    assert "finished an interrupted" in box.paddock("apply", "--yes").err
    box.native("git commit -q --allow-empty -m Outside").ok()
    assert subjects(box) == ["Outside", "Inside"]
