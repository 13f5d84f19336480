"""Budgets, questions and changes during a run, with the command in a guest."""

import pytest

from desktops import install_browser
from steering import Steered, Watcher
from test_browser import CLIENT, LOGIN, login_url
from testnet import tier, wait_until

STATUS = "curl -s -o /dev/null -w '%{http_code} '"


def fetch(box, port):
    return box.native(f"curl -sf http://localhost:{port}/README.md", timeout=tier.BOOT_LIMIT)


def test_a_budget_is_shared_by_the_tiers(box, net, vm):
    site = net.serve_https("site.example")
    box.policy(network={"allow": ["site.example"]}, rules=[
        {"name": "few", "match": {"host": "site.example", "request": "POST /**"},
         "at_most": {"count": 3, "per": "1h"}}])
    post = f"{STATUS} -d x {site.url}"
    assert box.run(post).ok() == "200 "
    result = box.run(f"{post}; {post}; {post}; {STATUS} {site.url}", *vm, timeout=tier.BOOT_LIMIT)
    assert result.ok() == "200 200 403 200 " and "few" in result.err
    assert box.run(post).ok() == "403 "
    assert [request.method for request in site.requests] == ["POST"] * 3 + ["GET"]


def test_a_connection_waits_for_the_users_answer(box, net, vm):
    wanted, unwanted = net.serve_http("wanted.example"), net.serve_http("unwanted.example")
    box.policy(network={"unlisted": "ask"})
    run, watcher = Steered(box, *vm, limit=tier.BOOT_LIMIT), Watcher(box)
    for site, name, key, status in ((wanted, "wanted", "y", "200 "), (unwanted, "unwanted", "n", "403 ")):
        outcome = run.begin(f"{STATUS} {site.url}")
        watcher.expect(f"\n{name}.example:80\n")
        assert site.connections == []
        watcher.answer(f"{name}.example:80", key)
        assert outcome() == status
    assert unwanted.connections == []
    run.allow("unwanted.example").ok()
    assert run.do(f"{STATUS} {unwanted.url}") == "200 "


def test_ports_come_and_go_during_the_run(box, net, vm):
    service = net.serve_http("127.0.0.1", port=8123)
    run = Steered(box, *vm, "--publish", "8202", limit=tier.BOOT_LIMIT)
    assert run.do("busybox httpd -p 127.0.0.1:8200") == ""
    for _ in range(2):
        fetch(box, 8200).failed()
        run.allow("--publish", "8200").ok()
        assert fetch(box, 8200).ok() == "# project\n"
        run.deny("--publish", "8200").ok()
    run.deny("--publish", "8202").ok()
    for port in ("8200", "8202"):  # or the two doors would pass a connection round for ever
        run.allow("--host-port", port).refused("was published")
    run.allow("--publish", "8202").ok()

    for _ in range(2):
        assert "hello" not in run.do(f"curl -s {service.url}")
        run.allow("--host-port", "8123").ok()
        assert "hello" in run.do("curl -s http://localhost:8123/")
        run.deny("--host-port", "8123").ok()
    assert len(service.requests) == 2

    assert run.do("busybox httpd -p 127.0.0.1:8201") == ""
    run.allow("--host-port", "8201").refused("in use inside")
    assert run.do("pkill -xf 'busybox httpd -p 127.0.0.1:8201'") == ""
    wait_until(lambda: run.allow("--host-port", "8201").status == 0, "the port is free")


@pytest.mark.parametrize("inside", ["127.0.0.1", "::1"])
def test_a_login_comes_back_to_its_port(box, vm, inside):
    box.policy(desktop={"open": [LOGIN]})
    install_browser(box, then="curl -s 'http://localhost:14550/back?code=7' &")
    result = box.run(["python3", "-c", CLIENT, inside, login_url()], *vm, timeout=tier.BOOT_LIMIT)
    assert result.ok() == "got /back?code=7\n"
