/* net: the network part of a policy: its rules, and their form on the way to the gateway. No I/O. */
#pragma once

#include "base/addr.h"
#include "base/arena.h"
#include "base/buf.h"
#include "policy/node.h"
#include "policy/origin.h"

/* From the narrowest to the widest. */
enum net_preset { NET_NONE, NET_LOCKED, NET_BALANCED, NET_OPEN };

struct scope;

struct net_rule {
    enum { NET_RULE_NAME, NET_RULE_SUBDOMAINS, NET_RULE_ANY, NET_RULE_RANGE } kind;
    const char *name;  /* NAME, SUBDOMAINS: normalised, and without the "*." */
    struct cidr range; /* RANGE */
    uint16_t first_port,
        last_port;    /* both 0 if none was written: an allow rule then means 80 and 443, a deny rule all */
    bool private;     /* may lead to a private, loopback or own address */
    const char *text; /* the normalised spelling; it parses to the same rule */
    const struct node *node;    /* the long form, if it was written so */
    const struct scope *scope;  /* its request rules; NULL if the entry is bare */
    bool deny;                  /* it is on the deny list */
    bool guards_default_branch; /* git.hosts put it there */
    struct strings programs;    /* those that it is for; none for all */
    bool audit;                 /* it is only tried */
    bool ask;                   /* what it matches waits for the user's yes */
    struct origin origin;
};

struct net_rules {
    struct net_rule *items;
    size_t len;
    const struct net_index *index; /* optional; see shortlist.h */
};

struct net_port {
    uint16_t port;
    struct origin origin;
};

struct net_ports {
    struct net_port *items;
    size_t len;
};

struct history_rules {
    struct history_rule *items;
    size_t len;
};

struct net_ceilings {
    struct net_ceiling *items;
    size_t len;
};

struct net_policy {
    enum net_preset preset;
    struct origin preset_origin;
    struct net_rules allow, deny;
    struct net_ports publish, host_ports;
    struct net_rules bound; /* the hosts of the policy's secrets. They allow nothing */
    bool permissive;        /* what only lacks an allow rule passes, as audited; see net_is_lenient */
    bool asks;              /* about what is unlisted */
    struct strings quiet;   /* but not about these hosts */
    struct strings granted; /* the keys of the questions that have had a yes for the whole run */
    struct history_rules rules;
    struct history *history;      /* their memory, once it has been opened. It does not travel */
    struct net_ceilings ceilings; /* of the managed policy */
};

static inline bool net_rule_is_preset(const struct net_rule *rule)
{
    return rule->origin.layer == LAYER_DEFAULT;
}

const char *net_preset_name(enum net_preset preset);

/* HOST[:PORT]. HOST is a name, "*.name", "*", an address or a CIDR range (IPv6 in brackets if a port
 * follows). PORT is a number, "FIRST-LAST" or "*". Leaves `private` and `origin` to the caller.
 * -EINVAL, with the cure in the text. */
MUST_USE int net_rule_parse(struct arena *a, struct slice text, struct net_rule *ret, struct error *err);

/* Refuses an allow rule that could never take effect, such as one for loopback or a metadata address. */
MUST_USE int net_rule_check_allow(const struct net_rule *rule, struct error *err);

/* Whether every host of `inner` is one of `outer`'s, whatever their ports. */
bool net_rule_has_hosts_of(const struct net_rule *outer, const struct net_rule *inner);

/* A rule that names no port denies them all, or allows 80 and 443. */
bool net_rule_has_port(const struct net_rule *rule, uint16_t port);

/* Whether `outer` is for every program that `inner` is for. */
bool net_rule_has_programs_of(const struct net_rule *outer, const struct net_rule *inner);

/* 1 to 65535. */
MUST_USE int net_port_parse(struct slice text, uint16_t *ret, struct error *err);
bool net_ports_have(const struct net_ports *ports, uint16_t port);
const struct net_port *net_ports_find(const struct net_ports *ports, uint16_t port);

void origin_encode(struct origin o, struct buf *out);
MUST_USE int origin_decode(struct arena *a, struct slice *in, struct origin *ret, struct error *err);
void net_rules_encode(const struct net_rules *rules, struct buf *out);
MUST_USE int net_rules_decode(struct arena *a, struct slice *in, struct net_rules *ret, struct error *err);
void net_policy_encode(const struct net_policy *p, struct buf *out);
MUST_USE int net_policy_decode(struct arena *a, struct slice bytes, struct net_policy *ret,
                               struct error *err);
