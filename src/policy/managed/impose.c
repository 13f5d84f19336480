/* Lowers a policy to the ceilings, and adds what they force.
 *
 * Hosts, paths, variables and pages are judged again where they are used, since paddock itself adds to a
 * policy. For those, this is only where the user is told. */
#include "policy/managed/managed.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/managed/network.h"
#include "policy/shipped.h"

struct imposing {
    const struct managed *managed;
    const struct places *places;
    const char *workspace;
    struct policy *policy;
    struct net_ceilings network;
};

static int push(struct arena *a, struct entries *all, const struct entry *e, struct error *err)
{
    struct entry *slot = LIST_PUSH(a, all);

    if (!slot)
        return error_nomem(err);
    *slot = *e;
    return 0;
}

static int refuse(enum key key, const struct entry *e, const struct origin *by, struct error *err)
{
    char name[KEY_TEXT_MAX];

    return managed_refuse(by, err, "%s: %s", key_text(&policy_keys[key], name), e->text) < 0
               ? policy_blame(e, err)
               : 0;
}

static int overrule(struct imposing *im, enum key key, const struct entry *e, const struct origin *by,
                    struct error *err)
{
    struct policy *p = im->policy;

    if (e->origin.layer == LAYER_FLAGS)
        return refuse(key, e, by, err);
    if (e->origin.layer == LAYER_DEFAULT || e->origin.layer == LAYER_MANAGED)
        return 0;
    for (size_t i = 0; i < p->overruled.len; i++)
        if (p->overruled.items[i].key == key && p->overruled.items[i].entry.text == e->text)
            return 0;

    struct overruled *slot = LIST_PUSH(p->arena, &p->overruled);
    if (!slot)
        return error_nomem(err);
    *slot = (struct overruled){ key, *e, *by };
    return 0;
}

/* The list is made anew, since another policy may share it. */
static int choose(struct imposing *im, enum key key, const struct entry *e, struct error *err)
{
    struct entries *all = &im->policy->keys[key], copy = { 0 };

    for (size_t i = 0; i <= all->len; i++)
        if (push(im->policy->arena, &copy, i < all->len ? &all->items[i] : e, err) < 0)
            return err->code;
    *all = copy;
    return 0;
}

static int fix(struct imposing *im, enum key key, const struct entry *only, struct error *err)
{
    const struct entry *e = policy_last(im->policy, key);

    if (e && (e->node || only->node || !text_is(e->text, only->text)) &&
        overrule(im, key, e, &only->origin, err) < 0)
        return err->code;
    return choose(im, key, only, err);
}

/* Where the two are equal the ceiling takes over too, so that no message suggests raising the value. */
static int lower(struct imposing *im, enum key key, const struct entry *most, struct error *err)
{
    struct entry lowered = *most;

    if (im->policy->keys[key].len == 0) /* no limit; or else the key's first choice */
        return policy_keys[key].choices && most->number > 0 ? 0 : choose(im, key, most, err);

    const struct entry *e = policy_choice(im->policy, key);
    if (key == KEY_WORKSPACE && ((e->number == WORKSPACE_READ && most->number == WORKSPACE_CLONE) ||
                                 (e->number == WORKSPACE_CLONE && most->number == WORKSPACE_READ)))
        lowered = (struct entry){ "none", .number = WORKSPACE_NONE, .origin = most->origin };
    if (e->number < lowered.number)
        return 0;
    if (e->number > lowered.number && overrule(im, key, e, &most->origin, err) < 0)
        return err->code;
    return choose(im, key, &lowered, err);
}

static int push_forced(struct imposing *im, enum key key, struct entries *out, struct error *err)
{
    for (size_t i = 0; i < im->managed->ceilings.len; i++) {
        const struct entries *forced = &im->managed->ceilings.items[i].policy.keys[key];
        for (size_t k = 0; k < forced->len; k++)
            if (push(im->policy->arena, out, &forced->items[k], err) < 0)
                return err->code;
    }
    return 0;
}

/* They come first: of two denials, that is the one that is cited. Others of the same name are gone by now. */
static int add_forced(struct imposing *im, enum key key, struct error *err)
{
    struct entries *all = &im->policy->keys[key], merged = { 0 };

    if (push_forced(im, key, &merged, err) < 0)
        return err->code;
    for (size_t i = 0; i < all->len; i++)
        if (all->items[i].origin.layer != LAYER_MANAGED &&
            push(im->policy->arena, &merged, &all->items[i], err) < 0)
            return err->code;
    *all = merged;
    return 0;
}

/* A host's entry without a user is for any. */
static bool is_same_ssh(enum key key, const struct entry *listed, const struct entry *e)
{
    if (key == KEY_SSH_KEYS)
        return text_is(listed->text, e->text);
    return text_is(listed->rule->text, e->rule->text) &&
           (!*listed->value || text_is(listed->value, e->value));
}

static const struct origin *forbids_ssh(const struct managed *m, enum key key, const struct entry *e)
{
    for (size_t i = 0; i < m->ceilings.len; i++) {
        const struct ceiling *c = &m->ceilings.items[i];
        bool listed = !c->bounds[key].origin.file;
        for (size_t k = 0; !listed && k < c->policy.keys[key].len; k++)
            listed = is_same_ssh(key, &c->policy.keys[key].items[k], e);
        if (!listed)
            return &c->bounds[key].origin;
    }
    return NULL;
}

static int judge_path(const struct imposing *im, enum key key, const struct entry *e,
                      const struct origin **ret, struct error *err)
{
    struct arena *a = im->policy->arena;
    struct resolved r;

    if (path_resolve(a, path_expand(a, e->text, im->workspace, im->places->home), &r, err) < 0)
        return err->code;
    *ret = managed_forbids_path(im->managed, key, r.path);
    return 0;
}

/* *ret is the line that forbids all of the entry, or NULL. */
static int judge(const struct imposing *im, enum key key, const struct entry *e, const struct origin **ret,
                 struct error *err)
{
    *ret = NULL;
    switch (key) {
    case KEY_READ:
    case KEY_WRITE:
    case KEY_SOCKETS:
    case KEY_REVEAL:
        return judge_path(im, key, e, ret, err);
    case KEY_PASS:
        *ret = strchr(e->text, '*') ? NULL : managed_forbids_variable(im->managed, e->text);
        return 0;
    case KEY_CHECKS:
        *ret = managed_forces_name(im->managed, key, e->text);
        return 0;
    case KEY_SET: /* `pass` caps it, or a value could be copied in. A shipped profile's are nobody's secret */
        *ret = managed_forces_name(im->managed, key, e->text);
        if (!*ret && !(e->origin.file && shipped_as_file(e->origin.file)))
            *ret = managed_forbids_variable(im->managed, e->text);
        return 0;
    case KEY_ALLOW:
        *ret = ceilings_forbid_wildcard(&im->network, e->rule);
        if (*ret)
            return refuse(key, e, *ret, err);
        *ret = net_rule_is_preset(e->rule) ? NULL : ceilings_forbid_rule(&im->network, e->rule);
        return 0;
    case KEY_HOST_PORTS:
    case KEY_PUBLISH:
        *ret = ceilings_forbid_port(&im->network, key, (uint16_t)e->number);
        return 0;
    case KEY_SSH_KEYS:
    case KEY_SSH_HOSTS:
        *ret = forbids_ssh(im->managed, key, e);
        return 0;
    default:
        return 0;
    }
}

/* An allow entry stays, since it may also displace wider ones. */
static int filter(struct imposing *im, enum key key, struct error *err)
{
    struct entries *all = &im->policy->keys[key], kept = { 0 };

    for (size_t i = 0; i < all->len; i++) {
        const struct origin *by;
        if (judge(im, key, &all->items[i], &by, err) < 0 ||
            (by && overrule(im, key, &all->items[i], by, err) < 0) ||
            ((!by || key == KEY_ALLOW) && push(im->policy->arena, &kept, &all->items[i], err) < 0))
            return err->code;
    }
    *all = kept;
    return 0;
}

static int impose_key(struct imposing *im, enum key key, struct error *err)
{
    if (managed_keys[key].how == MANAGED_LISTS)
        return filter(im, key, err);
    if (managed_keys[key].how == MANAGED_ADDS)
        return filter(im, key, err) < 0 ? err->code : add_forced(im, key, err);
    for (size_t i = 0; i < im->managed->ceilings.len; i++) {
        const struct entries *own = &im->managed->ceilings.items[i].policy.keys[key];
        if (own->len > 0 &&
            (managed_keys[key].how == MANAGED_FIXES ? fix : lower)(im, key, own->items, err) < 0)
            return err->code;
    }
    return 0;
}

/* What needs a key would stop the run, once the ceiling has taken the last one away. */
static int follow_ssh_keys(struct imposing *im, struct error *err)
{
    struct policy *p = im->policy;

    for (size_t i = 0; p->keys[KEY_SSH_KEYS].len == 0 && i < p->overruled.len; i++) {
        struct origin by = p->overruled.items[i].by;
        if (p->overruled.items[i].key != KEY_SSH_KEYS)
            continue;
        for (size_t k = 0; k < p->keys[KEY_SSH_HOSTS].len; k++)
            if (overrule(im, KEY_SSH_HOSTS, &p->keys[KEY_SSH_HOSTS].items[k], &by, err) < 0)
                return err->code;
        p->keys[KEY_SSH_HOSTS] = (struct entries){ 0 };
        return lower(im, KEY_SSH_COMMITS, &(struct entry){ "false", .origin = by }, err);
    }
    return 0;
}

int managed_impose(const struct managed *m, const struct places *places, const char *workspace,
                   struct policy *p, struct error *err)
{
    struct imposing im = { m, places, workspace, p };

    p->managed = m;
    if (!m)
        return 0;
    if (ceilings_collect(p->arena, m, &im.network, err) < 0)
        return err->code;
    for (enum key key = 0; key < KEYS; key++)
        if (impose_key(&im, key, err) < 0)
            return err->code;
    for (size_t i = 0; i < m->ceilings.len; i++) {
        const char *file = m->ceilings.items[i].policy.files.items[0];
        if (!strings_have(&p->files, file) && strings_add(p->arena, &p->files, file, err) < 0)
            return err->code;
    }
    return follow_ssh_keys(&im, err);
}
