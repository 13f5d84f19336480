"""`unlisted: ask` and `ask: true`: the connection or request waits for the user."""

import json
import shlex

import pytest

from steering import Steered, Watcher
from test_questions import FULL_SCREEN, URL, open_question, start
from testnet import PRIVATE_ADDRESS, Terminal, wait_until

ASK = {"unlisted": "ask"}


@pytest.fixture
def site(net):
    return net.serve_http("new.example")


def own_policy(box):
    box.paddock("policy", "init", "--repo").ok()
    return next((box.home / ".config/paddock/repos").iterdir())


def test_on_a_terminal_nothing_leaves_until_the_user_says_yes(box, net, site):
    terminal = start(box, f"paddock why connect new.example:80 | head -1; curl -s {site.url}; "
                          f"curl -s {site.url}; curl -s {site.url}; echo over")
    terminal.expect("would be asked about")
    open_question(terminal)
    assert "new.example:80" in terminal.screen() and net.queries == [] and site.connections == []
    terminal.press("y", "Enter")
    terminal.expect("hello from new.example")
    wait_until(lambda: terminal.screen().count("press Ctrl-]") == 2, "once was once")
    open_question(terminal)
    terminal.press("n", "Enter")
    terminal.expect("the user has just said no")
    terminal.expect("to allow: --allow new.example")
    terminal.expect_prompt()
    assert [entry["message"].split(":")[0] for entry in box.log() if entry["kind"] == "answer"] == \
        ["yes, once", "no, since the user said no"]
    assert len(site.connections) == 1


def test_always_over_a_full_screen_program_makes_the_file(box, site):
    box.write("agent.py", FULL_SCREEN.replace(f'"xdg-open", "{URL}"', f'"curl", "-fso", "got", "{site.url}"'))
    terminal = start(box, "python3 agent.py")
    open_question(terminal)
    terminal.press("a", "Enter")
    terminal.expect("keys [] status 0")
    terminal.press("q")
    terminal.expect_prompt()
    assert box.run(["curl", "-s", site.url]).ok() == "hello from new.example\n"
    assert box.paddock("why", "connect", "new.example:443").status == 1
    assert not (box.work / "paddock.yaml").exists()


def test_the_workload_cannot_answer(box, site):
    terminal = start(box, f"""curl -s {site.url} &
        paddock allow new.example; paddock watch
        python3 -c 'import fcntl, termios; [fcntl.ioctl(0, termios.TIOCSTI, c) for c in "\\x1dy\\r"]' 2>&-
        echo tried; while :; do printf '\\035y\\r\\033[6n\\033[c\\005' >/dev/tty; sleep 0.05; done""")
    terminal.expect("tried")
    assert terminal.screen().count("works only outside") == 2
    open_question(terminal)
    assert site.connections == []
    terminal.press("y", "Enter")
    wait_until(lambda: site.requests, "the user's own yes counts")
    box.paddock("stop").ok()


def test_the_default_and_who_may_change_it(box, site):
    assert "unlisted: deny" in box.paddock("policy", "show").ok()
    terminal = Terminal(box)
    why = "clear; paddock why connect new.example:80; echo status $?."
    terminal.enter(why)
    terminal.expect("would be asked about")
    terminal.expect("status 1.")
    box.write("paddock.yaml", "version: 1\nnetwork: {unlisted: deny}\n")
    terminal.enter(why)
    wait_until(lambda: terminal.screen().startswith("denied"), terminal.screen)
    box.write("paddock.yaml", "version: 1\nnetwork: {unlisted: ask}\n")
    box.run("true").refused("unlisted", "trust")


def test_only_what_is_merely_unlisted_is_asked_about(box, net, site):
    box.policy(network={**ASK, "deny": ["bad.example"], "quiet": ["*.noisy.example"]},
               rules=[{"name": "later", "match": {"host": "ruled.example"},
                       "only_after": {"host": "x.example"}}])
    for target in ("169.254.169.254:80", "localhost:80", "a.noisy.example:80", "ruled.example:80"):
        assert box.paddock("why", "connect", target).out.startswith("denied")
    hosts = ["bad.example", "a.noisy.example", "ruled.example", PRIVATE_ADDRESS, "new.example"]
    out = box.run(f"curl -s {shlex.join(hosts)} -d x github.com").out
    assert out.count("paddock: denied") == 6 and out.count("nobody to ask") == 1
    assert "not on the allow list, and there is nobody to ask" in out and net.queries == []


def test_a_flood_is_one_question_and_always_keeps_the_files_comments_and_link(box, site):
    link, text = own_policy(box), "# mine\r\nversion: 1\r\nnetwork:\r\n  unlisted: ask # so\r\n"
    real = box.write("~/dotfiles/project.yaml", text, mode=0o644)
    link.unlink()
    link.symlink_to(real)
    run, watcher = Steered(box), Watcher(box)
    flood = run.begin(f"curl -sZ --parallel-immediate '{site.url}[1-30]'")
    watcher.answer("new.example:80", "a")
    assert flood().count("hello") == 30 and len(run.said("answer")) == 1
    assert run.do("paddock why connect new.example:80").startswith("allowed")
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o644
    assert real.read_bytes().decode() == text + '  allow:\r\n    - "new.example:80"\r\n'


def test_a_retry_gets_the_yes_and_a_yes_is_not_for_a_private_address(box, net, site):
    net.host("inner.example", PRIVATE_ADDRESS)
    inner = net.serve_http("inner.example")
    box.policy(network=ASK)
    run, watcher = Steered(box), Watcher(box)
    gives_up = run.begin(f"curl -s -d first {site.url} & until test -e stop; do sleep 0.02; done;"
                         "kill $!; wait")
    watcher.expect("1 waiting")
    box.write("stop")
    gives_up()
    watcher.answer("new.example:80", "y")
    assert "hello" in run.do(f"curl -s -d second {site.url}")
    assert [request.body for request in site.requests] == [b"second"]

    fetch = run.begin(f"curl -s {inner.url}")
    watcher.answer("inner.example:80", "y")
    assert "private: true" in fetch() and inner.connections == []


def test_questions_are_bounded_and_a_change_settles_them(box, site):
    box.policy(network=ASK)
    run, watcher = Steered(box), Watcher(box)
    fetch = run.begin(f"curl -s {site.url}")
    watcher.expect("1 waiting")
    flood = run.begin("curl -sZ --parallel-immediate 'http://h[1-40].flood.example/'")
    wait_until(lambda: len(box.log("--denied")) == 25, "the excess is refused")
    watcher.expect("16 waiting")
    run.deny("*.flood.example").ok()
    assert flood().count("too many questions") == 25
    run.allow("new.example").ok()
    assert "hello" in fetch()
    watcher.expect_gone("waiting)")


def test_what_a_rule_asks_about(box, net):
    site = net.serve_https("prod.example")
    tools = {"host": "mcp.example", "mcp": {"tools": ["*"]}}
    box.policy(network={"preset": "open", "allow": [
        {"host": "prod.example", "ask": True}, tools, {**tools, "mcp": {"tools": ["drop"]}, "ask": True}]})

    def why(method, name=""):
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"name": name}}
        return box.paddock("why", "request", "POST", "https://mcp.example/mcp", json.dumps(call))

    assert why("initialize").ok() and why("tools/call", "search").ok()
    for name in ("drop", "DROP"):
        assert f"the tool {name} needs the user's yes" in why("tools/call", name).out
    assert "nobody to ask" in box.run(["curl", "-s", site.url]).err
    by_address = ["curl", "-s", "--resolve", f"prod.example:443:{site.address}", site.url]
    assert "must be dialled by name" in box.run(by_address).err and site.requests == []
    box.native(by_address).ok()


def test_a_yes_to_a_name_does_not_lift_this_runs_deny_of_its_address(box, site):
    box.policy(network=ASK)
    run, watcher = Steered(box), Watcher(box)
    run.deny(site.address).ok()
    fetch = run.begin(f"curl -s {site.url}")
    watcher.answer("new.example:80", "r")
    assert "on the deny list" in fetch() and site.connections == []
    run.allow("new.example").ok()
    assert "hello" in run.do(f"curl -s {site.url}")


@pytest.mark.parametrize("network", [
    {"allow": [{"host": "new.example", "programs": ["curl"], "ask": True}]},
    {**ASK, "deny": [{"host": "new.example", "programs": ["git"]}]},
], ids=["asks for it", "denies another"])
def test_a_rule_for_one_program_leaves_the_question_standing(box, site, network):
    box.policy(network=network)
    run, watcher = Steered(box), Watcher(box)
    fetch = run.begin(f"curl -s {site.url}")
    watcher.answer("new.example:80", "y")
    assert "hello" in fetch()


def test_a_question_says_that_the_host_is_for_another_program(box, site):
    box.policy(network={**ASK, "allow": [{"host": "new.example", "programs": ["git"]}]})
    run, watcher = Steered(box), Watcher(box)
    run.begin(f"curl -s {site.url}")
    watcher.expect("It is allowed only for git.")
