#include "policy/compare/pass.h"

#include <limits.h>

#include "policy/request/glob.h"

static void gain_value(struct pass *p, enum key key)
{
    const struct entry *old = policy_last(p->from, key), *new = policy_last(p->to, key);
    struct origin origin = new && (new->origin.file || !old) ? new->origin
                           : old                             ? old->origin
                                                             : (struct origin){ 0 };

    pass_gain(p, key, origin, "%s, and not %s", new ? new->text : "unset", old ? old->text : "unset");
}

static unsigned number(const struct policy *p, enum key key, unsigned unset)
{
    return policy_last(p, key) ? policy_last(p, key)->number : unset;
}

static void higher(struct pass *p, enum key key)
{
    if (number(p->to, key, 0) > number(p->from, key, 0))
        gain_value(p, key);
}

static void lower(struct pass *p, enum key key)
{
    if (number(p->to, key, 0) < number(p->from, key, 0))
        gain_value(p, key);
}

static void limit(struct pass *p, enum key key)
{
    if (number(p->to, key, UINT_MAX) > number(p->from, key, UINT_MAX))
        gain_value(p, key);
}

static void mode(struct pass *p, enum key key)
{
    if (policy_is_widened_by(p->from, key, policy_last(p->to, key)))
        gain_value(p, key);
}

/* Left out, it asks on a terminal: more than deny, and less than ask. */
static unsigned asking(const struct entry *e)
{
    return e->origin.layer == LAYER_DEFAULT ? 1 : 2 * e->number;
}

static void unlisted(struct pass *p, enum key key)
{
    const struct entry *old = policy_last(p->from, key), *new = policy_last(p->to, key);

    if (asking(new) > asking(old))
        pass_gain(p, key, new->origin.file ? new->origin : old->origin, "ask%s",
                  new->number ? "" : " on a terminal");
}

static bool is_overruled(const struct policy *p, enum key key, const struct entry *e)
{
    const struct entry *end = p->keys[key].items + p->keys[key].len;

    for (const struct entry *later = e + 1; policy_keys[key].shape != SHAPE_LIST && later < end; later++)
        if (policy_keys[key].shape == SHAPE_SINGLE || text_is(later->text, e->text))
            return true;
    return false;
}

static bool has_same_name(const struct entry *a, const struct entry *b)
{
    return text_is(a->text, b->text);
}

static bool has_same_number(const struct entry *a, const struct entry *b)
{
    return a->number == b->number;
}

static bool is_same(const struct entry *a, const struct entry *b)
{
    return text_is(a->text, b->text) && text_is(a->value ? a->value : "", b->value ? b->value : "") &&
           node_same(a->node, b->node);
}

static bool passes_too(const struct entry *wide, const struct entry *e)
{
    return glob_matches(wide->text, slice_of(e->text), GLOB_FLAT) && strlen(wide->text) < GLOB_BYTES_MAX;
}

typedef bool covers_fn(const struct entry *wide, const struct entry *e);

static bool has(struct pass *p, const struct policy *policy, enum key key, const struct entry *e,
                covers_fn *covers)
{
    const struct entries *all = &policy->keys[key];

    for (size_t i = 0; i < all->len && pass_step(p, 1); i++)
        if (covers(&all->items[i], e) && !is_overruled(policy, key, &all->items[i]))
            return true;
    return false;
}

static void gain_uncovered(struct pass *p, enum key key, covers_fn *covers)
{
    for (size_t i = 0; i < p->to->keys[key].len; i++) {
        const struct entry *e = &p->to->keys[key].items[i];
        if (!has(p, p->from, key, e, covers) && !is_overruled(p->to, key, e))
            pass_gain(p, key, e->origin, "%s", pass_spell(p, key, e));
    }
}

static void items(struct pass *p, enum key key)
{
    gain_uncovered(p, key, is_same);
}

static void names(struct pass *p, enum key key)
{
    gain_uncovered(p, key, has_same_name);
}

static void ports(struct pass *p, enum key key)
{
    if (number(p->to, KEY_PRESET, 0) != NET_NONE)
        gain_uncovered(p, key, has_same_number);
}

static void variables(struct pass *p, enum key key)
{
    gain_uncovered(p, key, passes_too);
}

/* What may widen, besides what `gains` finds. */
enum doubt { ON_ADDING = 1, ON_CHANGING = 2, ON_REMOVING = 4, ON_ANY = 7 };

static const struct rule {
    void (*gains)(struct pass *p, enum key key);
    unsigned doubt;
} rules[KEYS] = {
    [KEY_WORKSPACE] = { mode },
    [KEY_READ] = { compare_grants },
    [KEY_WRITE] = { compare_grants },
    [KEY_HIDE] = { compare_patterns },
    [KEY_GUARD] = { compare_patterns },
    [KEY_MASK] = { names, ON_CHANGING | ON_REMOVING }, /* it shows a file, and also masks one that is shown */
    [KEY_REVEAL] = { compare_grants },
    [KEY_SOCKETS] = { compare_grants },
    [KEY_HARD_LINKS] = { higher },
    [KEY_PASS] = { variables },
    [KEY_SET] = { NULL, ON_ANY },
    [KEY_PRESET] = { higher },
    [KEY_UNLISTED] = { unlisted },
    [KEY_ALLOW] = { compare_reach },
    [KEY_DENY] = { compare_denials },
    [KEY_PUBLISH] = { ports },
    [KEY_HOST_PORTS] = { ports },
    [KEY_PROXY] = { NULL, ON_ANY },
    [KEY_CA] = { items },
    [KEY_QUIET] = { NULL, ON_ANY }, /* a quiet host is neither announced nor asked about */
    [KEY_SECRETS] = { names, ON_CHANGING | ON_REMOVING }, /* its hosts refuse other credentials */
    [KEY_AGENT_COMMAND] = { NULL, ON_ANY },
    [KEY_AGENT_INSTALL] = { NULL, ON_ANY },
    [KEY_AGENT_ALWAYS] = { NULL, ON_ANY },
    [KEY_AGENT_YOLO] = { NULL, ON_ANY },
    [KEY_AGENT_MOVED] = { NULL, ON_ANY },
    [KEY_AGENT_INSTRUCTIONS] = { items },
    [KEY_AGENT_SETTINGS] = { names, ON_CHANGING | ON_REMOVING },
    [KEY_AGENT_SHOW] = { items },
    [KEY_AGENT_ENDPOINTS] = { items },
    [KEY_MEMORY] = { limit },
    [KEY_PROCESSES] = { limit },
    [KEY_CPUS] = { limit },
    [KEY_TIME] = { limit },
    [KEY_TMP] = { limit },
    [KEY_GPU] = { higher },
    [KEY_VM] = { lower },
    [KEY_VM_KERNEL] = { NULL, ON_ANY },
    [KEY_VM_MEMORY] = { NULL, ON_ANY },
    [KEY_VM_CPUS] = { NULL, ON_ANY },
    [KEY_VM_ACCEL] = { NULL, ON_ANY },
    [KEY_VM_FILES] = { NULL, ON_ANY },
    [KEY_VM_ROOT] = { higher },
    [KEY_VM_DOCKER] = { higher },
    [KEY_RULES] = { compare_rules },
    [KEY_CHECKS] = { names, ON_CHANGING },
    [KEY_MCP] = { names, ON_CHANGING | ON_REMOVING },
    [KEY_LOG_SIZE] = { lower },
    [KEY_SYSLOG] = { lower },
    [KEY_GIT_HOSTS] = { names, ON_CHANGING | ON_REMOVING }, /* their rules displace bare entries */
    [KEY_GIT_REPOS] = { items, ON_REMOVING },
    [KEY_PUSH_DEFAULT] = { higher },
    [KEY_SSH_KEYS] = { items },
    [KEY_SSH_HOSTS] = { items },
    [KEY_SSH_COMMITS] = { higher },
    [KEY_OPEN] = { items },
    [KEY_CLIPBOARD] = { higher },
    [KEY_X11] = { higher },
    [KEY_WAYLAND] = { higher },
    [KEY_BUS] = { higher },
    [KEY_SOUND] = { higher },
};

bool policy_compare_has_rule(enum key key)
{
    return rules[key].gains || rules[key].doubt;
}

/* Notes the entries of `one` that `other` lacks: in one way if it has their name, and else in another. */
static void doubt_side(struct pass *p, enum key key, const struct policy *one, const struct policy *other,
                       const char *if_named, const char *otherwise)
{
    for (size_t i = 0; i < one->keys[key].len; i++) {
        const struct entry *e = &one->keys[key].items[i];
        if (is_overruled(one, key, e) || has(p, other, key, e, is_same))
            continue;

        bool named = policy_keys[key].shape == SHAPE_SINGLE ? other->keys[key].len > 0
                                                            : has(p, other, key, e, has_same_name);
        if (named ? if_named : otherwise)
            pass_gain(p, key, e->origin, "%s %s", named ? if_named : otherwise, pass_spell(p, key, e));
    }
}

static void doubt(struct pass *p, enum key key, unsigned when)
{
    doubt_side(p, key, p->from, p->to, when & ON_CHANGING ? "was" : NULL,
               when & ON_REMOVING ? "removes" : NULL);
    doubt_side(p, key, p->to, p->from, when & ON_CHANGING ? "is now" : NULL,
               when & ON_ADDING ? "adds" : NULL);
}

int policy_compare(const struct policy *first, const struct policy *second, const char *workspace,
                   const char *home, struct comparison *ret, struct error *err)
{
    struct pass passes[] = {
        { first->arena, first, second, workspace, home, &ret->widens },
        { first->arena, second, first, workspace, home, &ret->narrows },
        { first->arena, first, second, workspace, home, &ret->may_widen },
    };

    *ret = (struct comparison){ 0 };
    for (enum key key = 0; key < KEYS; key++) {
        if (rules[key].gains) {
            rules[key].gains(&passes[0], key);
            rules[key].gains(&passes[1], key);
        }
        if (rules[key].doubt || !rules[key].gains)
            doubt(&passes[2], key, rules[key].doubt ? rules[key].doubt : ON_ANY);
    }
    for (size_t i = 0; i < COUNT(passes); i++) {
        if (passes[i].failure == -E2BIG)
            return error_set(err, -E2BIG,
                             "the policies have too many entries to compare. Compare them in parts");
        if (passes[i].failure)
            return error_set(err, passes[i].failure, "cannot compare the policies: %s",
                             strerror(-passes[i].failure));
    }
    return 0;
}
