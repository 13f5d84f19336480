#include "proto/miss.h"

void miss_encode(const struct miss *m, struct buf *out)
{
    buf_add_uint(out, 1, m->access);
    buf_add_uint(out, 4, m->lost);
    buf_add_counted(out, 1, slice_of(m->program));
    buf_add_text(out, m->path);
}

int miss_decode(struct slice bytes, struct miss *ret, struct error *err)
{
    struct slice program;
    uint32_t access;

    if (!slice_take_uint(&bytes, 1, &access) || access >= ACCESSES ||
        !slice_take_uint(&bytes, 4, &ret->lost) || !slice_take_counted(&bytes, 1, &program) ||
        !slice_to_text(program, ret->program, sizeof ret->program) ||
        !slice_to_text(bytes, ret->path, sizeof ret->path) || ret->path[0] != '/')
        return error_set(err, -EBADMSG, "a malformed trace arrived");
    ret->access = access;
    return 0;
}
