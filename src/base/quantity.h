/* quantity: a number with a unit, as people write sizes and times. */
#pragma once

#include "base/slice.h"

struct quantity {
    struct {
        const char *suffixes; /* separated by spaces; "" for a bare number */
        uint64_t factor;
    } units[5];
    uint64_t least, most;
};

extern const struct quantity quantity_of_seconds;

/* Such as 8G or 1.5h, with at most three decimals. */
MUST_USE bool quantity_parse(const struct quantity *q, const char *text, uint64_t *ret);

/* Both give -EINVAL, with the cure. Neither accepts nothing at all. */
MUST_USE int quantity_seconds(const char *text, uint64_t *ret, struct error *err);
MUST_USE int quantity_bytes(const char *text, uint64_t *ret, struct error *err);
