#include "proto/line_diff.h"

#include <stddef.h>

enum { EDITS_MAX = 1024, STEPS_MAX = 200 * 1000 * 1000 }; /* from each end of one stretch; in all */

struct stretch {
    struct line *old, *new;
    ptrdiff_t n, m;
};

struct search {
    long steps;

    /* For each diagonal, how many old lines the best path from the front, or the back, has passed. */
    ptrdiff_t reach[2][2 * EDITS_MAX + 3];
};

static int split(struct arena *a, struct slice text, struct lines *ret, struct error *err)
{
    struct slice line;
    size_t count = 0;

    for (struct slice rest = text; slice_next_field(&rest, '\n', &line);)
        count++;
    *ret = (struct lines){ arena_alloc(a, (count + 1) * sizeof *ret->items) };
    if (!ret->items)
        return error_nomem(err);
    for (struct slice rest = text; slice_next_field(&rest, '\n', &line);) {
        uint64_t hash = 0;
        line.len += line.ptr + line.len < text.ptr + text.len;
        for (size_t i = 0; i < line.len; i++)
            hash = (hash ^ line.ptr[i]) * UINT64_C(0x100000001b3);
        ret->items[ret->len++] = (struct line){ line, hash };
    }
    return 0;
}

static bool same(const struct line *a, const struct line *b)
{
    return a->hash == b->hash && a->text.len == b->text.len &&
           memcmp(a->text.ptr, b->text.ptr, a->text.len) == 0;
}

/* Extends the best path on diagonal k by one edit, and then past equal lines. -1 if there is no such path. */
static ptrdiff_t advance(struct search *s, struct stretch t, bool backward, ptrdiff_t d, ptrdiff_t k)
{
    const ptrdiff_t *reach = s->reach[backward] + EDITS_MAX + 1;
    ptrdiff_t by_adding = k < d && reach[k + 1] - k <= t.m ? reach[k + 1] : -1;
    ptrdiff_t by_removing = k > -d && reach[k - 1] >= 0 && reach[k - 1] < t.n ? reach[k - 1] + 1 : -1;
    ptrdiff_t x = d == 0 ? 0 : by_adding > by_removing ? by_adding : by_removing;

    for (s->steps++; x >= 0 && x < t.n && x - k < t.m; x++, s->steps++)
        if (!(backward ? same(&t.old[t.n - 1 - x], &t.new[t.m - 1 - (x - k)])
                       : same(&t.old[x], &t.new[x - k])))
            break;
    return x;
}

/* Finds where a shortest path from the front meets one from the back; or else, how far the front one got. */
static void find_middle(struct search *s, struct stretch t, ptrdiff_t *ret_x, ptrdiff_t *ret_y)
{
    *ret_x = *ret_y = 0;
    for (ptrdiff_t d = 0; d <= EDITS_MAX && s->steps < STEPS_MAX; d++) {
        for (int backward = 0; backward <= 1; backward++) {
            ptrdiff_t *own = s->reach[backward] + EDITS_MAX + 1, *other = s->reach[!backward] + EDITS_MAX + 1;
            ptrdiff_t other_d = backward ? d : d - 1;

            for (ptrdiff_t k = -d; k <= d; k += 2) {
                ptrdiff_t x = own[k] = advance(s, t, backward, d, k), mirror = t.n - t.m - k;
                bool met = x >= 0 && mirror >= -other_d && mirror <= other_d && (mirror + other_d) % 2 == 0 &&
                           other[mirror] >= 0 && x + other[mirror] >= t.n;
                if (met || (!backward && x >= 0 && 2 * x - k > *ret_x + *ret_y)) {
                    *ret_x = backward ? t.n - x : x;
                    *ret_y = backward ? t.m - (x - k) : x - k;
                }
                if (met)
                    return;
            }
        }
    }
}

static void mark(struct search *s, struct stretch t)
{
    for (;;) {
        ptrdiff_t x = 0, y = 0;

        for (; t.n > 0 && t.m > 0 && same(t.old, t.new); t.n--, t.m--)
            t.old++, t.new ++;
        while (t.n > 0 && t.m > 0 && same(&t.old[t.n - 1], &t.new[t.m - 1]))
            t.n--, t.m--;
        if (t.n > 0 && t.m > 0)
            find_middle(s, t, &x, &y);
        if (x + y == 0 || x + y == t.n + t.m)
            break;
        mark(s, (struct stretch){ t.old, t.new, x, y });
        t = (struct stretch){ t.old + x, t.new + y, t.n - x, t.m - y };
    }
    while (t.n > 0)
        t.old[--t.n].changed = true;
    while (t.m > 0)
        t.new[--t.m].changed = true;
}

int line_diff(struct arena *a, struct slice old, struct slice new, struct lines *ret_old,
              struct lines *ret_new, struct error *err)
{
    struct search s;

    if (split(a, old, ret_old, err) < 0 || split(a, new, ret_new, err) < 0)
        return err->code;
    s.steps = 0;
    mark(&s, (struct stretch){ ret_old->items, ret_new->items, (ptrdiff_t)ret_old->len,
                               (ptrdiff_t)ret_new->len });
    return 0;
}
