# Static, since it is also the guest's init. That rules out sanitizers, so it has its own copies of what it uses.
if cc.links('int main(void) { return 0; }', args: ['-static-pie', '-fPIE'], name: 'a static C library, for --vm')
  paddock_vm_sources = files(
    'bell.c', 'child.c', 'client.c', 'cpio.c', 'door.c', 'guest.c', 'guest_engine.c', 'guest_files.c',
    'guest_job.c', 'guest_network.c', 'launch.c', 'line.c', 'main.c', 'shares.c', 'spec.c',
    '../linux/descendants.c', '../../proto/job.c',
  )
  foreach name : ['arena', 'buf', 'confine', 'error', 'escape', 'file', 'packet', 'shortage', 'slice', 'text', 'utf8']
    paddock_vm_sources += files('../../base' / name + '.c')
  endforeach
else
  paddock_vm_sources = []
endif
