/* error: how every fallible function reports failure.
 *
 * A failure returns a negative errno and fills the caller's `struct error`.
 * A denial is a verdict, not an error. Only src/cli and src/run print. */
#pragma once

#include <errno.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF(f, a) __attribute__((format(printf, f, a)))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Lives on the caller's stack. No heap and no pointers: there is nothing to
 * leak, and a child can hand it to its parent in one message. */
struct error {
    int code;        /* negative errno; callers branch on this */
    char text[1020]; /* for people; outermost context first; escape it before printing */
};

/* All return err->code, which is never zero, so a failure is one statement. */
MUST_USE PRINTF(3, 4) int error_set(struct error *err, int code, const char *fmt, ...);

/* The code is -errno, and the text ends with its description. */
MUST_USE PRINTF(2, 3) int error_sys(struct error *err, const char *fmt, ...);

/* Puts context in front of the text. */
MUST_USE PRINTF(2, 3) int error_wrap(struct error *err, const char *fmt, ...);

/* Puts advice, such as the cure, after the text. */
MUST_USE PRINTF(2, 3) int error_advise(struct error *err, const char *fmt, ...);

MUST_USE int error_nomem(struct error *err);
