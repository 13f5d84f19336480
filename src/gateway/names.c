#include "gateway/names.h"

#include "base/text.h"

/* Addresses that end in 0 or 255 upset some programs, and the first block holds the sandbox's own. */
enum { PER_BLOCK = 254, FIRST_BLOCK = 1, BLOCKS = 512 };

_Static_assert(NAMES_MAX <= (BLOCKS - FIRST_BLOCK) * PER_BLOCK, "every name has an address");

static const struct cidr pool = { { AF_INET, { 198, 18 } }, 15 };

static struct addr address_of(size_t index)
{
    struct addr a = pool.base;
    size_t block = FIRST_BLOCK + index / PER_BLOCK;

    a.bytes[1] |= (uint8_t)(block >> 8);
    a.bytes[2] = (uint8_t)block;
    a.bytes[3] = (uint8_t)(1 + index % PER_BLOCK);
    return a;
}

/* FNV-1a. A workload that makes names collide slows only its own network. */
static uint32_t hash(const char *name)
{
    uint32_t h = 2166136261U;

    for (; *name; name++)
        h = (h ^ (uint8_t)*name) * 16777619U;
    return h;
}

int names_assign(struct names *n, const char *name, struct addr *ret, struct error *err)
{
    uint32_t *bucket = &n->buckets[hash(name) % NAMES_BUCKETS], number = *bucket;

    while (number != 0 && !text_is(n->entries.items[number - 1].name, name))
        number = n->entries.items[number - 1].next;
    if (number == 0) {
        if (n->entries.len == NAMES_MAX)
            return error_set(err, -ENOSPC, "this run has looked up %d names, which is the limit", NAMES_MAX);
        const char *copy = arena_copy(n->arena, slice_of(name));
        struct name_entry *entry = copy ? LIST_PUSH(n->arena, &n->entries) : NULL;
        if (!entry)
            return error_nomem(err);
        *entry = (struct name_entry){ copy, *bucket };
        number = *bucket = (uint32_t)n->entries.len;
    }
    *ret = address_of(number - 1);
    return 0;
}

const char *names_find(const struct names *n, const struct addr *address)
{
    size_t block = (address->bytes[1] & 1U) << 8 | address->bytes[2], place = address->bytes[3];

    if (!cidr_has(&pool, address) || block < FIRST_BLOCK || place < 1 || place > PER_BLOCK)
        return NULL;
    size_t index = (block - FIRST_BLOCK) * PER_BLOCK + place - 1;
    return index < n->entries.len ? n->entries.items[index].name : NULL;
}
