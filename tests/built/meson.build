python = find_program('python3', native: true)
no_cache = {'PYTHONDONTWRITEBYTECODE': '1'}

test(
  'filters', python, env: no_cache, timeout: 300,
  args: [files('filters.py'), filter_compilers, '--', cc.cmd_array()],
)
if get_option('b_sanitize') == 'none'
  test(
    'hardening', python, env: no_cache, timeout: 300,
    args: [files('hardening.py'), meson.project_build_root(), get_option('optimization'), cc.cmd_array()],
  )
endif
