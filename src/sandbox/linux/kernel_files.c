#include "sandbox/linux/kernel_files.h"

#include <sys/statvfs.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/linux/cover.h"
#include "sandbox/linux/mount.h"
#include "sandbox/linux/point.h"

static const char *const devices[] = { "/dev/null",   "/dev/zero",    "/dev/full",
                                       "/dev/random", "/dev/urandom", "/dev/tty" };

static const struct {
    const char *name, *target;
} links[] = {
    { "fd", "/proc/self/fd" },       { "stdin", "/proc/self/fd/0" }, { "stdout", "/proc/self/fd/1" },
    { "stderr", "/proc/self/fd/2" }, { "ptmx", "pts/ptmx" },
};

enum { OPEN_FILES = LANDLOCK_READ | LANDLOCK_WRITE_FILE | LANDLOCK_TRUNCATE };

static int add_new(int dir, const char *name, const char *type, const char *const *options,
                   unsigned attributes, int *ret, struct error *err)
{
    AUTO_FD point = -1;

    if (point_make(dir, name, true, &point, err) < 0 ||
        mount_new(type, options, attributes | MOUNT_ATTR_NOEXEC, ret, err) < 0)
        return err->code;
    return mount_attach(*ret, point, err);
}

static int add_device(int dev, const char *path, struct error *err)
{
    AUTO_FD point = -1;

    if (point_make(dev, path + strlen("/dev/"), false, &point, err) < 0 ||
        mount_bind(AT_FDCWD, path, point, MOUNT_DEVICE, err) < 0)
        return error_wrap(err, "cannot show %s", path);
    return 0;
}

static int add_dev(const struct strings *granted, int root, const struct landlock *rules, struct error *err)
{
    AUTO_FD dev = -1;
    AUTO_FD pts = -1;

    if (point_make(root, "dev", true, &dev, err) < 0)
        return err->code;
    for (size_t i = 0; i < COUNT(devices); i++)
        if (add_device(dev, devices[i], err) < 0)
            return err->code;
    for (size_t i = 0; i < granted->len; i++)
        if (add_device(dev, granted->items[i], err) < 0)
            return err->code;
    for (size_t i = 0; i < COUNT(links); i++)
        if (symlinkat(links[i].target, dev, links[i].name) < 0)
            return error_sys(err, "cannot create /dev/%s", links[i].name);
    if (add_new(dev, "pts", "devpts", (const char *const[]){ "ptmxmode", "666", "mode", "620", NULL },
                MOUNT_ATTR_NOSUID, &pts, err) < 0)
        return err->code;
    return landlock_allow(rules, dev, OPEN_FILES | LANDLOCK_DEVICE_IOCTL, err);
}

static int cover_entry(int proc, const char *name, bool hide, int storeroom, struct error *err)
{
    struct stat st;
    AUTO_FD point = openat(proc, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    if (point < 0 || fstat(point, &st) < 0)
        return errno == ENOENT ? 0 : error_sys(err, "cannot open /proc/%s", name);
    if (hide || !(st.st_mode & S_IROTH) ? cover_hide(storeroom, point, err)
                                        : mount_bind(point, "", point, MOUNT_READ_ONLY, err))
        return error_wrap(err, "cannot cover /proc/%s", name);
    return 0;
}

/* The machine-wide files of /proc go by owner, not by capability, and so root could still set any sysctl. */
static int protect_from_owner(int proc, int storeroom, struct error *err)
{
    AUTO_DIR listing = dir_open(proc, ".");

    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (e->d_type != DT_LNK && !ascii_is_digit(e->d_name[0]) &&
            cover_entry(proc, e->d_name, false, storeroom, err) < 0)
            return err->code;
    return errno ? error_sys(err, "cannot list /proc") : 0;
}

/* The kernel allows a new /proc only with the access-time flags of one that is in sight. */
static unsigned times_like(const struct statvfs *fs)
{
    unsigned files = fs->f_flag & ST_NOATIME    ? MOUNT_ATTR_NOATIME
                     : fs->f_flag & ST_RELATIME ? MOUNT_ATTR_RELATIME
                                                : MOUNT_ATTR_STRICTATIME;

    return files | (fs->f_flag & ST_NODIRATIME ? MOUNT_ATTR_NODIRATIME : 0);
}

static int add_proc(int root, int storeroom, const struct landlock *rules, struct error *err)
{
    AUTO_FD proc = -1;
    struct statvfs hosts;
    struct stat st;

    if (statvfs("/proc", &hosts) < 0)
        return error_sys(err, "cannot examine /proc");
    if (add_new(root, "proc", "proc", (const char *const[]){ NULL }, MOUNT_WRITABLE | times_like(&hosts),
                &proc, err) < 0) {
        if (err->code != -EPERM)
            return err->code;
        return error_advise(
            err,
            "Parts of /proc are covered here, as container engines do, and then the kernel allows no new "
            "one. "
            "Start the container with --security-opt systempaths=unconfined (Docker) or unmask=ALL (Podman)");
    }
    if (fstat(proc, &st) < 0)
        return error_sys(err, "cannot examine /proc");
    if (st.st_uid == geteuid() && protect_from_owner(proc, storeroom, err) < 0)
        return err->code;

    /* Keyrings have no namespace, and this lists the user's. */
    if (cover_entry(proc, "keys", true, storeroom, err) < 0)
        return err->code;
    return landlock_allow(rules, proc, OPEN_FILES, err);
}

int kernel_files_add(const struct strings *granted, int root, int storeroom, const struct landlock *rules,
                     struct error *err)
{
    return add_dev(granted, root, rules, err) < 0 ? err->code : add_proc(root, storeroom, rules, err);
}
