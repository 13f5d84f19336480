# aider. It has no sandbox of its own.
version: 1
extends: [model-providers]
agent:
  command: aider
  install: pipx install aider-chat
  always:
    arguments: [--read, ~/.aider/paddock.md]
    env: {AIDER_CHECK_UPDATE: "false"}
  yolo:
    env: {AIDER_YES_ALWAYS: "true"}
  instructions: [~/.aider/paddock.md]
  settings:
    - file: ~/.aider.conf.yml
      keys: {anthropic-api-key: ANTHROPIC_API_KEY, openai-api-key: OPENAI_API_KEY}
    - ~/.aider.model.settings.yml
    - ~/.aider.model.metadata.json
    - ~/.aider/oauth-keys.env
  endpoints:
    - {url: openai-api-base, secrets: [OPENAI_API_KEY], allow: true}
    - {url: [$OLLAMA_API_BASE, $LM_STUDIO_API_BASE], allow: true}
env:
  pass: [AIDER_MODEL, AIDER_*_MODEL]
network:
  quiet: [us.i.posthog.com]
