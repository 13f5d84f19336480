/* asking: the questions that wait for the user. No I/O, and nothing here blocks.
 *
 * Whoever can put a question to the user attends, and answers it by its id.
 *
 * Trust:     the workload chooses what is asked, and how often. It must never reach asking_answer.
 * Invariant: every ask that was accepted is answered exactly once, and anything but the user's yes is a no.
 */
#pragma once

#include "base/buf.h"
#include "proto/questions.h"

/* "No" is always on offer. */
enum { OFFER_ONCE = 1 << ANSWER_ONCE, OFFER_RUN = 1 << ANSWER_RUN, OFFER_ALWAYS = 1 << ANSWER_ALWAYS };

enum { ASKING_QUESTIONS = 16, ASKING_WAITERS = 512, ASKING_SECONDS = 60, ASKING_TEXT_MAX = 1000 };

struct ask {
    const char *title;   /* paddock's words: "Open this page in your browser?" */
    const char *subject; /* anyone's text */
    const char *detail;  /* likewise; may be NULL */
    const char *key;     /* asks with the same key are one question, and share its answer */
    unsigned offers;
    unsigned seconds; /* until it is a no */

    /* `reason` is for a no, as a phrase: "the user said no". It may ask again. */
    void (*answered)(void *owner, uint64_t cookie, enum answer answer, const char *reason);
    void *owner;
    uint64_t cookie;

    const char *kind; /* for a program to go by: "connect", "request" or "open". It must last */
};

/* A question that waits. Its texts are printable ASCII, and say so where they were cut. */
struct query {
    uint32_t id; /* never 0, and not used again */
    char title[100], subject[ASKING_TEXT_MAX], detail[ASKING_TEXT_MAX];
    unsigned offers;
    int64_t deadline; /* by clock_ms */
    unsigned asks;    /* how many have been merged */
    const char *kind;
};

/* A zeroed one is ready. */
struct asking {
    unsigned attendants; /* count yourself in and out. With none, every ask is refused */

    /* Optional: called when a question has come or gone. */
    void (*changed)(void *owner);
    void *owner;

    /* Private. */
    struct pending *waiting[ASKING_QUESTIONS];
    size_t n_waiting;
    uint32_t last_id;
    struct {
        char key[65];
        int64_t until;
    } refused[ASKING_QUESTIONS];
    size_t n_refused;
};

enum { ASKING_MERGED = 1 };

/* Returns 0 for a new question, or ASKING_MERGED. The callback comes later, and only after those. A failure
 * is a no, with the reason as its text: -ENXIO: nobody attends. -EBUSY: too many wait. -EACCES: the user has
 * just refused the same. */
MUST_USE int asking_ask(struct asking *a, const struct ask *ask, struct error *err);

/* The n-th oldest, or NULL. It lasts until it is answered. */
const struct query *asking_at(const struct asking *a, size_t n);

/* -ENOENT: it waits no longer. -EINVAL: that answer is not on offer. */
MUST_USE int asking_answer(struct asking *a, uint32_t id, enum answer answer, struct error *err);

/* For a question that has become idle. It is a no, but is not remembered as the user's. */
void asking_withdraw(struct asking *a, uint32_t id, const char *reason);

/* Refuses what is overdue. Returns the milliseconds until the next deadline, or -1. */
int asking_expire(struct asking *a);

/* Refuses all that waits. */
void asking_close(struct asking *a);
