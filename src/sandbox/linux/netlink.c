#include "sandbox/linux/netlink.h"

#include <linux/rtnetlink.h>
#include <net/if.h>

#include "base/cleanup.h"

enum { LOOPBACK_INDEX = 1 }; /* in every namespace */

static size_t batch_length(const struct netlink_batch *b)
{
    return b->last ? (size_t)((uint8_t *)mnl_nlmsg_get_payload_tail(b->last) - b->bytes) : 0;
}

struct nlmsghdr *netlink_add(struct netlink_batch *b, uint16_t type, uint16_t flags, const void *header,
                             size_t header_size)
{
    b->last = mnl_nlmsg_put_header(b->bytes + batch_length(b));
    b->last->nlmsg_type = type;
    b->last->nlmsg_flags = NLM_F_REQUEST | flags;
    memcpy(mnl_nlmsg_put_extra_header(b->last, header_size), header, header_size);
    return b->last;
}

int netlink_submit(int fd, const struct netlink_batch *b, struct error *err)
{
    struct {
        struct nlmsghdr head;
        struct nlmsgerr body;
    } answer;

    if (send(fd, b->bytes, batch_length(b), 0) < 0)
        return error_sys(err, "netlink");

    /* The kernel has done the work by the time that send returns, and answers only what failed. */
    ssize_t n = recv(fd, &answer, sizeof answer, MSG_DONTWAIT);
    if (n < 0 && errno == EAGAIN)
        return 0;
    if (n >= 0)
        errno = n == sizeof answer && answer.head.nlmsg_type == NLMSG_ERROR ? -answer.body.error : EPROTO;
    return error_sys(err, "netlink");
}

void netlink_add_link_up(struct netlink_batch *b)
{
    struct ifinfomsg link = { .ifi_index = LOOPBACK_INDEX, .ifi_flags = IFF_UP, .ifi_change = IFF_UP };

    netlink_add(b, RTM_NEWLINK, 0, &link, sizeof link);
}

void netlink_add_address(struct netlink_batch *b, const struct addr *address)
{
    struct ifaddrmsg header = {
        .ifa_family = (uint8_t)address->family,
        .ifa_prefixlen = (uint8_t)addr_bits(address),
        .ifa_flags = IFA_F_NODAD | IFA_F_PERMANENT,
        .ifa_index = LOOPBACK_INDEX,
    };
    struct nlmsghdr *m = netlink_add(b, RTM_NEWADDR, NLM_F_CREATE, &header, sizeof header);

    mnl_attr_put(m, IFA_LOCAL, addr_bits(address) / 8, address->bytes);
}

void netlink_add_default_route(struct netlink_batch *b, uint8_t type, const struct addr *source)
{
    struct rtmsg header = {
        .rtm_family = (uint8_t)source->family,
        .rtm_table = type == RTN_LOCAL ? RT_TABLE_LOCAL : RT_TABLE_MAIN,
        .rtm_protocol = RTPROT_BOOT,
        .rtm_scope = type == RTN_LOCAL ? RT_SCOPE_HOST : RT_SCOPE_LINK,
        .rtm_type = type,
    };
    struct nlmsghdr *m = netlink_add(b, RTM_NEWROUTE, NLM_F_CREATE, &header, sizeof header);

    mnl_attr_put_u32(m, RTA_OIF, LOOPBACK_INDEX);
    mnl_attr_put(m, RTA_PREFSRC, addr_bits(source) / 8, source->bytes);
}

int netlink_configure(const struct netlink_batch *b, struct error *err)
{
    AUTO_FD fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

    return fd < 0 ? error_sys(err, "netlink") : netlink_submit(fd, b, err);
}
