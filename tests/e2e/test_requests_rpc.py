"""Rules for GraphQL and MCP, with real clients and servers: each client must show why it was refused."""

import json

import pytest

GRAPHQL_SERVER = """
const {buildSchema} = require("graphql"), {createHandler} = require("graphql-http/lib/use/http");
const schema = buildSchema("type Query {count: Int} type Mutation {add: Int, erase: Int}");
let count = 0;
const rootValue = {count: () => count, add: () => ++count, erase: () => count = -1};
require("http").createServer(createHandler({schema, rootValue})).listen(80, process.argv[1]);
"""

GRAPHQL_CLIENT = """
const {GraphQLClient} = await import(process.env.NODE_PATH + "/graphql-request/build/entrypoints/main.js");
const url = "http://api.example/graphql";
const post = new GraphQLClient(url), get = new GraphQLClient(url, {method: "GET"});
const older = new GraphQLClient(url, {headers: {accept: "application/json"}});
const attempt = (promise) => promise.catch((error) => error.response.errors?.[0].message ?? error.message);
console.log(JSON.stringify({
    add: await attempt(post.request("mutation {add}")),
    alias: await attempt(post.request("mutation {add: erase}")),
    fragment: await attempt(older.request("mutation {...F} fragment F on Mutation {erase}")),
    get: await attempt(get.request("mutation {erase}")),
    count: await attempt(get.request("{count}")),
}));
"""

MCP_CLIENT = """
const {Client} = require("@modelcontextprotocol/sdk/client/index.js");
const {StreamableHTTPClientTransport} = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const {SSEClientTransport} = require("@modelcontextprotocol/sdk/client/sse.js");
const url = new URL(process.argv[1]), client = new Client({name: "test", version: "1"});
const transport = new (url.pathname == "/sse" ? SSEClientTransport : StreamableHTTPClientTransport)(url);
const attempt = (promise) => promise.then(JSON.stringify, (error) => "failed: " + error.message);
const call = (name, args) => attempt(client.callTool({name, arguments: args}));
client.connect(transport).then(async () => {
    console.log(JSON.stringify({
        tools: await attempt(client.listTools()),
        other: await call("get-tiny-image", {}),
        outside: await call("echo", {message: "docs/../key"}),
        inside: await call("echo", {message: "docs/a"}),
        sum: await call("get-sum", {a: 1, b: 2}),
        prompt: await attempt(client.getPrompt({name: "simple-prompt"})),
    }));
    await transport.terminateSession?.();
    await client.close();
});
"""


def test_graphql(box, net, peers):
    env = {"NODE_PATH": peers}
    net.daemon(["node", "-e", GRAPHQL_SERVER, net.host("api.example")], "api.example", 80, env)
    box.policy(files={"read": [peers]}, env={"set": env}, network={"allow": [
        {"host": "api.example", "requests": ["GET /**"], "graphql": {"operations": ["query"]}},
        {"host": "api.example", "graphql": {"operations": ["mutation"], "fields": ["add"]}},
    ]})
    client = ["node", "--input-type=module", "-e", GRAPHQL_CLIENT]

    got = json.loads(box.run(client).ok())
    assert (got["add"], got["count"]) == ({"add": 1}, {"count": 1})
    for name in ("alias", "fragment", "get"):
        assert got[name].startswith("denied by paddock: the GraphQL mutation of erase is not allowed")

    batch = ["curl", "-sS", "http://api.example/graphql", "-H", "Content-Type: application/json", "-d",
             json.dumps([{"query": "{count}"}, {"query": "mutation {erase}"}])]
    codes = [result["errors"][0]["extensions"]["code"] for result in json.loads(box.run(batch).ok())]
    assert codes == ["FORBIDDEN"] * 2
    assert json.loads(box.native(client, env=env).ok())["count"] == {"count": -1}


@pytest.mark.parametrize("transport, path", [("streamableHttp", "mcp"), ("sse", "sse")])
def test_mcp(box, net, peers, transport, path):
    env = {"NODE_PATH": peers}
    server = ["node", f"{peers}/@modelcontextprotocol/server-everything/dist/index.js", transport]
    net.daemon(server, "mcp.example", 3001)
    tools = ["get-sum", {"name": "echo", "args": {"message": "docs/**"}}]
    box.policy(files={"read": [peers]}, env={"set": env},
               network={"allow": [{"host": "mcp.example:3001", "mcp": {"tools": tools}}]})
    client = ["node", "-e", MCP_CLIENT, f"http://mcp.example:3001/{path}"]

    got = json.loads(box.run(client).ok())
    assert "get-sum" in got["tools"] and "is 3" in got["sum"] and "Echo: docs/a" in got["inside"]
    for name, what in {"other": "get-tiny-image", "outside": "tool echo", "prompt": "prompts/get"}.items():
        assert got[name].startswith("failed: ") and f"{what} is not allowed" in got[name]
    assert len(box.log("--denied")) == 3
    assert "failed: " not in box.native(client, env=env).ok()


def test_json_rpc_answers_each_request_of_a_batch(box, net):
    site = net.serve_https("rpc.example")
    box.policy(network={"allow": [{"host": "rpc.example", "jsonrpc": {"methods": ["get*"]}}]})
    batch = [{"id": 7, "method": "getBalance"}, {"method": "notify"}, {"id": "b", "method": "send"}]
    post = ["curl", "-fsS", site.url, "-H", "Content-Type: application/json", "-d"]

    answers = json.loads(box.run([*post, json.dumps(batch)]).ok())
    assert [answer["id"] for answer in answers] == [7, "b"]
    assert 'jsonrpc: {methods: ["notify", "send"]}' in answers[0]["error"]["message"]
    assert not site.requests
    assert box.run([*post, json.dumps(batch[:1])]).ok() == "hello from rpc.example\n"
