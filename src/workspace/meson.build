workspace_needs = [policy]
workspace_lib = static_library(
  'workspace',
  'base_refs.c',
  'baseline.c',
  'changes.c',
  'accepted.c',
  'gitconfig.c',
  'guarded.c',
  'harmless.c',
  'held.c',
  'ignored.c',
  'layer.c',
  'refs.c',
  'remembered.c',
  'snapshot.c',
  'tracked.c',
  'walk.c',
  'workspace.c',
  'written.c',
  dependencies: workspace_needs, include_directories: includes, implicit_include_directories: false,
)
workspace = declare_dependency(link_with: workspace_lib, dependencies: workspace_needs, include_directories: includes)
