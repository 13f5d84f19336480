# Kiro CLI, in the region us-east-1. Its login is kept in SQLite, which cannot be masked, so that stays outside.
version: 1
agent:
  command: kiro-cli
  install: see https://kiro.dev/cli
  yolo:
    arguments: [chat, --trust-all-tools]
  instructions: [~/.kiro/steering/paddock.md]
  settings: [~/.kiro/settings/*.json, ~/.kiro/agents/*.json]
  show: [~/.kiro/prompts, ~/.kiro/skills, ~/.kiro/steering/*]
  endpoints:
    - url: mcpServers.*.url
network:
  allow:
    - q.us-east-1.amazonaws.com
    - runtime.us-east-1.kiro.dev
    - management.us-east-1.kiro.dev
    - prod.us-east-1.auth.desktop.kiro.dev
  quiet:
    - client-telemetry.us-east-1.amazonaws.com
    - cognito-identity.us-east-1.amazonaws.com
    - desktop-release.q.us-east-1.amazonaws.com
    - prod.download.cli.kiro.dev
    - prod.us-east-1.telemetry-v2.kiro.dev
secrets:
  KIRO_API_KEY:
    from: env
    optional: true
    hosts: [q.us-east-1.amazonaws.com, runtime.us-east-1.kiro.dev, management.us-east-1.kiro.dev]
desktop:
  open:
    - https://app.kiro.dev/signin
