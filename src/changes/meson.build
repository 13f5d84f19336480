changes_needs = [run]
changes_lib = static_library(
  'changes',
  'classify.c',
  'git.c',
  'discard.c',
  'gc.c',
  'patch.c',
  'selection.c',
  'summary.c',
  dependencies: changes_needs, include_directories: includes, implicit_include_directories: false,
)
changes = declare_dependency(link_with: changes_lib, dependencies: changes_needs, include_directories: includes)
