#include "workspace/accepted.h"

#include "base/digest.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/tree.h"

#define HEADER "paddock-accepted 1\n" /* then "file" or "link", and the digest */

static int describe(int dir, const char *name, struct buf *out, struct error *err)
{
    AUTO_BUF content = BUF_INIT(256 * MIB);
    struct stat st;

    if (shortage_note(fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW)) < 0)
        return error_sys(err, "cannot read %s", name);
    if (tree_read(dir, name, &content, err) < 0)
        return err->code;

    struct digest digest = digest_of(buf_slice(&content));
    buf_printf(out, HEADER "%s %s\n", S_ISLNK(st.st_mode) ? "link" : "file", digest.hex);
    return buf_check(out, err);
}

static const char *record_file(struct arena *a, const struct places *p, const char *path)
{
    struct digest name = digest_of(slice_of(path));

    return arena_printf(a, "%s/accepted/%s", p->state, name.hex);
}

int accepted_record(struct arena *a, const struct places *p, const char *path, int dir, const char *name,
                    struct error *err)
{
    AUTO_BUF text = BUF_INIT(KIB);
    const char *file = record_file(a, p, path), *store = path_parent(a, file);

    if (!store)
        return error_nomem(err);
    if (describe(dir, name, &text, err) < 0 || file_make_directories(store, err) < 0 ||
        file_replace(AT_FDCWD, file, buf_slice(&text), err) < 0)
        return error_wrap(err, "cannot record that %s was accepted", path);
    return 0;
}

bool accepted_has(struct arena *a, const struct places *p, const char *path, int dir, const char *name,
                  time_t since)
{
    AUTO_BUF recorded = BUF_INIT(KIB);
    AUTO_BUF found = BUF_INIT(KIB);
    const char *file = record_file(a, p, path);
    struct error ignored;
    struct stat st;

    return file && shortage_note(stat(file, &st)) == 0 && st.st_mtime >= since &&
           file_read(AT_FDCWD, file, &recorded, &ignored) == 0 &&
           describe(dir, name, &found, &ignored) == 0 && text_is(buf_text(&recorded), buf_text(&found));
}
