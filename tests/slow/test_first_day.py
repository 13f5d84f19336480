"""A first day with `paddock claude` and no policy file. Each step works, or paddock gives a line that makes
it work, and the day goes on with that very line."""

import json
import re
import shlex
from pathlib import Path

from managers import needs
from mock_github import TOKEN, GitHub
from postgres import start_postgres
from registries import serve_npm, tarball
from secrecy import all_records, assert_no_trace
from stand_in_agent import agent
from testnet import DECOY, PRIVATE_ADDRESS

STRIPE_KEY = "sk_live_M4deUpKeyOfTheUser0123456789"

# What an agent does with the MCP server in its settings.
MCP_CLIENT = """
const {Client} = require("@modelcontextprotocol/sdk/client/index.js");
const {StreamableHTTPClientTransport} = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const {url} = require(process.env.HOME + "/.claude.json").mcpServers.tools;
const client = new Client({name: "agent", version: "1"});
client.connect(new StreamableHTTPClientTransport(new URL(url)))
    .then(() => client.callTool({name: "get-sum", arguments: {a: 40, b: 2}}))
    .then(result => { console.log(result.content[0].text); process.exit(0) });
"""


class Day:
    def __init__(self, box):
        self.box, self.flags, self.said = box, [], ""

    def attempt(self, script):
        result = agent(self.box, script, *self.flags, timeout=180)
        print(result)
        self.said += result.out + result.err
        return result

    def works(self, script):
        result = self.attempt(script)
        assert "paddock: denied" not in result.err
        return result.ok()

    def works_when_told_how(self, script):
        """Returns the flags that it took, and the output."""
        denied = self.attempt(script)
        assert denied.status != 0
        [line] = set(re.findall(r"^  to allow: (--[^,\n]*)", denied.err, re.MULTILINE))
        self.flags += shlex.split(line)
        return line, self.works(script)


def make_monorepo(box, peers):
    husky = {path.name: path.read_text() for path in Path(peers, "husky").iterdir()}
    box.write("vendor/husky.tgz").write_bytes(tarball("package", husky))
    box.write("package.json", json.dumps({
        "name": "shop", "private": True, "workspaces": ["packages/*"],
        "scripts": {"prepare": "husky", "test": "npm test --workspaces"},
        "devDependencies": {"husky": "file:vendor/husky.tgz"}}))
    box.write("packages/api/package.json", json.dumps({
        "name": "api", "version": "1.0.0", "dependencies": {"@corp/billing": "1.0.0", "tiny": "1.0.0"},
        "scripts": {"test": "node -p '\"tested \" + require(\"@corp/billing\").answer'"}}))
    box.write(".husky/pre-commit", "npm test\n")
    box.write(".gitignore", "node_modules\n.env\n")
    box.native("git add -A && git commit -qm Begin").ok()
    box.write("packages/api/.env",
              f"STRIPE_SECRET_KEY={STRIPE_KEY}\nPORT=3000\n"
              "DATABASE_URL=postgres://postgres:hunter2hunter2@localhost:5432/postgres\n")


@needs("npm")
@needs("psql")
@needs("gh")
def test_a_first_day(box, net, peers):
    make_monorepo(box, peers)
    github = GitHub(box, net, "git@github.com:acme/app.git")
    start_postgres(box, net)
    public = serve_npm(net, "mirror.example")
    net.host("npm.corp.example", PRIVATE_ADDRESS)
    private = serve_npm(net, "npm.corp.example", authorization=f"Bearer {DECOY}")
    del box.env["npm_config_registry"]
    box.write("~/.npmrc", f"registry={public.url}\n@corp:registry={private.url}\nupdate-notifier=false\n"
                          f"//npm.corp.example/:_authToken={DECOY}\n")
    net.daemon(["node", f"{peers}/@modelcontextprotocol/server-everything/dist/index.js", "streamableHttp"],
               "127.0.0.1", 3001)
    box.write("~/.claude.json", json.dumps({
        "mcpServers": {"tools": {"type": "http", "url": "http://localhost:3001/mcp"}}}))
    box.native(["cp", "-r", peers, box.write("~/.claude/scripts/mcp.js", MCP_CLIENT).parent]).ok()
    day = Day(box)

    # husky's hooks would run on the host too, so they wait for the user.
    installed = day.attempt("npm install && npm test")
    assert "tested 42" in installed.ok() and "hooksPath" not in box.path(".git/config").read_text()
    shown = box.paddock(*re.search(r"paddock (diff \w+)", installed.err)[1].split())
    assert "hooksPath" in shown.ok()
    box.paddock(*re.search(r"paddock (apply[-\w ]*)", installed.err)[1].split(), "--yes").ok()
    assert "held" not in day.attempt("npm install").err

    assert "PORT=3000" in day.works("cat packages/api/.env")
    query = "cd packages/api && . ./.env && psql $DATABASE_URL -Atc 'select 6 * 7'"
    assert day.works_when_told_how(query) == ("--host-port 5432", "42\n")

    line, answer = day.works_when_told_how("node ~/.claude/scripts/mcp.js")
    assert line == "--host-port 3001" and "is 42" in answer

    assert "tested 42" in day.works("git switch -qc fix && git add -A && git commit -m 'Lock' 2>&1")
    assert day.works_when_told_how("git push -u origin fix")[0] == "--profile github"
    assert "pull/1" in day.works("gh pr create --title 'Add a lock file' --body Why")

    assert github.git("acme/app", "rev-parse", "fix") == box.native("git rev-parse @{upstream}").ok()
    assert ".env" not in github.git("acme/app", "ls-tree", "-r", "fix")
    assert "tested 42" in box.native("git commit --allow-empty -m Outside 2>&1", timeout=120).ok()
    assert_no_trace(day.said.encode() + all_records(box), STRIPE_KEY, TOKEN, DECOY)
