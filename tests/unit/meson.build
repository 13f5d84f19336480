cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

unit_tests = {
}

foreach name, library : unit_tests
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [cmocka, library]))
endforeach
