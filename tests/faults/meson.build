# The tools of the faults suite. None is installed.
if get_option('tests').disabled() or get_option('b_sanitize') != 'none' or host_machine.cpu_family() != 'x86_64'
  subdir_done()
endif

rigging = []
foreach wrapped : ['arena_alloc', 'arena_copy', 'arena_printf', 'arena_push', 'strings_add']
  rigging += '-Wl,--wrap=' + wrapped
endforeach

fault_tools = [
  executable('tracer', 'tracer.c', build_by_default: false),
  executable('witness', 'witness.c', build_by_default: false),
]
foreach name, parts : {
  'paddock': ['cli/main.c', cli],
  'paddock-init': ['sandbox/linux/init.c', sandbox],
  'paddock-gateway': ['gateway/main.c', gateway],
}
  fault_tools += executable(
    name, 'rig.c', '../../src' / parts[0],
    c_args: '-DVERSION="rigged"', dependencies: parts[1], link_args: rigging, build_by_default: false,
  )
endforeach
alias_target('fault-tools', fault_tools)
