libuv = dependency('libuv')
openssl = dependency('openssl', version: '>= 3.0')

gateway_lib = static_library(
  'gateway',
  'agent.c',
  'authority.c',
  'connection.c',
  'dial.c',
  'gateway.c',
  'host_key.c',
  'jail.c',
  'judge.c',
  'lookup.c',
  'maker.c',
  'names.c',
  'nameserver.c',
  'reach.c',
  'rebuff.c',
  'refusal.c',
  'relay.c',
  'roots.c',
  'source.c',
  'stages.c',
  'tunnel.c',
  'watch.c',
  filters['gateway'],
  dependencies: [policy, libuv, openssl], include_directories: includes,
)
gateway = declare_dependency(link_with: gateway_lib, dependencies: [policy, libuv, openssl], include_directories: includes)
