#include "policy/show.h"

#include "base/escape.h"
#include "base/text.h"
#include "policy/desktop.h"

enum { COMMENT_COLUMN = 40 };

static void add_value(enum key key, const struct entry *e, struct buf *out)
{
    if (policy_keys[key].shape == SHAPE_MAP) {
        escape_yaml(out, e->text);
        buf_add_text(out, ": ");
    }
    if (e->node)
        node_show(e->node, out);
    else
        escape_yaml(out, policy_keys[key].shape == SHAPE_MAP ? e->value : e->text);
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
        add_value(KEY_ALLOW, e, out);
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
        add_value(key, &p->keys[key].items[i], out);
        add_origin(p->keys[key].items[i].origin, start, out);
    }
}

void policy_show(const struct policy *p, struct buf *out)
{
    const char *section = "";

    buf_add_text(out, "version: 1\n");
    for (enum key key = 0; key < KEYS; key++)
        show_key(p, key, &section, out);
    show_preset(p, out);
}

void policy_show_widenings(const struct policy *p, const struct policy *layer, struct buf *out)
{
    for (enum key key = 0; key < KEYS; key++) {
        for (size_t i = 0; i < layer->keys[key].len; i++) {
            const struct entry *e = &layer->keys[key].items[i];
            size_t start = out->len;
            if (!policy_is_widened_by(p, key, e))
                continue;
            buf_printf(out, "  %s%s%s: ", policy_keys[key].section, *policy_keys[key].name ? "." : "",
                       policy_keys[key].name);
            add_value(key, e, out);
            add_origin(e->origin, start, out);
            if (desktop_risk(key, e))
                buf_printf(out, "    # Risk: %s.\n", desktop_risk(key, e));
        }
    }
}
