"""`paddock exec`: a further command in a run's sandbox."""

import os
import shlex
import signal

from running import execed, listed, start_run
from testnet import DECOY, PADDOCK, Terminal

BOUNDARY = ("readlink /proc/self/ns/*; grep -E '^(Cap|NoNewPrivs|Seccomp|[UG]id)' /proc/self/status; "
            "env | sort; ls /proc/self/fd; pwd")


def test_it_has_the_boundary_and_the_environment_of_the_first_command(box, net):
    site, other = net.serve_https("api.example.com"), net.serve_https("example.org")
    box.policy(secrets={"TOKEN": {"from": "env", "hosts": ["api.example.com"]}})
    run = start_run(box, "--allow", "api.example.com", env={"TOKEN": "made-up-0123456789"},
                    command=f"({BOUNDARY}) > /tmp/first; echo up; exec cat")
    first = box.native(execed("cat /tmp/first")).ok()
    assert box.native(execed(BOUNDARY), env={"TOKEN": "other", "LANG": "C"}).ok() == first
    assert "TOKEN=" in first and "made-up" not in first and "Seccomp:\t2" in first

    box.native(execed(f'curl -sS -H "Authorization: Bearer $TOKEN" {site.url}')).ok()
    assert site.requests[0].headers["Authorization"] == "Bearer made-up-0123456789"
    for forbidden in (["curl", "-fsS", other.url], ["cat", box.decoys[0]], "unshare -U true"):
        box.native(execed(forbidden)).failed()
        box.native(forbidden).ok()

    # Only Landlock stops this: the descriptor leads past the mounts.
    with open(box.decoys[0]) as decoy:
        box.native(execed("echo changed > /dev/stdin"), stdin=decoy).failed()
        assert DECOY in box.decoys[0].read_text()
        box.native("echo changed > /dev/stdin", stdin=decoy).ok()
    run.finish().ok()
    assert [event["message"] for event in box.log() if event["kind"] == "exec"][:2] == ["sh", "sh"]


def test_statuses_streams_and_directory(box):
    start_run(box)
    assert box.native(execed("exit 42")).status == 42
    assert box.native(execed("kill -SEGV $$")).status == -signal.SIGSEGV
    missing = box.native(execed(["no-such-program"]))
    assert missing.status == 127 and "no-such-program" in missing.err
    assert box.native(execed(["/etc/passwd"])).status == 126

    data = os.urandom(300_000)
    result = box.native(execed("cat /dev/stdin; echo aside > /dev/stderr"), input=data)
    assert (result.stdout, result.err) == (data, "aside\n")
    line = shlex.join(execed(["cat"]))
    assert box.native(["bash", "-c", f"{line} <(echo passed) > ~/out; cat ~/out"]).ok() == "passed\n"

    sub = box.write("sub/file").parent
    assert box.paddock("exec", cwd=sub, input="pwd").ok() == f"{sub}\n"
    assert box.native(execed("pwd"), cwd="~").ok() == f"{box.work}\n"
    box.paddock("exec", "first", "pwd").refused("--")


def test_signals_reach_it_even_if_the_run_ignores_them(box):
    run = box.start_native(["sh", "-c", 'trap "" INT; exec "$@"', "-",
                            *box.sandboxed("echo up; exec cat", "--name", "first")])
    run.expect("up")
    for name in ("TERM", "INT", "HUP"):
        guest = box.start_native(execed(f"trap 'exit 7' {name}; echo up; sleep 60 >&- 2>&- & wait"))
        guest.expect("up")
        guest.signal(getattr(signal, f"SIG{name}"))
        assert guest.finish().status == 7
    run.finish().ok()


def test_commands_of_one_run_can_reach_each_other(box):
    server = ("import os, socket; s = socket.socket(socket.AF_UNIX); s.bind('/tmp/s'); s.listen(); "
              "print(os.getpid(), 'up', flush=True); input()")
    run = box.start(["python3", "-Sc", server], "--name", "first")
    pid = run.expect(" up")
    client = "import socket; socket.socket(socket.AF_UNIX).connect('/tmp/s')"
    box.native(execed(["python3", "-Sc", client])).ok()
    box.native(execed("cat /proc/$PPID/environ")).failed()
    box.native(execed(f"kill {pid}"))
    assert run.finish().status == -signal.SIGTERM


def test_the_usher_serves_it_and_what_it_leaves_running(box):
    """Without the usher, a review's overlay refuses to rename a directory."""
    box.write("one/file")
    box.write("two/file")
    start_run(box, "--review")
    rename = "python3 -Sc 'import os, sys; os.rename(*sys.argv[1:])'"
    box.native(execed(f"{rename} one first")).ok()
    box.native(execed(f"mkfifo /tmp/go /tmp/done; (cat /tmp/go; {rename} two second; echo $? > /tmp/done) "
                      "> /dev/null 2>&1 &")).ok()
    assert box.native(execed(": > /tmp/go; cat /tmp/done; ls")).ok() == "0\nREADME.md\nfirst\nsecond\n"
    assert box.path("one/file").exists()


def test_it_ends_with_its_client_and_with_the_run(box):
    run = start_run(box)
    guest = box.start_native(execed("(setsid sleep 61 &); echo up; sleep 62"))
    guest.expect("up")
    guest.signal(signal.SIGKILL)
    guest.finish()  # returns only when no process holds its output

    guest = box.start_native(execed("echo up; sleep 63"))
    guest.expect("up")
    run.finish().ok()
    result = guest.finish()
    assert result.status == 137 and "run ended" in result.err
    box.native(execed("true")).refused("has ended")


def test_on_a_terminal(box):
    run = start_run(box)
    terminal = Terminal(box)
    terminal.enter([PADDOCK, "exec", "first", "--", "sh", "-c",
                    "trap 'stty size' WINCH; trap 'echo caught-$((1+1))' INT; echo on $(tty); "
                    "until read line; do :; done; trap 'exit 0' INT; echo got-$line; sleep 60 & wait"])
    terminal.expect("on /dev/pts/0")
    terminal.resize(100, 30)
    terminal.expect("30 100")
    terminal.press("C-c")
    terminal.expect("caught-2")
    terminal.press("C-z")
    terminal.expect("Stopped")
    terminal.expect_prompt()
    assert listed(box)[0]["state"] == "running"
    terminal.enter("fg")
    terminal.enter("this")
    terminal.expect("got-this")
    terminal.press("C-c")
    terminal.expect_prompt()

    terminal.enter("clear; paddock exec")
    terminal.enter("echo in-$PADDOCK_RUN")
    terminal.expect(f"in-{listed(box)[0]['id']}")
    terminal.enter("exit")
    terminal.expect_prompt()
    run.finish().ok()
