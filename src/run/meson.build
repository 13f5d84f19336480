run_needs = [sandbox, dependency('jansson')]
run_lib = static_library(
  'run',
  'denials.c',
  'desk.c',
  'gateway.c',
  'home.c',
  'host_ports.c',
  'json.c',
  'question.c',
  'record.c',
  'run.c',
  'say.c',
  'setting.c',
  'start.c',
  'supervise.c',
  'terminal.c',
  'watch.c',
  c_args: '-DHELPERS_FROM_BIN="@0@"'.format(helpers_from_bin),
  dependencies: run_needs, include_directories: includes, implicit_include_directories: false,
)
run = declare_dependency(link_with: run_lib, dependencies: run_needs, include_directories: includes)
