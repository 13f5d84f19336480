#include "sandbox/vm/spec.h"

void spec_add(struct buf *out, const char *key, const char *fmt, ...)
{
    va_list ap;

    buf_add(out, slice_from(key, strlen(key) + 1));
    va_start(ap, fmt);
    buf_vprintf(out, fmt, ap);
    va_end(ap);
    buf_add_uint(out, 1, 0);
}

bool spec_next(struct slice *rest, const char **ret_key, const char **ret_value)
{
    struct slice key, value;

    if (!slice_cut(rest, '\0', &key) || !slice_cut(rest, '\0', &value))
        return false;
    *ret_key = (const char *)key.ptr;
    *ret_value = (const char *)value.ptr;
    return true;
}

const char *spec_text(struct slice spec, const char *key)
{
    for (const char *found, *value; spec_next(&spec, &found, &value);)
        if (text_is(found, key))
            return value;
    return "";
}

uint64_t spec_number(struct slice spec, const char *key)
{
    uint64_t number;

    return slice_to_u64(slice_of(spec_text(spec, key)), &number) ? number : 0;
}
