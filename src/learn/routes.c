#include "learn/routes.h"

#include <stdlib.h>

#include "base/buf.h"
#include "base/path.h"

enum { READ_PATTERNS_MAX = 3, DIGEST_MIN = 16 };

static const char read_prefix[] = "GET ";

static bool is_identifier(struct slice segment)
{
    bool decimal = true;

    for (size_t i = 0; i < segment.len; i++) {
        char c = ascii_lower((char)segment.ptr[i]);
        if (!ascii_is_digit(c) && !(c >= 'a' && c <= 'f') && c != '-')
            return false;
        decimal &= ascii_is_digit(c);
    }
    return segment.len >= (decimal ? 1 : DIGEST_MIN);
}

static const char *with_stars(struct arena *a, const char *route)
{
    struct slice rest = slice_of(route), segment;
    AUTO_BUF out = BUF_INIT(MIB);

    for (bool more = true; more;) {
        more = slice_cut(&rest, '/', &segment);
        segment = more ? segment : rest;
        buf_add(&out, is_identifier(segment) ? slice_of("*") : segment);
        buf_add_text(&out, more ? "/" : "");
    }
    return out.failure ? NULL : arena_copy(a, buf_slice(&out));
}

/* The length of the whole segments with which both begin. */
static size_t common_length(const char *a, const char *b)
{
    size_t common = 0;

    for (size_t i = 0;; i++) {
        if ((!a[i] || a[i] == '/') && (!b[i] || b[i] == '/'))
            common = i;
        if (!a[i] || a[i] != b[i])
            return common;
    }
}

static int compare_routes(const void *a, const void *b)
{
    return path_compare(*(const char *const *)a, *(const char *const *)b);
}

/* Sorted, those with the same first segment are neighbours. */
static int fold_reads(struct arena *a, const struct strings *reads, struct strings *out, struct error *err)
{
    for (size_t first = 0, last; first < reads->len; first = last + 1) {
        const char *route = reads->items[first];

        for (last = first;
             last + 1 < reads->len && common_length(route, reads->items[last + 1]) > strlen(read_prefix);)
            last++;
        if (!text_is(route, reads->items[last]))
            route = arena_printf(a, "%.*s/**", (int)common_length(route, reads->items[last]), route);
        if (strings_add(a, out, route, err) < 0)
            return err->code;
    }
    if (out->len <= READ_PATTERNS_MAX)
        return 0;
    out->len = 0;
    return strings_add(a, out, "GET /**", err);
}

int routes_fold(struct arena *a, struct strings *routes, struct error *err)
{
    struct strings reads = { 0 }, others = { 0 }, folded = { 0 };

    for (size_t i = 0; i < routes->len; i++) {
        const char *route = routes->items[i];
        if (text_starts(route, "HEAD "))
            route = arena_printf(a, "%s%s", read_prefix, route + strlen("HEAD "));
        if (strings_add(a, route && text_starts(route, read_prefix) ? &reads : &others, route, err) < 0)
            return err->code;
    }
    if (reads.len > 0)
        qsort(reads.items, reads.len, sizeof *reads.items, compare_routes);
    if (fold_reads(a, &reads, &folded, err) < 0)
        return err->code;
    for (size_t i = 0; i < others.len; i++) {
        const char *route = with_stars(a, others.items[i]);
        if (!(route && strings_have(&folded, route)) && strings_add(a, &folded, route, err) < 0)
            return err->code;
    }
    *routes = folded;
    return 0;
}
