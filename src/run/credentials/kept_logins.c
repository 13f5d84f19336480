#include "run/credentials/kept_logins.h"

#include "base/file.h"
#include "run/carry/carried.h"
#include "run/home.h"

enum { COPY_BYTES_MAX = 256 * 1024, FIELD_BYTES_MAX = 1024 };

static const char *directory(const struct setting *s)
{
    return path_join(s->arena, s->places.state, "kept-logins.1");
}

static const char *file_of(const struct setting *s, const char *name)
{
    return path_join(s->arena, directory(s), arena_printf(s->arena, "%s.json", name));
}

int kept_login_stand_in(const struct setting *s, struct secret *secret, bool *ret_exists, struct error *err)
{
    if (!secret->shown_at)
        secret->shown_at = secret->file;
    if (!(secret->file = file_of(s, secret->name)))
        return error_nomem(err);
    secret->kept = true;
    secret->absent = false;
    *ret_exists = !s->logs_in_anew && file_exists(AT_FDCWD, secret->file);
    return 0;
}

/* NULL unless the file is a JSON object. */
static json_t *read_object(const char *path, size_t limit)
{
    AUTO_BUF text = BUF_INIT(limit);
    struct error unreadable;
    struct stat st;
    int line;

    if (file_read_direct(path, &text, &st, &unreadable) < 0)
        return NULL;
    json_auto_t *value = carry_parse_json(buf_slice(&text), &line);
    return json_is_object(value) ? json_incref(value) : NULL;
}

static int write_object(int dir, const char *name, const json_t *object, struct error *err)
{
    AUTO_BUF text = BUF_INIT(CARRIED_BYTES_MAX);

    carry_dump_json(object, &text);
    return buf_check(&text, err) < 0 ? err->code : file_replace(dir, name, buf_slice(&text), err);
}

static json_t *find(json_t *value, const char *name)
{
    struct slice rest = slice_of(name), part;
    char key[FIELD_NAME_MAX];

    while (slice_next_field(&rest, '.', &part))
        value = slice_to_text(part, key, sizeof key) ? json_object_get(value, key) : NULL;
    return value;
}

static int set_flag(const struct host *h, const struct node *flag, struct error *err)
{
    const struct setting *s = h->setting;
    const char *inside = path_expand(s->arena, flag->key, "/", s->places.real_home);
    AUTO_FD dir = -1;

    if (!inside)
        return error_nomem(err);
    if (!home_holds(h->plan, inside))
        return 0;

    const char *copy = home_place(s->arena, h->plan, inside);
    if (!copy)
        return error_nomem(err);

    /* What is there and cannot be read is the agent's to mend. */
    json_auto_t *settings =
        file_exists(AT_FDCWD, copy) ? read_object(copy, CARRIED_BYTES_MAX) : json_object();
    if (!settings || json_is_true(find(settings, flag->text)))
        return 0;
    if (!login_file_put(settings, flag->text, json_true()))
        return error_nomem(err);
    return home_clear_place(s->arena, h->plan, inside, &dir, err) < 0
               ? err->code
               : write_object(dir, path_name(inside), settings, err);
}

int kept_login_set_flags(const struct host *h, const struct secret *secret, struct error *err)
{
    const struct node *flags = secret->login->flags;

    for (size_t i = 0; flags && i < flags->children.len; i++)
        if (set_flag(h, &flags->children.items[i], err) < 0)
            return err->code;
    return 0;
}

int kept_login_complete(const struct run_login *l, struct error *err)
{
    const struct login *login = l->secret->login;
    json_auto_t *copy = read_object(l->copy, COPY_BYTES_MAX), *kept = read_object(l->path, FIELDS_BYTES_MAX);
    const char *access = json_string_value(find(copy, login->fields[TOKEN_ACCESS]));

    if (!kept || !access || !strstr(access, login->marks[TOKEN_ACCESS]))
        return error_set(err, -EAGAIN, "the agent has not written its login");
    for (size_t i = 0; i < login->keep.len; i++) {
        json_t *value = find(copy, login->keep.items[i]);
        if (value && json_dumpb(value, NULL, 0, JSON_ENCODE_ANY) <= FIELD_BYTES_MAX &&
            !login_file_put(kept, login->keep.items[i], json_incref(value)))
            return error_nomem(err);
    }
    return write_object(AT_FDCWD, l->path, kept, err);
}

int kept_logins_list(const struct setting *s, struct buf *out, struct error *err)
{
    const char *path = directory(s);

    if (!path)
        return error_nomem(err);
    AUTO_DIR entries = dir_open(AT_FDCWD, path);
    if (!entries)
        return errno == ENOENT ? 0 : error_sys(err, "cannot list %s", path);
    for (const struct dirent *e; (e = dir_next(entries));)
        if (e->d_name[0] != '.' && text_ends(e->d_name, ".json"))
            buf_printf(out, "%-24.*s login\n", (int)(strlen(e->d_name) - strlen(".json")), e->d_name);
    return 0;
}

int kept_login_remove(const struct setting *s, const char *name, struct error *err)
{
    const char *path = file_of(s, name);

    if (!path)
        return error_nomem(err);
    return unlink(path) < 0 ? error_sys(err, "cannot remove %s", path) : 0;
}
