/* Whether one thing is beneath every ceiling. No I/O. */
#include "policy/managed/managed.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/checks.h"
#include "policy/desktop.h"
#include "proto/decision.h"

static bool holds(const struct bound *b, const char *path)
{
    for (size_t i = 0; i < b->paths.len; i++)
        if (path_within(path, b->paths.items[i]))
            return true;
    return false;
}

const struct origin *managed_forbids_path(const struct managed *m, enum key key, const char *path)
{
    for (size_t i = 0; m && i < m->ceilings.len; i++) {
        const struct bound *b = m->ceilings.items[i].bounds;
        if (b[key].origin.file && !holds(&b[key], path) && !(key == KEY_READ && holds(&b[KEY_WRITE], path)))
            return &b[key].origin;
    }
    return NULL;
}

const struct origin *managed_forbids_workspace(const struct managed *m, const char *path)
{
    for (size_t i = 0; m && i < m->ceilings.len; i++) {
        const struct bound *b = &m->ceilings.items[i].workspaces;
        if (b->origin.file && !holds(b, path))
            return &b->origin;
    }
    return NULL;
}

const struct origin *managed_forbids_variable(const struct managed *m, const char *name)
{
    for (size_t i = 0; m && i < m->ceilings.len; i++) {
        const struct ceiling *c = &m->ceilings.items[i];
        bool listed = !c->bounds[KEY_PASS].origin.file;
        for (size_t k = 0; !listed && k < c->policy.keys[KEY_PASS].len; k++)
            listed = fnmatch(c->policy.keys[KEY_PASS].items[k].text, name, 0) == 0;
        if (!listed)
            return &c->bounds[KEY_PASS].origin;
    }
    return NULL;
}

const struct origin *managed_forces_name(const struct managed *m, enum key key, const char *name)
{
    for (size_t i = 0; m && i < m->ceilings.len; i++) {
        const struct entry *forced = named_find(&m->ceilings.items[i].policy, key, slice_of(name));
        if (forced)
            return &forced->origin;
    }
    return NULL;
}

const struct origin *managed_forbids_page(const struct managed *m, const struct page *page)
{
    for (size_t i = 0; m && i < m->ceilings.len; i++) {
        const struct ceiling *c = &m->ceilings.items[i];
        if (c->bounds[KEY_OPEN].origin.file &&
            (!desktop_lists(&c->policy, page) || desktop_leads_elsewhere(&c->policy, page)))
            return &c->bounds[KEY_OPEN].origin;
    }
    return NULL;
}

/* A permissive run reaches any public host, and reads most of the home. */
static const struct origin *excludes_permissive(const struct ceiling *c)
{
    if (c->policy.keys[KEY_PRESET].len > 0 && policy_choice(&c->policy, KEY_PRESET)->number < NET_OPEN)
        return &policy_choice(&c->policy, KEY_PRESET)->origin;
    return c->bounds[KEY_READ].origin.file ? &c->bounds[KEY_READ].origin : NULL;
}

const struct origin *managed_forbids(const struct managed *m, enum managed_own_key key)
{
    for (size_t i = 0; m && i < m->ceilings.len; i++) {
        const struct ceiling *c = &m->ceilings.items[i];
        if (c->own[key].len > 0 && !c->own[key].items[0].number)
            return &c->own[key].items[0].origin;
        if (key == OWN_PERMISSIVE && excludes_permissive(c))
            return excludes_permissive(c);
    }
    return NULL;
}

int managed_refuse(const struct origin *by, struct error *err, const char *what, ...)
{
    AUTO_BUF text = BUF_INIT(MIB);
    va_list ap;

    va_start(ap, what);
    buf_vprintf(&text, what, ap);
    va_end(ap);
    return error_set(
        err, -EPERM,
        "%.600s is not allowed by the managed policy (%s:%u). Only an administrator can change that",
        buf_text(&text), by->file, by->line);
}

void managed_deny(const struct origin *by, const char *key, struct decision *d)
{
    char where[ORIGIN_TEXT_MAX];

    d->allow = d->audited = false;
    d->askable = ASK_NEVER;
    TEXT_JOIN(d->rule, sizeof d->rule, key, " (", origin_text(*by, where), ")");
    text_format(d->reason, sizeof d->reason, "the managed policy does not allow it (%s:%u)", by->file,
                by->line);
    *d->cure = '\0';
}

void managed_claim(const struct origin *by, struct decision *d)
{
    size_t len = strlen(d->reason);

    text_format(d->reason + len, sizeof d->reason - len, ", under the managed policy (%s:%u)", by->file,
                by->line);
    *d->cure = '\0';
}
