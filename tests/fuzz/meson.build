fuzz_targets = [
  'gateway', 'git', 'http', 'imports', 'messages', 'packets', 'policy', 'registries', 'requests', 'scrub', 'settings',
  'stored', 'terminal',
]

# The linker replaces these with what STAND_IN defines.
stand_ins = [
  'addr_is_own', 'dir_open', 'fsync', 'getpwuid', 'path_resolve', 'program_check_paths', 'socket',
  'survey_read', 'survey_read_text',
  'channel_send', 'reach_step', 'recv', 'send', 'watch_free', 'watch_new', 'watch_want',
  'tls_accept', 'tls_chose_http2', 'tls_connect', 'tls_is_established',
]
fuzz_needs = [gateway, importer, learn, report]
public_includes = include_directories('../../include')
fuzz = declare_dependency(
  link_with: static_library(
    'fuzz', 'fuzz.c', 'h1_talk.c', 'policies.c', 'stand_ins.c', 'surroundings.c',
    # These are in no library that could be linked here.
    '../../src/sandbox/vm/line.c', '../../src/lib/event.c', '../../src/lib/report.c', '../../src/lib/vigil.c',
    c_args: '-DVERSION="@0@"'.format(meson.project_version()),
    dependencies: fuzz_needs, include_directories: public_includes, implicit_include_directories: false, build_by_default: false,
  ),
  link_args: '-Wl,--wrap=' + ',--wrap='.join(stand_ins), dependencies: fuzz_needs, include_directories: public_includes,
)

if get_option('fuzzers')
  foreach name : fuzz_targets
    executable(
      'fuzz_' + name, name + '.c', 'libfuzzer.c',
      c_args: '-DCHOSEN=target_' + name, link_args: '-fsanitize=fuzzer', dependencies: fuzz,
    )
  endforeach
  executable('h1_tell', 'h1_tell.c', dependencies: fuzz)
elif cmocka.found()
  fuzz_sources = []
  foreach name : fuzz_targets
    fuzz_sources += name + '.c'
  endforeach
  configure_file(output: 'targets.h', configuration: {'TARGETS': 'EACH(' + ') EACH('.join(fuzz_targets) + ')'})
  replay = executable('replay', 'replay.c', fuzz_sources, dependencies: [cmocka, fuzz])
  test('fuzz seeds', replay, args: meson.current_source_dir() / 'seeds', timeout: 300)
endif
