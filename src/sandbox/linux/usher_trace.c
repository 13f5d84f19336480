#include "sandbox/linux/usher_trace.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/packet.h"
#include "base/path.h"
#include "policy/program.h"
#include "proto/channel.h"
#include "proto/miss.h"
#include "sandbox/linux/process_name.h"
#include "sandbox/linux/usher_call.h"

enum { PATIENCE_MS = 200 };

int usher_trace_line = -1;

/* Arguments count from 1, as in usher_call.c. */
static const struct traced {
    int number;
    enum access access;
    uint8_t at, path;
    uint8_t flags;  /* open's */
    bool indirect;  /* that argument points to them */
    bool ends_link; /* a link at the end is not followed */
} calls[] = {
#ifdef SYS_open
    { SYS_open, ACCESS_READ, 0, 1, .flags = 2 },
    { SYS_creat, ACCESS_WRITE, 0, 1 },
    { SYS_stat, ACCESS_STAT, 0, 1 },
    { SYS_lstat, ACCESS_STAT, 0, 1 },
    { SYS_access, ACCESS_STAT, 0, 1 },
    { SYS_readlink, ACCESS_STAT, 0, 1, .ends_link = true },
    { SYS_mkdir, ACCESS_MAKE, 0, 1, .ends_link = true },
    { SYS_symlink, ACCESS_MAKE, 0, 2, .ends_link = true },
    { SYS_link, ACCESS_MAKE, 0, 2, .ends_link = true },
    { SYS_rename, ACCESS_WRITE, 0, 2, .ends_link = true },
    { SYS_unlink, ACCESS_WRITE, 0, 1, .ends_link = true },
    { SYS_rmdir, ACCESS_WRITE, 0, 1, .ends_link = true },
#endif
    { SYS_openat, ACCESS_READ, 1, 2, .flags = 3 },
    { SYS_openat2, ACCESS_READ, 1, 2, .flags = 3, .indirect = true },
    { SYS_execve, ACCESS_READ, 0, 1 },
    { SYS_execveat, ACCESS_READ, 1, 2 },
    { SYS_chdir, ACCESS_READ, 0, 1 },
    { SYS_newfstatat, ACCESS_STAT, 1, 2 },
    { SYS_statx, ACCESS_STAT, 1, 2 },
    { SYS_faccessat, ACCESS_STAT, 1, 2 },
    { SYS_faccessat2, ACCESS_STAT, 1, 2 },
    { SYS_readlinkat, ACCESS_STAT, 1, 2, .ends_link = true },
    { SYS_truncate, ACCESS_WRITE, 0, 1 },
    { SYS_mkdirat, ACCESS_MAKE, 1, 2, .ends_link = true },
    { SYS_mknodat, ACCESS_MAKE, 1, 2, .ends_link = true },
    { SYS_symlinkat, ACCESS_MAKE, 2, 3, .ends_link = true },
    { SYS_linkat, ACCESS_MAKE, 3, 4, .ends_link = true },
    { SYS_renameat, ACCESS_WRITE, 3, 4, .ends_link = true },
    { SYS_renameat2, ACCESS_WRITE, 3, 4, .ends_link = true },
    { SYS_unlinkat, ACCESS_WRITE, 1, 2, .ends_link = true },
    { SYS_connect, ACCESS_SOCKET, 0, 2 },
};
_Static_assert(COUNT(calls) <= TRACED_CALLS_MAX, "the filter has room for them");

int usher_traced_call(size_t n)
{
    return n < COUNT(calls) ? calls[n].number : -1;
}

int usher_trace_prepare(int *ret, struct error *err)
{
    int pair[2];

    if (packet_pair(pair, err) < 0)
        return err->code;
    usher_trace_line = pair[0];
    *ret = pair[1];
    if (fcntl(pair[0], F_SETFL, O_NONBLOCK) < 0 || fcntl(pair[1], F_SETFL, O_NONBLOCK) < 0)
        return error_sys(err, "cannot open a line for the trace");
    return 0;
}

/* An abstract name comes out empty. */
static bool read_socket_path(const struct seccomp_notif *n, char out[PATH_MAX])
{
    struct sockaddr_un address = { 0 };
    size_t len = (socklen_t)n->data.args[2];

    return len <= sizeof address && call_read_bytes((pid_t)n->pid, n->data.args[1], &address, len) &&
           address.sun_family == AF_UNIX &&
           text_format(out, PATH_MAX, "%.*s", (int)sizeof address.sun_path, address.sun_path);
}

static bool read_link(const char *link, char out[PATH_MAX])
{
    ssize_t n = readlink(link, out, PATH_MAX - 1);

    out[n > 0 ? n : 0] = '\0';
    return out[0] == '/';
}

static bool read_path(const struct traced *t, const struct seccomp_notif *n, char out[PATH_MAX])
{
    int at = t->at ? (int)n->data.args[t->at - 1] : AT_FDCWD;
    char text[PATH_MAX], start[PATH_MAX], link[64];

    if (!(t->access == ACCESS_SOCKET ? read_socket_path(n, text)
                                     : call_read_text((pid_t)n->pid, n->data.args[t->path - 1], text)) ||
        !*text)
        return false;
    if (text[0] == '/')
        return TEXT_JOIN(out, PATH_MAX, text);
    if (at == AT_FDCWD)
        text_format(link, sizeof link, "/proc/%u/cwd", n->pid);
    else
        text_format(link, sizeof link, "/proc/%u/fd/%d", n->pid, at);
    return read_link(link, start) && TEXT_JOIN(out, PATH_MAX, start, "/", text);
}

static enum access access_of(const struct traced *t, const struct seccomp_notif *n)
{
    uint64_t flags = t->flags ? n->data.args[t->flags - 1] : 0;

    if (!t->flags || (t->indirect && !call_read_bytes((pid_t)n->pid, flags, &flags, sizeof flags)))
        return t->access;
    if (flags & O_PATH)
        return ACCESS_STAT;
    if ((flags & O_CREAT) && (flags & O_EXCL))
        return ACCESS_MAKE;
    return (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) ? ACCESS_WRITE : ACCESS_READ;
}

/* The wait holds a flood back. It is short, since the supervisor may itself be waiting for the workload to
 * stop; and after a loss there is none, until the line moves again. */
static void report(const struct seccomp_notif *n, enum access access, const char *path)
{
    static uint32_t lost;
    struct pollfd room = { usher_trace_line, POLLOUT };
    struct channel line = { usher_trace_line, PARTY_INIT, PARTY_SUPERVISOR };
    struct miss m = { access, lost };
    AUTO_BUF body = BUF_INIT(MSG_BODY_MAX);
    struct error err;
    struct program caller = { 0 };
    struct decision named = { 0 };

    process_name((pid_t)n->pid, &caller);
    program_blame(&caller, &named);
    TEXT_JOIN(m.program, sizeof m.program, named.program);
    if (!TEXT_JOIN(m.path, sizeof m.path, path))
        return;
    miss_encode(&m, &body);
    (void)poll(&room, 1, lost ? 0 : PATIENCE_MS);
    lost = channel_send(&line, (struct msg){ MSG_MISSED, .body = buf_slice(&body) }, &err) < 0 ? lost + 1 : 0;
}

static bool is_lent(const struct plan *p, const char *path)
{
    const struct mount *m = plan_mount_at(p, path);

    return m && m->lent;
}

/* With the same user and mounts as the caller, we meet what it will. */
static bool succeeds(struct arena *a, enum access how, const struct resolved *r)
{
    const char *parent = path_parent(a, r->path);

    if (how != ACCESS_WRITE && how != ACCESS_MAKE)
        return !r->missing && (how != ACCESS_READ || access(r->path, R_OK) == 0);
    if (!r->missing)
        return how == ACCESS_MAKE || access(r->path, W_OK) == 0;
    return r->missing == ENOENT && parent && access(parent, W_OK) == 0;
}

static int resolve(struct arena *a, const char *path, bool ends_link, struct resolved *ret, struct error *err)
{
    struct stat st;

    if (!ends_link || lstat(path, &st) < 0 || !S_ISLNK(st.st_mode))
        return path_resolve(a, path, ret, err);
    if (path_resolve(a, path_parent(a, path), ret, err) < 0)
        return err->code;
    ret->path = path_join(a, ret->path, path_name(path));
    return ret->path ? 0 : error_nomem(err);
}

static void examine(const struct plan *p, const struct traced *t, const struct seccomp_notif *n,
                    const char *path)
{
    AUTO(arena) a = arena_new();
    enum access how = access_of(t, n);
    struct resolved r;
    struct error err;

    if (!a || resolve(a, path, t->ends_link, &r, &err) < 0)
        return;
    for (size_t i = 0; i < r.links.len; i++) {
        if (path_within(r.links.items[i].path, "/proc"))
            return; /* it has led to something of ours, and not of the caller's */
        if (is_lent(p, r.links.items[i].path))
            report(n, ACCESS_STAT, r.links.items[i].path);
    }

    /* Most failures are searches along a path, for what the host does not have either. */
    const struct mount *m = plan_mount_at(p, r.path);
    bool writes = how == ACCESS_WRITE || how == ACCESS_MAKE;
    if (r.missing == ENOENT && m && m->kind == MOUNT_HOST && (!writes || m->writable))
        return;
    if (is_lent(p, r.path) || !succeeds(a, how, &r))
        report(n, how, r.path);
}

void usher_trace(const struct plan *p, const struct seccomp_notif *n)
{
    char path[PATH_MAX];

    for (const struct traced *t = calls; t < calls + COUNT(calls); t++)
        if (t->number == n->data.nr && read_path(t, n, path))
            examine(p, t, n, path);
}
