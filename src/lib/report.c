/* How failures reach the caller. */
#include "lib/private.h"

#include <stdio.h>

#include "base/escape.h"

const char *paddock_version(void)
{
    return VERSION;
}

int report(int result, const struct error *err, struct paddock_error *out)
{
    AUTO_BUF text = BUF_INIT(8 * sizeof err->text);

    if (result >= 0 || !out)
        return result;
    escape_display(&text, slice_of(err->text));

    const char *words = text.failure ? "out of memory" : buf_text(&text);
    size_t len = strnlen(words, sizeof out->message - 1);
    while (len > 0 && (words[len] & 0xc0) == 0x80)
        len--;
    out->code = result;
    text_format(out->message, sizeof out->message, "%.*s", (int)len, words);
    return result;
}

int report_ended(struct error *err)
{
    return error_set(err, -ESRCH, "the sandbox has ended");
}

void stick(struct error *failure, int code, const char *fmt, ...)
{
    va_list ap;

    if (failure->code)
        return;
    failure->code = code;
    va_start(ap, fmt);
    (void)vsnprintf(failure->text, sizeof failure->text, fmt, ap);
    va_end(ap);
}

char *keep_text(struct arena *a, struct error *failure, const char *what, const char *text)
{
    char *copy = text ? arena_copy(a, slice_of(text)) : NULL;

    if (!text)
        stick(failure, -EINVAL, "%s is NULL", what);
    else if (!copy)
        stick(failure, -ENOMEM, "out of memory");
    return copy;
}
