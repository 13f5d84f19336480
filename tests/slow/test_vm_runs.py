"""A guest as a user meets it: the terminal, signals, exec, ports, sockets and reviews."""

import os
import shlex
import signal
import socket
import threading

import pytest

from testnet import Terminal, kernel, process_states, snapshot, tier, wait_until

LIMIT = tier.BOOT_LIMIT


def test_a_terminal_takes_keys_resize_ctrl_z_and_ctrl_c(box, vm):
    terminal = Terminal(box)

    def expect(text):
        wait_until(lambda: text in terminal.screen(), lambda: f"{text!r} shows:\n{terminal.screen()}", LIMIT)

    box.write("script", 'trap "echo interrupted; exit 9" INT; echo "size $(stty size)"\n'
                        'while read -r word; do echo "$word: $(stty size)"; done\n')
    terminal.enter(box.sandboxed(["sh", "script"], *vm))
    expect("size 24 80")
    terminal.resize(100, 30)
    wait_until(lambda: terminal.enter("now") or "now: 30 100" in terminal.screen(), "the size arrives", LIMIT)
    terminal.press("C-z")
    expect("Stopped")
    assert process_states("qemu-system") == ["T"]
    terminal.enter("clear; fg; echo status $?")
    wait_until(lambda: process_states("qemu-system") != ["T"], "the guest goes on")
    terminal.enter("again")
    expect("again: 30 100")
    terminal.press("C-c")
    expect("status 9")


def test_exec_ports_sockets_and_stop(box, net, vm):
    service = net.serve_http("127.0.0.1", port=8123)
    listener = box.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(str(box.claim("/tmp/granted.socket")))
    listener.listen()
    threading.Thread(target=lambda: listener.accept()[0].sendall(b"by socket\n"), daemon=True).start()
    box.policy(files={"sockets": ["/tmp/granted.socket"]})
    run = box.start("trap 'echo stopping; exit 5' TERM; echo only-there > /tmp/mark; "
                    "busybox httpd -p 127.0.0.1:8200; echo ready; sleep 600 & wait",
                    *vm, "--publish", "8200", "--host-port", "8123")
    run.expect("ready", LIMIT)

    def inside(script, **options):
        return box.paddock("exec", "--", "sh", "-c", script, timeout=LIMIT, **options)

    assert inside("cat /tmp/mark -", input="piped\n").ok() == "only-there\npiped\n"
    assert inside("kill -USR1 $$").status == -signal.SIGUSR1
    assert box.paddock("exec", "--", "absent", timeout=LIMIT).status == 127
    assert inside("yes | head -1").ok() == "y\n"
    assert box.native("paddock exec -- yes | head -1", timeout=LIMIT).ok() == "y\n"
    assert "hello" in inside(f"curl -s {service.url}").ok()
    assert box.native("curl -s http://127.0.0.1:8200/README.md", timeout=LIMIT).ok() == "# project\n"
    assert inside("python3 -Sc \"import socket; s = socket.socket(1); s.connect('/tmp/granted.socket'); "
                  "print(s.recv(99).decode(), end='')\"").ok() == "by socket\n"
    box.write("README.md", "edited on the host\n")
    assert inside("cat README.md").ok() == "edited on the host\n"
    in_turn = "paddock exec -- sh -c 'for n in 1 2 3; do echo o$n; echo e$n >&2; done' 2>&1"
    assert box.native(in_turn, timeout=LIMIT).ok().split() == "o1 e1 o2 e2 o3 e3".split()
    box.native("paddock exec -- echo lost > /dev/full", timeout=LIMIT).refused("output is lost")
    many = "curl -sf --parallel --parallel-immediate 'http://127.0.0.1:8200/README.md?[1-20]'"
    assert box.native(many, timeout=LIMIT).ok() == "edited on the host\n" * 20
    assert inside("printf '#!/bin/sh\\necho built' > tool; chmod +x tool; ./tool").ok() == "built\n"
    box.paddock("deny", "{host: a.example, programs: [curl]}").refused("--vm")

    box.paddock("stop", "--grace", "100", timeout=LIMIT).ok()
    ended = run.finish()
    assert ended.status == 5 and "stopping" in ended.out and process_states("qemu-system") == []


def test_what_commands_leave_behind_and_how_they_end(box, vm):
    box.native("git worktree add -q ~/linked").ok()
    box.write("mapped", "old")
    box.write("stubborn.py", "import mmap, os, signal, time\n"
                             "signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
                             "m = mmap.mmap(os.open('mapped', os.O_RDWR), 3)\n"
                             "print('ready', flush=True); input(); m[:] = b'new'\n"
                             "print('dirty', flush=True); time.sleep(600)")
    run = box.start("(until grep -q 'State:.T' /proc/$$/status; do sleep 0.1; done; kill -CONT $$) & "
                    "kill -STOP $$; exec python3 -S stubborn.py", *vm)
    run.expect("ready", LIMIT)

    def inside(script):
        return box.paddock("exec", "--", "sh", "-c", script, timeout=LIMIT)

    def start(script):
        further = box.start_native(["paddock", "exec", "--", "sh", "-c", script])
        further.expect("up", LIMIT)
        return further

    inside("git worktree prune --expire now")
    assert box.native("git status --porcelain --branch", cwd="~/linked").ok() == "## linked\n"

    inside("(until [ -e /tmp/go ]; do sleep 0.1; done; echo out; echo err >&2; touch /tmp/alive) &").ok()
    inside("touch /tmp/go; until [ -e /tmp/alive ]; do sleep 0.1; done").ok()

    killed = start("setsid sh -c 'echo $$ > /tmp/pid; echo up; exec sleep 600'; :")
    os.kill(killed.pid, signal.SIGKILL)
    inside("while [ -e /proc/$(cat /tmp/pid) ]; do sleep 0.1; done").ok()

    outlived = start("echo up; sleep 600")
    run.send("\n")
    run.expect("dirty", LIMIT)
    box.paddock("stop", "--grace", "0", timeout=LIMIT).ok()
    assert box.path("mapped").read_text() == "new"
    assert outlived.finish().status in (128 + signal.SIGKILL, -signal.SIGKILL)
    assert run.finish().status == -signal.SIGKILL


def test_ctrl_c_reaches_the_whole_job_though_its_output_is_piped(box, vm):
    terminal = Terminal(box)
    box.write("script", "sh -c 'echo started; sleep 600'; echo went on")
    terminal.enter(shlex.join(map(str, box.sandboxed(["bash", "script"], *vm))) + " 2>&1 | cat")
    wait_until(lambda: "started" in terminal.screen(), "it has started", LIMIT)
    terminal.press("C-c")
    wait_until(lambda: process_states("qemu-system") == [], "the run has ended", LIMIT)


@pytest.mark.parametrize("mode", ["review", "clone"])
def test_a_commit_made_in_a_guest_is_applied(box, vm, mode):
    box.write("old/file", "content\n")
    box.native("git add -A && git commit -qm old").ok()
    before = snapshot(box.work)
    box.run("git mv old new && git commit -qm 'Move it'", *vm, "--workspace", mode, timeout=LIMIT).ok()
    assert snapshot(box.work) == before
    box.paddock("apply", "--yes").ok()
    assert box.native("git log -1 --format=%s; git status -s; cat new/file").ok() == "Move it\ncontent\n"


def test_a_read_in_the_guest_closes_the_network(box, net, vm):
    site = net.serve_http("site.example")
    box.write("data/list", "secret")
    box.policy(rules=[{"name": "stays", "match": {"host": "*"}, "never_after": {"read": "data"}}])
    box.run(f"curl -sf {site.url} && cat data/list && ! curl -sf {site.url}", *vm, "--allow", "site.example",
            timeout=LIMIT).ok()
    assert len(site.requests) == 1


def test_with_no_network_and_no_workspace(box, net, vm):
    site = net.serve_http("site.example")
    script = f"pwd; ! test -e {box.work}/README.md && ! curl -s -m 20 {site.url} http://{site.address}"
    result = box.run(script, *vm, "--network", "none", "--workspace", "none", timeout=LIMIT)
    assert result.ok() == f"{box.home}\n"
    assert site.connections == []


def test_acceleration_that_hangs_meets_its_deadline(box, vm):
    node = box.write("/dev/kvm")
    kernel.mount("/dev/null", node, flags=kernel.MS_BIND)
    box.callback(kernel.unmount, node)
    box.write("/opt/stand-in/bin/qemu-system-x86_64", "#!/bin/sh\nexec sleep 600\n", mode=0o755)
    box.policy(vm={"kernel": tier.kernel()})
    result = box.run("echo ran", "--vm", env={"PATH": f"/opt/stand-in/bin:{box.env['PATH']}"}, timeout=LIMIT)
    result.refused("within 20 seconds", "accel: tcg")
    assert process_states("sleep 600") == []
