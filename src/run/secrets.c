/* Fetches the policy's secrets, once the plan says what the workload can write, and hands out placeholders.
 */
#include "run/state.h"

#include <stdlib.h>
#include <sys/prctl.h>

#include "policy/secret.h"

static int fetch(const struct secret *s, struct buf *out, struct error *err)
{
    if (s->source != SECRET_ENV || s->login)
        return error_set(err, -ENOTSUP, "only \"from: env\" is supported yet");

    const char *value = getenv(s->key);
    if (!value)
        return error_set(err, -ENOENT, "the variable %s is not set", s->key);
    buf_add_text(out, value);
    return buf_check(out, err);
}

static int bind_secret(struct run *r, const struct secret *s, struct error *err)
{
    struct binding how = { .name = s->name, .hosts = s->hosts, .origin = s->origin, .secret = s };
    AUTO_BUF value = BUF_INIT(BINDING_VALUE_MAX);
    struct arena *a = r->setting->arena;
    const char *placeholder;

    if (fetch(s, &value, err) < 0)
        return error_wrap(err, "cannot fetch the secret %s", s->name);
    if (bindings_put(r->setting->bindings, how, buf_slice(&value), &placeholder, err) < 0)
        return err->code;
    return strings_add(a, &r->plan.env, arena_printf(a, "%s=%s", s->name, placeholder), err);
}

int run_bind_secrets(struct run *r, struct error *err)
{
    const struct policy *p = &r->setting->policy;
    const struct secret *s;

    if (r->setting->bindings->all.len == 0 && p->keys[KEY_SECRETS].len == 0)
        return 0;
    if (prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) < 0)
        return error_sys(err, "cannot keep secrets out of core dumps");
    for (size_t at = 0; (s = policy_next_secret(p, &at));)
        if (bind_secret(r, s, err) < 0)
            return err->code;
    return 0;
}
