/* Puts placeholders for the credentials in the settings, and binds those whose server is known. */
#include "run/carry/carried.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/mask.h"
#include "policy/sensitive.h"
#include "proto/credential.h"

enum { TAIL_MIN = 16 };

/* The secret in "Bearer SECRET". A value with no such scheme is all secret. */
static const char *after_scheme(const char *value)
{
    static const char *const schemes[] = { "Bearer ", "Basic ", "Token ", "token ", "bearer " };

    for (size_t i = 0; i < COUNT(schemes); i++)
        if (text_starts(value, schemes[i]))
            return value + strlen(schemes[i]);
    return value;
}

bool carry_reference(const char *value, struct slice *ret)
{
    struct slice rest = slice_of(after_scheme(value));
    bool braced = slice_skip(&rest, "${env:") || slice_skip(&rest, "${") || slice_skip(&rest, "{env:");
    size_t len = 0;

    if (!braced && !slice_skip(&rest, "$"))
        return false;
    for (char c; len < rest.len && ((c = (char)rest.ptr[len]) == '_' || ascii_is_alnum(c)); len++)
        if ((len == 0 && ascii_is_digit(c)) || (!braced && c >= 'a')) /* a password may begin with a dollar */
            return false;
    return len > 0 && slice_take(&rest, len, ret) && slice_is(rest, braced ? "}" : "");
}

bool carry_is_credential(const struct fields *all, const struct field *f)
{
    struct field probe = *f;
    struct slice rest = slice_of(probe.value = "word"), part;

    return sensitive_next(all, &probe, SUSPECT_CREDENTIALS, &rest, &part);
}

const char *carry_unusual_header(const struct field *f)
{
    return text_ends(f->parent, "headers") && !credential_is_header(slice_of(f->key)) ? f->key : NULL;
}

/* The secret of the policy that the field holds a value for: by `keys`, or because it has that name. */
static const struct secret *secret_in(const struct setting *s, const struct carried *file,
                                      const struct field *f)
{
    const struct node *keys = file->how->keys;
    const char *name = f->key;

    for (size_t i = 0; keys && i < keys->children.len; i++)
        if (fnmatch(keys->children.items[i].key, f->name, 0) == 0)
            name = keys->children.items[i].text;

    const struct entry *e = f->kind == FIELD_VALUE ? policy_secret_named(&s->policy, name) : NULL;
    const struct secret *secret = e ? e->detail : NULL;
    return secret && !secret->login && !secret->aws_profile ? secret : NULL;
}

/* Only an entry of `secrets` can name a header, so one is made up for the gateway. */
static int bind_to_server(struct arena *a, const struct strings *hosts, const char *header,
                          struct binding *how, struct error *err)
{
    struct node *n = arena_alloc(a, sizeof *n);
    const struct secret *secret;

    if (!n)
        return error_nomem(err);
    if (carry_node_secret(a, "setting", how->origin, n, err) < 0 ||
        (header && carry_node_add(a, n, "headers", header, err) < 0))
        return err->code;
    for (size_t i = 0; i < hosts->len; i++)
        if (carry_node_add(a, n, "hosts", hosts->items[i], err) < 0)
            return err->code;
    if (secret_parse(a, n, how->origin, &secret, err) < 0)
        return err->code;
    how->hosts = secret->hosts;
    how->secret = header ? secret : NULL;
    return 0;
}

static bool is_listed(const struct strings *patterns, const struct field *f)
{
    for (size_t i = 0; i < patterns->len; i++)
        if (mask_pattern_matches(patterns->items[i], f))
            return true;
    return false;
}

/* The field as it is to be judged: less its scheme, and in ["--token", "X"] under the option's name. */
static struct field as_judged(const struct fields *all, size_t at)
{
    struct field f = all->all.items[at];

    while (at > 0 && all->all.items[at - 1].kind == FIELD_STRAY)
        at--;

    const struct field *before = at > 0 ? &all->all.items[at - 1] : NULL;
    f.value = after_scheme(f.value);
    if (before && ascii_is_digit(f.key[0]) && text_is(before->parent, f.parent) &&
        text_starts(before->value, "--") && !strchr(before->value, '=') && f.value[0] != '-')
        f.key = before->value;
    return f;
}

static bool can_be_secret(const struct carried *file, size_t at)
{
    const struct field *f = &file->fields.all.items[at];
    bool typed = file->fields.format == FIELDS_JSON || file->fields.format == FIELDS_TOML;
    struct slice variable;

    return *f->value && (f->quote || !typed || f->kind == FIELD_STRAY) && !file->remarks[at].is_plain &&
           !carry_reference(f->value, &variable) && !text_starts(f->value, "{file:");
}

/* Commands hold these, and they look random: a path in Nix's store, a pinned commit or image. */
static bool is_location(const char *value, struct slice part)
{
    struct slice before = slice_from(value, (size_t)((const char *)part.ptr - value));
    char text[PATH_MAX];

    if (!slice_to_text(part, text, sizeof text))
        return false;
    if (strspn(text, "0123456789abcdef") != part.len)
        return text[0] == '/' && file_exists(AT_FDCWD, text);
    return part.len == 40 ? before.len > 0 && strchr("#@", before.ptr[before.len - 1])
                          : part.len == 64 && before.len >= 7 && memcmp(part.ptr - 7, "sha256:", 7) == 0;
}

static bool next_secret(struct field *f, struct slice *rest, struct slice *ret)
{
    const struct fields alone = { FIELDS_JSON, .all = { f, 1 } };

    while (sensitive_next(&alone, f, SUSPECT_SETTINGS, rest, ret))
        if (!is_location(f->value, *ret))
            return true;
    return false;
}

static int mask_field(struct carrying *c, struct carried *file, size_t at, struct error *err)
{
    struct setting *s = c->setting;
    struct field *f = &file->fields.all.items[at], judged = as_judged(&file->fields, at);
    const struct strings *server = &file->remarks[at].hosts;
    const struct secret *secret = secret_in(s, file, f);
    struct slice rest = slice_of(judged.value), part = rest;
    AUTO_BUF out = BUF_INIT(2 * strlen(f->value));
    const char *done = f->value, *placeholder;

    /* A login masks the rest of its file itself, and its tokens need placeholders of its own making. */
    if (secret || is_listed(&file->how->mask, f))
        rest.len = 0;
    else if (file->is_login || !next_secret(&judged, &rest, &part))
        return 0;

    struct binding how = { arena_printf(s->arena, "%s in %s", f->name, file->path), .origin = file->origin };
    if (secret) {
        how.hosts = secret->hosts;
        how.secret = secret->only ? secret : NULL;
    }
    if ((server->len > 0 && bind_to_server(s->arena, server, carry_unusual_header(f), &how, err) < 0) ||
        (secret && server->len == 0 && file->is_trusted &&
         strings_add(s->arena, &c->bound, secret->name, err) < 0))
        return err->code;
    if (how.hosts.len > 0 && strlen(judged.value) < BINDING_VALUE_MIN)
        return 0; /* a stock word for a local server, and no placeholder for it could be swapped */
    do {
        if (carry_placeholder(s, file, how, part, &placeholder, err) < 0)
            return err->code;
        buf_printf(&out, "%.*s%s", (int)((const char *)part.ptr - done), done, placeholder);
        done = (const char *)part.ptr + part.len;
    } while (next_secret(&judged, &rest, &part));
    buf_add_text(&out, done);
    f->replacement = arena_copy(s->arena, buf_slice(&out));
    return f->replacement ? buf_check(&out, err) : error_nomem(err);
}

/* Prose is full of what looks random, so only a vendor's token counts, or a line of a private key. */
static bool next_in_prose(struct field *line, bool in_key, struct slice *rest, struct slice *ret)
{
    static const char mark[] = "PRIVATE KEY-----";
    const char *begin = strstr((const char *)rest->ptr, mark),
               *end = begin ? strstr(begin, "-----END") : NULL;

    if (end && end > begin + strlen(mark)) { /* all on one line, as in JSON */
        *ret = slice_from(begin + strlen(mark), (size_t)(end - begin) - strlen(mark));
        *rest = slice_of(end);
        return true;
    }
    if (strstr(line->value, mark))
        return false;
    *rest = slice_trim(*rest);
    if (in_key && rest->len > 0 && !slice_has(*rest, ' '))
        return slice_take(rest, rest->len, ret);
    return sensitive_next(&(struct fields){ .all = { line, 1 } }, line, SUSPECT_TEMPLATE, rest, ret);
}

static int mask_instructions(struct setting *s, struct carried *file, struct error *err)
{
    struct binding how = { file->path, .origin = file->origin };
    AUTO_BUF out = BUF_INIT(CARRIED_BYTES_MAX);
    const char *placeholder, *copy;
    struct slice line, part;
    bool in_key = false;

    for (struct slice text = file->fields.text; slice_next_field(&text, '\n', &line);) {
        struct field f = { .name = "", .parent = "", .key = "", .value = arena_copy(s->arena, line) };
        const char *done = f.value;
        if (!done)
            return error_nomem(err);
        for (struct slice rest = slice_of(done); next_in_prose(&f, in_key, &rest, &part);) {
            if (carry_placeholder(s, file, how, part, &placeholder, err) < 0)
                return err->code;
            buf_printf(&out, "%.*s%s", (int)((const char *)part.ptr - done), done, placeholder);
            done = (const char *)part.ptr + part.len;
        }
        buf_printf(&out, "%s\n", done);
        if (text_ends(f.value, "PRIVATE KEY-----") || text_ends(f.value, "PRIVATE KEY-----\r"))
            in_key = !strstr(f.value, "-----END");
    }
    if (buf_check(&out, err) < 0)
        return err->code;
    if (!(copy = arena_copy(s->arena, buf_slice(&out))))
        return error_nomem(err);
    file->fields.text = slice_of(copy);
    return 0;
}

int carry_mask(struct carrying *c, struct error *err)
{
    for (size_t i = 0; i < c->setting->carried.len; i++) {
        struct carried *file = &c->setting->carried.items[i];
        if (!file->how && mask_instructions(c->setting, file, err) < 0)
            return error_wrap(err, "cannot mask %s", file->path);
        for (size_t at = 0; at < file->fields.all.len; at++)
            if (can_be_secret(file, at) && mask_field(c, file, at, err) < 0)
                return error_wrap(err, "cannot mask %s", file->path);
    }
    return 0;
}

/* Claude Code remembers a key that the user has approved by its last characters, and would ask again. */
static const char *tail_of_placeholder(const struct bindings *all, const char *value)
{
    size_t len = strlen(value);

    for (size_t i = 0; len >= TAIL_MIN && i < all->all.len; i++) {
        const struct binding *b = &all->all.items[i];
        if (b->hosts.len > 0 && text_ends(b->value, value))
            return b->placeholder + strlen(b->placeholder) - len;
    }
    return NULL;
}

int carry_render(const struct carried *file, const struct bindings *b, struct buf *out, struct error *err)
{
    for (size_t i = 0; i < file->fields.all.len; i++) {
        struct field *f = &file->fields.all.items[i];
        const char *tail = tail_of_placeholder(b, f->value);
        if (tail)
            f->replacement = tail;
    }
    return fields_write(&file->fields, out, err);
}
