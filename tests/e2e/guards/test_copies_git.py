"""git's own ways with its configuration, and with guarded files that it tracks."""

import pytest

from copying import Shell, changes, held, patch
from forge import Forge
from testnet import wait_until

URL = "https://example.com/acme/app.git"


def settings(box, **options):
    return box.native("git config --local --list", **options).ok().splitlines()


def test_ordinary_settings_go_through_as_git_would_write_them(box):
    work = f"""set -e
        git config user.name 'A; B'; git remote add origin {URL}; git remote add fork git@example.com:a/b
        git update-ref refs/remotes/origin/main HEAD; git branch -q -u origin/main
        git branch -q -t topic origin/main; git branch -m topic other; git config branch.other.rebase true
        git remote set-url fork ssh://example.com/c; git remote rename fork mine
        git remote add brief https://example.com/d; git remote remove brief"""
    with box.path(".git/config").open("a") as config:
        config.write("# mine\n[user]\n\tname = Old # why\n")
    box.native("cp -a . ~/control").ok()
    inode = box.path(".git/config").stat().st_ino
    result = box.run(work)
    box.native(work, cwd="~/control").ok()
    assert (result.ok(), result.err, held(box)) == ("", "", {})
    assert sorted(settings(box)) == sorted(settings(box, cwd="~/control"))
    text = box.path(".git/config").read_text()
    assert "# mine" in text and "# why" in text and "brief" not in text
    assert box.path(".git/config").stat().st_ino == inode and not box.path(".git/config.lock").exists()


def test_a_setting_is_on_the_host_by_the_time_git_returns(box):
    shell = Shell(box)
    shell.ok("git config user.email a@example.com")
    assert "user.email=a@example.com" in settings(box)
    shell.ok("printf '[user]\\n\\tname = Appended\\n' >> .git/config")
    shell.finish()
    assert "user.name=Appended" in settings(box)


def test_the_rest_works_inside_and_is_held(box):
    box.native(f"git remote add origin {URL}").ok()
    before = settings(box)
    risky = {"core.hooksPath": "hooks", "core.fsmonitor": "./watch", "alias.st": "!true",
             "include.path": "../more", "core.bare": "true", "core.worktree": "/tmp",
             "remote.origin.url": "https://example.org/a", "remote.origin.pushurl": "https://example.org/b",
             "remote.helper.url": "ext::true", "remote.local.url": "../sibling",
             "branch.main.remote": "local", "url.https://example.org/.insteadOf": URL}
    commands = "".join(f"git config -f .git/config {key} '{value}';" for key, value in risky.items()
                       if key not in ("core.bare", "core.worktree"))
    assert box.run(f"set -e; {commands} git config user.name Kept; git config alias.st; cd /;"
                   f"git config -f {box.work}/.git/config core.worktree /tmp;"
                   f"git config -f {box.work}/.git/config core.bare true").ok() == "!true\n"
    assert settings(box) == before + ["user.name=Kept"]
    assert held(box) == {".git/config": "modified"} and not changes(box)[0]["host_changed"]
    assert all(value in patch(box) for value in risky.values())


def test_a_remote_that_a_workload_added_stays_its_own_to_change(box):
    box.run(f"git remote add fork {URL}").ok()
    box.run("git remote set-url fork https://example.com/moved").ok()
    assert "remote.fork.url=https://example.com/moved" in settings(box)
    box.native("git remote set-url fork https://example.com/mine").ok()
    box.run("git remote remove fork").ok()
    assert "remote.fork.url=https://example.com/mine" in settings(box) and ".git/config" in held(box)


def test_both_sides_change_settings_during_a_run(box):
    shell = Shell(box)
    shell.ok("git config alias.inside status; git config user.name Inside")
    box.native("git config alias.outside log").ok()
    shell.await_cover(".git/config")
    shell.await_output("git config alias.outside", "log\n")
    shell.ok("git config user.email inside@example.com")
    assert shell.ok("git config alias.inside") == "status\n"
    shell.finish()
    assert {"alias.outside=log", "user.name=Inside", "user.email=inside@example.com"} <= set(settings(box))
    assert "alias.inside=status" not in settings(box) and not changes(box)[0]["host_changed"]


def test_two_runs_share_the_configuration(box):
    one, other = Shell(box), Shell(box)
    one.ok("true"), other.ok("true")
    one.ok("git config user.name One")
    other.await_output("git config user.name", "One\n")
    other.ok("paddock why read README.md")  # answered once the supervisor has finished with that change
    other.ok("git config user.email other@example.com")
    one.finish(), other.finish()
    assert {"user.name=One", "user.email=other@example.com"} <= set(settings(box))


@pytest.mark.parametrize("name", [".envrc", ".vscode/deep/tasks.json", "packages/app/.mcp.json"])
@pytest.mark.parametrize("difference", ["echo other >", "git rm -q"])
def test_switching_branches_there_and_back(box, name, difference):
    path = box.write(name, "main\n")
    box.native(f"git add -A; git commit -qm Guarded; git switch -qc other; {difference} {name};"
               "echo other > README.md; git commit -qam Other; git switch -q main").ok()
    switch = f"git switch -q %s && git status --porcelain && cat README.md {name} 2> /dev/null;"
    command = (switch % "other" + switch % "main") * 2
    result = box.run(command)
    assert (result.out, result.err, held(box)) == (box.native(command).out, "", {})
    box.run("git switch -q other").ok()
    assert path.read_text() == "main\n" and list(held(box)) == [name]


def test_removing_a_nested_repository_is_held_and_explained(box):
    box.native("git init -q vendor/library && git -C vendor/library commit -q --allow-empty -m One").ok()
    result = box.run("rm -r vendor && git status --porcelain")
    assert result.ok() == "" and "stay until that is applied" in result.err
    assert held(box)["vendor/library/.git/config"] == "deleted"
    assert box.path("vendor/library/.git/config").exists()


def test_removing_a_work_tree(box):
    box.native("git worktree add -q nested").ok()
    left = box.run("git worktree remove nested && git worktree prune && git worktree list").ok()
    assert len(left.splitlines()) == 1
    assert held(box)["nested/.git"] == "deleted"


def test_pruning_spares_a_work_tree_that_is_only_out_of_sight(box):
    box.native("git worktree add -q ~/linked").ok()
    assert "kept from removing its records" in box.run("git worktree prune --expire now; git gc -q").err
    assert box.native("git status --porcelain --branch", cwd="~/linked").ok() == "## linked\n"


def test_a_push_sets_the_upstream(box, net):
    forge = Forge(net, "git.example.com")
    box.native(f"git remote add origin {forge.create('acme/app')}").ok()
    result = box.run("git switch -qc topic && git push -qu origin topic", "--allow", "git.example.com")
    assert (result.status, result.err, held(box)) == (0, "", {})
    assert forge.refs("acme/app") == ["refs/heads/topic"]
    assert box.native("git rev-parse --abbrev-ref @{upstream}").ok() == "origin/topic\n"


def test_a_remote_of_a_repository_that_a_workload_made_stays_its_own_to_change(box):
    box.run(f"git init -q new && git -C new remote add origin {URL}").ok()
    box.run("git -C new remote set-url origin https://example.com/moved").ok()
    assert "remote.origin.url=https://example.com/moved" in settings(box, cwd="new") and held(box) == {}


@pytest.mark.parametrize("name", [".envrc", ".vscode/tasks.json"])
def test_switching_to_a_branch_that_adds_a_guarded_file(box, name):
    box.native(f"git switch -qc other; mkdir -p .vscode; echo other | tee {name} README.md; git add -A;"
               "git commit -qm Other; git switch -q main").ok()
    shell = Shell(box)
    assert shell.ok("git switch -q other && cat README.md") == "other\n"
    wait_until(lambda: not box.path(name).exists(), "the sweep")
    assert shell.ok("git switch -q main && git status --porcelain && cat README.md") == "# project\n"
    shell.finish()
    assert box.native("git status --porcelain").ok() == ""
