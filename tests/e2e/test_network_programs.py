"""The program's name in the log, and rules for one program."""

import shutil

import pytest

URL = "http://example.com/"
FETCH = f"import urllib.request as u; print(u.urlopen('{URL}').read().decode(), end='')"
HELLO = "hello from example.com\n"


def programs(box, kind="connect"):
    return [(line.get("program"), line["verdict"]) for line in box.log() if line["kind"] == kind]


def test_each_line_names_its_program_and_no_argument(box, net):
    net.serve_http("example.com")
    box.write("tool", f"#!/usr/bin/env python3\n{FETCH}\n", mode=0o755)
    box.write("fetcher.py", FETCH)
    box.write("title.js", "process.title = 'npm install private';"
                          f"require('http').get('{URL}', r => r.resume())")
    box.write("thread.py", f"import threading; threading.Thread(target=exec, args=[{FETCH!r}]).start()")
    box.run(f"""curl -s {URL}; ./tool private; python3 -W ignore -m fetcher; python3 -c "{FETCH}" tool
                python3 thread.py; node title.js; git ls-remote {URL}r
                ssh -F none -p 80 -o ConnectTimeout=1 example.org
                git ls-remote ssh://example.org/r; true""", "--allow", "example.com").ok()
    names = [name for name, _ in programs(box)]
    assert names[:7] == ["curl", "tool", "fetcher", "python3", "thread.py", "npm", "git"]
    assert names[-2:] == ["ssh", "git"]
    assert "private" not in str(box.log())
    assert "connect example.com:80 by curl" in box.paddock("log").ok()


def test_clients_that_are_gone_at_once_and_many_at_a_time(box, net):
    """Each connects, closes and exits without waiting, over IPv4 and IPv6."""
    for name in "one", "two":
        box.write(name, f"""import socket
for i in range(100):
    with socket.socket(socket.AF_INET6 if i % 2 else socket.AF_INET) as s:
        s.connect(("2001:db8::7" if i % 2 else "192.0.2.7", 1000 + 2 * i + {int(name == "two")}))
""")
    box.run("python3 one & python3 two; wait").ok()
    seen = [(int(line["target"].rsplit(":")[-1]) % 2, line.get("program"))
            for line in box.log() if line["kind"] == "connect"]
    assert sorted(seen) == [(0, "one")] * 100 + [(1, "two")] * 100


@pytest.mark.parametrize("name", ["curl", shutil.which("curl")])
def test_an_allow_entry_is_for_its_programs_alone(box, net, name):
    site = net.serve_http("example.com")
    box.policy(network={"allow": [{"host": "example.com", "programs": [name]}]})
    run = box.run(f'curl -s {URL}; python3 -c "{FETCH}"')
    assert run.out == HELLO and len(site.requests) == 1
    assert f"example.com:80: allowed only for {name}\n  program:  python3\n" in run.err
    assert programs(box) == [("curl", "allow"), ("python3", "deny")]


def test_a_name_does_not_cover_what_the_program_starts_nor_a_path_a_copy(box, net):
    net.serve_http("example.com")
    box.policy(network={"allow": [{"host": "example.com", "programs": ["agent", shutil.which("curl")]}]})
    box.write("agent", f"import subprocess\n{FETCH}\nsubprocess.run(['./curl', '{URL}'])")
    shutil.copy(shutil.which("curl"), box.work)
    box.run("python3 agent").ok()
    assert programs(box) == [("agent", "allow"), ("curl", "deny")]


@pytest.mark.parametrize("network", [
    {"allow": [{"host": "example.com", "programs": ["curl", "python"]}], "deny": []},
    {"allow": ["example.com"], "deny": [{"host": "example.com", "programs": ["wget"]}]},
])
def test_an_unknown_program_gets_the_narrower_verdict(box, net, network):
    net.serve_http("example.com")
    box.policy(network=network)
    undumpable = "import ctypes; ctypes.CDLL(None).prctl(4, 0)"
    run = box.run(f'python3 -c "{FETCH}"; python3 -c "{undumpable}; {FETCH}"')
    assert programs(box) == [("python3", "allow"), (None, "deny")]
    assert "it is not known which" in run.err


def test_request_rules_for_one_program_leave_the_others_as_they_were(box, net):
    site = net.serve_https("example.com")
    box.policy(network={"allow": [{"host": "example.com", "requests": ["GET /all"]},
                                  {"host": "example.com", "requests": ["GET /curl"], "programs": ["curl"]}],
                        "deny": [{"host": "example.com", "requests": ["GET /all"], "programs": ["wget"]}]})
    box.run("""for path in curl all; do
                   curl -s https://example.com/$path; wget -qO- https://example.com/$path
               done
               python3 -c "import urllib.request as u; u.urlopen('https://example.com/all')" """).ok()
    assert programs(box, "request") == [("curl", "allow"), ("wget", "deny")] * 2 + [("python3", "allow")]
    assert len(site.requests) == 3


def test_why_answers_for_a_program(box):
    box.policy(network={"preset": "open",
                        "allow": [{"host": "example.com", "requests": ["GET /**"], "programs": ["pip"]}],
                        "deny": [{"host": "example.org", "programs": ["python3.1"]}]})
    post = ["request", "POST", "https://example.com/"]
    assert "allow example.com for pip" in box.paddock("why", "--program", "pip3", *post).out
    for status, *words in [(1, "--program", "pip3", *post), (0, "--program", "pipx", *post),
                           (0, *post),
                           (0, "connect", "example.com:22"),
                           (1, "connect", "example.com:22", "--program=pip"),
                           (1, "connect", "example.org:22"),
                           (0, "connect", "example.org:22", "--program=python3.11")]:
        assert box.paddock("why", *words).status == status, words
    assert box.run(["paddock", "why", "--program", "pip", *post]).status == 1
    box.paddock("why", "--program", "git", "read", ".").refused("goes with connect and request")


def test_bad_lists_are_refused(box):
    link = box.link("~/link", shutil.which("curl")) or box.home / "link"
    for value, complaint in [([], "names none"), (["bin/git"], "is not a program"),
                             ("git, curl", "is not a program"),
                             ([str(link)], f"leads to {shutil.which('curl')}")]:
        box.policy(network={"deny": [{"host": "example.com", "programs": value}]})
        box.run("true").refused(complaint)


def test_a_command_from_exec_is_named_too(box):
    run = box.start("echo ready; read line", "--name", "first")
    run.expect("ready")
    box.paddock("exec", "first", "--", "curl", "-s", URL)
    run.send("\n")
    run.finish()
    assert programs(box) == [("curl", "deny")]


def test_a_live_rule_for_one_program_lifts_nothing_for_the_others(box):
    run = box.start("echo ready; read line; paddock why --program curl connect example.com:80",
                    "--name", "first", "--allow", "example.com")
    run.expect("ready")
    box.paddock("deny", "first", "example.com").ok()
    box.paddock("allow", "first", "{host: example.com, programs: [git]}").refused("denied by")
    run.send("\n")
    assert "on the deny list" in run.finish().out


@pytest.mark.parametrize("family, restart", [("AF_UNIX", False), ("AF_INET", True)])
def test_signals_do_not_cut_connecting_short(box, family, restart):
    box.write("storm.py", f"""import signal, socket
server = socket.socket(socket.{family})
server.bind("/tmp/s" if server.family == socket.AF_UNIX else ("127.0.0.1", 0))
server.listen()
signal.signal(signal.SIGALRM, lambda *_: None)
signal.siginterrupt(signal.SIGALRM, not {restart})
signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
for _ in range(1000):
    with socket.socket(server.family) as client:
        client.settimeout(30)
        client.connect(server.getsockname())
        client.send(b"x")
        server.accept()[0].close()
signal.setitimer(signal.ITIMER_REAL, 0)
""")
    box.run("python3 storm.py").ok()
