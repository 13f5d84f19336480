#include "sandbox/masking.h"

#include "base/text.h"
#include "proto/url.h"

enum { PARTS_MAX = 256 };

static int describe(const struct masking *m, const struct fields *all, const struct field *f,
                    struct binding *ret, struct error *err)
{
    static const char *const aws_keys[BINDING_KINDS] = {
        [BINDING_AWS_KEY_ID] = "aws_access_key_id",
        [BINDING_AWS_SECRET] = "aws_secret_access_key",
        [BINDING_AWS_SESSION] = "aws_session_token",
    };
    struct arena *a = m->draft->arena;

    *ret = (struct binding){ .name = arena_printf(a, "%s in %s", f->name, m->file), .origin = m->origin };
    for (enum binding_kind kind = 0; kind < BINDING_KINDS; kind++) {
        if (!aws_keys[kind] || !slice_is_nocase(slice_of(f->key), aws_keys[kind]))
            continue;
        ret->kind = kind;
        ret->group = arena_printf(a, "%s in %s", f->parent, m->file);
        if (!ret->group)
            return error_nomem(err);
    }
    for (size_t i = 0; i < m->masks.len; i++)
        if (mask_hosts_for(a, &m->masks.items[i], all, f, &ret->hosts, err) < 0)
            return err->code;
    return 0;
}

static bool is_named(const struct masking *m, const struct field *f)
{
    for (size_t i = 0; i < m->masks.len; i++)
        for (size_t k = 0; k < m->masks.items[i].fields.len; k++)
            if (mask_pattern_matches(m->masks.items[i].fields.items[k], f))
                return true;
    return false;
}

/* In a URL the secret is escaped, and the server will be sent it unescaped. */
static int mask_part(const struct masking *m, const struct field *f, struct binding how, struct slice part,
                     struct buf *out, struct error *err)
{
    AUTO_BUF plain = BUF_INIT(part.len);
    const char *placeholder;

    if (strstr(f->value, "://") && url_decode(part, URL_PATH, &plain) && !slice_has(buf_slice(&plain), 0))
        part = buf_slice(&plain);
    if (mask_value(m->draft->request->bindings, how, "", part, &placeholder, err) < 0)
        return err->code;
    buf_add_text(out, placeholder);
    return 0;
}

static int mask_field(struct masking *m, const struct fields *all, struct field *f, struct error *err)
{
    struct slice value = slice_of(f->value), rest = value, part = value;
    AUTO_BUF out = BUF_INIT(value.len);
    const uint8_t *done = value.ptr;
    struct binding how;
    unsigned parts = 0;

    if (value.len == 0 || (!is_named(m, f) && !sensitive_next(all, f, m->suspicion, &rest, &part)))
        return 0;
    if (describe(m, all, f, &how, err) < 0 ||
        strings_add(m->draft->arena, &m->masked, f->kind == FIELD_VALUE ? f->name : "a comment", err) < 0)
        return err->code;
    if (part.len == value.len)
        return mask_value(m->draft->request->bindings, how, f->key, value, &f->replacement, err);
    do {
        if (++parts > PARTS_MAX)
            return error_set(err, -EMSGSIZE, "one value holds more than %d secrets", PARTS_MAX);
        buf_add(&out, slice_from(done, (size_t)(part.ptr - done)));
        if (mask_part(m, f, how, part, &out, err) < 0)
            return err->code;
        done = part.ptr + part.len;
    } while (sensitive_next(all, f, m->suspicion, &rest, &part));
    buf_add_text(&out, (const char *)done);
    f->replacement = arena_copy(m->draft->arena, buf_slice(&out));
    return f->replacement ? buf_check(&out, err) : error_nomem(err);
}

int masking_apply(struct masking *m, struct fields *all, struct buf *out, struct error *err)
{
    m->format = all->format;
    for (size_t i = 0; i < all->all.len; i++)
        if (mask_field(m, all, &all->all.items[i], err) < 0)
            return err->code;
    return fields_write(all, out, err);
}

const struct masking *masking_keep(const struct masking *m, const struct stat *st)
{
    struct masking *kept = arena_alloc(m->draft->arena, sizeof *kept);

    if (kept) {
        *kept = *m;
        kept->masked = (struct strings){ 0 };
        kept->st = *st;
    }
    return kept;
}

int masking_again(const struct masking *m, struct slice text, struct buf *out, struct error *err)
{
    struct masking again = *m;
    struct fields all;

    return fields_parse(m->draft->arena, m->format, text, &all, err) < 0
               ? err->code
               : masking_apply(&again, &all, out, err);
}
