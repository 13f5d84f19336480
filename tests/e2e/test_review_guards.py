"""What a live run would hold needs its own confirmation after a review or a clone."""

import json

import pytest

from applying import commit


def classes(box):
    return {c["path"]: c["class"] for c in json.loads(box.paddock("diff", "--json").ok())["changes"]}


def check_only_with_consent(box, guarded, ordinary):
    found = classes(box)
    assert [path for path in guarded if found[path] != "guarded"] == []
    assert [path for path in ordinary if found[path] == "guarded"] == []
    assert "--guarded" in box.paddock("apply", "--yes").err
    assert set(guarded) <= set(classes(box)) and not set(ordinary) & set(classes(box))


def writing(paths):
    return f"set -e; for f in {' '.join(paths)}; do mkdir -p $(dirname $f); echo inert >> $f; done"


@pytest.mark.parametrize("mode", ["review", "clone"])
def test_what_the_policy_and_the_hosts_files_name(box, mode):
    box.link(".git/hooks/pre-push", "../../scripts/check")
    box.link(".exrc", "through/env")
    box.link("through", "real")
    box.link("~/.bashrc", box.work / "dotfiles/bash")
    commit(box, **{"scripts/check": "", "real/env": "", "dotfiles/bash": "", "extra.yaml": "version: 1\n"})
    box.native("git config core.hooksPath tools/hooks && git config include.path ../shared.cfg && "
               "git config core.fsmonitor absent/monitor").ok()
    policy = box.policy(files={"guard": ["*.task", "!free.task", "deploy/"]})
    guarded = ["a/b.task", "deploy/x", "tools/hooks/pre-commit", "shared.cfg", "scripts/check", "real/env",
               "dotfiles/bash", "extra.yaml", "new.pem", "node_modules/p/c.task"]
    ordinary = ["free.task", "tools/other", "scripts/other", "node_modules/p/ca.pem"]
    box.run(writing(guarded + ordinary) + "; ln -s scripts absent; ln -sfn scripts through",
            "--workspace", mode, "--hide", "*.pem", "--policy", "extra.yaml").ok()
    policy.unlink()  # what counts is the policy that the run had, and its resumption lifts nothing
    box.run("true", "--continue").ok()
    check_only_with_consent(box, [*guarded, "absent", "through"], ordinary)


def test_in_nested_repositories_and_package_folders(box):
    box.write("half/commondir", "../other")
    guarded = ["sub/.git/objects/info/alternates", "sub/.git/rebase-merge/git-rebase-todo", "half/HEAD",
               "venv/x/.git/hooks/pre-commit", "sub/.git/modules/venv/config",
               ".opencode/node_modules/p/x.js"]
    ordinary = ["sub/.git/description", "venv/x/.vscode/settings.json"]
    box.run("git init -q sub; git init -q venv/x; git init -q --bare sub/.git/modules/venv; "
            "mkdir .git/modules; ln -s ../../half .git/modules/a; ln -s ../../../half sub/.git/refs/b; "
            "git config -f sub/.git/modules/venv/config core.pager inert; " + writing(guarded + ordinary),
            "--review").ok()
    check_only_with_consent(box, [*guarded, ".git/modules/a", "sub/.git/refs/b"], ordinary)


def test_guarded_files_inside_git_are_told(box):
    box.policy(files={"guard": ["*.task"]})
    box.write(".exrc", "the user's own")
    box.native("git stash -qu").ok()
    box.run("""set -e; git checkout -qb side; mkdir d; touch d/.envrc plain; git add .; git commit -qm Side
               git checkout -q main; touch a.task; git add .; git commit -qm Add; git revert --no-edit HEAD
               for f in .mcp.json other; do touch $f; git stash -qu; done
               touch .vimrc; git add .vimrc; rm .vimrc""", "--review").ok()
    found = json.loads(box.paddock("diff", "--json").ok())
    assert found["changes"] == [] and found["guarded_in_git"] == [".mcp.json", ".vimrc", "a.task", "d/.envrc"]
    assert "\n  d/.envrc\n" in box.paddock("diff").ok()
    applied = box.paddock("apply", "--yes")
    assert "\n  d/.envrc\n" in applied.ok() and "guarded files have arrived inside git" in applied.err
    assert "no changes waiting" in box.paddock("diff").err
