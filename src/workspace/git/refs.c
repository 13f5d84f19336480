#include "workspace/git/refs.h"

#include <limits.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"

enum { NAME_BYTES_MAX = 1024, SYMBOLIC_DEPTH_MAX = 5 };

bool ref_is_id(struct slice text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!ascii_is_digit((char)text.ptr[i]) && (text.ptr[i] < 'a' || text.ptr[i] > 'f'))
            return false;
    return text.len == 40 || text.len == 64;
}

/* The rules of git-check-ref-format(1). */
bool ref_is_name(struct slice text)
{
    static const char *const forbidden[] = { "..", "//", "/.", "@{", ".lock/" };
    char name[NAME_BYTES_MAX];

    if (!slice_to_text(text, name, sizeof name))
        return false;
    for (const char *p = name; *p; p++)
        if ((unsigned char)*p <= ' ' || strchr("\177~^:?*[\\", *p))
            return false;
    for (size_t i = 0; i < COUNT(forbidden); i++)
        if (strstr(name, forbidden[i]))
            return false;
    return text_is(name, "HEAD") || (text_starts(name, "refs/") && !text_ends(name, "/") &&
                                     !text_ends(name, ".") && !text_ends(name, ".lock"));
}

static bool is_value(struct slice text)
{
    return slice_skip(&text, REF_SYMBOLIC) ? ref_is_name(text) && !slice_is(text, "HEAD") : ref_is_id(text);
}

int refs_add(struct arena *a, struct refs *r, const char *name, const char *value, struct error *err)
{
    struct ref *slot = name && value ? LIST_PUSH(a, r) : NULL;

    if (!slot)
        return error_nomem(err);
    *slot = (struct ref){ name, value, r->len };
    return 0;
}

int refs_add_all(struct arena *a, struct refs *r, const struct refs *more, struct error *err)
{
    for (size_t i = 0; i < more->len; i++)
        if (refs_add(a, r, more->items[i].name, more->items[i].value, err) < 0)
            return err->code;
    return 0;
}

int refs_parse(struct arena *a, struct slice packed, struct refs *r, struct error *err)
{
    for (struct slice line; slice_next_field(&packed, '\n', &line);) {
        const uint8_t *space = line.len > 0 ? memrchr(line.ptr, ' ', line.len) : NULL;
        struct slice value;

        if (space && slice_take(&line, (size_t)(space - line.ptr), &value) && slice_skip(&line, " ") &&
            is_value(value) && ref_is_name(line) &&
            refs_add(a, r, arena_copy(a, line), arena_copy(a, value), err) < 0)
            return err->code;
    }
    return 0;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct ref *)left)->name, ((const struct ref *)right)->name);
}

static int by_name_then_order(const void *left, const void *right)
{
    const struct ref *a = left, *b = right;
    int order = by_name(a, b);

    return order != 0 ? order : (a->order > b->order) - (a->order < b->order);
}

void refs_settle(struct refs *r)
{
    size_t kept = 0;

    if (r->len > 0)
        qsort(r->items, r->len, sizeof *r->items, by_name_then_order);
    for (size_t i = 0; i < r->len; i++)
        if (*r->items[i].value && (i + 1 == r->len || by_name(&r->items[i], &r->items[i + 1]) != 0))
            r->items[kept++] = (struct ref){ r->items[i].name, r->items[i].value };
    r->len = kept;
}

const char *refs_value(const struct refs *r, const char *name)
{
    const struct ref *found =
        r->len > 0 ? bsearch(&(struct ref){ name }, r->items, r->len, sizeof *r->items, by_name) : NULL;

    return found ? found->value : "";
}

const char *refs_resolve(const struct refs *r, const char *name)
{
    for (int depth = 0; depth < SYMBOLIC_DEPTH_MAX; depth++) {
        const char *value = refs_value(r, name);
        if (!text_starts(value, REF_SYMBOLIC))
            return value;
        name = value + strlen(REF_SYMBOLIC);
    }
    return "";
}

void refs_format(const struct refs *r, struct buf *out)
{
    for (size_t i = 0; i < r->len; i++)
        buf_printf(out, "%s %s\n", r->items[i].value, r->items[i].name);
}

/* What is absent, a link or no regular file reads as empty. */
static int read_file(struct arena *a, const char *dir, const char *name, struct buf *out, struct error *err)
{
    const char *path = path_join(a, dir, name);
    struct stat st;

    if (!path)
        return error_nomem(err);
    int r = file_read_direct(path, out, &st, err);
    return r == -ENOENT || r == -ENOTDIR || r == -ELOOP || r == -EINVAL || r == -ENXIO ? 0 : r;
}

int refs_read_one(struct arena *a, const char *git_dir, const char *name, struct refs *r, struct error *err)
{
    AUTO_BUF text = BUF_INIT(PATH_MAX);

    if (!ref_is_name(slice_of(name)))
        return 0;
    if (read_file(a, git_dir, name, &text, err) < 0)
        return err->code == -EMSGSIZE ? 0 : err->code;

    struct slice value = slice_trim(buf_slice(&text));
    return is_value(value) ? refs_add(a, r, name, arena_copy(a, value), err) : 0;
}

int refs_read_packed(struct arena *a, const char *git_common, struct refs *r, struct error *err)
{
    AUTO_BUF text = BUF_INIT(REFS_BYTES_MAX);

    return read_file(a, git_common, "packed-refs", &text, err) < 0 ? err->code
                                                                   : refs_parse(a, buf_slice(&text), r, err);
}

int refs_read_loose(struct arena *a, const char *git_common, struct refs *r, struct error *err)
{
    struct strings dirs = { 0 };

    if (strings_add(a, &dirs, "refs", err) < 0)
        return err->code;
    for (size_t i = 0; i < dirs.len; i++) {
        const char *path = path_join(a, git_common, dirs.items[i]);
        if (!path)
            return error_nomem(err);
        AUTO_FD fd = file_open_direct(AT_FDCWD, path, O_PATH | O_DIRECTORY);
        AUTO_DIR listing = fd < 0 ? NULL : dir_open(fd, ".");
        if (!listing && errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
            return error_sys(err, "cannot list %s", path);

        for (const struct dirent *e; listing && (e = dir_next(listing));) {
            const char *name = path_join(a, dirs.items[i], e->d_name);
            if (!name)
                return error_nomem(err);
            if (e->d_type == DT_REG && refs_read_one(a, git_common, name, r, err) < 0)
                return err->code;
            if (e->d_type == DT_DIR && strlen(name) < NAME_BYTES_MAX && strings_add(a, &dirs, name, err) < 0)
                return err->code;
        }
    }
    return 0;
}

int refs_read(struct arena *a, const char *git_dir, const char *git_common, struct repository_refs *ret,
              struct error *err)
{
    /* Loose ones first, as git does: packing writes the new file before it removes them. */
    *ret = (struct repository_refs){ 0 };
    if (refs_read_one(a, git_dir, "HEAD", &ret->loose, err) < 0 ||
        refs_read_loose(a, git_common, &ret->loose, err) < 0 ||
        refs_read_packed(a, git_common, &ret->packed, err) < 0 ||
        refs_add_all(a, &ret->all, &ret->packed, err) < 0 || refs_add_all(a, &ret->all, &ret->loose, err) < 0)
        return err->code;
    refs_settle(&ret->packed);
    refs_settle(&ret->loose);
    refs_settle(&ret->all);
    return 0;
}

bool refs_are_unreadable(const char *git_common)
{
    AUTO_FD dir = open(git_common, O_PATH | O_CLOEXEC);

    return dir >= 0 && file_exists(dir, "reftable");
}
