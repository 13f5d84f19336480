#include "gateway/approval.h"

#include <poll.h>
#include <stdlib.h>

#include "gateway/connection.h"
#include "gateway/rules.h"

enum { WAITERS_MAX = 1024, KEPT_YES_MS = 60000 };

static struct ticket {
    bool asked;
    uint64_t yes_until; /* once it is answered, if nobody could use the yes */
    struct decision denial;
    struct program asker; /* the first */
    TAILQ_HEAD(, waiter) waiters;
} tickets[TICKETS];
static size_t n_waiters;

static void ask(const struct gateway *g, struct ticket *t)
{
    AUTO_BUF body = BUF_INIT(MSG_BODY_MAX);

    buf_add_uint(&body, 1, t->denial.askable);
    decision_encode(&t->denial, &body);
    buf_add_text(&body, t->asker.names);
    gateway_tell(g, MSG_ASK, (uint32_t)(t - tickets), buf_slice(&body));
    t->asked = true;
}

/* The one in use for this question, or else a free one, or NULL. */
static struct ticket *find_ticket(const struct decision *d, uint64_t now)
{
    struct ticket *spare = NULL;

    for (struct ticket *t = tickets; t < tickets + TICKETS; t++) {
        if (!t->asked && t->yes_until <= now)
            spare = spare ? spare : t;
        else if (text_is(t->denial.target, d->target) && text_is(t->denial.reason, d->reason))
            return t;
    }
    return spare;
}

bool approval_seek(struct gateway *g, const struct program *asker, struct decision *d, struct waiter *w)
{
    uint64_t now = uv_now(&g->loop);
    struct ticket *t = find_ticket(d, now);

    if (t && t->yes_until > now) {
        t->yes_until = 0;
        decision_approve(d);
        return false;
    }
    if (!t || n_waiters == WAITERS_MAX || g->finishing) {
        decision_refuse(d, g->finishing ? "the run has ended" : "too many questions are waiting");
        return false;
    }
    if (!t->asked) {
        t->denial = *d;
        t->asker = *asker;
        TAILQ_INIT(&t->waiters);
        ask(g, t);
    }
    w->ticket = t;
    TAILQ_INSERT_TAIL(&t->waiters, w, link);
    n_waiters++;
    return true;
}

void approval_leave(struct waiter *w)
{
    if (!w->ticket)
        return;
    TAILQ_REMOVE(&w->ticket->waiters, w, link);
    w->ticket = NULL;
    n_waiters--;
}

/* A program may open several connections for one job, so they share a "once". Requests differ in what the
 * question does not show, so each needs a yes of its own. */
static void settle(struct gateway *g, struct ticket *t, enum verdict verdict, const char *refusal)
{
    bool single = verdict == VERDICT_ONCE && text_is(t->denial.kind, "request"), used = false;

    t->asked = false;
    for (struct waiter *w; !(single && used) && (w = TAILQ_FIRST(&t->waiters));) {
        bool yes = verdict != VERDICT_NO && !w->has_left(w->owner);

        approval_leave(w);
        used |= yes;
        w->resume(w->owner, yes ? NULL : verdict == VERDICT_NO ? refusal : "the client had given up");
    }
    if (!TAILQ_EMPTY(&t->waiters))
        ask(g, t);
    else if (verdict == VERDICT_ONCE && !used)
        t->yes_until = uv_now(&g->loop) + KEPT_YES_MS;
}

int approvals_hear(struct gateway *g, struct msg m, struct error *err)
{
    char refusal[200];
    uint32_t verdict;

    if (m.number >= TICKETS || !tickets[m.number].asked || !slice_take_uint(&m.body, 1, &verdict) ||
        verdict > VERDICT_LASTING)
        return error_set(err, -EBADMSG, "an answer arrived out of turn");
    text_format(refusal, sizeof refusal, "%.*s", SLICE_ARGS(m.body));
    settle(g, &tickets[m.number], verdict, refusal);
    return 0;
}

void approvals_close(struct gateway *g)
{
    for (struct ticket *t = tickets; n_waiters > 0 && t < tickets + TICKETS; t++)
        if (t->asked)
            settle(g, t, VERDICT_NO, "the run ended before anybody answered");
}

struct held {
    struct waiter waiter;
    struct gateway *g;
    struct net_target target;
    int fd;
};

/* A client that has closed its side may still want its bytes delivered, as `nc -N` does. But TLS and HTTP
 * clients close only to give up, and their retry must not be the request's second copy. */
static bool client_has_left(void *owner)
{
    const struct held *h = owner;
    enum { TLS_HANDSHAKE = 0x16 };
    uint8_t first[4 * KIB];

    if (poll(&(struct pollfd){ h->fd, POLLRDHUP }, 1, 0) <= 0)
        return false;
    ssize_t n = recv(h->fd, first, sizeof first, MSG_PEEK);
    return n <= 0 || first[0] == TLS_HANDSHAKE ||
           slice_contains(slice_from(first, (size_t)n), slice_of(" HTTP/"));
}

/* The policy may have changed meanwhile, and then it decides. */
static void resume_connection(void *owner, const char *refusal)
{
    struct held *h = owner;
    struct decision d;

    h->target.approved = !refusal;
    bool refused = refusal && (net_decide(&h->g->policy, &h->target, &d) ? client_has_left(h) : d.askable);
    if (refused && d.allow)
        net_deny(&h->target, "the client had given up", &d);
    else if (refused)
        decision_refuse(&d, refusal);
    connection_resume(h->g, h->fd, &h->target, refused ? &d : NULL);
    free(h);
}

bool approval_hold_connection(struct gateway *g, int fd, const struct net_target *target)
{
    struct net_target t = *target;
    struct decision d;

    if (net_decide(&g->policy, &t, &d) || !d.askable)
        return false;
    t.address_is_own = t.has_address && addr_is_own(&t.address);
    if (t.address_is_own && (net_decide(&g->policy, &t, &d) || !d.askable))
        return false;

    struct held *h = malloc(sizeof *h);
    if (!h)
        return false;
    *h = (struct held){ { client_has_left, resume_connection, h }, g, t, fd };
    if (rules_would_admit(g, &t, &d) && approval_seek(g, &t.program, &d, &h->waiter))
        return true;
    t.approved = d.allow;
    connection_resume(g, fd, &t, d.allow ? NULL : &d);
    free(h);
    return true;
}
