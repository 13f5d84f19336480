/* The list of a run's copies, from which they are settled if the run is killed. No I/O. */
#include "workspace/copies/copies.h"

/* After it comes, for each copy: its kind, its format, and its counted path and reason. */
#define HEADER "paddock-copies 1\n"

void copies_encode(const struct copies *c, struct buf *out)
{
    buf_add_text(out, HEADER);
    for (size_t i = 0; i < c->all.len; i++) {
        buf_add_uint(out, 1, c->all.items[i].kind);
        buf_add_uint(out, 1, c->all.items[i].format);
        buf_add_counted(out, 4, slice_of(c->all.items[i].path));
        buf_add_counted(out, 4, slice_of(c->all.items[i].reason));
    }
}

int copies_decode(struct arena *a, struct slice bytes, struct copies *c, struct error *err)
{
    struct slice path, reason;
    uint32_t kind, format;

    if (!slice_skip(&bytes, HEADER) && slice_has(bytes, '\n'))
        return error_set(err, -EBADMSG, "it is damaged, or from a newer paddock");
    while (slice_take_uint(&bytes, 1, &kind) && kind <= COPY_MASKED && slice_take_uint(&bytes, 1, &format) &&
           format < FIELDS_FORMATS && slice_take_counted(&bytes, 4, &path) &&
           slice_take_counted(&bytes, 4, &reason)) {
        struct copy *copy = LIST_PUSH(a, &c->all);
        if (!copy)
            return error_nomem(err);
        *copy = (struct copy){ arena_copy(a, path), arena_copy(a, reason), NULL, kind, format };
        if (!copy->path || !copy->reason || !(copy->name = copy_name(a, copy->path, kind)))
            return error_nomem(err);
    }
    return 0;
}
