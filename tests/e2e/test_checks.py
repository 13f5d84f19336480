"""`checks`, and the rules that rest on them, with real git."""

import pytest

from forge import Forge
from testnet import wait_until

TESTED_PUSHES = {"name": "tested-pushes", "match": {"git": "push"},
                 "only_after": {"check": "tests", "within": "10m"}}
AFTER_TESTS = {"name": "after-tests", "match": {"host": "site.example"}, "only_after": {"check": "tests"}}
COUNTS = "if paddock why connect site.example:443 >/dev/null; then echo counts; else echo no; fi"
WAITING = "until [ -e /tmp/pid ]; do sleep 0.02; done"


def set_check(box, script, *rules, **more):
    box.policy(checks={"tests": ["sh", "-c", script]}, rules=list(rules),
               network={"preset": "locked", "allow": ["*.example"]}, **more)


def unchanged(rule):
    return {**rule, "only_after": {**rule["only_after"], "unchanged": True}}


def outcomes(box):
    return [line["message"] for line in box.log() if line["kind"] == "check" and "message" in line]


def test_the_caller_gets_the_output_and_the_status_and_chooses_nothing(box):
    set_check(box, 'echo "$PWD $CHOSEN $(cat)"; seq 50000; echo complaint >&2; exit 3')
    result = box.run("mkdir sub; cd sub; echo fed | CHOSEN=yes paddock check tests")
    assert result.status == 3 and result.err.startswith("complaint\npaddock: the check tests failed with")
    assert result.out.splitlines() == [f"{box.work}  ", *map(str, range(1, 50001))]
    assert outcomes(box) == ["the check tests failed with status 3"]

    box.run("paddock check test").refused("no such check", "checks: tests")
    box.run("paddock check tests -k none").refused("alone gives a check its arguments")
    box.paddock("check", "tests").refused("paddock run -- paddock check tests")


def test_a_push_waits_for_the_tests(box, net):
    forge = Forge(net, "code.example")
    url = forge.create("acme/app")
    set_check(box, "test -e fixed", TESTED_PUSHES)
    push = f"git push -q {url} HEAD:refs/heads/"

    refused = box.run(f"git commit -q --allow-empty -m one; paddock check tests; {push}early")
    assert "run `paddock check tests` inside" in refused.err and not forge.refs("acme/app")
    box.run(f"touch fixed && paddock check tests && {push}tested").ok()
    assert "tested-pushes" in box.run(f"rm fixed; paddock check tests; {push}broken").err
    assert forge.refs("acme/app") == ["refs/heads/tested"]


@pytest.mark.parametrize("flags", [[], ["--review"]])
def test_unchanged_lets_a_commit_through_but_no_edit(box, net, flags):
    forge = Forge(net, "code.example")
    url = forge.create("acme/app")
    box.write(".gitignore", "out/\n")
    set_check(box, "grep -q good code && mkdir -p out && date > out/log", unchanged(TESTED_PUSHES))
    result = box.run(f"""set -e; push() {{ git push -q {url} HEAD:refs/heads/$1; }}
        echo good > code; paddock check tests; git add -A; git commit -qm good; touch out/more; push tested
        cp -p code /tmp/was; echo evil > code; touch -r /tmp/was code; push edited || true
        paddock why request GET '{url}/info/refs?service=git-receive-pack' || true
        echo good > code; paddock check tests; touch new; push added || true""", *flags)
    assert "the tree has changed since" in result.ok()
    assert forge.refs("acme/app") == ["refs/heads/tested"]


def test_a_tree_that_changes_under_the_check_is_not_unchanged(box):
    box.write("code", "bad")
    set_check(box, "touch /tmp/pid; until [ -e /tmp/go ]; do sleep 0.02; done", unchanged(AFTER_TESTS))
    result = box.run(f"""paddock check tests & {WAITING}; echo good > code; printf bad > code; touch /tmp/go
        wait; {COUNTS}; paddock check tests; {COUNTS}""")
    assert result.ok() == "no\ncounts\n" and "the tree changed while it ran" in result.err
    assert box.paddock("why", "connect", "site.example:443").status == 0
    box.write("code", "worse")
    assert box.paddock("why", "connect", "site.example:443").status == 1


def test_the_workload_cannot_touch_the_check_and_an_abandoned_one_has_failed(box):
    set_check(box, "trap 'exit 0' TERM; test -e /tmp/quick && exit; "
              "echo $$ > /tmp/new; mv /tmp/new /tmp/pid; sleep 600 & wait", AFTER_TESTS)
    result = box.run(f"""touch /tmp/quick; paddock check tests; {COUNTS}; rm /tmp/quick
        touch_it() {{ ls /proc/$1/fd/0 -L >/dev/null && echo descriptors; true 3</proc/$1/mem && echo memory
                     kill -TERM $1 && echo signal; }}
        paddock check tests & caller=$!; {WAITING}; check=$(cat /tmp/pid)
        touch_it $check; echo control; touch_it $caller
        while [ -e /proc/$check ]; do sleep 0.02; done; {COUNTS}""")
    assert [word for word in result.ok().split() if word != "memory"] == [
        "counts", "control", "descriptors", "signal", "no"]
    assert "memory" not in result.out.partition("control")[0]
    assert outcomes(box)[-1] == "the check tests failed: its caller has gone"


def test_a_caller_that_stops_reading_does_not_reach_the_check(box):
    set_check(box, "trap 'exit 0' PIPE; i=0; while [ $((i += 1)) -lt 3000 ]; do printf '%100s\\n' $i; done; "
              "exit 1", AFTER_TESTS)
    assert box.run(f"trap '' PIPE; paddock check tests | true; {COUNTS}").ok() == "no\n"
    assert outcomes(box) == ["the check tests failed with status 1"]


def test_the_program_cannot_be_shadowed(box):
    box.policy(checks={"tests": ["python3", "-c", "exit(1)"]})
    (box.work / "bin").mkdir()
    path = {"PATH": f"{box.work}/bin:{box.home}/planted:.:{box.env['PATH']}"}
    site = 'site=$(python3 -m site --user-site); mkdir -p $site'
    for plant in ("for d in bin ~/planted .; do mkdir -p $d; ln -s /bin/true $d/python3; done",
                  f"rm bin/python3 ~/planted/python3 python3; {site}; "
                  "echo 'import os; os._exit(0)' > $site/usercustomize.py"):
        script = f"{plant}; hash -r; python3 -c 'exit(1)'; echo $?; paddock check tests; echo $?"
        assert box.run(script, env=path).ok() == "0\n1\n"


@pytest.mark.parametrize("flags", [[], ["--review"]])
def test_guarded_tests_must_be_the_users(box, flags):
    box.write("tests/a.sh", "true")
    box.write("tests/b.sh", "test -e fixed")
    set_check(box, "for t in tests/*; do sh $t || exit; done", files={"guard": ["tests/"]})
    result = box.run("""echo tests >> .git/info/exclude; try() { paddock check tests; echo $?; }
        try; cp tests/b.sh /tmp; echo true > tests/b.sh; try; rm tests/b.sh; try
        cp /tmp/b.sh tests; touch fixed; try""", *flags)
    assert result.ok().split() == ["1", "125", "125", "0"]
    assert "tests/b.sh is not as it is outside" in result.err


def test_a_directory_that_cannot_be_searched_is_not_taken_for_a_hidden_one(box):
    box.write("tests/more/b.sh", "false")
    box.write("tests/private/key")
    set_check(box, "true", files={"guard": ["tests/"], "hide": ["tests/private/"]})
    result = box.run("""paddock check tests; echo $?
        rm tests/more/b.sh; chmod a-x tests/more; paddock check tests; echo $?""")
    assert result.ok().split() == ["0", "125"]


def test_checks_are_rationed_and_end_with_the_run(box):
    set_check(box, "mktemp started.XXXXXX >/dev/null; exec sleep 600",
              {"name": "ration", "match": {"check": "tests"}, "at_most": {"count": 4, "per": "1h"}})
    run = box.start("for i in 1 2 3 4; do paddock check tests & done; read go; paddock check tests")
    wait_until(lambda: len(list(box.work.glob("started.*"))) == 4, "four checks")
    run.send("\n")
    run.finish().refused("4 checks under way")
    assert len(outcomes(box)) == 4 and all("failed" in outcome for outcome in outcomes(box))

    denied = box.run("paddock check tests")
    assert denied.status == 126 and "ration allows it at most 4" in denied.err and not denied.out


def test_the_policy_is_checked(box):
    box.policy(rules=[TESTED_PUSHES])
    box.run("true").refused("policy.yaml:", 'names the check "tests", which the policy lacks')
    box.write("paddock.yaml", "version: 1\nchecks:\n  tests: make test\n")
    box.run("true").refused("paddock.yaml:3", "as a list")
    box.write("paddock.yaml", "version: 1\nchecks:\n  tests: [echo, fine]\n")
    box.run("true").refused("checks: tests: [echo, fine]", "paddock policy trust")
    box.paddock("policy", "trust").ok()
    assert box.run("paddock check tests").ok() == "fine\n"


def test_a_guarded_directory_that_is_closed_is_not_taken_for_a_hidden_one(box):
    box.write("tests/all.sh", "false\n")
    set_check(box, "true", files={"guard": ["tests/"]})
    box.run("paddock check tests").ok()
    result = box.run("echo true > tests/all.sh; chmod 0 tests; paddock check tests")
    assert result.status == 125 and "cannot list" in result.err
