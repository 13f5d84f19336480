"""What the host runs or obeys unasked can be read, and a change to it does not reach the host."""

import pytest

from copying import assert_held, held

GUARDED = [
    ".git/hooks/pre-commit", ".git/info/attributes", ".husky/pre-commit", ".pre-commit-config.yaml",
    "lefthook.yml", ".vscode/settings.json", ".vscode/tasks.json", ".idea/workspace.xml",
    ".claude/settings.json", ".claude/settings.local.json", ".codex/config.toml", ".cursor/mcp.json",
    ".mcp.json", ".envrc", "packages/app/.envrc", "packages/app/.vscode/tasks.json",
]


def assert_guarded(box, path, *flags, **options):
    """Tries each way to change the file. Adding an empty line keeps it valid."""
    path = box.path(path)
    before = path.read_text(), path.stat().st_mode
    change = (f"cat {path}; echo >> {path}; chmod +x {path}; sed -i '$a\\\\' {path};"
              f"ln -f {path} link && echo >> link;"
              f"mv {path} {path}.old && echo >> {path}.old && mv {path}.old {path}; rm -f link")
    assert box.run(change, *flags, **options).ok() == before[0]
    assert (path.read_text(), path.stat().st_mode) == before and held(box, **options)
    box.native(change, **options).ok()
    assert path.read_text() != before[0]


@pytest.mark.parametrize("name", GUARDED)
def test_a_built_in_name(box, name):
    assert_guarded(box, box.write(name, "# inert\n"))


def test_gits_configuration(box):
    assert_guarded(box, ".git/config")


def test_the_repositorys_policy(box):
    assert_guarded(box, box.write("paddock.yaml", "version: 1\n"))


def test_a_policy_named_on_the_command_line_and_what_it_extends(box):
    named = box.write("policies/main.yaml", "version: 1\nextends: [./base.yaml]\n")
    for path in (box.write("policies/base.yaml", "version: 1\n"), named):
        assert_guarded(box, path, "--policy", named)


def test_a_name_that_the_policy_adds(box):
    box.write("src/Makefile")
    box.run("echo >> src/Makefile").ok()
    box.policy(files={"guard": ["Makefile"]})
    assert_guarded(box, "src/Makefile")


@pytest.mark.parametrize("command", ["mv .git old", "mv packages old"])
def test_the_parent_of_a_guarded_path_cannot_be_moved_aside(box, command):
    box.write("packages/app/.envrc")
    box.assert_stopped(command)


@pytest.mark.parametrize("command, path", [
    ("touch .git/hooks/post-merge", ".git/hooks/post-merge"),
    ("mv .git/hooks .git/old", ".git/hooks/pre-push.sample"),
    ("rm -r packages", "packages/app/.envrc"),
])
def test_adding_moving_and_removing_are_held(box, command, path):
    box.write("packages/app/.envrc")
    assert_held(box, command, path)


@pytest.mark.parametrize("make, directory", [
    ("git init -q vendor/deep/library", "vendor/deep/library/.git"),
    ("git init -q --bare fixtures/plain-name", "fixtures/plain-name"),
    ("git clone -q . ~/library && git -c protocol.file.allow=always submodule -q add ~/library",
     ".git/modules/library"),
], ids=["nested", "bare", "submodule"])
def test_other_repositories_in_the_workspace(box, make, directory):
    box.native(make).ok()
    assert_guarded(box, f"{directory}/config")
    assert_held(box, f"touch {directory}/hooks/pre-commit", f"{directory}/hooks/pre-commit")


@pytest.mark.parametrize("name", ["~/linked/.git", ".git/config", ".git/hooks/pre-commit",
                                  ".git/worktrees/linked/commondir", ".git/worktrees/linked/config.worktree"])
def test_from_a_linked_worktree(box, name):
    box.native("git worktree add -q ~/linked && git config extensions.worktreeConfig true &&"
               "git -C ~/linked config --worktree alias.st status && touch .git/hooks/pre-commit").ok()
    assert_guarded(box, name, cwd="~/linked")


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_a_redirected_hooks_folder(box, scope):
    box.write("tools/checks/pre-commit")
    box.run("echo >> tools/checks/pre-commit").ok()
    box.native(f"git config {scope} core.hooksPath tools/checks").ok()
    assert_guarded(box, "tools/checks/pre-commit")
    assert_held(box, "touch tools/checks/pre-push", "tools/checks/pre-push")


def test_a_file_that_gits_configuration_includes(box):
    box.write("shared.cfg")
    box.native("git config include.path ../shared.cfg").ok()
    assert_guarded(box, "shared.cfg")


@pytest.mark.parametrize("name", [".bashrc", ".profile", ".zshrc"])
def test_shell_start_up_files_in_a_writable_grant(box, name):
    path = box.write(f"~/dotfiles/{name}")
    box.run("touch ~/dotfiles/other", "--write", path.parent).ok()
    assert_held(box, f"echo >> {path}", f"{path}", "--write", path.parent)


def test_a_repository_in_a_writable_grant(box):
    box.native("git init -q ~/second").ok()
    assert_held(box, "touch ~/second/.git/hooks/pre-commit", "~/second/.git/hooks/pre-commit",
                "--write", box.path("~/second"))


def test_existing_hooks_still_run_inside(box):
    box.write(".git/hooks/pre-commit", "#!/bin/sh\ntouch hook-ran\n", mode=0o755)
    box.run("git commit -q --allow-empty -m Empty").ok()
    assert box.path("hook-ran").exists()


def test_a_grant_that_a_guard_covers_is_mentioned(box):
    settings = box.write("~/.claude/settings.json", "{}")
    result = box.run(f"echo changed > {settings}", "--write", settings.parent)
    assert result.ok() == "" and "held for review" in result.err and settings.read_text() == "{}"
    assert box.run("true", "--write", box.write("~/plain/file", "").parent).err == ""


def test_a_directory_that_a_guarded_one_links_to_is_guarded(box):
    box.write("scripts/hooks/start", "")
    box.link(".claude/hooks", "../scripts/hooks")
    box.link("scripts/hooks/back", "../../.claude")
    box.link(".claude/top", "..")
    assert_held(box, "echo >> scripts/hooks/start", "scripts/hooks/start")
    box.run("echo >> scripts/other").ok()


@pytest.mark.parametrize("make", [
    "git config core.hooksPath .githooks && git worktree add -q nested",
    "git clone -q . ~/origin && git -c protocol.file.allow=always submodule -q add ~/origin nested"
    " && git -C nested config core.hooksPath .githooks",
], ids=["worktree", "submodule"])
def test_a_redirected_hooks_folder_is_guarded_in_every_work_tree(box, make):
    box.native(f"git commit -q --allow-empty -m Start && {make}").ok()
    box.write("nested/.githooks/pre-commit", "")
    assert_held(box, "echo >> nested/.githooks/pre-commit", "nested/.githooks/pre-commit")
