/* Entries with `ask: true`: whether a request waits for the user, and the words of the question. */
#include "policy/request/hearing.h"
#include "policy/shortlist.h"

#define SAY(field, ...) text_format(field, sizeof(field), __VA_ARGS__)

/* A question errs as a deny rule does, so that a wider entry beside it is no way round. */
static bool is_asked_about(const struct clause *c, const struct reading *r, const struct act *act)
{
    struct clause wide = *c;

    wide.deny = true;
    return !(c->protocol->is_chore && c->protocol->is_chore(r, act)) &&
           (c->protocol->matches(c, act) || c->protocol->matches(&wide, act));
}

/* Appends what the user would be saying yes to. */
static int list_acts(struct hearing *h, const struct clause *c, struct buf *out, struct error *err)
{
    const struct findings *f;
    struct error fault;
    int watched = clause_watches(c, &h->reading, &fault);

    if (hearing_sort_failure(h, watched, &fault, err) < 0)
        return err->code;
    if (watched <= 0 && watched != -EBADMSG)
        return 0;
    if (hearing_acts(h, c->protocol, &f, err) < 0)
        return err->code;
    if (f->status == -EBADMSG)
        buf_printf(out, "%swhat cannot be read as %s", out->len > 0 ? ", and " : "", c->protocol->title);
    for (size_t i = 0; i < f->acts.len; i++) {
        if (!is_asked_about(c, &h->reading, &f->acts.items[i]))
            continue;
        buf_add_text(out, out->len > 0 ? ", and " : "");
        c->protocol->describe(&f->acts.items[i], out);
    }
    return 0;
}

static int list_asked(struct hearing *h, const struct scope *s, struct buf *out, struct error *err)
{
    for (size_t i = 0; i < s->clauses.len; i++)
        if (list_acts(h, &s->clauses.items[i], out, err) < 0)
            return err->code;
    for (size_t i = 0; out->len == 0 && i < s->routes.len; i++)
        if (route_allows(&s->routes.items[i], &h->reading) || route_denies(&s->routes.items[i], &h->reading))
            route_describe(&h->reading, out);
    return 0;
}

int hearing_ask(struct hearing *h, struct error *err)
{
    const struct net_policy *p = h->view.policy;
    struct decision *d = &h->verdict->decision;
    struct shortlist near = shortlist_for(&p->allow, h->view.target);
    AUTO_BUF what = BUF_INIT(PHRASE_MAX);

    for (const struct net_rule *rule; (rule = shortlist_next(&near));) {
        const struct scope *s =
            rule->ask && (!rule->audit || h->view.audited_too) ? view_scope(&h->view, rule) : NULL;
        size_t before = what.len;
        if (s && list_asked(h, s, &what, err) < 0)
            return err->code;
        if (what.len > before)
            hearing_cite(h, rule, NULL);
    }
    if (what.len == 0 && !what.failure)
        return 0;
    d->allow = false;
    SAY(d->cure, "remove `ask: true` from %.560s", d->rule);
    if (what.failure || !SAY(d->reason, "%s needs the user's yes", buf_text(&what)))
        SAY(d->reason, "it needs the user's yes, but does more than one question can show");
    else
        d->askable = ASK_BY_RULE;
    if (d->askable && net_is_granted(p, d))
        decision_approve(d);
    return 0;
}
