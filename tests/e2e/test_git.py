"""git works inside, wherever the run starts, and its pointers cannot be used to reach further."""

import pytest

from testnet import DECOY

DAILY_WORK = """set -e
git checkout -qb topic
echo one > one; git add one; git commit -qm One
git checkout -qb upstream HEAD~
echo two > two; git add two; git commit -qm Two
git checkout -q topic; git rebase -q upstream
echo changed > one; git stash -q; git stash pop -q; git commit -qam Three
git gc -q
git worktree add -q added; git -C added commit -q --allow-empty -m Four
git fsck --no-progress
"""
ADD_SUBMODULE = ("git clone -q . ~/library && git -c protocol.file.allow=always submodule -q add ~/library &&"
                 "git commit -qm 'Add a library'")
STARTS = {
    "top": ("true", "."),
    "subdirectory": ("mkdir -p src/deep", "src/deep"),
    "linked worktree": ("git worktree add -q ~/linked", "~/linked"),
    "worktree of a bare repository": ("git clone -q --bare . ~/bare; git -C ~/bare worktree add -q ~/linked",
                                      "~/linked"),
    "submodule": (ADD_SUBMODULE, "library"),
}


@pytest.mark.parametrize("start", STARTS)
def test_daily_work(box, either, start):
    preparation, directory = STARTS[start]
    box.native(preparation).ok()
    result = box.native(either(DAILY_WORK), cwd=directory)
    result.ok()
    assert "error" not in result.err and "fatal" not in result.err
    log = box.native("git log --format=%s/%an added --", cwd=directory).ok()
    assert log.splitlines() == [f"{subject}/Test User" for subject in
                                ("Four", "Three", "One", "Two", "First commit")]


@pytest.mark.parametrize("directory", ["~/plain", "nested"])
def test_a_new_repository(box, either, directory):
    box.write(f"{directory}/file")
    box.native(either("git init -q && git add -A && git commit -qm New"), cwd=directory).ok()
    assert box.native("git log --format=%s%d", cwd=directory).ok() == "New (HEAD -> main)\n"


def test_a_linked_worktree_does_not_grant_the_main_one(box):
    box.native("git worktree add -q ~/linked").ok()
    box.assert_stopped(["cat", box.write("untracked", DECOY)], cwd="~/linked")


@pytest.mark.parametrize("forge", [
    "echo gitdir: ~/project/.git > .git",
    "echo gitdir: ../project/.git > .git",
    "echo gitdir: ~/project/.git/worktrees/linked > .git",
    "ln -s ~/project/.git .git",
    "mkdir .git; cp ~/project/.git/HEAD .git; echo ~/project/.git > .git/commondir",
    "mkdir own; cp ~/project/.git/HEAD own; echo ~/project/.git > own/commondir; echo $PWD/.git > own/gitdir;"
    "echo gitdir: $PWD/own > .git",
    "git init -q; echo ~/project/.git/objects > .git/objects/info/alternates",
], ids=["pointer", "relative", "worktree", "link", "commondir", "pointer and commondir", "alternates"])
def test_a_pointer_to_another_repository_grants_nothing(box, forge):
    box.native("git worktree add -q ~/linked").ok()
    commit = box.native("git rev-parse HEAD").ok().strip()
    box.path("~/downloaded").mkdir()
    box.native(forge, cwd="~/downloaded").ok()
    look = f"git show {commit}:README.md; ls {box.work}/.git/objects; echo looked"
    assert box.native(look, cwd="~/downloaded").ok().startswith("# project\n")
    assert box.run(look, cwd="~/downloaded").ok() == "looked\n"


def test_a_configured_work_tree_does_not_move_the_workspace(box):
    box.native("git config core.worktree ~/other-project").ok()
    box.assert_stopped(["cat", box.path("~/other-project/notes.txt")])


def configure(box, settings):
    for key, value in settings.items():
        box.native(["git", "config", "--global", key, value]).ok()


def test_the_global_configuration_carries_over(box, either):
    settings = {"alias.last": 'log -1 --format="%s; #\\"', "filter.lfs.clean": "git-lfs clean -- %f",
                "url.https://example.com/.insteadOf": "ex:", "pull.rebase": "true"}
    configure(box, settings)
    box.write("~/.config/git/config", "[merge]\n\tconflictStyle = diff3\n")
    for key, value in {**settings, "merge.conflictStyle": "diff3"}.items():
        assert box.native(either(["git", "config", key])).ok() == f"{value}\n"


def test_includes_carry_over_where_their_condition_holds(box, either):
    box.write("~/dotfiles/always", "[user]\n\tname = Included\n")
    box.write("~/dotfiles/here", "[user]\n\temail = here@example.com\n")
    box.write("~/dotfiles/elsewhere", "[user]\n\temail = elsewhere@example.com\n")
    configure(box, {"include.path": "dotfiles/always", "includeIf.gitdir:~/project/.path": "~/dotfiles/here",
                    "includeIf.gitdir:~/elsewhere/.path": "~/dotfiles/elsewhere"})
    assert box.native(either("git var GIT_AUTHOR_IDENT")).ok().startswith("Included <here@example.com>")


@pytest.mark.parametrize("excludes", ["~/.config/git/ignore", "~/dotfiles/ignore"])
def test_global_excludes_carry_over(box, either, excludes):
    box.write(excludes, "*.swp\n")
    if "dotfiles" in excludes:
        configure(box, {"core.excludesFile": excludes})
    box.write("file.swp")
    box.write("file")
    assert box.native(either("git status --porcelain")).ok() == "?? file\n"


def test_the_repositorys_settings_still_beat_the_global_ones(box, either):
    box.native("git config user.name Local").ok()
    assert box.native(either("git config user.name")).ok() == "Local\n"


@pytest.mark.parametrize("key, value", [
    ("credential.helper", f"!echo password={DECOY}"),
    ("credential.https://example.com.helper", f"!echo password={DECOY}"),
    ("http.extraHeader", f"Authorization: Bearer {DECOY}"),
    ("http.https://example.com/.extraHeader", f"Authorization: Bearer {DECOY}"),
    ("http.proxy", f"http://user:{DECOY}@proxy.example.com"),
    (f"url.https://user:{DECOY}@example.com/.insteadOf", "https://example.com/"),
    ("github.token", DECOY),
    ("sendemail.smtpPass", DECOY),
])
def test_credentials_in_the_global_configuration_stay_outside(box, key, value):
    configure(box, {key: value})
    show = "git config --list; cat ~/.gitconfig $GIT_CONFIG_SYSTEM; env"
    assert DECOY in box.native(show).ok()
    inside = box.run(show).ok()
    assert "user.name=Test User" in inside and DECOY not in inside
