cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

unit_tests = {
  'addr': policy,
  'decide': policy,
  'dns': proto,
  'escape': base,
  'gitconfig': workspace,
  'fields': proto,
  'hello': proto,
  'msg': proto,
  'names': gateway,
  'net_rules': policy,
  'pattern': policy,
  'plan': sandbox,
  'ssh': proto,
}

foreach name, library : unit_tests
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [cmocka, library]))
endforeach
