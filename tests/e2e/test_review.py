"""--review: the workload changes a copy, and the host's tree stays as it was."""

import contextlib
import os

import pytest

from testnet import DECOY, kernel, snapshot

SECRET = "sk-live-4eC39HqLyjWDarjtT1zdp7dc"


@contextlib.contextmanager
def mounted(point, kind, options=None):
    point.mkdir(parents=True)
    kernel.mount(kind, point, kind, 0, options)
    try:
        yield
    finally:
        kernel.unmount(point)


def test_guarded_files_can_be_changed_in_the_copy(box):
    box.write(".envrc", "old\n")
    before = snapshot(box.work)
    box.run("echo new > .envrc && echo x > .git/hooks/pre-commit && git config core.editor x && "
            "grep -q new .envrc", "--review").ok()
    assert snapshot(box.work) == before


@pytest.mark.parametrize("grant", ["~", ".", "sub"])
def test_no_write_grant_reaches_the_host(box, grant):
    box.write("sub/a", "old\n")
    before = snapshot(box.work)
    box.run("echo new > sub/a && touch .git/x", "--review", "--write", grant).ok()
    assert snapshot(box.work) == before


def test_a_wider_grant_cannot_move_the_workspace_or_write_its_hooks(box):
    box.native("mkdir -p ~/all/outer ~/all/hooks && cp -a . ~/all/outer/w && "
               "git -C ~/all/outer/w config core.hooksPath ~/all/hooks").ok()
    flags, there = ("--review", "--write", "~/all"), {"cwd": "~/all/outer/w"}
    box.run("touch ~/all/outer/beside", *flags, **there).ok()
    box.run("echo x > ~/all/hooks/pre-commit", *flags, **there)
    assert not box.path("~/all/hooks/pre-commit").exists()
    box.assert_stopped("mv ~/all/outer ~/all/moved", *flags, **there)


def test_hidden_and_masked_files_never_reach_the_layer(box):
    box.write("deep/secrets/key", DECOY)
    box.write("deep/app/.env", f"API_KEY={SECRET}\n")
    box.write("deep/open", "shown\n")
    result = box.run("""
        cat deep/open
        for f in deep/secrets/key deep/app/.env; do
            chmod 644 $f; touch $f; ln $f linked; mv $f moved; echo >> $f; cat $f linked moved
        done
        for d in deep/secrets deep/app deep; do python3 -c "import os; os.rename('$d', 'away')"; done
        grep -r . away deep; true""", "--review", "--hide", "secrets/")
    assert "shown" in result.ok() and "API_KEY=" in result.out
    assert DECOY not in result.out and SECRET not in result.out
    box.native(["grep", "-rqs", "-e", DECOY, "-e", SECRET, *box.state.glob("runs/*/layers")]).failed()


def test_odd_characters_in_both_paths(box):
    odd = "a,upperdir=b:c\nd\\e"
    box.write(f"~/{odd}/file", "old\n")
    there = {"cwd": f"~/{odd}", "env": {"XDG_STATE_HOME": box.home / f"state {odd}"}}
    box.run("echo new > file", "--review", **there).ok()
    assert box.run("cat file", "--continue", **there).ok() == "new\n"
    assert box.path(f"~/{odd}/file").read_text() == "old\n"


def test_a_workspace_that_holds_the_state(box):
    inside = {"XDG_STATE_HOME": box.work / "state"}
    box.run("true", "--review", env=inside).refused("holds paddock's state", "XDG_STATE_HOME")
    box.run("test ! -e state", "--workspace", "clone", env=inside).ok()


def test_a_workspace_that_holds_a_mount(box):
    with mounted(box.work / "a mount", "tmpfs"):
        box.run("true", "--review").refused("a mount", "--workspace clone")
        box.run("true", "--workspace", "clone").ok()


def test_a_state_directory_that_cannot_hold_a_layer(box):
    parts = {name: box.write(f"~/{name}/x").parent for name in ("lowerdir", "upperdir", "workdir")}
    options = "userxattr," + ",".join(f"{name}={path}" for name, path in parts.items())
    for name, how, cause in (("a", ("overlay", options), "an overlay"), ("b", ("ramfs",), "attributes")):
        with mounted(box.home / name, *how):
            state = {"XDG_STATE_HOME": box.home / name}
            box.run("true", "--review", env=state).refused(cause, "XDG_STATE_HOME")


def test_files_of_another_group_are_explained(root_box):
    root_box.write("a")
    script = "chgrp -R 1234 . && exec \"$@\""
    result = root_box.native(["sh", "-c", script, "-", *root_box.sandboxed("echo > a", "--review")])
    result.failed()
    assert "belongs to group 1234" in result.err and "--workspace clone" in result.err


def test_the_index_stays_valid(box):
    box.write("sub/a", "a\n")
    box.native("git add -A && git commit -qm more").ok()
    for mode in ("review", "clone"):
        assert box.run("git diff-files --name-only", "--workspace", mode).ok() == ""
    assert box.run("touch -d 2001-01-01 sub/a; git diff-files --name-only", "--review").ok() == "sub/a\n"


def test_why(box):
    answer = box.paddock("why", "--review", "write", ".git/config").ok()
    assert "changes a copy" in answer and "workspace: review" in answer
    box.write("untracked")
    assert "commit" in box.paddock("why", "--workspace", "clone", "read", "untracked").out
    assert not (box.state / "runs").exists()


@pytest.mark.parametrize("users, asked, allowed", [
    ("write", "review", True), ("review", "clone", True), ("review", "read", True), ("clone", "none", True),
    ("review", "write", False), ("clone", "review", False), ("clone", "read", False),
    ("read", "clone", False),
])
def test_an_untrusted_policy_may_only_lower_the_mode(box, users, asked, allowed):
    box.policy(files={"workspace": users})
    box.write("paddock.yaml", f"version: 1\nfiles: {{workspace: {asked}}}\n")
    assert box.run("true").status == (0 if allowed else 125)


def test_reviews_side_by_side_and_never_two_on_one_layer(box):
    script = "echo $0 > file; git add -A; git commit -qm $0; echo ready; read x; cat file"
    runs = {name: box.start(["sh", "-c", script, name], "--review", "--name", name)
            for name in ("one", "two")}
    for run in runs.values():
        run.expect("ready")
    box.run("true", "--resume", "one").refused("still going")
    for name, run in runs.items():
        assert run.finish(b"\n").ok().endswith(f"{name}\n")
    assert box.run("git log --format=%s", "--resume", "one").ok() == "one\nFirst commit\n"


@pytest.mark.parametrize("mode", ["review", "clone"])
def test_resuming(box, mode):
    box.run("echo 1 > log; rm README.md", "--workspace", mode, "--name", "first").ok()
    [first] = os.listdir(box.state / "runs")
    box.run("echo 2 >> log", "--resume", "first", "--name", "second").ok()
    box.run("test ! -e log").ok()
    box.run("echo 3 >> log", "--continue").ok()
    assert box.run("cat log; ls", "--resume", first[:6]).ok() == "1\n2\n3\nlog\n"
    assert "+3" in box.paddock("diff", "first").ok()


def test_a_resumed_run_hides_what_the_first_one_made(box):
    box.run("mkdir d; echo x > d/a.pem; echo x > d/b", "--review").ok()
    box.run("cat d/b && ! cat d/a.pem", "--continue", "--hide", "*.pem").ok()
    box.run("cat d/a.pem", "--continue", "--hide", "!*.pem").ok()


def test_a_resumed_run_is_no_less_closed(box):
    for name in ("flag", "file", "open"):
        box.write(name, name)
    policy = box.write("~/extra.yaml", "version: 1\nfiles: {hide: ['f?le', 'op*', '!open']}\n")
    box.run("true", "--review", "--hide", "flag", "--policy", policy, "--network", "none").ok()
    look = "cat flag file open; getent hosts pypi.org > /dev/null && echo online; true"
    first, second = (box.run(look, "--continue") for _ in range(2))
    assert first.ok() == second.ok() == "open"
    assert "--hide flag" in first.err and "--network none" in first.err and f"--policy {policy}" in first.err
    assert box.run(look, "--network", "balanced", "--continue").ok() == "openonline\n"


def test_what_cannot_be_resumed(box):
    box.run("true", "--continue").refused("no review or clone")
    box.run("true", "--name", "live").ok()
    box.run("true", "--resume", "live").refused("nothing to resume")
    box.run("touch kept", "--review", "--name", "r").ok()
    box.run("true", "--resume", "r", "--workspace", "write").refused("another mode")
    box.run("true", "--resume", "r", cwd="~/other-project").refused("Resume it there")
    box.run("test -e kept", "--resume", "r").ok()


def test_covers_hold_when_the_host_replaces_the_files(box):
    box.write("sub/secret", "first\n")
    box.write(".env", "API_KEY=sk-live-0000000000000000aaaaaaaa\n")
    run = box.start("echo ready; read x; cat sub/secret .env; true", "--review", "--hide", "secret")
    run.expect("ready")
    box.write("new", DECOY).rename(box.path("sub/secret"))
    box.write("new", f"API_KEY={SECRET}\n").rename(box.path(".env"))
    seen = run.finish(b"\n").ok()
    assert "API_KEY=" in seen and DECOY not in seen and SECRET not in seen
