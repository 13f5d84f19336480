"""Rules with a memory, with real curl and git."""

import json
import os
import signal

import pytest

from forge import Forge
from holding import sentry_of
from testnet import wait_until

BUDGET = {"name": "slack-budget", "match": {"host": "slack.example", "request": "POST /api/chat.postMessage"},
          "at_most": {"count": 3, "per": "10m"}}
DATA_STAYS = {"name": "data-stays", "match": {"host": "*"}, "except": ["model.example"],
              "never_after": {"read": "data/customers"}}
POST = "curl -s -o /dev/null -w '%{http_code}\\n' -d x"

# Sends a first request, reads the file, and sends the content on the same connection.
READ_THEN_SEND = """
import http.client, sys
connection = http.client.HTTPSConnection("site.example")
connection.request("POST", "/first", "hello")
connection.getresponse().read()
try:
    connection.request("POST", "/second", open(sys.argv[1]).read())
    print(connection.getresponse().status)
except OSError:
    print("cut")
"""


def set_rules(box, *rules, allow=("*.example",)):
    box.policy(network={"preset": "locked", "allow": list(allow)}, rules=list(rules))


@pytest.fixture
def site(box, net):
    box.write("data/customers/eu/list.csv", "secret")
    box.write("data/public.txt", "public")
    set_rules(box, DATA_STAYS)
    return net.serve_https("site.example")


def test_a_hundred_parallel_requests_in_two_runs_let_exactly_three_through(box, net):
    slack = net.serve_https("slack.example")
    set_rules(box, BUDGET)
    burst = f"{POST} --parallel --parallel-max 50 '{slack.url}api/chat.postMessage?[1-50]'"
    runs = [box.start(f"echo ready; read go; {burst}") for _ in range(2)]
    for run in runs:
        run.expect("ready")
    for run in runs:
        run.send("\n")
    codes = "".join(run.finish().ok() for run in runs).split()
    assert (codes.count("200"), codes.count("403"), len(slack.requests)) == (3, 97, 3)

    refused = box.run(f"curl -s -d x {slack.url}api/chat.postMessage; {POST} {slack.url}api/other")
    assert "slack-budget allows it at most 3 in 10m" in refused.out and "lifts in" in refused.out
    assert refused.out.endswith("200\n") and "slack-budget" in refused.err
    assert box.paddock("why", "request", "POST", f"{slack.url}api/chat.postMessage").status == 1
    assert "with 3 used" in box.paddock("rules").ok()
    box.paddock("rules", "reset", "slack-budge").refused("no rule")
    box.paddock("rules", "reset", "slack-budget").ok()
    assert box.run(f"{POST} {slack.url}api/chat.postMessage").ok() == "200\n"


@pytest.mark.parametrize("path", ["/chat.postMessage", "x/../chat.postMessage", "chat%2EpostMessage"])
def test_another_spelling_is_counted_too(box, net, path):
    slack = net.serve_https("slack.example")
    set_rules(box, {**BUDGET, "at_most": {"count": 1, "per": "1h"}})
    script = f"{POST} {slack.url}api/chat.postMessage; {POST} --path-as-is {slack.url}api/{path}"
    assert box.run(script).out == "200\n403\n"


def test_a_window_slides_and_what_other_rules_deny_is_not_counted(box, net):
    slack = net.serve_https("slack.example")
    set_rules(box, {"name": "r", "match": {"host": "slack.example", "request": "* /**"},
                    "at_most": {"count": 1, "per": "5s"}},
              allow=[{"host": "slack.example", "requests": ["POST /a"]}])
    script = f"{POST} {slack.url}b -o /dev/null {slack.url}a -o /dev/null {slack.url}a"
    assert box.run(script).out.split() == ["403", "200", "403"]
    wait_until(lambda: box.run(f"{POST} {slack.url}a").out == "200\n", "the rule lifts")


def test_connections_are_counted_also_by_address(box, net):
    site = net.serve_https("site.example")
    box.policy(network={"preset": "open"},
               rules=[{"name": "r", "match": {"host": "site.example"}, "at_most": {"count": 2, "per": "1h"}}])
    by_address = f"curl -sf --resolve site.example:443:{site.address} {site.url}"
    box.run(f"curl -sf {site.url} && {by_address}").ok()
    box.run(f"curl -sf {site.url} || {by_address}").failed()
    assert len(site.requests) == 2


@pytest.mark.parametrize("match", [{}, {"request": "POST /**"}], ids=["relayed", "inspected"])
def test_a_budget_of_bytes_stops_uploads_and_not_downloads(box, net, match):
    site = net.serve_https("site.example", lambda request: "x" * 500_000)
    set_rules(box, {"name": "r", "match": {"host": "site.example", **match},
                    "at_most": {"bytes": "100K", "per": "1h"}})
    upload = f"head -c 70000 /dev/zero | curl -sf -o /dev/null --data-binary @- {site.url}"
    box.run(f"curl -sf -o /dev/null {site.url} && {upload}").ok()
    assert "at most 102400 bytes" in box.run(upload).failed()
    assert sum(len(request.body) for request in site.requests) <= 102400


def test_pushes_are_counted_once_each_and_fetches_not_at_all(box, net):
    forge = Forge(net, "git.example")
    box.native(f"git remote add origin {forge.create('acme/app')}").ok()
    set_rules(box, {"name": "pushes", "match": {"git": "push"}, "at_most": {"count": 2, "per": "1h"}})
    box.run("git push origin HEAD:refs/heads/a HEAD:refs/heads/b && git fetch && "
            "git push origin HEAD:refs/heads/c").ok()
    assert "at most 2" in box.run("! git push origin HEAD:refs/heads/d 2>&1").ok()
    assert forge.refs("acme/app") == [f"refs/heads/{name}" for name in "abc"]
    box.run("git fetch").ok()
    assert box.paddock("why", "--allow", "git.example:22", "connect", "git.example:22").status == 1


def test_the_last_fetch_of_a_budget_is_whole(box, net):
    url = Forge(net, "git.example").create("acme/app")
    box.native(f"git push -q {url} HEAD:refs/heads/main").ok()
    set_rules(box, {"name": "fetches", "match": {"git": "fetch"}, "at_most": {"count": 1, "per": "1h"}})
    box.run(f"git clone -qb main {url} /tmp/one && test -e /tmp/one/README.md").ok()
    assert "at most 1" in box.run(f"! git clone -q {url} /tmp/two 2>&1").ok()


def test_what_only_may_be_the_cause_opens_nothing(box, net):
    api, gated = net.serve_https("api.example"), net.serve_https("gated.example")
    cause = {"host": "api.example", "graphql": {"operations": ["mutation"], "fields": ["approve"]}}
    set_rules(box, {"name": "approved", "match": {"host": "gated.example"}, "only_after": cause})
    box.run(f"curl -sf '{api.url}graphql?id=1' && ! curl -sf {gated.url}").ok()
    box.run(["curl", "-sf", "--json", '{"query": "mutation {approve}"}', f"{api.url}graphql"]).ok()
    box.run(f"curl -sf {gated.url}").ok()


def test_each_call_of_an_mcp_batch_counts(box, net):
    server = net.serve_https("mcp.example", lambda request: "{}")
    set_rules(box, {"name": "mail", "match": {"mcp": "send_*"}, "at_most": {"count": 2, "per": "1h"}})

    def reaches(*tools):
        calls = [{"jsonrpc": "2.0", "id": n, "method": "tools/call", "params": {"name": tool}}
                 for n, tool in enumerate(tools)]
        before = len(server.requests)
        box.run(["curl", "-s", "--json", json.dumps(calls), f"{server.url}mcp"]).ok()
        return len(server.requests) > before

    assert not reaches("send_a", "send_b", "send_c")
    assert reaches("send_a", "search", "send_b")
    assert not reaches("send_a") and reaches("search")


def test_one_request_can_be_the_cause_for_another(box, net):
    site = net.serve_https("site.example")
    set_rules(box, {"name": "plan-first", "match": {"host": "site.example", "request": "POST /apply"},
                    "only_after": {"host": "site.example", "request": "POST /plan", "within": "5m"}},
              {"name": "sealed", "match": {"host": "site.example", "request": "POST /plan"},
               "never_after": {"host": "site.example", "request": "POST /apply"}})
    script = "; ".join(f"{POST} {site.url}{path}" for path in ("apply", "plan", "apply", "plan"))
    assert box.run(script).out.split() == ["403", "200", "200", "403"]


@pytest.mark.parametrize("flags", [(), ("--review",)], ids=["live", "review"])
@pytest.mark.parametrize("allow, outcome", [
    ("site.example", "cut"), ({"host": "site.example", "requests": ["POST /*"]}, "403"),
], ids=["relayed", "inspected"])
def test_a_read_stops_a_connection_that_is_open(box, site, flags, allow, outcome):
    set_rules(box, DATA_STAYS, allow=[allow])
    for path, said in (("data/public.txt", "200"), ("data/customers/eu/list.csv", outcome)):
        assert box.run(["python3", "-c", READ_THEN_SEND, path], *flags).ok() == f"{said}\n"
    assert [request.body for request in site.requests] == [b"hello", b"public", b"hello"]
    assert "data-stays" in box.log("--denied")[0]["rule"]


def test_the_memory_outlasts_the_run_until_the_user_resets_it(box, net, site):
    model = net.serve_https("model.example")
    box.run(f"ls -lR data && curl -sf {site.url}").ok()
    box.run("cat data/customers/eu/list.csv > ~/copy", "--network", "none").ok()
    queries = len(net.queries)
    assert "never after reading data/customers" in box.run(f"curl -sf {site.url}").failed()
    assert len(net.queries) == queries > 0
    box.run(f"curl -sf {model.url}").ok()
    assert box.run("paddock rules reset || paddock why connect site.example:443").status == 1
    box.paddock("rules", "reset").ok()
    box.run(f"curl -sf {site.url}").ok()


def test_under_a_watch_the_gateway_still_winds_up_and_gives_its_totals(box, site):
    box.run(["curl", "-fsS", site.url]).ok()
    assert [entry["connections"] for entry in box.log(traffic=True) if entry["kind"] == "traffic"] == [1]


def test_a_read_in_one_run_stops_another(box, site):
    sender = box.start(f"curl -sf {site.url} && echo ready && read go && curl -sf {site.url}", "--review")
    sender.expect("ready")
    box.run("cat data/customers/eu/list.csv", "--review").ok()
    sender.send("\n")
    sender.finish().failed()


@pytest.mark.parametrize("trick", [
    "ln data/customers/eu/list.csv other", "mv data/customers/eu/list.csv other", "mv data elsewhere",
    "mv data/customers/eu other", "cat made-before", "python3 -c \"open('data/customers/eu/list.csv')\"",
])
def test_no_other_name_gets_round_the_watch(box, site, trick):
    box.native("ln data/customers/eu/list.csv made-before").ok()
    box.run(f"curl -sf {site.url} && {trick}").ok()
    box.run(f"curl -sf {site.url}").failed()


def test_a_run_that_is_killed_counts_as_having_read(box, site):
    run = box.start("echo ready; read x")
    run.expect("ready")
    box.run(f"curl -sf {site.url}").ok()
    sentry = sentry_of(run)
    os.kill(sentry, signal.SIGSTOP)  # or it would only outlive the run for a moment
    run.signal(signal.SIGKILL)
    run.finish()
    said = box.paddock("why", "connect", "site.example:443").out
    os.kill(sentry, signal.SIGCONT)
    assert "killed" in said and "killed" in box.run(f"curl -sf {site.url}").failed()


def test_host_ports_are_covered_and_an_absent_path_is_mentioned(box, net, site):
    local = net.serve_http("127.0.0.1", port=8123)
    fetch = f"curl -sf {local.url}"
    assert box.run(f"{fetch} && cat data/customers/*/* && ! {fetch}", "--host-port", "8123").ok()
    set_rules(box, {**DATA_STAYS, "never_after": {"read": "data/costumers"}})
    assert "data/costumers, which is not in the sandbox" in box.run(f"curl -sf {site.url}").err


def test_a_repository_may_add_rules_untrusted_but_not_free_a_budget(box, net):
    slack = net.serve_https("slack.example")
    set_rules(box, BUDGET)
    looser = {**BUDGET, "at_most": {"count": 9, "per": "1s"}}
    box.write("paddock.yaml", json.dumps({"version": 1, "rules": [BUDGET, looser]}))
    assert box.run(f"{POST} {slack.url}api/chat.postMessage;" * 4).out.split() == ["200"] * 3 + ["403"]
    assert box.paddock("policy", "check", box.write("../shown.yaml", box.paddock("policy", "show").ok())).ok()
