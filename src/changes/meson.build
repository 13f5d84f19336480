changes_needs = [run]
changes_lib = static_library(
  'changes',
  'classify.c',
  'git.c',
  'git_files.c',
  'commits.c',
  'commits_index.c',
  'commits_play.c',
  'commits_show.c',
  'commits_stage.c',
  'discard.c',
  'gc.c',
  'patch.c',
  'selection.c',
  'summary.c',
  dependencies: changes_needs, include_directories: includes, implicit_include_directories: false,
)
changes = declare_dependency(link_with: changes_lib, dependencies: changes_needs, include_directories: includes)
