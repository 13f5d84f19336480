# The profiles that ship with paddock. They are compiled in, so that they cost no search at start-up and cannot be
# swapped. To add one, write NAME.yaml here and list it.
profile_names = [
  'aider', 'claude', 'codex', 'copilot', 'cursor-agent', 'gemini', 'kiro', 'opencode', 'pi',
  'github', 'model-providers',
]

profile_rows = ''
foreach name : profile_names
  text = import('fs').read(name + '.yaml')
  command = ''
  hosts = ''
  foreach line : text.split('\n')
    if line.startswith('  command: ')
      command = line.split(': ')[1]
    elif line.startswith('# Suggested for: ')
      hosts = line.split(': ')[1]
    endif
  endforeach
  quoted = text.replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?').replace('\n', '\\n')
  profile_rows += '{ "' + name + '", "' + command + '", "built-in/' + name + '.yaml", "' + quoted + '", "' + hosts + '" }, '
endforeach
