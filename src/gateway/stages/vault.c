#include "gateway/stages/vault.h"

#include "base/text.h"

enum { BINDINGS_MAX = 4096, SPELLINGS_MAX = 256 };

static int teach_scrubber(struct scrubber *s, const struct binding *b, struct error *err)
{
    return scrubber_add(s, slice_of(b->value), slice_of(b->placeholder), err);
}

int vault_open(struct gateway *g, struct error *err)
{
    g->vault = arena_alloc(g->arena, sizeof *g->vault);
    if (!g->vault)
        return error_nomem(err);
    for (size_t i = 0; i < SCRUBBERS; i++)
        if (scrubber_new(&g->vault->scrubbers[i], err) < 0)
            return err->code;
    for (size_t i = 0; i < g->bindings.all.len; i++)
        if (teach_scrubber(g->vault->scrubbers[SCRUB_OWN], &g->bindings.all.items[i], err) < 0)
            return err->code;
    return 0;
}

static bool concerns(const struct binding *b, const struct net_target *t)
{
    return binding_reaches(b, t) ||
           (b->kind == BINDING_LOGIN && net_rules_reach(&b->secret->login->endpoint, t));
}

const struct binding *vault_bound(const struct gateway *g, const struct net_target *t)
{
    for (size_t i = 0; i < g->bindings.all.len; i++)
        if (concerns(&g->bindings.all.items[i], t))
            return &g->bindings.all.items[i];
    return NULL;
}

bool vault_inspects(const struct gateway *g, const struct net_target *t)
{
    return vault_bound(g, t) != NULL;
}

/* Anyone can work out a mark, and could write it beside a key of their own. */
static bool is_one_token(struct slice word)
{
    for (size_t i = 0; i < word.len; i++)
        if (!ascii_is_alnum((char)word.ptr[i]) && !slice_has(slice_of("-_./="), word.ptr[i]))
            return false;
    return true;
}

bool vault_stands_for(const struct binding *b, struct slice word)
{
    const char *mark = binding_mark(b);

    return word.len > 0 && (slice_is(word, b->placeholder) ||
                            (mark && slice_contains(word, slice_of(mark)) && is_one_token(word)));
}

const struct binding *vault_newest(const struct gateway *g, const struct secret *login,
                                   enum binding_kind kind)
{
    for (size_t i = g->bindings.all.len; i-- > 0;)
        if (g->bindings.all.items[i].secret == login && g->bindings.all.items[i].kind == kind)
            return &g->bindings.all.items[i];
    return NULL;
}

static int adopt(struct gateway *g, struct binding *b, struct error *err)
{
    struct scrubber *s = g->vault->scrubbers[binding_mark(b) ? SCRUB_OWN : SCRUB_ISSUED];

    b->name = arena_copy(g->arena, slice_of(b->name));
    b->group = arena_copy(g->arena, slice_of(b->group ? b->group : ""));
    return b->name && b->group ? teach_scrubber(s, b, err) : error_nomem(err);
}

int vault_add(struct gateway *g, struct binding how, struct slice value, const char **ret, struct error *err)
{
    size_t before = g->bindings.all.len;

    if (before >= BINDINGS_MAX)
        return error_set(err, -ENOSPC,
                         "this run has been issued %d tokens, which is the limit. Start another",
                         BINDINGS_MAX);
    if (bindings_put(&g->bindings, how, value, ret, err) < 0)
        return err->code;
    if (g->bindings.all.len == before || adopt(g, &g->bindings.all.items[before], err) == 0)
        return 0;
    g->bindings.all.len = before;
    return err->code;
}

/* Past the limit the secret is still scrubbed, but for the few bits that share a digit with its neighbour. */
int vault_add_spelling(struct gateway *g, struct slice sent, struct slice written, struct error *err)
{
    struct vault *v = g->vault;

    if (v->n_spellings == SPELLINGS_MAX || scrubber_knows(v->scrubbers[SCRUB_OWN], sent))
        return 0;
    v->n_spellings++;
    return scrubber_add_exact(v->scrubbers[SCRUB_OWN], sent, written, err);
}

void vault_note_use(const struct binding *b, struct decision *d)
{
    size_t len = strlen(d->secret);

    if (!text_ends(d->secret, b->name))
        TEXT_JOIN(d->secret + len, sizeof d->secret - len, len > 0 ? ", " : "", b->name);
}

/* A login that is only awaited is no secret yet. */
static bool is_awaited(const struct gateway *g, const struct binding *b)
{
    return b->kind == BINDING_LOGIN && b->secret->login->may_be_kept &&
           !vault_newest(g, b->secret, BINDING_ACCESS) && !vault_newest(g, b->secret, BINDING_REFRESH);
}

bool vault_admits_own(const struct gateway *g, const struct net_target *t)
{
    bool has_secret = false;

    for (size_t i = 0; i < g->bindings.all.len; i++) {
        const struct binding *b = &g->bindings.all.items[i];
        if (!concerns(b, t))
            continue;
        if (b->secret && b->secret->own_credentials)
            return true;
        has_secret |= !is_awaited(g, b);
    }
    return !has_secret;
}

void vault_deny_own(const struct gateway *g, const struct net_target *t, const char *where,
                    struct decision *d)
{
    const struct binding *b = vault_bound(g, t);
    char origin[ORIGIN_TEXT_MAX];

    d->allow = false;
    d->secret[0] = '\0';
    text_format(d->rule, sizeof d->rule, "secret %s (%s)", b->name, origin_text(b->origin, origin));
    text_format(d->reason, sizeof d->reason,
                "%s holds a credential of the workload's own, and this host is bound to %s", where, b->name);
    if (b->secret)
        text_format(d->cure, sizeof d->cure,
                    "send the placeholder instead, or add `own_credentials: true` to secrets.%s", b->name);
    else
        text_format(
            d->cure, sizeof d->cure,
            "send the placeholder instead, or bind this host under `secrets` with `own_credentials: true`");
}
