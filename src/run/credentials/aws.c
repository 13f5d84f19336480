/* An AWS key as a secret: finds its parts in what was fetched, and gives the workload their placeholders. */
#include "run/state.h"

#include <stdlib.h>

#include "policy/secret.h"
#include "proto/fields.h"

static const struct part {
    enum binding_kind kind;
    const char *variable;
    const char *ini, *json; /* in a credentials file, and in what a credential_process prints */
} parts[] = {
    { BINDING_AWS_KEY_ID, "AWS_ACCESS_KEY_ID", "aws_access_key_id", "AccessKeyId" },
    { BINDING_AWS_SECRET, "AWS_SECRET_ACCESS_KEY", "aws_secret_access_key", "SecretAccessKey" },
    { BINDING_AWS_SESSION, "AWS_SESSION_TOKEN", "aws_session_token", "SessionToken" },
};

/* `fields` is NULL for the environment. */
static int bind_part(struct run *r, const struct secret *s, const struct fields *fields, const struct part *p,
                     struct error *err)
{
    struct arena *a = r->setting->arena;
    struct binding how = { s->name, .hosts = s->hosts, .origin = s->origin, p->kind, s->name, s };
    const char *name = !fields                         ? p->variable
                       : fields->format == FIELDS_JSON ? p->json
                                                       : arena_printf(a, "%s.%s", s->aws_profile, p->ini);
    const char *placeholder;

    if (!name)
        return error_nomem(err);

    const struct field *found = fields ? fields_find(fields, name) : NULL;
    const char *value = !fields ? getenv(name) : found ? found->value : NULL;
    if (!value || !*value)
        return p->kind == BINDING_AWS_SESSION ? 0 : error_set(err, -ENOENT, "%s is not set", name);
    if (strlen(value) > BINDING_VALUE_MAX)
        return error_set(err, -EMSGSIZE, "%s is longer than %d bytes", name, BINDING_VALUE_MAX);
    if (secret_check_value(slice_of(value), err) < 0)
        return error_wrap(err, "%s", name);
    if (bindings_put(r->setting->bindings, how, slice_of(value), &placeholder, err) < 0)
        return err->code;
    return strings_add(a, &r->plan.env, arena_printf(a, "%s=%s", p->variable, placeholder), err);
}

int run_bind_aws(struct run *r, const struct secret *s, struct slice fetched, struct error *err)
{
    struct slice start = slice_trim(fetched);
    enum fields_format format = slice_skip(&start, "{") ? FIELDS_JSON : FIELDS_INI;
    struct fields fields;
    bool from_env = s->source == SECRET_ENV;

    if (!from_env && fields_parse(r->setting->arena, format, fetched, &fields, err) < 0)
        return err->code;
    for (size_t i = 0; i < COUNT(parts); i++)
        if (bind_part(r, s, from_env ? NULL : &fields, &parts[i], err) < 0)
            return err->code;
    return 0;
}
