#include "base/packet.h"

#include <sys/socket.h>

#include "base/cleanup.h"

union control {
    struct cmsghdr align;
    uint8_t bytes[CMSG_SPACE(sizeof(int))];
};

int packet_pair(int pair[2], struct error *err)
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_sys(err, "cannot make a socket pair");
    return 0;
}

int packet_send(int sock, struct slice bytes, int fd, struct error *err)
{
    union control control = { .bytes = { 0 } };
    struct iovec iov = { (void *)bytes.ptr, bytes.len };
    struct msghdr m = { .msg_iov = &iov, .msg_iovlen = 1 };

    if (fd >= 0) {
        m.msg_control = &control;
        m.msg_controllen = sizeof control;
        struct cmsghdr *c = CMSG_FIRSTHDR(&m);
        c->cmsg_level = SOL_SOCKET;
        c->cmsg_type = SCM_RIGHTS;
        c->cmsg_len = CMSG_LEN(sizeof fd);
        memcpy(CMSG_DATA(c), &fd, sizeof fd);
    }
    if (TEMP_FAILURE_RETRY(sendmsg(sock, &m, MSG_NOSIGNAL)) >= 0)
        return 0;
    if (errno == ECONNRESET)
        errno = EPIPE;
    if (errno == ETOOMANYREFS)
        errno = EMFILE; /* the same limit, on the descriptors that are on their way */
    return error_sys(err, "cannot send a message");
}

int packet_receive(int sock, void *space, size_t size, struct slice *ret, int *ret_fd, struct error *err)
{
    union control control;
    struct iovec iov = { space, size };
    /* CMSG_LEN, not CMSG_SPACE, whose padding has room for a second descriptor. */
    struct msghdr m = {
        .msg_iov = &iov, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = CMSG_LEN(sizeof(int))
    };
    AUTO_FD fd = -1;
    ssize_t n;

    /* A peer that left without reading is reported once, ahead of what it had sent. */
    do
        n = recvmsg(sock, &m, MSG_CMSG_CLOEXEC);
    while (n < 0 && (errno == EINTR || errno == ECONNRESET));
    if (n < 0)
        return error_sys(err, "cannot receive a message");

    struct cmsghdr *c = CMSG_FIRSTHDR(&m);
    if (c && c->cmsg_level == SOL_SOCKET && c->cmsg_type == SCM_RIGHTS && c->cmsg_len == CMSG_LEN(sizeof fd))
        memcpy(&fd, CMSG_DATA(c), sizeof fd);
    if (n == 0)
        return error_set(err, -EPIPE, "the other process is gone");
    if ((m.msg_flags & MSG_CTRUNC) && fd < 0)
        return error_set(err, -EMFILE, "cannot receive a descriptor: too many open files");
    if (m.msg_flags & (MSG_TRUNC | MSG_CTRUNC))
        return error_set(err, -EMSGSIZE, "a message or its descriptors did not fit");
    *ret = slice_from(space, (size_t)n);
    *ret_fd = fd_move(&fd);
    return 0;
}
