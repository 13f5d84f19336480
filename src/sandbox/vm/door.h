/* door: passes each connection to a listener on to somewhere on the other side of the guest's boundary.
 *
 * Threads: one for the listener, and two for each connection. */
#pragma once

#include "sandbox/vm/line.h"

struct door {
    int listener;
    enum {
        TO_HOST,   /* `port` of the sandbox's loopback, from the guest */
        TO_GUEST,  /* `port` of the guest's loopback, from the host */
        TO_SOCKET, /* `path`, from the host */
    } to;
    uint16_t port;
    const char *path;
    bool packets; /* the Unix socket keeps messages apart, so on the line each has its length */
};

/* Takes the listener. It stays open until the process ends. */
MUST_USE int door_open(struct door door, struct error *err);

/* On the host: from now on, opens the doors that are asked for at `bell`, which it takes. */
MUST_USE int door_answer_bell(int bell, struct error *err);

/* Joins two streams until both have ended, and closes them. */
void door_join(int a, int b);

/* A Unix socket that listens at `path`, or is connected to it. -1 with errno. */
int door_socket(const char *path, bool packets, bool listens);
