#include "sandbox/linux/usher_connect.h"

#include <linux/netlink.h>
#include <netinet/tcp.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "base/packet.h"
#include "policy/address_class.h"
#include "sandbox/linux/process_name.h"

int usher_connect_line = -1;

static int hand_over(const struct channel *supervisor, enum socket_role role, int fd, struct error *err)
{
    return channel_send(supervisor, (struct msg){ .type = MSG_SOCKET, .number = role, .fd = fd }, err);
}

int usher_connect_open(const struct channel *supervisor, struct error *err)
{
    AUTO_FD table = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    int pair[2];

    if (packet_pair(pair, err) < 0)
        return err->code;
    AUTO_FD theirs = pair[1];
    usher_connect_line = pair[0];
    if (table >= 0 && hand_over(supervisor, SOCKET_TABLE, table, err) < 0)
        return err->code;
    return hand_over(supervisor, SOCKET_CALLERS, theirs, err);
}

static bool read_destination(const struct seccomp_notif *n, struct caller *c)
{
    union endpoint to = { 0 };
    size_t len = (socklen_t)n->data.args[2] < sizeof to ? (socklen_t)n->data.args[2] : sizeof to;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's address */
    struct iovec ours = { &to, len }, theirs = { (void *)(uintptr_t)n->data.args[1], len };

    return process_vm_readv((pid_t)n->pid, &ours, 1, &theirs, 1, 0) == (ssize_t)len &&
           addr_from_socket(&to.any, &c->address, &c->port);
}

static bool stays_inside(const struct plan *p, const struct caller *c)
{
    for (size_t i = 0; i < p->host_ports.len; i++)
        if (p->host_ports.items[i] == c->port)
            return false;
    return address_class(&c->address) == ADDRESS_LOOPBACK;
}

/* False unless it is a TCP socket that has yet to connect. */
static bool read_cookie(pid_t thread, int number, uint64_t *ret)
{
    AUTO_FD process = (int)syscall(SYS_pidfd_open, thread, 0);
    uint8_t state; /* the first member of struct tcp_info */

    if (process < 0)
        process = (int)syscall(SYS_pidfd_open, process_relative(thread, "\nTgid:"), 0);
    AUTO_FD fd = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, number, 0);
    return fd >= 0 && getsockopt(fd, IPPROTO_TCP, TCP_INFO, &state, &(socklen_t){ sizeof state }) == 0 &&
           state == TCP_CLOSE && getsockopt(fd, SOL_SOCKET, SO_COOKIE, ret, &(socklen_t){ sizeof *ret }) == 0;
}

void usher_connect_announce(const struct plan *p, const struct seccomp_notif *n)
{
    struct channel gateway = { usher_connect_line, PARTY_INIT, PARTY_GATEWAY };
    AUTO_BUF bytes = BUF_INIT(MSG_BODY_MAX);
    struct error unheard;
    struct caller c;

    if (!read_destination(n, &c) || stays_inside(p, &c) ||
        !read_cookie((pid_t)n->pid, (int)n->data.args[0], &c.cookie))
        return;
    process_name((pid_t)n->pid, &c.program);
    caller_encode(&c, &bytes);
    if (buf_check(&bytes, &unheard) < 0 ||
        channel_send(&gateway, (struct msg){ MSG_CALLER, 0, buf_slice(&bytes), -1 }, &unheard) < 0)
        return;
}
