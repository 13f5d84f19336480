#include "proto/git_index.h"

#include <limits.h>

enum { STAT_BYTES = 40, FLAG_EXTENDED = 0x4000, NAME_LENGTH_MASK = 0xfff };

struct reader {
    struct slice rest;
    uint32_t version;
    size_t id_bytes;
    char name[PATH_MAX]; /* version 4 spells each name as a change to the one before */
    size_t name_len;
};

static bool take_varint(struct slice *s, size_t *ret)
{
    uint32_t byte;

    for (*ret = 0; *ret < PATH_MAX && slice_take_uint(s, 1, &byte); *ret = (*ret + 1) << 7) {
        *ret |= byte & 0x7f;
        if (!(byte & 0x80))
            return true;
    }
    return false;
}

static bool take_entry(struct reader *r, struct slice *ret_id)
{
    size_t before = r->rest.len, dropped = r->name_len;
    struct slice skipped, tail;
    uint32_t flags;

    if (!slice_take(&r->rest, STAT_BYTES, &skipped) || !slice_take(&r->rest, r->id_bytes, ret_id) ||
        !slice_take_uint(&r->rest, 2, &flags) ||
        ((flags & FLAG_EXTENDED) && !slice_take(&r->rest, 2, &skipped)) ||
        (r->version == 4 && !take_varint(&r->rest, &dropped)) || dropped > r->name_len ||
        !slice_cut(&r->rest, '\0', &tail))
        return false;
    r->name_len -= dropped;
    if (!slice_to_text(tail, r->name + r->name_len, sizeof r->name - r->name_len))
        return false;
    r->name_len += tail.len;
    return (flags & NAME_LENGTH_MASK) == r->name_len &&
           (r->version == 4 || slice_take(&r->rest, (8 - (before - r->rest.len) % 8) % 8, &skipped));
}

/* Returns the number of entries, which is 0 if it is no index. */
static uint32_t take_header(struct reader *r)
{
    uint32_t count;

    if (!slice_skip(&r->rest, "DIRC") || !slice_take_uint(&r->rest, 4, &r->version) || r->version < 2 ||
        r->version > 4 || !slice_take_uint(&r->rest, 4, &count))
        return 0;
    return count;
}

static bool find(struct reader *r, const char *path, struct slice *ret_id)
{
    uint32_t count = take_header(r);

    for (struct slice id; count > 0 && take_entry(r, &id); count--) {
        int order = strcmp(r->name, path);
        if (order == 0)
            *ret_id = id;
        if (order >= 0)
            return order == 0;
    }
    return false;
}

/* The index does not say how long its ids are. With the wrong length, no name has the length it claims. */
bool git_index_find(struct slice index, const char *path, struct slice *ret_id)
{
    return find(&(struct reader){ index, .id_bytes = 20 }, path, ret_id) ||
           find(&(struct reader){ index, .id_bytes = 32 }, path, ret_id);
}

int git_index_list(struct arena *a, struct slice index, struct strings *ret, struct error *err)
{
    size_t budget = 64 * index.len; /* version 4 can spell a long name in a few bytes */

    *ret = (struct strings){ 0 };
    for (size_t id_bytes = 20; id_bytes <= 32 && ret->len == 0; id_bytes += 12) {
        struct reader r = { index, .id_bytes = id_bytes };
        uint32_t count = take_header(&r);
        for (struct slice id; count > 0 && take_entry(&r, &id) && r.name_len < budget; count--) {
            budget -= r.name_len;
            if (strings_add(a, ret, arena_copy(a, slice_of(r.name)), err) < 0)
                return err->code;
        }
        if (count > 0)
            *ret = (struct strings){ 0 };
    }
    return 0;
}
