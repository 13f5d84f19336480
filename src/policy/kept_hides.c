#include "policy/kept_hides.h"

#include "base/digest.h"
#include "base/path.h"
#include "base/tree.h"

#define HEADER "paddock-hides 1\n" /* then each pattern, and a NUL */
#define BYTES_MAX (16 * MIB)

/* Adding patterns at the end weakens a list only if one of them is a negation. */
static bool is_kept_by(struct slice list, const struct entries *now)
{
    struct slice pattern;
    size_t i = 0;

    for (; slice_cut(&list, '\0', &pattern); i++)
        while (i == now->len || !slice_is(pattern, now->items[i].text))
            if (i == now->len || now->items[i++].text[0] == '!')
                return false;
    for (; i < now->len; i++)
        if (now->items[i].text[0] == '!')
            return false;
    return true;
}

static int recall(const char *file, const struct entries *now, const char *base, struct policy *p,
                  struct error *err)
{
    AUTO_BUF text = BUF_INIT(BYTES_MAX);
    struct slice pattern;

    if (!file)
        return error_nomem(err);
    if (file_read(AT_FDCWD, file, &text, err) < 0)
        return err->code;

    struct slice list = buf_slice(&text);
    if (!slice_skip(&list, HEADER) || list.len == 0 || list.ptr[list.len - 1] != '\0')
        return error_set(err, -EBADMSG,
                         "%s is damaged, or from a newer paddock. Upgrade, or remove it to forget some hides",
                         file);
    if (is_kept_by(list, now))
        return 0;
    for (unsigned line = 1; slice_cut(&list, '\0', &pattern); line++) {
        struct entry e = { arena_copy(p->arena, pattern), .base = base,
                           .origin = { .layer = LAYER_REPOSITORY, .file = file, .line = line } };
        if (!e.text)
            return error_nomem(err);
        if (policy_add(p, KEY_HIDE, e, err) < 0)
            return error_wrap(err, "%s", file);
    }
    return 0;
}

int kept_hides_recall(const char *state_dir, const struct entries *now, const char *base, struct policy *p,
                      struct error *err)
{
    const char *dir = path_join(p->arena, state_dir, "hides");

    if (!dir)
        return error_nomem(err);

    /* A name of another length is a record that is still being written. */
    AUTO_DIR listing = dir_open(AT_FDCWD, dir);
    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (strlen(e->d_name) == sizeof(struct digest) - 1 &&
            recall(path_join(p->arena, dir, e->d_name), now, base, p, err) < 0)
            return err->code;
    return errno && errno != ENOENT && errno != ENOTDIR ? error_sys(err, "cannot read %s", dir) : 0;
}

int kept_hides_record(const char *state_dir, const struct policy *p, const char **ret_recalled,
                      struct error *err)
{
    const struct entries *all = &p->keys[KEY_HIDE];
    const char *dir = path_join(p->arena, state_dir, "hides");
    AUTO_BUF text = BUF_INIT(BYTES_MAX);
    struct strings own = { 0 };

    *ret_recalled = NULL;
    if (!dir)
        return error_nomem(err);
    buf_add_text(&text, HEADER);
    for (size_t i = 0; i < all->len; i++) {
        const struct entry *e = &all->items[i];
        if (e->origin.layer == LAYER_WORKSPACE && !e->base) {
            buf_add(&text, slice_from(e->text, strlen(e->text) + 1));
            if (strings_add(p->arena, &own, e->text, err) < 0)
                return err->code;
        } else if (e->origin.file && path_within(e->origin.file, dir) &&
                   (!*ret_recalled || strings_have(&own, *ret_recalled))) {
            *ret_recalled = e->text;
        }
    }
    if (own.len == 0)
        return 0;

    struct digest name = digest_of(buf_slice(&text));
    const char *file = path_join(p->arena, dir, name.hex);
    if (!file)
        return error_nomem(err);
    if (file_exists(AT_FDCWD, file))
        return 0;
    if (buf_check(&text, err) < 0 || file_make_directories(dir, err) < 0)
        return err->code;
    return file_replace(AT_FDCWD, file, buf_slice(&text), err);
}

bool kept_hides_exist(struct arena *a, const char *state_dir)
{
    const char *dir = path_join(a, state_dir, "hides");

    return dir && file_exists(AT_FDCWD, dir);
}

int kept_hides_forget(struct arena *a, const char *state_dir, struct error *err)
{
    const char *dir = path_join(a, state_dir, "hides");

    return dir ? tree_remove(AT_FDCWD, dir, err) : error_nomem(err);
}
