/* clock: for deadlines. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Milliseconds since some fixed moment. It never goes back. */
static inline int64_t clock_ms(void)
{
    struct timespec t = { 0 };

    (void)clock_gettime(CLOCK_MONOTONIC, &t);
    return (int64_t)t.tv_sec * 1000 + t.tv_nsec / 1000000;
}
