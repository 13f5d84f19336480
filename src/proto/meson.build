proto_lib = static_library(
  'proto',
  'channel.c',
  'decision.c',
  'dns.c',
  'hello.c',
  'http.c',
  'msg.c',
  dependencies: [base], include_directories: includes,
)
proto = declare_dependency(link_with: proto_lib, dependencies: [base], include_directories: includes)
