#include "gateway/http/pool.h"

#include <stdlib.h>

#include "base/text.h"

enum { SITES_KEPT = 256, DIALS_MAX = 32 };

void pool_withdraw(struct transit *t)
{
    if (!t->site)
        return;
    TAILQ_REMOVE(&t->site->line, t, in_line);
    MOVE(t->site)->n_waiting--;
}

/* While the server answers on other connections, a failure ends one request. Otherwise it ends all that
 * have no attempt of their own left. */
void site_fail(struct site *s, unsigned status, const struct decision *denial, const char *cause)
{
    size_t most = s->n_serving > 0 ? 1 : SIZE_MAX;

    for (; most > 0 && s->n_waiting > s->n_dialling; most--) {
        struct transit *t = TAILQ_FIRST(&s->line);

        pool_withdraw(t);
        if (denial)
            transit_end_with(t, status, denial);
        else
            transit_fail(t, cause);
    }
    task_wake(&s->task);
}

void site_dispatch(struct site *s)
{
    for (struct back *b; s->n_waiting > 0 && (b = TAILQ_FIRST(&s->with_room));)
        back_offer(b, TAILQ_FIRST(&s->line));
    if (s->n_waiting > 0)
        task_wake(&s->task);
}

static void run(void *owner)
{
    struct site *s = owner;
    struct error err;

    site_dispatch(s);
    task_cancel(&s->task);
    /* Until it is known that the server takes one request at a time, one connection may do for all. Even
     * then, a burst is better served by the first few connections than by one for each request. */
    while (s->n_dialling < s->n_waiting && s->n_dialling < (s->one_by_one ? DIALS_MAX : 1))
        if (back_add(s, &err) < 0)
            site_fail(s, 0, NULL, err.text);
}

static void forget_oldest(struct inspection *all)
{
    struct site *s = TAILQ_LAST(&all->sites, sites);

    while (s && (s->n_backs > 0 || s->n_waiting > 0))
        s = TAILQ_PREV(s, sites, link);
    if (!s)
        return;
    TAILQ_REMOVE(&all->sites, s, link);
    all->n_sites--;
    task_cancel(&s->task);
    SSL_SESSION_free(s->session);
    free(s);
}

static enum speech speech_for(const struct transit *t)
{
    if (t->route.prior_knowledge)
        return SPEAK_HTTP2;
    return t->x.websocket ? SPEAK_HTTP1 : SPEAK_EITHER;
}

/* Returns it out of the list, or NULL. */
static struct site *take_site(const struct exchange *x, enum speech speech)
{
    struct inspection *all = &x->g->inspection;
    struct site *s;

    for (s = TAILQ_FIRST(&all->sites); s; s = TAILQ_NEXT(s, link))
        if (net_target_equal(&s->target, x->target) && s->secure == x->secure && s->speech == speech &&
            text_is(s->target.program.names, x->target->program.names)) {
            TAILQ_REMOVE(&all->sites, s, link);
            return s;
        }
    if (all->n_sites >= SITES_KEPT)
        forget_oldest(all);
    if (!(s = malloc(sizeof *s)))
        return NULL;
    *s = (struct site){ .g = x->g,
                        .task = { &all->tasks, run, s },
                        .target = *x->target,
                        .secure = x->secure,
                        .speech = speech,
                        .one_by_one = speech == SPEAK_HTTP1 || (speech == SPEAK_EITHER && !x->secure) };
    TAILQ_INIT(&s->line);
    TAILQ_INIT(&s->with_room);
    all->n_sites++;
    return s;
}

void pool_submit(struct transit *t)
{
    struct site *s = take_site(&t->x, speech_for(t));

    if (!s) {
        transit_fail(t, "out of memory");
        return;
    }
    s->target.approved |= t->x.target->approved; /* each front has had to be allowed for itself */
    TAILQ_INSERT_HEAD(&t->x.g->inspection.sites, s, link);
    TAILQ_INSERT_TAIL(&s->line, t, in_line);
    t->site = s;
    s->n_waiting++;
    task_wake(&s->task);
}
