"""`paddock ps`, `paddock stop`, and who may use a run's control socket."""

import array
import errno
import os
import signal
import socket
import struct

from running import execed, listed, start_run
from testnet import PADDOCK, wait_until

FAILED, HELLO, STOP = 1, 3, 4


def test_ps(box):
    assert listed(box, "--all") == []
    box.run("exit 3", "--name", "done")
    killed = start_run(box, name="lost")
    killed.signal(signal.SIGKILL)
    killed.finish()
    run = start_run(box)

    [live] = listed(box)
    assert (live["name"], live["state"], live["pid"], live["program"], live["workspace"]) == (
        "first", "running", run.pid, "sh", str(box.work))
    assert [(r["name"], r["state"], r.get("status")) for r in listed(box, "--all")] == [
        ("first", "running", None), ("lost", "killed", None), ("done", "ended", 3)]
    heading, row = box.paddock("ps").ok().splitlines()
    assert row.split()[:3] == [live["id"], "first", "running"]
    assert row.index("~/project") == heading.index("WORK")


def test_stop_asks_first_and_then_kills(box):
    polite = start_run(box, command="trap 'exit 9' TERM; echo up; sleep 60 & wait", name="polite")
    deaf = start_run(box, command="trap '' TERM; echo up; sleep 60", name="deaf")
    box.paddock("stop", "polite").ok()
    assert [r["name"] for r in listed(box)] == ["deaf"] and polite.finish().status == 9
    box.paddock("stop", "--grace", "0").ok()
    assert deaf.finish().status == -signal.SIGKILL
    assert [event["message"] for event in box.log("deaf")] == ["by paddock stop"]

    box.paddock("stop").refused("nothing is running")
    box.paddock("stop", "deaf").refused("has ended")
    box.paddock("stop", "absent").refused("absent")
    box.paddock("stop", "--grace", "soon").refused("--grace")


def test_stop_ends_a_suspended_run(box):
    command = box.sandboxed("trap 'exit 9' TERM; echo up; sleep 60 & wait", "--name", "first")
    as_job = "import os, subprocess, sys; subprocess.run(sys.argv[1:], preexec_fn=os.setpgrp)"
    shell = box.start_native(["python3", "-Sc", as_job, *command])  # an orphaned group would not stop
    shell.expect("up")
    os.kill(listed(box)[0]["pid"], signal.SIGTSTP)
    wait_until(lambda: listed(box)[0]["state"] == "suspended", "the run is suspended")
    box.native(execed("true")).refused("suspended")
    box.paddock("stop", "first").ok()
    assert listed(box, "--all")[0]["status"] == 9


def test_a_long_state_directory_is_no_obstacle(box):
    box.env["XDG_STATE_HOME"] = str(box.home / ("long" * 50))
    start_run(box)
    assert box.native(execed("echo here")).ok() == "here\n"


def test_no_workload_reaches_the_socket(box):
    run = start_run(box)
    connect = ["python3", "-Sc", "import socket; socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)"
               f".connect('\\0paddock/{listed(box)[0]['id']}')"]
    box.native(execed(connect)).failed()
    box.assert_stopped(connect, "--write", box.home, "--network", "open",
                       env={"XDG_STATE_HOME": box.home / "elsewhere"})
    for command in (["ps"], ["stop", "first"], ["exec", "first"], ["run", "--", "true"]):
        box.native(execed(["paddock", *command])).refused("inside a sandbox")
    assert "You are inside" in box.native(execed(["paddock"])).ok()
    run.finish().ok()


def test_a_client_in_another_pid_namespace_is_refused(box):
    run = start_run(box)
    listen = ("import socket; s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET); "
              f"s.connect('\\0paddock/{listed(box)[0]['id']}'); s.shutdown(socket.SHUT_WR); "
              "print(s.recv(999))")
    assert "only by the user" in box.native(["unshare", "-Ucpf", "python3", "-Sc", listen]).ok()
    box.native(["unshare", "-Ucpf", PADDOCK, "stop", "first"]).refused("only by the user")
    run.finish().ok()


def test_a_client_must_show_that_it_can_read_the_log(box):
    run = start_run(box)
    run_id = listed(box)[0]["id"]
    log = box.state / "runs" / run_id / "log.jsonl"

    def connect():
        client = box.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        client.settimeout(30)
        client.connect(f"\0paddock/{run_id}")
        return client

    def refusal(kind, path=None, flags=os.O_RDONLY):
        client, fds = connect(), [os.open(path, flags)] if path else []
        client.sendmsg([struct.pack(">BI", kind, 0)],
                       [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", fds))] if fds else [])
        for fd in fds:
            os.close(fd)
        return struct.unpack_from(">BI", client.recv(999))

    for _ in range(100):
        connect()  # silent clients are in nobody's way
    assert refusal(STOP) == refusal(255) == (FAILED, errno.EBADMSG)
    assert refusal(HELLO, "/etc/passwd") == refusal(HELLO, log, os.O_PATH) == (FAILED, errno.EPERM)
    assert refusal(HELLO, log) == (FAILED, errno.EPROTO)  # the proof is good, and only the version is not
    box.native(execed("true")).ok()
    run.finish().ok()
