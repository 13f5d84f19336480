/* A hash table of the entries' hosts. The entries of one bucket form a chain, in the list's order, and a
 * shortlist merges the chains of every host that an entry for the target could have. */
#include "policy/shortlist.h"

enum { ENTRIES_WORTH_AN_INDEX = 8, BUCKETS_PER_ENTRY = 4 };

#define END UINT32_MAX
#define HASH_OF_NOTHING UINT32_C(2166136261) /* FNV-1a. It is also that of "*" */

struct net_index {
    const struct net_rule *items; /* with `len`, the list that it was made of */
    size_t len;
    uint32_t *buckets, *after, mask;
    LIST(struct cidr) shapes; /* one range for each family and prefix length in the list */
};

static uint32_t hash_byte(uint32_t hash, uint8_t byte)
{
    return (hash ^ byte) * UINT32_C(16777619);
}

/* From the right, so that a name's hash passes through those of its parents. */
static uint32_t hash_name(const char *name)
{
    uint32_t hash = HASH_OF_NOTHING;

    for (size_t i = strlen(name); i-- > 0;)
        hash = hash_byte(hash, (uint8_t)name[i]);
    return hash;
}

static uint32_t hash_range(const struct cidr *range)
{
    struct addr first = cidr_first(range);
    uint32_t hash = hash_byte(HASH_OF_NOTHING, (uint8_t)range->bits);

    for (size_t i = 0; i < addr_bits(&first) / 8; i++)
        hash = hash_byte(hash, first.bytes[i]);
    return hash;
}

static uint32_t *bucket_of(const struct net_index *x, uint32_t hash)
{
    return &x->buckets[(hash ^ hash >> 16) & x->mask];
}

static int note_shape(struct arena *a, struct net_index *x, const struct cidr *range, struct error *err)
{
    for (size_t i = 0; i < x->shapes.len; i++)
        if (x->shapes.items[i].bits == range->bits && x->shapes.items[i].base.family == range->base.family)
            return 0;

    struct cidr *shape = LIST_PUSH(a, &x->shapes);
    if (!shape)
        return error_nomem(err);
    *shape = *range;
    return 0;
}

int shortlist_index(struct arena *a, struct net_rules *rules, struct error *err)
{
    size_t n_buckets = 1;

    if (rules->len < ENTRIES_WORTH_AN_INDEX || rules->len > END / (2 * BUCKETS_PER_ENTRY))
        return 0;
    while (n_buckets < BUCKETS_PER_ENTRY * rules->len)
        n_buckets *= 2;

    struct net_index *x = arena_alloc(a, sizeof *x);
    uint32_t *links = arena_alloc(a, (n_buckets + rules->len) * sizeof *links);
    if (!x || !links)
        return error_nomem(err);
    *x = (struct net_index){ rules->items, rules->len, links, links + n_buckets, (uint32_t)n_buckets - 1 };
    memset(x->buckets, 0xff, n_buckets * sizeof *links);

    for (uint32_t i = (uint32_t)rules->len; i-- > 0;) {
        const struct net_rule *rule = &rules->items[i];
        bool is_range = rule->kind == NET_RULE_RANGE;
        if (is_range && note_shape(a, x, &rule->range, err) < 0)
            return err->code;

        uint32_t *bucket = bucket_of(x, is_range ? hash_range(&rule->range)
                                                 : hash_name(rule->kind == NET_RULE_ANY ? "" : rule->name));
        x->after[i] = *bucket;
        *bucket = i;
    }
    rules->index = x;
    return 0;
}

static void add_chain(struct shortlist *s, uint32_t hash)
{
    uint32_t first = *bucket_of(s->rules->index, hash);

    if (first != END && s->n_chains == SHORTLIST_CHAINS_MAX)
        s->is_whole = true;
    else if (first != END)
        s->next[s->n_chains++] = first;
}

static void add_name(struct shortlist *s, const char *name)
{
    uint32_t hash = HASH_OF_NOTHING;

    add_chain(s, hash);
    for (size_t i = strlen(name); i-- > 0;) {
        hash = hash_byte(hash, (uint8_t)name[i]);
        if (i == 0 || name[i - 1] == '.')
            add_chain(s, hash);
    }
}

static void add_address(struct shortlist *s, const struct addr *address)
{
    const struct net_index *x = s->rules->index;

    for (size_t i = 0; i < x->shapes.len; i++)
        if (x->shapes.items[i].base.family == address->family)
            add_chain(s, hash_range(&(struct cidr){ *address, x->shapes.items[i].bits }));
}

struct shortlist shortlist_for(const struct net_rules *rules, const struct net_target *t)
{
    const struct net_index *x = rules->index;
    struct shortlist s = { rules }, whole = { rules, .is_whole = true };
    struct addr embedded;

    if (!x || x->items != rules->items || x->len != rules->len)
        return whole;
    add_name(&s, t->name);
    if (t->has_address && x->shapes.len > 0) {
        add_address(&s, &t->address);
        if (addr_embedded(&t->address, &embedded))
            add_address(&s, &embedded);
    }
    return s.is_whole ? whole : s;
}

const struct net_rule *shortlist_next(struct shortlist *s)
{
    uint32_t due = END;

    if (s->is_whole)
        return s->next[0] < s->rules->len ? &s->rules->items[s->next[0]++] : NULL;
    for (size_t i = 0; i < s->n_chains; i++)
        due = s->next[i] < due ? s->next[i] : due;
    if (due == END)
        return NULL;

    /* Two hosts may have led to one bucket. */
    for (size_t i = 0; i < s->n_chains; i++)
        if (s->next[i] == due)
            s->next[i] = s->rules->index->after[due];
    return &s->rules->items[due];
}
