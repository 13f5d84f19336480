#include "sandbox/linux/nftables.h"

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "base/cleanup.h"
#include "sandbox/linux/netlink.h"

enum { PRIORITY_DESTINATION_NAT = -100 };

static const char table[] = "paddock", chain[] = "output";

/* A rule is a list of expressions, which pass values to each other in a register. */
struct rule {
    struct nlmsghdr *m;
    struct nlattr *list, *item, *data;
};

static void put_number(struct nlmsghdr *m, uint16_t type, uint32_t value)
{
    mnl_attr_put_u32(m, type, htonl(value));
}

static void put_value(struct nlmsghdr *m, uint16_t type, const void *value, size_t size)
{
    struct nlattr *nest = mnl_attr_nest_start(m, type);

    mnl_attr_put(m, NFTA_DATA_VALUE, size, value);
    mnl_attr_nest_end(m, nest);
}

static struct nlmsghdr *add_object(struct netlink_batch *b, uint8_t type)
{
    struct nfgenmsg header = { .nfgen_family = NFPROTO_INET };

    return netlink_add(b, NFNL_SUBSYS_NFTABLES << 8 | type, NLM_F_CREATE | NLM_F_APPEND, &header,
                       sizeof header);
}

static void add_delimiter(struct netlink_batch *b, uint16_t type)
{
    struct nfgenmsg header = { .res_id = htons(NFNL_SUBSYS_NFTABLES) };

    netlink_add(b, type, 0, &header, sizeof header);
}

static void add_table_and_chain(struct netlink_batch *b)
{
    mnl_attr_put_strz(add_object(b, NFT_MSG_NEWTABLE), NFTA_TABLE_NAME, table);

    struct nlmsghdr *m = add_object(b, NFT_MSG_NEWCHAIN);
    mnl_attr_put_strz(m, NFTA_CHAIN_TABLE, table);
    mnl_attr_put_strz(m, NFTA_CHAIN_NAME, chain);
    mnl_attr_put_strz(m, NFTA_CHAIN_TYPE, "nat");

    struct nlattr *hook = mnl_attr_nest_start(m, NFTA_CHAIN_HOOK);
    put_number(m, NFTA_HOOK_HOOKNUM, NF_INET_LOCAL_OUT);
    put_number(m, NFTA_HOOK_PRIORITY, (uint32_t)PRIORITY_DESTINATION_NAT);
    mnl_attr_nest_end(m, hook);
}

static struct rule begin_rule(struct netlink_batch *b)
{
    struct nlmsghdr *m = add_object(b, NFT_MSG_NEWRULE);

    mnl_attr_put_strz(m, NFTA_RULE_TABLE, table);
    mnl_attr_put_strz(m, NFTA_RULE_CHAIN, chain);
    return (struct rule){ .m = m, .list = mnl_attr_nest_start(m, NFTA_RULE_EXPRESSIONS) };
}

static void begin_expression(struct rule *r, const char *name)
{
    r->item = mnl_attr_nest_start(r->m, NFTA_LIST_ELEM);
    mnl_attr_put_strz(r->m, NFTA_EXPR_NAME, name);
    r->data = mnl_attr_nest_start(r->m, NFTA_EXPR_DATA);
}

static void end_expression(struct rule *r)
{
    mnl_attr_nest_end(r->m, r->data);
    mnl_attr_nest_end(r->m, r->item);
    mnl_attr_nest_end(r->m, r->list);
}

static void compare(struct rule *r, const void *value, size_t size)
{
    begin_expression(r, "cmp");
    put_number(r->m, NFTA_CMP_SREG, NFT_REG_1);
    put_number(r->m, NFTA_CMP_OP, NFT_CMP_EQ);
    put_value(r->m, NFTA_CMP_DATA, value, size);
    end_expression(r);
}

static void match_meta(struct rule *r, uint32_t key, uint8_t value)
{
    begin_expression(r, "meta");
    put_number(r->m, NFTA_META_KEY, key);
    put_number(r->m, NFTA_META_DREG, NFT_REG_1);
    end_expression(r);
    compare(r, &value, sizeof value);
}

static void match_header(struct rule *r, uint32_t header, uint32_t offset, const void *value, uint32_t size)
{
    begin_expression(r, "payload");
    put_number(r->m, NFTA_PAYLOAD_DREG, NFT_REG_1);
    put_number(r->m, NFTA_PAYLOAD_BASE, header);
    put_number(r->m, NFTA_PAYLOAD_OFFSET, offset);
    put_number(r->m, NFTA_PAYLOAD_LEN, size);
    end_expression(r);
    compare(r, value, size);
}

/* The prefix must be whole bytes. */
static void match_destination(struct rule *r, const struct cidr *range)
{
    bool v4 = range->base.family == AF_INET;

    match_meta(r, NFT_META_NFPROTO, v4 ? NFPROTO_IPV4 : NFPROTO_IPV6);
    match_header(r, NFT_PAYLOAD_NETWORK_HEADER,
                 v4 ? offsetof(struct ip, ip_dst) : offsetof(struct ip6_hdr, ip6_dst), range->base.bytes,
                 range->bits / 8);
}

static void give_verdict(struct rule *r, uint32_t code)
{
    begin_expression(r, "immediate");
    put_number(r->m, NFTA_IMMEDIATE_DREG, NFT_REG_VERDICT);
    struct nlattr *data = mnl_attr_nest_start(r->m, NFTA_IMMEDIATE_DATA);
    struct nlattr *verdict = mnl_attr_nest_start(r->m, NFTA_DATA_VERDICT);
    put_number(r->m, NFTA_VERDICT_CODE, code);
    mnl_attr_nest_end(r->m, verdict);
    mnl_attr_nest_end(r->m, data);
    end_expression(r);
}

/* To that port of 127.0.0.1 or ::1. */
static void redirect(struct rule *r, uint16_t port)
{
    begin_expression(r, "immediate");
    put_number(r->m, NFTA_IMMEDIATE_DREG, NFT_REG_1);
    put_value(r->m, NFTA_IMMEDIATE_DATA, &(uint16_t){ htons(port) }, sizeof port);
    end_expression(r);

    begin_expression(r, "redir");
    put_number(r->m, NFTA_REDIR_REG_PROTO_MIN, NFT_REG_1);
    end_expression(r);
}

static void add_rules(struct netlink_batch *b, const struct cidr *inside, uint16_t capture_port)
{
    struct rule r = begin_rule(b);

    match_meta(&r, NFT_META_L4PROTO, IPPROTO_UDP);
    match_header(&r, NFT_PAYLOAD_TRANSPORT_HEADER, offsetof(struct udphdr, uh_dport),
                 &(uint16_t){ htons(DNS_PORT) }, sizeof(uint16_t));
    redirect(&r, DNS_PORT);

    for (size_t i = 0; i < NFTABLES_INSIDE_RANGES; i++) {
        r = begin_rule(b);
        match_destination(&r, &inside[i]);
        give_verdict(&r, NF_ACCEPT);
    }

    r = begin_rule(b);
    match_meta(&r, NFT_META_L4PROTO, IPPROTO_TCP);
    redirect(&r, capture_port);

    /* A packet dropped on its way out makes the sending call fail, so nobody waits for an answer. */
    r = begin_rule(b);
    give_verdict(&r, NF_DROP);
}

static bool means_missing(int code)
{
    return code == -EPROTONOSUPPORT || code == -EAFNOSUPPORT || code == -EOPNOTSUPP || code == -ENOENT;
}

int nftables_redirect(const struct cidr inside[NFTABLES_INSIDE_RANGES], uint16_t capture_port,
                      struct error *err)
{
    struct netlink_batch batch = { 0 };

    add_delimiter(&batch, NFNL_MSG_BATCH_BEGIN);
    add_table_and_chain(&batch);
    add_rules(&batch, inside, capture_port);
    add_delimiter(&batch, NFNL_MSG_BATCH_END);

    AUTO_FD fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER);
    int r = fd < 0 ? error_sys(err, "netlink") : netlink_submit(fd, &batch, err);
    if (means_missing(r))
        return error_set(err, -ENOSYS, "this kernel has no nftables with NAT");
    return r < 0 ? error_wrap(err, "cannot install the nftables rules") : 0;
}
