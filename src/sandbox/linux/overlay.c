#include "sandbox/linux/overlay.h"

#include <sys/statvfs.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/linux/mount.h"

struct part {
    int fd;
    char name[32];
};

/* Named by descriptor, since overlayfs splits its options at commas and colons, and follows links. */
static int open_part(const char *path, struct part *ret, struct error *err)
{
    ret->fd = file_open_direct(AT_FDCWD, path, O_PATH | O_DIRECTORY);
    if (ret->fd < 0)
        return error_sys(err, "cannot open %s", path);
    text_format(ret->name, sizeof ret->name, "/proc/self/fd/%d", ret->fd);
    return 0;
}

static void close_part(struct part *p)
{
    fd_close(&p->fd);
}

#define AUTO_PART __attribute__((cleanup(close_part))) struct part

int overlay_make(const struct mount *m, int *ret, struct error *err)
{
    AUTO_PART lower = { -1 };
    AUTO_PART upper = { -1 };
    AUTO_PART work = { -1 };
    AUTO_FD tree = -1;
    struct statvfs fs;

    if (open_part(m->layered == LAYERED_CLONE ? m->source : m->path, &lower, err) < 0 ||
        open_part(m->upper, &upper, err) < 0 || open_part(m->work, &work, err) < 0)
        return err->code;

    /* With an index, the layer would be tied to the lower directory's inode, and to one mount at a time. */
    const char *const options[] = { "userxattr", NULL,       "index",   "off",     "lowerdir", lower.name,
                                    "upperdir",  upper.name, "workdir", work.name, NULL };
    if (mount_new("overlay", options, MOUNT_WRITABLE, &tree, err) < 0)
        return err->code;

    /* The kernel falls back to this without a word. */
    if (fstatvfs(tree, &fs) == 0 && (fs.f_flag & ST_RDONLY))
        return error_set(err, -EROFS, "the kernel cannot write to %s. Is the disk full?", m->work);
    *ret = fd_move(&tree);
    return 0;
}
