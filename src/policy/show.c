#include "policy/show.h"

#include "base/escape.h"
#include "base/text.h"
#include "policy/desktop.h"
#include "policy/managed/managed.h"

enum { COMMENT_COLUMN = 40 };

void policy_show_value(const struct key_info *k, const struct entry *e, struct buf *out)
{
    if (k->shape == SHAPE_MAP) {
        escape_yaml(out, e->text);
        buf_add_text(out, ": ");
    }
    if (e->node)
        node_show(e->node, out);
    else
        escape_yaml(out, k->shape == SHAPE_MAP ? e->value : e->text);
}

/* Ends the line that began at `start`. */
static void add_origin(struct origin origin, size_t start, struct buf *out)
{
    char text[ORIGIN_TEXT_MAX];
    size_t width = out->len - start;

    buf_printf(out, "%*s # ", width < COMMENT_COLUMN ? (int)(COMMENT_COLUMN - width) : 1, "");
    escape_display(out, slice_of(origin_text(origin, text)));
    buf_add_text(out, "\n");
}

static bool is_overruled(const struct policy *p, enum key key, size_t i)
{
    const struct entries *all = &p->keys[key];

    if (policy_keys[key].shape == SHAPE_SINGLE)
        return i + 1 < all->len;
    for (size_t k = 0; k < p->overruled.len; k++)
        if (p->overruled.items[k].key == key && p->overruled.items[k].entry.text == all->items[i].text)
            return true;
    if (key == KEY_ALLOW || key == KEY_PUBLISH || key == KEY_HOST_PORTS || key == KEY_SSH_HOSTS)
        return policy_choice(p, KEY_PRESET)->number == NET_NONE;
    for (size_t later = i + 1; policy_keys[key].shape == SHAPE_MAP && later < all->len; later++)
        if (text_is(all->items[later].text, all->items[i].text))
            return true;
    return false;
}

static bool is_presets(enum key key, const struct entry *e)
{
    return key == KEY_ALLOW && net_rule_is_preset(e->rule);
}

/* As comments: read back as the user's own, they would no longer give way to the user's other entries. */
static void show_preset(const struct policy *p, struct buf *out)
{
    bool named = false;

    for (size_t i = 0; i < p->keys[KEY_ALLOW].len; i++) {
        const struct entry *e = &p->keys[KEY_ALLOW].items[i];
        if (!is_presets(KEY_ALLOW, e))
            continue;
        if (!named)
            buf_printf(out, "# The preset %s adds to network.allow:\n", policy_choice(p, KEY_PRESET)->text);
        named = true;

        size_t start = out->len;
        buf_add_text(out, "#   - ");
        policy_show_value(&policy_keys[KEY_ALLOW], e, out);
        add_origin(e->origin, start, out);
    }
}

static void show_key(const struct policy *p, enum key key, const char **section, struct buf *out)
{
    const struct key_info *k = &policy_keys[key];
    bool named = false;

    for (size_t i = 0; i < p->keys[key].len; i++) {
        if (is_overruled(p, key, i) || is_presets(key, &p->keys[key].items[i]))
            continue;
        if (!text_is(*section, k->section))
            buf_printf(out, "%s:\n", k->section);
        *section = k->section;
        if (!named && *k->name && k->shape != SHAPE_SINGLE)
            buf_printf(out, "  %s:\n", k->name);
        named = true;

        const char *risk = desktop_risk(key, &p->keys[key].items[i]);
        if (risk)
            buf_printf(out, "  # Risk: %s.\n", risk);

        size_t start = out->len;
        if (k->shape == SHAPE_SINGLE)
            buf_printf(out, "  %s: ", k->name);
        else
            buf_add_text(out, k->shape == SHAPE_LIST ? "    - " : "    ");
        policy_show_value(k, &p->keys[key].items[i], out);
        add_origin(p->keys[key].items[i].origin, start, out);
    }
}

static void show_entry(const char *indent, const struct key_info *k, const struct entry *e, struct buf *out)
{
    char name[KEY_TEXT_MAX];
    size_t start = out->len;

    buf_printf(out, "%s%s: ", indent, key_text(k, name));
    policy_show_value(k, e, out);
    add_origin(e->origin, start, out);
}

static void show_bound(const struct key_info *k, const struct bound *b, const struct entries *listed,
                       struct buf *out)
{
    char name[KEY_TEXT_MAX];
    size_t start = out->len;

    if (b->origin.file && listed->len == 0) {
        buf_printf(out, "#   %s: []%s%s", key_text(k, name), b->closed_by ? ", because of " : "",
                   b->closed_by ? b->closed_by : "");
        add_origin(b->origin, start, out);
    }
}

/* What it adds or fixes stands among the other entries. */
static void show_ceiling(const struct ceiling *c, struct buf *out)
{
    buf_add_text(out, "# The managed policy in ");
    escape_display(out, slice_of(c->policy.files.items[0]));
    buf_add_text(out, " allows at most:\n");
    for (enum key key = 0; key < KEYS; key++) {
        const struct entries *all = &c->policy.keys[key];
        for (size_t i = 0; managed_keys[key].how >= MANAGED_LOWERS && i < all->len; i++)
            if (!is_presets(key, &all->items[i]))
                show_entry("#   ", &policy_keys[key], &all->items[i], out);
        show_bound(&policy_keys[key], &c->bounds[key], all, out);
    }
    for (enum managed_own_key key = 0; key < OWN_KEYS; key++)
        for (size_t i = 0; i < c->own[key].len; i++)
            show_entry("#   ", &managed_own_keys[key], &c->own[key].items[i], out);
    show_bound(&managed_own_keys[OWN_WORKSPACES], &c->workspaces, &c->own[OWN_WORKSPACES], out);
}

static void show_managed(const struct policy *p, struct buf *out)
{
    for (size_t i = 0; p->managed && i < p->managed->ceilings.len; i++)
        show_ceiling(&p->managed->ceilings.items[i], out);
    buf_add_text(out, p->overruled.len > 0 ? "# The managed policy overrules:\n" : "");
    for (size_t i = 0; i < p->overruled.len; i++)
        show_entry("#   ", &policy_keys[p->overruled.items[i].key], &p->overruled.items[i].entry, out);
}

void policy_show(const struct policy *p, struct buf *out)
{
    const char *section = "";

    buf_add_text(out, "version: 1\n");
    for (enum key key = 0; key < KEYS; key++)
        show_key(p, key, &section, out);
    show_preset(p, out);
    show_managed(p, out);
}

void policy_show_widenings(const struct policy *p, const struct policy *layer, struct buf *out)
{
    for (enum key key = 0; key < KEYS; key++) {
        for (size_t i = 0; i < layer->keys[key].len; i++) {
            const struct entry *e = &layer->keys[key].items[i];
            if (!policy_is_widened_by(p, key, e))
                continue;
            show_entry("  ", &policy_keys[key], e, out);
            if (desktop_risk(key, e))
                buf_printf(out, "    # Risk: %s.\n", desktop_risk(key, e));
        }
    }
}
