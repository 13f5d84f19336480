# opencode. It has no sandbox of its own.
version: 1
extends: [model-providers]
agent:
  command: opencode
  install: npm install -g opencode-ai
  always:
    env: {OPENCODE_DISABLE_AUTOUPDATE: "true"}
  yolo:
    env: {OPENCODE_PERMISSION: '{"*":"allow","bash":"allow","edit":"allow","webfetch":"allow","external_directory":"allow"}'}
  moved:
    ~/.config/opencode: $XDG_CONFIG_HOME/opencode
    ~/.local/share/opencode: $XDG_DATA_HOME/opencode
  instructions: [~/.config/opencode/AGENTS.md, ~/.claude/CLAUDE.md]
  settings:
    - file: ~/.config/opencode/*.json*
      keys:
        provider.anthropic.options.apiKey: ANTHROPIC_API_KEY
        provider.openai.options.apiKey: OPENAI_API_KEY
        provider.google.options.apiKey: GEMINI_API_KEY
        provider.openrouter.options.apiKey: OPENROUTER_API_KEY
        provider.deepseek.options.apiKey: DEEPSEEK_API_KEY
        provider.groq.options.apiKey: GROQ_API_KEY
        provider.mistral.options.apiKey: MISTRAL_API_KEY
        provider.xai.options.apiKey: XAI_API_KEY
    - file: ~/.local/share/opencode/auth.json
      keys:
        anthropic.key: ANTHROPIC_API_KEY
        openai.key: OPENAI_API_KEY
        google.key: GEMINI_API_KEY
        openrouter.key: OPENROUTER_API_KEY
        deepseek.key: DEEPSEEK_API_KEY
        groq.key: GROQ_API_KEY
        mistral.key: MISTRAL_API_KEY
        xai.key: XAI_API_KEY
        opencode.key: OPENCODE_API_KEY
  show:
    - ~/.agents/skills
    - ~/.claude/skills
    - ~/.config/opencode/agent*
    - ~/.config/opencode/command*
    - ~/.config/opencode/plugin*
    - ~/.config/opencode/skill*
    - ~/.config/opencode/theme*
    - ~/.config/opencode/tool*
  endpoints:
    - {url: provider.anthropic.options.baseURL, secrets: [ANTHROPIC_API_KEY], allow: true}
    - {url: provider.openai.options.baseURL, secrets: [OPENAI_API_KEY], allow: true}
    - {url: provider.*.options.baseURL, allow: true}
    - url: mcp.*.url
env:
  pass: [OPENCODE_DISABLE_*]
network:
  allow:
    - {host: models.dev, requests: GET /**}
    - {host: models.opencode.ai, requests: GET /**}
secrets:
  OPENCODE_API_KEY:
    from: env
    optional: true
    hosts: [opencode.ai]
    allow: [GET|POST /zen/**]
  opencode_claude_login:
    from: {file: ~/.local/share/opencode/auth.json}
    optional: true
    hosts: [api.anthropic.com]
    allow: [POST /v1/messages/**, POST /v1/oauth/token]
    oauth:
      token_url: https://platform.claude.com/v1/oauth/token
      access: anthropic.access
      refresh: anthropic.refresh
      expires: anthropic.expires
  opencode_chatgpt_login:
    from: {file: ~/.local/share/opencode/auth.json}
    optional: true
    hosts: [chatgpt.com]
    allow: [POST|WEBSOCKET /backend-api/codex/responses/**, POST /oauth/token]
    oauth:
      token_url: https://auth.openai.com/oauth/token
      access: openai.access
      refresh: openai.refresh
      expires: openai.expires
desktop:
  open:
    - https://auth.openai.com/oauth/authorize
    - https://opencode.ai/auth
