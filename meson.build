project(
  'paddock', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: ['c'])
add_project_arguments(
  cc.get_supported_arguments(
    '-Wconversion', '-Wshadow', '-Wformat=2', '-Wvla', '-Walloca', '-Wundef', '-Wwrite-strings',
    '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wimplicit-fallthrough', '-Wno-missing-field-initializers',
    '-fstack-protector-strong', '-fstack-clash-protection', '-fcf-protection',
  ),
  language: 'c',
)
if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
endif
if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', '-DARENA_BLOCK_BYTES=0', language: 'c')
endif
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack', language: 'c')

includes = include_directories('src')

# paddock finds its helpers relative to itself, so that an installation can be moved.
helper_dir = get_option('libexecdir') / 'paddock'
helpers_from_bin = get_option('prefix') / helper_dir
if not helper_dir.startswith('/') and not get_option('bindir').startswith('/')
  helpers_from_bin = helper_dir
  foreach component : get_option('bindir').split('/')
    helpers_from_bin = '..' / helpers_from_bin
  endforeach
endif

subdir('tools/seccomp')
subdir('profiles')

# Each folder is a library that may use only those before it.
subdir('src/base')
subdir('src/proto')
subdir('src/policy')
subdir('src/workspace')
subdir('src/sandbox')
subdir('src/gateway')
subdir('src/run')
subdir('src/changes')
subdir('src/report')
subdir('src/learn')
subdir('src/import')
subdir('src/lib')
subdir('src/cli')

executable(
  'paddock', 'src/cli/main.c',
  c_args: '-DVERSION="@0@"'.format(meson.project_version()), dependencies: cli, install: true,
)
executable('paddock-init', 'src/sandbox/linux/init.c', dependencies: sandbox, install: true, install_dir: helper_dir)
executable('paddock-gateway', 'src/gateway/main.c', dependencies: gateway, install: true, install_dir: helper_dir)
if paddock_vm_sources.length() > 0
  executable(
    'paddock-vm', paddock_vm_sources,
    c_args: '-fno-sanitize=all', link_args: ['-fno-sanitize=all', '-static-pie'],
    include_directories: includes, dependencies: dependency('threads'), install: true, install_dir: helper_dir,
  )
endif

subdir('man')
subdir('packaging')
libpaddock = shared_library(
  'paddock', libpaddock_sources,
  c_args: ['-DVERSION="@0@"'.format(meson.project_version()), '-DBIN_FROM_LIB="@0@"'.format(bin_from_lib)],
  link_args: '-Wl,--version-script=' + libpaddock_map, link_depends: libpaddock_map,
  include_directories: 'include', dependencies: [proto, dependency('threads')], version: '1.0.0', install: true,
)
install_headers('include/paddock.h')
import('pkgconfig').generate(
  name: 'paddock', description: 'Runs commands in a sandbox that the kernel enforces',
  libraries: ['-L${libdir}', '-lpaddock'],
)

# The tests build these against the library as a user would. Here they are for the linter to find.
foreach name : ['examples/approve', 'tests/e2e/embedder', 'bench/further']
  executable(
    name.underscorify(), name + '.c',
    include_directories: 'include', link_with: libpaddock, dependencies: dependency('threads'), build_by_default: false,
  )
endforeach
static_library(
  'addon', 'sdk/node/addon/addon.c', 'sdk/node/addon/task.c',
  c_args: '-isystem/usr/include/node', include_directories: 'include', build_by_default: false,
)

executable('bench-decide', 'bench/decide.c', dependencies: policy)
executable('bench-relay', 'bench/bare_relay.c')

subdir('tests/unit')
if cmocka.found()
  subdir('tests/built')
endif
subdir('tests/faults')
subdir('tests/fuzz')
