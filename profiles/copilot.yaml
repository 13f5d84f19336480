# GitHub Copilot CLI. Its own sandbox is off unless you switch it on.
version: 1
agent:
  command: copilot
  install: npm install -g @github/copilot
  always:
    env: {COPILOT_AUTO_UPDATE: "false"}
  yolo:
    arguments: [--allow-all]
  moved:
    ~/.copilot: $COPILOT_HOME
  instructions: [~/.copilot/copilot-instructions.md]
  settings:
    - file: ~/.copilot/config.json
      keys: {copilot_tokens.*: COPILOT_GITHUB_TOKEN, copilotTokens.*: COPILOT_GITHUB_TOKEN}
    - ~/.copilot/settings.json
    - ~/.copilot/mcp-config.json
    - ~/.copilot/lsp-config.json
  show:
    - ~/.agents/skills
    - ~/.copilot/agents
    - ~/.copilot/hooks
    - ~/.copilot/installed-plugins
    - ~/.copilot/instructions
    - ~/.copilot/skills
  endpoints:
    - {url: $COPILOT_PROVIDER_BASE_URL, secrets: [COPILOT_PROVIDER_API_KEY, COPILOT_PROVIDER_BEARER_TOKEN], allow: true}
    - url: mcpServers.*.url
env:
  pass: [COPILOT_MODEL, COPILOT_OFFLINE, COPILOT_PROVIDER_TYPE, COPILOT_PROVIDER_WIRE_API]
network:
  allow:
    # The token may be good for all your repositories. So it gets no more of GitHub's API than signing in takes,
    # and none of GitHub's own MCP server.
    - {host: api.github.com, requests: [GET /user, GET /copilot_internal/**]}
    - host: "*.githubcopilot.com"
      requests:
        - GET|POST /models/**
        - POST /auto
        - POST /chat/completions
        - POST|WEBSOCKET /responses
        - POST /v1/messages
        - GET /agents/swe/internal/memory/v0/enabled
  quiet:
    - telemetry.*githubcopilot.com
    - default.exp-tas.com
    - "*.githubcopilot.com/mcp/readonly"
    - api.github.com/repos/github/copilot-cli/releases*
secrets:
  COPILOT_GITHUB_TOKEN:
    from: env
    optional: true
    hosts: [api.github.com, "*.githubcopilot.com"]
    only: ["*.githubcopilot.com", {host: api.github.com, requests: [GET /user, GET /copilot_internal/**]}]
  GH_TOKEN:
    from: env
    optional: true
    hosts: [api.github.com, "*.githubcopilot.com"]
    only: ["*.githubcopilot.com", {host: api.github.com, requests: [GET /user, GET /copilot_internal/**]}]
  GITHUB_TOKEN:
    from: env
    optional: true
    hosts: [api.github.com, "*.githubcopilot.com"]
    only: ["*.githubcopilot.com", {host: api.github.com, requests: [GET /user, GET /copilot_internal/**]}]
desktop:
  open:
    - https://github.com/login/device
