#include "run/packages/seeds.h"

#include <stdio.h>

#include "base/digest.h"
#include "base/path.h"
#include "base/tree.h"
#include "sandbox/linux/point.h"

/* Settings are few, and edited in place. Shims are many, and only come and go. */
enum { EXAMINED_MAX = 32 };

static void stamp_file(int dir, const char *name, struct buf *out)
{
    struct stat st = { 0 };

    (void)fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW);
    buf_printf(out, "%jx %jx %lx\n", (uintmax_t)st.st_size, (uintmax_t)st.st_mtim.tv_sec,
               (unsigned long)st.st_mtim.tv_nsec);
}

/* Names with a dot are the manager's locks. They change whenever a shell starts, and must not be copied. */
static struct dirent *next_entry(DIR *listing)
{
    struct dirent *e;

    while ((e = dir_next(listing)) && e->d_name[0] == '.')
        continue;
    return e;
}

static const char *stamp_of(struct arena *a, const struct seed *s)
{
    AUTO_BUF facts = BUF_INIT(16 * MIB);
    AUTO_DIR listing = s->text ? NULL : dir_open(AT_FDCWD, s->source);
    size_t n = 0;

    buf_printf(&facts, "%s\n", s->text ? s->text : s->source);
    if (!s->text && !listing)
        stamp_file(AT_FDCWD, s->source, &facts);
    for (struct dirent *e; listing && (e = next_entry(listing)); n++) {
        buf_add(&facts, slice_from(e->d_name, strlen(e->d_name) + 1));
        if (n < EXAMINED_MAX)
            stamp_file(dirfd(listing), e->d_name, &facts);
    }
    return facts.failure ? NULL : arena_printf(a, "paddock-seed 1 %s\n", digest_of(buf_slice(&facts)).hex);
}

static int copy(const struct seed *s, int to, const char *name, struct error *err)
{
    if (s->text)
        return file_replace(to, name, slice_of(s->text), err);

    AUTO_FD from = tree_open_parent(s->source);
    if (from < 0)
        return error_sys(err, "cannot open it");

    AUTO_DIR listing = dir_open(from, path_name(s->source));
    if (!listing)
        return tree_copy(from, path_name(s->source), to, name, err);

    AUTO_FD made = mkdirat(to, name, 0755) < 0 ? -1 : file_open_direct(to, name, O_RDONLY | O_DIRECTORY);
    if (made < 0)
        return error_sys(err, "cannot make a directory");
    for (struct dirent *e; (e = next_entry(listing));)
        if (tree_copy(dirfd(listing), e->d_name, made, e->d_name, err) < 0)
            return err->code;
    return 0;
}

/* In one step where the file system can, since another run may be using the old one. */
static int replace(const struct seed *s, int parent, struct error *err)
{
    const char *name = path_name(s->path);
    char fresh[32];

    text_format(fresh, sizeof fresh, ".paddock-seed-%d", getpid());
    if (tree_remove(parent, fresh, err) < 0 || copy(s, parent, fresh, err) < 0)
        return err->code;
    if (renameat2(parent, fresh, parent, name, RENAME_EXCHANGE) == 0)
        return tree_remove(parent, fresh, err);
    if (errno != ENOENT && tree_remove(parent, name, err) < 0)
        return err->code;
    return renameat(parent, fresh, parent, name) < 0 ? error_sys(err, "cannot put it in place") : 0;
}

static int plant(struct arena *a, int home, int stamps, const char *relative, const struct seed *s,
                 struct error *err)
{
    const char *stamp = stamp_of(a, s), *dir = strchr(relative, '/') ? path_parent(a, relative) : ".";
    struct digest key = digest_of(slice_of(relative));
    AUTO_BUF last = BUF_INIT(KIB);
    AUTO_FD there = file_open_direct(home, relative, O_PATH | O_NOFOLLOW);
    AUTO_FD parent = -1;

    if (!stamp || !dir)
        return error_nomem(err);
    if (there >= 0 && file_read(stamps, key.hex, &last, err) == 0 && text_is(buf_text(&last), stamp))
        return 0;
    if (point_make(home, dir, true, &parent, err) < 0 || replace(s, parent, err) < 0)
        return err->code;
    return file_replace(stamps, key.hex, slice_of(stamp), err);
}

int seeds_plant(struct arena *a, const char *dir, const char *inside, const struct plan *p,
                struct strings *notes, struct error *err)
{
    if (p->seeds.len == 0)
        return 0;

    const char *record = arena_printf(a, "%s:seeds", dir);
    if (!record)
        return error_nomem(err);
    (void)mkdir(record, 0700);

    AUTO_FD home = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_FD stamps = home < 0 ? -1 : open(record, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (stamps < 0)
        return error_sys(err, "cannot open %s", home < 0 ? dir : record);
    for (size_t i = 0; i < p->seeds.len; i++) {
        const struct seed *s = &p->seeds.items[i];
        if (plant(a, home, stamps, s->path + strlen(inside) + 1, s, err) < 0 &&
            strings_add(a, notes, arena_printf(a, "%s is missing or old inside: %s", s->path, err->text),
                        err) < 0)
            return err->code;
    }
    return 0;
}
