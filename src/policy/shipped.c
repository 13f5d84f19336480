#include "policy/shipped.h"

#include "base/text.h"
#include "policy/shipped_rows.h"

const struct shipped shipped_profiles[] = { SHIPPED_ROWS{ NULL } };

const struct shipped *shipped_named(const char *name)
{
    for (const struct shipped *s = shipped_profiles; s->name; s++)
        if (text_is(s->name, name))
            return s;
    return NULL;
}

const struct shipped *shipped_for_command(const char *command)
{
    for (const struct shipped *s = shipped_profiles; *command && s->name; s++)
        if (text_is(s->command, command))
            return s;
    return NULL;
}

const struct shipped *shipped_as_file(const char *file)
{
    for (const struct shipped *s = shipped_profiles; s->name; s++)
        if (text_is(s->file, file))
            return s;
    return NULL;
}

bool shipped_only_adds(const char *name)
{
    const struct shipped *s = shipped_named(name);

    return s && !*s->command;
}

static bool is_in_use(const struct net_policy *p, const struct shipped *s)
{
    for (size_t i = 0; i < p->allow.len; i++)
        if (p->allow.items[i].origin.file && text_is(p->allow.items[i].origin.file, s->file))
            return true;
    return false;
}

void shipped_suggest(const struct net_policy *p, const struct net_target *t, struct decision *d)
{
    char otherwise[sizeof d->cure];

    for (const struct shipped *s = shipped_profiles; *t->name && s->name; s++) {
        if (!text_among(t->name, s->hosts) || (t->port != 443 && t->port != 22) || is_in_use(p, s))
            continue;
        memcpy(otherwise, d->cure, sizeof otherwise);
        if (!TEXT_JOIN(d->cure, sizeof d->cure, "--profile ", s->name,
                       ", or without your token: ", otherwise))
            TEXT_JOIN(d->cure, sizeof d->cure, "--profile ", s->name);
        return;
    }
}
