"""Questions about the network that take their time."""

from forge import Forge
from steering import Steered, Watcher
from testnet import wait_until


def test_a_rule_that_asks_beats_a_wider_one(box, net):
    site, bare = net.serve_https("api.example"), net.serve_http("bare.example")
    box.policy(network={"allow": [{"host": "api.example", "requests": ["* /**"]}, "bare.example",
                                  {"host": "api.example", "requests": ["DELETE /x/*"], "ask": True},
                                  {"host": "bare.example", "ask": True}]})
    run, watcher = Steered(box), Watcher(box)
    assert "hello" in run.do(f"curl -s {site.url}x/1")
    assert "would be asked" in run.do(f"paddock why request DELETE {site.url}X/1")
    delete = f"curl -s -X DELETE {site.url}x/1"
    first, second = run.begin(delete), run.begin(delete)
    watcher.answer(f"DELETE {site.url}x/1", "y")
    watcher.expect("yes, once")
    wait_until(lambda: len(site.requests) == 2, "one of the two is sent")
    watcher.expect("for this run")
    assert "always" not in watcher.screen()
    watcher.answer(f"DELETE {site.url}x/1", "r")
    assert "hello" in first() and "hello" in second() and "hello" in run.do(delete)

    other = run.begin(f"curl -s -X DELETE {site.url}x/2")
    watcher.answer(f"DELETE {site.url}x/2", "n")
    assert "the user said no" in other() and len(site.requests) == 4

    fetch = run.begin(f"curl -s {bare.url} {bare.url}")
    watcher.answer("bare.example:80", "r")
    assert fetch().count("hello") == 2 and run.do("paddock why connect bare.example:80").startswith("allowed")


def test_a_push_is_one_question_that_names_the_branch(box, net):
    forge = Forge(net, "git.example")
    url = forge.create("acme/app")
    box.policy(network={"allow": [
        {"host": "git.example", "git": {"repos": ["acme/app"]}},
        {"host": "git.example", "git": {"repos": ["acme/app"], "fetch": False, "push": True}, "ask": True}]})
    run, watcher = Steered(box), Watcher(box)
    push = run.begin(f"git ls-remote {url} && git push {url} HEAD:refs/heads/topic")
    watcher.expect("pushing to refs/heads/topic in acme/app")
    assert forge.refs("acme/app") == []
    watcher.answer(f"POST {url}/git-receive-pack", "y")
    assert "new branch" in push() and forge.refs("acme/app") == ["refs/heads/topic"]


def test_no_answer_in_time_is_a_no_and_so_is_the_end_of_the_run(box, net):
    site = net.serve_http("new.example")
    box.policy(network={"unlisted": "ask"})
    run, watcher = Steered(box), Watcher(box)
    fetch = run.begin(f"curl -s {site.url}")
    wait_until(watcher.answers, "the question expires", timeout=90)
    assert "nobody answered in time" in fetch()
    run.begin("curl -s late.example")
    watcher.expect("waiting)\nlate.example:80")
    assert "the run ended before anybody answered" in run.process.finish().err and net.queries == []


def test_a_request_whose_client_gave_up_is_not_sent_and_its_retry_is(box, net):
    site = net.serve_https("api.example")
    box.policy(network={"allow": [{"host": "api.example", "requests": ["POST /**"], "ask": True}]})
    run, watcher = Steered(box), Watcher(box)
    for path, key in (("once", "y"), ("run", "r")):
        assert run.do(f"curl -s -m 2 -d first {site.url}{path}; echo $?") == "28\n"
        watcher.answer(f"POST {site.url}{path}", key)
        assert "hello" in run.do(f"curl -s -d second {site.url}{path}")
    assert [request.body for request in site.requests] == [b"second"] * 2
