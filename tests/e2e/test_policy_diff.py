"""`paddock policy diff`. tests/unit/test_compare.c puts its network part to the decision functions."""

import json

import pytest

from schemas import EVERY_KEY

V = "version: 1\n"
RULE = "rules: [{name: r, match: {git: push}, at_most: {count: %d, per: 1h}}]"
KEYED = "secrets: {K: {from: env, hosts: a.test, allow: GET /x}}\n"


def allow(entries, more=""):
    return f"network: {{allow: [{entries}]{more}}}"


# The second allows more, the first nothing that it lacks, and this is what is said.
WIDER = [
    ("", allow("a.test"), "a.test"),
    (allow("a.test"), allow("a.test, 'a.test:22'"), "a.test:22"),
    (allow("a.test"), allow("{host: a.test, private: true}"), "a.test: at a private address"),
    (allow("{host: a.test, ask: true}"), allow("a.test"), "a.test: without asking"),
    (allow("{host: a.test, programs: git}"), allow("a.test"), "a.test"),
    (allow("a.test, {host: a.test, requests: GET /**}"), allow("a.test"), "a.test: every request"),
    (allow("{host: a.test, requests: GET /a/*}"), allow("{host: a.test, requests: GET /**}"),
     "a.test: GET /**"),
    (allow("{host: a.test, git: {repos: a/b}}"), allow("{host: a.test, git: {repos: a/b, push: x}}"),
     "a.test: git {repos: a/b, push: x}"),
    ("", allow("pypi.org"), "pypi.org: every request"),
    ("network: {preset: locked}", "", "balanced, and not locked"),
    ("network: {unlisted: deny}", "", "ask on a terminal"),
    ("network: {deny: ['*.a.test']}", "network: {deny: [x.a.test]}", "*.a.test is not denied"),
    ("network: {deny: [a.test]}", "network: {deny: [{host: a.test, audit: true}]}", "a.test is not denied"),
    ("files: {read: ~/a}", "files: {write: ~/a}", "~/a"),
    ("files: {read: ~/a/b}", "files: {read: ~/a}", "~/a"),
    ("files: {hide: '*.pem'}", "files: {hide: a.pem}", "*.pem is not hidden"),
    ("files: {hide: a/}", "files: {hide: a/b}", "a/ is not hidden"),
    ("files: {hide: '*.pem'}", "files: {hide: ['*.pem', '!a.pem']}", "the exception !a.pem"),
    ("files: {hide: ['!a.pem', '*.pem']}", "files: {hide: ['*.pem', '!a.pem']}", "the exception !a.pem"),
    ("files: {guard: Makefile}", "", "Makefile is not guarded"),
    ("env: {pass: APP_X}", "env: {pass: APP_*}", '"APP_*"'),
    ("limits: {memory: 1G}", "", "unset, and not 1G"),
    ("vm: {enabled: true}", "vm: {enabled: false}", "false, and not true"),
    (RULE % 1, RULE % 2, "{name: r, match: {git: push}, at_most: {count: 1, per: 1h}} does not hold"),
]
SAME = [
    (allow("'*.a.test'"), allow("x.a.test, '*.y.a.test', '*.A.test'")),
    (allow("'a.test:1-500'"), allow("'a.test:1-99', 'a.test:100-500'")),
    (allow("10.0.0.0/8"), allow("10.0.0.0/8, 10.1.2.3")),
    ("network: {preset: open}", allow("a.test", ", preset: open")),
    ("", allow("{host: pypi.org, requests: GET /**}")),
    (allow("{host: a.test, requests: GET /**}"), allow("a.test, {host: a.test, requests: GET /**}")),
    ("files: {write: ~/a}", "files: {write: [~/a/, ~/a/b], read: ~/a/c}"),
    ("limits: {memory: 1G}", "limits: {memory: 1024M, time: unlimited}"),
    ("extends: claude", "extends: [claude, claude]"),
]


def diff(box, first, second):
    result = box.paddock("policy", "diff", "--json", box.write("a.yaml", V + first),
                         box.write("b.yaml", V + second))
    found = json.loads(result.out)
    said = [[line["what"] for line in found[part]] for part in ("widens", "may_widen", "narrows")]
    assert result.status == any(said)
    return said


def test_a_widening_is_named(box):
    for first, second, what in WIDER:
        assert diff(box, first, second) == [[what], [], []], second
        assert diff(box, second, first) == [[], [], [what]], second


def test_another_spelling_is_no_change(box):
    for first, second in SAME:
        assert diff(box, first, second) == [[], [], []], second


def test_every_key_makes_a_difference(box):
    found = json.loads(box.paddock("policy", "diff", "--json", "/dev/null",
                                   box.write("all.yaml", json.dumps(EVERY_KEY))).out)
    named = {line["key"] for part in ("widens", "may_widen", "narrows") for line in found[part]}
    for section, keys in EVERY_KEY.items():
        if section in ("secrets", "rules", "checks", "mcp"):
            assert section in named
        elif isinstance(keys, dict):
            assert {f"{section}.{key}" for key in keys} <= named


def test_what_cannot_be_ordered_is_listed_apart(box):
    assert diff(box, "env: {set: {A: b}}", "env: {set: {A: c}}") == [[], ["was A: b", "is now A: c"], []]


def test_a_bare_entry_that_a_secrets_rules_displace_covers_nothing(box):
    second = allow("{host: a.test, requests: POST /y}")
    assert diff(box, allow("a.test"), second)[0] == []
    assert diff(box, KEYED + allow("a.test"), KEYED + second)[0] == ["a.test: POST /y"]


@pytest.mark.parametrize("path", ["~/a/link", "~/a/../b"])
def test_a_path_that_leads_out_of_a_grant_is_new(box, path):
    box.link("~/a/link", box.home)
    assert diff(box, "files: {read: ~/a}", f"files: {{read: [~/a, {path}]}}")[0] == [path]


def test_versions_from_git(box):
    box.write("paddock.yaml", V + "files: {hide: key}\n")
    box.native("git add paddock.yaml && git commit -qm policy").ok()
    box.write("paddock.yaml", V + "env:\n  pass: [CI]\nlimits: {time: 1h}\n")
    result = box.native(["bash", "-c", "paddock policy diff <(git show HEAD:paddock.yaml) paddock.yaml"])
    assert (result.status, result.out) == (1, """Only the second allows:
+ files.hide: key is not hidden  # /dev/fd/63:2
+ env.pass: CI  # paddock.yaml:3

Only the first allows:
- limits.time: unset, and not 1h  # paddock.yaml:4
""")
    assert box.paddock("policy", "diff", "/dev/null", "/dev/null").ok() == ""


def test_what_is_extended_counts(box):
    box.write("base.yaml", V + allow("a.test"))
    assert diff(box, "", "extends: ./base.yaml")[0] == ["a.test"]
    result = box.native(["bash", "-c", "paddock policy diff <(cat b.yaml) b.yaml"])
    assert result.status == 2 and "git worktree add" in result.err


def test_nothing_that_a_file_names_is_run_or_quoted(box):
    private = box.write("~/private.yaml", "s3cr3t: 1\n")
    box.write("b.yaml", V + f"extends: {private}\n")
    box.link("link.yaml", private)
    for name in ["b.yaml", "link.yaml"]:
        result = box.paddock("policy", "diff", "/dev/null", name)
        assert result.status == 2 and "s3cr3t" not in result.err
    box.write("b.yaml", V + 'secrets: {K: {from: {command: [touch, ran, "\\e[2J"]}, hosts: a.test}}')
    result = box.paddock("policy", "diff", "/dev/null", "b.yaml")
    assert result.status == 1 and "\033" not in result.out and not box.path("ran").exists()


def test_trouble_is_status_2(box):
    for arguments in [[], ["/dev/null"], ["/dev/null", "absent.yaml"], [box.write("empty", ""), "/dev/null"]]:
        result = box.paddock("policy", "diff", *arguments)
        assert (result.status, result.out) == (2, "") and result.err


def test_an_exception_counts_only_in_its_patterns_file(box):
    box.write("base.yaml", V + "files: {hide: ['*.pem']}")
    box.write("a.yaml", V + "extends: [./base.yaml]\nfiles: {hide: ['!dev.pem']}")
    box.write("b.yaml", V + "files: {hide: ['*.pem', '!dev.pem']}")
    found = json.loads(box.paddock("policy", "diff", "--json", "a.yaml", "b.yaml").out)
    assert [each["what"] for each in found["widens"]] == ["the exception !dev.pem"]
