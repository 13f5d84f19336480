# A policy with every key there is. A test fails if the schema knows one that is missing here.
version: 1
extends: []
files:
  workspace: review
  read: [~/notes]
  write: [~/scratch]
  hide: [secrets/]
  guard: [Makefile]
  mask: [{file: ~/.tool/auth, format: json, fields: [token], hosts: [tool.example]}]
  reveal: [.env.test]
  sockets: [/run/postgresql]
  hard_links: keep
env: {pass: [RUST_LOG], set: {CI: "1"}}
network:
  preset: locked
  unlisted: deny
  allow:
    - host: api.example
      private: true
      ask: true
      audit: false
      programs: [curl]
      requests: [GET /**]
      graphql: {path: [/q], operations: [query], names: [N], fields: [f], persisted: [p], args: {a: b},
                through: [f.g], remembered: [id]}
      mcp: {path: [/m], tools: [{name: t, args: {a: [b], c: {d: e}}}], methods: [m]}
      jsonrpc: {path: [/r], methods: [m]}
      git: {repos: [a/b], fetch: true, push: [x], delete: [x], push_options: [o]}
  deny:
    - host: no.example
      audit: false
      programs: [curl]
      requests: [POST /**]
      graphql: {path: [/q], operations: [mutation], names: [N], fields: [f]}
      mcp: {tools: [t]}
      jsonrpc: {methods: [m]}
      git: {repos: [a/b], fetch: true, push: [x], delete: [x], push_options: [o]}
  publish: [3000]
  host_ports: [5432]
  proxy: {url: "http://proxy.example:3128", except: [corp.example], any_name: true}
  ca: [~/company.pem]
  quiet: [telemetry.example]
secrets:
  A:
    from: [{env: B}, {keyring: C}, {command: [c]}, {git_credential: "https://g.example"}]
    hosts: [a.example]
    headers: [x-key]
    query: [key]
    body: [key]
    own_credentials: true
    allow: [GET /**]
    variable: V
    only: [{host: a.example}]
    remember: [data/id]
  F: {from: {file: ~/f.json, field: key}, hosts: [a.example]}
  L:
    from: {file: ~/l.json}
    hosts: [a.example]
    optional: true
    oauth: {token_url: "https://a.example/t", access: a, refresh: r, id: i, expires: e,
            first: {keep: [k], set: {~/s.json: done}}}
  W: {from: {file: ~/.aws/credentials}, hosts: [s3.example], aws: {profile: p}}
agent:
  command: acme
  install: make install
  always: {arguments: [-a], env: {A: b}}
  yolo: {arguments: [-y]}
  moved: {~/.acme: $ACME_HOME}
  instructions: [~/.acme/AGENTS.md]
  settings: [{file: ~/.acme/c.json, by_project: p, omit: [o], mask: [m], keys: {k: A}}]
  show: [~/.acme/skills]
  endpoints: [{url: [$ACME_URL], secrets: [A], variables: [v], allow: true}]
limits: {memory: 8G, processes: 100, cpus: 2, time: 1h, tmp: 1G}
devices: {gpu: true}
vm: {enabled: true, kernel: /boot/k, memory: 4G, cpus: 2, accel: tcg, files: 9p, root: true, docker: true}
rules:
  - name: a
    match: {host: [a.example], request: [POST /x], git: push, graphql: {}, jsonrpc: {methods: [m]},
            mcp: {path: [/m], tools: [t], methods: [m]}}
    except: [b.example]
    at_most: {count: 3, per: 10m}
  - {name: b, match: {mcp: [{name: t, args: {a: b}}]}, at_most: {bytes: 1M, per: 1h}}
  - {name: c, match: {check: tests}, only_after: {check: tests, within: 10m, unchanged: true}}
  - {name: d, match: {host: a.example}, never_after: {read: [data]}}
  - name: e
    match: {host: a.example}
    never_after: {host: [b.example], request: [GET /x], git: fetch, mcp: t, graphql: {}, jsonrpc: {methods: m}}
checks: {tests: [make]}
mcp:
  local:
    command: [server]
    tools: [t]
    methods: [m]
    deny: {tools: [u], methods: [v]}
    may_ask: [roots]
    trust_workspace: true
    files: {read: [~/x]}
    env: {pass: [X]}
    network: {allow: [x.example]}
    secrets: {X: {from: env, hosts: [x.example]}}
    limits: {time: 1h}
log: {max_size: 8M, syslog: true}
git:
  hosts:
    - {host: g.example, secret: A, user: u, allow: [{host: g.example}], default_branch: [{host: g.example}],
       only: [{host: g.example}]}
  repos: [g.example/a/b]
  push_default_branch: true
ssh: {keys: [~/.ssh/id.pub], hosts: [git@g.example], sign_commits: true}
desktop: {open: ["https://a.example"], clipboard: read, x11: true, wayland: true, bus: true, sound: true}
