base_lib = static_library(
  'base',
  'addr.c',
  'arena.c',
  'buf.c',
  'confine.c',
  'error.c',
  'escape.c',
  'file.c',
  'packet.c',
  'slice.c',
  'text.c',
  dependencies: [], include_directories: includes,
)
base = declare_dependency(link_with: base_lib, dependencies: [], include_directories: includes)
