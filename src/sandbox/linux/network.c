#include "sandbox/linux/network.h"

#include <linux/filter.h>
#include <linux/rtnetlink.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

#include "base/cleanup.h"
#include "sandbox/linux/netlink.h"
#include "sandbox/linux/nftables.h"

/* Privileged, so that the workload loses no port that it could have had; kept for experiments (RFC 4727). */
enum { CAPTURE_PORT = 1021 };

/* The C library takes a family that has only its loopback address for one that is not configured. So each
 * has a second, from the ranges kept for benchmarks, which the gateway never gives to a name. */
static const struct family {
    struct cidr loopback;
    struct addr own;
    uint32_t raw_header_bytes; /* what a raw socket sees ahead of the TCP header of a reset */
} families[] = {
    { { { AF_INET, { 127 } }, 8 }, { AF_INET, { 198, 18, 0, 1 } }, sizeof(struct ip) },
    { { { AF_INET6, { [15] = 1 } }, 128 }, { AF_INET6, { 0x20, 0x01, 0x00, 0x02, [15] = 1 } }, 0 },
};

/* All privileged, for the same reason. */
static const uint16_t common_ports[] = { 22, 80, 443, 465, 587, 993 };

static int bound_socket(const struct addr *address, uint16_t port, int type, int *ret, struct error *err)
{
    char text[ADDR_TEXT_MAX];
    union endpoint where;
    socklen_t len = addr_to_socket(address, port, &where);
    AUTO_FD fd = socket(address->family, type | SOCK_CLOEXEC, type == SOCK_RAW ? IPPROTO_TCP : 0);
    bool v6_listener = address->family == AF_INET6 && type == SOCK_STREAM;

    if (fd < 0 || (v6_listener && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 1 }, sizeof(int)) < 0) ||
        bind(fd, &where.any, len) < 0 || (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
        return error_sys(err, "cannot listen on port %u of %s in the sandbox", port,
                         addr_text(address, text));
    *ret = fd_move(&fd);
    return 0;
}

/* How many of `families` work: IPv6 may be left out of the kernel, or turned off. `lo` must be up. */
static size_t count_families(void)
{
    struct addr loopback = addr_loopback(AF_INET6);
    struct error why;
    AUTO_FD fd = -1;
    int r = bound_socket(&loopback, 0, SOCK_DGRAM, &fd, &why);

    return r == -EAFNOSUPPORT || r == -EADDRNOTAVAIL ? 1 : COUNT(families);
}

int network_loopback(struct error *err)
{
    struct netlink_batch link = { 0 }, addresses = { 0 };

    netlink_add_link_up(&link);
    if (netlink_configure(&link, err) < 0)
        return error_wrap(err, "cannot bring the sandbox's loopback up");
    for (size_t i = 0, n = count_families(); i < n; i++)
        netlink_add_address(&addresses, &families[i].own);
    if (netlink_configure(&addresses, err) < 0)
        return error_wrap(err, "cannot give the sandbox its addresses");
    return 0;
}

static int hand_over(const struct channel *supervisor, enum socket_role role, int fd, struct error *err)
{
    return channel_send(supervisor, (struct msg){ .type = MSG_SOCKET, .number = role, .fd = fd }, err);
}

static int offer(const struct channel *supervisor, enum socket_role role, struct addr address, uint16_t port,
                 int type, struct error *err)
{
    AUTO_FD fd = -1;

    if (bound_socket(&address, port, type, &fd, err) < 0)
        return err->code;
    return hand_over(supervisor, role, fd, err);
}

/* A port that is taken is taken by a capture listener, which passes on whatever arrives there. */
static int offer_unless_taken(const struct channel *supervisor, enum socket_role role, struct addr address,
                              uint16_t port, struct error *err)
{
    int r = offer(supervisor, role, address, port, SOCK_STREAM, err);

    return r == -EADDRINUSE ? 0 : r;
}

/* Lets the gateway see a refusal without taking part in it, so that the workload gets a true ECONNREFUSED.
 * Each datagram is cut to end with the two bytes of the port that refused. */
static int offer_refusals(const struct channel *supervisor, const struct family *f, struct error *err)
{
    enum { FLAGS_OFFSET = 13 };
    uint32_t tcp = f->raw_header_bytes;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, tcp + FLAGS_OFFSET),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_RST | TH_ACK, 0, 3),
        /* Only the answer to a SYN has no sequence number of its own. */
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, tcp + (uint32_t)offsetof(struct tcphdr, th_seq)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, tcp + (uint32_t)sizeof(uint16_t)),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog filter = { COUNT(steps), steps };
    struct addr loopback = addr_loopback(f->own.family);
    union endpoint peer;
    socklen_t len = addr_to_socket(&loopback, 0, &peer);
    AUTO_FD fd = -1;

    /* Bound and connected, it is not even shown the packets of relayed connections. */
    if (bound_socket(&loopback, 0, SOCK_RAW, &fd, err) < 0)
        return err->code;
    if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) < 0 ||
        connect(fd, &peer.any, len) < 0)
        return error_sys(err, "cannot watch the sandbox's loopback");
    return hand_over(supervisor, SOCKET_REFUSALS, fd, err);
}

static int offer_plain_listeners(const struct channel *supervisor, const struct family *f,
                                 const uint16_t *ports, size_t n_ports, struct error *err)
{
    struct addr anywhere = { .family = f->own.family };

    for (size_t i = 0; i < n_ports; i++)
        if (offer_unless_taken(supervisor, SOCKET_CAPTURE, anywhere, ports[i], err) < 0)
            return err->code;
    return 0;
}

static int install_redirect(struct error *err)
{
    struct cidr inside[NFTABLES_INSIDE_RANGES];

    _Static_assert(COUNT(inside) == 2 * COUNT(families), "two ranges for each family");
    for (size_t i = 0; i < COUNT(families); i++) {
        inside[2 * i] = families[i].loopback;
        inside[2 * i + 1] = (struct cidr){ families[i].own, addr_bits(&families[i].own) };
    }
    return nftables_redirect(inside, CAPTURE_PORT, err);
}

/* A `local` route lets a plain listener answer for any address, and IPv6 allows no other kind through `lo`.
 * IPv4 has an ordinary one where it can, as there `local` also lets the workload bind any address. */
static int add_routes(size_t n_families, bool redirected, struct error *err)
{
    struct netlink_batch routes = { 0 };

    for (const struct family *f = families; f < families + n_families; f++)
        netlink_add_default_route(&routes, redirected && f->own.family == AF_INET ? RTN_UNICAST : RTN_LOCAL,
                                  &f->own);
    return netlink_configure(&routes, err) < 0 ? error_wrap(err, "cannot add the sandbox's routes") : 0;
}

int network_capture(const struct channel *supervisor, const uint16_t *named, size_t n_named,
                    struct error *err)
{
    size_t n_families = count_families();
    bool redirected = install_redirect(err) == 0;

    if ((!redirected && err->code != -ENOSYS) || add_routes(n_families, redirected, err) < 0 ||
        offer(supervisor, SOCKET_DNS, addr_loopback(AF_INET), DNS_PORT, SOCK_STREAM, err) < 0)
        return err->code;

    for (const struct family *f = families; f < families + n_families; f++) {
        struct addr loopback = addr_loopback(f->own.family);

        if (offer(supervisor, SOCKET_DNS, loopback, DNS_PORT, SOCK_DGRAM, err) < 0 ||
            offer_refusals(supervisor, f, err) < 0)
            return err->code;
        if (redirected ? offer(supervisor, SOCKET_CAPTURE, loopback, CAPTURE_PORT, SOCK_STREAM, err) < 0
                       : offer_plain_listeners(supervisor, f, common_ports, COUNT(common_ports), err) < 0 ||
                             offer_plain_listeners(supervisor, f, named, n_named, err) < 0)
            return err->code;
    }
    return 0;
}

int network_host_port(const struct channel *supervisor, uint16_t port, struct error *err)
{
    if (port == DNS_PORT)
        return error_set(err, -EADDRINUSE,
                         "port %u cannot be a host port: the sandbox's own DNS is there. Remove it", port);
    for (size_t i = 0, n = count_families(); i < n; i++)
        if (offer_unless_taken(supervisor, SOCKET_HOST_PORT, addr_loopback(families[i].own.family), port,
                               err) < 0)
            return err->code;
    return 0;
}

static bool is_taken(struct addr address, uint16_t port)
{
    struct error why;
    AUTO_FD fd = -1;

    return bound_socket(&address, port, SOCK_STREAM, &fd, &why) == -EADDRINUSE;
}

int network_capture_later(const struct channel *gateway, uint16_t port, struct error *err)
{
    if (is_taken(addr_loopback(AF_INET), CAPTURE_PORT))
        return 0;
    for (size_t i = 0, n = count_families(); i < n; i++)
        if (offer_plain_listeners(gateway, &families[i], &port, 1, err) < 0)
            return err->code;
    return 0;
}

int network_host_port_later(const struct channel *gateway, uint16_t port, struct error *err)
{
    if (port != DNS_PORT &&
        (is_taken(addr_loopback(AF_INET), port) || is_taken(addr_loopback(AF_INET6), port)))
        return error_set(err, -EADDRINUSE, "port %u is in use inside the sandbox. Stop what uses it there",
                         port);
    return network_host_port(gateway, port, err);
}

int network_serve_socket(struct channel *gateway, struct error *err)
{
    struct msg m;

    if (channel_expect(gateway, MSG_NEED_SOCKET, &m, err) < 0)
        return err->code;
    if (m.number != AF_INET && m.number != AF_INET6)
        return channel_say(gateway, MSG_NO_SOCKET, EAFNOSUPPORT, err);

    AUTO_FD fd = socket((int)m.number, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return channel_say(gateway, MSG_NO_SOCKET, (uint32_t)errno, err);
    return channel_send(gateway, (struct msg){ .type = MSG_NEW_SOCKET, .fd = fd }, err);
}
