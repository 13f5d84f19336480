#include "run/credentials/login_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define DATE_FORMAT "%Y-%m-%dT%H:%M:%S"
#define MILLISECONDS_FROM 100000000000 /* as seconds, the year 5138 */

enum { USUAL_LIFETIME_S = 3600 };

int login_file_read(struct arena *a, const char *path, struct fields *ret, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(FIELDS_BYTES_MAX);
    struct stat st;

    if (file_read_direct(path, &bytes, &st, err) < 0)
        return err->code;

    struct slice text = slice_from(arena_copy(a, buf_slice(&bytes)), bytes.len);
    return text.ptr ? fields_parse(a, fields_format_of(path, text), text, ret, err) : error_nomem(err);
}

int login_file_read_if_any(struct arena *a, const char *path, struct fields *ret, struct error *err)
{
    *ret = (struct fields){ FIELDS_JSON, slice_of("") };
    return login_file_read(a, path, ret, err) < 0 && err->code != -ENOENT ? err->code : 0;
}

static struct field *find(const struct secret *s, const struct fields *f, size_t which)
{
    return s->login->fields[which] ? fields_find(f, s->login->fields[which]) : NULL;
}

/* Programs write the expiry as seconds or milliseconds since 1970, or as a date. */
enum expiry_form { EXPIRY_SECONDS, EXPIRY_MILLISECONDS, EXPIRY_DATE };

/* *ret is 0 unless it can be read. Without a number to go by, the field's name is the best guide. */
static enum expiry_form read_expiry(const char *name, const struct field *f, int64_t *ret)
{
    struct slice rest = slice_of(f ? f->value : ""), whole;
    struct tm date = { 0 };
    uint64_t n;

    *ret = 0;
    if (f && strptime(f->value, DATE_FORMAT, &date)) {
        *ret = text_ends(f->value, "Z") || text_ends(f->value, "+00:00") ? timegm(&date) : 0;
        return EXPIRY_DATE;
    }
    if (!slice_next_field(&rest, '.', &whole) || !slice_to_u64(whole, &n) || n == 0 || n > INT64_MAX)
        return text_ends(name, "expires_at") ? EXPIRY_SECONDS : EXPIRY_MILLISECONDS;
    *ret = (int64_t)(n < MILLISECONDS_FROM ? n : n / 1000);
    return n < MILLISECONDS_FROM ? EXPIRY_SECONDS : EXPIRY_MILLISECONDS;
}

static const char *spell_expiry(struct arena *a, enum expiry_form form, uint32_t lasts)
{
    time_t at = time(NULL) + (lasts > 0 ? lasts : USUAL_LIFETIME_S);
    struct tm date;
    char text[32];

    if (form != EXPIRY_DATE)
        return arena_printf(a, "%" PRId64 "%s", (int64_t)at, form == EXPIRY_MILLISECONDS ? "000" : "");
    return gmtime_r(&at, &date) && strftime(text, sizeof text, DATE_FORMAT "Z", &date)
               ? arena_printf(a, "%s", text)
               : NULL;
}

int login_file_tokens(const struct secret *s, const struct fields *f, struct tokens *ret, struct error *err)
{
    int64_t expiry = 0, now = time(NULL);

    *ret = (struct tokens){ slice_of(s->name) };
    for (size_t i = 0; i < TOKENS; i++) {
        const struct field *field = find(s, f, i);
        bool is_null = field && !field->quote && text_is(field->value, "null");

        ret->value[i] = slice_of(field && !is_null ? field->value : "");
        if (!token_is_valid(ret->value[i]))
            return error_set(err, -EBADMSG, "its field %s holds no token", s->login->fields[i]);
    }
    if (s->login->fields[LOGIN_EXPIRY])
        (void)read_expiry(s->login->fields[LOGIN_EXPIRY], find(s, f, LOGIN_EXPIRY), &expiry);
    ret->lasts = expiry > now && expiry - now <= UINT32_MAX ? (uint32_t)(expiry - now) : 0;
    return 0;
}

bool login_file_put(json_t *object, const char *name, json_t *value)
{
    json_auto_t *owned = value;
    struct slice rest = slice_of(name), part;
    char key[FIELD_NAME_MAX];

    while (slice_cut(&rest, '.', &part)) {
        if (!slice_to_text(part, key, sizeof key) || (!json_is_object(json_object_get(object, key)) &&
                                                      json_object_set_new(object, key, json_object()) < 0))
            return false;
        object = json_object_get(object, key);
    }
    return json_object_set(object, (const char *)rest.ptr, owned) == 0;
}

static int append_json(const char *bytes, size_t len, void *out)
{
    buf_add(out, slice_from(bytes, len));
    return 0;
}

/* A first login has no fields to replace yet. */
static int write_anew(const struct login *l, const struct fields *f, const char *const values[LOGIN_FIELDS],
                      struct buf *out, struct error *err)
{
    json_auto_t *root = slice_trim(f->text).len == 0
                            ? json_object()
                            : json_loadb((const char *)f->text.ptr, f->text.len, 0, NULL);
    bool ok = f->format == FIELDS_JSON && json_is_object(root);

    for (size_t i = 0; ok && i < LOGIN_FIELDS; i++) {
        uint64_t n;
        if (values[i])
            ok = login_file_put(root, l->fields[i],
                                i == LOGIN_EXPIRY && slice_to_u64(slice_of(values[i]), &n)
                                    ? json_integer((json_int_t)n)
                                    : json_string(values[i]));
    }
    if (!ok || json_dump_callback(root, append_json, out, JSON_INDENT(2)) < 0)
        return error_set(err, -EINVAL,
                         "it lacks a field of the login, which can be added only to a JSON object");
    buf_add_text(out, "\n");
    return buf_check(out, err);
}

static int spell_values(struct arena *a, const struct secret *s, const struct fields *f,
                        const struct tokens *t, const char *values[LOGIN_FIELDS], struct error *err)
{
    for (size_t i = 0; i < LOGIN_FIELDS; i++) {
        const char *name = s->login->fields[i];
        int64_t old;

        if (!name || t->value[i == LOGIN_EXPIRY ? TOKEN_ACCESS : i].len == 0)
            continue;
        values[i] = i == LOGIN_EXPIRY ? spell_expiry(a, read_expiry(name, find(s, f, i), &old), t->lasts)
                                      : arena_copy(a, t->value[i]);
        if (!values[i])
            return error_nomem(err);
    }
    return 0;
}

int login_file_save(const struct secret *s, const char *path, const struct tokens *t, bool anew,
                    int *reserved, struct error *err)
{
    AUTO(arena) a = arena_new();
    AUTO_BUF text = BUF_INIT(FIELDS_BYTES_MAX);
    const char *values[LOGIN_FIELDS] = { 0 }, *parent = a ? path_parent(a, path) : NULL;
    struct fields f = { FIELDS_JSON, slice_of("") };
    bool all_there = true;

    if (!parent)
        return error_nomem(err);
    if ((!anew && login_file_read_if_any(a, path, &f, err) < 0) || spell_values(a, s, &f, t, values, err) < 0)
        return err->code;
    for (size_t i = 0; i < LOGIN_FIELDS; i++) {
        struct field *field = find(s, &f, i);
        if (field)
            field->replacement = values[i];
        all_there &= field || !values[i];
    }

    /* To lose a rotated token for want of another field would log the user out. */
    bool in_place = all_there || (f.format != FIELDS_JSON && find(s, &f, TOKEN_ACCESS));
    if ((in_place ? fields_write(&f, &text, err) : write_anew(s->login, &f, values, &text, err)) < 0 ||
        file_make_directories(parent, err) < 0)
        return err->code;

    AUTO_FD dir = file_open_direct(AT_FDCWD, parent, O_PATH | O_DIRECTORY);
    return dir < 0 ? error_sys(err, "cannot open %s", parent)
                   : file_replace_reserved(dir, path_name(path), reserved, buf_slice(&text), err);
}
