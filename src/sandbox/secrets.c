/* Keeps the sources of the policy's secrets out of the sandbox. It fetches none of them. */
#include "sandbox/covers.h"

#include <stdlib.h>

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

/* A file that is masked already stays so: the supervisor takes the value out of the copy. */
static int hide_source(struct draft *d, const struct secret *s, struct error *err)
{
    const struct request *r = d->request;
    const char *path = path_expand(d->arena, s->file, r->workspace->root, r->places->home);
    struct resolved file;

    if (path_resolve(d->arena, path, &file, err) < 0)
        return err->code;
    if (draft_has_stand_in(d, file.path))
        return 0;
    return cover_through_links(d, COVER_HIDE, path,
                               arena_printf(d->arena, "the source of the secret %s", s->name), err);
}

static int prepare_aws(struct draft *d, const struct secret *s, const struct secret *earlier,
                       struct error *err)
{
    static const char *const parts[] = { "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
                                         "AWS_SECURITY_TOKEN" };
    static const char *const settings[] = { "AWS_REGION", "AWS_DEFAULT_REGION" };

    if (earlier)
        return node_fault(s->node, err,
                          "%s and %s are both AWS keys, and would set the same variables. Keep one",
                          earlier->name, s->name);
    for (size_t i = 0; i < COUNT(parts); i++)
        unset(&d->plan.env, parts[i]);
    for (size_t i = 0; i < COUNT(settings); i++)
        if (getenv(settings[i]) && !draft_getenv(d, settings[i]) &&
            draft_setenv(d, settings[i], getenv(settings[i]), err) < 0)
            return err->code;
    return 0;
}

int cover_secrets(struct draft *d, struct error *err)
{
    const struct secret *s, *aws = NULL;

    for (size_t at = 0; (s = policy_next_secret(d->request->policy, &at));) {
        const struct origin *forced =
            s->variable ? managed_forces_name(d->plan.managed, KEY_SET, s->variable) : NULL;

        if (forced)
            return managed_refuse(forced, err, "the secret %s in the variable %s", s->name, s->variable);
        if (s->aws_profile && prepare_aws(d, s, aws, err) < 0)
            return err->code;
        if (s->aws_profile)
            aws = s;
        else if (!s->login)
            unset(&d->plan.env, s->variable);
        if (s->source == SECRET_FILE && hide_source(d, s, err) < 0)
            return err->code;
    }
    return 0;
}
