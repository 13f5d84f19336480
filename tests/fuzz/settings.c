/* Files of settings and credentials, and the masking of what they hold. */
#include <jansson.h>

#include "fuzz.h"
#include "policy/mask.h"
#include "policy/placeholder.h"
#include "policy/sensitive.h"
#include "proto/json_relaxed.h"
#include "proto/xml.h"

static void check_fields(const struct fields *all)
{
    size_t end = 0;

    for (size_t i = 0; i < all->all.len; i++) {
        const struct field *f = &all->all.items[i];
        struct slice rest = slice_of(f->value), secret;

        HOLDS(end <= f->start && f->start <= f->end && f->end <= all->text.len);
        end = f->end;
        (void)mask_pattern_matches("*.token", f);
        while (sensitive_next(all, f, (enum suspicion)(all->text.len % 3), &rest, &secret))
            HOLDS(secret.len > 0 && within(secret, slice_of(f->value)));
    }
}

/* A value is replaced, as by a placeholder or a server's new token. It reads back, and nothing else changes.
 */
static void check_replacing(struct arena *a, struct fields *all, struct field *chosen, const char *value)
{
    AUTO_BUF written = BUF_INIT(MIB);
    struct fields again;
    struct error err;

    chosen->replacement = value;
    if (!accepted(fields_write(all, &written, &err), &err))
        return;
    HOLDS(fields_parse(a, all->format, buf_slice(&written), &again, &err) == 0);
    HOLDS(again.all.len == all->all.len);
    for (size_t i = 0; i < again.all.len; i++) {
        const struct field *was = &all->all.items[i], *is = &again.all.items[i];

        HOLDS(is->kind == was->kind && text_is(is->name, was->name));
        HOLDS(text_is(is->value, was == chosen ? value : was->value));
    }
}

static bool is_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

/* The first line is the replacement. */
static void check_format(struct arena *a, struct slice in, enum fields_format format)
{
    const char *value = take_line(a, &in);
    struct fields all;
    struct error err;

    (void)fields_format_of("/a/file", in);
    if (!accepted(fields_parse(a, format, in, &all, &err), &err) || all.all.len == 0)
        return;
    check_fields(&all);

    struct field *chosen = &all.all.items[strlen(value) % all.all.len];
    if (chosen->kind == FIELD_VALUE && *value && is_ascii(value))
        check_replacing(a, &all, chosen, value);
}

#define FORMAT(name, format)                                                                                 \
    static void name(struct arena *a, struct slice in)                                                       \
    {                                                                                                        \
        check_format(a, in, format);                                                                         \
    }

FORMAT(json, FIELDS_JSON)
FORMAT(yaml, FIELDS_YAML)
FORMAT(ini, FIELDS_INI)
FORMAT(env, FIELDS_ENV)
FORMAT(netrc, FIELDS_NETRC)
FORMAT(git_logins, FIELDS_GIT_LOGINS)
FORMAT(toml, FIELDS_TOML)

static json_t *load(struct slice text)
{
    return json_loadb((const char *)text.ptr, text.len, 0, NULL);
}

static bool is_kept(const void *context, struct slice name)
{
    return slice_is(name, context);
}

/* What jansson takes as it is means the same afterwards, and our own reader takes it too. */
static void relaxed_json(struct arena *a, struct slice in)
{
    AUTO_BUF relaxed = BUF_INIT(MIB);
    AUTO_BUF thinned = BUF_INIT(MIB);
    struct fields all;
    struct error err;

    json_relax(in, &relaxed);
    json_thin(in, "p", is_kept, "k", &thinned);

    json_auto_t *strict = load(in), *loose = load(buf_slice(&relaxed)), *thin = load(buf_slice(&thinned));
    if (!strict || slice_has(in, 0))
        return;
    HOLDS(json_equal(strict, loose) && thin && json_object_size(thin) == json_object_size(strict));
    HOLDS(fields_parse(a, FIELDS_JSON, in, &all, &err) != -EBADMSG || slice_contains(in, slice_of("\\u")));

    json_t *kept = json_object_get(json_object_get(strict, "p"), "k");
    HOLDS(!kept || json_equal(kept, json_object_get(json_object_get(thin, "p"), "k")));
}

static void check_element(struct arena *a, const struct element *e, unsigned depth)
{
    AUTO_BUF written = BUF_INIT(MIB);
    struct element again;
    struct error err;

    HOLDS(depth <= XML_DEPTH_MAX + 1);
    xml_write(&written, "e", e->text);
    if (written.len > 0)
        HOLDS(xml_parse(a, buf_slice(&written), &again, &err) == 0 && text_is(again.text, e->text));
    for (size_t i = 0; i < e->children.len; i++)
        check_element(a, &e->children.items[i], depth + 1);
}

static void xml(struct arena *a, struct slice in)
{
    struct element root;
    struct error err;

    if (accepted(xml_parse(a, in, &root, &err), &err))
        check_element(a, &root, 1);
}

static void placeholder(struct arena *a, struct slice in)
{
    AUTO_BUF made = BUF_INIT(MIB);
    struct bindings all = { a };
    const char *masked;
    struct error err;

    HOLDS(placeholder_make(in, &made, &err) == 0 && made.len == in.len);
    if (in.len > 0 && !slice_has(in, 0))
        HOLDS(mask_value(&all, (struct binding){ "name" }, in.len % 2 ? "_auth" : "_password", in, &masked,
                         &err) == 0);
}

TARGET(settings, { 'j', json }, { 'y', yaml }, { 'i', ini }, { 'e', env }, { 'n', netrc },
       { 'g', git_logins }, { 't', toml }, { 'r', relaxed_json }, { 'x', xml }, { 'p', placeholder });
