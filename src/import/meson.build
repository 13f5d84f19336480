import_needs = [policy]
import_lib = static_library(
  'import',
  'claude.c',
  'codex.c',
  'cursor.c',
  'files.c',
  'hosts.c',
  'import.c',
  'json.c',
  'mxc.c',
  'openshell.c',
  'openshell_rules.c',
  'srt.c',
  'toml.c',
  'translation.c',
  dependencies: import_needs, include_directories: includes, implicit_include_directories: false,
)
importer = declare_dependency(link_with: import_lib, dependencies: import_needs, include_directories: includes)
