/* Puts the secrets back into a workload's edit of a masked file.
 *
 * A secret goes only into a field that is exactly as it was shown. Otherwise a workload could move a
 * placeholder to a field that is not masked, or next to a host of its own, and read the secret in the next
 * run. */
#include "workspace/copies/copy.h"

#include "base/text.h"

enum { PAIRS_MAX = 50000000 };

static bool is_same_field(const struct field *a, const struct field *b)
{
    return a->kind == b->kind && text_is(a->name, b->name);
}

/* A name can repeat: the n-th in one file answers to the n-th in the other. */
static const struct field *counterpart(const struct fields *masked, size_t index, const struct fields *real)
{
    const struct field *shown = &masked->all.items[index];
    size_t earlier = 0;

    for (size_t i = 0; i < index; i++)
        earlier += is_same_field(&masked->all.items[i], shown);
    for (size_t i = 0; i < real->all.len; i++)
        if (is_same_field(&real->all.items[i], shown) && earlier-- == 0)
            return &real->all.items[i];
    return NULL;
}

/* A field may also have been commented out, or in. */
static bool restore(struct fields *edited, const struct field *shown, const struct field *secret)
{
    bool found = false;

    for (size_t i = 0; i < edited->all.len; i++) {
        struct field *f = &edited->all.items[i];
        if (text_is(f->name, shown->name) && text_is(f->value, shown->value) && !f->replacement) {
            f->replacement = secret->value;
            found = true;
        }
    }
    return found;
}

int copy_unmask(struct arena *a, enum fields_format format, struct slice real, struct slice masked,
                struct slice edited, struct buf *out, const char **ret_lost, struct error *err)
{
    struct fields host, shown, result;

    *ret_lost = NULL;
    if (fields_parse(a, format, real, &host, err) < 0 || fields_parse(a, format, masked, &shown, err) < 0 ||
        fields_parse(a, format, edited, &result, err) < 0)
        return err->code;
    if (shown.all.len * (shown.all.len + host.all.len + result.all.len) > PAIRS_MAX)
        return error_set(err, -E2BIG, "it has too many fields");
    for (size_t i = 0; i < shown.all.len; i++) {
        const struct field *f = &shown.all.items[i], *secret = counterpart(&shown, i, &host);
        if (secret && !text_is(secret->value, f->value) && !restore(&result, f, secret) && !*ret_lost)
            *ret_lost = *f->name ? f->name : "a comment";
    }
    return fields_write(&result, out, err);
}
