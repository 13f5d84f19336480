"""The run record, `paddock log`, and the summary of denials."""

import datetime
import json
import signal
import stat

from testnet import DECOY, snapshot, wait_until

BOTH = "curl -so /dev/null allowed.example; curl -so /dev/null denied.example:8080"


def verdicts(entries):
    return [(entry["target"], entry["verdict"]) for entry in entries if entry.get("kind") == "connect"]


def test_each_decision_is_logged(box, net):
    net.serve_http("allowed.example")
    start = datetime.datetime.now(datetime.timezone.utc).replace(microsecond=0)
    box.run(BOTH, "--allow", "allowed.example").ok()
    allowed, denied = (entry for entry in box.log() if entry.get("kind") == "connect")
    assert verdicts([allowed, denied]) == [("allowed.example:80", "allow"), ("denied.example:8080", "deny")]
    assert "allowed.example" in allowed["rule"]
    assert denied["rule"] and denied["reason"] and "--allow denied.example:8080" in denied["cure"]
    assert datetime.datetime.fromisoformat(allowed["time"].replace("Z", "+00:00")) >= start

    assert verdicts(box.log("--denied")) == [("denied.example:8080", "deny")]
    text = box.paddock("log").ok()
    assert "allowed.example:80" in text and "denied.example:8080" in text


def test_a_run_is_chosen_by_name_or_id_and_is_otherwise_the_workspaces_latest(box, net):
    box.native("git init -q ~/second").ok()
    first = box.run("curl -so /dev/null first.example; echo $PADDOCK_RUN", "--name", "early").ok().strip()
    box.run("curl -s second.example").ok()
    box.run("curl -s elsewhere.example", cwd="~/second").ok()
    assert verdicts(box.log()) == [("second.example:80", "deny")]
    for run in ("early", first, first[:-1]):
        assert verdicts(box.log(run)) == [("first.example:80", "deny")]
    box.paddock("log", "no-such-run").refused("no-such-run")


def test_the_log_outlives_a_kill(box, net):
    process = box.start("curl -s denied.example; echo ready; cat")
    process.expect("ready\n")
    wait_until(lambda: verdicts(box.log()), "the denial is logged")
    process.signal(signal.SIGKILL)
    process.finish()
    assert verdicts(box.log()) == [("denied.example:80", "deny")]


def test_the_record_is_private_and_holds_no_values(box, net):
    site = net.serve_http("allowed.example")
    send = 'curl -so /dev/null -H "Authorization: $TOKEN" -d "$TOKEN" "$host/?key=$TOKEN"'
    box.run(f"for host in allowed.example denied.example; do {send}; done",
            "--allow", "allowed.example", "--env", "TOKEN", env={"TOKEN": DECOY}).ok()
    assert DECOY in site.requests[0].path
    assert len(verdicts(box.log())) == 2
    [record] = box.state.glob("runs/*/run.json")
    assert isinstance(json.loads(record.read_text()), dict)
    assert DECOY not in repr(snapshot(box.state))
    assert any(stat.S_IMODE(path.stat().st_mode) == 0o700 for path in (box.state, *record.parents[:2]))


def test_the_summary_names_each_denial_once_on_standard_error(box, net):
    script = "for n in 1 2 3; do curl -so /dev/null denied.example; done; echo done"
    result = box.run(script)
    assert result.ok() == "done\n"
    assert result.err.count("--allow denied.example") == 1 and "\x1b" not in result.err
    assert box.run(script, "--quiet").err == ""
