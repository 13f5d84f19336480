#include "run/console/asking.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/digest.h"

enum { REFUSED_MS = 30 * 1000 }; /* for which a program's retries do not ask again */

struct pending {
    struct query query;
    struct digest key;
    struct waiter {
        void (*answered)(void *owner, uint64_t cookie, enum answer answer, const char *reason);
        void *owner;
        uint64_t cookie;
    } waiters[ASKING_WAITERS];
};

/* Only ASCII: other letters can pass for it, and to some terminals their bytes are controls. */
static void spell(const char *text, char *out, size_t size)
{
    enum { RESERVE = 40 };
    size_t len = 0;

    for (out[0] = '\0'; *text && len + RESERVE < size; text++, len += strlen(out + len)) {
        uint8_t c = (uint8_t)*text;
        text_format(out + len, size - len, c >= ' ' && c < 0x7f ? "%c" : "\\x%02x", c);
    }
    if (*text)
        text_format(out + len, size - len, " [and %zu more bytes]", strlen(text));
}

static void announce(const struct asking *a)
{
    if (a->changed)
        a->changed(a->owner);
}

static int join(struct pending *p, const struct ask *ask, struct error *err)
{
    if (p->query.asks == ASKING_WAITERS)
        return error_set(err, -EBUSY, "too many are waiting for the same answer");
    p->waiters[p->query.asks++] = (struct waiter){ ask->answered, ask->owner, ask->cookie };
    return ASKING_MERGED;
}

int asking_ask(struct asking *a, const struct ask *ask, struct error *err)
{
    struct digest key = digest_of(slice_of(ask->key));
    int64_t now = clock_ms();

    if (a->attendants == 0)
        return error_set(err, -ENXIO, "there is nobody to ask");
    for (size_t i = 0; i < COUNT(a->refused); i++)
        if (a->refused[i].until > now && text_is(a->refused[i].key, key.hex))
            return error_set(err, -EACCES, "the user has just said no");
    for (size_t i = 0; i < a->n_waiting; i++)
        if (text_is(a->waiting[i]->key.hex, key.hex))
            return join(a->waiting[i], ask, err);
    if (a->n_waiting == ASKING_QUESTIONS)
        return error_set(err, -EBUSY, "too many questions are waiting");

    struct pending *p = calloc(1, sizeof *p);
    if (!p)
        return error_nomem(err);
    p->key = key;
    p->query = (struct query){
        .id = ++a->last_id, .offers = ask->offers, .deadline = now + (int64_t)ask->seconds * 1000, .asks = 1
    };
    p->query.kind = ask->kind ? ask->kind : "";
    p->waiters[0] = (struct waiter){ ask->answered, ask->owner, ask->cookie };
    spell(ask->title, p->query.title, sizeof p->query.title);
    spell(ask->subject, p->query.subject, sizeof p->query.subject);
    spell(ask->detail ? ask->detail : "", p->query.detail, sizeof p->query.detail);
    a->waiting[a->n_waiting++] = p;
    announce(a);
    return 0;
}

const struct query *asking_at(const struct asking *a, size_t n)
{
    return n < a->n_waiting ? &a->waiting[n]->query : NULL;
}

/* It leaves the queue first, since a callback may ask again. */
static void settle(struct asking *a, size_t n, enum answer answer, const char *reason)
{
    struct pending *p = a->waiting[n];

    for (a->n_waiting--; n < a->n_waiting; n++)
        a->waiting[n] = a->waiting[n + 1];
    for (size_t i = 0; i < p->query.asks; i++)
        p->waiters[i].answered(p->waiters[i].owner, p->waiters[i].cookie, answer, reason);
    free(p);
    announce(a);
}

int asking_answer(struct asking *a, uint32_t id, enum answer answer, struct error *err)
{
    size_t n = 0;

    while (n < a->n_waiting && a->waiting[n]->query.id != id)
        n++;
    if (n == a->n_waiting)
        return error_set(err, -ENOENT, "that question waits no longer");
    if (answer > ANSWER_ALWAYS || (answer != ANSWER_NO && !(a->waiting[n]->query.offers >> answer & 1)))
        return error_set(err, -EINVAL, "that answer is not on offer");
    if (answer == ANSWER_NO) {
        size_t slot = a->n_refused++ % COUNT(a->refused);
        text_format(a->refused[slot].key, sizeof a->refused[slot].key, "%s", a->waiting[n]->key.hex);
        a->refused[slot].until = clock_ms() + REFUSED_MS;
    }
    settle(a, n, answer, answer == ANSWER_NO ? "the user said no" : "");
    return 0;
}

void asking_withdraw(struct asking *a, uint32_t id, const char *reason)
{
    for (size_t n = a->n_waiting; n-- > 0;)
        if (a->waiting[n]->query.id == id)
            settle(a, n, ANSWER_NO, reason);
}

int asking_expire(struct asking *a)
{
    int64_t now = a->n_waiting > 0 ? clock_ms() : 0, next = -1;

    for (size_t n = a->n_waiting; n-- > 0;)
        if (a->waiting[n]->query.deadline <= now)
            settle(a, n, ANSWER_NO, "nobody answered in time");
    for (size_t n = 0; n < a->n_waiting; n++)
        if (next < 0 || a->waiting[n]->query.deadline - now < next)
            next = a->waiting[n]->query.deadline - now;
    return (int)next;
}

void asking_close(struct asking *a)
{
    a->attendants = 0;
    while (a->n_waiting > 0)
        settle(a, 0, ANSWER_NO, "the run ended before anybody answered");
}
