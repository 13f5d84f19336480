/* A login as the workload sees it: a copy of its file, with placeholders, in the private home.
 *
 * It is a real file, since programs rewrite theirs after every refresh. Runs that share the home overwrite
 * each other's, which does no harm: any run knows a placeholder of the login by its mark. */
#include "run/credentials/logins.h"

#include "base/file.h"
#include "base/text.h"
#include "policy/sensitive.h"
#include "run/credentials/kept_logins.h"
#include "run/home.h"

static const char *spelt_path(const struct host *h, const struct secret *s)
{
    const struct setting *setting = h->setting;

    return path_expand(setting->arena, s->file, setting->workspace.root, setting->places.real_home);
}

static const char *place_inside(const struct host *h, const struct secret *s)
{
    return s->shown_at ? path_expand(h->setting->arena, s->shown_at, "/", h->setting->places.real_home)
                       : spelt_path(h, s);
}

/* Saving replaces the file, which would uncover it for a moment in every run that it is shown to. */
static int check_place(const struct host *h, const struct secret *s, const char *spelt, const char *canonical,
                       struct error *err)
{
    const struct mount *around = plan_mount_at(h->plan, s->kept ? spelt : canonical);

    if (around && around->kind == MOUNT_HOST)
        return error_set(err, -EPERM,
                         "a login cannot lie in %s, which the sandbox is shown (%s). Narrow that",
                         around->path, around->rule);
    if (!home_holds(h->plan, spelt))
        return error_set(err, -EINVAL, "a login must be a file in the home directory. Write it as ~/PATH");
    return 0;
}

int logins_add(struct logins *all, const struct host *h, const struct secret *s, struct error *err)
{
    struct bindings *bindings = h->setting->bindings;
    const char *spelt = spelt_path(h, s), *inside = place_inside(h, s), *placeholder;
    struct resolved file;
    struct tokens t;

    if (!inside)
        return error_nomem(err);

    /* Where a grant shows the agent's real directory, a first login is the agent's own affair. */
    if (s->kept && !home_holds(h->plan, inside) && !file_exists(AT_FDCWD, s->file))
        return 0;

    struct run_login *l = LIST_PUSH(bindings->arena, &all->all);
    if (!l)
        return error_nomem(err);
    *l = (struct run_login){ s, .fields.text = slice_of(""), .lock = -1, .room = -1,
                             .anew = s->kept && h->setting->logs_in_anew };
    if (host_resolve(h, spelt, &file, err) < 0 || check_place(h, s, inside, file.path, err) < 0 ||
        (!l->anew && login_file_read_if_any(bindings->arena, file.path, &l->fields, err) < 0) ||
        login_file_tokens(s, &l->fields, &t, err) < 0 ||
        bindings_put(bindings, binding_of_login(s, BINDING_LOGIN), slice_of(""), &placeholder, err) < 0)
        return err->code;
    l->path = file.path;
    if (!(l->copy = home_place(bindings->arena, h->plan, inside)))
        return error_nomem(err);
    for (enum token i = 0; i < TOKENS; i++)
        if (t.value[i].len > 0 && bindings_put(bindings, binding_of_login(s, binding_kind_of(i)), t.value[i],
                                               &placeholder, err) < 0)
            return err->code;
    return 0;
}

static bool looks_secret(const struct fields *all, const struct field *f)
{
    struct slice rest = slice_of(f->value), part;

    return sensitive_next(all, f, SUSPECT_CREDENTIALS, &rest, &part);
}

/* The file may hold other logins and keys than this one. */
static int mask(const struct run_login *l, struct bindings *bindings, struct buf *out, struct error *err)
{
    for (size_t i = 0; i < l->fields.all.len; i++) {
        struct field *f = &l->fields.all.items[i];
        struct slice value = slice_of(f->value);

        if (value.len > 0 && (bindings_have(bindings, value) || looks_secret(&l->fields, f)) &&
            bindings_add(bindings, l->secret->name, value, NULL, l->secret->origin, &f->replacement, err) < 0)
            return err->code;
    }
    return fields_write(&l->fields, out, err);
}

/* Otherwise it is none, or the settings' own, such as one with a key in it. */
static bool copy_has_login(const struct run_login *l)
{
    AUTO_BUF text = BUF_INIT(FIELDS_BYTES_MAX);
    struct error unreadable;
    struct stat st;

    return file_read_direct(l->copy, &text, &st, &unreadable) == 0 &&
           slice_contains(buf_slice(&text), slice_of(l->secret->login->marks[TOKEN_ACCESS]));
}

static int show(const struct run_login *l, const struct host *h, struct error *err)
{
    const char *spelt = place_inside(h, l->secret);
    AUTO_BUF copy = BUF_INIT(2 * (size_t)FIELDS_BYTES_MAX);
    AUTO_FD dir = -1;

    if (!spelt)
        return error_nomem(err);
    if (l->secret->kept && l->fields.all.len == 0 && !copy_has_login(l))
        return 0;
    if ((l->secret->kept && l->fields.all.len > 0 && kept_login_set_flags(h, l->secret, err) < 0) ||
        home_clear_place(h->setting->arena, h->plan, spelt, &dir, err) < 0 ||
        mask(l, h->setting->bindings, &copy, err) < 0)
        return err->code;
    if (copy.len > 0)
        return file_replace(dir, path_name(spelt), buf_slice(&copy), err);
    return unlinkat(dir, path_name(spelt), 0) < 0 && errno != ENOENT
               ? error_sys(err, "cannot remove the last")
               : 0;
}

int logins_show(const struct logins *all, const struct host *h, struct error *err)
{
    for (size_t i = 0; i < all->all.len; i++)
        if (show(&all->all.items[i], h, err) < 0)
            return error_wrap(err, "cannot make a masked copy of %s", all->all.items[i].path);
    return 0;
}
