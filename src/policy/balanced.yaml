# The `balanced` preset: package registries, code hosts and documentation, read-only.
#
# No wildcard, and no host on which a stranger can run a server. docs/presets.md says where one can still see
# what was read. npm, apt and conda are absent on purpose: their hosts come from the user's own configuration.
version: 1
network:
  allow:
    # JavaScript
    - {host: jsr.io, requests: GET /**}
    - {host: nodejs.org, requests: GET /**}
    # Python
    - {host: pypi.org, requests: GET /**}
    - {host: files.pythonhosted.org, requests: GET /**}
    # Rust
    - {host: crates.io, requests: GET /**}
    - {host: index.crates.io, requests: GET /**}
    - {host: static.crates.io, requests: GET /**}
    - {host: static.rust-lang.org, requests: GET /**}
    # Go
    - {host: proxy.golang.org, requests: GET /**}
    - {host: sum.golang.org, requests: GET /**}
    - {host: vuln.go.dev, requests: GET /**}
    - {host: storage.googleapis.com, requests: GET /proxy-golang-org-prod/**}
    # Java
    - {host: repo.maven.apache.org, requests: GET /**}
    - {host: repo1.maven.org, requests: GET /**}
    - {host: plugins.gradle.org, requests: GET /**}
    - {host: plugins-artifacts.gradle.org, requests: GET /**}
    - {host: services.gradle.org, requests: GET /**}
    - {host: dl.google.com, requests: [GET /dl/android/maven2/**, GET /android/maven2/**, GET /go/**]}
    # Ruby
    - {host: rubygems.org, requests: GET /**}
    - {host: index.rubygems.org, requests: GET /**}
    # .NET
    - {host: api.nuget.org, requests: GET /**}
    - {host: globalcdn.nuget.org, requests: GET /**}
    # PHP
    - {host: repo.packagist.org, requests: GET /**}
    - {host: packagist.org, requests: [GET /**, POST /api/security-advisories/]}
    # System packages
    - {host: dl-cdn.alpinelinux.org, requests: GET /**}
    - {host: dl.fedoraproject.org, requests: GET /**}
    - {host: geo.mirror.pkgbuild.com, requests: GET /**}
    - {host: cache.nixos.org, requests: GET /**}
    # Advisories, for audits
    - {host: api.osv.dev, requests: [GET /**, POST /v1/query, POST /v1/querybatch]}
    # Code hosts
    - {host: github.com, requests: GET /**, git: {repos: "*/*"}}
    - {host: api.github.com, requests: GET /**, graphql: {operations: query}}
    - {host: codeload.github.com, requests: GET /**}
    - {host: raw.githubusercontent.com, requests: GET /**}
    - {host: media.githubusercontent.com, requests: GET /**}
    - {host: objects.githubusercontent.com, requests: GET /**}
    - {host: release-assets.githubusercontent.com, requests: GET /**}
    - {host: github-cloud.githubusercontent.com, requests: GET /**}
    - {host: gitlab.com, requests: GET /**, git: {repos: "**"}}
    - {host: bitbucket.org, requests: GET /**, git: {repos: "*/*"}}
    - {host: codeberg.org, requests: GET /**, git: {repos: "*/*"}}
    # Documentation
    - {host: developer.mozilla.org, requests: GET /**}
    - {host: www.typescriptlang.org, requests: GET /**}
    - {host: docs.python.org, requests: GET /**}
    - {host: doc.rust-lang.org, requests: GET /**}
    - {host: docs.rs, requests: GET /**}
    - {host: go.dev, requests: GET /**}
    - {host: pkg.go.dev, requests: GET /**}
    - {host: docs.oracle.com, requests: GET /**}
    - {host: docs.ruby-lang.org, requests: GET /**}
    - {host: learn.microsoft.com, requests: GET /**}
    - {host: www.php.net, requests: GET /**}
    - {host: en.cppreference.com, requests: GET /**}
