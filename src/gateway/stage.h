/* stage: one thing that the gateway does to an inspected request and its response.
 *
 * The exchange moves the bytes, and shows each stage in turn a head and as much of the body as that stage
 * asks to have held back. Requests pass the stages in the order of `stages`, and responses in reverse.
 *
 * Trust:     requests are the workload's, and responses the server's.
 * Invariant: nothing of a message is sent on until every stage has said STAGE_PASS to it.
 *            A stage that fails ends the exchange, and nothing more of it is sent. */
#pragma once

#include "gateway/gateway.h"
#include "policy/decide.h"
#include "policy/history/history.h"
#include "proto/http.h"

enum { HELD_BODY_MAX = 8 * 1024 * 1024, LENGTH_UNKNOWN = -1 };

struct message {
    struct http_head head;
    int64_t length; /* of the whole body, as it will be declared. A stage that changes the body corrects it */
    struct buf held;           /* the start of the body, without its framing, still in its Content-Encoding */
    bool complete;             /* `held` is all of it */
    struct http_head trailers; /* filled in before the last call of a filter */
};

struct exchange {
    struct gateway *g;
    struct arena *arena;             /* lasts as long as the exchange */
    const struct net_target *target; /* the request's authority has been checked against it */
    bool secure;                     /* it is sent over TLS that is verified for the target, or not at all */
    bool websocket;                  /* it asks for an upgrade; after a 101 the bodies are the frames */
    struct message request, response;
    struct flow flow; /* the history rules that it matches */

    /* Of the secrets with `only`: those that it may have; one that it asked for in vain; and one that takes
     * note of the reply. */
    struct strings entitled;
    const struct secret *withheld, *remembering;

    /* The line for the log, of kind "request". It starts as allowed, with the method, host and path; it
     * is reported once, when the request is sent or answered. It must hold no query, header or body. */
    struct decision decision;
};

enum stage_result {
    STAGE_PASS,
    STAGE_HOLD,     /* call again with more of the body. Past HELD_BODY_MAX the message is refused */
    STAGE_WAIT,     /* call again after exchange_wake */
    STAGE_ANSWERED, /* it has called exchange_answer or exchange_deny */
};

/* Every function but `inspects` may be NULL. Each returns a negative errno on failure, whose text the
 * workload will see. `state` is state_size bytes, zeroed, for this stage and this exchange. */
struct stage {
    /* Whether this stage needs the target's connections inspected. It takes part only in those. */
    bool (*inspects)(const struct gateway *g, const struct net_target *t);
    size_t state_size;

    /* They return an enum stage_result. Responses of 1xx other than 101 are not shown, nor passed on. */
    int (*request)(struct exchange *x, void *state, struct error *err);
    int (*response)(struct exchange *x, void *state, struct error *err);

    /* After STAGE_PASS the whole body, what was held included, streams through these. *data is the next
     * piece; to change it, point it at bytes that last until the next call. The final call has `last`. */
    int (*filter_request)(struct exchange *x, void *state, struct slice *data, bool last, struct error *err);
    int (*filter_response)(struct exchange *x, void *state, struct slice *data, bool last, struct error *err);

    /* However the exchange ends. */
    void (*finish)(struct exchange *x, void *state);
};

/* stages.c. Ends in NULL. */
extern const struct stage *const stages[];

/* Answers in the server's place; fields can then be added to x->response.head. No stage sees the answer.
 * Returns STAGE_ANSWERED, or a negative errno. */
MUST_USE int exchange_answer(struct exchange *x, unsigned status, const char *content_type, struct slice body,
                             struct error *err);

/* The same, with a 403 that explains x->decision, which the stage has made a denial. */
MUST_USE int exchange_deny(struct exchange *x, struct error *err);

/* After an answer: keeps it back until the client has sent all of its request, which is dropped. */
void exchange_answer_last(struct exchange *x);

/* Ends a STAGE_WAIT, on a later turn of the loop. Not after `finish`. */
void exchange_wake(struct exchange *x);

/* An exchange that waits for its response is dropped when the client goes. This one is carried on. */
void exchange_persist(struct exchange *x);
