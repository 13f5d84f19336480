proto_needs = [base, dependency('yaml-0.1'), dependency('zlib')]
proto_lib = static_library(
  'proto',
  'anchors.c',
  'channel.c',
  'connect.c',
  'decision.c',
  'dns.c',
  'fields.c',
  'fields_json.c',
  'fields_lines.c',
  'fields_yaml.c',
  'hello.c',
  'http.c',
  'inflate.c',
  'keystore.c',
  'msg.c',
  'pem.c',
  'url.c',
  dependencies: proto_needs, include_directories: includes,
)
proto = declare_dependency(link_with: proto_lib, dependencies: proto_needs, include_directories: includes)
