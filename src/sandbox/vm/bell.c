#include "sandbox/vm/bell.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/packet.h"

enum { PATIENCE_S = 10 };

static const struct sockaddr_un name = { AF_UNIX, "\0paddock-vm" };

int bell_listen(void)
{
    AUTO_FD fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    return fd < 0 || bind(fd, (const struct sockaddr *)&name, sizeof name) < 0 ? -1 : fd_move(&fd);
}

static int ring(struct ring wish, int gift, struct error *err)
{
    AUTO_FD fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0 || connect(fd, (const struct sockaddr *)&name, sizeof name) < 0 ||
        packet_send(fd, slice_from(&wish, sizeof wish), gift, err) < 0)
        return error_set(err, -EAGAIN, "the virtual machine is not ready for port %u. Try again", wish.port);
    return 0;
}

/* The listener is made here, so that connections can wait for the door, and the supervisor need not. */
int bell_publish(const struct channel *unused, uint16_t port, struct error *err)
{
    struct sockaddr_in where = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
    AUTO_FD fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    (void)unused;
    if (fd >= 0 && bind(fd, (struct sockaddr *)&where, sizeof where) == 0 && listen(fd, SOMAXCONN) == 0)
        return ring((struct ring){ port }, fd, err);
    return error_sys(err, "cannot listen on port %u in the sandbox", port);
}

int bell_host_port(const struct channel *unused, uint16_t port, struct error *err)
{
    int pair[2], code;

    (void)unused;
    if (packet_pair(pair, err) < 0)
        return err->code;

    AUTO_FD ours = pair[0];
    int rung = ring((struct ring){ port, true }, pair[1], err);
    fd_close(&pair[1]);
    if (rung < 0)
        return rung;
    if (poll(&(struct pollfd){ ours, POLLIN }, 1, PATIENCE_S * 1000) <= 0 ||
        recv(ours, &code, sizeof code, MSG_DONTWAIT) != sizeof code)
        return error_set(err, -ETIMEDOUT, "the virtual machine did not answer within %d seconds. Try again",
                         PATIENCE_S);
    if (code == EADDRINUSE)
        return error_set(err, -EADDRINUSE, "port %u is in use inside the sandbox. Stop what uses it there",
                         port);
    return code ? error_set(err, -EIO, "the virtual machine cannot listen on port %u", port) : 0;
}
