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
static enum given find_string(const struct graphql_use *use, const char *name, struct slice *ret)
{
    struct slice rest = slice_of(name), part;
    const json_t *value = use->variables;
    char key[GLOB_BYTES_MAX];
    bool is_variable;

    enum given given = slice_next_field(&rest, '.', &part)
                           ? graphql_argument(use->arguments, part, ret, &is_variable)
                           : GIVEN_NOT;
    if (given != GIVEN_PLAINLY || !is_variable)
        return given == GIVEN_PLAINLY && rest.len > 0 ? GIVEN_OTHERWISE : given;
    part = *ret;
    do {
        /* A variable that is left out may have a default, and a list may stand where an object does. */
        bool is_variables = value == use->variables;
        if (!json_is_object(value) || !slice_to_text(part, key, sizeof key))
            return GIVEN_OTHERWISE;
        value = json_object_get(value, key);
        if (!value || json_is_null(value))
            return is_variables && !value ? GIVEN_OTHERWISE : GIVEN_NOT;
    } while (slice_next_field(&rest, '.', &part));
    if (!json_is_string(value))
        return GIVEN_OTHERWISE;
    *ret = slice_of(json_string_value(value));
    return GIVEN_PLAINLY;
}

static bool ids_are_remembered(const struct strings *names, const struct graphql_use *use)
{
    const struct net_request *q = use->request;
    bool any = false;
    struct slice id;

    for (size_t i = 0; i < names->len; i++) {
        enum given given = find_string(use, names->items[i], &id);
        if (given == GIVEN_NOT)
            continue;
        if (given != GIVEN_PLAINLY || !q->is_remembered || !q->is_remembered(q->context, id))
            return false;
        any = true;
    }
    return any || names->len == 0;
}

bool graphql_reach_matches(const struct graphql_reach *reach, const struct graphql_use *use, bool in_doubt)
{
    struct slice value;

    for (size_t i = 0; reach->args && i < reach->args->children.len; i++) {
        const struct node *n = &reach->args->children.items[i];
        enum given given = find_string(use, n->key, &value);
        if (given == GIVEN_PLAINLY ? !glob_matches(n->text, value, GLOB_ANY_CASE)
                                   : given == GIVEN_NOT || !in_doubt)
            return false;
    }
    if (in_doubt)
        return true;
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
