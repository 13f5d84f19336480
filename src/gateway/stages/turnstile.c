#include "gateway/stages/turnstile.h"

#include "gateway/http/transit.h"
#include "gateway/stages/vault.h"

struct turnstile {
    struct gateway *g;
    const struct secret *login;
    struct timer *limit;
    bool asked;               /* the supervisor's answer is awaited */
    TAILQ_HEAD(, turn) queue; /* only the first can have been granted */
    SLIST_ENTRY(turnstile) link;
};

static struct turnstile *find(const struct gateway *g, struct slice name)
{
    struct turnstile *at;

    SLIST_FOREACH(at, &g->vault->turnstiles, link)
    if (slice_is(name, at->login->name))
        return at;
    return NULL;
}

static void ask_for_first(struct turnstile *at)
{
    if (at->asked || TAILQ_EMPTY(&at->queue) || TAILQ_FIRST(&at->queue)->state != TURN_WAITING)
        return;
    at->asked = true;
    gateway_tell(at->g, MSG_LOGIN_LOCK, 0, slice_of(at->login->name));
}

static void give_up(void *owner)
{
    struct turnstile *at = owner;
    struct turn *t = TAILQ_FIRST(&at->queue);

    turn_end(t);
    transit_fail(transit_of(t->x), "the token endpoint did not answer in time");
}

int turn_ask(struct turn *t, struct exchange *x, const struct secret *login, struct error *err)
{
    struct turnstile *at = find(x->g, slice_of(login->name));

    if (!at) {
        at = arena_alloc(x->g->arena, sizeof *at);
        if (!at)
            return error_nomem(err);
        *at = (struct turnstile){ x->g, login };
        if (timer_new(&x->g->loop, give_up, at, &at->limit, err) < 0)
            return err->code;
        TAILQ_INIT(&at->queue);
        SLIST_INSERT_HEAD(&x->g->vault->turnstiles, at, link);
    }
    *t = (struct turn){ TURN_WAITING, .x = x, .at = at };
    TAILQ_INSERT_TAIL(&at->queue, t, link);
    ask_for_first(at);
    return 0;
}

int turn_save(const struct turn *t, struct tokens tokens, struct error *err)
{
    AUTO_BUF body = BUF_INIT(MSG_BODY_MAX);

    tokens.login = slice_of(t->at->login->name);
    tokens_encode(&tokens, &body);
    if (buf_check(&body, err) < 0)
        return error_wrap(err, "the new tokens cannot be saved");
    gateway_tell(t->at->g, MSG_LOGIN_SAVE, 0, buf_slice(&body));
    return 0;
}

static void release(const struct turnstile *at, bool may_be_spent)
{
    timer_cancel(at->limit);
    gateway_tell(at->g, MSG_LOGIN_RELEASE, may_be_spent, slice_of(at->login->name));
}

void turn_end(struct turn *t)
{
    if (t->state == TURN_NONE)
        return;
    if (t->state == TURN_GRANTED)
        release(t->at, transit_of(t->x)->up.delivered && !t->is_refused);
    t->state = TURN_NONE;
    TAILQ_REMOVE(&t->at->queue, t, link);
    ask_for_first(t->at);
}

/* A token that is known already does not become the newest again: then it is the file that is behind. */
static int grant(struct turn *t, const struct tokens *tokens, struct error *err)
{
    const struct secret *login = t->at->login;
    const char *placeholder;

    for (enum token i = 0; i < TOKENS; i++)
        if (tokens->value[i].len > 0 && vault_add(t->at->g, binding_of_login(login, binding_kind_of(i)),
                                                  tokens->value[i], &placeholder, err) < 0)
            return err->code;

    const struct binding *access = vault_newest(t->at->g, login, BINDING_ACCESS);
    t->logged_in = tokens->value[TOKEN_ACCESS].len > 0 || tokens->value[TOKEN_REFRESH].len > 0;
    t->lasts = access && slice_is(tokens->value[TOKEN_ACCESS], access->value) ? tokens->lasts : 0;
    return 0;
}

static int unexpected(struct error *err)
{
    return error_set(err, -EBADMSG, "an answer about a login arrived out of turn");
}

int turnstile_hear(struct gateway *g, struct msg m, struct error *err)
{
    struct tokens tokens = { 0 };
    bool held = m.type == MSG_LOGIN_HELD;

    if (!held && m.type != MSG_LOGIN_FAILED)
        return unexpected(err);
    if (held ? tokens_decode(m.body, &tokens, err) < 0 : !slice_take_counted(&m.body, 1, &tokens.login))
        return unexpected(err);

    struct turnstile *at = g->vault ? find(g, tokens.login) : NULL;
    if (!at || !at->asked)
        return unexpected(err);
    at->asked = false;

    struct turn *t = TAILQ_FIRST(&at->queue);
    if (t) {
        int r = held ? grant(t, &tokens, &t->failure)
                     : error_set(&t->failure, -EBUSY, "%.*s", SLICE_ARGS(m.body));
        t->state = r < 0 ? TURN_FAILED : TURN_GRANTED;
        if (t->state == TURN_GRANTED)
            timer_set(at->limit, TOKENS_TURN_S * 1000);
        exchange_wake(t->x);
    }
    if (held && (!t || t->state != TURN_GRANTED))
        release(at, false);
    return 0;
}

bool turnstiles_are_busy(const struct gateway *g)
{
    const struct turnstile *at;

    for (at = g->vault ? SLIST_FIRST(&g->vault->turnstiles) : NULL; at; at = SLIST_NEXT(at, link))
        if (!TAILQ_EMPTY(&at->queue) && TAILQ_FIRST(&at->queue)->state == TURN_GRANTED)
            return true;
    return false;
}
