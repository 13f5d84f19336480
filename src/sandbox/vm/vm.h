/* vm: the parts of paddock-vm. spec.h has the picture. */
#pragma once

#include <sys/ioctl.h>
#include <termios.h>

#include "sandbox/vm/child.h"
#include "sandbox/vm/line.h"
#include "sandbox/vm/spec.h"

/* Both sides are the same executable, so this travels as it is. */
struct job_terms {
    bool is_main; /* all else in the guest ends with it */
    bool merges;  /* standard error is standard output, and the two must stay in order */
    mode_t umask;
    struct termios modes;
    struct winsize size;
};

/* A stream says first which it is: a standard descriptor's number, or this. */
enum { STREAM_TERMINAL = 3, STREAMS };

/* launch.c: starts QEMU, and returns once the guest is set up. QEMU dies with the calling thread. */
MUST_USE int vm_launch(struct error *err);

/* shares.c: gives `qemu` the file shares, and tells the guest what they are. `daemons` receives a pidfd for
 * each share's own server, or -1. */
#define SHARE_SYSTEM "system-share"
#define SHARE_LIVE "live-share"
enum { SHARES = 2 };
MUST_USE int shares_serve(struct arena *a, struct slice spec, struct child *qemu, int daemons[SHARES],
                          struct buf *for_guest, struct error *err);

/* client.c: runs `argv` in the guest, as if this process were it. *ret is its wait status. */
MUST_USE int vm_run(char **argv, bool is_main, int *ret, struct error *err);

/* guest.c: the guest's PID 1. It returns only on failure. */
MUST_USE int guest_serve(struct error *err);

/* guest_files.c: makes the sandbox's file view the root. */
MUST_USE int guest_files_enter(struct slice spec, struct error *err);

/* guest_network.c. The second needs the new root, and does nothing on a kernel without BPF. */
MUST_USE int guest_network_up(struct error *err);
void guest_network_refuse_udp(void);

/* guest_engine.c: returns once the container engine answers. */
enum { ENGINE_DEADLINE_S = 300 };
MUST_USE int guest_engine_start(struct slice spec, struct error *err);

/* guest_job.c: in a process of its own, runs the job that `f` brings, and ends. */
_Noreturn void guest_job_keep(int line, struct slice spec, const struct frame *f);
