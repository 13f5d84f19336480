# The pi coding agent. It has no sandbox of its own, and asks nothing.
version: 1
extends: [model-providers]
agent:
  command: pi
  install: npm install -g @earendil-works/pi-coding-agent
  always:
    env: {PI_SKIP_VERSION_CHECK: "1"}
  yolo: {}
  moved:
    ~/.pi/agent: $PI_CODING_AGENT_DIR
  instructions: [~/.pi/agent/APPEND_SYSTEM.md]
  settings:
    - ~/.pi/agent/settings.json
    - ~/.pi/agent/models.json
    - ~/.pi/agent/mcp.json
    - file: ~/.pi/agent/auth.json
      keys:
        anthropic.key: ANTHROPIC_API_KEY
        openai.key: OPENAI_API_KEY
        google.key: GEMINI_API_KEY
        openrouter.key: OPENROUTER_API_KEY
        deepseek.key: DEEPSEEK_API_KEY
        groq.key: GROQ_API_KEY
        mistral.key: MISTRAL_API_KEY
        xai.key: XAI_API_KEY
  show:
    - ~/.pi/agent/keybindings.json
    - ~/.agents/skills
    - ~/.pi/agent/extensions
    - ~/.pi/agent/git
    - ~/.pi/agent/npm
    - ~/.pi/agent/prompts
    - ~/.pi/agent/skills
    - ~/.pi/agent/themes
    - ~/.pi/agent/*.md
  endpoints:
    - {url: providers.anthropic.baseUrl, secrets: [ANTHROPIC_API_KEY], allow: true}
    - {url: providers.openai.baseUrl, secrets: [OPENAI_API_KEY], allow: true}
    - {url: providers.*.baseUrl, allow: true}
    - url: mcpServers.*.url
network:
  quiet: [pi.dev]
secrets:
  pi_claude_login:
    from: {file: ~/.pi/agent/auth.json}
    optional: true
    hosts: [api.anthropic.com]
    allow: [POST /v1/messages/**, POST /v1/oauth/token]
    oauth:
      token_url: https://platform.claude.com/v1/oauth/token
      access: anthropic.access
      refresh: anthropic.refresh
      expires: anthropic.expires
  pi_chatgpt_login:
    from: {file: ~/.pi/agent/auth.json}
    optional: true
    hosts: [chatgpt.com]
    allow: [POST|WEBSOCKET /backend-api/codex/responses/**, POST /oauth/token]
    oauth:
      token_url: https://auth.openai.com/oauth/token
      access: openai-codex.access
      refresh: openai-codex.refresh
      expires: openai-codex.expires
desktop:
  open:
    - https://claude.ai/oauth/authorize
    - https://auth.openai.com/oauth/authorize
