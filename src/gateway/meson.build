libuv = dependency('libuv')

gateway_lib = static_library(
  'gateway',
  'connection.c',
  'dial.c',
  'gateway.c',
  'jail.c',
  'lookup.c',
  'maker.c',
  'names.c',
  'nameserver.c',
  'refusal.c',
  'relay.c',
  'source.c',
  'stages.c',
  'watch.c',
  filters['gateway'],
  dependencies: [policy, libuv], include_directories: includes,
)
gateway = declare_dependency(link_with: gateway_lib, dependencies: [policy, libuv], include_directories: includes)
