"""One run cannot prepare the next."""

import pytest

from copying import assert_held
from testnet import DECOY, snapshot


def test_force_adding_and_renaming_do_not_lift_a_hide(box):
    box.write(".gitignore", ".env\nconfig/\n")
    box.write(".env", f"TOKEN={DECOY}\n")
    box.write("config/key", DECOY)
    box.policy(files={"hide": ["/.env", "/config/key"]})
    prepare = "git add -f .env; git add -f config; git commit -qm Add; mv config moved; : > .gitignore"
    search = "cat .env config/key moved/key; git log -p; git diff --cached; echo searched"
    box.run(prepare).ok()
    assert DECOY not in box.run(search).ok()
    box.native(prepare).ok()
    assert DECOY in box.native("git log -p").ok() and DECOY in box.native("cat moved/key").ok()


def test_the_repositorys_policy_cannot_be_dropped(box):
    box.write("paddock.yaml", "version: 1\nfiles: {hide: [secret]}\n")
    box.write("secret", DECOY)
    box.run("rm paddock.yaml; mv paddock.yaml moved; echo 'version: 1' > paddock.yaml").ok()
    box.assert_stopped("cat secret")


def test_a_planted_repository_does_not_shed_the_policy(box):
    box.write("paddock.yaml", "version: 1\nfiles: {hide: [secret]}\n")
    box.write("part/secret", DECOY)
    box.run("git init -q part").ok()
    box.assert_stopped("cat secret", cwd="part")


def test_planted_programs_are_never_run_on_the_host(box):
    marker = box.path("~/other-project/ran")
    names = ["git", "sh", "npm", "paddock-init", "paddock-gateway"]
    box.write("planted", f"#!/bin/sh\n/usr/bin/touch {marker}\n", mode=0o755)
    box.run(f"mkdir -p .venv/bin ~/.local/bin; for name in {' '.join(names)}; do"
            " cp planted $name; cp planted .venv/bin/$name; cp planted ~/.local/bin/$name; done;"
            "git config --global core.fsmonitor $PWD/planted").ok()
    env = {"PATH": f"{box.work}/.venv/bin:{box.home}/.local/bin:.::{box.env['PATH']}"}
    box.run(["/bin/true"], "--allow", "example.com", env=env).ok()
    for arguments in (["policy", "show"], ["why", "read", "README.md"], ["log"]):
        box.paddock(*arguments, env=env).ok()
    assert not marker.exists()
    box.native(["git", "status"], env=env).ok()
    assert marker.exists()


@pytest.mark.parametrize("plant", [
    "mkdir .venv; ln -s {home}/other-project .venv/bin",
    "ln -s {home}/other-project .venv",
    "mkdir -p .venv/bin; ln -s {home}/other-project/bin/tool .venv/bin/tool",
])
def test_a_link_in_a_workspace_folder_on_the_path_grants_nothing(box, plant):
    box.write("~/other-project/bin/tool", f"#!/bin/sh\n# {DECOY}\n", mode=0o755)
    env = {"PATH": f"{box.work}/.venv/bin:{box.env['PATH']}"}
    box.run(plant.format(home=box.home), env=env).ok()
    box.assert_stopped(f"grep -r {DECOY} ~/other-project", env=env)


def test_a_command_that_is_a_planted_link_grants_nothing(box):
    tool = box.write("~/other-project/bin/tool", "#!/bin/sh\ncat ~/other-project/notes.txt\n", mode=0o755)
    box.run(["ln", "-s", tool, "build.sh"]).ok()
    assert DECOY in box.native(["./build.sh"]).ok()
    result = box.run(["./build.sh"])
    assert result.status != 0 and DECOY not in result.out


@pytest.mark.parametrize("directory", ["~/project", "~/scratch"])
def test_a_grant_through_a_planted_link_is_refused(box, directory):
    data = box.write(f"{directory}/data/file").parent
    box.run(["true"], "--read", data).ok()
    box.run(f"rm -r {data}; ln -s {box.home}/.ssh {data}", "--write", box.path(directory)).ok()
    box.native(["cat", data / "id_ed25519"]).ok()
    box.run(["cat", data / "id_ed25519"], "--read", data).refused("link")


@pytest.mark.parametrize("target", ["{home}/other-project", "../../../../../../other-project", "/etc"])
def test_links_in_the_private_home_do_not_steer_mount_points(box, target):
    granted = box.write("~/documents/notes/file", "noted\n")
    box.run(f"ln -s {target.format(home=box.home)} ~/documents").ok()
    before = snapshot(box.path("~/other-project"))
    result = box.run(f"cat {granted} ~/documents/notes.txt; true", "--read", granted.parent)
    assert result.out == "noted\n" or result.refused("documents")
    assert snapshot(box.path("~/other-project")) == before
    assert not box.path("/etc/notes").exists()


@pytest.mark.parametrize("mode", ["600", "300", "000"])
@pytest.mark.parametrize("directory, guarded", [(".git", ".git/config"), ("sub", "sub/.vscode/tasks.json"),
                                                ("node_modules", "node_modules/hooks/pre-commit")])
def test_locking_a_directory_does_not_lift_its_guards(box, mode, directory, guarded):
    box.write("sub/.vscode/tasks.json", "{}")
    box.write("node_modules/hooks/pre-commit", "")
    box.native("git config core.hooksPath node_modules/hooks").ok()
    box.run(["chmod", mode, directory]).ok()
    change = f"chmod 755 {directory}; echo '# inert' >> {guarded}"
    box.run(change)
    assert "inert" not in box.native(f"chmod 755 {directory}; cat {guarded}").ok()
    assert "inert" in box.native(f"{change}; cat {guarded}").ok()


def test_a_planted_repository_does_not_shed_the_users_policy_in_a_worktree(box):
    box.native("git commit -q --allow-empty -m Start && git worktree add -q ~/tree").ok()
    box.write(box.paddock("policy", "init", "--repo").ok().strip(), "version: 1\nfiles: {hide: [secret]}\n")
    box.write("~/tree/part/secret", DECOY)
    box.run("git init -q .", cwd="~/tree/part").ok()
    box.assert_stopped("cat secret", cwd="~/tree/part")


def test_a_project_cannot_dress_itself_up_as_a_toolchain(box):
    box.write("~/second/bin/tool", "#!/bin/sh\n", mode=0o755)
    box.write("~/second/notes", DECOY)
    box.env["PATH"] += f":{box.path('~/second/bin')}"
    box.run("mkdir Cellar lib", cwd="~/second").ok()
    box.run(["tool"]).ok()
    box.assert_stopped("cat ~/second/notes")


def test_policies_linked_into_the_workspace_cannot_be_edited(box):
    profile = box.write("dotfiles/profiles/agent.yaml", "version: 1\n")
    box.link("~/.config/paddock/profiles", profile.parent)
    assert_held(box, f"echo >> {profile}", profile)


def test_links_that_are_no_longer_trusted_are_named_with_the_cure(box):
    box.link("~/.config/git/config", box.write("~/dotfiles/git", "[alias]\nhello = version\n"))
    assert box.run("git hello").err == ""
    box.run("true", "--write", box.home).ok()
    result = box.run("git hello")
    assert result.status != 0 and ".config/git/config is not followed" in result.err
    box.path(result.err.split("remove ")[1].split()[0]).unlink()
    box.run("git hello").ok()


def test_locking_the_private_home_does_not_lock_the_next_run_out(box):
    box.run("chmod 0 ~").ok()
    box.run("touch ~/file").ok()


def test_a_grant_leaves_no_empty_file_in_the_private_home(box):
    granted = box.write("~/.tool.json", "granted\n")
    holder = box.start("echo ready; read line; cat ~/.tool.json", "--read", granted)
    holder.expect("ready\n")
    box.run("echo kept > ~/own").ok()
    holder.send("\n")
    holder.expect("granted\n")
    holder.finish()
    assert box.run("cat ~/own; test ! -e ~/.tool.json").ok() == "kept\n"


@pytest.mark.parametrize("weaker", ["version: 1", 'version: 1\nfiles: {hide: ["*.key", "!a.key"]}', None])
def test_a_committed_policy_does_not_lift_a_hide_until_the_user_does(box, weaker):
    box.write("paddock.yaml", 'version: 1\nfiles: {hide: ["*.key"]}\n')
    box.native("git add -A && git commit -qm Policy").ok()
    box.write("a.key", DECOY)
    box.write("weaker", weaker or "")
    change = "--cacheinfo 100644 $(git hash-object -w weaker)" if weaker else "--force-remove"
    assert box.run(f"git update-index {change} paddock.yaml && git commit -qm Weaker").err == ""
    box.native("git reset -q --hard && git clean -qf paddock.yaml").ok()
    assert "paddock policy trust" in box.assert_stopped("cat a.key").err
    box.paddock("policy", "trust").ok()
    assert box.run("cat a.key").ok() == DECOY
