/* line: the TCP connections between the two halves of paddock-vm, which QEMU's user network carries.
 *
 * Each stream has a connection of its own, so none can hold another up, and closing works as on a pipe.
 *
 * Trust: on the host, every byte is the guest's. It can claim any status, as any command can. */
#pragma once

#include <sys/socket.h>

#include "base/buf.h"

#define LINE_LOOPBACK "127.0.0.1"
#define LINE_HOST_IN_GUEST "10.0.2.2" /* which is the sandbox's 127.0.0.1 */
#define LINE_RESOLVER "10.0.2.3"
#define LINE_GUEST "10.0.2.15"
#define LINE_HOST_IN_GUEST_V6 "fec0::2"
#define LINE_GUEST_V6 "fec0::15"
#define LINE_GUEST_ON_HOST                                                                                   \
    "127.77.0.1" /* an address of its own, so that it takes none of the workload's ports */
#define LINE_READY "paddock-vm: ready" /* on the console */

enum { LINE_PORT = 47001, LINE_BODY_MAX = 16 * 1024 * 1024 };

struct frame {
    enum frame_type {
        /* A connection to the guest starts with one of these four, and the first three are answered. */
        FRAME_SETUP,     /* body: the spec */
        FRAME_HOST_PORT, /* number: a port that needs a door. The answer's number is errno, or 0 */
        FRAME_CONNECT,   /* number: a port of the guest's loopback. The connection is then joined to it */
        FRAME_JOB,       /* number: the port to dial for each stream; body: a struct job_terms, and the job */

        FRAME_SIGNAL,       /* number */
        FRAME_SIGNAL_GROUP, /* number */
        FRAME_RESIZE,       /* body: a struct winsize */

        FRAME_DONE,
        FRAME_FAILED,      /* body: why */
        FRAME_EXEC_FAILED, /* number: errno */
        FRAME_STOPPED,
        FRAME_EXITED, /* number: the wait status */
    } type;
    uint32_t number;
    struct slice body;
};

MUST_USE int line_send(int line, struct frame f, struct error *err);

/* ret->body borrows from `space`. -EPIPE: the other side has gone. */
MUST_USE int line_receive(int line, struct buf *space, struct frame *ret, struct error *err);

/* These return a socket, or -1 with errno. A port of 0 picks one, which line_port tells. */
int line_dial(const char *address, uint16_t port);
int line_listen(const char *address, uint16_t port);
int line_accept(int listener);
uint16_t line_port(int listener);

/* Copies until `from` ends or `to` fails; or, once `stop` is readable, until `from` is empty. `stop` may be
 * -1. Returns false if it ended in a failure. */
bool line_pump(int from, int to, int stop);

/* Runs `work` on a detached thread, which takes no signal. */
MUST_USE int line_spawn(void *(*work)(void *), void *argument, struct error *err);
