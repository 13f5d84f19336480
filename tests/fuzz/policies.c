#include "policies.h"

#include "policy/document.h"
#include "policy/load.h"

bool policy_of(struct arena *a, struct slice text, struct policy *ret)
{
    struct load l = { LAYER_USER, "/home/user", "/work", .policy = { a } };
    struct error err;
    struct node root;

    if (!accepted(document_parse(a, "/p.yaml", text, &root, &err), &err) || root.kind != NODE_MAP)
        return false;
    HOLDS(policy_defaults(a, &l.policy, &err) == 0);
    for (size_t i = 0; i < root.children.len; i++) {
        const struct node *n = &root.children.items[i];

        if (!text_among(n->key, "version extends") && !accepted(load_section(&l, n, &err), &err))
            return false;
    }
    *ret = l.policy;
    return true;
}

const struct policy *policy_kept(const char *text, struct policy *cache)
{
    if (!cache->arena)
        HOLDS(policy_of(arena_new(), slice_of(text), cache));
    return cache;
}

bool network_of(const struct policy *p, struct net_policy *ret)
{
    AUTO_BUF wire = BUF_INIT(16 * MIB);
    struct net_policy loaded;
    struct error err;

    if (!accepted(policy_network(p, &loaded, &err), &err))
        return false;
    net_policy_encode(&loaded, &wire);
    HOLDS(net_policy_decode(p->arena, exactly(p->arena, buf_slice(&wire)), ret, &err) == 0);
    return true;
}
