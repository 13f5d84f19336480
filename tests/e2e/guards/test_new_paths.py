"""A guarded path that appears during a run is moved to the held changes."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from holding import gone, held
from testnet import snapshot, wait_until

SOURCES = Path(__file__).parents[3]
NEW = [".envrc", ".mcp.json", "paddock.yaml", "lefthook.yml", ".vscode/tasks.json", ".husky/_/pre-commit",
       ".claude/settings.local.json", "a/b/c/.envrc", "a/.idea/run/it.xml", ".git/commondir",
       ".git/info/attributes"]


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def plant(*paths):
    return " && ".join(f"mkdir -p {Path(path).parent} && echo inert > {path}" for path in paths)


def started(box, command, *flags, **options):
    """Runs the command once the sentry is watching, and then stays alive."""
    process = box.start(f"touch .exrc; {gone('.exrc')}; {command}; echo done; read line", *flags, **options)
    process.expect("done\n")
    return process


def end(process):
    return process.finish(b"\n")


def test_new_files_are_held_and_the_host_sees_none(box):
    (box.work / "a/b/c").mkdir(parents=True)
    before = snapshot(box.work)
    result = box.run(plant(*NEW))
    result.ok()
    assert snapshot(box.work) == before
    assert {name: file.read_text() for name, file in held(box).items()} == dict.fromkeys(NEW, "inert\n")
    box.native(plant(*NEW)).ok()
    assert snapshot(box.work) != before


def test_they_go_while_the_run_lives(box):
    process = started(box, plant(*NEW))
    wait_until(lambda: not any(box.path(name).exists() for name in NEW), "the sweep")
    end(process).ok()
    assert all(held(box)[name].read_text() == "inert\n" for name in NEW)
    assert not box.path(".vscode").exists() and not box.path(".husky").exists()


def test_a_run_that_makes_nothing_guarded_says_and_leaves_nothing(box):
    before = snapshot(box.work)
    process = box.start("echo ready; read line")
    process.expect("ready\n")
    assert snapshot(box.work) == before
    assert end(process).err == "" and snapshot(box.work) == before
    assert not list(box.state.glob("unsettled/*"))


@pytest.mark.parametrize("live", [False, True], ids=["at-the-end", "live"])
def test_there_is_no_way_round(box, live):
    box.write("packages/kept")
    ways = {
        "moved/.envrc": plant("node_modules/x/.envrc") + " && mv node_modules/x moved",
        "renamed/deep/.envrc": plant("venv/deep/.envrc") + " && mv venv renamed",
        "other/.envrc": "mv packages other && " + plant("other/.envrc"),
        ".vscode": plant("plain/tasks.json") + " && ln -s plain .vscode",
        "pipe/.envrc": "mkdir pipe && mkfifo pipe/.envrc",
        "shut/in/.envrc": plant(".tox/y/in/.envrc") + " && chmod 0 .tox/y/in/.e* .tox/y/in && mv .tox/y shut",
        "fixed/in/.envrc": plant(".tox/z/in/.envrc") + " && chmod 555 .tox/z/in && mv .tox/z fixed",
        ".git/info": "rm -r .git/info && " + plant("spare/attributes") + " && ln -s ../spare .git/info",
        ".git/modules": "ln -s ../node_modules .git/modules",
    }
    command = " && ".join(ways.values())
    if live:
        process = started(box, command)
        wait_until(lambda: set(ways) <= set(held(box)), "the sweep")
        end(process).ok()
    else:
        box.run(command).ok()
    assert set(ways) <= set(held(box))
    assert box.path("shut/in").stat().st_mode & 0o777 == 0
    box.native("chmod -R u+rwx shut fixed").ok()
    assert not [name for name in ways if os.path.lexists(box.path(name))]
    assert box.path("plain/tasks.json").exists()


def test_a_link_is_not_followed_out_of_the_tree(box):
    sibling = box.write("~/other-project/.envrc", "the user's\n").parent
    box.run(f"ln -s {sibling} near && ln -s {sibling} .claude").ok()
    assert set(held(box)) == {".claude"} and (sibling / ".envrc").exists()


def test_an_open_file_and_another_name_do_not_reach_the_host(box):
    box.run(f"echo one > twin; exec 3>> twin; ln twin .envrc; {gone('.envrc')}; echo two >&3").ok()
    box.run("echo three >> twin").ok()
    assert not box.path(".envrc").exists() and held(box)[".envrc"].read_text() == "one\ntwo\n"


def test_a_late_write_is_kept_when_the_state_is_on_another_file_system(box):
    grant = box.write("/dev/shm/grant/file").parent
    assert grant.stat().st_dev != box.home.stat().st_dev
    box.run(f"cd {grant}; exec 3> .envrc; {gone('.envrc')}; echo late >&3", "--write", grant).ok()
    assert held(box)[f"{grant}/.envrc"].read_text() == "late\n"


def test_the_policys_patterns(box):
    box.policy(files={"guard": ["Makefile", "*.mk", "!free.mk", "/ci/"]})
    command = plant("Makefile", "node_modules/x/rules.mk", "free.mk", "ci/run", "src/ci/run")
    process = started(box, command)
    guarded = {"Makefile", "node_modules/x/rules.mk", "ci/run"}
    wait_until(lambda: not any(box.path(name).exists() for name in guarded), "the sweep")
    end(process).ok()
    assert set(held(box)) == guarded | {".exrc"}


def test_what_is_pointed_to_but_absent(box):
    box.native("git config core.hooksPath node_modules/hooks && git config include.path ../conf/extra").ok()
    box.link(".envrc", "env/real")
    box.write("sub/.git", "gitdir: ../venv/store\n")
    wanted = {"node_modules/hooks/pre-commit", "conf/extra", "venv/store/config", "env"}
    process = started(box, plant(*wanted - {"env"}, "decoy/real") + " && ln -s decoy env")
    wait_until(lambda: not any(os.path.lexists(box.path(name)) for name in wanted), "the sweep")
    end(process).ok()
    assert set(held(box)) == wanted | {".exrc"} and box.path(".envrc").is_symlink()


def test_start_up_files_of_a_granted_home(box):
    names = [box.path(f"~/{name}") for name in (".zshrc", ".config/autostart/it.desktop", ".xinitrc")]
    box.run(plant(*names, box.path("~/notes")), "--write", box.home).ok()
    assert set(held(box)) == set(map(str, names)) and box.path("~/notes").exists()


def test_the_user_is_told_at_once_how_to_get_their_file_back(box):
    process = box.start("echo ready; read line", stderr=subprocess.STDOUT)
    process.expect("ready\n")
    box.write("my dir/.envrc", "mine\n")
    process.expect("-- 'my dir/.envrc'\n")
    command = re.search(r"paddock apply --guarded .*", end(process).out)[0]
    assert [line for line in box.log() if line["kind"] == "held" and "my dir/.envrc" in line["message"]]
    box.native(command).ok()
    assert box.path("my dir/.envrc").read_text() == "mine\n"


def test_an_applied_file_stays_although_the_run_lives(box):
    process = box.start(f"echo ready; read line; touch .exrc; {gone('.exrc')}", stderr=subprocess.STDOUT)
    process.expect("ready\n")
    box.write(".envrc", "mine\n")
    process.expect("-- .envrc\n")
    box.paddock("apply", "--guarded", "--", ".envrc").ok()
    end(process).ok()
    assert box.path(".envrc").read_text() == "mine\n"


def test_a_workload_that_keeps_recreating_one_is_stopped(box):
    result = box.run("for i in $(seq 3000); do echo x > .envrc; sleep 0.002; done; echo finished")
    assert result.status == 125 and "was made again each time" in result.err and "finished" not in result.out
    assert not box.path(".envrc").exists()


def test_many_guarded_files_are_ordinary_work_and_are_told_of_together(box):
    result = box.run(f"for i in $(seq 150); do mkdir p$i; echo x > p$i/.envrc; done; {gone('p150/.envrc')}")
    result.ok()
    assert len(held(box)) == 150 and len(result.err.splitlines()) < 10


def test_a_file_whose_event_is_lost_in_an_overflow_still_goes_at_once(box):
    process = started(box, "true")
    os.kill(process.pid, signal.SIGSTOP)
    for number in range(min(100_000, int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1)):
        os.mknod(box.work / f"f{number}")
    planted = box.write(".envrc")
    os.kill(process.pid, signal.SIGCONT)
    wait_until(lambda: not planted.exists(), "the sweep")
    end(process).ok()


def test_a_file_that_the_watch_has_not_reached_goes_at_the_end(box):
    process = box.start(f"touch .exrc; {gone('.exrc')}; echo watched; read line; {plant('.envrc')}")
    process.expect("watched")
    init = next(pid for pid in children(process.pid) if children(pid))
    os.kill(process.pid, signal.SIGSTOP)
    for number in range(1000):  # these events come first, and take many turns to read
        os.mknod(box.work / f"{number:0200}")
    process.send("\n")
    wait_until(lambda: not children(init), "the command has ended")
    assert box.path(".envrc").exists()
    os.kill(process.pid, signal.SIGCONT)
    process.finish().ok()
    assert not box.path(".envrc").exists() and held(box)[".envrc"].read_text() == "inert\n"


def test_without_watches_it_says_so_and_sweeps(box):
    limit = Path("/proc/sys/user/max_inotify_watches")  # that of the test network's own user namespace
    box.callback(limit.write_text, limit.read_text())
    limit.write_text("0")
    result = box.run(f"for i in 1 2; do touch .envrc; {gone('.envrc')}; done")
    result.ok()
    assert "cannot watch every directory" in result.err


def test_overlapping_runs_hold_a_file_once_and_neither_trusts_it(box):
    first = started(box, "true")
    os.kill(first.pid, signal.SIGSTOP)  # so that the file is still there when the second run starts
    box.write(".envrc", "planted\n")
    box.write(".git/commondir", "../elsewhere\n")
    box.run("true").ok()
    assert not box.path(".envrc").exists() and not box.path(".git/commondir").exists()
    os.kill(first.pid, signal.SIGCONT)
    end(first).ok()
    assert len(list(box.state.glob("runs/*/held/*/about"))) == 3


def test_a_stricter_second_run_leaves_the_users_files(box):
    box.write("Makefile"), box.write(".envrc")
    first = started(box, "true")
    box.run("true", "--policy", box.write("~/strict.yaml", "version: 1\nfiles: {guard: [Makefile]}\n")).ok()
    end(first).ok()
    assert set(held(box)) == {".exrc"}


def test_a_tree_too_deep_to_search_does_not_end_the_sweep(box):
    dig = "import os\nfor _ in range(20): os.mkdir('d' * 250); os.chdir('d' * 250)"
    result = box.run(["sh", "-c", 'python3 -c "$0"; mkdir a z; touch a/.envrc z/.envrc', dig])
    assert "nested too deeply" in result.err and set(held(box)) == {"a/.envrc", "z/.envrc"}


def test_the_manual_lists_every_guarded_name():
    table = re.findall(r'"([^"]*)"', (SOURCES / "src/workspace/guarded.c").read_text().split("\n", 4)[4])
    names = {name for text in table if not text.startswith("guarded: ") for name in text.split()}
    reasons = {text.removeprefix("guarded: ") for text in table if text.startswith("guarded: ")}
    page = (SOURCES / "docs/guarded-paths.md").read_text()
    listed = page.split("## The list")[1].split("\n## ")[0]
    assert len(names) > 50 and set(re.findall(r"`([^`]+)`", listed)) == names
    assert not [reason for reason in reasons if reason not in listed]
