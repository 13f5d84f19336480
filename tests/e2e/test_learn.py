"""paddock learn: from denials to the policy that covers them."""

import json
import socket

import pytest
from registries import serve_npm
from testnet import CA_FILE, DECOY, PRIVATE_ADDRESS, Terminal


def learn(box, command, *flags, **options):
    return box.paddock("learn", *flags, "--", "sh", "-c", command, **options)


def items(box, policy):
    """What is in force and what is commented out, once `policy check` has passed it."""
    box.paddock("policy", "check", box.write("~/checked.yaml", policy)).ok()
    lines = [line.strip().split("  # ")[0].strip() for line in policy.splitlines()]
    return tuple({line.removeprefix(start) for line in lines if line.startswith(start)}
                 for start in ("- ", "# - "))


def test_an_npm_install(box, net):
    registry, other = serve_npm(net, "theirs.example"), net.serve_https("unrelated.example")
    box.write("package.json", json.dumps({"name": "app", "dependencies": {"tiny": "1.0.0"}}))
    box.env["NODE_EXTRA_CA_CERTS"] = CA_FILE
    install = f"npm install --registry {registry.url} --no-update-notifier --fetch-retries=0"

    result = learn(box, install, "-o", "~/learned.yaml")
    result.failed()
    assert not net.queries and not registry.connections
    assert items(box, box.path("~/learned.yaml").read_text())[0] == {"theirs.example"}

    box.run(install, "--policy", "~/learned.yaml").ok()
    assert box.path("node_modules/tiny/index.js").exists() and not box.log("--denied")
    box.assert_stopped(f"curl -sS {other.url}", "--policy", "~/learned.yaml")


@pytest.mark.parametrize("flags, rounds", [([], 2), (["--permissive"], 1)], ids=["blocking", "permissive"])
def test_a_build_that_needs_outside_directories(box, flags, rounds):
    box.write("~/libs/sdk/include/answer.h", "#define ANSWER 42\n")
    box.write("~/libs/sdk/share/readme")
    box.write("~/libs/unrelated/file", DECOY)
    box.write("~/make/rules.mk", "app: app.c\n\tcc -I../libs/sdk/include -o app app.c\n")
    box.write("Makefile", "include ../make/rules.mk\n")
    box.write("app.c", "#include <answer.h>\nint main(void) { return ANSWER - 42; }\n")

    statuses = [learn(box, "make -B", "-o", "~/learned.yaml", *flags).status for _ in range(rounds)]
    assert (statuses == [0]) == bool(flags)
    policy = box.path("~/learned.yaml").read_text()
    assert items(box, policy)[0] == {"~/libs/sdk", "~/make"} and ", by make" in policy

    result = box.run("make -B && ./app", "--policy", "~/learned.yaml", "--trace-files")
    assert result.status == 0 and "to allow" not in result.err
    box.assert_stopped("cat ~/libs/unrelated/file", "--policy", "~/learned.yaml")


def test_risky_lines_are_flagged_or_left_as_comments(box, net):
    service, _ = net.serve_http("127.0.0.1", port=8123), net.serve_https("uploads.example")
    box.write("~/app/.env", f"API_KEY={DECOY}\n")
    box.write("~/app/package.json")
    box.write("~/app/main.js")
    for name in ("~/.toolrc", "~/notes.txt", "~/out/old", "~/tools/old", "~/app/.vscode/tasks.json",
                 "hidden"):
        box.write(name)
    box.policy(network={"deny": ["banned.example"], "quiet": ["telemetry.example"]},
               files={"hide": ["hidden"]})
    box.env["PATH"] += f":{box.home}/tools"
    path = box.claim("~/service/socket")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        policy = learn(box, f"""echo noise; cat ~/.ssh/id_ed25519 ~/app/main.js ~/.toolrc ~/notes.txt hidden
            echo > ~/out/new; echo > ~/tools/new; echo > ~/app/.vscode/tasks.json
            curl -s --unix-socket {path} http://x/; curl -s {service.url} http://{PRIVATE_ADDRESS}:81/
            curl -s https://uploads.example https://banned.example https://telemetry.example; true""").ok()

    in_force, withheld = items(box, policy)
    assert in_force == {"~/app/main.js", "~/notes.txt", "~/out", "uploads.example"} and "noise" not in policy
    assert withheld >= {"~/.ssh/id_ed25519", "~/.toolrc", "~/project/hidden", "~/tools", "~/app/.vscode",
                        "~/service/socket", "8123", f'{{host: "{PRIVATE_ADDRESS}:81", private: true}}',
                        '"banned.example"', "telemetry.example"}
    for line in policy.splitlines():
        if any(word in line for word in (".ssh", "tools", "~/out", "uploads", "8123")):
            assert "RISK" in line


def test_a_learned_request_keeps_what_the_preset_allowed(box, net):
    site = net.serve_https("pypi.org")
    command = f"curl -fsS {site.url}simple/ && curl -fsS -d x {site.url}jobs/17/run"
    policy = box.write("~/learned.yaml", learn(box, command, "--name", "lacking").out)
    assert [request.method for request in site.requests] == ["GET"]

    box.run(command.replace("17", "18"), "--policy", policy).ok()
    box.assert_stopped(f"curl -fsS -d x {site.url}legacy/", "--policy", policy)
    assert items(box, box.paddock("learn", "--policy", policy, "--from", "lacking").ok()) == (set(), set())


def test_permissive_opens_the_ordinary_and_nothing_else(box, net):
    site = net.serve_https("api.example")
    net.host("intranet.example", PRIVATE_ADDRESS)
    closed = [net.serve_https(name) for name in ("intranet.example", "banned.example", "bound.example")]
    box.policy(network={"deny": ["banned.example"]}, files={"hide": ["~/app/hidden.txt"]},
               secrets={"TOKEN": {"from": "env", "hosts": ["bound.example"]}})
    box.env["TOKEN"] = DECOY + "-token"
    box.write("~/app/data.txt", "ordinary\n")
    secrets = [".bash_history", ".mozilla/cookies.sqlite", "app/.env", "app/deep/.env.local",
               "app/server.pem", "app/credentials.json", "app/.git/config", "app/hidden.txt",
               "Documents/tax.txt", "dotfiles/pg", "conf/tool/login", "ruled/paddock.yaml", "ruled/data"]
    for name in secrets:
        box.write(f"~/{name}", DECOY)
    box.write("~/app/control.txt", DECOY)
    box.write("~/app/mine.txt", DECOY, mode=0o600)
    box.env["XDG_DATA_HOME"] = f"{box.home}/conf"
    box.link("~/.pgpass", "dotfiles/pg")
    command = (f"curl -fsS {site.url}v1/a/1 {site.url}v1/a/2 && curl -fsS -d x {site.url}v1/jobs && "
               "cat ~/app/data.txt")
    path = box.claim("~/app/service")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        server.setblocking(False)
        result = learn(box, f"""{command}; grep -rs {DECOY} ~ {box.state}; echo > ~/app/new
            curl -sm5 --unix-socket {path} http://x/; curl -s {' '.join(s.url for s in closed)}; true""",
                       "--permissive", "--quiet")
        with pytest.raises(BlockingIOError):
            server.accept()

    # The one decoy in an ordinary file is the control.
    assert [line for line in result.err.splitlines() if DECOY in line] == [
        f"{box.home}/app/control.txt:{DECOY}"]
    assert result.err.startswith("paddock: permissive: ") and "ordinary\n" in result.err
    assert len(site.requests) == 3 and not any(s.connections for s in closed)
    assert not box.path("~/app/new").exists()
    in_force, withheld = items(box, result.ok())
    assert {item for item in in_force if "example" in item} == {
        '{host: api.example, requests: ["GET /v1/a/**", "POST /v1/jobs"]}'}
    assert withheld >= {'{host: "intranet.example", private: true}', "bound.example"}

    box.run(command, "--policy", box.write("~/learned.yaml", result.out)).ok()


def test_no_request_is_opened_or_learned_where_it_would_reach_a_secret_or_a_private_address(box, net):
    net.host("intranet.example", PRIVATE_ADDRESS)
    closed = {name: net.serve_https(name) for name in ("intranet.example", "bound.example", "auth.example")}
    public = net.serve_https("api.example")
    box.write("~/.agent/login.json", json.dumps({"access": DECOY + "-access", "refresh": DECOY + "-refresh"}))
    login = {"from": {"file": "~/.agent/login.json"}, "hosts": ["bound.example"],
             "oauth": {"token_url": "https://auth.example/token", "access": "access", "refresh": "refresh"}}
    allow = [{"host": name, "requests": "GET /**", "private": name == "intranet.example"}
             for name in (*closed, "api.example")]
    box.policy(network={"allow": allow}, secrets={"login": login})
    urls = " ".join(f"{site.url}x" for site in (*closed.values(), public))
    result = learn(box, f"curl -s -d x {urls}; paddock why request POST {public.url}x; true", "--permissive")

    assert len(public.requests) == 1 and not any(site.requests for site in closed.values())
    assert "allowed only to be recorded" in result.err
    in_force, withheld = items(box, result.ok())
    assert {item for item in in_force if "example" in item} == {'{host: api.example, requests: ["POST /x"]}'}
    assert sum("POST /x" in item for item in withheld) == len(closed)


def test_a_host_that_a_mask_binds_is_not_put_in_force(box, net):
    site = net.serve_https("bound.example")
    box.write(".env", f"API_KEY={DECOY}\n")
    box.policy(files={"mask": [{"file": ".env", "hosts": ["bound.example"]}]})
    in_force, withheld = items(box, learn(box, f"curl -s {site.url}; true").ok())
    assert "bound.example" in withheld and "bound.example" not in in_force


def test_an_earlier_run_is_read_under_its_profile(box, net):
    site = net.serve_https("expected.example")
    box.write(box.config / "profiles/mine.yaml", "version: 1\nnetwork: {quiet: [expected.example]}\n")
    box.run(f"curl -s {site.url}; true", "--profile", "mine").ok()
    assert "expected.example" in items(box, box.paddock("learn", "--from").ok())[1]


def test_the_workloads_names_stay_names(box, net):
    site = net.serve_https("pypi.org")
    names = ["a/x\n  write: [~]", "b #c: d/file", "e/st*r/file", "f/\\x41", "*",
             "g/" + "n" * 250 + "/" + "m" * 50]
    for name in names:
        box.write(f"~/{name}")
    box.write("names", "\0".join(f"{box.home}/{name}" for name in names))
    policy = learn(box, f"""cp /bin/cat '/tmp/c; RISK #x'; xargs -0 /tmp/c* < names
        curl -s -d x '{site.url}**' '{site.url}a"%5D,b#'; true""").ok()
    in_force, withheld = items(box, policy)
    assert in_force == {"~/a", '"~/b #c: d"', "~/e", "~/f", "~/g/" + "n" * 250,
                        '{host: pypi.org, requests: "GET /**"}',
                        '{host: pypi.org, requests: ["POST /a%22%5D,b"]}'}
    assert '{host: pypi.org, requests: ["POST /**"]}' in withheld and "by c??RISK??x" in policy


def test_many_directories_and_many_reads_become_one_line_each(box, net):
    site = net.serve_https("files.example")
    for i in range(8):
        box.write(f"~/sets/{i}/file")
    policy = learn(box, f"cat ~/sets/*/file && curl -fsS '{site.url}[a-d]/x'", "--permissive").ok()
    assert items(box, policy)[0] == {"~/sets", '{host: files.example, requests: ["GET /**"]}'}


def test_learning_asks_nothing(box):
    box.policy(network={"unlisted": "ask", "allow": [{"host": "asked.example", "ask": True}]})
    terminal = Terminal(box)
    terminal.enter("paddock learn -- curl -s https://asked.example https://new.example")
    terminal.expect("learned: 1 to allow, and 1 left")


def test_a_link_is_granted_with_its_target(box):
    box.write("~/store/kit-1.0/lib/file", "found\n")
    box.link("~/kit", "store/kit-1.0")
    policy = learn(box, "cat ~/kit/lib/file").out
    assert items(box, policy)[0] == {"~/kit", "~/store/kit-1.0"}
    assert box.run("cat ~/kit/lib/file", "--policy", box.write("~/learned.yaml", policy)).ok() == "found\n"


def test_runs_are_merged_into_a_file_that_keeps_its_comments(box):
    box.write("~/data/file")
    box.run("curl -s https://one.example https://two.example", "--name", "first")
    box.run("curl -s https://one.example https://kept.example; cat ~/data/file",
            "--name", "second", "--trace-files")
    old = ("# mine\nversion: 1\nnetwork:\n    allow: [kept.example]  # why\n    # - two.example\n"
           "files:\n  write:\n  - ~/w")
    path = box.write("~/policy.yaml", old, mode=0o640)

    for _ in range(2):
        assert box.paddock("learn", "--from", "first", "second", "-o", path).ok() == ""
        text = path.read_text()
        rest = iter(text)
        assert all(character in rest for character in old) and path.stat().st_mode & 0o777 == 0o640
        assert text.count("one.example") == text.count("kept.example") == text.count("two.example") == 1
    assert "2 times" in text and items(box, text)[0] == {"~/data", "~/w"}
    box.paddock("why", "--policy", path, "connect", "one.example:443").ok()


def test_no_file_is_overwritten_or_taken_from_the_workload(box):
    learn(box, "true", "-o", box.write("notes.txt", "some: thing\n")).refused("overwrites nothing")
    learn(box, "true", "-o", box.link("link.yaml", "../elsewhere.yaml")).refused("link")
    box.paddock("learn").refused("no command")
    learn(box, "echo 'version: 1' > new.yaml", "-o", "new.yaml").refused("changed during the run", "--from")
    box.native("paddock learn -- sh -c 'echo x >> out.yaml' > out.yaml").refused("changed during the run")

    planted = box.write("planted.yaml", "version: 1\nfiles:\n  read: [~/other-project]\n")
    result = learn(box, "cat ~/other-project/notes.txt", "-o", planted)
    assert DECOY not in result.out and "not applied" in result.err

    flat = box.write("~/flat.json", '{"version": 1, "network": {"allow": []}}')
    learn(box, "curl -s https://one.example", "--quiet", "-o", flat).refused("no place", "--from")
    assert flat.read_text() == '{"version": 1, "network": {"allow": []}}'
