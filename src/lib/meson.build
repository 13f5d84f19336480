# The library finds paddock relative to itself, as paddock does its helpers.
bin_from_lib = get_option('prefix') / get_option('bindir')
if not get_option('libdir').startswith('/') and not get_option('bindir').startswith('/')
  bin_from_lib = get_option('bindir')
  foreach component : get_option('libdir').split('/')
    bin_from_lib = '..' / bin_from_lib
  endforeach
endif

libpaddock_sources = files(
  'command.c',
  'event.c',
  'launch.c',
  'policy.c',
  'process.c',
  'report.c',
  'sandbox.c',
  'vigil.c',
)
libpaddock_map = meson.current_source_dir() / 'paddock.map'
