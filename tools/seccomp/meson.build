libseccomp = dependency('libseccomp', native: true)

filters = {}
filter_compilers = []
foreach name : ['gateway', 'workload']
  compiler = executable(
    'compile-' + name, 'compile.c', name + '.c',
    c_args: ['-D_GNU_SOURCE', '-Wno-missing-field-initializers'], dependencies: libseccomp, native: true,
  )
  filter_compilers += compiler
  filters += {
    name: custom_target(
      output: name + '_filter.c', capture: true,
      command: [compiler, host_machine.cpu_family(), name + '_filter'],
    ),
  }
endforeach
