/* The guest's two file shares. Each is the whole of the sandbox's view: the guest caches the one that it
 * takes the system from, and asks the other afresh. virtiofsd serves them if it can, and else QEMU does, by
 * 9p.
 *
 * Trust: virtiofsd's own sandbox needs namespaces, which ours forbids. It is confined as QEMU is instead. */
#include "sandbox/vm/vm.h"

#include <sys/resource.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/file.h"

/* From virtiofsd 1.13, like --readonly. QEMU's old daemon of that name, which needs root, lacks it too. */
#define NEWEST_OPTION "--translate-uid"

static const struct share {
    const char *tag, *for_9p, *for_virtiofsd;
    bool under_overlay; /* if the guest has a system of its own */
} shares[SHARES] = {
    { SHARE_SYSTEM, ",readonly=on", "--cache=always --readonly", true },
    { SHARE_LIVE, "", "--cache=auto" },
};

static int examine_daemon(struct arena *a, const char *path, struct error *err)
{
    AUTO_BUF help = BUF_INIT(MIB);
    AUTO_FD pidfd = -1;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_sys(err, "cannot make a pipe");

    AUTO_FD reader = ends[0];
    struct child c = { .output = ends[1] };
    int r = child_option(a, &c, path, "--help", err) < 0 ? err->code : child_start(a, &c, &pidfd, err);
    fd_close(&c.output);
    if (r < 0 || fd_read_all(reader, &help, err) < 0)
        return err->code;
    (void)waitid(P_PIDFD, (id_t)pidfd, &(siginfo_t){ 0 }, WEXITED);
    return slice_contains(buf_slice(&help), slice_of(NEWEST_OPTION))
               ? 0
               : error_set(err, -ENOTSUP, "vm.files: %s is not virtiofsd 1.13 or later, or does not start",
                           path);
}

/* The daemon takes only a listener, and accepts one connection. This one is first in line. */
static int connect_them(struct arena *a, struct child *daemon, struct child *qemu, const char *id,
                        struct error *err)
{
    struct sockaddr_un name = { AF_UNIX };
    struct sockaddr *any = (struct sockaddr *)&name;
    socklen_t size = sizeof name;
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (child_keep(a, daemon, listener, err) < 0)
        return err->code;

    int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (child_keep(a, qemu, line, err) < 0)
        return err->code;
    if (bind(listener, any, sizeof name.sun_family) < 0 || listen(listener, 1) < 0 ||
        getsockname(listener, any, &size) < 0 || connect(line, any, size) < 0)
        return error_sys(err, "cannot connect QEMU to virtiofsd");
    if (child_option(a, daemon, "--fd", arena_printf(a, "%d", listener), err) < 0 ||
        child_option(a, qemu, "-chardev", arena_printf(a, "socket,id=%s,fd=%d", id, line), err) < 0)
        return err->code;
    return child_option(a, qemu, "-device", arena_printf(a, "vhost-user-fs-pci,chardev=%s,tag=%s", id, id),
                        err);
}

/* Whatever anyone in the guest creates is the user's. */
static int start_daemon(struct arena *a, const char *path, const struct share *s, struct child *qemu,
                        int *ret, struct error *err)
{
    static const char common[] =
        "--shared-dir=/ --sandbox=none --inode-file-handles=never --rlimit-nofile=0 --log-level=error";
    struct child daemon = { .output = qemu->output };

    if (strings_add(a, &daemon.argv, path, err) < 0 || child_words(a, &daemon, common, err) < 0 ||
        child_words(a, &daemon, s->for_virtiofsd, err) < 0 ||
        child_option(a, &daemon, "--translate-uid",
                     arena_printf(a, "squash-guest:0:%u:%u", getuid(), UINT32_MAX), err) < 0 ||
        child_option(a, &daemon, "--translate-gid",
                     arena_printf(a, "squash-guest:0:%u:%u", getgid(), UINT32_MAX), err) < 0 ||
        connect_them(a, &daemon, qemu, s->tag, err) < 0)
        return err->code;
    return child_start(a, &daemon, ret, err);
}

/* The daemons work on the guest's memory itself. */
static int prepare_for_daemons(struct arena *a, struct slice spec, struct child *qemu, struct buf *for_guest,
                               struct error *err)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) < 0)
        return error_sys(err, "cannot tell how many files may be open");
    spec_add(for_guest, "inodes", "%ju", (uintmax_t)files.rlim_max);
    if (child_option(a, qemu, "-object",
                     arena_printf(a, "memory-backend-memfd,id=ram,size=%sk", spec_text(spec, "memory")),
                     err) < 0)
        return err->code;
    return child_option(a, qemu, "-machine", "memory-backend=ram", err);
}

static int serve_by_9p(struct arena *a, const struct share *s, struct child *qemu, struct error *err)
{
    return child_option(
        a, qemu, "-virtfs",
        arena_printf(a, "local,path=/,mount_tag=%s,security_model=none,multidevs=remap%s", s->tag, s->for_9p),
        err);
}

int shares_serve(struct arena *a, struct slice spec, struct child *qemu, int daemons[SHARES],
                 struct buf *for_guest, struct error *err)
{
    const char *path = spec_text(spec, "virtiofsd");
    bool suits = *path && examine_daemon(a, path, err) == 0;

    if (suits ? prepare_for_daemons(a, spec, qemu, for_guest, err) < 0 : spec_number(spec, "virtiofs-only"))
        return err->code;
    for (size_t i = 0; i < SHARES; i++) {
        /* virtiofs shows each of the sandbox's mounts as a mount, and an overlay cannot look into those. */
        bool by_daemon = suits && !(shares[i].under_overlay && spec_has_own_system(spec));

        daemons[i] = -1;
        spec_add(for_guest, shares[i].tag, by_daemon ? "virtiofs" : "9p");
        if (by_daemon ? start_daemon(a, path, &shares[i], qemu, &daemons[i], err) < 0
                      : serve_by_9p(a, &shares[i], qemu, err) < 0)
            return err->code;
    }
    return 0;
}
