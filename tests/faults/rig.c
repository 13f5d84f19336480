/* rig: fails one allocation, or steps the wall clock, in a copy of a program of paddock's.
 *
 * The copies are linked from the very objects that are shipped. A preloaded library could not do this: the
 * helpers start with no environment, and most allocations come from an arena, and not from malloc.
 * The orders are in a file that every process maps before it is confined. See rigging.py. */
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#include "base/arena.h"

#define ORDERS_FILE "/run/testnet/rig"

enum { SITES_MAX = 1 << 16, DEPTH = 4, FRAMES_MAX = 48 };

/* A place that allocates: the nearest callers that are paddock's own, as offsets in the program. */
struct site {
    uint64_t key;
    uint32_t callers[DEPTH];
    char program[16];
};

static struct orders {
    int64_t clock_step_s;
    uint64_t lists;        /* whether to fill `sites` */
    uint64_t doomed, hits; /* the key of the site whose first allocation fails */
    struct site sites[SITES_MAX];
} * orders;

static uintptr_t program_start, program_end;
static _Thread_local bool is_busy;

static int find_program(struct dl_phdr_info *first, size_t size, void *unused)
{
    (void)size, (void)unused;
    program_start = first->dlpi_addr;
    for (size_t i = 0; i < first->dlpi_phnum; i++)
        if (first->dlpi_phdr[i].p_flags & PF_X)
            program_end = program_start + first->dlpi_phdr[i].p_vaddr + first->dlpi_phdr[i].p_memsz;
    return 1;
}

__attribute__((constructor)) static void take_orders(void)
{
    int fd = open(ORDERS_FILE, O_RDWR | O_CLOEXEC);
    void *frame;

    if (fd < 0)
        return;
    (void)dl_iterate_phdr(find_program, NULL);
    (void)backtrace(&frame, 1); /* the first call loads a library */
    void *map = mmap(NULL, sizeof *orders, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (map == MAP_FAILED || close(fd) < 0)
        abort();
    orders = map;
}

static void list(const struct site *s)
{
    for (size_t tries = 0; tries < SITES_MAX; tries++) {
        struct site *slot = &orders->sites[(s->key + tries) % SITES_MAX];
        if (__sync_bool_compare_and_swap(&slot->key, 0, s->key))
            *slot = *s;
        if (slot->key == s->key)
            return;
    }
}

__attribute__((noinline)) static bool fails(void)
{
    struct site s = { 1 };
    void *frames[FRAMES_MAX];
    size_t depth = 0;

    if (!orders || is_busy || !(orders->lists || (orders->doomed && !orders->hits)))
        return false;
    is_busy = true;
    int n = backtrace(frames, FRAMES_MAX);
    is_busy = false;

    /* The first two frames are the rig's. */
    for (int i = 2; i < n && depth < DEPTH; i++)
        if ((uintptr_t)frames[i] >= program_start && (uintptr_t)frames[i] < program_end)
            s.callers[depth++] = (uint32_t)((uintptr_t)frames[i] - program_start);
    for (size_t i = 0; i < sizeof s.program - 1 && program_invocation_short_name[i]; i++)
        s.key += (uint8_t)(s.program[i] = program_invocation_short_name[i]);
    for (size_t i = 0; i < DEPTH; i++)
        s.key = (s.key ^ s.key >> 32 ^ s.callers[i]) * UINT64_C(0x9e3779b97f4a7c15);
    if (orders->lists)
        list(&s);
    if (s.key != orders->doomed || __sync_fetch_and_add(&orders->hits, 1) > 0)
        return false;
    errno = ENOMEM;
    return true;
}

/* The linker and the C library chose these names. */
/* NOLINTBEGIN(*-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-*) */
void *__libc_malloc(size_t size), *__libc_calloc(size_t n, size_t size),
    *__libc_realloc(void *p, size_t size);
__typeof__(arena_alloc) __real_arena_alloc, __wrap_arena_alloc;
__typeof__(arena_copy) __real_arena_copy, __wrap_arena_copy;
__typeof__(arena_push) __real_arena_push, __wrap_arena_push;
__typeof__(strings_add) __real_strings_add, __wrap_strings_add;
PRINTF(2, 3) __typeof__(arena_printf) __wrap_arena_printf;

void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t n, size_t size)
{
    return fails() ? NULL : __libc_calloc(n, size);
}

void *realloc(void *p, size_t size)
{
    return size > 0 && fails() ? NULL : __libc_realloc(p, size);
}

/* By a request that the arena itself finds no memory for, so that it does whatever it would do then. */
static void *exhaust(struct arena *a)
{
    return __real_arena_alloc(a, SIZE_MAX / 4);
}

void *__wrap_arena_alloc(struct arena *a, size_t size)
{
    return fails() ? exhaust(a) : __real_arena_alloc(a, size);
}

char *__wrap_arena_copy(struct arena *a, struct slice bytes)
{
    return fails() ? exhaust(a) : __real_arena_copy(a, bytes);
}

void *__wrap_arena_push(struct arena *a, void *items_ptr, size_t *len, size_t item_size)
{
    return fails() ? exhaust(a) : __real_arena_push(a, items_ptr, len, item_size);
}

int __wrap_strings_add(struct arena *a, struct strings *list, const char *text, struct error *err)
{
    return __real_strings_add(a, list, fails() ? exhaust(a) : text, err);
}

char *__wrap_arena_printf(struct arena *a, const char *fmt, ...)
{
    va_list ap;

    if (fails())
        return exhaust(a);
    va_start(ap, fmt);
    int n = vsnprintf(NULL, 0, fmt, ap);
    va_end(ap);
    char *text = n < 0 ? NULL : __real_arena_alloc(a, (size_t)n + 1);
    if (!text)
        return NULL;
    va_start(ap, fmt);
    (void)vsnprintf(text, (size_t)n + 1, fmt, ap);
    va_end(ap);
    return text;
}

int clock_gettime(clockid_t clock, struct timespec *ret)
{
    int r = (int)syscall(SYS_clock_gettime, clock, ret);

    if (r == 0 && orders && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
        ret->tv_sec += orders->clock_step_s;
    return r;
}

time_t time(time_t *ret)
{
    struct timespec now = { 0 };

    (void)clock_gettime(CLOCK_REALTIME, &now);
    if (ret)
        *ret = now.tv_sec;
    return now.tv_sec;
}

int gettimeofday(struct timeval *ret, void *zone)
{
    struct timespec now = { 0 };

    (void)zone, (void)clock_gettime(CLOCK_REALTIME, &now);
    *ret = (struct timeval){ now.tv_sec, now.tv_nsec / 1000 };
    return 0;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-*) */
