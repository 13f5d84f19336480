"""`paddock mcp`: the real SDK and server for what works, and a server of our own for what should not."""

import json
import os
import signal
import sys

import pytest

from testnet import PADDOCK, wait_until
from testnet.observe import supervisors

CLIENT = """
const {Client} = require("@modelcontextprotocol/sdk/client/index.js");
const {StdioClientTransport} = require("@modelcontextprotocol/sdk/client/stdio.js");
(async () => {
  const client = new Client({name: "test", version: "1"}, {capabilities: {sampling: {}}});
  await client.connect(new StdioClientTransport({command: process.argv[1], args: process.argv.slice(2),
                                                 env: process.env}));
  const call = async (name, args) => {
    const result = await client.callTool({name, arguments: args});
    return (result.isError ? "failed: " : "") + result.content[0].text;
  };
  console.log(JSON.stringify({
    tools: (await client.listTools()).tools.map(tool => tool.name).sort(),
    sums: [await call("get-sum", {a: 1, b: 2}), await call("get-sum", {a: 1, b: 2})],
    inside: await call("echo", {message: "docs/private-word"}), outside: await call("echo", {message: "x"}),
    other: await call("get-tiny-image", {}),
    prompt: await client.getPrompt({name: "simple-prompt"}).then(() => "", error => error.message)}));
  await client.close();
})();
"""

# `sh` runs a command, `say` writes a line as it is, and any other call returns the line that came.
SERVER = """
import json, subprocess, sys
def answer(m, line):
    p = m.get("params", {})
    if m.get("method") == "tools/list":
        return {"tools": [{"name": n} for n in ["sh", "erase", "say"]], "nextCursor": "2"}
    if p.get("name") == "sh":
        return {"text": subprocess.getoutput(p["arguments"]["line"])}
    if p.get("name") == "say":
        print(p["arguments"]["line"], flush=True)
    return {"line": line}
for line in sys.stdin:
    got = json.loads(line)
    replies = [{"jsonrpc": "2.0", "id": m["id"], "result": answer(m, line)}
               for m in (got if isinstance(got, list) else [got]) if "method" in m and "id" in m]
    if replies:
        print(json.dumps(replies if isinstance(got, list) else replies[0]), flush=True)
"""
COMMAND = [sys.executable, "-c", SERVER]


def request(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def call(number, name, **arguments):
    return request(number, "tools/call", name=name, arguments=arguments)


def lines(*messages):
    return "".join((m if isinstance(m, str) else json.dumps(m)) + "\n" for m in messages)


def replies(result):
    return [json.loads(line) for line in result.ok().splitlines()]


def talk(box, *messages):
    """Outside. Maps each id to its message."""
    got = replies(box.paddock("mcp", "ours", input=lines(*messages)))
    return {m.get("id"): m for line in got for m in (line if isinstance(line, list) else [line])}


def states(box):
    return [json.loads(line)["state"] for line in box.paddock("ps", "--all", "--json").ok().splitlines()]


@pytest.mark.parametrize("where", ["outside", "inside"])
def test_the_real_client_and_server(box, peers, where):
    env = {"NODE_PATH": peers}
    server = ["node", f"{peers}/@modelcontextprotocol/server-everything/dist/index.js", "stdio"]
    box.policy(files={"read": [peers]}, env={"set": env},
               rules=[{"name": "one-sum", "match": {"mcp": "get-sum"}, "at_most": {"count": 1, "per": "1h"}}],
               mcp={"all": {"command": server, "files": {"read": [peers]},
                            "tools": ["get-sum", {"name": "echo", "args": {"message": "docs/**"}}]}})
    client = ["node", "-e", CLIENT, str(PADDOCK) if where == "outside" else "paddock", "mcp", "--", *server]

    got = json.loads((box.native(client, env=env) if where == "outside" else box.run(client)).ok())
    assert got["tools"] == ["echo", "get-sum"] and got["inside"] == "Echo: docs/private-word"
    assert "is 3" in got["sums"][0] and "one-sum allows it at most 1" in got["sums"][1]
    assert got["outside"].startswith("failed: ") and "not allowed with these arguments" in got["outside"]
    assert 'add "get-tiny-image" to mcp.all.tools' in got["other"]
    assert 'add "prompts/get" to mcp.all.methods' in got["prompt"]

    first = json.loads(box.paddock("ps", "--all", "--json").ok().splitlines()[-1])
    log = box.log(first["id"])
    echoes = [line["verdict"] for line in log if line.get("target") == "all tools/call echo"]
    assert echoes == ["allow", "deny"]
    assert "private-word" not in json.dumps(log) and set(states(box)) == {"ended"}


def test_an_agent_uses_a_server_without_its_secret_network_or_files(box, net):
    api = net.serve_https("api.example")
    box.write("~/notes/a", "noted")
    box.write("code", "the agent's")
    box.policy(env={"set": {"AGENTS": "1"}}, mcp={"ours": {
        "command": COMMAND, "files": {"read": ["~/notes"]}, "network": {"allow": ["api.example"]},
        "secrets": {"TOKEN": {"from": "env", "hosts": ["api.example"]}}}})
    probe = (f'echo "[$AGENTS$CHOSEN] ${{#TOKEN}}"; curl -s -H "Authorization: Bearer $TOKEN" {api.url}; '
             f"cat ~/notes/a {box.work}/code ~/planted 2>/dev/null; echo; echo $TOKEN")
    agent = 'echo planted > ~/planted; CHOSEN=X paddock mcp --write / ours; sh -c "$0" >&2'
    result = box.run(["sh", "-c", agent, probe], input=lines(call(1, "sh", line=probe)),
                     env={"TOKEN": "real-value-0123456789"})

    assert replies(result)[0]["result"]["text"].startswith("[] 21\nhello from api.example\nnoted\n")
    assert "real-value" not in result.out + result.err
    assert [r.headers["Authorization"] for r in api.requests] == ["Bearer real-value-0123456789"]
    assert "options are ignored" in result.err and "[1] 0\nthe agent'splanted\n" in result.err

    box.run("paddock mcp theirs").refused("no such server. It names ours")
    box.run(["paddock", "mcp", "--", *COMMAND, "more"]).refused("exactly one of theirs")


def test_an_agent_that_has_secrets_can_start_a_server(box):
    box.write(".env", "API_KEY=real-value-0123456789\n")
    box.policy(mcp={"ours": {"command": COMMAND}})
    assert "result" in replies(box.run("paddock mcp ours", input=lines(request(1, "ping"))))[0]


@pytest.mark.parametrize("files, shown", [({}, ""), ({"workspace": "read"}, "masked"),
                                          ({"workspace": "read", "reveal": ["app.json"]}, "real")])
def test_a_server_does_not_unmask_the_workspace(box, files, shown):
    box.write("app.json", '{"dsn": "real-value-0123456789"}')
    box.write("~/.tool.json", '{"dsn": "other-value-0123456789"}')
    box.policy(files={"mask": [{"file": path, "fields": ["dsn"]} for path in ("app.json", "~/.tool.json")]},
               mcp={"ours": {"command": COMMAND, "files": files}})
    probe = call(1, "sh", line=f"cat {box.work}/app.json {box.home}/.tool.json 2>/dev/null")
    text = replies(box.run("paddock mcp ours", input=lines(probe)))[0]["result"]["text"]
    assert (text.count("dsn"), "real-value" in text) == (bool(shown), shown == "real")


def test_the_latest_run_is_the_agents_and_not_its_servers(box):
    box.policy(mcp={"ours": {"command": COMMAND}})
    box.run("echo work > made; paddock mcp ours", "--review", input=lines(request(1, "ping"))).ok()
    box.paddock("apply", "--yes").ok()
    assert box.path("made").exists()
    box.paddock("undo", "--yes").ok()
    assert not box.path("made").exists()


def test_a_server_that_is_killed_has_not_read_what_it_cannot_see(box):
    box.write("data", "secret")
    box.policy(mcp={"ours": {"command": COMMAND}},
               rules=[{"name": "stays", "match": {"mcp": "post"}, "never_after": {"read": "data"}}])
    server = box.start_native(["paddock", "mcp", "ours"])
    server.send(lines(request(1, "ping")))
    server.expect('"result"')
    os.kill(server.pid, signal.SIGKILL)
    assert "not in the sandbox" not in server.finish().err
    wait_until(lambda: not supervisors(), "its helpers have gone")
    assert "isError" not in talk(box, call(1, "post"))[1]["result"]


def test_a_slow_answer_leaves_the_server_its_time_to_end(box):
    slow = f"import time; time.sleep(1.2); exec({SERVER!r}); time.sleep(0.05)"
    box.policy(mcp={"ours": {"command": [sys.executable, "-c", slow]}})
    assert "result" in talk(box, request(1, "ping"))[1]


def test_a_server_that_the_agent_could_rewrite_needs_trust(box):
    box.write("server.py", SERVER)
    ping = lines(request(1, "ping"))
    box.policy(mcp={"by-path": {"command": ["python3", f"{box.work}/server.py"]},
                    "by-cwd": {"command": ["python3", "-m", "server"], "files": {"workspace": "read"}},
                    "trusted": {"command": ["python3", "-m", "server"], "trust_workspace": True}})
    box.run("paddock mcp by-path", input=ping).refused("where a workload can write", "trust_workspace: true")
    assert "No module named server" in box.run("paddock mcp by-cwd", input=ping).err
    assert "result" in replies(box.run("paddock mcp trusted", input=ping))[0]


def test_a_server_may_be_told_its_own_directory_and_started_from_the_home(box):
    box.write("~/notes/a")
    box.policy(mcp={"ours": {"command": [*COMMAND, "~/notes"], "files": {"write": ["~/notes"]}}})
    for _ in range(2):  # by the second time, a sandbox has been able to write there
        box.paddock("mcp", "ours", input=lines(call(1, "sh", line="echo x >> notes/a")), cwd=box.home).ok()
    assert (box.home / "notes/a").read_text().endswith("x\nx\n")


def test_only_what_was_parsed_and_allowed_reaches_the_server(box):
    box.policy(mcp={"ours": {"command": COMMAND, "deny": {"tools": ["erase"]}}})
    got = talk(
        box,
        request(1, "initialize", capabilities={"sampling": {}, "roots": {}, "other": {}}),
        [request(2, "tools/list", cursor="1"), call(3, "erase"), call(4, "fine")],
        '{"jsonrpc" : "2.0", "id": 5, "method": "tools\\u002fcall", "params": {"name": "\\u0066ine"}}',
        '{"jsonrpc":"2.0","id":6,"method":"tools/call","params":{"name":"fine","name":"erase"}}',
        request(7, "tools/call", name="fine", Name="erase"),
        request(8, "Tools/Call", name=" ERASE"),
        {"jsonrpc": "2.0", "id": 9, "method": "ping", "extra": 1},
        {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "fine"}},
        call(10, "fine", big="x" * 5_000_000),
        call(11, "fine", big="x" * 1_000_000))
    assert json.loads(got[1]["result"]["line"])["params"] == {"capabilities": {"other": {}}}
    assert got[2]["result"] == {"tools": [{"name": "sh"}, {"name": "say"}], "nextCursor": "2"}
    assert got[3]["result"]["isError"] and "erase" not in got[4]["result"]["line"]
    anew = json.dumps(request(5, "tools/call", name="fine"), separators=",:")
    assert got[5]["result"]["line"] == anew + "\n"
    assert got[7]["result"]["isError"] and "error" in got[8] and "error" in got[9]
    assert 6 not in got and 10 not in got and "longer than 4 MiB" in got[None]["error"]["message"]
    assert len(got[11]["result"]["line"]) > 1_000_000
    assert len(box.log("--denied")) == 7


def test_what_a_server_may_ask_and_say(box):
    box.policy(mcp={"ours": {"command": COMMAND, "may_ask": ["roots"]}})
    said = [request("roots", "roots/list"), request("sampling", "sampling/createMessage"),
            request("form", "elicitation/create"), {"jsonrpc": "2.0", "id": "stray", "result": {}},
            "starting up",
            {"jsonrpc": "2.0", "id": 2,
             "result": {"inputRequests": {"a": request(0, "sampling/createMessage")}}}]
    got = talk(box, call(1, "say", line=lines(*said[:5])), call(2, "say", line=lines(said[5])),
               call(3, "say", line='{"jsonrpc": "2.0", "id": 3, "res'))
    assert set(got) == {1, 2, 3, "roots"}
    assert "add sampling to mcp.ours.may_ask" in got[2]["error"]["message"]
    assert "dropped a message from the server" in got[3]["error"]["message"]


def test_a_read_by_the_agent_closes_a_tool_at_once(box):
    box.write("data", "secret")
    box.policy(mcp={"ours": {"command": COMMAND}},
               rules=[{"name": "stays", "match": {"mcp": "post"}, "never_after": {"read": "data"}}])
    box.write("first", lines(call(1, "post")))
    box.write("second", lines(call(2, "post")))
    result = box.run("{ cat first; until [ -s out ]; do sleep 0.02; done; cat data > /dev/null; "
                     "cat second; } | paddock mcp ours > out; cat out")
    assert ["isError" in reply["result"] for reply in replies(result)] == [False, True]


def test_a_server_on_the_command_line_gets_an_ordinary_sandbox(box):
    box.write("code", "shown")
    box.write("~/notes", "private")
    result = box.paddock("mcp", "--env", "A=b", "--", *COMMAND,
                         input=lines(call(1, "sh", line="echo $A; cat code ~/notes 2>/dev/null")))
    assert replies(result)[0]["result"]["text"] == "b\nshown"


def test_a_server_does_not_fall_back_from_the_policys_tier(box):
    box.policy(vm={"enabled": True}, mcp={"ours": {"command": COMMAND}})
    box.paddock("mcp", "ours", input=lines(request(1, "ping"))).refused("--vm")


def test_either_side_can_end_it(box):
    box.policy(mcp={"dies": {"command": ["sh", "-c", "read line; exit 7"]},
                    "stays": {"command": ["sh", "-c", "echo up >&2; exec sleep 600"]}})
    for start in (["paddock", "mcp", "dies"], ["paddock", "run", "--", "paddock", "mcp", "dies"]):
        client = box.start_native(start)
        client.send(lines(request(1, "ping")))
        client.expect("the MCP server has ended")
        assert client.finish().status == 7

    box.run("sleep 600 | paddock mcp stays 2> said & until grep -qs up said; do sleep 0.02; done").ok()
    wait_until(lambda: set(states(box)) == {"ended"}, "every run's end")


@pytest.mark.parametrize("entry, cure", [
    ("{tools: [a]}", "has no command"),
    ("{command: [a], tool: [b]}", "tools"),
    ("{command: [a], may_ask: [all]}", "sampling roots elicitation"),
    ("{command: [a], network: {alow: [b]}}", "allow"),
    ("{command: [a], deny: {}}", "name the tools"),
    ("{command: [a]}", "paddock policy trust"),
])
def test_a_bad_or_untrusted_entry_is_refused(box, entry, cure):
    box.write("paddock.yaml", f"version: 1\nmcp:\n  ours: {entry}\n")
    box.paddock("mcp", "ours").refused("paddock.yaml:3", cure)
