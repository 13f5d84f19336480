#include "run/denials.h"

#include <fnmatch.h>

#include "base/escape.h"
#include "base/text.h"

static bool is_same(const struct decision *a, const struct decision *b)
{
    return a->audited == b->audited && text_is(a->kind, b->kind) && text_is(a->target, b->target) &&
           text_is(a->reason, b->reason) && text_is(a->program, b->program);
}

/* The target is HOST:PORT, or METHOD SCHEME://HOST[:PORT]/PATH. */
bool denials_are_quiet(const struct policy *p, const struct decision *d)
{
    const char *scheme = strstr(d->target, "://"), *start = scheme ? scheme + 3 : d->target;
    char host[sizeof d->target], whole[sizeof d->target];

    text_format(host, sizeof host, "%.*s", (int)strcspn(start, ":/"), start);
    text_format(whole, sizeof whole, "%s%s", host, start + strcspn(start, "/"));
    for (size_t i = 0; i < p->keys[KEY_QUIET].len; i++) {
        const char *pattern = p->keys[KEY_QUIET].items[i].text;
        if (fnmatch(pattern, strchr(pattern, '/') ? whole : host, 0) == 0)
            return true;
    }
    return false;
}

void denials_add(struct denials *all, const struct decision *d)
{
    size_t i = 0;

    while (i < all->n_kept && !is_same(&all->kept[i].decision, d))
        i++;
    if (i == DENIALS_KEPT) {
        all->others++;
        all->others_audited |= d->audited;
        all->latest = *d;
        return;
    }
    if (i == all->n_kept)
        all->kept[all->n_kept++] = (struct denial){ *d, 0 };
    all->kept[i].count++;
}

void denials_summarise(const struct denials *all, const char *run_id, struct buf *out)
{
    for (size_t i = 0; i < all->n_kept; i++) {
        const struct decision *d = &all->kept[i].decision;

        buf_add_text(out, d->audited ? "paddock: audit: would deny " : "paddock: denied ");
        escape_display(out, slice_of(d->target));
        if (all->kept[i].count > 1)
            buf_printf(out, " (%lu times)", all->kept[i].count);
        buf_add_text(out, ": ");
        escape_display(out, slice_of(d->reason));
        buf_add_text(out, *d->program ? "\n  program:  " : "");
        escape_display(out, slice_of(d->program));
        buf_add_text(out, *d->cure ? "\n  to allow: " : "");
        escape_display(out, slice_of(d->cure));
        buf_add_text(out, "\n");
    }
    if (all->others > 0)
        buf_printf(out, "paddock: and %lu more; see: paddock log %s%s\n", all->others,
                   all->others_audited ? "" : "--denied ", run_id);
}

void denials_explain(const struct denials *all, struct buf *out)
{
    for (size_t i = 0; i < all->n_kept; i++)
        decision_explain(&all->kept[i].decision, out);
    if (all->others > 0) {
        buf_printf(out, "and %lu more, of which the latest:\n", all->others);
        decision_explain(&all->latest, out);
    }
    if (all->n_kept == 0)
        buf_add_text(
            out, "No connection has been denied in this run. For a file, ask: paddock why read|write PATH\n");
}
