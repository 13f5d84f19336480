policy_lib = static_library(
  'policy',
  'address_class.c',
  'decide.c',
  'host.c',
  'net.c',
  'net_wire.c',
  'origin.c',
  dependencies: [proto], include_directories: includes,
)
policy = declare_dependency(link_with: policy_lib, dependencies: [proto], include_directories: includes)
