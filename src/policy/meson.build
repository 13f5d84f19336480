policy_lib = static_library(
  'policy',
  'origin.c',
  dependencies: [proto], include_directories: includes,
)
policy = declare_dependency(link_with: policy_lib, dependencies: [proto], include_directories: includes)
