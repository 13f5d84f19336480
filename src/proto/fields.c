#include "proto/fields_reader.h"

#include <fnmatch.h>

#include "base/path.h"
#include "base/text.h"
#include "proto/url.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const struct format {
    const char *name;
    const char *files; /* patterns for the names of such files */
    int (*read)(struct fields_reader *r, struct error *err);
    const char *plain; /* what needs no quotes, besides letters and digits */
} formats[FIELDS_FORMATS] = {
    [FIELDS_JSON] = { "json", "*.json", fields_read_json, "" },
    [FIELDS_YAML] = { "yaml", "*.yaml *.yml", fields_read_yaml, "-_.+/=" },
    [FIELDS_INI] = { "ini", "*.ini *.cfg *.conf *.cnf *.toml *.properties *npmrc .pypirc", fields_read_ini,
                     "-_.+/=:@%?&,~!*^$(){}[]<>|" },
    [FIELDS_ENV] = { "env", ".env* *.env", fields_read_env, "-_.+/=:@%?,~" },
    [FIELDS_NETRC] = { "netrc", "*netrc", fields_read_netrc, "-_.+/=:@%?&,~!*^$(){}[]<>|;" },
    [FIELDS_GIT_LOGINS] = { "git-credentials", "*git-credentials", fields_read_git_logins, "" },
    [FIELDS_TOML] = { "toml", "", fields_read_toml, "" },
};

int fields_fault(const struct fields_reader *r, const char *problem, struct error *err)
{
    size_t line = 1;

    for (size_t i = 0; i < r->fields.text.len - r->rest.len; i++)
        line += r->fields.text.ptr[i] == '\n';
    return error_set(err, -EBADMSG, "line %zu: %s", line, problem);
}

int fields_join(struct fields_reader *r, const char *parent, const char *key, const char **ret,
                struct error *err)
{
    if (!parent || !key)
        return error_nomem(err);
    if (strlen(parent) + strlen(key) >= FIELD_NAME_MAX)
        return error_set(err, -EMSGSIZE, "a field's name is longer than %d bytes", FIELD_NAME_MAX);
    *ret = *parent ? arena_printf(r->arena, "%s.%s", parent, key) : key;
    return *ret ? 0 : error_nomem(err);
}

int fields_add(struct fields_reader *r, struct field f, struct slice spelling, struct slice value,
               struct error *err)
{
    if (r->fields.all.len == FIELDS_MAX)
        return error_set(err, -EMSGSIZE, "it has more than %d fields", FIELDS_MAX);
    if (slice_has(value, '\0'))
        return fields_fault(r, "a value holds a NUL", err);
    if (fields_join(r, f.parent, f.key, &f.name, err) < 0)
        return err->code;
    f.value = arena_copy(r->arena, value);
    f.start = (size_t)(spelling.ptr - r->fields.text.ptr);
    f.end = f.start + spelling.len;

    struct field *slot = f.value ? LIST_PUSH(r->arena, &r->fields.all) : NULL;
    if (!slot)
        return error_nomem(err);
    *slot = f;
    return 0;
}

int fields_parse(struct arena *a, enum fields_format format, struct slice text, struct fields *ret,
                 struct error *err)
{
    struct fields_reader r = { a, { format, text }, text };

    if (text.len > FIELDS_BYTES_MAX)
        return error_set(err, -EMSGSIZE, "it is larger than %zu MiB", FIELDS_BYTES_MAX / MIB);
    if (slice_has(text, '\0'))
        return error_set(err, -EBADMSG, "it holds NUL bytes. If it is UTF-16, save it as UTF-8");
    slice_skip(&r.rest, BYTE_ORDER_MARK);
    if (slice_trim(r.rest).len > 0 && formats[format].read(&r, err) < 0)
        return err->code;
    *ret = r.fields;
    return 0;
}

struct field *fields_find(const struct fields *f, const char *name)
{
    for (size_t i = f->all.len; i-- > 0;)
        if (f->all.items[i].kind == FIELD_VALUE && text_is(f->all.items[i].name, name))
            return &f->all.items[i];
    return NULL;
}

static bool is_among(char c, const char *plain)
{
    return ascii_is_alnum(c) || strchr(plain, c);
}

static bool needs_no_quotes(const struct fields *f, const struct field *field)
{
    const char *text = field->replacement;
    struct slice old = slice_from(f->text.ptr + field->start, field->end - field->start);
    uint64_t number;

    if (f->format == FIELDS_JSON || f->format == FIELDS_TOML)
        return slice_to_u64(slice_of(text), &number) && (text[0] != '0' || !text[1]);
    if (f->format == FIELDS_YAML && (!ascii_is_alnum(text[0]) || !slice_is(old, field->value)))
        return false;
    /* What stood here without quotes can do so again. */
    for (const char *p = text; *p; p++)
        if (!is_among(*p, formats[f->format].plain) &&
            (f->format == FIELDS_YAML || strchr("\r\n", *p) || !slice_has(old, (uint8_t)*p) ||
             (strchr(" \t\"'`#;", *p) && (p == text || !p[1] || p[-1] == ' '))))
            return false;
    return *text || f->format != FIELDS_NETRC;
}

static int write_escaped(enum fields_format format, const char *text, struct buf *out, struct error *err)
{
    static const char raw[] = "\"\\\n\r\t", escaped[] = "\"\\nrt";

    buf_add_text(out, "\"");
    for (const char *p = text; *p; p++) {
        const char *special = strchr(raw, *p);
        if (special)
            buf_printf(out, "\\%c", escaped[special - raw]);
        else if ((uint8_t)*p >= ' ')
            buf_add(out, slice_from(p, 1));
        else if (format == FIELDS_JSON || format == FIELDS_YAML || format == FIELDS_TOML)
            buf_printf(out, "\\u%04x", (unsigned)*p);
        else
            return error_set(err, -EINVAL, "%s files cannot hold control characters", formats[format].name);
    }
    buf_add_text(out, "\"");
    return 0;
}

static int write_value(const struct fields *f, const struct field *field, struct buf *out, struct error *err)
{
    const char *text = field->replacement;

    if (f->format == FIELDS_GIT_LOGINS && field->kind != FIELD_STRAY) {
        url_encode(slice_of(text), "", out);
    } else if (field->kind == FIELD_STRAY || (!field->quote && needs_no_quotes(f, field))) {
        buf_add_text(out, text);
    } else if (field->quote && field->quote != '"' && !strchr(text, field->quote) &&
               (f->format == FIELDS_ENV || !strpbrk(text, "\r\n"))) {
        buf_printf(out, "%c%s%c", field->quote, text, field->quote);
    } else {
        return write_escaped(f->format, text, out, err);
    }
    return 0;
}

static bool is_read_back(const struct field *given, const struct field *read)
{
    return read->kind == FIELD_VALUE && text_is(read->name, given->name) &&
           text_is(read->value, given->replacement ? given->replacement : given->value);
}

/* Outside JSON, how a spelling is read depends on what stands around it: "a:b" with "c=" for b has the key
 * "a:c". */
static int check_written(const struct fields *f, struct slice text, struct error *err)
{
    AUTO(arena) a = arena_new();
    struct fields again = { 0 };
    size_t at = 0;

    if (!a || fields_parse(a, f->format, text, &again, err) == -ENOMEM)
        return error_nomem(err);
    for (const struct field *given = f->all.items; given < f->all.items + f->all.len; given++) {
        if (given->kind != FIELD_VALUE)
            continue;
        while (at < again.all.len && !is_read_back(given, &again.all.items[at]))
            at++;
        if (at++ == again.all.len)
            return error_set(err, -EINVAL, "a new value would be misread where it stands in this %s file",
                             formats[f->format].name);
    }
    return 0;
}

int fields_write(const struct fields *f, struct buf *out, struct error *err)
{
    size_t done = 0, start = out->len;

    for (size_t i = 0; i < f->all.len; i++) {
        const struct field *field = &f->all.items[i];
        if (!field->replacement)
            continue;
        buf_add(out, slice_from(f->text.ptr + done, field->start - done));
        if (write_value(f, field, out, err) < 0)
            return err->code;
        done = field->end;
        if (field->start == done && done < f->text.len && strchr("#;", f->text.ptr[done]))
            buf_add_text(out, " "); /* or the comment after an empty value would become part of it */
    }
    if (done < f->text.len)
        buf_add(out, slice_from(f->text.ptr + done, f->text.len - done));
    if (buf_check(out, err) < 0)
        return err->code;
    return done == 0 || f->format == FIELDS_JSON
               ? 0
               : check_written(f, slice_from(buf_text(out) + start, out->len - start), err);
}

bool fields_format_named(const char *name, enum fields_format *ret)
{
    for (size_t i = 0; i < COUNT(formats); i++) {
        if (text_is(formats[i].name, name)) {
            *ret = (enum fields_format)i;
            return true;
        }
    }
    return false;
}

static enum fields_format format_by_content(struct slice text)
{
    struct slice line;

    slice_skip(&text, BYTE_ORDER_MARK);
    while (slice_next_field(&text, '\n', &line)) {
        line = slice_trim(line);
        if (line.len == 0 || slice_skip(&line, "#"))
            continue;
        if (slice_skip(&line, "["))
            return line.len > 0 && ascii_is_alpha((char)line.ptr[0]) ? FIELDS_INI : FIELDS_JSON;
        if (slice_skip(&line, "{"))
            return FIELDS_JSON;
        if (slice_skip(&line, "https://") || slice_skip(&line, "http://"))
            return FIELDS_GIT_LOGINS;
        if (slice_skip(&line, "machine "))
            return FIELDS_NETRC;
        if (slice_skip(&line, ";"))
            return FIELDS_INI;

        struct slice key;
        return slice_cut(&line, '=', &key) && !slice_has(key, ':') ? FIELDS_ENV : FIELDS_YAML;
    }
    return FIELDS_ENV;
}

enum fields_format fields_format_of(const char *path, struct slice text)
{
    for (size_t i = 0; i < COUNT(formats); i++) {
        char pattern[32];
        struct slice word;
        for (struct slice rest = slice_of(formats[i].files); slice_next_field(&rest, ' ', &word);)
            if (slice_to_text(word, pattern, sizeof pattern) && fnmatch(pattern, path_name(path), 0) == 0)
                return (enum fields_format)i;
    }
    return format_by_content(text);
}
