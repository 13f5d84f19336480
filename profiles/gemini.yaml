# Google's Gemini CLI.
version: 1
agent:
  command: gemini
  install: npm install -g @google/gemini-cli
  always:
    env: {GEMINI_SANDBOX: "false"}
  yolo:
    arguments: [--yolo]
    env: {GEMINI_CLI_TRUST_WORKSPACE: "true"} # in a folder that it does not trust, it would go on asking
  moved:
    ~/.gemini: $GEMINI_CLI_HOME/.gemini
  instructions: [~/.gemini/GEMINI.md]
  settings:
    - ~/.gemini/settings.json
    - ~/.gemini/trustedFolders.json
    - ~/.gemini/google_accounts.json
    - ~/.gemini/.env
  show:
    - ~/.agents/skills
    - ~/.gemini/agents
    - ~/.gemini/commands
    - ~/.gemini/extensions
    - ~/.gemini/hooks
    - ~/.gemini/policies
    - ~/.gemini/skills
  endpoints:
    - url: [$GOOGLE_GEMINI_BASE_URL, GOOGLE_GEMINI_BASE_URL, $GOOGLE_VERTEX_BASE_URL]
      secrets: [GEMINI_API_KEY, GOOGLE_API_KEY]
      allow: true
    - {url: $CODE_ASSIST_ENDPOINT, secrets: [gemini_login], allow: true}
    - url: [mcpServers.*.url, mcpServers.*.httpUrl]
env:
  pass: [GEMINI_MODEL, GOOGLE_CLOUD_LOCATION, GOOGLE_CLOUD_PROJECT, GOOGLE_GENAI_USE_*]
network:
  quiet: [play.googleapis.com]
secrets:
  GEMINI_API_KEY:
    from: env
    optional: true
    hosts: [generativelanguage.googleapis.com]
    allow: [GET|POST /v1*/models/**]
  GOOGLE_API_KEY:
    from: env
    optional: true
    hosts: [generativelanguage.googleapis.com, aiplatform.googleapis.com]
    allow: [GET|POST /v1*/models/**, POST /v1*/publishers/google/models/*]
  gemini_login:
    from: {file: ~/.gemini/oauth_creds.json}
    optional: true
    hosts: [cloudcode-pa.googleapis.com, oauth2.googleapis.com, www.googleapis.com]
    # The token is good for all of Google Cloud, and the last host serves much of that.
    allow: [GET|POST /v1internal*/**, POST /token, POST /tokeninfo, GET /oauth2/v2/userinfo]
    oauth:
      token_url: https://oauth2.googleapis.com/token
      access: access_token
      refresh: refresh_token
      id: id_token
      expires: expiry_date
      first: {keep: [scope, token_type]}
desktop:
  open:
    - https://accounts.google.com/o/oauth2/v2/auth
