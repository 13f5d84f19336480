/* Fetches the policy's secrets, once the plan says what the workload can write, and puts their placeholders
 * in the plan. No error quotes a value, or anything that a source has printed. */
#include "run/state.h"

#include <sys/prctl.h>

#include "proto/scrub.h"
#include "run/credentials/sources.h"

static int bind_variable(struct run *r, const struct host *h, const struct secret *s, struct error *err)
{
    struct binding how = { .name = s->name, .hosts = s->hosts, .origin = s->origin, .secret = s };
    AUTO_BUF fetched = BUF_INIT(BINDING_VALUE_MAX);
    struct arena *a = r->setting->arena;
    const char *placeholder;

    if (source_fetch(h, s, &fetched, err) < 0)
        return err->code;

    struct slice value = slice_trim(buf_slice(&fetched));
    if (secret_check_value(value, err) < 0 ||
        bindings_put(r->setting->bindings, how, value, &placeholder, err) < 0)
        return err->code;

    /* Of two secrets for one variable, the first has it. */
    for (size_t i = 0; i < r->plan.env.len; i++)
        if (text_starts(r->plan.env.items[i], s->variable) &&
            r->plan.env.items[i][strlen(s->variable)] == '=')
            return 0;
    return strings_add(a, &r->plan.env, arena_printf(a, "%s=%s", s->variable, placeholder), err);
}

static int bind_aws_key(struct run *r, const struct host *h, const struct secret *s, struct error *err)
{
    AUTO_BUF fetched = BUF_INIT(FIELDS_BYTES_MAX);

    if (s->source != SECRET_ENV && source_fetch(h, s, &fetched, err) < 0)
        return err->code;
    return run_bind_aws(r, s, buf_slice(&fetched), err);
}

static int bind_secret(struct run *r, const struct host *h, const struct secret *s, struct error *err)
{
    AUTO_BUF source = BUF_INIT(64 * KIB);
    char origin[ORIGIN_TEXT_MAX];

    if ((s->login ? logins_add(&r->logins, h, s, err)
                  : (s->aws_profile ? bind_aws_key : bind_variable)(r, h, s, err)) == 0)
        return 0;
    source_describe(s, &source);
    return error_wrap(err, "cannot fetch the secret %s (%s) from %s", s->name, origin_text(s->origin, origin),
                      buf_text(&source));
}

static int add_secrets(struct scrubber *scrubber, const struct bindings *bindings, struct error *err)
{
    for (size_t i = 0; i < bindings->all.len; i++) {
        const struct binding *b = &bindings->all.items[i];
        if (b->secret && scrubber_add(scrubber, slice_of(b->value), slice_of(b->placeholder), err) < 0)
            return err->code;
    }
    return 0;
}

int run_scrub_secrets(struct run *r, struct slice *text, struct error *err)
{
    AUTO(scrubber) scrubber = NULL;

    if (scrubber_new(&scrubber, err) < 0 || add_secrets(scrubber, r->setting->bindings, err) < 0)
        return err->code;
    return scrub_copy(scrubber, r->setting->bindings->arena, text, err);
}

/* The same value may be on its way in under another name: in a passed variable, or a file that we make. */
static int scrub_plan(struct plan *p, const struct bindings *bindings, struct error *err)
{
    AUTO(scrubber) scrubber = NULL;

    if (scrubber_new(&scrubber, err) < 0 || add_secrets(scrubber, bindings, err) < 0)
        return err->code;
    for (size_t i = 0; i < p->env.len; i++) {
        struct slice pair = slice_of(p->env.items[i]);
        if (scrub_copy(scrubber, bindings->arena, &pair, err) < 0)
            return err->code;
        p->env.items[i] = (const char *)pair.ptr;
    }
    for (size_t i = 0; i < p->files.len; i++)
        if (scrub_copy(scrubber, bindings->arena, &p->files.items[i].content, err) < 0)
            return err->code;
    return 0;
}

int run_bind_secrets(struct run *r, struct error *err)
{
    const struct policy *p = &r->setting->policy;
    struct host h = { r->setting, &r->plan };
    const struct secret *s;

    if (r->setting->bindings->all.len == 0 && p->keys[KEY_SECRETS].len == 0)
        return 0;
    if (prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) < 0)
        return error_sys(err, "cannot keep secrets out of core dumps");
    if (p->keys[KEY_SECRETS].len == 0)
        return 0;

    r->logins = (struct logins){ r->setting, &r->gateway.channel, &r->record };
    for (size_t at = 0; (s = policy_next_secret(p, &at));)
        if (bind_secret(r, &h, s, err) < 0)
            return err->code;
    return logins_show(&r->logins, &h, err) < 0 ? err->code : scrub_plan(&r->plan, r->setting->bindings, err);
}
