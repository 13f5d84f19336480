/* clock: for deadlines, and for comparing the times of files. */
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

/* The shorter of two waits for poll, where -1 is for ever. */
static inline int clock_sooner(int a, int b)
{
    return a < 0 || (b >= 0 && b < a) ? b : a;
}

/* It wraps, since anyone may choose the time of a file. */
static inline int64_t clock_ns_of(struct timespec t)
{
    return (int64_t)((uint64_t)t.tv_sec * 1000000000 + (uint64_t)t.tv_nsec);
}

/* Returns a time that is later than the ctime of whatever has changed so far, and no later than that of
 * whatever changes next. Files are stamped by a clock that ticks every few milliseconds, so it waits. */
static inline int64_t clock_fence(void)
{
    struct timespec now = { 0 }, tick = { 0 };

    (void)clock_gettime(CLOCK_REALTIME, &now);
    for (int tries = 0; tries < 100 && clock_ns_of(tick) <= clock_ns_of(now); tries++) {
        (void)nanosleep(&(struct timespec){ .tv_nsec = 500000 }, NULL);
        (void)clock_gettime(CLOCK_REALTIME_COARSE, &tick);
    }
    return clock_ns_of(tick);
}
