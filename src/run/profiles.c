#include "run/profiles.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/agent.h"
#include "policy/shipped.h"

const char *profile_of_command(const struct setting *s, const char *command)
{
    const char *name = path_name(command);
    const struct shipped *shipped = shipped_for_command(name);
    struct error no_memory;
    struct load l;

    if (layers_begin(&s->layers, LAYER_PROFILE, &l, &no_memory) < 0)
        return NULL;

    const char *file = profile_find(s->arena, &l.profile_dirs, name);
    if (file && !shipped_as_file(file))
        return name;
    return shipped ? shipped->name : NULL;
}

static bool is_on_path(struct arena *a, const char *command)
{
    const char *all = getenv("PATH");
    struct slice rest = slice_of(all ? all : ""), dir;

    while (slice_next_field(&rest, ':', &dir)) {
        const char *path = arena_printf(a, "%.*s/%s", SLICE_ARGS(dir), command);
        if (path && dir.len > 0 && access(path, X_OK) == 0)
            return true;
    }
    return false;
}

int profiles_installed(struct arena *a, struct strings *out, struct error *err)
{
    for (const struct shipped *s = shipped_profiles; s->name; s++)
        if (*s->command && is_on_path(a, s->command) && strings_add(a, out, s->command, err) < 0)
            return err->code;
    return 0;
}

int profiles_name_agent(const struct setting *s, const struct strings *names, bool *ret, struct error *err)
{
    struct load l;

    if (layers_begin(&s->layers, LAYER_PROFILE, &l, err) < 0)
        return err->code;
    for (size_t i = 0; i < names->len; i++)
        if (load_profile(&l, names->items[i], err) < 0)
            return err->code;
    *ret = l.policy.keys[KEY_AGENT_COMMAND].len > 0;
    return 0;
}

static bool is_agents(const struct policy *p, const char *command)
{
    const struct entry *e = policy_last(p, KEY_AGENT_COMMAND);

    return e && text_is(e->text, path_name(command));
}

bool profile_agent_is_missing(const struct policy *p, const char *command)
{
    return !strchr(command, '/') && is_agents(p, command) && !is_on_path(p->arena, command);
}

static int set_variables(struct policy *p, const struct entry *switches, struct error *err)
{
    const struct node *env = switches ? ((const struct agent_switches *)switches->detail)->env : NULL;

    for (size_t i = 0; env && i < env->children.len; i++) {
        const struct node *n = &env->children.items[i];
        struct entry e = { n->key, n->text, .origin = { switches->origin.layer, n->file, n->line } };
        if (!policy_variable(p, n->key) && policy_add(p, KEY_SET, e, err) < 0)
            return err->code;
    }
    return 0;
}

/* `rest` is what the user typed. If that starts with the same subcommand as we do, it is dropped. */
static int add_arguments(struct setting *s, const struct entry *switches, struct strings *rest,
                         struct error *err)
{
    if (!switches)
        return 0;

    const struct strings *words = &((const struct agent_switches *)switches->detail)->arguments;
    if (words->len > 0 && rest->len > 0 && words->items[0][0] != '-' &&
        text_is(words->items[0], rest->items[0]))
        *rest = (struct strings){ rest->items + 1, rest->len - 1 };
    for (size_t i = 0; i < words->len; i++) {
        const char *word = words->items[i];
        if (text_starts(word, "~/"))
            word = path_expand(s->arena, word, "/", s->places.home);
        if (strings_add(s->arena, &s->argv, word, err) < 0)
            return err->code;
    }
    return 0;
}

/* After the agent's name, --yolo means what it does before it: the agents that know the word mean the same.
 */
static int take_arguments(struct setting *s, const struct strings *typed, struct strings *ret, bool *yolo,
                          struct error *err)
{
    bool ours = policy_last(&s->policy, KEY_AGENT_YOLO) != NULL;

    for (size_t i = 1; i < typed->len; i++) {
        ours &= !text_is(typed->items[i], "--");
        if (ours && text_is(typed->items[i], "--yolo"))
            *yolo = true;
        else if (strings_add(s->arena, ret, typed->items[i], err) < 0)
            return err->code;
    }
    return 0;
}

int profile_launch(struct setting *s, const struct options *o, struct error *err)
{
    const struct entry *always = policy_last(&s->policy, KEY_AGENT_ALWAYS);
    const struct entry *unasked = policy_last(&s->policy, KEY_AGENT_YOLO);
    bool is_agent = o->argv.len > 0 && is_agents(&s->policy, o->argv.items[0]), yolo = o->yolo;
    struct strings rest = { 0 };

    s->argv = o->argv;
    if (yolo && o->argv.len > 0 && !(is_agent && unasked))
        return error_set(err, -EINVAL,
                         "--yolo: no profile says how to turn off the prompts of %s. Leave it out, or write "
                         "agent.command and agent.yolo in a profile",
                         o->argv.items[0]);
    if (is_agent && take_arguments(s, &o->argv, &rest, &yolo, err) < 0)
        return err->code;
    if (!yolo)
        unasked = NULL;

    /* The first to set a variable wins: the user, then `yolo`, then `always`. */
    if (set_variables(&s->policy, unasked, err) < 0 || set_variables(&s->policy, always, err) < 0)
        return err->code;
    if (!is_agent)
        return 0;
    s->argv = (struct strings){ 0 };
    if (strings_add(s->arena, &s->argv, o->argv.items[0], err) < 0 ||
        add_arguments(s, always, &rest, err) < 0 || add_arguments(s, unasked, &rest, err) < 0)
        return err->code;
    for (size_t i = 0; i < rest.len; i++)
        if (strings_add(s->arena, &s->argv, rest.items[i], err) < 0)
            return err->code;
    return 0;
}
