/* rules: how a seccomp filter is written down. compile.c turns one table into C source at build time.
 *
 * The first rule that names a call, and whose tests all hold, decides it.
 * Any other call gets ENOSYS, which programs take for an older kernel and fall back from. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Looks at the low 32 bits of an argument alone. The kernel ignores the high bits of an int,
 * so comparing all 64 would let a caller slip past by setting them. */
struct test {
    unsigned arg;
    uint32_t mask, value;
};

#define ARG_IS(n, v)                                                                                         \
    {                                                                                                        \
        (n), UINT32_MAX, (v)                                                                                 \
    }
#define ARG_LACKS(n, bits)                                                                                   \
    {                                                                                                        \
        (n), (bits), 0                                                                                       \
    }

enum { ALLOW = 0 };

struct rule {
    /* Separated by spaces. Those that this architecture lacks are skipped. "name=NUMBER" gives a call
     * that is newer than libseccomp; since Linux 5.1 all architectures share their new numbers. */
    const char *calls;
    int result;           /* ALLOW, or an errno */
    struct test tests[3]; /* unused ones have no mask */
};

extern const struct rule rules[];
extern const size_t n_rules;
