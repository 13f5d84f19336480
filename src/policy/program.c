#include "policy/program.h"

#include <limits.h>
#include <stdlib.h>

static int check_name(struct slice name, struct error *err)
{
    bool is_path = name.len > 0 && name.ptr[0] == '/';

    if (name.len == 0 || name.len >= PROGRAM_NAME_MAX || slice_has(name, '\n') || slice_has(name, '\0') ||
        slice_has(name, '*') || name.ptr[name.len - 1] == '/' ||
        (!is_path && (slice_has(name, '/') || slice_has(name, ' ') || slice_has(name, ','))))
        return error_set(err, -EINVAL,
                         "`%.*s` is not a program. Write a name like git, or a full path like /usr/bin/git",
                         SLICE_ARGS(name));
    return 0;
}

int program_read_key(struct arena *a, struct net_rule *rule, struct error *err)
{
    const struct node *n = node_child(rule->node, "programs"), *items;

    rule->programs = (struct strings){ 0 };
    if (!n)
        return 0;
    size_t len = n->kind == NODE_EMPTY ? 0 : node_items(n, &items);
    if (len == 0)
        return node_fault(n, err, "\"programs\" names none. Name one, or remove the key to mean all");
    for (size_t i = 0; i < len; i++) {
        if (node_expect_text(&items[i], "programs", err) < 0)
            return err->code;
        if (check_name(slice_of(items[i].text), err) < 0)
            return node_blame(&items[i], err);
        if (strings_add(a, &rule->programs, items[i].text, err) < 0)
            return err->code;
    }
    return 0;
}

int program_check_paths(const struct net_rule *rule, struct error *err)
{
    char real[PATH_MAX];

    for (size_t i = 0; i < rule->programs.len; i++) {
        const char *path = rule->programs.items[i];
        if (*path == '/' && realpath(path, real) && !text_is(path, real))
            return node_fault(rule->node, err, "%s leads to %s. Write that path, or the name `%s`", path,
                              real, strrchr(path, '/') + 1);
    }
    return 0;
}

/* A version may follow a name: python is also python3.11, and python3 is, but python3.1 is not. */
static bool is_called(struct slice name, const char *wanted)
{
    if (!slice_skip(&name, wanted))
        return false;
    if (name.len > 0 && (*wanted == '/' || (ascii_is_digit(wanted[strlen(wanted) - 1]) && *name.ptr != '.')))
        return false;
    for (size_t i = 0; i < name.len; i++)
        if (!ascii_is_digit((char)name.ptr[i]) && name.ptr[i] != '.')
            return false;
    return true;
}

bool program_is_meant(const struct net_rule *rule, const struct program *p)
{
    if (rule->programs.len == 0)
        return true;
    if (!*p->names)
        return rule->deny;
    for (struct slice rest = slice_of(p->names), name; slice_next_field(&rest, '\n', &name);)
        for (size_t i = 0; i < rule->programs.len; i++)
            if (is_called(name, rule->programs.items[i]))
                return true;
    return false;
}

int program_parse(struct slice text, struct program *ret, struct error *err)
{
    char whole[PROGRAM_NAME_MAX];

    if (check_name(text, err) < 0)
        return err->code;
    text_format(whole, sizeof whole, "%.*s", SLICE_ARGS(text));
    *ret = (struct program){ 0 };
    program_add_name(ret, *whole == '/' ? strrchr(whole, '/') + 1 : whole);
    program_add_name(ret, whole);
    return 0;
}

void program_blame(const struct program *p, struct decision *d)
{
    size_t len = strcspn(p->names, "\n");

    len = len < sizeof d->program ? len : sizeof d->program - 1;
    memcpy(d->program, p->names, len);
    d->program[len] = '\0';
}

const char *program_list_text(const struct net_rule *rule, char out[PROGRAMS_TEXT_MAX])
{
    *out = '\0';
    for (size_t i = 0; i < rule->programs.len; i++) {
        size_t used = strlen(out);
        TEXT_JOIN(out + used, PROGRAMS_TEXT_MAX - used, i == 0 ? " for " : ", ", rule->programs.items[i]);
    }
    return out;
}
