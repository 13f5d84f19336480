"""A refresh spends the old token. So the new one must reach the user's file, whatever befalls the run."""

import os
import signal
import threading
from pathlib import Path

import pytest

from disks import SmallDisk
from inspecting import FRAMES, raw
from leftovers import left_behind
from networking import gateway_of, status_of
from oauth_provider import AUTH, FILE, agent, assert_host_is_logged_in, set_up
from testnet import HANG_LIMIT, process_states, wait_until


def init_of(run):
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    return next(int(pid) for pid in children if status_of(pid)["Name"] == "paddock-init")


def interrupt_refresh(box, provider, fault, client=agent("refresh()")):
    """fault(run) comes when the server has the request, and has yet to answer."""
    arrived, struck = threading.Event(), threading.Event()
    provider.before_answering = lambda: (arrived.set(), struck.wait(HANG_LIMIT))
    run = box.start(client)
    assert arrived.wait(HANG_LIMIT)
    fault(run)
    struck.set()
    return run.finish()


def test_the_tokens_are_saved_though_init_is_killed(box, net):
    def kill_init(run):
        os.kill(init_of(run), signal.SIGKILL)
        wait_until(lambda: not process_states("paddock-init"), "init has gone")

    provider = set_up(box, net)
    interrupt_refresh(box, provider, kill_init).refused("paddock-init died")
    wait_until(lambda: len(provider.issued) == 2, "the server has answered")
    assert_host_is_logged_in(box, provider)


@pytest.mark.parametrize("bad", ["frame(8, 0, 1, bytes(4))", r"frame(8, 0, 1, b'\x7f\xff\xff\xff')"])
def test_the_tokens_are_saved_though_a_bad_frame_follows_the_request(box, net, bad):
    client = raw(FRAMES + f"""
import json, os
token = json.load(open(os.path.expanduser({FILE!r})))["login"]["refresh"]
s, f = start(name={AUTH!r})
s.sendall(request(1, ("content-type", "application/x-www-form-urlencoded"), authority={AUTH!r}, path="/token",
                  body=b"grant_type=refresh_token&refresh_token=" + token.encode()))
input()
s.sendall({bad})
print("ended by", until_end(f))""")
    provider = set_up(box, net)
    interrupt_refresh(box, provider, lambda run: (run.send("\n"), run.expect("ended by")), client).ok()
    wait_until(lambda: len(provider.issued) == 2, "the server has answered")
    assert_host_is_logged_in(box, provider)


def test_a_gateway_that_dies_in_a_refresh_is_told_of(box, net):
    provider = set_up(box, net)
    before = box.path(FILE).read_bytes()
    result = interrupt_refresh(box, provider, lambda run: os.kill(gateway_of(run), signal.SIGKILL))
    assert "the gateway died" in result.err and "log in again" in result.err
    assert box.path(FILE).read_bytes() == before


def test_no_token_is_spent_while_the_disk_is_full(box, net):
    disk = SmallDisk(box, "~/.agent")
    provider = set_up(box, net)
    disk.fill()
    said = box.run(agent("""
    try:
        refresh()
    except urllib.error.HTTPError as error:
        print(error.read().decode())
    call()""")).ok()
    assert "No space left on device" in said and not provider.endpoint.requests
    disk.empty()
    box.run(agent("refresh(); call()")).ok()
    assert_host_is_logged_in(box, provider)
    assert not left_behind(box)


@pytest.mark.parametrize("place", ["~/.agent", "~/.local/state"])
def test_the_tokens_are_saved_though_the_disk_fills_meanwhile(box, net, place):
    disk = SmallDisk(box, place)
    provider = set_up(box, net)
    interrupt_refresh(box, provider, lambda run: disk.fill())
    assert len(provider.issued) == 2
    assert_host_is_logged_in(box, provider)
    assert os.listdir(box.path(FILE).parent) == ["login.json"]
