/* paddock policy diff [--json] A B */
#include "cli/cli.h"

#include "base/escape.h"
#include "base/path.h"
#include "policy/compare/compare.h"
#include "run/json.h"

static const char usage[] = "policy diff [--json] A B";

enum { SAME, DIFFERENT, TROUBLE }; /* as for diff(1) */

static int load_side(struct cli *c, const char *named, struct policy *ret, struct error *err)
{
    const struct setting *s = &c->setting;
    const char *path = path_expand(c->arena, named, s->workspace.cwd, s->places.home);
    struct net_policy net;
    struct load load;

    if (policy_defaults(c->arena, ret, err) < 0 ||
        layers_begin(&s->layers, LAYER_POLICY_FLAG, &load, err) < 0)
        return err->code;
    load.untrusted = true;
    if (!text_is(named, "/dev/null") && load_file(&load, path, err) < 0)
        return err->code;
    return policy_merge(ret, &load.policy, err) < 0 ? err->code : policy_network(ret, &net, err);
}

static void add_lines(struct cli *c, const char *title, char mark, const struct differences *all)
{
    if (all->len > 0)
        buf_printf(&c->out, "%s%s:\n", c->out.len > 0 ? "\n" : "", title);
    for (size_t i = 0; i < all->len; i++) {
        const struct difference *d = &all->items[i];
        const char *file = d->origin.file, *cwd = c->setting.workspace.cwd;
        char key[KEY_TEXT_MAX];

        buf_printf(&c->out, "%c %s: ", mark, key_text(&policy_keys[d->key], key));
        escape_display(&c->out, slice_of(d->text));
        if (file) {
            buf_add_text(&c->out, "  # ");
            escape_display(
                &c->out,
                slice_of(text_starts(file, cwd) && file[strlen(cwd)] == '/' ? file + strlen(cwd) + 1 : file));
        }
        if (file && d->origin.line > 0)
            buf_printf(&c->out, ":%u", d->origin.line);
        buf_add_text(&c->out, "\n");
    }
}

static void add_array(const char *name, const struct differences *all, struct buf *out)
{
    buf_printf(out, ",\"%s\":[", name);
    for (size_t i = 0; i < all->len; i++) {
        const struct difference *d = &all->items[i];
        char key[KEY_TEXT_MAX];

        buf_printf(out, "%s{\"key\":\"%s\",\"what\":", i > 0 ? "," : "", key_text(&policy_keys[d->key], key));
        json_add_escaped(d->text, out);
        if (d->origin.file) {
            buf_add_text(out, ",\"file\":");
            json_add_escaped(d->origin.file, out);
            buf_printf(out, ",\"line\":%u", d->origin.line);
        }
        buf_add_text(out, "}");
    }
    buf_add_text(out, "]");
}

static int compare(struct cli *c, struct error *err)
{
    const char *names[2] = { NULL };
    struct policy first, second;
    struct comparison found;
    bool json = cli_take(c, "--json");

    for (size_t i = 0; i < COUNT(names); i++) {
        if (!*c->args || text_starts(*c->args, "-"))
            return error_set(err, -EINVAL, "name two policy files. Usage: paddock %s", usage);
        names[i] = cli_next(c);
        json |= cli_take(c, "--json");
    }
    if (cli_end(c, usage, err) < 0 || load_side(c, names[0], &first, err) < 0 ||
        load_side(c, names[1], &second, err) < 0 ||
        policy_compare(&first, &second, c->setting.workspace.root, c->setting.places.real_home, &found, err) <
            0)
        return err->code;

    if (json) {
        buf_add_text(&c->out, "{\"version\":1");
        add_array("widens", &found.widens, &c->out);
        add_array("may_widen", &found.may_widen, &c->out);
        add_array("narrows", &found.narrows, &c->out);
        buf_add_text(&c->out, "}\n");
    } else {
        add_lines(c, "Only the second allows", '+', &found.widens);
        add_lines(c, "The second may allow more", '?', &found.may_widen);
        add_lines(c, "Only the first allows", '-', &found.narrows);
    }
    if (cli_flush(c, err) < 0)
        return err->code;
    return found.widens.len + found.may_widen.len + found.narrows.len > 0 ? DIFFERENT : SAME;
}

int command_policy_diff(struct cli *c, struct error *err)
{
    int status = compare(c, err);

    if (status >= 0)
        return status;
    buf_free(&c->out);
    say("%s", err->text);
    return TROUBLE;
}
