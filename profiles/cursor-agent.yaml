# Cursor's command-line agent. Its protocol is private, so its hosts have no request rules.
version: 1
agent:
  command: cursor-agent
  install: see https://cursor.com/cli
  always:
    arguments: [--sandbox, disabled]
  yolo:
    arguments: [--force]
  moved:
    ~/.cursor: $CURSOR_CONFIG_DIR
    ~/.config/cursor: $XDG_CONFIG_HOME/cursor
  instructions: [~/.cursor/rules/paddock.mdc]
  settings:
    - ~/.cursor/cli-config.json
    - ~/.cursor/mcp.json
    - ~/.cursor/hooks.json
    - file: ~/.config/cursor/auth.json
      keys: {accessToken: CURSOR_AUTH_TOKEN, refreshToken: CURSOR_AUTH_TOKEN, apiKey: CURSOR_API_KEY}
  show:
    - ~/.cursor/agents
    - ~/.cursor/commands
    - ~/.cursor/hooks
    - ~/.cursor/rules/*
    - ~/.cursor/skills
  endpoints:
    - url: mcpServers.*.url
network:
  allow: ["*.cursor.sh"]
  quiet: [downloads.cursor.com]
secrets:
  CURSOR_API_KEY: {from: env, optional: true, hosts: ["*.cursor.sh"]}
  CURSOR_AUTH_TOKEN: {from: env, optional: true, hosts: ["*.cursor.sh"]}
desktop:
  open:
    - https://cursor.com/loginDeepControl
