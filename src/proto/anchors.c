#include "proto/anchors.h"

void anchors_encode(const struct anchors *anchors, struct buf *out)
{
    buf_add_counted(out, 2, slice_of(anchors->directory));
    buf_add_counted(out, 2, slice_of(anchors->bundle));
    buf_add(out, anchors->more);
}

int anchors_decode(struct arena *a, struct slice bytes, struct anchors *ret, struct error *err)
{
    struct slice directory, bundle;

    if (!slice_take_counted(&bytes, 2, &directory) || !slice_take_counted(&bytes, 2, &bundle))
        return error_set(err, -EBADMSG, "a malformed list of roots arrived");
    *ret = (struct anchors){ arena_copy(a, directory), arena_copy(a, bundle),
                             slice_from(arena_copy(a, bytes), bytes.len) };
    return ret->directory && ret->bundle && ret->more.ptr ? 0 : error_nomem(err);
}
