/* control: the socket through which the user's other commands reach a run. client.h is the other end.
 *
 * Trust:     a client may do whatever the user may, so three things keep everyone else out.
 *            1. The name is abstract: it exists only in the host's network namespace, which no workload is
 *               in and no grant can show. It also has no path to be too long, and leaves nothing behind.
 *            2. By its peer credentials, a client is our user, in our PID namespace.
 *            3. Its first message is the run's log, open for reading, which a gateway cannot get.
 * Invariant: nothing here waits for a client. One that misbehaves, or does not read, is dropped. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "proto/channel.h"

/* Messages are numbered by their place in one table, so two versions of paddock agree if its length does. */
enum { CONTROL_VERSION = MSG_TYPES };

struct control_client {
    struct control_client *next;
    bool proven;
    struct channel channel;
    struct asking *attends; /* if it is counted among the attendants there */
    unsigned awaits;        /* the change that the gateway has yet to confirm to it, or 0 */
    const char *remark;     /* to go with that */
};

struct control {
    int events; /* an epoll descriptor, for the supervisor's loop; -1 until the socket is open */
    int listener;
    struct control_client *clients;
};

struct run;

/* Before the run is on record, so that whoever finds the record finds the socket. */
MUST_USE int control_open(struct control *c, const char *id, struct error *err);

/* When `events` is readable. */
void control_serve(struct run *r);

/* For MSG_EXEC. It only borrows m->fd. */
MUST_USE int run_exec(struct run *r, const struct msg *m, struct error *err);

/* Clients take the end of their connection for the end of the run. */
void control_close(struct control *c);

socklen_t control_address(const char *id, struct sockaddr_un *ret);

/* -EPERM unless the other end is this user, in this PID namespace or one beneath it. */
MUST_USE int control_check_peer(int fd, pid_t *ret, struct error *err);
