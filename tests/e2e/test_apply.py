"""paddock apply: what arrives, what needs confirming, and conflicts."""

import os
import pty
import stat
import subprocess

import pytest

from applying import commit, kill_apply, pending, tree
from testnet import PADDOCK, wait_until

LINES = "".join(f"line {n}\n" for n in range(12))


class Asked:
    """A paddock command whose standard input is a terminal."""

    def __init__(self, box, *arguments):
        self.keys, terminal = pty.openpty()
        box.callback(os.close, self.keys)
        self.process = box.start_native([PADDOCK, *arguments], stdin=terminal, stderr=subprocess.STDOUT)
        os.close(terminal)

    def answer(self, question, word):
        self.process.expect(question)
        return self.type(word)

    def type(self, word):
        os.write(self.keys, word.encode() + b"\n")
        return self


def test_without_a_terminal_it_needs_yes_or_paths(box):
    box.run("mkdir -m 750 d; echo 1 > d/a; echo 2 > d/b; rm README.md", "--review").ok()
    box.paddock("apply").refused("--yes")
    assert not (box.work / "d").exists()

    box.paddock("apply", "--", "d/a").ok()
    assert stat.S_IMODE((box.work / "d").stat().st_mode) == 0o750
    assert pending(box) == {"d/b": "added", "README.md": "deleted"}
    assert "README.md" in box.paddock("apply", "--yes").ok()
    assert sorted(map(str, tree(box.work))) == ["d", "d/a", "d/b"]
    assert "no changes waiting" in box.paddock("apply", "--yes").err


def test_on_a_terminal_guarded_changes_get_a_question_of_their_own(box):
    box.run("echo 1 > a; echo inert > .envrc", "--review").ok()
    assert Asked(box, "apply").answer("Apply all but", "n").process.finish().status == 1
    assert pending(box) == {"a": "added", ".envrc": "added"}
    Asked(box, "apply").answer("Apply all but", "y").answer("the guarded changes?", "n").process.finish().ok()
    assert pending(box) == {".envrc": "added"}
    assert "+inert" in Asked(box, "apply").answer("the guarded changes?", "y").process.finish().ok()
    assert (box.work / ".envrc").read_text() == "inert\n"


def test_interactively(box):
    box.run("mkdir d; echo first > d/a; echo inert > z.envrc; mv z.envrc d/.envrc", "--review").ok()
    asked = Asked(box, "apply", "-i").answer("this guarded change?", "n").answer("Apply this?", "y")
    assert "+first" in asked.process.finish().ok()
    assert pending(box) == {"d/.envrc": "added"}


def test_yes_does_not_cover_guarded_changes(box):
    box.run("echo 1 > a; mkdir .vscode; echo inert | tee .vscode/tasks.json .git/hooks/pre-commit",
            "--review").ok()
    assert "--guarded" in box.paddock("apply", "--yes").err
    assert box.paddock("apply", "--yes", "--", ".vscode/tasks.json").status == 1
    assert (box.work / "a").exists()
    assert not (box.work / ".vscode").exists() and not (box.work / ".git/hooks/pre-commit").exists()
    box.paddock("apply", "--guarded").ok()
    assert (box.work / ".vscode/tasks.json").exists() and (box.work / ".git/hooks/pre-commit").exists()


def test_a_new_repository_works_without_what_it_could_run(box):
    box.run("""for r in plain armed; do git init -q $r; git -C $r commit -q --allow-empty -m Inner; done
               git -C armed config core.pager inert; echo inert > armed/.git/hooks/pre-commit""",
            "--review").ok()
    box.paddock("apply", "--yes").ok()
    for name in ("plain", "armed"):
        said = box.native("git log --format=%s && git config --local core.bare", cwd=name).ok()
        assert said == "Inner\nfalse\n"
    assert "inert" not in (box.work / "armed/.git/config").read_text()
    assert set(pending(box)) == {"armed/.git/config", "armed/.git/hooks/pre-commit"}
    box.paddock("apply", "--guarded").ok()
    assert "inert" in (box.work / "armed/.git/config").read_text()


@pytest.mark.parametrize("setting, arrives", [("user.name inert", True), ("core.pager inert", False),
                                              ("remote.origin.url https://inert.example/x", False)])
def test_only_harmless_git_settings_arrive_unasked(box, setting, arrives):
    box.native("git remote add origin https://example.com/x").ok()
    box.run(f"git config {setting}", "--review").ok()
    box.paddock("apply", "--yes").ok()
    assert ("inert" in (box.work / ".git/config").read_text()) == arrives


def test_commits_arrive_and_are_taken_back(box):
    box.run("echo 1 > a; git add a; git commit -qm Inside", "--review").ok()
    for _ in range(2):
        assert "Inside" in box.paddock("apply", "--yes").ok()
        assert box.native("git log -1 --format=%s; git status --short").ok() == "Inside\n"
        box.paddock("undo", "--yes").ok()
        assert box.native("git log -1 --format=%s; git status --short").ok() == "First commit\n"


def test_only_content_and_permissions_arrive(box):
    box.run("""echo x >> README.md; echo x > s; chmod 6755 s; mkfifo pipe
               python3 -c 'import os; os.setxattr("s", "user.note", b"x")'
               mkdir -p locked/in; echo x > locked/in/f; chmod 0 locked/in/f; chmod 500 locked/in""",
            "--review").ok()
    assert "pipe is a FIFO" in box.paddock("apply", "--yes").err
    modes = {name: stat.S_IMODE((box.work / name).stat().st_mode)
             for name in ("s", "locked/in", "locked/in/f")}
    assert modes == {"s": 0o755, "locked/in": 0o500, "locked/in/f": 0}
    assert os.listxattr(box.work / "s") == os.listxattr(box.work / "README.md") == []
    assert not (box.work / "pipe").exists() and pending(box) == {}
    box.paddock("undo", "--yes").ok()
    assert not (box.work / "locked").exists()


def test_a_running_review_is_refused(box):
    box.start("echo 1 > a; echo ready; read x", "--review").expect("ready")
    box.paddock("apply", "--yes").refused("still running")


def test_edits_to_different_lines_are_merged(box):
    commit(box, a=LINES, touched="old\n")
    box.run("sed -i 's/line 1$/run/' a; chmod +x a; echo new > touched", "--review").ok()
    box.native("sed -i 's/line 10/host/' a; touch touched").ok()
    assert "merge cleanly" in box.paddock("apply", "--yes").err
    assert (box.work / "a").read_text() == LINES.replace("line 1\n", "run\n").replace("line 10", "host")
    assert os.access(box.work / "a", os.X_OK) and (box.work / "touched").read_text() == "new\n"

    box.paddock("undo", "--yes").ok()  # it is still the host's edit, and is merged again
    assert "merge cleanly" in box.paddock("apply", "--yes").err


def test_conflicts_are_reported_and_nothing_is_overwritten(box):
    names = ["both", "host-removes", "run-removes", "untracked", "created"]
    commit(box, **{name: "old\n" for name in names[:3]})
    box.write("untracked", "old\n")
    box.run("echo run | tee both host-removes untracked created fine; rm run-removes", "--review").ok()
    box.native("echo host | tee both run-removes untracked created; rm host-removes").ok()
    host = tree(box.work)
    for _ in range(2):
        result = box.paddock("apply", "--yes")
        assert result.status == 1 and all(f"conflict in {name}:" in result.err for name in names)
    assert {path: what for path, what in tree(box.work).items() if path.name != "fine"} == host
    assert (box.work / "fine").exists()
    assert box.path(result.err.split("version is ")[1].split("\n")[0]).read_text() == "run\n"


def test_a_removed_directory_keeps_what_the_host_added(box):
    commit(box, **{"d/old": "old\n"})
    box.run("rm -r d", "--review").ok()
    box.write("d/mine", "mine")
    box.paddock("apply", "--yes").ok()
    assert os.listdir(box.work / "d") == ["mine"] and pending(box) == {}


def test_an_edit_while_the_question_is_open_is_not_lost(box):
    commit(box, a="old\n", b="old\n")
    box.run("echo run | tee a new fine; rm b", "--review").ok()
    asked = Asked(box, "apply")
    asked.process.expect("Apply these?")
    box.native("echo mine | tee a b new").ok()
    assert asked.type("y").process.finish().status == 1
    assert [(box.work / name).read_text() for name in ("a", "b", "new", "fine")] == ["mine\n"] * 3 + ["run\n"]
    assert set(pending(box)) == {"a", "b", "new"}


def test_an_edit_at_the_last_moment_is_not_lost(box):
    box.run("echo run > README.md", "--review").ok()
    kill_apply(box, 1)
    box.write("README.md", "mine\n")
    assert "changed on the host just now" in box.paddock("apply", "--yes").err
    assert (box.work / "README.md").read_text() == "mine\n"


def test_a_later_edit_is_no_conflict(box):
    box.write("rewritten", "same\n")
    box.run("echo 1 | tee a b; echo same > rewritten", "--review").ok()
    box.paddock("apply", "--", "a").ok()
    box.native("echo mine | tee a rewritten").ok()
    assert pending(box) == {"b": "added"}
    box.paddock("apply", "--yes").ok()
    assert (box.work / "a").read_text() == "mine\n"


def test_a_held_file_comes_back_while_the_run_lives(box):
    run = box.start("echo ready; read x; echo planted > .envrc; read x", "--name", "live")
    run.expect("ready")
    mine = box.write(".envrc", "mine\n")
    wait_until(lambda: not mine.exists(), "the file to be held")
    run.send("\n")
    wait_until(lambda: "+planted" in box.paddock("diff", "live").out, "the second version")

    unsure = box.paddock("apply", "--guarded", "live", "--", ".envrc")
    assert unsure.status == 125 and "--earlier N" in unsure.err and not mine.exists()
    box.paddock("apply", "--guarded", "live", "--earlier", "1", "--", ".envrc").ok()
    run.finish(b"\n").ok()
    assert mine.read_text() == "mine\n" and pending(box, "live") == {}


@pytest.mark.parametrize("mode", ["review", "clone"])
def test_a_resumed_run_goes_on_from_what_was_applied(box, mode):
    commit(box, gone="old\n")
    box.run("echo 1 > a; echo 1 > README.md; rm gone", "--workspace", mode, "--name", "work").ok()
    box.paddock("apply", "--yes").ok()
    assert box.run("cat a README.md; ls; echo 2 | tee a README.md", "--resume", "work").ok() == (
        "1\n1\nREADME.md\na\n2\n")
    box.paddock("apply", "--yes").ok()
    assert (box.work / "a").read_text() == "2\n"

    box.paddock("undo", "--yes").ok()
    assert pending(box) == {"a": "modified", "README.md": "modified"}
    box.paddock("undo", "--yes").ok()
    assert pending(box) == {"a": "added", "README.md": "modified", "gone": "deleted"}
    box.paddock("apply", "--yes").ok()
    assert (box.work / "a").read_text() == "2\n" and not (box.work / "gone").exists()


@pytest.mark.parametrize("setting, harmless", [("user.name inert", True), ("core.pager inert", False),
                                               ("remote.origin.url https://inert.example/x", False)])
def test_a_clones_settings_join_the_hosts(box, setting, harmless):
    box.native("git remote add origin https://me:word@example.com/x; git config alias.own status").ok()
    box.run(f"git config {setting}", "--workspace", "clone").ok()
    conflicts = "remote" in setting  # the clone never saw the login
    assert box.paddock("apply", "--yes").status == conflicts
    assert ("inert" in (box.work / ".git/config").read_text()) == harmless
    if not conflicts:
        box.paddock("apply", "--guarded").ok()
        said = box.native(f"git config {setting.split()[0]}; git config alias.own; git remote get-url origin")
        assert said.ok() == "inert\nstatus\nhttps://me:word@example.com/x\n" and pending(box) == {}


def test_a_mode_that_the_host_gave_a_directory_stays(box):
    box.native("mkdir -m 755 hosts runs").ok()
    box.run("touch hosts/a; chmod 750 runs", "--review").ok()
    box.native("chmod 700 hosts; touch runs/b").ok()
    box.paddock("apply", "--yes").ok()
    assert box.native("stat -c %a hosts runs; ls hosts").ok() == "700\n750\na\n" and pending(box) == {}


def test_two_applies_at_once_take_turns(box):
    commit(box, shared=LINES)
    box.run("sed -i 's/line 0/first/' shared", "--review", "--name", "first").ok()
    box.run("sed -i 's/line 11/second/' shared", "--review", "--name", "second").ok()
    asked = Asked(box, "apply", "first")
    asked.process.expect("Apply these?")
    other = box.start_native([PADDOCK, "apply", "second", "--yes"], stderr=subprocess.STDOUT)
    other.expect("waiting for another apply")
    asked.type("y").process.finish().ok()
    other.finish().ok()
    assert (box.work / "shared").read_text() == LINES.replace("line 0", "first").replace("line 11", "second")


def test_files_that_came_with_a_directory_that_the_host_moved_are_not_replaced(box):
    box.write("gone/old"), box.write("notes/x", "the user's"), box.write("src/x", "the user's")
    box.run("rm -r gone; mkdir lib; echo run > lib/x", "--review").ok()
    box.native("mv notes gone/ && mv src lib").ok()
    assert box.paddock("apply", "--yes").status == 1
    assert [box.path(path).read_text() for path in ("gone/notes/x", "lib/x")] == ["the user's"] * 2


def test_a_mode_that_apply_gave_a_directory_is_no_move(box):
    box.write("sub/.envrc", "old\n")
    box.run("touch new; chmod 750 sub; echo run >> sub/.envrc", "--review").ok()
    box.paddock("apply", "--yes").ok()
    box.paddock("apply", "--yes", "--guarded").ok()
    assert box.path("sub/.envrc").read_text() == "old\nrun\n"


def test_a_conflict_is_seen_though_sigchld_is_ignored(box):
    box.run("echo run > README.md", "--review").ok()
    box.write("README.md", "host\n")
    assert box.native("env --ignore-signal=CHLD paddock apply --yes").status == 1
    assert box.path("README.md").read_text() == "host\n"


def test_a_removal_beneath_what_has_become_a_link_is_applied_by_itself(box):
    box.write("sub/file")
    box.run("rm -r sub; ln -s README.md sub", "--review").ok()
    box.paddock("apply", "--", "sub/file").ok()
    assert pending(box) == {"sub": "type"}
