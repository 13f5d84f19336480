/* Keeps the sources of the policy's secrets out of the sandbox. It fetches none of them. */
#include "sandbox/draft.h"

#include "policy/secret.h"

static void unset(struct strings *env, const char *name)
{
    size_t kept = 0;

    for (size_t i = 0; i < env->len; i++) {
        struct slice pair = slice_of(env->items[i]);
        if (!slice_skip(&pair, name) || !slice_skip(&pair, "="))
            env->items[kept++] = env->items[i];
    }
    env->len = kept;
}

int draft_secrets(struct draft *d, struct error *err)
{
    const struct secret *s;

    (void)err;
    for (size_t at = 0; (s = policy_next_secret(d->request->policy, &at));)
        if (!s->login)
            unset(&d->plan.env, s->name);
    return 0;
}
