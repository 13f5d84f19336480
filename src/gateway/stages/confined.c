#include "gateway/stages/confined.h"

#include "base/digest.h"
#include "gateway/stages/vault.h"
#include "policy/request/glob.h"
#include "proto/form.h"

enum { REMEMBERED_MAX = 4096, REPLY_MAX = 2 * 1024 * 1024 };

struct remembered {
    struct {
        const struct secret *secret;
        struct digest digest;
    } ring[REMEMBERED_MAX];
    size_t count;
};

struct asker {
    const struct remembered *all;
    const struct secret *secret;
};

static bool is_confined(const struct binding *b, const struct net_target *t)
{
    return b->secret && b->secret->only && binding_reaches(b, t);
}

bool confined_inspects(const struct gateway *g, const struct net_target *t)
{
    for (size_t i = 0; i < g->bindings.all.len; i++)
        if (is_confined(&g->bindings.all.items[i], t))
            return true;
    return false;
}

static bool is_remembered(const void *context, struct slice id)
{
    const struct asker *a = context;
    struct digest d = digest_of(id);

    for (size_t i = 0; a->all && i < a->all->count && i < REMEMBERED_MAX; i++)
        if (a->all->ring[i].secret == a->secret && text_is(a->all->ring[i].digest.hex, d.hex))
            return true;
    return false;
}

bool confined_withholds(const struct exchange *x, const struct binding *b)
{
    return b->secret && b->secret->only && !strings_have(&x->entitled, b->secret->name);
}

int confined_entitle(struct exchange *x, const struct net_request *q, struct error *err)
{
    x->entitled = (struct strings){ 0 };
    for (size_t i = 0; i < x->g->bindings.all.len; i++) {
        const struct binding *b = &x->g->bindings.all.items[i];
        struct asker asker = { x->g->vault->remembered, b->secret };
        struct net_request asked = *q;
        struct request_verdict v;

        if (!is_confined(b, x->target) || !net_rules_reach(&b->secret->only->allow, x->target))
            continue;
        asked.is_remembered = is_remembered;
        asked.context = &asker;
        if (request_decide(b->secret->only, &asked, &v, err) < 0)
            return err->code;
        if (!v.decision.allow)
            continue;
        if (strings_add(x->arena, &x->entitled, b->secret->name, err) < 0)
            return err->code;
        if (v.allowed_as == DIALECT_GRAPHQL && b->secret->remember.len > 0)
            x->remembering = b->secret;
    }
    return 0;
}

static void report_refusal(const struct exchange *x)
{
    struct decision d = x->decision;
    char origin[ORIGIN_TEXT_MAX];

    d.allow = d.audited = false;
    text_format(d.rule, sizeof d.rule, "secret %s: only (%s)", x->withheld->name,
                origin_text(x->withheld->origin, origin));
    text_format(d.reason, sizeof d.reason,
                "the secret %s is not for this request, and without it the server said %u", x->withheld->name,
                x->response.head.status);
    text_format(d.cure, sizeof d.cure,
                "for another repository, --repo HOST/OWNER/NAME; or add it to secrets.%s.only",
                x->withheld->name);
    gateway_report(x->g, &d);
}

static int response(struct exchange *x, void *state, struct error *err)
{
    unsigned status = x->response.head.status;
    struct buf *reply = state;

    (void)err;
    if (x->withheld && (status == 401 || status == 403 || status == 404))
        report_refusal(x);
    if (x->remembering && x->secure && status == 200)
        reply->max = REPLY_MAX;
    return STAGE_PASS;
}

static bool is_wanted(const struct secret *s, const struct field *f)
{
    char path[FIELD_NAME_MAX + 1];

    text_format(path, sizeof path, "%s", f->name);
    for (char *dot = strchr(path, '.'); dot; dot = strchr(dot, '.'))
        *dot = '/';
    return globs_match(&s->remember, slice_of(path), GLOB_PLAIN);
}

/* A reply that is too long or malformed leaves nothing to remember. */
static int filter_response(struct exchange *x, void *state, struct slice *data, bool last, struct error *err)
{
    struct vault *v = x->g->vault;
    struct buf *reply = state;
    struct error malformed;
    struct form form;

    if (reply->max == 0)
        return 0;
    buf_add(reply, *data);
    if (!last || reply->failure || form_parse(x->arena, FORM_JSON, buf_slice(reply), &form, &malformed) < 0)
        return 0;
    if (!v->remembered && !(v->remembered = arena_alloc(x->g->arena, sizeof *v->remembered)))
        return error_nomem(err);
    for (size_t i = 0; i < form.fields.all.len; i++) {
        const struct field *f = &form.fields.all.items[i];
        if (!f->quote || !is_wanted(x->remembering, f))
            continue;
        size_t slot = v->remembered->count++ % REMEMBERED_MAX;
        v->remembered->ring[slot].secret = x->remembering;
        v->remembered->ring[slot].digest = digest_of(slice_of(f->value));
    }
    return 0;
}

static void finish(struct exchange *x, void *state)
{
    (void)x;
    buf_free(state);
}

const struct stage stage_confined = {
    .inspects = confined_inspects,
    .state_size = sizeof(struct buf),
    .response = response,
    .filter_response = filter_response,
    .finish = finish,
};
