#include "sandbox/linux/trust_store.h"

#include <limits.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/linux/mount.h"
#include "sandbox/linux/point.h"

static int merge(size_t index, const char *path, int root, struct error *err)
{
    AUTO_FD point = file_open_direct(root, path + 1, O_PATH);
    AUTO_FD merged = -1;
    char layers[PATH_MAX];

    if (point < 0 || strpbrk(path, ":\\") ||
        !text_format(layers, sizeof layers, INSIDE_TRUST "/%zu:%s", index, path))
        return error_set(err, -EINVAL, "it cannot be a layer");
    if (mount_new("overlay", (const char *const[]){ "lowerdir", layers, NULL }, MOUNT_READ_ONLY, &merged,
                  err) < 0)
        return err->code;
    return mount_attach(merged, point, err);
}

/* This guards nothing, so where the kernel has no overlayfs a directory is left as it is: the bundle and
 * the variables still serve. */
static void merge_directories(const struct plan *p, int root)
{
    struct error harmless;

    for (size_t i = 0; i < p->trust_directories.len; i++)
        (void)merge(i, p->trust_directories.items[i], root, &harmless);
}

int trust_store_make(const struct plan *p, int root, int storeroom, int *ret, struct error *err)
{
    AUTO_FD directory = -1;
    AUTO_FD point = -1;
    AUTO_FD writable = -1;

    if (point_make(root, INSIDE_TRUST, true, &directory, err) < 0)
        return err->code;
    for (size_t i = 0; i < p->trust_files.len; i++) {
        AUTO_FD file = -1;
        if (point_make(directory, p->trust_files.items[i], false, &file, err) < 0)
            return err->code;
    }
    if (point_make(storeroom, "trust", true, &point, err) < 0 ||
        mount_copy(directory, "", MOUNT_WRITABLE, &writable, err) < 0 ||
        mount_attach(writable, point, err) < 0)
        return error_wrap(err, "cannot prepare " INSIDE_TRUST);
    merge_directories(p, root);
    *ret = fd_move(&writable);
    return 0;
}
