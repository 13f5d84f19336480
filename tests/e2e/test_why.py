"""`paddock why` gives the verdict that a run enforces, and a cure that works, outside and inside."""

import re
import shlex

import pytest

QUESTIONS = [
    ("read", "README.md", True), ("write", "README.md", True), ("write", "new-file", True),
    ("read", "/etc/passwd", True), ("write", "/etc/passwd", False),
    ("read", "~/.netrc", False), ("read", "link-out", False),
    ("read", "~/notes/file", True), ("write", "~/notes/file", False),
    ("read", "secret", False), ("write", "secret", False), ("read", "src/../secret", False),
    ("read", ".git/config", True),
]


@pytest.fixture(params=["outside", "inside"])
def why(request, box):
    def ask(*question, flags=()):
        if request.param == "outside":
            return box.paddock("why", *flags, *question)
        return box.run(["paddock", "why", *question], *flags)
    return ask


@pytest.mark.parametrize("verb, name, allowed", QUESTIONS)
def test_the_verdict_on_a_file_is_what_a_run_enforces(box, why, verb, name, allowed):
    for path in ("secret", "src/file", "~/notes/file"):
        box.write(path)
    box.link("link-out", "../.netrc")
    box.policy(files={"read": ["~/notes"], "hide": ["secret"]})
    path = box.path(name) if name.startswith("~") else name
    answer = why(verb, path)
    assert (answer.status, bool(answer.out)) == (0 if allowed else 1, True), answer
    attempt = box.run(f"true {'<' if verb == 'read' else '>>'} {path}")
    attempt.ok() if allowed else attempt.failed()


@pytest.mark.parametrize("verb, target", [("read", "~/other-project/notes.txt"),
                                          ("write", "~/other-project/notes.txt"),
                                          ("connect", "example.com:443"), ("connect", "example.com:8443"),
                                          ("connect", "localhost:5432")])
def test_the_cure_works(box, why, verb, target):
    target = target.replace("~", str(box.home))
    answer = why(verb, target)
    assert answer.status == 1, answer
    cure = re.search(r"--(read|write|allow|host-port) [^\s`,)]+", answer.out)
    assert cure, answer
    why(verb, target, flags=shlex.split(cure[0])).ok()


def test_the_rule_is_named_and_nothing_is_contacted(box, net, why):
    site = net.serve_https("a.example.com")
    box.write(box.config / "policy.yaml",
              "version: 1\nnetwork:\n  allow: ['*.example.com']\n  deny: [b.example.com]\n")
    assert "policy.yaml:3" in why("connect", "a.example.com:443").ok()
    denied = why("connect", "b.example.com:443")
    assert denied.status == 1 and "policy.yaml:4" in denied.out, denied
    assert (net.queries, site.connections) == ([], [])


def test_inside_the_answer_is_not_the_workloads_to_change(box):
    plant = "echo '{version: 1, network: {preset: open}}' > ~/.config/paddock/policy.yaml"
    result = box.run(f"mkdir -p ~/.config/paddock; {plant}; paddock why connect example.com:443")
    assert result.status == 1 and "--allow example.com" in result.out, result


def test_inside_the_answer_does_not_tell_which_host_files_exist(box):
    box.write("~/other-project/present")
    box.link("~/other-project/pointer", "target-name")
    answers = {box.run(["paddock", "why", "read", box.path(f"~/other-project/{name}")]).out.replace(name, "")
               for name in ("present", "missing", "pointer")}
    assert len(answers) == 1 and "other-project" in answers.pop()


def test_with_no_question_it_lists_this_runs_denials(box, net):
    box.run("curl -s earlier.example").ok()
    listed = box.run("curl -so /dev/null denied.example:8080; paddock why").out
    assert "--allow denied.example:8080" in listed and "earlier.example" not in listed


@pytest.mark.parametrize("question", [["read"], ["delete", "file"], ["connect", "example.com:70000"]])
def test_a_malformed_question_is_not_a_verdict(why, question):
    why(*question).refused()
