#include "proto/job.h"

static void put_strings(const struct strings *list, struct buf *out)
{
    buf_add_uint(out, 4, (uint32_t)list->len);
    for (size_t i = 0; i < list->len; i++)
        buf_add_counted(out, 4, slice_of(list->items[i]));
}

void job_encode(const struct job *j, struct buf *out)
{
    buf_add_uint(out, 1, j->terminals);
    buf_add_uint(out, 4, j->ignored);
    buf_add_counted(out, 4, slice_of(j->cwd));
    put_strings(&j->argv, out);
    put_strings(&j->env, out);
}

static int malformed(struct error *err)
{
    return error_set(err, -EBADMSG, "the command's description is malformed");
}

static int take_text(struct arena *a, struct slice *in, const char **ret, struct error *err)
{
    struct slice text;

    if (!slice_take_counted(in, 4, &text) || slice_has(text, '\0'))
        return malformed(err);
    *ret = arena_copy(a, text);
    return *ret ? 0 : error_nomem(err);
}

static int take_strings(struct arena *a, struct slice *in, struct strings *out, struct error *err)
{
    const char *text = NULL;
    uint32_t count;

    if (!slice_take_uint(in, 4, &count))
        return malformed(err);
    for (; count > 0; count--)
        if (take_text(a, in, &text, err) < 0 || strings_add(a, out, text, err) < 0)
            return err->code;
    return 0;
}

int job_decode(struct arena *a, struct slice bytes, struct job *ret, struct error *err)
{
    *ret = (struct job){ 0 };
    if (!slice_take_uint(&bytes, 1, &ret->terminals) || ret->terminals > 7 ||
        !slice_take_uint(&bytes, 4, &ret->ignored))
        return malformed(err);
    if (take_text(a, &bytes, &ret->cwd, err) < 0 || take_strings(a, &bytes, &ret->argv, err) < 0 ||
        take_strings(a, &bytes, &ret->env, err) < 0)
        return err->code;
    return bytes.len > 0 ? malformed(err) : 0;
}
