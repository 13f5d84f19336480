#include "run/host_ports.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/text.h"

/* Leaves *ret alone if the host lacks the family. */
static int listen_on(int family, uint16_t port, int *ret, struct error *err)
{
    struct sockaddr_in four = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
    struct sockaddr_in6 six = { .sin6_family = AF_INET6,
                                .sin6_port = htons(port),
                                .sin6_addr = IN6ADDR_LOOPBACK_INIT };
    AUTO_FD fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
        (family == AF_INET ? bind(fd, (struct sockaddr *)&four, sizeof four)
                           : bind(fd, (struct sockaddr *)&six, sizeof six)) == 0 &&
        listen(fd, SOMAXCONN) == 0) {
        *ret = fd_move(&fd);
        return 0;
    }
    if (family == AF_INET6 && (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL))
        return 0; /* the host has no IPv6 */
    if (error_sys(err, "cannot publish port %u on the host's loopback", port) == -EADDRINUSE)
        return error_advise(err, "Stop what is using it, or choose another port");
    return err->code;
}

int host_port_publish(uint16_t port, const struct channel *gateway, struct error *err)
{
    AUTO_FD four = -1;
    AUTO_FD six = -1;

    if (listen_on(AF_INET, port, &four, err) < 0 || listen_on(AF_INET6, port, &six, err) < 0 ||
        channel_send(gateway, (struct msg){ MSG_SOCKET, SOCKET_PUBLISH, .fd = four }, err) < 0)
        return err->code;
    return six < 0 ? 0 : channel_send(gateway, (struct msg){ MSG_SOCKET, SOCKET_PUBLISH, .fd = six }, err);
}

int host_ports_publish(const struct net_ports *ports, const struct channel *gateway, struct error *err)
{
    for (size_t i = 0; i < ports->len; i++)
        if (host_port_publish(ports->items[i].port, gateway, err) < 0)
            return err->code;
    return 0;
}

/* A listener has no far end, and the state 0A. */
static bool table_lists(const char *table, uint16_t port)
{
    AUTO_FD fd = open(table, O_RDONLY | O_CLOEXEC);
    AUTO_BUF text = BUF_INIT(16 * MIB);
    struct error unreadable;
    char four[32], six[64];

    text_format(four, sizeof four, ":%04X %08d:0000 0A", port, 0);
    text_format(six, sizeof six, ":%04X %032d:0000 0A", port, 0);
    if (fd < 0 || (fd_read_all(fd, &text, &unreadable) < 0 && text.len == 0))
        return false;
    return strstr(buf_text(&text), four) || strstr(buf_text(&text), six);
}

bool host_port_is_served(uint16_t port)
{
    return table_lists("/proc/net/tcp", port) || table_lists("/proc/net/tcp6", port);
}
