cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

unit_tests = {
  'addr': policy,
  'asking': run,
  'authority': gateway,
  'connect': proto,
  'decide': policy,
  'dns': proto,
  'edit': policy,
  'escape': base,
  'git_index': proto,
  'config_merge': workspace,
  'gitconfig': workspace,
  'fields': proto,
  'git': proto,
  'glob': policy,
  'graphql': proto,
  'fifo': base,
  'h1': proto,
  'history': policy,
  'hello': proto,
  'inflate': proto,
  'job': proto,
  'limits': policy,
  'json_relaxed': proto,
  'line_diff': proto,
  'msg': proto,
  'names': gateway,
  'net_rules': policy,
  'pattern': policy,
  'pem': proto,
  'sensitive': policy,
  'plan': sandbox,
  'protocol_rules': policy,
  'proxy': policy,
  'published': run,
  'source': gateway,
  'refs': workspace,
  'request_rules': policy,
  'sigv4': proto,
  'binding': policy,
  'credential': proto,
  'scrub': proto,
  'ssh': proto,
  'text': base,
  'url': proto,
  'vt_filter': proto,
  'vt_keys': proto,
  'xml': proto,
}

foreach name, library : unit_tests
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [cmocka, library]))
endforeach
