"""Floods from inside are served up to each stated limit, and refused beyond it with the reason."""

import pytest

from networking import gateway_of
from testnet import wait_until
from testnet.load import CONNECTIONS_MAX, HOST, INSPECTED, RELAYED, Flood, descriptors_of, start_server
from testnet.nginx import DESCRIPTORS

REQUESTS_MAX, NAMES_MAX = 4096, 100_000

pytestmark = pytest.mark.skipif(DESCRIPTORS < 2 * CONNECTIONS_MAX + 1000, reason="too few descriptors")
both_ways = pytest.mark.parametrize("policy", [RELAYED, INSPECTED], ids=["relayed", "inspected"])


@pytest.fixture
def flood(box, net):
    def run(policy, kind, count):
        box.policy(**policy)
        made = Flood(box, kind, count)
        made.finish()
        return made.outcomes

    start_server(net)
    return run


def reasons(box):
    return [entry["reason"] for entry in box.log("--denied") if "reason" in entry]


@both_ways
def test_five_thousand_open_connections_work_and_are_let_go(box, net, policy):
    start_server(net)
    box.policy(**policy)
    process = box.start("echo ready; read _")
    process.expect("ready")
    idle = descriptors_of(gateway_of(process))

    many = Flood(box, "connections", 5000, then="echo over; read _")
    gateway = gateway_of(many.process)
    assert many.outcomes == {"200": 10000}
    assert descriptors_of(gateway) > 5000
    many.process.send("\n")
    many.process.expect("over")
    wait_until(lambda: descriptors_of(gateway) <= idle + 5, "the gateway has closed them")
    many.finish()
    assert not reasons(box)


@both_ways
def test_connections_over_the_limit_are_reset_and_the_others_go_on(box, flood, policy):
    outcomes = flood(policy, "connections", CONNECTIONS_MAX + 10)
    assert outcomes["200"] == 2 * CONNECTIONS_MAX
    assert reasons(box)[:10] == [f"the limit of {CONNECTIONS_MAX} open connections is reached"] * 10


def test_requests_over_the_limit_get_a_503(box, flood):
    assert flood(INSPECTED, "unfinished_requests", REQUESTS_MAX + 1) == {"503": 1}
    assert f"limit of {REQUESTS_MAX} inspected requests" in reasons(box)[0]


def test_bodies_over_the_limit_get_a_503(box, flood):
    policy = {"network": {"allow": [{"host": HOST, "requests": ["GET /**"],
                                     "graphql": {"operations": ["query"]}}]}}
    assert flood(policy, "unfinished_bodies", 140) == {"503": 1}
    assert "limit of 512 MiB" in reasons(box)[0]


def test_names_over_the_limit_fail_and_known_ones_still_resolve(box, net):
    start_server(net)
    box.policy(**RELAYED)
    many = Flood(box, "names", NAMES_MAX + 99, first=f"getent ahostsv4 {HOST} >/dev/null")
    many.finish()
    assert many.outcomes == {"address": NAMES_MAX - 1, "SERVFAIL": 100}
    assert len(reasons(box)) == 100
    assert {name for name, _ in net.queries} == {HOST}


def test_each_of_a_flood_of_denials_is_answered_and_logged(box, net, flood):
    assert flood(RELAYED, "denials", 10000) == {"403": 10000}
    assert reasons(box) == ["not on the allow list"] * 10000
    assert {name for name, _ in net.queries} == {HOST}
    box.paddock("log", "--verify").ok()


@both_ways
def test_slow_senders_hold_nobody_up(flood, policy):
    outcomes = flood(policy, "slow_senders", 1000)
    assert outcomes.pop("200") == 1000
    assert list(outcomes) == ["meanwhile 200"]


def test_clients_that_say_nothing_are_sent_away(box, flood):
    assert flood(INSPECTED, "silent", 100) == {"closed": 100}
    assert reasons(box) == ["this host is inspected, and the client began neither TLS nor HTTP in time"] * 100


@pytest.mark.parametrize("kind, count",
                         [("resets", 100_000), ("pings", 5_000_000), ("continuations", 100_000)])
def test_a_flood_of_http2_frames_ends_its_connection_alone(box, flood, kind, count):
    assert flood(INSPECTED, kind, count) == {"closed": 1}
    assert len([entry for entry in box.log() if entry["kind"] == "request"]) < 2000
    assert reasons(box)
