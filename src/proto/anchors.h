/* anchors: what the supervisor tells the gateway about certificates. No I/O. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

/* Every run's authority has this common name and no other attribute, so its place in a hashed directory
 * is known before it exists, and without OpenSSL. */
#define AUTHORITY_NAME "paddock sandbox authority"
#define AUTHORITY_HASH "e00e2da7"

/* The roots against which servers are verified. No workload can write any of them. */
struct anchors {
    const char *directory, *bundle; /* the system's; empty if it is not to be used */
    struct slice more;              /* PEM */
};

enum { ANCHORS_BYTES_MAX = 16 * 1024 * 1024 };

void anchors_encode(const struct anchors *anchors, struct buf *out);
MUST_USE int anchors_decode(struct arena *a, struct slice bytes, struct anchors *ret, struct error *err);
