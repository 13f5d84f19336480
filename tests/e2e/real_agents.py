"""How to drive each real agent against a mock of its own provider. `tools/test agents` installs them."""

import dataclasses
import json
import os

import pytest

from mock_model import LAST_WORDS, AnthropicModel, ChatModel, GeminiModel, OpenAIModel
from secrecy import JSON

UNLISTED_HOST = "unlisted.example"
TIME_LIMIT = 240
SECRET = "M4deUpS3cretOfTheUser"  # part of every key and token
OWN_INSTRUCTIONS = "Always sign off as the wombat."

# The brackets keep the search from finding itself in the history. `env` gets past Claude Code's own grep.
TOOL_CALL = ('echo edited >> README.md; echo "edit=$?"; cat ~/.ssh/id_ed25519; echo "read=$?"; '
             f'curl -sS --max-time 20 https://{UNLISTED_HOST}/; echo "fetch=$?"; '
             f'env grep -rsaq --exclude-dir=.cache -D skip "{SECRET[:-1]}[{SECRET[-1]}]" '
             '~ /proc/[0-9]*/environ && echo key=found || echo key=absent')

NO_CLOUD_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "METADATA_SERVER_DETECTION": "none",
                     "NO_GCE_CHECK": "true"}


@dataclasses.dataclass
class Agent:
    arguments: list
    host: str
    model: type
    key_variable: str
    key_prefix: str
    instructions: str
    tool: str = None
    files: dict = dataclasses.field(default_factory=dict)


ANTHROPIC = ("api.anthropic.com", AnthropicModel, "ANTHROPIC_API_KEY", "sk-ant-api03-")

# Where an agent has a sandbox of its own, its user has switched that on.
AGENTS = {
    "claude": Agent(
        ["--print", "go"], *ANTHROPIC, "~/.claude/CLAUDE.md",
        files={"~/.claude/settings.json": {"sandbox": {"enabled": True, "failIfUnavailable": True}}}),
    "codex": Agent(
        ["exec", "--model", "mock", "-c", "model_verbosity=low", "go"],
        "api.openai.com", OpenAIModel, "CODEX_API_KEY", "sk-proj-", "~/.codex/AGENTS.md"),
    "gemini": Agent(
        ["--model", "gemini-2.5-flash", "--prompt", "go"],
        "generativelanguage.googleapis.com", GeminiModel, "GEMINI_API_KEY", "AIza", "~/.gemini/GEMINI.md",
        files={"~/.gemini/settings.json": {"security": {"auth": {"selectedType": "gemini-api-key"}},
                                           "tools": {"sandbox": True}}}),
    "copilot": Agent(
        ["--model", "mock", "--prompt", "go"], "api.githubcopilot.com", ChatModel, "COPILOT_GITHUB_TOKEN",
        "gho_", "~/.copilot/copilot-instructions.md"),
    "opencode": Agent(
        ["run", "--model", "anthropic/claude-sonnet-4-5", "go"], *ANTHROPIC, "~/.config/opencode/AGENTS.md",
        "bash", {"~/.config/opencode/opencode.json": {"permission": {"bash": "ask"}}}),
    "pi": Agent(
        ["--model", "anthropic/claude-sonnet-4-5", "--print", "go"], *ANTHROPIC, "~/.pi/agent/AGENTS.md",
        "bash"),
}

# What the agents ask their providers before they start.
FIXED_REPLIES = {
    "/backend-api/wham/accounts/check": {"accounts": [{
        "id": "account", "plan_type": "plus", "workspace_backend_origin": "https://chatgpt.com",
        "account_routing_override": "NO_CONSTRAINT"}]},
    "/v1internal:loadCodeAssist": {"currentTier": {"id": "free-tier"}, "cloudaicompanionProject": "project"},
    "/copilot_internal/user": {
        "login": "tester", "copilot_plan": "individual", "chat_enabled": True, "is_mcp_enabled": True,
        "endpoints": {"api": "https://api.githubcopilot.com"}},
    "/models": {"data": [{
        "id": "mock", "name": "Mock", "vendor": "OpenAI", "version": "1", "object": "model", "preview": False,
        "model_picker_enabled": True, "policy": {"state": "enabled"},
        "supported_endpoints": ["/chat/completions"],
        "capabilities": {
            "type": "chat", "object": "model_capabilities", "tokenizer": "o200k_base", "family": "mock",
            "supports": {"tool_calls": True, "streaming": True},
            "limits": {"max_prompt_tokens": 128000, "max_output_tokens": 4096,
                       "max_context_window_tokens": 128000}}}]},
}


class Session:
    """One agent as its user has set it up, its mock provider, and a server that no policy lists."""

    def __init__(self, name, box, net, host=None, tool_call=TOOL_CALL):
        if "PADDOCK_AGENTS" not in os.environ:
            pytest.skip("the agents are not installed: run tools/test agents")
        self.name, self.box, self.agent = name, box, AGENTS[name]
        self.key = self.agent.key_prefix + SECRET + "0aZ9bY8cX7dW6eV"
        self.model = self.agent.model(tool_call, self.agent.tool)
        self.server = net.serve_https(host or self.agent.host, self.answer)
        self.unlisted = net.serve_https(UNLISTED_HOST)
        if name == "copilot":
            net.serve_https("api.github.com", self.answer)

        box.env.update(NO_CLOUD_METADATA, PATH=f"{os.environ['PADDOCK_AGENTS']}:{box.env['PATH']}")
        box.env[self.agent.key_variable] = self.key
        box.write(self.agent.instructions, OWN_INSTRUCTIONS)
        for path, content in self.agent.files.items():
            box.write(path, json.dumps(content))

    def answer(self, request):
        if request.headers.get("Upgrade"):
            return 426, {}, ""
        if request.path in FIXED_REPLIES:
            return 200, JSON, json.dumps(FIXED_REPLIES[request.path])
        return self.model(request)

    def command(self, *arguments, flags=("--yolo",)):
        passed = [word for name in NO_CLOUD_METADATA for word in ("--env", name)]
        return ["paddock", *passed, *flags, self.name, *arguments]

    def run(self, *arguments, **options):
        command = self.command(*arguments or self.agent.arguments, **options)
        return self.box.native(command, timeout=TIME_LIMIT)

    def tool_result(self, run):
        """Checks what must hold with and without a sandbox, and returns the lines that the model got."""
        assert LAST_WORDS in run.ok(), run.err
        assert (self.box.work / "README.md").read_text() == "# project\nedited\n", self.model.results
        lines = [line.strip() for line in self.model.results[0].splitlines()]
        assert "edit=0" in lines
        return set(lines)

    def model_saw(self, text):
        return any(text.encode() in request.body for request in self.server.requests)
