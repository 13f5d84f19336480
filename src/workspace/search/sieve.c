#include "workspace/search/sieve.h"

#include <fnmatch.h>

static const char wildcards[] = "*?[\\";

struct mesh {
    const char *glob;
    enum { WHOLE, PREFIX, SUFFIX, GENERAL } form;
    size_t fixed; /* the bytes before the first wildcard */
    uint32_t next;
};

int sieve_add(struct arena *a, struct sieve *s, const char *glob, struct error *err)
{
    struct mesh *m = LIST_PUSH(a, &s->meshes);

    if (!m || !glob)
        return error_nomem(err);
    *m = (struct mesh){ glob, GENERAL, strcspn(glob, wildcards) };
    if (!glob[m->fixed])
        m->form = WHOLE;
    else if (text_is(glob + m->fixed, "*"))
        m->form = PREFIX;
    else if (glob[0] == '*' && !strpbrk(glob + 1, wildcards))
        m->form = SUFFIX;

    uint32_t *chain = m->fixed > 0 ? &s->first[(uint8_t)glob[0]] : &s->anywhere;
    m->next = *chain;
    *chain = (uint32_t)s->meshes.len;
    return strings_add(a, &s->globs, glob, err);
}

int sieve_add_each(struct arena *a, struct sieve *s, const char *globs, struct error *err)
{
    struct slice glob;

    for (struct slice rest = slice_of(globs); slice_next_field(&rest, ' ', &glob);)
        if (sieve_add(a, s, arena_copy(a, glob), err) < 0)
            return err->code;
    return 0;
}

static bool mesh_passes(const struct mesh *m, const char *name)
{
    switch (m->form) {
    case WHOLE:
        return m->glob[1] == name[1] && text_is(m->glob, name);
    case PREFIX:
        return strncmp(m->glob, name, m->fixed) == 0;
    case SUFFIX:
        return text_ends(name, m->glob + 1);
    default:
        return text_is(m->glob, name) || fnmatch(m->glob, name, 0) == 0;
    }
}

static bool chain_passes(const struct sieve *s, uint32_t link, const char *name)
{
    for (; link; link = s->meshes.items[link - 1].next)
        if (mesh_passes(&s->meshes.items[link - 1], name))
            return true;
    return false;
}

bool sieve_passes(const struct sieve *s, const char *name)
{
    return *name && (chain_passes(s, s->first[(uint8_t)*name], name) || chain_passes(s, s->anywhere, name));
}
