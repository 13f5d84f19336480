policy_needs = [proto, dependency('yaml-0.1')]
policy_lib = static_library(
  'policy',
  'address_class.c',
  'decide.c',
  'document.c',
  'host.c',
  'keys.c',
  'layers.c',
  'load.c',
  'net.c',
  'net_wire.c',
  'node.c',
  'origin.c',
  'pattern.c',
  'places.c',
  'policy.c',
  'show.c',
  'trust.c',
  dependencies: policy_needs, include_directories: includes, implicit_include_directories: false,
)
policy = declare_dependency(link_with: policy_lib, dependencies: policy_needs, include_directories: includes)
