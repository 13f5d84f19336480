cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

unit_tests = {
  'addr': policy,
  'authority': gateway,
  'connect': proto,
  'decide': policy,
  'dns': proto,
  'escape': base,
  'fields': proto,
  'gitconfig': workspace,
  'hello': proto,
  'msg': proto,
  'names': gateway,
  'net_rules': policy,
  'pattern': policy,
  'pem': proto,
  'plan': sandbox,
  'proxy': policy,
  'ssh': proto,
}

foreach name, library : unit_tests
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [cmocka, library]))
endforeach
