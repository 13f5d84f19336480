/* The guest's root: the sandbox's view, cached where it cannot change, with the guest's own memory and
 * devices. */
#include "sandbox/vm/vm.h"

#include <limits.h>
#include <poll.h>
#include <sys/mount.h>

#include "base/file.h"
#include "base/path.h"
#include "sandbox/vm/door.h"

#define ROOT "/new"
#define LIVE "/live"
#define OWN "/own"
#define SHARE_OPTIONS "trans=virtio,version=9p2000.L,access=any,msize=512000,cache="

enum { FORGET_STEP_MS = 100 };

static const struct {
    const char *type, *path, *options;
} kernel_files[] = {
    { "proc", ROOT "/proc" },
    { "sysfs", ROOT "/sys" },
    { "cgroup2", ROOT "/sys/fs/cgroup" },
    { "devtmpfs", ROOT "/dev", "mode=755" },
    { "devpts", ROOT "/dev/pts", "ptmxmode=666,mode=620" },
};

static const char *const links[][2] = {
    { "/proc/self/fd", "/dev/fd" },
    { "/proc/self/fd/0", "/dev/stdin" },
    { "/proc/self/fd/1", "/dev/stdout" },
    { "/proc/self/fd/2", "/dev/stderr" },
};

/* What is missing lies in the guest's own memory, where it can be made. */
static int make_point(const char *path, bool is_directory, struct error *err)
{
    char partial[PATH_MAX];

    TEXT_JOIN(partial, sizeof partial, path);
    for (char *slash = partial; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (!file_exists(AT_FDCWD, partial))
            (void)mkdir(partial, 0755);
    }
    if (!file_exists(AT_FDCWD, path) &&
        (is_directory ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0)) < 0)
        return error_sys(err, "cannot create %s", path);
    return 0;
}

static int mount_new(const char *source, const char *type, const char *path, const char *options,
                     struct error *err)
{
    if (make_point(path, true, err) < 0)
        return err->code;
    return mount(source, path, type, MS_NOSUID, options) < 0
               ? error_sys(err, "cannot mount %s on %s", type, path)
               : 0;
}

static int show(const char *source, const char *inside, struct error *err)
{
    char path[PATH_MAX];

    TEXT_JOIN(path, sizeof path, ROOT, inside);
    if (make_point(path, file_is_directory(AT_FDCWD, source), err) < 0)
        return err->code;
    return mount(source, path, NULL, MS_BIND, NULL) < 0 ? error_sys(err, "cannot show %s", inside) : 0;
}

static int mount_share(struct slice spec, const char *tag, const char *path, const char *options_of_9p,
                       struct error *err)
{
    const char *type = spec_text(spec, tag);

    return mount_new(tag, type, path, text_is(type, "9p") ? options_of_9p : NULL, err);
}

/* For root or an engine, the system can be written, and the changes end with the guest. */
static int mount_system(struct slice spec, struct error *err)
{
    bool writable = spec_has_own_system(spec);

    if (mount_share(spec, SHARE_SYSTEM, writable ? "/system" : ROOT, SHARE_OPTIONS "loose", err) < 0 ||
        mount_share(spec, SHARE_LIVE, LIVE, SHARE_OPTIONS "mmap", err) < 0 ||
        mount_new("tmpfs", "tmpfs", OWN, "mode=755", err) < 0)
        return err->code;
    if (writable &&
        (make_point(OWN "/upper", true, err) < 0 || make_point(OWN "/work", true, err) < 0 ||
         mount_new("overlay", "overlay", ROOT,
                   "lowerdir=/system,upperdir=" OWN "/upper,workdir=" OWN "/work,redirect_dir=on", err) < 0))
        return err->code;
    for (size_t i = 0; i < COUNT(kernel_files); i++)
        if (mount_new(kernel_files[i].type, kernel_files[i].type, kernel_files[i].path,
                      kernel_files[i].options, err) < 0)
            return err->code;
    return 0;
}

static int open_socket_door(const char *value, bool packets, struct error *err)
{
    struct slice path = slice_of(value), digits;
    uint64_t port;
    char own[64];

    if (!slice_cut(&path, ' ', &digits) || !slice_to_u64(digits, &port))
        return error_set(err, -EBADMSG, "a malformed door arrived");
    text_format(own, sizeof own, OWN "/door.%ju", (uintmax_t)port);
    if (door_open(
            (struct door){ door_socket(own, packets, true), TO_HOST, (uint16_t)port, .packets = packets },
            err) < 0)
        return err->code;
    return chmod(own, 0666) < 0 ? error_sys(err, "%s", own) : show(own, (const char *)path.ptr, err);
}

static int follow(const char *key, const char *value, struct error *err)
{
    char path[PATH_MAX];

    TEXT_JOIN(path, sizeof path, text_is(key, "live") ? LIVE : ROOT, value);
    if (text_is(key, "live"))
        return show(path, value, err);
    if (text_is(key, "scratch"))
        return mount_new("tmpfs", "tmpfs", path, "mode=1777", err);
    if (text_is(key, "directory"))
        return make_point(path, true, err);
    if (text_is(key, "remove"))
        (void)unlink(path);
    return text_among(key, "door packet-door") ? open_socket_door(value, text_is(key, "packet-door"), err)
                                               : 0;
}

static int point_at_resolver(struct error *err)
{
    AUTO_FD fd = open(OWN "/resolv.conf", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

    if (fd_write_all(fd, slice_of("nameserver " LINE_RESOLVER "\noptions ndots:0\n"), err) < 0)
        return err->code;
    return file_exists(AT_FDCWD, ROOT "/etc/resolv.conf") ? show(OWN "/resolv.conf", "/etc/resolv.conf", err)
                                                          : 0;
}

/* The second number of dentry-state counts the names that are cached, and not in use. */
static uint64_t count_idle_names(void)
{
    AUTO_BUF text = BUF_INIT(KIB);
    struct slice rest, word;
    struct error unknown;
    uint64_t count;

    if (file_read(AT_FDCWD, "/proc/sys/fs/dentry-state", &text, &unknown) < 0)
        return 0;
    rest = buf_slice(&text);
    return slice_cut(&rest, '\t', &word) && slice_cut(&rest, '\t', &word) && slice_to_u64(word, &count)
               ? count
               : 0;
}

/* virtiofsd holds a descriptor for each file that the guest remembers, and would run out in a large tree. */
static void *keep_forgetting(void *most)
{
    for (;;) {
        (void)poll(NULL, 0, FORGET_STEP_MS);
        AUTO_FD fd = count_idle_names() > *(uint64_t *)most / 2
                         ? open("/proc/sys/vm/drop_caches", O_WRONLY | O_CLOEXEC)
                         : -1;
        if (fd >= 0 && write(fd, "2", 1) < 0)
            return NULL;
    }
}

int guest_files_enter(struct slice spec, struct error *err)
{
    static uint64_t inodes;

    inodes = spec_number(spec, "inodes");
    if (mount_system(spec, err) < 0)
        return err->code;
    for (const char *key, *value; spec_next(&spec, &key, &value);)
        if (follow(key, value, err) < 0)
            return err->code;
    if (point_at_resolver(err) < 0)
        return err->code;
    if (chdir(ROOT) < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0 || chdir("/") < 0)
        return error_sys(err, "cannot change to the new root");
    for (size_t i = 0; i < COUNT(links); i++)
        if (symlink(links[i][0], links[i][1]) < 0)
            return error_sys(err, "cannot create %s", links[i][1]);
    return inodes > 0 ? line_spawn(keep_forgetting, &inodes, err) : 0;
}
