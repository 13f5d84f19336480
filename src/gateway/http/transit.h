/* transit: an exchange (stage.h), as the two connections that move its bytes see it.
 *
 *                   up                                          It is made by the front. It frees itself,
 *     front --> held, stages, filters, queue --> back           on a turn of its own, once both
 *           <-- queue, filters, stages, held <--                connections have left it.
 *                   down
 *
 * Invariant: a body is never longer than its head declares, and one that falls short never ends well. */
#pragma once

#include "base/fifo.h"
#include "gateway/stage.h"

enum { TRANSITS_MAX = 4096, BUFFERED_MAX = 512 * MIB, STAGES_MAX = 8 };

/* What is the same for all the requests of one connection. */
struct route {
    struct net_target target;
    bool secure;
    bool prior_knowledge; /* HTTP/2 without TLS: the client knows that the server speaks it */
    unsigned stages;      /* a bit for each that takes part */
    char rule[sizeof((struct decision){ 0 }.rule)]; /* the one that allows the connection */
};

/* One message on its way. */
struct leg {
    struct transit *transit;
    struct message *message;
    struct task *from, *to; /* the connections, while they are there */
    enum {
        LEG_AWAITED, /* no head yet */
        LEG_HELD,    /* with the stages */
        LEG_OPEN,    /* the head may be sent, and the body streams through `queue` */
        LEG_ENDED,   /* all the rest is in `queue` */
        LEG_BROKEN,  /* no more will come, and the message is not whole */
    } state;
    struct fifo queue;
    bool received;             /* `from` has given all */
    bool bodiless;             /* there is no body, whatever the length says */
    bool declared;             /* it came with a Content-Length */
    bool head_sent, delivered; /* set by `to` */

    /* Private. */
    size_t passed; /* stages */
    bool holding, waiting, news;
    uint64_t queued;
    size_t accounted;
    struct fifo replay; /* what `to` has taken, as long as that is little */
    bool replayable;
};

struct transit {
    struct exchange x;
    struct route route;
    struct leg up, down;
    bool cancelled; /* the server is not needed any more */

    /* The pool's. */
    TAILQ_ENTRY(transit) in_line;
    struct site *site; /* while it waits there */
    unsigned tries;

    /* Private. */
    TAILQ_ENTRY(transit) link;
    struct task task;
    void *states[STAGES_MAX];
    unsigned interim; /* responses of 1xx */
    bool reported, proceed, continued, persistent, withdrawn, answer_waits;
};

static inline struct transit *transit_of(struct exchange *x)
{
    return (struct transit *)x; /* its first member */
}

/* The stages that need this target inspected, for route.stages. */
unsigned stages_for(const struct gateway *g, const struct net_target *t);

/* For the front, which is then woken by any change. */
MUST_USE int transit_new(struct gateway *g, const struct route *route, struct task *front,
                         struct transit **ret, struct error *err);

/* The heads, in x.arena. `length` is as declared, or LENGTH_UNKNOWN. */
void transit_request(struct transit *t, const struct http_head *head, int64_t length, bool websocket);
void transit_response(struct transit *t, const struct http_head *head, int64_t length);

/* answer.c. These end it with a line in the log, and with an answer if it is not too late for one.
 * transit_refuse makes a denial that no rule can lift; transit_fail is for a server that fails. */
void transit_end_with(struct transit *t, unsigned status, const struct decision *d);
void transit_refuse(struct transit *t, unsigned status, const char *reason);
void transit_fail(struct transit *t, const char *cause);

/* For a request that cannot be read, or is over a limit. */
void transit_refuse_unread(struct transit *t, const struct error *fault);

/* No more of the request will come: an answer that has waited for that can go. */
void transit_release_answer(struct transit *t);

/* A client that expects 100 Continue may have it; and whether that is due, which is true once at most. */
void transit_proceed(struct transit *t);
bool transit_take_continue(struct transit *t);

/* Whether sending the request twice would do what sending it once does. */
bool transit_is_idempotent(const struct transit *t);

/* For the pool: `back` carries it from now on, to that address. */
void transit_attach(struct transit *t, struct task *back, const struct net_target *reached);

/* For the back, once it has written all of the request. */
void transit_delivered(struct transit *t);

/* For a back that has lost it unanswered. Unless this returns false, the back has left it. */
MUST_USE bool transit_retry(struct transit *t);

/* A request that has all come is still delivered, unless it is `withdrawn`. */
void transit_front_leaves(struct transit *t, bool withdrawn);
void transit_back_leaves(struct transit *t);

/* Lets the server go, and drops whatever more comes of the request. */
void transit_cancel(struct transit *t);
void transit_report(struct transit *t);

/* For inspection_owes; and to report, at the very end, those that still wait for a server. */
bool transits_owe(const struct inspection *all);
void transits_abandon(struct inspection *all);

/* leg.c. For `from`, which should stop feeding while there is no room. `trailers` may be NULL. */
bool leg_has_room(const struct leg *l);
void leg_feed(struct leg *l, struct slice data);
void leg_end(struct leg *l, const struct http_head *trailers);

/* For `to`. The bytes are borrowed until the leg is next used. */
struct slice leg_take(struct leg *l, size_t at_most);
bool leg_is_ready(const struct leg *l);
bool leg_is_drained(const struct leg *l);

/* The Content-Length to send, or LENGTH_UNKNOWN for none. */
int64_t leg_declared_length(const struct leg *l);

/* For the transit itself. leg_judge runs the stages as far as they go, and returns an enum stage_result. */
MUST_USE int leg_judge(struct leg *l, struct error *err);
void leg_open(struct leg *l);
void leg_rewind(struct leg *l);
void leg_stop(struct leg *l);
