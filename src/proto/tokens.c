#include "proto/tokens.h"

bool token_is_valid(struct slice value)
{
    for (size_t i = 0; i < value.len; i++)
        if (value.ptr[i] <= ' ' || value.ptr[i] > '~')
            return false;
    return true;
}

void tokens_encode(const struct tokens *t, struct buf *out)
{
    buf_add_counted(out, 1, t->login);
    buf_add_uint(out, 4, t->lasts);
    for (size_t i = 0; i < TOKENS; i++)
        buf_add_counted(out, 2, t->value[i]);
}

int tokens_decode(struct slice bytes, struct tokens *ret, struct error *err)
{
    bool ok = slice_take_counted(&bytes, 1, &ret->login) && slice_take_uint(&bytes, 4, &ret->lasts);

    for (size_t i = 0; ok && i < TOKENS; i++)
        ok = slice_take_counted(&bytes, 2, &ret->value[i]) && token_is_valid(ret->value[i]);
    return ok && bytes.len == 0 ? 0 : error_set(err, -EBADMSG, "malformed tokens arrived");
}
