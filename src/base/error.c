#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/shortage.h"
#include "base/text.h"

/* Cuts from the middle, so that a long path pushes out neither the context nor the cause. */
static int join(struct error *err, const char *first, const char *separator, const char *second)
{
    char joined[2 * sizeof err->text + 8];
    size_t half = sizeof err->text / 2 - 4;

    text_format(joined, sizeof joined, "%s%s%s", first, separator, second);
    size_t len = strlen(joined);
    if (len < sizeof err->text)
        memcpy(err->text, joined, len + 1);
    else
        text_format(err->text, sizeof err->text, "%.*s...%s", (int)half, joined, joined + len - half);
    return err->code;
}

int error_set(struct error *err, int code, const char *fmt, ...)
{
    va_list ap;

    va_start(ap, fmt);
    (void)vsnprintf(err->text, sizeof err->text, fmt, ap);
    va_end(ap);
    err->code = code < 0 ? code : -EIO;
    return err->code;
}

int error_sys(struct error *err, const char *fmt, ...)
{
    char what[sizeof err->text], cause[128];
    va_list ap;

    err->code = shortage_note(errno > 0 ? -errno : -EIO);
    va_start(ap, fmt);
    (void)vsnprintf(what, sizeof what, fmt, ap);
    va_end(ap);
    return join(err, what, ": ", strerror_r(-err->code, cause, sizeof cause));
}

int error_wrap(struct error *err, const char *fmt, ...)
{
    char context[sizeof err->text];
    va_list ap;

    va_start(ap, fmt);
    (void)vsnprintf(context, sizeof context, fmt, ap);
    va_end(ap);
    return join(err, context, ": ", err->text);
}

int error_advise(struct error *err, const char *fmt, ...)
{
    char advice[sizeof err->text];
    va_list ap;

    va_start(ap, fmt);
    (void)vsnprintf(advice, sizeof advice, fmt, ap);
    va_end(ap);
    return join(err, err->text, ". ", advice);
}

int error_nomem(struct error *err)
{
    shortage_note_memory();
    return error_set(err, -ENOMEM, "out of memory");
}
