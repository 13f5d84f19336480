#include "proto/caller.h"

void program_add_name(struct program *p, const char *name)
{
    size_t used = strlen(p->names), len = strlen(name);

    if (len == 0 || len >= PROGRAM_NAME_MAX || used + len + 1 >= sizeof p->names || strchr(name, '\n'))
        return;
    for (struct slice rest = slice_from(p->names, used), known; slice_cut(&rest, '\n', &known);)
        if (slice_is(known, name))
            return;
    TEXT_JOIN(p->names + used, sizeof p->names - used, name, "\n");
}

void caller_encode(const struct caller *c, struct buf *out)
{
    buf_add_uint(out, 4, (uint32_t)(c->cookie >> 32));
    buf_add_uint(out, 4, (uint32_t)c->cookie);
    buf_add_uint(out, 1, c->address.family == AF_INET6);
    buf_add(out, slice_from(c->address.bytes, sizeof c->address.bytes));
    buf_add_uint(out, 2, c->port);
    buf_add_text(out, c->program.names);
}

bool caller_decode(struct slice bytes, struct caller *ret)
{
    uint32_t high, low, is_v6, port;
    struct slice address;

    if (!slice_take_uint(&bytes, 4, &high) || !slice_take_uint(&bytes, 4, &low) ||
        !slice_take_uint(&bytes, 1, &is_v6) || !slice_take(&bytes, sizeof ret->address.bytes, &address) ||
        !slice_take_uint(&bytes, 2, &port))
        return false;
    ret->cookie = (uint64_t)high << 32 | low;
    ret->address.family = is_v6 ? AF_INET6 : AF_INET;
    memcpy(ret->address.bytes, address.ptr, address.len);
    ret->port = (uint16_t)port;
    return slice_to_text(bytes, ret->program.names, sizeof ret->program.names);
}
