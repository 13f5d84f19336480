#include "sandbox/linux/usher_call.h"

#include <linux/openat2.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/linux/usher_trace.h"

enum { WAIT_KILLABLE_RECV = 1 << 5 }; /* Linux 5.19 */

/* Arguments count from 1, so that 0 means that the call has no such thing. */
static const struct shape {
    int number;
    enum call_kind kind;
    uint8_t from_at, from, to_at, to, flags, mode;
    unsigned implied;  /* flags */
    unsigned only_for; /* trapped only with one of these flags */
} shapes[] = {
#ifdef SYS_rename /* newer architectures have only the forms that take a directory */
    { SYS_rename, CALL_RENAME, .from = 1, .to = 2 },
    { SYS_unlink, CALL_REMOVE, .from = 1 },
    { SYS_rmdir, CALL_REMOVE, .from = 1, .implied = AT_REMOVEDIR },
    { SYS_mkdir, CALL_MKDIR, .from = 1, .mode = 2 },
    { SYS_open, CALL_CREATE, .from = 1, .flags = 2, .mode = 3, .only_for = O_EXCL },
#endif
    { SYS_renameat, CALL_RENAME, 1, 2, 3, 4 },
    { SYS_renameat2, CALL_RENAME, 1, 2, 3, 4, .flags = 5 },
    { SYS_unlinkat, CALL_REMOVE, 1, 2, .flags = 3 },
    { SYS_mkdirat, CALL_MKDIR, 1, 2, .mode = 3 },
    { SYS_openat, CALL_CREATE, 1, 2, .flags = 3, .mode = 4, .only_for = O_EXCL },
};

/* A signal can cut a trapped call short, so Unix sockets are spared, as far as the address's length tells. */
static const struct sock_filter connect_trap[] = {
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_connect, 0, 6),
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, sizeof(struct sockaddr_in), 3, 0),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, sizeof(struct sockaddr_in6), 2, 0),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, sizeof(struct sockaddr_storage), 1, 0),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
};

/* It needs no test of the architecture: the workload's filter refuses foreign calls, and a refusal wins. */
int call_trap(unsigned kinds)
{
    const struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_filter program[2 * (size_t)TRACED_CALLS_MAX + COUNT(connect_trap) + 5 * COUNT(shapes) + 2],
        *next = program;

    *next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    for (size_t i = 0; (kinds & CALL_TRACED) && usher_traced_call(i) >= 0; i++) {
        *next++ = (struct sock_filter){ BPF_JMP | BPF_JEQ | BPF_K, 0, 1, (uint32_t)usher_traced_call(i) };
        *next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
    }
    for (size_t i = 0; (kinds & CALL_CONNECT) && i < COUNT(connect_trap); i++)
        *next++ = connect_trap[i];
    for (const struct shape *s = shapes; s < shapes + COUNT(shapes); s++) {
        if (!(kinds & s->kind))
            continue;
        *next++ =
            (struct sock_filter){ BPF_JMP | BPF_JEQ | BPF_K, 0, s->only_for ? 4 : 1, (uint32_t)s->number };
        if (s->only_for) {
            uint32_t flags = (uint32_t)offsetof(struct seccomp_data, args) + 8 * (s->flags - 1U);
            *next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, flags);
            *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, s->only_for, 1, 0);
            *next++ = allow;
        }
        *next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
    }
    *next++ = allow;

    /* Without the second flag, a signal would restart a call that a handler has half done. */
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                        SECCOMP_FILTER_FLAG_NEW_LISTENER | WAIT_KILLABLE_RECV,
                        &(struct sock_fprog){ (unsigned short)(next - program), program });
}

bool call_read_bytes(pid_t pid, uint64_t address, void *out, size_t n)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's address */
    struct iovec ours = { out, n }, theirs = { (void *)(uintptr_t)address, n };

    return process_vm_readv(pid, &ours, 1, &theirs, 1, 0) == (ssize_t)n;
}

/* In pieces that cross no page, since the next one may be unmapped. */
bool call_read_text(pid_t pid, uint64_t address, char out[PATH_MAX])
{
    enum { PIECE = 512 };

    for (size_t done = 0, n; done < PATH_MAX; done += n) {
        n = PIECE - (address + done) % PIECE;
        n = n < PATH_MAX - done ? n : PATH_MAX - done;
        if (!call_read_bytes(pid, address + done, out + done, n))
            return false;
        if (memchr(out + done, '\0', n))
            return true;
    }
    return false;
}

static bool read_operand(const struct seccomp_notif *n, unsigned at, unsigned text, struct operand *o)
{
    o->at = at ? (int)n->data.args[at - 1] : AT_FDCWD;
    if (!call_read_text((pid_t)n->pid, n->data.args[text - 1], o->text))
        return false;
    for (size_t len = strlen(o->text); len > 0 && o->text[len - 1] == '/'; len--)
        o->text[len - 1] = '\0';

    const char *slash = strrchr(o->text, '/');
    o->name = slash ? slash + 1 : o->text;
    return *o->name && !text_is(o->name, ".") && !text_is(o->name, "..");
}

bool call_read(const struct seccomp_notif *n, struct call *c)
{
    c->from.dir = c->to.dir = c->opened = -1;
    c->located = false;
    for (const struct shape *s = shapes; s < shapes + COUNT(shapes); s++) {
        if (s->number != n->data.nr)
            continue;
        c->kind = s->kind;
        c->pid = (pid_t)n->pid;
        c->flags = s->flags ? (unsigned)n->data.args[s->flags - 1] : s->implied;
        c->mode = s->mode ? (mode_t)n->data.args[s->mode - 1] & ACCESSPERMS : 0;
        if (s->only_for && !(c->flags & s->only_for))
            return false; /* it was trapped for the trace alone */
        return read_operand(n, s->from_at, s->from, &c->from) &&
               (!s->to || read_operand(n, s->to_at, s->to, &c->to));
    }
    return false;
}

static int open_start(pid_t pid, const struct operand *o)
{
    char link[64];

    if (o->at == AT_FDCWD)
        text_format(link, sizeof link, "/proc/%d/cwd", pid);
    else
        text_format(link, sizeof link, "/proc/%d/fd/%d", pid, o->at);
    return open(o->text[0] == '/' ? "/" : link, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* A magic link would be ours to follow here, and /proc/self would lead to init's descriptors. */
static bool locate(pid_t pid, struct operand *o)
{
    struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS };
    AUTO_FD start = open_start(pid, o);
    char link[32];

    if (start < 0 || !text_format(o->path, sizeof o->path, "%.*s.", (int)(o->name - o->text), o->text))
        return false;
    o->dir = (int)syscall(SYS_openat2, start, o->path, &how, sizeof how);
    text_format(link, sizeof link, "/proc/self/fd/%d", o->dir);

    ssize_t n = o->dir < 0 ? -1 : readlink(link, o->path, sizeof o->path - 1);
    if (n <= 0)
        return false;
    n -= n == 1; /* the root */
    return text_format(o->path + n, sizeof o->path - (size_t)n, "/%s", o->name);
}

static mode_t umask_of(pid_t pid)
{
    static const char label[] = "\nUmask:";
    char text[256];

    text_format(text, sizeof text, "/proc/%d/status", pid);
    AUTO_FD fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t n = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    text[n > 0 ? n : 0] = '\0';

    const char *found = strstr(text, label);
    return found ? (mode_t)strtoul(found + strlen(label), NULL, 8) : S_IRWXG | S_IRWXO;
}

bool call_locate(struct call *c)
{
    if (c->located)
        return true;
    call_release(c);
    c->located = locate(c->pid, &c->from) && (c->kind != CALL_RENAME || locate(c->pid, &c->to));
    if (c->located && c->mode)
        c->mode &= ~umask_of(c->pid);
    return c->located;
}

void call_release(struct call *c)
{
    fd_close(&c->from.dir);
    fd_close(&c->to.dir);
    fd_close(&c->opened);
}
