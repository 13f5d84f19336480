"""Rules with a memory, where they meet the rest of paddock: no read is missed, and none is made up."""

import json
import os
import signal

import pytest

from desktops import install_browser
from test_history import DATA_STAYS, set_rules

READ = "cat data/customers/list.csv"
LOGIN = "https://login.example/authorize"


@pytest.fixture(autouse=True)
def data(box):
    box.write("data/customers/list.csv", "secret")
    set_rules(box, DATA_STAYS)


def is_open(box, *flags):
    return box.paddock("why", *flags, "connect", "site.example:443").status == 0


def test_a_page_is_not_opened_after_a_read(box):
    box.policy(desktop={"open": [LOGIN]}, rules=[DATA_STAYS])
    opened = install_browser(box)
    said = box.run(f"xdg-open {LOGIN}?before && xdg-open {LOGIN}?$({READ})").failed()
    assert "never after reading data/customers" in said and "secret" not in str(box.log())
    unlisted = box.run("xdg-open https://other.example/").failed()
    assert "data-stays" in unlisted and "nobody to ask" not in unlisted
    assert f"{LOGIN}?secret" not in opened()


@pytest.mark.parametrize("match, limit", [({}, {"count": 1}), ({"request": "GET /*"}, {"count": 1}),
                                          ({}, {"bytes": 60})], ids=["connection", "request", "bytes"])
def test_a_page_is_counted(box, match, limit):
    box.policy(desktop={"open": [LOGIN]}, rules=[
        {"name": "few", "match": {"host": "login.example", **match}, "at_most": {**limit, "per": "1h"}}])
    install_browser(box)
    assert box.run(f"xdg-open {LOGIN}?first; echo $?; xdg-open {LOGIN}?second; echo $?").out == "0\n1\n"


def test_a_file_that_was_open_before_the_run_counts_once_it_is_read(box):
    with open(box.work / "data/customers/list.csv") as file:
        box.run(["true"], stdin=file).ok()
        assert is_open(box)
        assert box.run(["cat"], stdin=file).ok() == "secret"
    assert not is_open(box)


@pytest.mark.parametrize("closed", ["data", "node_modules/data"], ids=["searched", "not searched"])
def test_a_directory_that_one_run_closes_is_not_read_unwatched_in_the_next(box, closed):
    box.write(f"{closed}/customers/list.csv", "secret")
    set_rules(box, {**DATA_STAYS, "never_after": {"read": f"{closed}/customers"}})
    box.callback((box.work / closed).chmod, 0o755)
    box.run(f"chmod 0 {closed}").ok()
    steal = f"chmod 755 {closed} && cat {closed}/customers/list.csv"
    assert box.run(steal).out == "" and box.native(steal).ok() == "secret"


@pytest.mark.parametrize("hidden", ["data/", "data/customers/", "data/customers/list.csv"])
def test_what_is_hidden_needs_no_watch(box, hidden):
    box.run(READ, "--hide", hidden).failed()
    assert is_open(box)


def test_paddocks_own_work_on_private_copies_is_no_read(box):
    box.write("data/customers/.env", "API_TOKEN=made-up-3f9a1c07d2b84e65a0c1\n")
    box.write("data/customers/.envrc", "true\n")
    box.run("git config core.abbrev 9").ok()
    assert is_open(box)
    box.run("cat data/customers/.envrc").ok()
    assert not is_open(box)


def test_a_sandbox_that_breaks_down_has_read_nothing(box):
    run = box.start("echo ready; read x", "--review")
    run.expect("ready")
    os.kill(int(box.native(["pgrep", "-P", str(run.pid), "-x", "paddock-init"]).ok()), signal.SIGKILL)
    assert "paddock-init died" in run.finish().err
    assert is_open(box)


def test_a_reset_forgets_a_killed_run_whose_rule_it_was_not_given(box):
    set_rules(box)
    flags = ["--policy", str(box.write("~/strict.yaml", json.dumps({"version": 1, "rules": [DATA_STAYS]})))]
    run = box.start("echo ready; read x", *flags)
    run.expect("ready")
    run.signal(signal.SIGKILL)
    run.finish()
    box.run("true").ok()  # waits for the one that clears up
    box.paddock("rules", "reset").ok()
    assert is_open(box, *flags)


def test_naming_a_host_in_a_handshake_with_another_is_no_cause(box, net):
    other, gate = net.serve_https("other.example"), net.serve_https("gate.example")
    box.policy(network={"preset": "open"}, rules=[
        {"name": "gated", "match": {"host": "site.example"}, "only_after": {"host": "gate.example"}}])
    box.run(f"curl -skf --resolve gate.example:443:{other.address} {gate.url}").ok()
    assert not is_open(box)
    box.run(f"curl -sf {gate.url}").ok()
    assert is_open(box)
