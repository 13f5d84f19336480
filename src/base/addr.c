#include "base/addr.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>

#include "base/cleanup.h"

enum { MAPPED_BITS = 96 };

static const struct cidr mapped = { { AF_INET6, { [10] = 0xff, 0xff } }, MAPPED_BITS };

/* IPv6 ranges that carry an IPv4 address, and the byte at which it starts. */
static const struct carrier {
    struct cidr range;
    size_t offset;
} carriers[] = {
    { { { AF_INET6, { 0 } }, 96 }, 12 },                                  /* compatible */
    { { { AF_INET6, { [8] = 0xff, 0xff } }, 96 }, 12 },                   /* translated */
    { { { AF_INET6, { 0x00, 0x64, 0xff, 0x9b } }, 96 }, 12 },             /* NAT64 */
    { { { AF_INET6, { 0x00, 0x64, 0xff, 0x9b, 0x00, 0x01 } }, 48 }, 12 }, /* a site's own NAT64 */
    { { { AF_INET6, { 0x20, 0x02 } }, 16 }, 2 },                          /* 6to4 */
};

static struct addr from_v4(const void *bytes)
{
    struct addr a = { .family = AF_INET };

    memcpy(a.bytes, bytes, sizeof(struct in_addr));
    return a;
}

static struct addr from_v6(const void *bytes)
{
    struct addr a = { .family = AF_INET6 };

    memcpy(a.bytes, bytes, sizeof(struct in6_addr));
    return cidr_has(&mapped, &a) ? from_v4(a.bytes + MAPPED_BITS / 8) : a;
}

bool addr_parse(struct slice text, struct addr *ret)
{
    char copy[ADDR_TEXT_MAX];
    struct in6_addr bytes;
    bool v6 = slice_has(text, ':');

    if (!slice_to_text(text, copy, sizeof copy) || inet_pton(v6 ? AF_INET6 : AF_INET, copy, &bytes) != 1)
        return false;
    *ret = v6 ? from_v6(&bytes) : from_v4(&bytes);
    return true;
}

const char *addr_text(const struct addr *a, char out[ADDR_TEXT_MAX])
{
    if (!inet_ntop(a->family, a->bytes, out, ADDR_TEXT_MAX))
        out[0] = '\0';
    return out;
}

struct addr addr_loopback(sa_family_t family)
{
    return family == AF_INET ? (struct addr){ AF_INET, { 127, 0, 0, 1 } } : from_v6(&in6addr_loopback);
}

bool addr_equal(const struct addr *a, const struct addr *b)
{
    return a->family == b->family && memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

unsigned addr_bits(const struct addr *a)
{
    return a->family == AF_INET ? 32 : 128;
}

bool addr_embedded(const struct addr *a, struct addr *ret)
{
    static const struct cidr unspecified_and_loopback = { { AF_INET6, { 0 } }, 127 };

    if (cidr_has(&unspecified_and_loopback, a))
        return false;
    for (size_t i = 0; i < COUNT(carriers); i++) {
        if (cidr_has(&carriers[i].range, a)) {
            *ret = from_v4(a->bytes + carriers[i].offset);
            return true;
        }
    }
    return false;
}

/* Asks for the route, as a list of the interfaces' addresses would miss a whole range routed `local`. */
static bool is_routed_away(const struct addr *a)
{
    unsigned short len = (unsigned short)RTA_LENGTH(addr_bits(a) / 8);
    struct {
        struct nlmsghdr head;
        struct rtmsg route;
        struct rtattr destination;
        uint8_t bytes[sizeof a->bytes];
    } ask = {
        .head = { (uint32_t)NLMSG_LENGTH(sizeof ask.route) + len, RTM_GETROUTE, NLM_F_REQUEST },
        .route = { .rtm_family = (uint8_t)a->family, .rtm_dst_len = (uint8_t)addr_bits(a) },
        .destination = { len, RTA_DST },
    };
    struct {
        struct nlmsghdr head;
        union {
            struct rtmsg route;
            int error;
        };
    } answer;
    AUTO_FD fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

    memcpy(ask.bytes, a->bytes, sizeof ask.bytes);
    if (fd < 0 || send(fd, &ask, ask.head.nlmsg_len, 0) < 0 ||
        recv(fd, &answer, sizeof answer, MSG_DONTWAIT) != (ssize_t)sizeof answer)
        return false;

    /* No route; one of the kinds `unreachable`, `blackhole` and `prohibit`; or IPv6 is switched off. */
    if (answer.head.nlmsg_type == NLMSG_ERROR)
        return answer.error == -ENETUNREACH || answer.error == -EHOSTUNREACH || answer.error == -EINVAL ||
               answer.error == -EACCES || (answer.error == -EOPNOTSUPP && a->family == AF_INET6);
    return answer.head.nlmsg_type == RTM_NEWROUTE && answer.route.rtm_type == RTN_UNICAST;
}

bool addr_is_own(const struct addr *a)
{
    struct addr inner;

    return !is_routed_away(a) || (addr_embedded(a, &inner) && !is_routed_away(&inner));
}

bool addr_from_socket(const struct sockaddr *sa, struct addr *ret, uint16_t *ret_port)
{
    union endpoint e;

    if (sa->sa_family != AF_INET && sa->sa_family != AF_INET6)
        return false;
    bool v4 = sa->sa_family == AF_INET;
    memcpy(&e, sa, v4 ? sizeof e.v4 : sizeof e.v6);
    *ret = v4 ? from_v4(&e.v4.sin_addr) : from_v6(&e.v6.sin6_addr);
    *ret_port = ntohs(v4 ? e.v4.sin_port : e.v6.sin6_port);
    return true;
}

socklen_t addr_to_socket(const struct addr *a, uint16_t port, union endpoint *ret)
{
    if (a->family == AF_INET) {
        ret->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
        memcpy(&ret->v4.sin_addr, a->bytes, sizeof ret->v4.sin_addr);
        return sizeof ret->v4;
    }
    ret->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
    memcpy(&ret->v6.sin6_addr, a->bytes, sizeof ret->v6.sin6_addr);
    return sizeof ret->v6;
}

bool cidr_parse(struct slice text, struct cidr *ret)
{
    struct slice address = text;
    struct addr base;
    bool has_bits = slice_cut(&text, '/', &address);
    uint64_t written = slice_has(address, ':') ? 128 : 32, bits = written;

    if (!addr_parse(address, &base) || (has_bits && !slice_to_u64(text, &bits)))
        return false;

    /* The prefix of a mapped address counts the bits that addr_parse has dropped. */
    uint64_t dropped = written - addr_bits(&base);
    if (bits > written || bits < dropped)
        return false;
    *ret = (struct cidr){ base, (unsigned)(bits - dropped) };
    return true;
}

struct addr cidr_first(const struct cidr *range)
{
    struct addr first = { .family = range->base.family };
    size_t whole = range->bits / 8;

    memcpy(first.bytes, range->base.bytes, whole);
    if (range->bits % 8 != 0)
        first.bytes[whole] = range->base.bytes[whole] & (uint8_t)(0xff00 >> range->bits % 8);
    return first;
}

bool cidr_has(const struct cidr *range, const struct addr *a)
{
    struct addr ours = cidr_first(range), theirs = cidr_first(&(struct cidr){ *a, range->bits });

    return addr_equal(&ours, &theirs);
}
