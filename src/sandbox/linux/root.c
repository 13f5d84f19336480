#include "sandbox/linux/root.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/linux/cover.h"
#include "sandbox/linux/kernel_files.h"
#include "sandbox/linux/mount.h"
#include "sandbox/linux/overlay.h"
#include "sandbox/linux/point.h"
#include "sandbox/linux/usher_copies.h"

/* A mount, while those beneath it are being made. */
struct branch {
    const char *path;
    int fd;
    bool is_hosts;
};

static int make_scratch(uint32_t kib, int *ret, struct error *err)
{
    char size[16];

    text_format(size, sizeof size, "%uk", kib);
    return mount_new("tmpfs", (const char *const[]){ "mode", "1777", kib ? "size" : NULL, size, NULL },
                     MOUNT_WRITABLE, ret, err);
}

static int make_tree(const struct plan *p, const struct mount *m, int *ret, struct error *err)
{
    if (m->layered)
        return overlay_make(m, ret, err);
    if (m->kind == MOUNT_SCRATCH)
        return make_scratch(p->scratch_kib, ret, err);
    return mount_copy(AT_FDCWD, m->kind == MOUNT_HOST ? m->path : m->source,
                      m->writable ? MOUNT_WRITABLE : MOUNT_READ_ONLY, ret, err);
}

static int add_mount(const struct plan *p, const struct mount *m, const struct branch *around,
                     const struct landlock *rules, int *ret, struct error *err)
{
    const char *relative = m->path + strlen(around->path) + 1;
    AUTO_FD tree = -1;
    AUTO_FD point = -1;
    struct stat st;

    if (m->kind == MOUNT_LINK)
        return point_make_link(around->fd, relative, m->source, err);

    /* What a guest has written is never code on this side, not even for a QEMU that looks in the home. */
    if (make_tree(p, m, &tree, err) < 0 || (p->in_machine && m->writable && mount_forbid_code(tree, err) < 0))
        return err->code;
    if (fstat(tree, &st) < 0 ||
        (around->is_hosts && (point = file_open_direct(around->fd, relative, O_PATH)) < 0))
        return error_sys(err, "cannot open it");
    if (S_ISLNK(st.st_mode))
        return error_set(err, -ELOOP, "it has just been replaced by a link");
    if ((point < 0 && point_make(around->fd, relative, S_ISDIR(st.st_mode), &point, err) < 0) ||
        mount_attach(tree, point, err) < 0 ||
        landlock_allow(rules, tree, LANDLOCK_READ | LANDLOCK_EXECUTE | (m->writable ? LANDLOCK_WRITE : 0),
                       err) < 0)
        return err->code;
    *ret = fd_move(&tree);
    return 0;
}

static int add_mounts(struct arena *a, const struct plan *p, int root, const struct landlock *rules,
                      struct error *err)
{
    struct branch *stack = arena_alloc(a, (p->mounts.len + 1) * sizeof *stack), *top = stack;
    int r = 0;

    if (!stack)
        return error_nomem(err);
    *top = (struct branch){ "", root, false };
    for (size_t i = 0; r == 0 && i < p->mounts.len; i++) {
        const struct mount *m = &p->mounts.items[i];
        int tree = -1;

        for (; top > stack && !path_within(m->path, top->path); top--)
            fd_close(&top->fd);
        if (add_mount(p, m, top, rules, &tree, err) < 0)
            r = error_wrap(err, "cannot show %s", m->path);
        if (tree >= 0)
            *++top = (struct branch){ m->path, tree, m->kind == MOUNT_HOST };
    }
    for (; top > stack; top--)
        fd_close(&top->fd);
    return r;
}

static int add_own_files(const struct plan *p, int root, const struct landlock *rules, struct error *err)
{
    AUTO_FD dir = -1;

    if (point_make(root, INSIDE_DIR, true, &dir, err) < 0)
        return err->code;
    for (size_t i = 0; i < p->files.len; i++) {
        const struct generated *g = &p->files.items[i];
        AUTO_FD fd = openat(dir, g->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, g->private ? 0600 : 0644);
        if (fd < 0)
            return error_sys(err, "cannot create " INSIDE_DIR "/%s", g->name);
        if (fd_write_all(fd, g->content, err) < 0)
            return error_wrap(err, INSIDE_DIR "/%s", g->name);
        /* A masked copy may appear in a directory that no other rule opens. */
        if (g->private && landlock_allow(rules, fd, LANDLOCK_READ, err) < 0)
            return err->code;
    }
    return landlock_allow(rules, dir, LANDLOCK_READ | LANDLOCK_CONNECT_UNIX, err);
}

/* A replacement needs something to cover, and only the host's directories come with that. */
static int add_cover_points(const struct plan *p, int root, struct error *err)
{
    for (size_t i = 0; i < p->covers.len; i++) {
        const struct cover *c = &p->covers.items[i];
        const struct mount *m = c->kind == COVER_REPLACE ? plan_mount_at(p, c->path) : NULL;
        if (c->kind != COVER_REPLACE || (m && m->kind == MOUNT_HOST))
            continue;

        AUTO_FD around = file_open_direct(root, m ? m->path + 1 : ".", O_PATH);
        AUTO_FD point = -1;
        if (around < 0)
            return error_sys(err, "cannot show %s", c->path);
        if (point_make(around, c->path + (m ? strlen(m->path) : 0), false, &point, err) < 0)
            return error_wrap(err, "cannot show %s", c->path);
    }
    return 0;
}

/* Landlock lets a command reach only the sockets that it made, and `paddock exec` starts other commands.
 * No one else's can be in a scratch directory, unless something is mounted beneath it. */
static int allow_scratch_sockets(const struct plan *p, int root, const struct landlock *rules,
                                 struct error *err)
{
    for (const struct mount *m = p->mounts.items, *end = m + p->mounts.len; m < end; m++) {
        if (m->kind != MOUNT_SCRATCH || (m + 1 < end && path_within(m[1].path, m->path)))
            continue;
        AUTO_FD fd = file_open_direct(root, m->path + 1, O_PATH);
        if (fd < 0)
            return error_sys(err, "cannot open %s", m->path);
        if (landlock_allow(rules, fd, LANDLOCK_CONNECT_UNIX, err) < 0)
            return err->code;
    }
    return 0;
}

static int allow_sockets(const struct plan *p, const struct landlock *rules, struct error *err)
{
    for (size_t i = 0; i < p->sockets.len; i++) {
        AUTO_FD fd = file_open_direct(AT_FDCWD, p->sockets.items[i], O_PATH);
        if (fd < 0)
            return error_sys(err, "cannot grant the socket %s", p->sockets.items[i]);
        if (landlock_allow(rules, fd, LANDLOCK_CONNECT_UNIX, err) < 0)
            return err->code;
    }
    return 0;
}

static int listen_inside(const char *path, int type, int *ret, struct error *err)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    AUTO_FD fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    text_format(address.sun_path, sizeof address.sun_path, "%s", path);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0)
        return error_sys(err, "cannot listen on %s", path);
    *ret = fd_move(&fd);
    return 0;
}

int root_enter(struct arena *a, const struct plan *p, const struct landlock *rules, struct root *ret,
               struct error *err)
{
    AUTO_FD old_root = open("/", O_PATH | O_CLOEXEC);
    AUTO_FD root = -1;
    AUTO_FD storeroom = -1;
    AUTO_FD listener = -1;
    AUTO_FD agent = -1;

    if (old_root < 0)
        return error_sys(err, "cannot open /");

    /* Mounted on top of "/", the new root hides nothing: absolute paths start beneath it until the pivot. */
    if (mount_new("tmpfs", (const char *const[]){ "mode", "755", NULL }, MOUNT_WRITABLE, &root, err) < 0 ||
        mount_attach(root, old_root, err) < 0 || landlock_allow(rules, root, LANDLOCK_READ_DIR, err) < 0 ||
        add_mounts(a, p, root, rules, err) < 0 || allow_sockets(p, rules, err) < 0 ||
        allow_scratch_sockets(p, root, rules, err) < 0 ||
        cover_make_storeroom(p, root, &storeroom, err) < 0 ||
        kernel_files_add(&p->devices, root, storeroom, rules, err) < 0)
        return err->code;
    if (mount_pivot(root, err) < 0 || listen_inside(INSIDE_SOCKET, SOCK_SEQPACKET, &listener, err) < 0 ||
        (p->agent && listen_inside(INSIDE_AGENT, SOCK_STREAM, &agent, err) < 0))
        return err->code;
    *ret = (struct root){ fd_move(&root), fd_move(&storeroom), fd_move(&listener), fd_move(&agent) };
    return 0;
}

int root_finish(struct root *r, const struct plan *p, const struct landlock *rules, struct error *err)
{
    AUTO_FD root = fd_move(&r->fd);

    if (add_own_files(p, root, rules, err) < 0 || add_cover_points(p, root, err) < 0 ||
        usher_copies_prepare(p, root, &r->usher, err) < 0 ||
        cover_allow_copies(p, r->storeroom, rules, err) < 0 || mount_seal(root, err) < 0 ||
        cover_apply(p, root, r->storeroom, err) < 0)
        return err->code;
    return cover_close_storeroom(r->storeroom, err);
}
