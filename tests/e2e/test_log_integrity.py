"""The log's chain, its bound, its copy in syslog, and a disk that fills."""

import hashlib
import json
import os
import signal
import socket

import pytest

from steering import Steered
from testnet import kernel, wait_until

THREE = "for host in a b c; do curl -so /dev/null $host.example; done; true"
FLOOD = """
import contextlib, socket, sys
for n in range(int(sys.argv[1])):
    # A denied client that is held up for a second before it speaks is reset, and logged all the same.
    with socket.create_connection(("flood.example", 80)) as connection, contextlib.suppress(ConnectionError):
        connection.send(b"GET / HTTP/1.0\\r\\n\\r\\n")
        connection.recv(1)
"""
FLOOD_LIMIT = 300  # seconds; thousands of connections are slow on a busy machine


def log_file(box):
    [path] = box.state.glob("runs/*/log.jsonl")
    return path


def test_the_chain_is_as_documented(box, net):
    link = box.run(f"{THREE}; echo $PADDOCK_RUN").ok().strip()
    lines = log_file(box).read_text().splitlines()
    for line in lines:
        link = hashlib.sha256((link + line.rpartition(',"chain"')[0]).encode()).hexdigest()[:32]
        assert json.loads(line)["chain"] == link
    assert len(lines) >= 3 and f"intact: {len(lines)} lines" in box.paddock("log", "--verify").ok()


@pytest.mark.parametrize("edit, found", [
    (lambda lines: [lines[0], lines[1].replace("deny", "allow"), *lines[2:]], "line 2"),
    (lambda lines: [lines[0], *lines[2:]], "line 2"),
    (lambda lines: lines[1:], "line 1"),
    (lambda lines: [lines[1], lines[0], *lines[2:]], "line 1"),
    (lambda lines: [*lines, lines[0]], "edited or added"),
    (lambda lines: [*lines, "{"], "half a line"),
    (lambda lines: lines[:-1], "cut"),
    (lambda lines: [], "cut"),
], ids=["edit", "gap", "start", "order", "addition", "fragment", "end", "all"])
def test_verify_finds_an_edit_or_a_cut(box, net, edit, found):
    box.run(THREE).ok()
    log_file(box).write_text("".join(edit(log_file(box).read_text().splitlines(keepends=True))))
    result = box.paddock("log", "--verify")
    assert result.status == 1 and found in result.out


def test_a_killed_runs_log_verifies_and_a_cut_still_shows(box, net):
    run = box.start(f"{THREE}; echo ready; cat")
    run.expect("ready")
    wait_until(lambda: "00003 " in log_file(box).with_suffix(".head").read_text(), "the denials are logged")
    box.paddock("log", "--verify").ok()
    run.signal(signal.SIGKILL)
    run.finish()
    box.paddock("log", "--verify").ok()
    log_file(box).write_text(log_file(box).read_text().splitlines(keepends=True)[0])
    assert box.paddock("log", "--verify").status == 1


def test_a_log_from_before_the_chain_still_reads(box, net):
    box.run("true").ok()
    log_file(box).with_suffix(".head").unlink()
    log_file(box).write_text('{"time":"t","kind":"connect","target":"a:80","verdict":"deny","rule":"r"}\n')
    assert "a:80" in box.paddock("log").ok()
    assert "before logs were chained" in box.paddock("log", "--verify").out


def test_a_flood_is_counted_and_hides_no_new_host(box, net):
    site = net.serve_http("site.example")
    box.policy(log={"max_size": "1M"})
    box.write("flood.py", FLOOD)
    box.run(f"python3 flood.py 4500; curl -s {site.url} late.example", "--allow", "site.example",
            timeout=FLOOD_LIMIT).ok()
    entries = box.log()
    kept = sum(entry.get("target") == "flood.example:80" and "verdict" in entry for entry in entries)
    last = [entry for entry in entries if entry["kind"] == "flood"][-1]
    assert 0 < last["denials"] == 4500 - kept
    decided = {entry["target"] for entry in entries if "verdict" in entry}
    assert {"site.example:80", "late.example:80"} <= decided
    assert log_file(box).stat().st_size < (1 << 20) + 10_000
    box.paddock("log", "--verify").ok()


@pytest.fixture
def syslog():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as collector:
        collector.bind("/dev/log")
        collector.setblocking(False)
        yield collector
    os.unlink("/dev/log")


def test_syslog_gets_each_line_with_the_runs_id(box, net, syslog):
    box.policy(log={"syslog": True})
    run = box.run(f"{THREE}; echo $PADDOCK_RUN").ok().strip()
    for entry in box.log():
        head, _, text = syslog.recv(65536).decode().partition(": ")
        assert head.startswith("<14>paddock[") and json.loads(text) == {"run": run, **entry}
    assert box.log()


def test_without_its_syslog_a_run_does_not_start_or_loses_the_network(box, net, syslog):
    site = net.serve_http("site.example")
    box.policy(log={"syslog": True})
    run = box.start(f"echo ready; read x; curl -s {site.url}; read x; curl -s {site.url}",
                    "--allow", "site.example")
    run.expect("ready")
    syslog.close()
    run.send("\n")
    wait_until(lambda: any(entry["kind"] == "gateway" for entry in box.log()), "the network is closed")
    run.send("\n")
    assert "syslog" in run.finish().failed() and len(site.requests) <= 1
    box.run("echo ran").refused("syslog")


def test_a_full_disk_closes_the_network_and_all_that_passed_is_logged(box, net):
    site = net.serve_http("flood.example")
    box.state.mkdir(parents=True)
    kernel.mount("tmpfs", box.state, "tmpfs", options="size=1m")
    box.callback(kernel.unmount, box.state)
    box.write("flood.py", FLOOD)
    flooded = box.run("python3 flood.py 5000", "--allow", "flood.example", timeout=FLOOD_LIMIT)
    assert "no room for the log" in flooded.failed()
    assert 0 < len(site.requests) <= sum(entry.get("verdict") == "allow" for entry in box.log()) < 5000
    box.paddock("log", "--verify").ok()


def test_a_repository_cannot_change_the_log(box):
    box.write("paddock.yaml", "version: 1\nlog: {syslog: false, max_size: 1M}\n")
    assert "log.max_size" in box.run("echo ran").refused()


def test_a_flood_hides_no_change_that_the_user_makes(box, net):
    box.policy(log={"max_size": "1M"})
    box.write("flood.py", FLOOD)
    run = Steered(box)
    run.begin("python3 flood.py 4500")(FLOOD_LIMIT)
    for change in (run.allow, run.deny, run.allow):
        change("site.example").ok()
    assert any(entry["kind"] == "flood" for entry in box.log())
    assert [line.split()[0] for line in run.said("policy")] == ["allow", "deny", "allow"]
    assert "intact" in box.paddock("log", "--verify").ok()
