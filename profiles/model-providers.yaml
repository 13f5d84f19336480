# For agents that work with many providers. Each host is allowed only if you have a key for it.
version: 1
agent:
  endpoints:
    - {url: $ANTHROPIC_BASE_URL, secrets: [ANTHROPIC_API_KEY], allow: true}
    - {url: [$OPENAI_BASE_URL, $OPENAI_API_BASE], secrets: [OPENAI_API_KEY], allow: true}
secrets:
  ANTHROPIC_API_KEY:
    from: env
    optional: true
    hosts: [api.anthropic.com]
    allow: [GET /v1/models/**, POST /v1/messages/**]
  OPENAI_API_KEY:
    from: env
    optional: true
    hosts: [api.openai.com]
    allow: [GET /v1/models/**, POST /v1/chat/completions, POST|WEBSOCKET /v1/responses/**]
  GEMINI_API_KEY:
    from: env
    optional: true
    hosts: [generativelanguage.googleapis.com]
    allow: [GET|POST /v1*/models/**]
  GOOGLE_GENERATIVE_AI_API_KEY:
    from: env
    optional: true
    hosts: [generativelanguage.googleapis.com]
    allow: [GET|POST /v1*/models/**]
  OPENROUTER_API_KEY:
    from: env
    optional: true
    hosts: [openrouter.ai]
    allow: [GET /api/v1/**, POST /api/v1/chat/completions, POST /api/v1/responses, POST /api/v1/messages]
  DEEPSEEK_API_KEY:
    from: env
    optional: true
    hosts: [api.deepseek.com]
    allow: [GET /**/models, POST /**/chat/completions]
  GROQ_API_KEY:
    from: env
    optional: true
    hosts: [api.groq.com]
    allow: [GET /openai/v1/models, POST /openai/v1/chat/completions]
  MISTRAL_API_KEY:
    from: env
    optional: true
    hosts: [api.mistral.ai]
    allow: [GET /v1/models, POST /v1/chat/completions]
  XAI_API_KEY:
    from: env
    optional: true
    hosts: [api.x.ai]
    allow: [GET /v1/models, POST /v1/chat/completions, POST /v1/responses]
