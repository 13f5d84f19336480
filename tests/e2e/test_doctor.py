"""`paddock doctor` on a healthy machine, and that it proves each layer by trying it."""

import json

import pytest

from testnet import PADDOCK, snapshot


def test_a_healthy_machine_passes_and_is_left_alone(box, net):
    before = snapshot(box.work, "/tmp")
    report = json.loads(box.paddock("doctor", "--json").ok())
    assert report["ok"] is True
    assert all({"name", "ok", "required", "detail"} <= set(check) for check in report["checks"])
    assert {check["ok"] for check in report["checks"] if check["required"]} == {True}

    text = box.paddock("doctor").ok()
    assert all(check["name"] in text for check in report["checks"]) and "\x1b" not in text
    assert snapshot(box.work, "/tmp") == before and net.queries == []


def test_it_needs_no_workspace(box):
    assert json.loads(box.paddock("doctor", "--json", cwd="~").ok())["ok"] is True


@pytest.mark.parametrize("layer, injection", [
    ("landlock", "landlock_restrict_self:retval=0"),
    ("seccomp", "seccomp:retval=0"),
])
def test_a_layer_that_only_claims_to_work_is_found_out(box, layer, injection):
    result = box.native(["strace", "-f", "-o", "/dev/null", "-e", f"inject={injection}", PADDOCK, "doctor",
                         "--json"], env={"LSAN_OPTIONS": "detect_leaks=0"})
    failed = [check for check in json.loads(result.out)["checks"] if not check["ok"]]
    assert result.status == 1 and layer in json.dumps(failed).lower(), result
