# Claude Code.
version: 1
agent:
  command: claude
  install: npm install -g @anthropic-ai/claude-code
  always:
    arguments: [--settings, '{"sandbox":{"enabled":false}}']
    env: {DISABLE_AUTOUPDATER: "1"}
  yolo:
    arguments:
      - --settings
      - '{"sandbox":{"enabled":false},"skipDangerousModePermissionPrompt":true}'
      - --dangerously-skip-permissions
    env: {IS_SANDBOX: "1"} # or root would be refused
  moved:
    ~/.claude: $CLAUDE_CONFIG_DIR
    ~/.claude.json: $CLAUDE_CONFIG_DIR/.claude.json
  instructions: [~/.claude/CLAUDE.md]
  settings:
    - file: ~/.claude.json
      by_project: projects
      omit: [githubRepoPaths]
      mask: [customApiKeyResponses]
      keys: {primaryApiKey: ANTHROPIC_API_KEY}
    - ~/.claude/settings.json
  show:
    - ~/.claude/keybindings.json
    - ~/.claude/agents
    - ~/.claude/commands
    - ~/.claude/hooks
    - ~/.claude/output-styles
    - ~/.claude/plugins/*.json # not its data, which other projects have written
    - ~/.claude/plugins/cache
    - ~/.claude/plugins/marketplaces
    - ~/.claude/rules
    - ~/.claude/scripts
    - ~/.claude/skills
    - ~/.claude/themes
    - ~/.claude/*.md
    - ~/.claude/*.sh
    - ~/.claude/*.py
    - ~/.claude/*.js
  endpoints:
    - url: [$ANTHROPIC_BASE_URL, env.ANTHROPIC_BASE_URL]
      secrets: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, CLAUDE_CODE_OAUTH_TOKEN, claude_login]
      allow: true
    - url: [mcpServers.*.url, projects.*.mcpServers.*.url]
env:
  set:
    CLAUDE_CODE_PLUGIN_PREFER_HTTPS: "1" # or each start would ask about github.com:22
  pass:
    - ANTHROPIC_MODEL
    - ANTHROPIC_*_MODEL
    - BASH_*_TIMEOUT_MS
    - CLAUDE_CODE_DISABLE_*
    - CLAUDE_CODE_MAX_OUTPUT_TOKENS
    - CLAUDE_CODE_SUBAGENT_MODEL
    - DISABLE_ERROR_REPORTING
    - DISABLE_TELEMETRY
    - MAX_THINKING_TOKENS
    - MCP_TIMEOUT
network:
  allow:
    - {host: api.anthropic.com, requests: [GET /**, POST /v1/messages/**]}
    - {host: platform.claude.com, requests: [GET /v1/oauth/hello, POST /v1/oauth/token]}
    - {host: code.claude.com, requests: GET /**}
  quiet:
    - api.anthropic.com/api/event_logging/*
    - api.anthropic.com/api/eval/*
    - api.anthropic.com/api/claude_code/metrics
    - downloads.claude.ai
    - "*.datadoghq.com"
    - "*-datadoghq.com"
    - "*.sentry.io"
secrets:
  ANTHROPIC_API_KEY: {from: env, optional: true, hosts: [api.anthropic.com]}
  ANTHROPIC_AUTH_TOKEN: {from: env, optional: true, hosts: [api.anthropic.com]}
  CLAUDE_CODE_OAUTH_TOKEN: {from: env, optional: true, hosts: [api.anthropic.com]}
  claude_login:
    from: {file: ~/.claude/.credentials.json}
    optional: true
    hosts: [api.anthropic.com]
    oauth:
      token_url: https://platform.claude.com/v1/oauth/token
      access: claudeAiOauth.accessToken
      refresh: claudeAiOauth.refreshToken
      expires: claudeAiOauth.expiresAt
      first:
        keep: [claudeAiOauth.scopes, claudeAiOauth.subscriptionType, claudeAiOauth.rateLimitTier]
        set: {~/.claude.json: hasCompletedOnboarding} # or it would ask for a login in each workspace
desktop:
  open:
    - https://claude.ai/oauth/authorize
    - https://claude.com/cai/oauth/authorize
    - https://platform.claude.com/oauth/authorize
