#include "policy/request/glob.h"

#include "base/text.h"

/* Matching keeps the set of places in the glob that the text so far can have led to. This adds those that
 * can be reached from them without reading on. */
static void add_skips(const char *glob, size_t len, bool *at)
{
    for (size_t i = 0; i < len; i++) {
        if (at[i] && glob[i] == '*')
            at[i + 1] = true;
        else if (at[i] && text_starts(glob + i, "/**") && (glob[i + 3] == '/' || i + 3 == len))
            at[i + 3] = true;
    }
}

/* Reads one byte. False if no place is left. */
static bool step(const char *glob, size_t len, bool *at, char c, unsigned flags)
{
    bool alive = false;

    at[len] = false;
    for (size_t i = len; i-- > 0;) {
        if (!at[i])
            continue;
        if (glob[i] == '*') {
            at[i] = c != '/' || glob[i + 1] == '*' || (flags & GLOB_FLAT);
        } else {
            at[i] = false;
            at[i + 1] |= flags & GLOB_ANY_CASE ? ascii_lower(c) == ascii_lower(glob[i]) : c == glob[i];
        }
        alive |= at[i] || at[i + 1];
    }
    return alive;
}

bool glob_matches(const char *glob, struct slice text, unsigned flags)
{
    bool at[GLOB_BYTES_MAX + 1];
    size_t len = strnlen(glob, GLOB_BYTES_MAX);

    memset(at, 0, len + 1);
    at[0] = true;
    if (text_starts(glob, "**/"))
        at[3] = true;
    add_skips(glob, len, at);
    for (size_t i = 0; i < text.len; i++) {
        if (!step(glob, len, at, (char)text.ptr[i], flags))
            return false;
        add_skips(glob, len, at);
    }
    return at[len];
}

bool globs_match(const struct strings *globs, struct slice text, unsigned flags)
{
    for (size_t i = 0; i < globs->len; i++)
        if (glob_matches(globs->items[i], text, flags))
            return true;
    return false;
}

/* Read as text, a single star can be matched only by a star, which then matches all that it stands for. */
bool glob_covers(const char *wide, const char *glob, unsigned flags)
{
    const char *deep = strstr(glob, "**");

    if (text_is(wide, glob) || text_is(wide, "**") || ((flags & GLOB_FLAT) && text_is(wide, "*")))
        return true;
    if (!deep)
        return glob_matches(wide, slice_of(glob), flags);

    const char *slash = memrchr(glob, '/', (size_t)(deep - glob));
    return slash && text_ends(wide, "/**") &&
           glob_matches(wide, slice_from(glob, (size_t)(slash - glob)), flags);
}

bool globs_cover(const struct strings *wide, const struct strings *globs, unsigned flags)
{
    for (size_t i = 0; i < globs->len; i++) {
        size_t k = 0;
        while (k < wide->len && !glob_covers(wide->items[k], globs->items[i], flags))
            k++;
        if (k == wide->len)
            return false;
    }
    return true;
}

int globs_read(struct arena *a, const struct node *n, struct strings *out, struct error *err)
{
    /* Less room for what a reader puts in front, such as "refs/heads/". */
    enum { WRITTEN_MAX = GLOB_BYTES_MAX - 24 };

    if (n && n->kind == NODE_EMPTY)
        return node_expect_text(n, n->key ? n->key : "a list", err);
    if (node_to_strings(a, n, out, err) < 0)
        return err->code;
    for (size_t i = 0; i < out->len; i++)
        if (!*out->items[i] || strlen(out->items[i]) > WRITTEN_MAX)
            return node_fault(n, err, "a pattern takes 1 to %d bytes", WRITTEN_MAX);
    return 0;
}
