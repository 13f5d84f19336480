#include "policy/request/graphql_reach.h"

#include "policy/request/glob.h"
#include "proto/graphql.h"

int graphql_reach_parse(struct arena *a, const struct node *clause, bool deny, struct graphql_reach *ret,
                        struct error *err)
{
    const struct node *through = node_child(clause, "through"),
                      *remembered = node_child(clause, "remembered");

    *ret = (struct graphql_reach){ node_child(clause, "args"), through != NULL };
    if (deny && (ret->args || through || remembered))
        return node_fault(clause, err, "only an allow rule takes args, through and remembered. Remove them");
    if (ret->args && node_expect_map(ret->args, "args", NULL, err) < 0)
        return err->code;
    for (size_t i = 0; ret->args && i < ret->args->children.len; i++)
        if (node_expect_text(&ret->args->children.items[i], "args", err) < 0)
            return err->code;
    return globs_read(a, through, &ret->through, err) < 0 ? err->code
                                                          : globs_read(a, remembered, &ret->remembered, err);
}

/* `name` is an argument, and then keys within its variable, joined with dots. */
static bool find_string(const struct graphql_use *use, const char *name, struct slice *ret)
{
    struct slice rest = slice_of(name), part;
    const json_t *value = use->variables;
    char key[GLOB_BYTES_MAX];
    bool is_variable;

    if (!slice_next_field(&rest, '.', &part) || !graphql_argument(use->arguments, part, ret, &is_variable))
        return false;
    if (!is_variable)
        return rest.len == 0;
    part = *ret;
    do
        value = slice_to_text(part, key, sizeof key) ? json_object_get(value, key) : NULL;
    while (slice_next_field(&rest, '.', &part));
    if (json_is_string(value))
        *ret = slice_of(json_string_value(value));
    return json_is_string(value);
}

static bool ids_are_remembered(const struct strings *names, const struct graphql_use *use)
{
    const struct net_request *q = use->request;
    bool any = false;
    struct slice id;

    for (size_t i = 0; i < names->len; i++) {
        if (!find_string(use, names->items[i], &id))
            continue;
        if (!q->is_remembered || !q->is_remembered(q->context, id))
            return false;
        any = true;
    }
    return any || names->len == 0;
}

bool graphql_reach_allows(const struct graphql_reach *reach, const struct graphql_use *use)
{
    struct slice value;

    for (size_t i = 0; reach->args && i < reach->args->children.len; i++) {
        const struct node *n = &reach->args->children.items[i];
        if (!find_string(use, n->key, &value) || !glob_matches(n->text, value, GLOB_ANY_CASE))
            return false;
    }
    if (reach->bounded && !use->steps)
        return false;
    for (size_t i = 0; reach->bounded && i < use->steps->len; i++)
        if (!globs_match(&reach->through, slice_of(use->steps->items[i]), GLOB_PLAIN))
            return false;
    return ids_are_remembered(&reach->remembered, use);
}

bool graphql_reach_covers(const struct graphql_reach *wide, const struct graphql_reach *reach)
{
    for (size_t i = 0; i < wide->remembered.len; i++)
        if (wide->remembered.len != reach->remembered.len ||
            !text_is(wide->remembered.items[i], reach->remembered.items[i]))
            return false;
    return (!wide->args || node_same(wide->args, reach->args)) &&
           (!wide->bounded || (reach->bounded && globs_cover(&wide->through, &reach->through, GLOB_PLAIN)));
}
