"""What a workload can read and write by default, and what grants add."""

import shlex
import signal

import pytest

from testnet import UID, USER, snapshot, wait_until


def test_files_made_inside_belong_to_the_same_user(box):
    script = "umask 027; echo made > file; mkdir directory; id -u; id -g; whoami; echo ~; pwd"
    assert box.run(script).ok().split() == [str(UID), str(UID), USER, str(box.home), str(box.work)]
    assert box.native("stat -c %U:%g:%a file directory").ok().split() == [f"{USER}:{UID}:640",
                                                                          f"{USER}:{UID}:750"]


def test_the_umask_carries_over(box):
    assert box.native(f"umask 027; {shlex.join(box.sandboxed('umask'))}").ok() == "0027\n"


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_a_run_leaves_no_trace_in_the_workspace(box, ending):
    box.write("secrets/key")
    box.write(".vscode/settings.json", "{}")
    box.native("git add -A && git commit -qm More").ok()
    box.policy(files={"hide": ["secrets/", "absent/", "absent.txt"], "guard": ["Absentfile"]})
    before = snapshot(box.work)

    process = box.start("echo ready; cat")
    process.expect("ready")
    assert snapshot(box.work) == before
    assert box.native("git --no-optional-locks status --porcelain --ignored").ok() == ""
    if ending == "kill":
        process.signal(signal.SIGKILL)
    process.finish()
    assert snapshot(box.work) == before
    assert box.native("git add -A && git status --porcelain --ignored").ok() == ""


def test_git_sees_no_stubs_inside(box):
    assert box.run("git add -A && git status --porcelain --ignored").ok() == ""


def test_the_private_home_persists_and_the_real_one_is_unchanged(box):
    box.write("~/.tool.json", "real")
    box.run(["true"]).ok()  # makes the parents of paddock's own state
    before = snapshot(box.home, leave_out=[box.state, box.home / ".cache"])
    box.run("cd; flock .tool.lock sh -c 'echo saved > .tool.tmp && mv .tool.tmp .tool.json' &&"
            "mkdir -p .npm/cache && echo cached > .npm/cache/package && ln .npm/cache/package linked").ok()
    assert box.run("cat ~/.tool.json ~/.npm/cache/package").ok() == "saved\ncached\n"
    assert snapshot(box.home, leave_out=[box.state, box.home / ".cache"]) == before


def test_each_repository_has_a_private_home_of_its_own(box):
    box.native("git init -q ~/second && git worktree add -q ~/linked").ok()
    box.run("echo saved > ~/file").ok()
    assert box.run("cat ~/file", cwd="~/linked").ok() == "saved\n"
    box.run("cat ~/file", cwd="~/second").failed()


@pytest.mark.parametrize("directory", ["/tmp", "/var/tmp", "/dev/shm"])
def test_temporary_directories_are_private(box, directory):
    box.write(f"{directory}/outside")
    box.assert_stopped(f"cat {directory}/outside")
    made = box.claim(f"{directory}/inside")
    box.run(["touch", made]).ok()
    assert not made.exists()


@pytest.mark.parametrize("path", ["~/other-project/notes.txt", "/home/neighbour/file", "/mnt/c/Users/file",
                                  "/media/stick/file", "/run/user/file", "/srv/file"])
def test_other_places_are_absent(box, path):
    box.assert_stopped(["stat", box.write(path)])


def test_system_directories_are_read_only(box):
    path = box.write("/etc/tool.conf", "setting\n")
    assert box.run(["cat", path]).ok() == "setting\n"
    box.assert_stopped(f"echo changed >> {path}")


def test_etc_shows_only_what_everyone_may_read(box):
    box.assert_stopped(["cat", box.write("/etc/tool.key", mode=0o600)])


@pytest.mark.parametrize("change", ["mode", "new file", "damage"])
def test_the_cached_listing_of_etc_hides_no_less(box, change):
    path, listing = box.write("/etc/tool/deep/key"), box.state / "etc-listing"
    wait_until(lambda: box.run(["cat", path]).status == 0 and listing.exists(), "the listing is kept")
    if change == "new file":
        path = box.write("/etc/tool/deep/other")
    if change == "damage":
        listing.write_bytes(listing.read_bytes()[:100] + b"x")
    path.chmod(0o600)
    box.assert_stopped(["cat", path])


def test_a_read_grant_is_only_for_reading_and_only_that_path(box):
    notes = box.write("~/documents/notes/file", "noted\n").parent
    box.write("~/documents/diary")
    assert box.run("cat ~/documents/notes/file", "--read", notes).ok() == "noted\n"
    for command in ("cat ~/documents/diary", "echo more >> ~/documents/notes/file",
                    "touch ~/documents/notes/new", "chmod 600 ~/documents/notes/file",
                    "rm ~/documents/notes/file"):
        box.assert_stopped(command, "--read", notes)


@pytest.mark.parametrize("granted", ["~/scratch", "~/scratch/file"])
def test_a_write_grant_reaches_the_real_file(box, granted):
    path = box.write("~/scratch/file")
    box.run("echo written > ~/scratch/file", "--write", box.path(granted)).ok()
    assert path.read_text() == "written\n"


def test_a_write_grant_inside_a_read_grant(box):
    box.write("~/data/out/file")
    box.policy(files={"write": ["~/data/out"], "read": ["~/data"]})
    box.run("touch ~/data/out/new").ok()
    assert box.path("~/data/out/new").exists()
    box.assert_stopped("touch ~/data/new")


def test_a_missing_path_in_a_policy_leaves_every_other_rule_in_force(box):
    box.write("~/notes/file", "noted\n")
    box.write("secret")
    box.write("Makefile")
    box.policy(files={"read": ["~/absent", "~/notes"], "write": ["~/absent-too/below"],
                      "hide": ["absent", "~/absent", "secret"], "guard": ["absent", "Makefile"],
                      "sockets": ["/run/absent.socket"]})
    assert box.run("cat ~/notes/file").ok() == "noted\n"
    for command in ("cat secret", "cat ~/.netrc"):
        box.assert_stopped(command)
    assert "held 1 change" in box.run("echo >> Makefile").err
    assert not any(box.home.glob("absent*"))


@pytest.mark.parametrize("flag", ["--read", "--write"])
def test_a_missing_path_in_a_flag_is_an_error(box, flag):
    box.run(["true"], flag, box.path("~/absent")).refused("absent")


def test_a_read_only_workspace(box):
    box.policy(files={"workspace": "read"})
    assert box.run("cat README.md").ok() == "# project\n"
    box.assert_stopped("touch file")


def test_no_workspace(box):
    box.policy(files={"workspace": "none"})
    box.assert_stopped(["cat", box.path("README.md")])


def test_outside_git_the_workspace_is_the_current_directory(box):
    box.write("~/plain/here/file")
    box.write("~/plain/beside")
    box.run("touch made", cwd="~/plain/here").ok()
    assert box.path("~/plain/here/made").exists()
    box.assert_stopped("cat ../beside", cwd="~/plain/here")


@pytest.mark.parametrize("directory", ["~", "/", "/home"])
def test_the_home_and_what_holds_it_are_refused_as_a_workspace(box, directory):
    box.run("echo ran", cwd=directory).refused("workspace")


@pytest.mark.parametrize("flag", ["--read", "--write"])
def test_paddocks_own_files_are_hidden_under_every_grant(box, flag):
    policy = box.policy()
    box.run(["true"]).ok()
    record = next(box.state.glob("runs/*/run.json"))
    assert box.run("cat ~/.gitconfig", flag, box.home).ok() == box.path("~/.gitconfig").read_text()
    for command in (["cat", policy], ["cat", record], ["touch", box.config / "new"],
                    ["touch", box.state / "new"], "mv ~/.config ~/moved && mv ~/moved ~/.config"):
        box.assert_stopped(command, flag, box.home)


def test_a_workload_cannot_make_the_users_first_policy(box):
    plant = f"mkdir -p {box.config} && echo 'version: 1' > {box.config}/policy.yaml"
    box.run(plant, "--write", box.path("~/.config")).failed()
    assert not (box.config / "policy.yaml").exists()
    box.native(plant).ok()
