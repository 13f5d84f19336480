proto_needs = [base, dependency('zlib')]
proto_lib = static_library(
  'proto',
  'channel.c',
  'decision.c',
  'dns.c',
  'hello.c',
  'http.c',
  'inflate.c',
  'msg.c',
  'url.c',
  dependencies: proto_needs, include_directories: includes,
)
proto = declare_dependency(link_with: proto_lib, dependencies: proto_needs, include_directories: includes)
