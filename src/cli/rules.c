/* paddock rules [OPTIONS] [reset [NAME]] */
#include "cli/cli.h"

#include "base/escape.h"
#include "base/file.h"
#include "policy/history/history.h"
#include "policy/managed/managed.h"
#include "run/rules.h"

static const char usage[] = "rules [OPTIONS] [reset [NAME]]";

static void show(const struct history *h, struct buf *out)
{
    for (size_t n = 0; n < h->rules.len; n++) {
        AUTO_BUF line = BUF_INIT(MIB);

        buf_printf(&line, "%s: %s ", h->rules.items[n].name, h->rules.items[n].match.text);
        history_describe(h, n, history_now(), &line);
        escape_display(out, buf_slice(&line));
        buf_add_text(out, "\n");
    }
    if (h->rules.len == 0)
        say("the policy here has no `rules`");
}

/* Rules with one cause share their memory. */
static bool would_forget(const struct history *h, const char *name, const struct history_rule *rule)
{
    for (size_t n = 0; name && n < h->rules.len; n++)
        if (text_is(h->rules.items[n].name, name) && text_is(h->rules.items[n].key, rule->key))
            return true;
    return !name;
}

static int reset(struct cli *c, struct history *h, const char *name, struct error *err)
{
    struct nearest nearest = { .word = name };

    for (size_t n = 0; name && n < h->rules.len; n++)
        nearest_offer(&nearest, h->rules.items[n].name);
    if (name && (!nearest.best || !text_is(nearest.best, name)))
        return error_set(err, -ENOENT,
                         "the policy here has no rule \"%s\". See them with: paddock rules. Without a name, "
                         "all is forgotten",
                         name);
    for (size_t n = 0; n < h->rules.len; n++) {
        const struct history_rule *rule = &h->rules.items[n];
        if (rule->origin.layer == LAYER_MANAGED && would_forget(h, name, rule))
            return managed_refuse(&rule->origin, err, "resetting the rule %s", rule->name);
    }
    if (history_reset(h, name, err) < 0)
        return err->code;
    buf_printf(&c->out, "%s%s forgotten what happened in this repository.\n", name ? name : "The rules",
               name ? " has" : " have");
    return 0;
}

int command_rules(struct cli *c, struct error *err)
{
    if (file_exists(AT_FDCWD, INSIDE_SOCKET))
        return error_set(
            err, -EPERM,
            "the rules' memory is kept outside the sandbox. Ask about one thing with: paddock why");
    if (cli_options(c, err) < 0)
        return err->code;

    bool resets = cli_take(c, "reset");
    const char *name = resets ? cli_next(c) : NULL;
    if (cli_end(c, usage, err) < 0 || setting_load(&c->setting, &c->options, err) < 0 ||
        rules_open(&c->setting, true, err) < 0)
        return err->code;
    if (resets)
        return reset(c, c->setting.net.history, name, err);
    show(c->setting.net.history, &c->out);
    return 0;
}
