#include "sandbox/vm/line.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>

#include "base/file.h"

enum { HEADER_BYTES = 9, STACK_BYTES = 256 * 1024 };

int line_send(int line, struct frame f, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(HEADER_BYTES + LINE_BODY_MAX);

    buf_add_uint(&bytes, 1, f.type);
    buf_add_uint(&bytes, 4, f.number);
    buf_add_counted(&bytes, 4, f.body);
    return buf_check(&bytes, err) < 0 ? err->code : fd_write_all(line, buf_slice(&bytes), err);
}

static int read_exactly(int line, size_t count, struct buf *out, struct error *err)
{
    uint8_t chunk[16 * KIB];

    for (buf_truncate(out, 0); out->len < count && !out->failure;) {
        size_t left = count - out->len;
        ssize_t n = TEMP_FAILURE_RETRY(read(line, chunk, left < sizeof chunk ? left : sizeof chunk));
        if (n <= 0)
            return error_set(err, -EPIPE, "the line to the virtual machine is cut");
        buf_add(out, slice_from(chunk, (size_t)n));
    }
    return buf_check(out, err);
}

int line_receive(int line, struct buf *space, struct frame *ret, struct error *err)
{
    uint32_t type, len;

    if (read_exactly(line, HEADER_BYTES, space, err) < 0)
        return err->code;

    struct slice header = buf_slice(space);
    if (!slice_take_uint(&header, 1, &type) || type > FRAME_EXITED ||
        !slice_take_uint(&header, 4, &ret->number) || !slice_take_uint(&header, 4, &len))
        return error_set(err, -EBADMSG, "a malformed message came over the virtual machine's line");
    if (read_exactly(line, len, space, err) < 0)
        return err->code;
    ret->type = type;
    ret->body = buf_slice(space);
    return 0;
}

static int hurry(int fd)
{
    if (fd >= 0)
        (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    return fd;
}

static int open_socket(const char *address, uint16_t port, bool listens)
{
    struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = htons(port) };
    struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
    bool is_v4 = inet_pton(AF_INET, address, &v4.sin_addr) == 1;
    const struct sockaddr *to = is_v4 ? (struct sockaddr *)&v4 : (struct sockaddr *)&v6;
    socklen_t size = is_v4 ? sizeof v4 : sizeof v6;
    AUTO_FD fd = is_v4 || inet_pton(AF_INET6, address, &v6.sin6_addr) == 1
                     ? socket(to->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0)
                     : -1;

    if (fd < 0 || (listens ? bind(fd, to, size) < 0 || listen(fd, SOMAXCONN) < 0 : connect(fd, to, size) < 0))
        return -1;
    return hurry(fd_move(&fd));
}

int line_dial(const char *address, uint16_t port)
{
    return open_socket(address, port, false);
}

int line_listen(const char *address, uint16_t port)
{
    return open_socket(address, port, true);
}

int line_accept(int listener)
{
    return hurry((int)TEMP_FAILURE_RETRY(accept4(listener, NULL, NULL, SOCK_CLOEXEC)));
}

uint16_t line_port(int listener)
{
    struct sockaddr_in own = { 0 };

    (void)getsockname(listener, (struct sockaddr *)&own, &(socklen_t){ sizeof own });
    return ntohs(own.sin_port);
}

bool line_pump(int from, int to, int stop)
{
    struct pollfd fds[] = { { from, POLLIN }, { stop, POLLIN } };
    uint8_t chunk[64 * KIB];
    struct error err;

    for (size_t since_stop = 0; since_stop < 4 * MIB;) {
        if (TEMP_FAILURE_RETRY(poll(fds, COUNT(fds), -1)) < 0 || !fds[0].revents)
            break;

        ssize_t n = read(from, chunk, sizeof chunk);
        if (n < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        if (n <= 0)
            return n == 0;
        if (fd_write_all(to, slice_from(chunk, (size_t)n), &err) < 0)
            return false;
        since_stop += fds[1].revents ? (size_t)n : 0;
    }
    return true;
}

int line_spawn(void *(*work)(void *), void *argument, struct error *err)
{
    pthread_attr_t how;
    pthread_t thread;
    sigset_t all, before;

    sigfillset(&all);
    (void)pthread_sigmask(SIG_BLOCK, &all, &before);
    (void)pthread_attr_init(&how);
    (void)pthread_attr_setdetachstate(&how, PTHREAD_CREATE_DETACHED);
    (void)pthread_attr_setstacksize(&how, STACK_BYTES);
    int failure = pthread_create(&thread, &how, work, argument);
    (void)pthread_attr_destroy(&how);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = failure;
    return failure ? error_sys(err, "cannot start a thread") : 0;
}
