cli_needs = [changes]
cli_lib = static_library(
  'cli',
  'cli.c',
  'containers.c',
  'diff.c',
  'discard.c',
  'doctor.c',
  'gc.c',
  'help.c',
  'log.c',
  'options.c',
  'pager.c',
  'policy.c',
  'probe.c',
  'run.c',
  'secret.c',
  'sign.c',
  'why.c',
  dependencies: cli_needs, include_directories: includes, implicit_include_directories: false,
)
cli = declare_dependency(link_with: cli_lib, dependencies: cli_needs, include_directories: includes)
