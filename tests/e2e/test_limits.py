"""`limits`, as far as they need no cgroup. tests/slow/test_cgroups.py has the rest."""

import json

import pytest

from running import execed, start_run


def test_a_run_whose_time_is_up_says_so_and_does_not_pass_for_a_success(box):
    box.policy(limits={"time": "1s"})
    result = box.run("trap 'exit 0' TERM; sleep 60 & wait", "--quiet")
    assert result.status == 124 and "limits.time is 1s" in result.err and "policy.yaml:1" in result.err
    assert [event["kind"] for event in box.log()] == ["stop", "limit"]

    box.policy(limits={"time": "1.5h"})
    result = box.run("exit 3")
    assert (result.status, result.err) == (3, "")


def test_each_scratch_directory_has_the_size(box):
    fill = "for dir in /tmp /var/tmp /dev/shm; do head -c 3M /dev/zero > $dir/f; stat -c %s $dir/f; done"
    assert box.run(fill).ok().split() == [str(3 << 20)] * 3
    box.policy(limits={"tmp": "2M"})
    result = box.run(fill)
    assert result.out.split() == [str(2 << 20)] * 3 and "/var/tmp is full: limits.tmp is 2M" in result.err

    run = start_run(box)
    assert "No space" in box.native(execed("head -c 3M /dev/zero > /tmp/f || ! rm /tmp/f")).failed()
    assert run.finish().err == ""


@pytest.mark.parametrize("key, value", [("memory", "1G"), ("processes", 100), ("cpus", 0.5)])
def test_a_limit_that_cannot_be_enforced_is_an_error(box, key, value):
    """The test network shows the machine's cgroups read-only."""
    box.policy(limits={key: value})
    box.run("echo ran").refused("policy.yaml:1", "cannot enforce", "cgroup")
    box.policy(limits={key: "unlimited"})
    box.run("true").ok()


def test_doctor_says_so_too(box):
    [check] = [c for c in json.loads(box.paddock("doctor", "--json").ok())["checks"] if c["name"] == "limits"]
    assert not check["ok"] and not check["required"] and "cgroup" in check["detail"]


def test_an_untrusted_file_may_only_lower_a_limit(box):
    def size_with(limit):
        box.write("paddock.yaml", f"version: 1\nlimits: {{tmp: {limit}}}\n")
        return box.run("df --output=size /tmp | tail -1")

    assert int(size_with("1G").ok()) == 1 << 20
    box.policy(limits={"tmp": "8M"})
    assert int(size_with("4096K").ok()) == 4096
    size_with("unlimited").refused("limits.tmp", "paddock policy trust")
    size_with("9M").refused("limits.tmp", "paddock policy trust")
    box.paddock("policy", "trust").ok()
    assert int(size_with("9M").ok()) == 9 << 10
