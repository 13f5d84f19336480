/* What every sandbox has: the system's directories, private ones, and the files that name hosts and users. */
#include "sandbox/draft.h"

#include <grp.h>
#include <pwd.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/limits.h"

static const char *const system_paths[] = {
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/opt",
    "/etc",
    "/nix/store",
    "/gnu/store",
    "/run/current-system",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/sys/devices/system",
    "/sys/kernel/mm/transparent_hugepage",
};

static const char *const scratch_paths[] = { "/tmp", "/var/tmp", "/dev/shm" };

static int add_system_path(struct draft *d, const char *path, struct error *err)
{
    struct resolved r;

    if (path_resolve(d->arena, path, &r, err) < 0)
        return err->code;
    if (r.missing || draft_is_reserved(r.path))
        return 0;
    if (draft_links(d, &r, err) < 0)
        return err->code;
    return draft_mount(d,
                       (struct mount){ MOUNT_HOST, r.path, .rule = "a system directory",
                                       .public_only = text_is(path, "/etc") },
                       err);
}

static int add_private_paths(struct draft *d, struct error *err)
{
    const struct request *request = d->request;
    struct resolved home, source;

    d->plan.scratch_kib = policy_limits(request->policy).tmp_kib;
    for (size_t i = 0; i < COUNT(scratch_paths); i++)
        if (draft_mount(d,
                        (struct mount){ MOUNT_SCRATCH, scratch_paths[i], .writable = true,
                                        .rule = "a private temporary directory" },
                        err) < 0)
            return err->code;
    if (path_resolve(d->arena, request->places->home, &home, err) < 0 || draft_links(d, &home, err) < 0 ||
        path_resolve(d->arena, request->private_home, &source, err) < 0 ||
        draft_mount(d, (struct mount){ MOUNT_OWN, home.path, source.path, true, "the private home" }, err) <
            0)
        return err->code;
    return draft_mount(d,
                       (struct mount){ MOUNT_OWN, INSIDE_BIN "/paddock", request->executables.items[0], false,
                                       "paddock itself" },
                       err);
}

static int replace(struct draft *d, const char *path, const struct buf *content, struct error *err)
{
    if (draft_generate(d, path_name(path), content, err) < 0)
        return err->code;

    struct cover *c = LIST_PUSH(d->arena, &d->plan.covers);
    if (!c)
        return error_nomem(err);
    *c = (struct cover){ COVER_REPLACE, path, path_name(path), "the sandbox has its own" };
    return 0;
}

/* Only loopback lines stay. Any other name must go to the gateway, which needs the name to decide. */
static int replace_hosts(struct draft *d, struct error *err)
{
    AUTO_BUF real = BUF_INIT(64 * MIB);
    AUTO_BUF kept = BUF_INIT(64 * MIB);
    char name[256] = "localhost";
    struct slice line;

    if (file_read(AT_FDCWD, "/etc/hosts", &real, err) < 0 && err->code == -ENOMEM)
        return err->code;
    buf_add_text(&kept, "127.0.0.1 localhost\n::1 localhost\n");
    for (struct slice rest = buf_slice(&real); slice_next_field(&rest, '\n', &line);) {
        struct slice start = slice_trim(line);
        if (slice_skip(&start, "127.") || slice_skip(&start, "::1 ") || slice_skip(&start, "::1\t"))
            buf_printf(&kept, "%.*s\n", SLICE_ARGS(line));
    }
    (void)gethostname(name, sizeof name - 1);
    buf_printf(&kept, "127.0.0.1 %s\n", name);
    return replace(d, "/etc/hosts", &kept, err);
}

/* Reads a file such as /etc/passwd, and says whether its third field is `id` on no line. */
static bool lacks_id(const char *file, uint64_t id, struct buf *text)
{
    struct slice line, field;
    struct error unreadable;
    uint64_t found;

    if (file_read(AT_FDCWD, file, text, &unreadable) < 0)
        return false;
    for (struct slice rest = buf_slice(text); slice_next_field(&rest, '\n', &line);) {
        int fields = 0;
        while (fields < 3 && slice_cut(&line, ':', &field))
            fields++;
        if (fields == 3 && slice_to_u64(field, &found) && found == id)
            return false;
    }
    return true;
}

/* The directory service that knows an LDAP or systemd-homed user is out of reach inside. */
static int name_the_user(struct draft *d, struct error *err)
{
    AUTO_BUF users = BUF_INIT(64 * MIB);
    AUTO_BUF groups = BUF_INIT(64 * MIB);
    const struct passwd *user = lacks_id("/etc/passwd", geteuid(), &users) ? getpwuid(geteuid()) : NULL;
    const struct group *group = lacks_id("/etc/group", getegid(), &groups) ? getgrgid(getegid()) : NULL;

    if (user)
        buf_printf(&users, "\n%s:x:%u:%u::%s:%s\n", user->pw_name, user->pw_uid, user->pw_gid, user->pw_dir,
                   user->pw_shell);
    if (group)
        buf_printf(&groups, "\n%s:x:%u:\n", group->gr_name, group->gr_gid);
    if (user && replace(d, "/etc/passwd", &users, err) < 0)
        return err->code;
    return group ? replace(d, "/etc/group", &groups, err) : 0;
}

int draft_system(struct draft *d, struct error *err)
{
    AUTO_BUF resolver = BUF_INIT(KIB);

    for (size_t i = 0; i < COUNT(system_paths); i++)
        if (add_system_path(d, system_paths[i], err) < 0)
            return err->code;
    buf_add_text(&resolver, d->request->resolv_conf);
    if (add_private_paths(d, err) < 0 || replace(d, "/etc/resolv.conf", &resolver, err) < 0 ||
        replace_hosts(d, err) < 0)
        return err->code;
    return name_the_user(d, err);
}
