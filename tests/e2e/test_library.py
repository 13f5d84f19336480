"""libpaddock, from a C program. embedder.c has the scenes, and checks what only it can see."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from testnet import BIN, DECOY, has_real_root, wait_until
from testnet.layout import LIBRARY
from testnet.library import INCLUDE, build_with_library

DECISION, QUESTION, SETTLED, LOG, NOTICE = "12345"
NO, ONCE, RUN, ALWAYS = "0123"
READ, WRITE, CONNECT, REQUEST = "0123"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    built = tmp_path_factory.mktemp("embedder") / "embedder"
    return build_with_library(Path(__file__).with_name("embedder.c"), built).read_bytes()


@pytest.fixture
def embedder(box, program):
    """The supervisor's standard error is the library's, so a sanitizer's reports are sent to files."""
    for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":
        box.env[name] += f":log_path={box.home}/sanitizer"
    yield box.write("~/embedder", program, mode=0o755)
    assert [report.read_text() for report in box.home.glob("sanitizer.*")] == []


class Played:
    def __init__(self, result):
        lines = result.ok().splitlines()
        assert result.err == ""
        self.lines = [line for line in lines if not line.startswith("event\t")]
        self.rows = [line.split("\t")[1:] for line in lines if line.startswith("event\t")]

    def events(self, kind):
        return [dict(field.split("=", 1) for field in row[1:]) for row in self.rows if row[0] == kind]


@pytest.fixture
def play(box, embedder):
    return lambda *words, **options: Played(box.native([embedder, *words], **options))


def test_it_exports_what_the_header_declares_and_needs_only_libc():
    def binutil(*words):
        return subprocess.run([*words, BIN / LIBRARY], check=True, capture_output=True, text=True).stdout

    code = re.sub(r"/\*.*?\*/", "", (INCLUDE / "paddock.h").read_text(), flags=re.DOTALL)
    exported = set(binutil("nm", "-D", "--defined-only", "-j").split())
    assert exported == {"PADDOCK_1"} | {f"{name}@@PADDOCK_1" for name in re.findall(r"(paddock_\w+)\(", code)}

    dynamic = binutil("readelf", "-d")
    assert "Library soname: [libpaddock.so.1]" in dynamic
    assert set(re.findall(r"Shared library: \[(?!ld-)(\w+)", dynamic)) <= {"libc", "libasan", "libubsan"}
    used = {name.split("@")[0] for name in binutil("nm", "-D", "--undefined-only", "-j").split()}
    assert "posix_spawn" in used
    assert not used & {"fork", "exit", "_exit", "abort", "stderr", "stdout", "sigaction", "signal", "setenv"}


def test_commands_share_a_sandbox_under_the_policy(box, net, play):
    allowed, unlisted = net.serve_https("example.com"), net.serve_https("unlisted.example")
    box.write("private.txt", "hidden\n")
    played = play("allow=example.com", "text={version: 1, files: {hide: [private.txt]}}", "run",
                  "echo kept >/tmp/note", "cat /tmp/note", "cat ~/.ssh/id_ed25519", "cat private.txt",
                  f"curl -sf {allowed.url}", f"curl -sf {unlisted.url} || echo refused")
    assert played.lines == ["status 0", "kept", "status 0", "status 1", "status 1", "hello from example.com",
                            "status 0", "refused", "status 0"]
    assert unlisted.connections == []
    assert [(each["target"], each["verdict"]) for each in played.events(DECISION)] == [
        ("example.com:443", "allow"), ("unlisted.example:443", "deny")]
    assert played.events(QUESTION) == []
    assert len(played.events(DECISION) + played.events(LOG)) == len(box.log(traffic=True))
    assert DECOY in box.native("cat ~/.ssh/id_ed25519").ok()


def test_the_directory_and_the_environment_can_be_chosen(box, play):
    box.write("sub/file")
    played = play(f"directory={box.work}/sub", "variable=GIVEN=yes", "env=GIVEN", "env=OWN", "run",
                  'echo "$PWD $GIVEN ${OWN:-unset}"', cwd="/", env={"OWN": "the caller's"})
    assert played.lines == [f"{box.work}/sub yes unset", "status 0"]


@pytest.mark.parametrize("reply, questions, fetched", [(NO, 1, 0), (ONCE, 2, 2), (RUN, 1, 2), (ALWAYS, 1, 2)])
def test_the_owner_answers_questions(box, net, play, reply, questions, fetched):
    site = net.serve_https("unlisted.example")
    played = play("ask", reply, f"curl -sf {site.url}", f"curl -sf {site.url}")
    assert len(site.requests) == played.lines.count("hello from unlisted.example") == fetched
    assert [(each["kind"], each["target"], each["offers"]) for each in played.events(QUESTION)] == [
        ("connect", "unlisted.example:443", "no once run always")] * questions
    assert [each["id"] for each in played.events(SETTLED)] == [each["id"] for each in played.events(QUESTION)]
    assert (box.paddock("why", "connect", "unlisted.example:443").status == 0) == (reply == ALWAYS)


def test_a_question_says_its_kind(box, net, play):
    site = net.serve_https("api.example")
    box.policy(network={"allow": [{"host": "api.example", "requests": ["DELETE /**"], "ask": True}]})
    played = play("ask", NO, "curl -sf -X DELETE https://api.example/a", "xdg-open https://page.example/b")
    assert [(each["kind"], each["target"]) for each in played.events(QUESTION)] == [
        ("request", "DELETE https://api.example/a"), ("open", "https://page.example/b")]
    assert site.requests == []


def test_a_command_has_nothing_of_the_owners_channel(play):
    played = play("ask", RUN, "ls /proc/$$/fd; :", "ls /proc/1/fd/ /proc/$PPID/fd/ 2>&1 | grep -c denied",
                  "bash -c 'exec -a paddock-owned paddock 1' 2>&1")
    assert played.lines[:6] == ["0", "1", "2", "status 0", "2", "status 0"]
    assert "is started by libpaddock alone" in played.lines[6]


def test_a_command_that_kills_everything_leaves_the_sandbox_open(play):
    assert play("run", "kill -KILL -1; exec sleep 1000", "echo next").lines == [
        "status -9", "next", "status 0"]


def test_events_wait_for_a_reader_that_comes_late(box, play):
    flood = ("import contextlib, socket\nfor n in range(600):\n"
             " with socket.create_connection((f'h{n}.example', 80)) as s, contextlib.suppress(OSError):\n"
             "  s.send(b'GET / HTTP/1.0\\r\\n\\r\\n'); s.recv(1)")
    box.write("flood.py", flood)
    played = play("run", "python3 flood.py")
    assert played.lines == ["status 0"]
    assert [each["target"] for each in played.events(DECISION)] == [f"h{n}.example:80" for n in range(600)]


def test_decisions_are_the_same_with_and_without_a_sandbox(box, play):
    box.link("key", box.decoys[0])
    rules = {"allow": [{"host": "api.example", "requests": ["GET /**"]},
                       {"host": "prod.example", "ask": True}]}
    table = [(WRITE, "README.md", "1 allow"), (READ, "~/.netrc", "0 deny"), (READ, "key", "0 deny"),
             (CONNECT, "prod.example:443", "0 ask"), (CONNECT, "169.254.169.254:80", "0 deny"),
             (REQUEST, "GET https://api.example/a", "1 allow"),
             (REQUEST, "PUT https://api.example/a", "0 deny"),
             ("7", "x", "0 a decision needs a known action, and a subject")]
    played = play(f"text={json.dumps({'version': 1, 'network': rules})}", "decide",
                  *(word for row in table for word in row[:2]))
    assert played.lines == [row[2] for row in table for _ in range(2)]


@pytest.mark.parametrize("word, message", [
    ("alow=x", "EINVAL: unknown option --alow. Did you mean --allow?"),
    ("allow=", "EINVAL: --allow needs a value"),
    ("--allow=x", 'EINVAL: "--allow" is no option\'s name'),
    ("text=version: 1\nnetwrk: {}", ':2: unknown key "netwrk"'),
    ("policy=absent.yaml", "ENOENT: cannot read the policy"),
    ("directory=/absent", "ENOENT: cannot change to /absent"),
    ("supervisor=paddock", "is not absolute"),
    ("supervisor=/absent", "ENOENT: cannot run /absent"),
    ("supervisor=/bin/cat", "EIO: the sandbox ended unexpectedly: paddock-owned: "),
])
def test_a_bad_policy_is_an_error_with_its_cause(play, word, message):
    [line] = play(word, "name=next", "refused").lines
    assert message in line


def test_an_untrusted_workspace_file_widens_nothing(box, play):
    box.write("paddock.yaml", "version: 1\nnetwork: {preset: open}\n")
    assert "paddock policy trust" in play("refused").lines[0]


@pytest.mark.skipif(not has_real_root(), reason="only root can own a managed policy")
def test_the_managed_policy_holds_over_options_texts_and_answers(box, net, play):
    sites = net.serve_https("inside.example"), net.serve_https("beyond.example")
    scene = ["text={version: 1, network: {allow: [beyond.example]}}", "ask", RUN,
             *(f"curl -sf {site.url}" for site in sites)]
    managed = box.write("/etc/paddock/managed.yaml", "version: 1\nnetwork: {allow: [inside.example]}\n")
    for place in managed, managed.parent:
        os.chown(place, 0, 0)
    assert [each["target"] for each in play(*scene).events(QUESTION)] == ["inside.example:443"]
    assert [len(site.connections) for site in sites] == [1, 0]
    assert f"{managed}:2" in play("allow=beyond.example", "refused").lines[0]

    managed.unlink()
    play(*scene)
    assert [len(site.connections) for site in sites] == [2, 1]


def test_a_review_waits_under_the_sandboxs_id(box, embedder):
    owner = box.start_native([embedder, "review=", "linger", "echo new >made; echo ready"])
    run = owner.finish().ok().split()[1]
    assert not box.path("made").exists()
    box.paddock("apply", run, "--yes").ok()
    assert box.path("made").read_text() == "new\n"


def test_a_rule_that_needs_the_trees_stamp_is_decided(box, play):
    box.policy(checks={"tests": ["true"]}, network={"allow": ["example.com"]}, rules=[
        {"name": "tested", "match": {"host": "example.com"},
         "only_after": {"check": "tests", "unchanged": True}}])
    assert play("decide", CONNECT, "example.com:443").lines == ["0 deny"] * 2
    assert play("run", "paddock check tests").lines == ["status 0"]
    assert play("decide", CONNECT, "example.com:443").lines == ["1 allow"] * 2


def test_a_bad_command_is_an_error_and_the_sandbox_goes_on(play):
    starts = ["ENOENT: cannot run no-such\\x1b[2J inside", "EACCES: cannot run ./README.md",
              "EINVAL: the command has no program", "ENOENT: cannot change to /absent",
              "EINVAL: a variable needs", "EBADF: descriptor 900", "EINVAL: stream 1 cannot be set to -1",
              "EISDIR: descriptor", "still here", "status 0", "ESRCH: the sandbox has ended"]
    lines = play("bad-commands").lines
    assert [line[:len(start)] for line, start in zip(lines, starts, strict=True)] == starts


def test_pipes_files_and_signals(box, play):
    box.write("sub/file")
    play("streams")
    assert box.path("errors").read_text() == f"{box.work}/sub a b\n"


@pytest.mark.parametrize("scene", ["pty", "endings", "daemon"])
def test_scene(play, scene):
    assert play(scene).lines == []


@pytest.mark.parametrize("children", ["default", "ignore", "reap"])
def test_a_threaded_program(play, children):
    assert play("threads", children).lines == ["61 commands"]


def test_the_time_limit_is_reported(play):
    played = play("text={version: 1, limits: {time: 1s}}", "expire")
    assert played.lines[-1].startswith("stop: ETIME: ")
    assert any("limits.time" in each["message"] for each in played.events(NOTICE))


def runs(box):
    return list(map(json.loads, box.paddock("ps", "--json").ok().splitlines()))


def test_the_sandbox_ends_and_is_swept_when_its_owner_dies(box, embedder):
    owner = box.start_native([embedder, "linger", "echo planted >.envrc; echo ready; exec sleep 1000"])
    owner.expect("running")
    assert [run["program"] for run in runs(box)] == ["libpaddock"]
    os.kill(owner.pid, signal.SIGKILL)
    wait_until(lambda: runs(box) == [], "the run to end")
    assert not box.path(".envrc").exists()
    assert "+planted" in box.paddock("diff").ok()
    assert "because its owner has gone" in [line.get("message") for line in box.log()]


def test_the_owner_hears_that_the_supervisor_was_killed(box, embedder):
    owner = box.start_native([embedder, "linger", "echo ready; exec sleep 1000"])
    owner.expect("running")
    os.kill(runs(box)[0]["pid"], signal.SIGKILL)
    assert owner.finish().ok().splitlines()[-2:] == ["status 9", "stop: EIO: the sandbox ended unexpectedly"]


def test_a_library_named_by_a_relative_path_never_runs_the_workspaces_paddock(box):
    source = box.write("~/moving.c", """
        #include <paddock.h>
        #include <unistd.h>
        int main(int argc, char **argv)
        {
            struct paddock_policy *p = paddock_policy_new();
            int failed = argc != 2 || chdir(argv[1]) < 0 || paddock_policy_check(p, NULL) < 0;
            paddock_policy_free(p);
            return failed;
        }""")
    program = build_with_library(source, box.path("~/moving"))
    box.write(LIBRARY)
    box.write("paddock", "#!/bin/sh\ntouch ran\n", mode=0o755)
    result = box.native([program, box.work], cwd=BIN, env={"LD_LIBRARY_PATH": "."})
    assert not box.path("ran").exists()
    result.ok()
