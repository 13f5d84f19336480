#include "policy/policy.h"

#include "base/text.h"
#include "policy/history/rule.h"
#include "policy/managed/network.h"
#include "policy/secret.h"

int policy_defaults(struct arena *a, struct policy *ret, struct error *err)
{
    *ret = (struct policy){ .arena = a };
    if (policy_add(ret, KEY_WORKSPACE, (struct entry){ .text = "write" }, err) < 0 ||
        policy_add(ret, KEY_HARD_LINKS, (struct entry){ .text = "copy" }, err) < 0 ||
        policy_add(ret, KEY_PRESET, (struct entry){ .text = "balanced" }, err) < 0 ||
        policy_add(ret, KEY_LOG_SIZE, (struct entry){ .text = "64M" }, err) < 0 ||
        policy_add(ret, KEY_SYSLOG, (struct entry){ .text = "false" }, err) < 0 ||
        policy_add(ret, KEY_GPU, (struct entry){ .text = "false" }, err) < 0 ||
        policy_add(ret, KEY_PUSH_DEFAULT, (struct entry){ .text = "false" }, err) < 0 ||
        policy_add(ret, KEY_SSH_COMMITS, (struct entry){ .text = "false" }, err) < 0 ||
        policy_add(ret, KEY_CLIPBOARD, (struct entry){ .text = "paste" }, err) < 0 ||
        policy_add(ret, KEY_X11, (struct entry){ .text = "false" }, err) < 0 ||
        policy_add(ret, KEY_WAYLAND, (struct entry){ .text = "false" }, err) < 0 ||
        policy_add(ret, KEY_BUS, (struct entry){ .text = "false" }, err) < 0 ||
        policy_add(ret, KEY_SOUND, (struct entry){ .text = "false" }, err) < 0 ||
        policy_add(ret, KEY_UNLISTED, (struct entry){ .text = "deny" }, err) < 0)
        return err->code;
    return 0;
}

static int check_choice(const struct key_info *k, struct entry *e, struct error *err)
{
    struct slice rest = slice_of(k->choices), choice;

    for (e->number = 0; slice_next_field(&rest, ' ', &choice); e->number++)
        if (slice_is(choice, e->text))
            return 0;
    return error_set(err, -EINVAL, "%s \"%.80s\" is unknown. Use one of: %s", k->name, e->text, k->choices);
}

static int append(struct policy *p, enum key key, const struct entry *e, struct error *err)
{
    struct entry *slot = LIST_PUSH(p->arena, &p->keys[key]);

    if (!slot)
        return error_nomem(err);
    *slot = *e;
    return 0;
}

int policy_add(struct policy *p, enum key key, struct entry e, struct error *err)
{
    const struct key_info *k = &policy_keys[key];

    if (!e.text)
        return error_nomem(err);
    if ((k->choices ? check_choice(k, &e, err) : k->check(p->arena, &e, err)) < 0)
        return err->code;
    return append(p, key, &e, err);
}

const struct entry *policy_choice(const struct policy *p, enum key key)
{
    return &p->keys[key].items[p->keys[key].len - 1];
}

const struct entry *policy_last(const struct policy *p, enum key key)
{
    return p->keys[key].len > 0 ? policy_choice(p, key) : NULL;
}

const char *policy_variable(const struct policy *p, const char *name)
{
    for (size_t i = p->keys[KEY_SET].len; i-- > 0;)
        if (text_is(p->keys[KEY_SET].items[i].text, name))
            return p->keys[KEY_SET].items[i].value;
    return NULL;
}

bool policy_is_widened_by(const struct policy *p, enum key key, const struct entry *e)
{
    /* A clone keeps the untracked files out of sight. */
    if (key == KEY_WORKSPACE && e->number == WORKSPACE_READ &&
        policy_choice(p, key)->number == WORKSPACE_CLONE)
        return true;
    if (policy_keys[key].effect == CEILING)
        return p->keys[key].len > 0 && e->number > policy_choice(p, key)->number;
    if (policy_keys[key].effect == ORDERED)
        return e->number > policy_choice(p, key)->number;
    return policy_keys[key].effect == WIDENS;
}

int policy_merge(struct policy *p, const struct policy *layer, struct error *err)
{
    for (enum key key = 0; key < KEYS; key++)
        for (size_t i = 0; i < layer->keys[key].len; i++)
            if (append(p, key, &layer->keys[key].items[i], err) < 0)
                return err->code;
    for (size_t i = 0; i < layer->files.len; i++)
        if (strings_add(p->arena, &p->files, layer->files.items[i], err) < 0)
            return err->code;
    return 0;
}

int policy_blame(const struct entry *e, struct error *err)
{
    return e->origin.file ? error_wrap(err, "%s:%u", e->origin.file, e->origin.line) : err->code;
}

static int collect_rules(const struct policy *p, enum key key, struct net_rules *rules, struct error *err)
{
    for (size_t i = 0; i < p->keys[key].len; i++) {
        struct net_rule *rule = LIST_PUSH(p->arena, rules);
        if (!rule)
            return error_nomem(err);
        *rule = *p->keys[key].items[i].rule;
    }
    return 0;
}

static int collect_ports(const struct policy *p, enum key key, struct net_ports *ports, struct error *err)
{
    for (size_t i = 0; i < p->keys[key].len; i++) {
        const struct entry *e = &p->keys[key].items[i];
        if (net_ports_have(ports, (uint16_t)e->number))
            continue;
        struct net_port *port = LIST_PUSH(p->arena, ports);
        if (!port)
            return error_nomem(err);
        *port = (struct net_port){ (uint16_t)e->number, e->origin };
    }
    return 0;
}

static int refuse(const struct entry *e, const char *because, struct error *err)
{
    return error_set(err, -EINVAL, "%s %s", e->text, because) < 0 ? policy_blame(e, err) : 0;
}

/* An earlier layer's grants are simply overruled by `none`; a later one's would silently do nothing. */
static int check_nothing_granted(const struct policy *p, enum policy_layer since, struct error *err)
{
    static const enum key grants[] = { KEY_ALLOW, KEY_PUBLISH, KEY_HOST_PORTS, KEY_SSH_HOSTS };

    for (size_t g = 0; g < COUNT(grants); g++)
        for (size_t i = 0; i < p->keys[grants[g]].len; i++)
            if (p->keys[grants[g]].items[i].origin.layer >= since)
                return refuse(&p->keys[grants[g]].items[i],
                              "cannot be granted while the network preset is none. Use --network locked",
                              err);
    return 0;
}

int policy_network(const struct policy *p, struct net_policy *ret, struct error *err)
{
    const struct entry *preset = policy_choice(p, KEY_PRESET);

    *ret = (struct net_policy){ .preset = preset->number, .preset_origin = preset->origin };
    if (ceilings_collect(p->arena, p->managed, &ret->ceilings, err) < 0 ||
        history_rules_collect(p, &ret->rules, err) < 0)
        return err->code;
    if (ret->preset == NET_NONE)
        return check_nothing_granted(p, preset->origin.layer, err);
    ret->asks = text_is(policy_choice(p, KEY_UNLISTED)->text, "ask");
    for (size_t i = 0; i < p->keys[KEY_QUIET].len; i++)
        if (strings_add(p->arena, &ret->quiet, p->keys[KEY_QUIET].items[i].text, err) < 0)
            return err->code;
    if (collect_rules(p, KEY_ALLOW, &ret->allow, err) < 0 ||
        collect_rules(p, KEY_SSH_HOSTS, &ret->allow, err) < 0 ||
        collect_rules(p, KEY_DENY, &ret->deny, err) < 0 || policy_secret_hosts(p, &ret->bound, err) < 0 ||
        collect_ports(p, KEY_PUBLISH, &ret->publish, err) < 0 ||
        collect_ports(p, KEY_HOST_PORTS, &ret->host_ports, err) < 0)
        return err->code;
    for (size_t i = 0; i < p->keys[KEY_PUBLISH].len; i++)
        if (net_ports_have(&ret->host_ports, (uint16_t)p->keys[KEY_PUBLISH].items[i].number))
            return refuse(&p->keys[KEY_PUBLISH].items[i],
                          "is both published and a host port. Keep one of the two", err);
    return 0;
}
