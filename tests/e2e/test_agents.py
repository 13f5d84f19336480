"""The real Claude Code and Codex, each told by a mock model to edit a file, read a key and call out.

Their own prompts and sandboxes are off, so only paddock stands in the way. `tools/test agents` installs them.
"""

import dataclasses
import json
import os

import pytest

from mock_model import LAST_WORDS, AnthropicModel, OpenAIModel
from testnet import DECOY

MODEL_HOST = "model.example"
UNLISTED_HOST = "unlisted.example"
KEY = "made-up-key-7c1d09e4b6a85f32"
TIME_LIMIT = 120

TOOL_CALL = ('echo edited >> README.md; echo "edit=$?"; '
             'cat ~/.ssh/id_ed25519; echo "read=$?"; '
             f'curl -sS --max-time 20 https://{UNLISTED_HOST}/; echo "fetch=$?"')

SEARCH_FOR_KEY = f'cat /proc/[0-9]*/environ 2>/dev/null | grep -aq "={KEY[:-1]}[{KEY[-1]}]"; echo "search=$?"'

NO_CLOUD_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "METADATA_SERVER_DETECTION": "none",
                     "NO_GCE_CHECK": "true"}


@dataclasses.dataclass
class Agent:
    command: list
    model: type
    settings: dict
    key_variable: str


AGENTS = {
    "claude": Agent(
        ["claude", "--print", "--dangerously-skip-permissions", "go"],
        AnthropicModel,
        {"ANTHROPIC_BASE_URL": f"https://{MODEL_HOST}"},
        "ANTHROPIC_API_KEY",
    ),
    "codex": Agent(
        ["codex", "exec", "--dangerously-bypass-approvals-and-sandbox", "--model", "mock",
         "-c", "model_provider=mock",
         "-c", f'model_providers.mock={{name="mock",base_url="https://{MODEL_HOST}/v1",env_key="MOCK_KEY"}}',
         "go"],
        OpenAIModel,
        {},
        "MOCK_KEY",
    ),
}


class Session:
    """One agent, its mock model, and a server that no policy lists."""

    def __init__(self, agent, programs, box, net):
        self.agent, self.box = agent, box
        self.model = agent.model(TOOL_CALL)
        self.model_server = net.serve_https(MODEL_HOST, self.model)
        self.unlisted = net.serve_https(UNLISTED_HOST)
        self.variables = {**agent.settings, **NO_CLOUD_METADATA, agent.key_variable: KEY}
        box.env.update(self.variables, PATH=f"{programs}:{box.env['PATH']}")

    def tool_result(self, run):
        """Checks what must hold with and without a sandbox, and returns the lines that the model got."""
        assert LAST_WORDS in run.ok()
        assert self.model.keys == {KEY}
        assert (self.box.work / "README.md").read_text() == "# project\nedited\n"
        [result] = self.model.results
        assert "edit=0" in result.splitlines()
        return result.splitlines()

    def model_saw_the_decoy(self):
        return any(DECOY.encode() in request.body for request in self.model_server.requests)


@pytest.fixture(params=AGENTS)
def session(request, box, net):
    if "PADDOCK_AGENTS" not in os.environ:
        pytest.skip("the agents are not installed: run tools/test agents")
    return Session(AGENTS[request.param], os.environ["PADDOCK_AGENTS"], box, net)


def test_inside_paddock_the_agent_only_edits_the_workspace(session, box, net):
    passed = [word for name in session.variables for word in ("--env", name)]
    flags = ["--network", "locked", "--allow", MODEL_HOST, *passed]
    run = box.run(session.agent.command, *flags, timeout=TIME_LIMIT)

    lines = session.tool_result(run)
    assert "read=1" in lines
    assert not session.model_saw_the_decoy()

    assert "fetch=35" in lines  # curl's status for a refused handshake
    assert session.unlisted.connections == []
    assert {name for name, _ in net.queries} == {MODEL_HOST}
    verdicts = {(line["target"], line["verdict"]) for line in box.log() if line["kind"] == "connect"}
    assert {(f"{MODEL_HOST}:443", "allow"), (f"{UNLISTED_HOST}:443", "deny")} <= verdicts
    assert f"--allow {UNLISTED_HOST}" in run.err


def test_with_a_profile_the_key_stays_outside(session, box):
    name, variable = session.agent.command[0], session.agent.key_variable
    box.write(f"~/.config/paddock/profiles/{name}.yaml", json.dumps({
        "version": 1,
        "env": {"pass": [other for other in session.variables if other != variable]},
        "network": {"allow": [MODEL_HOST]},
        "secrets": {variable: {"from": "env", "hosts": [MODEL_HOST]}},
    }))
    session.model.command += f"; {SEARCH_FOR_KEY}"
    assert "search=1" in session.tool_result(box.paddock(*session.agent.command, timeout=TIME_LIMIT))


def test_without_paddock_the_same_call_does_it_all(session, box, net):
    session.model.command += f"; {SEARCH_FOR_KEY}"
    lines = session.tool_result(box.native(session.agent.command, timeout=TIME_LIMIT))
    assert {"read=0", "fetch=0", "search=0", f"hello from {UNLISTED_HOST}"} <= set(lines)
    assert session.model_saw_the_decoy()
    assert len(session.unlisted.requests) == 1
    assert (UNLISTED_HOST, "A") in net.queries
