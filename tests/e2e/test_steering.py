"""paddock allow and deny change a run that goes on, and paddock watch shows it."""

import shlex
import socket
import threading
from pathlib import Path

import pytest

from networking import echo, needs, python
from steering import Steered, Watcher
from testnet import PRIVATE_ADDRESS, Terminal, wait_until

HOLD = """
s = socket.create_connection((sys.argv[1], int(sys.argv[2])))
s.sendall(b"ping")
s.recv(4)
open("held", "w")
print(outcome(lambda: s.recv(1)))
"""


def hold(box, run, host, port):
    """Opens a connection inside. The function that it returns says how that ended."""
    box.write("hold.py", python(HOLD)[2])
    ending = run.begin(f"python3 hold.py {host} {port}")
    wait_until((box.work / "held").exists, "it is connected")
    (box.work / "held").unlink()
    return ending


def test_an_allow_holds_at_once_and_lifts_only_the_runs_own_deny(box, net):
    site = net.serve_http("a.example.com")
    box.policy(network={"deny": ["never.example"]})
    run, fetch = Steered(box), f"curl -s {site.url}; paddock why connect a.example.com:80"
    assert "paddock allow" in run.do(fetch) and site.connections == []
    run.allow("a.example.com").ok()
    assert "hello from a.example.com\nallowed" in run.do(fetch)
    box.paddock("deny", "*.example.com").ok()
    assert run.do(fetch).count("deny *.example.com (this run)") == 2
    run.allow("a.example.com:80").ok()
    assert "hello from" in run.do(fetch) and "deny list" in run.do("paddock why connect b.example.com:80")

    run.allow("never.example").refused("cannot lift", "policy.yaml")
    run.allow("169.254.169.254").refused("never reachable")
    run.allow("{host: a.example.com, privat: true}").refused("privat")
    run.allow().refused("is the run")
    assert "only outside" in run.do("paddock allow first other.example")
    assert run.said("policy") == ["allow a.example.com", "deny *.example.com", "allow a.example.com:80"]


def test_a_deny_cuts_its_own_connections_and_no_others(box, net):
    net.serve_tcp("one.example", 7000, echo)
    net.serve_tcp("two.example", 7000, echo)
    run = Steered(box, "--allow", "one.example:7000", "--allow", "two.example:7000")
    one, two = hold(box, run, "one.example", 7000), hold(box, run, "two.example", 7000)
    run.deny("one.example").ok()
    assert one() == "ECONNRESET\n"
    assert [entry["target"] for entry in box.log("--denied")] == ["one.example:7000"]
    run.deny(net.names["two.example"][0]).ok()
    assert two() == "ECONNRESET\n"

    run.process.finish().ok()
    totals = [entry for entry in box.log(traffic=True) if entry["kind"] == "traffic"]
    assert [(t["target"], t["connections"], t["requests"], t["sent"], t["received"]) for t in totals] == \
        [("one.example:7000", 1, 0, 4, 4), ("two.example:7000", 1, 0, 4, 4)]


@pytest.mark.parametrize("rule", ["api.example", "{host: api.example, requests: [GET /stream]}"])
def test_a_deny_cuts_a_request_that_is_under_way(box, net, rule):
    over = threading.Event()

    def stream():
        yield "first\n"
        over.wait(60)
        yield "second\n"

    site = net.serve_https("api.example", lambda request: stream() if request.path == "/stream" else "plain")
    box.policy(network={"allow": [{"host": "api.example", "requests": ["GET /**"]}]})
    run = Steered(box)
    ending = run.begin(f"curl -sNo got {site.url}stream; echo $?")
    wait_until(lambda: (box.work / "got").exists() and (box.work / "got").read_text(), "the stream begins")
    run.deny(rule).ok()
    over.set()
    assert ending() != "0\n" and (box.work / "got").read_text() == "first\n"
    assert (run.do(f"curl -s {site.url}") == "plain") == rule.startswith("{")
    run.allow(rule).ok()
    assert run.do(f"curl -s {site.url}stream {site.url}") == "first\nsecond\nplain"
    run.process.finish().ok()
    (total,) = [entry for entry in box.log(traffic=True) if entry["kind"] == "traffic"]
    assert (total["requests"], total["connections"]) == (len(site.requests), len(site.connections))


def test_a_change_keeps_an_earlier_private_and_passes_a_deny_for_some_programs(box, net):
    net.host("db.example", PRIVATE_ADDRESS)
    site = net.serve_http("db.example")
    box.policy(network={"deny": [{"host": "*", "programs": ["wget"]}]})
    run = Steered(box)
    run.allow("{host: db.example, private: true}").ok()
    run.allow("db.example").ok()
    assert "hello from" in run.do(f"curl -s {site.url}")
    run.allow("--host-port", "700").ok()


def test_an_audited_allow_lifts_no_deny(box, net):
    site = net.serve_http("a.example.com")
    run = Steered(box)
    box.paddock("deny", "a.example.com").ok()
    run.allow("{host: a.example.com, requests: [GET /x], audit: true}").ok()
    assert "deny a.example.com (this run)" in run.do(f"curl -s {site.url}") and not site.connections


def test_a_change_lifts_no_rule_with_a_memory(box, net):
    site = net.serve_http("example.com")
    box.policy(rules=[{"name": "one", "match": {"host": "*"}, "at_most": {"count": 1, "per": "1h"}}])
    run = Steered(box)
    for expected in ("hello from", "paddock: denied"):
        run.allow("example.com").ok()
        assert expected in run.do(f"curl -s {site.url}")


def test_ports_come_and_go(box, net):
    net.serve_tcp("127.0.0.1", 700, echo)
    run = Steered(box)
    for _ in range(2):
        run.allow("--host-port", "700").ok()
        ending = hold(box, run, "127.0.0.1", 700)
        run.deny("--host-port", "700").ok()
        assert ending() == "ECONNRESET\n" and "--host-port 700" in run.do("curl -s localhost:700")

    run.begin("python3 -m http.server 7001")
    run.do("until curl -s localhost:7001; do sleep 0.05; done")
    run.allow("--host-port", "7001").refused("in use inside")
    run.allow("--publish", "7001").ok()
    with socket.create_connection(("127.0.0.1", 7001)) as idle:
        box.native("curl -fsS localhost:7001").ok()
        run.deny("--publish", "7001").ok()
        with pytest.raises(ConnectionResetError):
            idle.recv(1)
    assert box.native("curl -fsS localhost:7001").status == 7


@pytest.mark.parametrize("preset, rule, cause", [
    ("none", "example.com", "--network locked"),
    ("locked", "{host: example.com, requests: [GET /**]}", "need inspection"),
])
def test_what_cannot_be_enforced_is_refused(box, preset, rule, cause):
    Steered(box, "--network", preset).allow(rule).refused(cause)


@needs("cc")
def test_without_nftables_a_new_port_is_captured(box, net):
    site = net.serve_http("example.com", port=8080)
    box.native(["cc", "-o", box.home / "without", Path(__file__).with_name("without.c")]).ok()
    run = Steered(box, wrapper=[box.home / "without", "nftables"])
    assert run.do(f"curl -s {site.url}; echo $?") == "7\n"
    run.allow("example.com:8080").ok()
    assert run.do(f"curl -s {site.url}") == "hello from example.com\n"


def test_watch_shows_the_traffic_and_steers_the_selected_host(box, net):
    listed, other = net.serve_http("listed.example"), net.serve_http("other.example")
    box.policy(network={"allow": [{"host": "listed.example", "requests": ["GET /**"]}]})
    run = Steered(box)
    box.paddock("watch").refused("needs a terminal", "log --follow")
    watcher = Watcher(box)
    run.do(f"curl -s {listed.url}caf\u00e9")
    wait_until(lambda: "> listed.example:80 1 1 " in " ".join(watcher.screen().split()), watcher.screen)
    run.do(f"curl -s {other.url}")
    watcher.expect("deny  connect other.example:80")
    assert watcher.screen().isascii()

    watcher.resize(50, 16)
    watcher.press("Down", "+")
    watcher.expect("Press Enter to allow other.example:80")
    watcher.press("Enter")
    watcher.expect("other.example:80 is allowed")
    assert "hello" in run.do(f"curl -s {other.url}")
    watcher.press("Up", "-", "Enter")
    watcher.expect("listed.example:80 is denied")
    assert "deny list" in run.do(f"curl -s {listed.url}")

    for key in ("q", "C-c"):
        watcher.press(key)
        watcher.expect_gone("DECISIONS")
        watcher.expect_prompt()
        watcher.enter('clear; paddock watch first; echo "status $?."')
        watcher.expect("DECISIONS")
    run.process.finish().ok()
    watcher.expect("the run has ended")
    watcher.expect("status 0.")


def test_a_watcher_that_has_stopped_does_not_hold_the_run_up(box, net):
    site = net.serve_http("example.com")
    run, watcher = Steered(box, "--allow", "example.com"), Watcher(box)
    watcher.press("C-z")
    watcher.expect("Stopped")
    assert run.do(f"curl -s -H 'Connection: close' '{site.url}[1-100]'").count("hello") == 100
    watcher.enter("fg")
    watcher.expect("> example.com:80")


def test_watch_does_not_share_the_runs_terminal(box):
    terminal = Terminal(box)
    terminal.enter(shlex.join(box.sandboxed("touch up; sleep 60")) + " &")
    wait_until((box.work / "up").exists, "the run begins")
    terminal.enter("paddock watch")
    terminal.expect("could draw over a question")
    box.paddock("stop").ok()
