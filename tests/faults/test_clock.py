"""The wall clock is stepped for paddock's processes, and for them alone."""

import pytest

from inspecting import HOST, inspect
from rigging import RIGGED
from testnet import wait_until

HOUR, DAY = 3600, 86400
STEPS = [-400 * DAY, -HOUR, HOUR, 400 * DAY]


class Shell:
    """A run that takes one command at a time."""

    def __init__(self, box, *flags):
        loop = 'while read -r line; do eval "$line" </dev/null 2>&1; echo "status $?."; done'
        self.run = box.start_native([RIGGED, "run", *flags, "--", "sh", "-c", loop])
        assert self.succeeds("true")

    def succeeds(self, command):
        self.run.send(command + "\n")
        self.said = self.run.expect("status ")
        return self.run.expect(".") == "0"


def fetch(host):
    return f"curl -fsS -m 20 http://{host}/"


def with_rule(box, net, **rule):
    for host in ("a.example", "b.example"):
        net.serve_http(host)
    box.policy(network={"allow": ["*.example"]},
               rules=[{"name": "rule", "match": {"host": "a.example"}, **rule}])
    return Shell(box)


@pytest.mark.parametrize("step", STEPS)
def test_only_a_step_forward_refills_a_budget(box, net, rig, step):
    shell = with_rule(box, net, at_most={"count": 1, "per": "30m"})
    assert shell.succeeds(fetch("a.example"))
    rig.order(clock_step=step)
    assert shell.succeeds(fetch("a.example")) == (step > 0)
    rig.order()
    assert not shell.succeeds(fetch("a.example")), "putting the clock right must give nothing back"
    assert not Shell(box).succeeds(fetch("a.example"))
    assert shell.succeeds(fetch("b.example"))


@pytest.mark.parametrize("step", STEPS)
def test_only_a_step_forward_lifts_a_ban(box, net, rig, step):
    shell = with_rule(box, net, never_after={"host": "b.example", "within": "30m"})
    assert shell.succeeds(fetch("a.example")) and shell.succeeds(fetch("b.example"))
    rig.order(clock_step=step)
    assert shell.succeeds(fetch("a.example")) == (step > 0)
    rig.order()
    assert not shell.succeeds(fetch("a.example"))


@pytest.mark.parametrize("step", STEPS)
def test_a_step_of_more_than_its_window_ends_a_leave(box, net, rig, step):
    shell = with_rule(box, net, only_after={"host": "b.example", "within": "30m"})
    assert shell.succeeds(fetch("b.example")) and shell.succeeds(fetch("a.example"))
    rig.order(clock_step=step)
    assert not shell.succeeds(fetch("a.example"))
    assert shell.succeeds(fetch("b.example")) and shell.succeeds(fetch("a.example"))


@pytest.mark.parametrize("step", [-HOUR, HOUR])
def test_certificates_outlast_a_step(box, net, rig, step):
    site = net.serve_https(HOST)
    inspect(box)
    shell = Shell(box)
    assert shell.succeeds(f"curl -fsS {site.url}")
    rig.order(clock_step=step)
    assert shell.succeeds(f"curl -fsS {site.url}"), shell.said


@pytest.mark.parametrize("step, cause", [(-4000 * DAY, "not yet valid"), (4000 * DAY, "expired")])
def test_a_server_is_refused_when_the_clock_is_far_out(box, net, rig, step, cause):
    site = net.serve_https(HOST)
    inspect(box)
    shell = Shell(box)
    rig.order(clock_step=step)
    # The workload's clock is not stepped, so it would refuse the run's own certificate first.
    assert not shell.succeeds(f"curl -ksS --fail-with-body {site.url}")
    assert cause in shell.said and not site.requests
    rig.order()
    assert shell.succeeds(f"curl -fsS {site.url}"), shell.said


@pytest.mark.parametrize("step", [-DAY, DAY])
def test_a_time_limit_is_neither_put_off_nor_brought_on(box, rig, step):
    box.policy(limits={"time": "1h" if step > 0 else "3s"})
    shell = Shell(box)
    rig.order(clock_step=step)
    if step > 0:
        assert shell.succeeds("paddock why read README.md") and shell.succeeds("true")
        shell.run.finish().ok()
    else:
        wait_until(lambda: not shell.run.running(), "the limit ends the run")
        assert "limits.time" in shell.run.finish().err


def test_the_log_keeps_its_order_and_its_chain(box, net, rig):
    shell = Shell(box, "--network", "locked")
    for number, step in enumerate(STEPS[::-1]):
        rig.order(clock_step=step)
        assert not shell.succeeds(fetch(f"host{number}.example"))
    shell.run.finish().ok()
    entries = [entry for entry in box.log() if entry["kind"] == "connect"]
    assert [entry["target"] for entry in entries] == [f"host{number}.example:80" for number in range(4)]
    assert entries[0]["time"] > entries[-1]["time"], "the clock was not stepped"
    box.paddock("log", "--verify").ok()


@pytest.mark.parametrize("step", STEPS)
def test_the_listing_cache_hides_no_new_secret(box, rig, step):
    def run(command):
        return box.native([RIGGED, "run", "--network", "none", "--", "sh", "-c", command])

    for number in range(200):
        box.write(f"d{number}/file")
    wait_until(lambda: run("true").status == 0 and any(box.state.glob("listings/*")), "the walk is cached")
    rig.order(clock_step=step)
    run("true").ok()
    box.write("d7/.env", "API_KEY=sk-Xq3vT9mB2kLw8ZpR\n")
    assert "Xq3vT9mB2kLw8ZpR" not in run("cat d7/.env; touch d8/.envrc").ok()
    assert not box.path("d8/.envrc").exists()


@pytest.mark.parametrize("step", [-400 * DAY, 400 * DAY])
def test_gc_takes_no_pending_work(box, rig, step):
    box.run("echo work > file", "--review").ok()
    rig.order(clock_step=step)
    box.native([RIGGED, "gc"]).ok()
    box.native([RIGGED, "apply", "--yes"]).ok()
    assert box.path("file").read_text() == "work\n"
