base_needs = [dependency('libmd')]
base_lib = static_library(
  'base',
  'addr.c',
  'arena.c',
  'base64.c',
  'buf.c',
  'confine.c',
  'digest.c',
  'error.c',
  'escape.c',
  'fifo.c',
  'file.c',
  'packet.c',
  'path.c',
  'quantity.c',
  'shortage.c',
  'slice.c',
  'text.c',
  'tree.c',
  'utf8.c',
  dependencies: base_needs, include_directories: includes, implicit_include_directories: false,
)
base = declare_dependency(link_with: base_lib, dependencies: base_needs, include_directories: includes)
