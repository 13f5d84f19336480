#include "gateway/meter.h"

static struct row {
    struct traffic traffic;
    uint64_t reported; /* the sum of its counts, which only grow */
} rows[TRAFFIC_ROWS];
static size_t n_rows;

/* Open addressing: a row's number plus one, or 0. At most half are taken. */
static uint16_t slots[2 * TRAFFIC_HOSTS];

struct traffic *meter_for(const struct net_target *t)
{
    char target[TARGET_TEXT_MAX];
    size_t at = 0;

    for (const char *c = net_target_text(t, target); *c; c++)
        at = at * 31 + (uint8_t)*c;
    for (at %= COUNT(slots); slots[at]; at = (at + 1) % COUNT(slots))
        if (text_is(rows[slots[at] - 1].traffic.target, target))
            return &rows[slots[at] - 1].traffic;

    bool full = n_rows >= TRAFFIC_HOSTS;
    n_rows = full ? TRAFFIC_ROWS : n_rows + 1;
    if (!full)
        slots[at] = (uint16_t)n_rows;

    struct traffic *row = &rows[n_rows - 1].traffic;
    TEXT_JOIN(row->target, sizeof row->target, full ? "others" : target);
    return row;
}

void meter_report(const struct gateway *g)
{
    AUTO_BUF news = BUF_INIT(MSG_BODY_MAX);

    for (size_t i = 0; i < n_rows; i++) {
        const struct traffic *t = &rows[i].traffic;
        uint64_t sum = t->connections + t->requests + t->sent + t->received;

        if (sum != rows[i].reported)
            traffic_encode(i, t, &news);
        rows[i].reported = sum;
        if (news.len > 0 && !news.failure && (i + 1 == n_rows || news.len + TRAFFIC_BYTES_MAX > news.max)) {
            gateway_tell(g, MSG_TRAFFIC, 0, buf_slice(&news));
            buf_truncate(&news, 0);
        }
    }
}
