"""One run cannot prepare the next."""

import pytest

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
    box.run("rm paddock.yaml; mv paddock.yaml moved; echo 'version: 1' > paddock.yaml").failed()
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
