#include "sandbox/linux/mount.h"

#include <sys/syscall.h>

#include "base/file.h"

/* The C library has wrappers only since 2.36, and before that its <sys/mount.h> clashes with the kernel's. */
enum { UNMOUNT_LAZILY = 2 };

int mount_copy(int dir, const char *path, unsigned attributes, int *ret, struct error *err)
{
    struct mount_attr attr = { .attr_set = attributes, .propagation = MS_PRIVATE };
    AUTO_FD source = *path ? file_open_direct(dir, path, O_PATH | O_NOFOLLOW) : -1;

    if (*path && source < 0)
        return error_sys(err, "cannot open it");
    AUTO_FD copy = (int)syscall(SYS_open_tree, *path ? source : dir, "",
                                OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH);
    if (copy < 0)
        return error_sys(err, "open_tree");
    if (syscall(SYS_mount_setattr, copy, "", AT_RECURSIVE | AT_EMPTY_PATH, &attr, sizeof attr) < 0)
        return error_sys(err, "mount_setattr");
    *ret = fd_move(&copy);
    return 0;
}

int mount_new(const char *type, const char *const *options, unsigned attributes, int *ret, struct error *err)
{
    AUTO_FD context = (int)syscall(SYS_fsopen, type, FSOPEN_CLOEXEC);
    long r = context < 0 ? -1 : syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, "source", type, 0);

    for (; r == 0 && *options; options += 2)
        r = syscall(SYS_fsconfig, context, options[1] ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, options[0],
                    options[1], 0);
    if (r == 0)
        r = syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
    if (r == 0)
        r = syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, attributes);
    if (r < 0)
        return error_sys(err, "cannot mount a new %s", type);
    *ret = (int)r;
    return 0;
}

int mount_attach(int mount, int point, struct error *err)
{
    if (syscall(SYS_move_mount, mount, "", point, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0)
        return 0;
    if (errno == ENOSPC)
        return error_set(err, -ENOSPC,
                         "the kernel allows no more mounts. Hide whole directories, or raise fs.mount-max");
    return error_sys(err, "move_mount");
}

int mount_bind(int dir, const char *path, int point, unsigned attributes, struct error *err)
{
    AUTO_FD copy = -1;

    return mount_copy(dir, path, attributes, &copy, err) < 0 ? err->code : mount_attach(copy, point, err);
}

int mount_seal(int mount, struct error *err)
{
    struct mount_attr attr = { .attr_set = MOUNT_ATTR_RDONLY };

    if (syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH, &attr, sizeof attr) < 0)
        return error_sys(err, "cannot make the root read-only");
    return 0;
}

int mount_forbid_code(int mount, struct error *err)
{
    struct mount_attr attr = { .attr_set = MOUNT_ATTR_NOEXEC };

    return syscall(SYS_mount_setattr, mount, "", AT_RECURSIVE | AT_EMPTY_PATH, &attr, sizeof attr) < 0
               ? error_sys(err, "mount_setattr")
               : 0;
}

int mount_isolate(struct error *err)
{
    /* Not private: what the planner's look-ups make the host automount must still arrive. */
    if (syscall(SYS_mount, NULL, "/", NULL, MS_SLAVE | MS_REC, NULL) < 0)
        return error_sys(err, "cannot detach from the host's mounts");
    return 0;
}

int mount_pivot(int root, struct error *err)
{
    /* With "." for both, the old root ends up on top of the new, and needs no directory of its own. */
    if (fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
        syscall(SYS_umount2, ".", UNMOUNT_LAZILY) < 0)
        return error_sys(err, "cannot change to the new root");
    return 0;
}
