#include "policy/history/memory.h"

static uint64_t oldest(const struct memory_cell *m)
{
    return m->entries > MEMORY_RING ? m->entries - MEMORY_RING : 0;
}

static const struct memory_entry *entry(const struct memory_cell *m, uint64_t n)
{
    return &m->ring[n % MEMORY_RING];
}

/* The total of all that came before the nth entry. */
static uint64_t total_before(const struct memory_cell *m, uint64_t n)
{
    return n == oldest(m) ? m->dropped_total : entry(m, n - 1)->total;
}

/* The first entry that is later than `after_ms`, or whose total has reached `total`. */
static uint64_t search(const struct memory_cell *m, int64_t after_ms, uint64_t total)
{
    uint64_t low = oldest(m);

    for (uint64_t high = m->entries; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (entry(m, middle)->at_ms > after_ms || entry(m, middle)->total >= total)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

uint64_t memory_spent(const struct memory_cell *m, const struct history_rule *rule, int64_t now_ms)
{
    return total_before(m, m->entries) - total_before(m, search(m, now_ms - rule->window_ms, UINT64_MAX));
}

void memory_spend(struct memory_cell *m, const struct history_rule *rule, uint64_t amount, int64_t now_ms)
{
    struct memory_entry *last = &m->ring[(m->entries - 1) % MEMORY_RING],
                        *next = &m->ring[m->entries % MEMORY_RING];
    int64_t step = rule->window_ms / (MEMORY_RING - 2) + 1;
    uint64_t total = total_before(m, m->entries) + amount;

    if (m->entries > 0 && last->at_ms > now_ms)
        now_ms = last->at_ms; /* the clock has been set back */
    if (m->entries > 0 && rule->limit > MEMORY_RING && last->at_ms / step == now_ms / step) {
        *last = (struct memory_entry){ now_ms, total };
        return;
    }
    if (m->entries >= MEMORY_RING)
        m->dropped_total = next->total;
    *next = (struct memory_entry){ now_ms, total };
    m->entries++;
}

int64_t memory_fits_at(const struct memory_cell *m, const struct history_rule *rule, uint64_t amount,
                       int64_t now_ms)
{
    int64_t at;

    if (amount > rule->limit)
        return -1;
    if (memory_spent(m, rule, now_ms) <= rule->limit - amount)
        return now_ms;

    uint64_t last_to_go = search(m, INT64_MAX, total_before(m, m->entries) - (rule->limit - amount));
    return __builtin_add_overflow(entry(m, last_to_go)->at_ms, rule->window_ms, &at) || at <= now_ms ? -1
                                                                                                     : at;
}

bool memory_has_cause(const struct memory_cell *m, const struct history_rule *rule, int64_t now_ms)
{
    int64_t at = __atomic_load_n(&m->caused_ms, __ATOMIC_SEQ_CST);

    if (at == 0 || rule->window_ms == 0)
        return at != 0;

    /* After the clock has been set back, nobody knows how long ago it was. */
    return at > now_ms ? rule->kind == NEVER_AFTER : at > now_ms - rule->window_ms;
}

void memory_forget(struct memory_cell *m)
{
    m->caused_ms = m->assumed = 0;
    m->entries = m->dropped_total = 0;
    memset(m->tree, 0, sizeof m->tree);
}
