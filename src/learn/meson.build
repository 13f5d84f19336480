learn_needs = [changes]
learn_lib = static_library(
  'learn',
  'amend.c',
  'files.c',
  'hosts.c',
  'lesson.c',
  'needs.c',
  'routes.c',
  dependencies: learn_needs, include_directories: includes, implicit_include_directories: false,
)
learn = declare_dependency(link_with: learn_lib, dependencies: learn_needs, include_directories: includes)
