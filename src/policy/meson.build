policy_needs = [proto, dependency('yaml-0.1')]

# The preset is compiled in, so that it costs no search at start-up and cannot be swapped.
balanced = import('fs').read('balanced.yaml').replace('"', '\\"').replace('\n', '\\n')
configure_file(output: 'balanced.h', configuration: {'BALANCED_YAML': '"' + balanced + '"'})
configure_file(output: 'shipped_rows.h', configuration: {'SHIPPED_ROWS': profile_rows})

policy_lib = static_library(
  'policy',
  'address_class.c',
  'agent.c',
  'binding.c',
  'binding_wire.c',
  'decide.c',
  'desktop.c',
  'document.c',
  'host.c',
  'kept_hides.c',
  'keys.c',
  'layers.c',
  'limits.c',
  'load.c',
  'mask.c',
  'net.c',
  'net_wire.c',
  'node.c',
  'origin.c',
  'pattern.c',
  'placeholder.c',
  'places.c',
  'policy.c',
  'preset.c',
  'proxy.c',
  'proxy_route.c',
  'request/arguments.c',
  'request/decide.c',
  'request/git.c',
  'request/glob.c',
  'request/graphql.c',
  'request/protocol.c',
  'request/reading.c',
  'request/route.c',
  'request/rpc.c',
  'request/scope.c',
  'request/typed.c',
  'secret.c',
  'sensitive.c',
  'shipped.c',
  'show.c',
  'ssh.c',
  'trust.c',
  dependencies: policy_needs, include_directories: includes, implicit_include_directories: false,
)
policy = declare_dependency(link_with: policy_lib, dependencies: policy_needs, include_directories: includes)
