/* `vm.root` and `vm.docker`: what a guest needs to have a system of its own, and an engine in it. */
#include "sandbox/draft.h"

#include "base/file.h"
#include "policy/vm.h"
#include "sandbox/vm/spec.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* What a package manager must know of the system. */
static const char *const package_records[] = {
    "/var/lib/dpkg", "/var/lib/apt/extended_states", "/var/lib/rpm", "/var/lib/pacman", "/var/lib/ucf",
};

static const struct {
    enum key key;
    const char *record, *paths;
} preparations[] = {
    { KEY_VM_ROOT, "directory",
      "/root /run/lock /var/log/apt /var/lib/apt/lists/partial /var/cache/apt/archives/partial "
      "/var/cache/debconf" },

    /* QEMU cannot read the host's, so neither could root, who can make new ones. */
    { KEY_VM_ROOT, "remove",
      "/var/lib/dpkg/lock /var/lib/dpkg/lock-frontend /var/lib/dpkg/triggers/Lock /etc/.pwd.lock "
      "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow-" },

    { KEY_VM_DOCKER, "directory", "/run /var/log /var/lib/docker" },
    { KEY_VM_DOCKER, "scratch", "/etc/docker" },
};

static const struct {
    const char *name, *package;
} engine_programs[] = { { "dockerd", "docker.io" },
                        { "containerd", "containerd" },
                        { "mkfs.ext4", "e2fsprogs" } };

static bool has(const struct draft *d, enum key key)
{
    return vm_number(d->request->policy, key, false);
}

static const char *disk_of(const struct draft *d)
{
    return vm_disk(d->arena, d->request->private_home);
}

static int add_engine(struct draft *d, struct error *err)
{
    const char *drivers =
        path_join(d->arena, vm_image(d->request->policy, d->request->places), VM_ENGINE_MODULES);
    struct resolved disk;

    if (!drivers || !disk_of(d))
        return error_nomem(err);
    if (!file_exists(AT_FDCWD, drivers))
        return error_set(err, -ENOENT, "vm.docker needs more of the kernel's drivers. Run: paddock vm setup");
    if (path_resolve(d->arena, disk_of(d), &disk, err) < 0 ||
        draft_mount(d, (struct mount){ MOUNT_OWN, VM_DISK, disk.path, true, "vm.docker" }, err) < 0)
        return err->code;
    return draft_setenv(d, "DOCKER_HOST", "unix://" VM_ENGINE_SOCKET, err);
}

int draft_machine_root(struct draft *d, struct error *err)
{
    for (size_t i = 0; has(d, KEY_VM_ROOT) && i < COUNT(package_records); i++)
        if (draft_offer_fixed(d, package_records[i], "vm.root", err) < 0)
            return err->code;
    if (has(d, KEY_VM_ROOT)) { /* dpkg will not work without the sbin directories */
        const char *path = draft_getenv(d, "PATH");
        if (!(path = arena_printf(d->arena, "%s:/usr/local/sbin:/usr/sbin:/sbin", path ? path : SYSTEM_PATH)))
            return error_nomem(err);
        if (draft_setenv(d, "PATH", path, err) < 0)
            return err->code;
    }
    return has(d, KEY_VM_DOCKER) ? add_engine(d, err) : 0;
}

static int name_program(struct draft *d, const char *name, const char *package, struct buf *spec,
                        struct error *err)
{
    struct slice dir;

    for (struct slice rest = slice_of(SYSTEM_PATH); slice_next_field(&rest, ':', &dir);) {
        const char *path = arena_printf(d->arena, "%.*s/%s", SLICE_ARGS(dir), name);
        if (path && access(path, X_OK) == 0) {
            spec_add(spec, name, "%s", path);
            return 0;
        }
    }
    return error_set(err, -ENOENT, "vm.docker needs %s, which is not installed. In Debian, it comes with %s",
                     name, package);
}

int draft_machine_root_spec(struct draft *d, struct buf *spec, struct error *err)
{
    struct slice path;

    spec_add(spec, "root", "%d", has(d, KEY_VM_ROOT));
    for (size_t i = 0; i < COUNT(preparations); i++)
        for (struct slice rest = slice_of(preparations[i].paths);
             has(d, preparations[i].key) && slice_next_field(&rest, ' ', &path);)
            spec_add(spec, preparations[i].record, "%.*s", SLICE_ARGS(path));
    if (!has(d, KEY_VM_DOCKER))
        return 0;
    for (size_t i = 0; i < COUNT(engine_programs); i++)
        if (name_program(d, engine_programs[i].name, engine_programs[i].package, spec, err) < 0)
            return err->code;
    spec_add(spec, "engine-variable", "PATH=" SYSTEM_PATH);
    spec_add(spec, "disk", "%s", disk_of(d));
    return 0;
}
