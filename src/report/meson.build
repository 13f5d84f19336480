report_needs = [changes]
report_lib = static_library(
  'report',
  'files.c',
  'html.c',
  'network.c',
  'report.c',
  'style.c',
  'tally.c',
  'timeline.c',
  dependencies: report_needs, include_directories: includes, implicit_include_directories: false,
)
report = declare_dependency(link_with: report_lib, dependencies: report_needs, include_directories: includes)
