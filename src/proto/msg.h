/* msg: everything that paddock's processes say to each other. No I/O.
 *
 * Trust:     the workload may send anything, and so may a gateway that it has subverted.
 * Invariant: a decoded message is one that the table in msg.c permits from that sender to
 *            that receiver, with a descriptor exactly if the table says so. */
#pragma once

#include "base/buf.h"

enum party { PARTY_SUPERVISOR, PARTY_INIT, PARTY_GATEWAY, PARTY_WORKLOAD, PARTY_CLIENT, PARTY_AIDE };

enum msg_type {
    MSG_FAILED = 1, /* init, gateway: set-up failed. number: errno; body: the text */
    MSG_READY,      /* init, gateway: confined, and set up */

    /* A client to the supervisor, on the control socket. Every version gives MSG_HELLO this number. */
    MSG_HELLO, /* number: CONTROL_VERSION; fd: the run's log, open for reading */
    MSG_STOP,  /* number: the seconds between TERM and KILL */
    MSG_EXEC,  /* body: the program's name; fd: a line for a further command, which goes on to init */
    MSG_JOB,   /* the first on that line; fd: the encoded job. run/control/client.h has the rest */

    /* Supervisor to init. */
    MSG_LAYOUT,       /* fd: the encoded plan, as far as its mounts and its network */
    MSG_PLAN,         /* fd: all of it */
    MSG_PASS_FD,      /* number: where the command gets fd */
    MSG_CGROUP,       /* fd: the cgroup.procs that commands are to join */
    MSG_START,        /* run the command. number: 1 if there is to be none but those of MSG_EXEC */
    MSG_SIGNAL,       /* number: a signal for the command */
    MSG_SIGNAL_GROUP, /* number: a signal for the foreground job */
    MSG_FREEZE,       /* stop every process; answered by MSG_FROZEN */
    MSG_THAW,

    /* Init to supervisor. */
    MSG_TERMINAL,    /* fd: the master of the run's pty */
    MSG_MOUNT_TABLE, /* fd: the sandbox's mountinfo */
    MSG_STOREROOM,   /* fd: the directory from which covers are made */
    MSG_TRUST_STORE, /* fd: the directory of the trust files, writable */
    MSG_WHY_SOCKET,  /* fd: the listener that `paddock why` reaches from inside */
    MSG_FROZEN,
    MSG_EXEC_FAILED, /* number: errno */
    MSG_STOPPED,     /* number: the signal that stopped the command */
    MSG_EXITED,      /* number: its wait status. Nothing else inside is alive */

    /* The usher's own line. On it, body: a covered path; fd: to be closed once that is dealt with. */
    MSG_USHER_LINE,     /* init to supervisor. fd: the line */
    MSG_UNCOVERED,      /* a call waits for its cover to be put back */
    MSG_CONFIG_WRITTEN, /* git has rewritten the copy, and still holds its lock */
    MSG_WORK_TREE_KEPT, /* git was kept from removing the records of which it is the `gitdir` */

    /* With --trace-files. */
    MSG_TRACE_LINE, /* init to supervisor. fd: a line for the next */
    MSG_MISSED,     /* body: an encoded miss */

    /* Supervisor to gateway, in this order. The sockets inside come from init, through the supervisor. */
    MSG_NET_POLICY,     /* fd: the encoded network policy */
    MSG_MAKE_AUTHORITY, /* if anything is inspected; answered by MSG_AUTHORITY */
    MSG_ANCHORS,        /* likewise; fd: the encoded anchors */
    MSG_PROXIES,        /* fd: the encoded proxies, if there are any */
    MSG_SOCKET,         /* number: an enum socket_role; fd: the socket */
    MSG_HISTORY,        /* number 0, fd: the rules' memory. number n, fd: the alarm of the nth rule */
    MSG_BINDINGS,       /* fd: the encoded bindings, if there are any */
    MSG_SERVE,          /* no more sockets; answered by MSG_READY */
    MSG_FINISH, /* the workload has ended: deliver what it sent, report the rest, say the same, exit */

    /* Gateway to supervisor. */
    MSG_AUTHORITY,    /* body: the certificate of the run's authority, as DER */
    MSG_DECISION,     /* body: one or more encoded decisions */
    MSG_PORT_REFUSED, /* number: a port of the sandbox's own loopback where nothing listened */

    /* Between gateway and supervisor, about an OAuth login. */
    MSG_LOGIN_LOCK,    /* body: its name. Answered by one of the next two */
    MSG_LOGIN_HELD,    /* body: the struct tokens that its file holds */
    MSG_LOGIN_FAILED,  /* body: its name, counted, and the reason */
    MSG_LOGIN_SAVE,    /* body: new struct tokens */
    MSG_LOGIN_RELEASE, /* body: its name; number: whether the server may have issued new tokens */

    /* Between gateway and init, for published ports. */
    MSG_NEED_SOCKET, /* number: AF_INET or AF_INET6 */
    MSG_NEW_SOCKET,  /* fd: an unconnected TCP socket of the sandbox's network */
    MSG_NO_SOCKET,   /* number: errno */

    /* Init to gateway, on SOCKET_CALLERS. */
    MSG_CALLER, /* body: an encoded caller */

    /* For the filtering SSH agent. The supervisor speaks on SOCKET_AGENT_LINE. */
    MSG_SSH_POLICY, /* fd: the encoded policy */
    MSG_NEED_AGENT, /* number: the client that it is for, which the answer repeats */
    MSG_AGENT,      /* fd: a new connection to the user's agent */
    MSG_NO_AGENT,   /* body: why not */

    /* Between `paddock check` or `paddock mcp` inside and the supervisor, for which an aide speaks. */
    MSG_CHECK,  /* body: its name */
    MSG_MCP,    /* number: an enum mcp_request; body: the name, or each word with a NUL after it */
    MSG_STREAM, /* number: a standard descriptor; fd: a pipe to copy it from or to */
    MSG_OVER,   /* number: the exit status; body: escaped lines to show */

    /* About aides, which send MSG_DECISION too. */
    MSG_NOTE,       /* to the supervisor; body: an event for the log */
    MSG_STAMP_LINE, /* supervisor to gateway, after MSG_HISTORY; fd: a channel to an aide, for the next two */
    MSG_NEED_STAMP, /* number: a serial, which the answer repeats */
    MSG_STAMP,      /* body: the tree's stamp; nothing if it could not be taken */

    /* Between `paddock why` inside and the supervisor. */
    MSG_QUESTION, /* number: an enum question; body: its subject */
    MSG_ANSWER,   /* number: 1 if allowed; body: the explanation */

    /* Between the desktop's stand-ins inside and the supervisor. MSG_ANSWER ends all but a paste that works.
     */
    MSG_OPEN,      /* body: a URL */
    MSG_PASTE,     /* number: an enum clipboard_part */
    MSG_CLIPBOARD, /* fd: that part */

    /* Supervisor to gateway, after MSG_SERVE. A MSG_SOCKET may then publish a port too. */
    MSG_UNPUBLISH, /* number: a published port */

    /* Steering, between gateway and supervisor. A further MSG_NET_POLICY is answered by MSG_READY. */
    MSG_ASK,      /* number: a ticket; body: one byte, an enum askable; the denial; the program's names */
    MSG_VERDICT,  /* number: that ticket; body: one byte, an enum verdict, and the reason for a no */
    MSG_CUT_PORT, /* number: a published port, whose connections are to be reset */
    MSG_COUNT,    /* answered by MSG_TRAFFIC, as is MSG_FINISH, if there is news */
    MSG_TRAFFIC,  /* body: encoded rows of traffic */

    /* Steering, between a client and the supervisor. */
    MSG_STEER,   /* number: an enum steer; body: a rule or a port */
    MSG_STEERED, /* it is in force; body: a remark, if any */
    MSG_WATCH,   /* number: the client's session. It now attends to questions. Answered by MSG_SCENE */
    MSG_SCENE,   /* fd: the questions and the traffic, as JSON */
    MSG_REPLY,   /* number: a question's id; body: one byte, an enum answer */

    /* Between libpaddock and the supervisor that it started: see owner.h. */
    MSG_ORDER,   /* number: its purpose; fd: the encoded order */
    MSG_DONE,    /* body: after MSG_ORDER, the run's id */
    MSG_DECIDE,  /* number: an enum question; body: its subject; fd: for the answer, a MSG_EVENT */
    MSG_SETTLE,  /* as MSG_REPLY; fd: for the answer, a MSG_DONE */
    MSG_EVENT,   /* number: an enum event_kind; body: its fields */
    MSG_STARTED, /* a keeper to its client: the command runs, unless it has been said why not */

    MSG_TYPES
};

enum socket_role {
    SOCKET_DNS,        /* inside: bound UDP, or listening TCP */
    SOCKET_CAPTURE,    /* inside: a listener that receives connections meant for elsewhere */
    SOCKET_HOST_PORT,  /* inside: a listener whose port stands for the same port of the host's loopback */
    SOCKET_REFUSALS,   /* inside: a raw socket that sees loopback connections being refused */
    SOCKET_PUBLISH,    /* outside: a listener whose port stands for the same port inside */
    SOCKET_MAKER,      /* a channel to init */
    SOCKET_AGENT,      /* inside: the listener that SSH_AUTH_SOCK names */
    SOCKET_AGENT_LINE, /* a second channel from the supervisor */
    SOCKET_CALLERS,    /* a channel on which init says who is about to connect */
    SOCKET_TABLE,      /* inside: netlink, for asking about the sandbox's sockets */
    SOCKET_ROLES
};

enum verdict { VERDICT_NO, VERDICT_ONCE, VERDICT_LASTING };

enum { TICKETS = 32 };

enum mcp_request { MCP_BY_NAME, MCP_BY_COMMAND };

enum clipboard_part { CLIPBOARD_TYPES, CLIPBOARD_IMAGE, CLIPBOARD_TEXT };

enum { MSG_BODY_MAX = 16 * 1024, MSG_BYTES_MAX = MSG_BODY_MAX + 5 };

struct msg {
    enum msg_type type;
    uint32_t number;
    struct slice body;
    int fd; /* meaningful only for the types that carry one */
};

bool msg_carries_fd(enum msg_type type);

void msg_encode(const struct msg *m, struct buf *out);

/* `fd` is the descriptor that came with the bytes, or -1. ret->body borrows from `bytes`.
 * -EBADMSG: malformed, or not permitted. */
MUST_USE int msg_decode(struct slice bytes, int fd, enum party from, enum party to, struct msg *ret,
                        struct error *err);
