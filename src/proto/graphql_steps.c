/* What a document does beneath its root fields. */
#include "proto/graphql_tokens.h"

enum { STEPS_KEPT_MAX = 4096, NAME_MAX_BYTES = 200 };

bool graphql_argument(struct slice arguments, struct slice name, struct slice *ret, bool *ret_is_variable)
{
    struct parser p = { .document = arguments, .rest = arguments };
    struct error malformed;
    struct slice key;
    bool found = false;

    graphql_advance(&p);
    if (!graphql_accept(&p, '('))
        return false;
    while (!graphql_accept(&p, ')')) {
        if (!graphql_accept_name(&p, &key) || !graphql_accept(&p, ':'))
            return false;

        bool is_variable = graphql_accept(&p, '$'), is_group = p.kind == '[' || p.kind == '{';
        struct slice value = p.text;
        if (is_group ? graphql_skip_group(&p, p.kind, 0, &malformed) < 0
                     : !graphql_accept(&p, TOKEN_NAME) && !graphql_accept(&p, TOKEN_VALUE))
            return false;
        if (key.len != name.len || !slice_contains(key, name))
            continue;
        if (found || (!is_variable && !(slice_skip(&value, "\"") && slice_cut(&value, '"', ret) &&
                                        value.len == 0 && !slice_has(*ret, '\\'))))
            return false;
        if (is_variable)
            *ret = value;
        *ret_is_variable = is_variable;
        found = true;
    }
    return found;
}

static int add_step(struct parser *p, struct slice from, char joint, struct slice to, struct strings *out,
                    struct error *err)
{
    if (out->len == STEPS_KEPT_MAX || from.len > NAME_MAX_BYTES || to.len > NAME_MAX_BYTES)
        return error_set(err, -EBADMSG, "its GraphQL selects too much");
    return strings_add(p->arena, out,
                       arena_printf(p->arena, "%.*s%c%.*s", SLICE_ARGS(from), joint, SLICE_ARGS(to)), err);
}

static bool is_wrapper(struct slice name)
{
    return slice_is(name, "nodes") || slice_is(name, "edges") || slice_is(name, "node") ||
           slice_is(name, "pageInfo");
}

/* Where a selection set stands. A fragment's has no parent: the step is its spread. */
struct place {
    struct slice parent;
    bool is_root;
    unsigned depth;
};

static int walk_set(struct parser *p, struct place at, struct strings *out, struct error *err);

static int walk_spread(struct parser *p, struct place at, struct strings *out, struct error *err)
{
    bool is_inline = p->kind != TOKEN_NAME || graphql_accept_keyword(p, "on");

    (void)graphql_accept(p, TOKEN_NAME);
    if (graphql_skip_directives(p, at.depth, err) < 0)
        return err->code;
    if (is_inline)
        return walk_set(p, at, out, err);
    return at.parent.len > 0 ? add_step(p, at.parent, '.', slice_of("@"), out, err) : 0;
}

static int walk_field(struct parser *p, struct place at, struct strings *out, struct error *err)
{
    struct slice alias, name;

    if (!graphql_accept_name(p, &alias))
        return graphql_malformed(p, err);
    name = alias;
    if (graphql_accept(p, ':') && !graphql_accept_name(p, &name))
        return graphql_malformed(p, err);
    if ((name.ptr != alias.ptr && !at.is_root && add_step(p, alias, ':', name, out, err) < 0) ||
        graphql_skip_group(p, '(', at.depth, err) < 0 || graphql_skip_directives(p, at.depth, err) < 0)
        return err->code;
    if (p->kind != '{')
        return 0;
    if (at.parent.len > 0 && is_wrapper(name))
        return walk_set(p, at, out, err);
    if (at.parent.len > 0 && add_step(p, at.parent, '.', name, out, err) < 0)
        return err->code;
    return walk_set(p, (struct place){ name, false, at.depth }, out, err);
}

static int walk_set(struct parser *p, struct place at, struct strings *out, struct error *err)
{
    if (at.depth++ >= GRAPHQL_DEPTH_MAX)
        return graphql_too_deep(err);
    if (!graphql_accept(p, '{'))
        return graphql_malformed(p, err);
    while (!graphql_accept(p, '}'))
        if ((graphql_accept(p, TOKEN_SPREAD) ? walk_spread : walk_field)(p, at, out, err) < 0)
            return err->code;
    return 0;
}

int graphql_steps(struct arena *a, struct slice document, struct strings *out, struct error *err)
{
    struct parser p = { .arena = a, .document = document, .rest = document };

    for (graphql_advance(&p); p.kind != TOKEN_END;) {
        struct place top = { .is_root = !slice_is(p.text, "fragment") };

        while (graphql_accept(&p, TOKEN_NAME))
            continue;
        if (graphql_skip_group(&p, '(', 0, err) < 0 || graphql_skip_directives(&p, 0, err) < 0 ||
            walk_set(&p, top, out, err) < 0)
            return err->code;
    }
    return 0;
}
