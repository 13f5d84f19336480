/* traffic: what has passed between the workload and one host. No I/O. */
#pragma once

#include "base/buf.h"

/* Hosts beyond the first TRAFFIC_HOSTS share one more row, whose target is "others". */
enum { TRAFFIC_HOSTS = 1024, TRAFFIC_ROWS = TRAFFIC_HOSTS + 1, TRAFFIC_BYTES_MAX = 320 };

struct traffic {
    char target[264];        /* HOST:PORT */
    uint64_t connections;    /* that were made to it */
    uint64_t requests;       /* that were sent, if it is inspected */
    uint64_t sent, received; /* bytes of TCP payload */
};

void traffic_encode(size_t row, const struct traffic *t, struct buf *out);

/* Takes one from the front of *bytes. *ret_row is less than TRAFFIC_ROWS. */
MUST_USE int traffic_decode(struct slice *bytes, size_t *ret_row, struct traffic *ret, struct error *err);
