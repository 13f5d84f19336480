#include "proto/traffic.h"

static void add_count(struct buf *out, uint64_t n)
{
    buf_add_uint(out, 4, (uint32_t)(n >> 32));
    buf_add_uint(out, 4, (uint32_t)n);
}

static bool take_count(struct slice *bytes, uint64_t *ret)
{
    uint32_t high, low;

    if (!slice_take_uint(bytes, 4, &high) || !slice_take_uint(bytes, 4, &low))
        return false;
    *ret = (uint64_t)high << 32 | low;
    return *ret <= INT64_MAX;
}

void traffic_encode(size_t row, const struct traffic *t, struct buf *out)
{
    buf_add_uint(out, 2, (uint32_t)row);
    buf_add_counted(out, 2, slice_of(t->target));
    add_count(out, t->connections);
    add_count(out, t->requests);
    add_count(out, t->sent);
    add_count(out, t->received);
}

int traffic_decode(struct slice *bytes, size_t *ret_row, struct traffic *ret, struct error *err)
{
    struct slice target;
    uint32_t row;

    if (!slice_take_uint(bytes, 2, &row) || row >= TRAFFIC_ROWS || !slice_take_counted(bytes, 2, &target) ||
        !slice_to_text(target, ret->target, sizeof ret->target) || !take_count(bytes, &ret->connections) ||
        !take_count(bytes, &ret->requests) || !take_count(bytes, &ret->sent) ||
        !take_count(bytes, &ret->received))
        return error_set(err, -EBADMSG, "a malformed count of traffic arrived");
    *ret_row = row;
    return 0;
}
