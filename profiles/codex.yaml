# OpenAI's Codex CLI.
version: 1
agent:
  command: codex
  install: npm install -g @openai/codex
  always:
    arguments: [-c, sandbox_mode=danger-full-access, -c, check_for_update_on_startup=false]
  yolo:
    arguments: [-c, approval_policy=never]
  moved:
    ~/.codex: $CODEX_HOME
  instructions: [~/.codex/AGENTS.override.md, ~/.codex/AGENTS.md]
  settings:
    - ~/.codex/config.toml
    - ~/.codex/*.config.toml
    - ~/.codex/auth.json
    - ~/.codex/hooks.json
    - ~/.codex/.env
  show:
    - ~/.agents/skills
    - ~/.codex/agents
    - ~/.codex/hooks
    - ~/.codex/plugins
    - ~/.codex/prompts
    - ~/.codex/rules/*
    - ~/.codex/skills/* # one by one, since Codex unpacks its own beside them
  endpoints:
    - url: [$OPENAI_BASE_URL, openai_base_url, chatgpt_base_url]
      secrets: [OPENAI_API_KEY, CODEX_API_KEY, codex_login]
      allow: true
    - {url: model_providers.*.base_url, variables: [env_key, env_http_headers.*], allow: true}
    - {url: mcp_servers.*.url, variables: [bearer_token_env_var, env_http_headers.*]}
network:
  allow:
    - host: api.openai.com
      requests: [GET /v1/models/**, POST|WEBSOCKET /v1/responses/**]
    - host: chatgpt.com
      requests: # not the account's conversations, cloud tasks or connected apps
        - POST|WEBSOCKET /backend-api/codex/responses/**
        - GET /backend-api/codex/models
        - GET /backend-api/wham/accounts/check
        - GET /backend-api/wham/config/**
        - GET /backend-api/wham/settings/user
        - GET /backend-api/wham/usage
    - {host: auth.openai.com, requests: [POST /oauth/token, POST /api/accounts/deviceauth/*]}
  quiet:
    - ab.chatgpt.com
    - auth.openai.com/oauth/token#exchange
    - chatgpt.com/backend-api/codex/analytics-events/*
    - chatgpt.com/backend-api/plugins/*
    - chatgpt.com/backend-api/ps/*
    - chatgpt.com/backend-api/wham/statsig/*
secrets:
  OPENAI_API_KEY: {from: env, optional: true, hosts: [api.openai.com]}
  CODEX_API_KEY: {from: env, optional: true, hosts: [api.openai.com]}
  codex_login:
    from: {file: ~/.codex/auth.json}
    optional: true
    hosts: [chatgpt.com]
    oauth:
      token_url: https://auth.openai.com/oauth/token
      access: tokens.access_token
      refresh: tokens.refresh_token
      id: tokens.id_token
      first: {keep: [auth_mode, last_refresh, tokens.account_id]}
desktop:
  open:
    - https://auth.openai.com/oauth/authorize
    - https://auth.openai.com/codex/device
