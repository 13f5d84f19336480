/* What a document does beneath its root fields. */
#include "proto/graphql_tokens.h"

enum { STEPS_KEPT_MAX = 4096, NAME_MAX_BYTES = 200, SPREAD_BYTES_MAX = 1024 * 1024 };

/* An operation or a fragment. */
struct body {
    struct slice fragment; /* its name; empty for an operation */
    struct slice set;      /* its selections, with their braces */
};

struct walk {
    struct arena *arena;
    LIST(struct body) bodies;
    size_t spread_bytes; /* fragments that spread each other twice over would take for ever */
    struct strings *steps;
};

enum given graphql_argument(struct slice arguments, struct slice name, struct slice *ret,
                            bool *ret_is_variable)
{
    struct parser p = { .document = arguments, .rest = arguments };
    struct error malformed;
    struct slice key;
    bool found = false;

    graphql_advance(&p);
    if (!graphql_accept(&p, '('))
        return GIVEN_NOT;
    while (!graphql_accept(&p, ')')) {
        if (!graphql_accept_name(&p, &key) || !graphql_accept(&p, ':'))
            return GIVEN_OTHERWISE;

        bool is_variable = graphql_accept(&p, '$'), is_group = p.kind == '[' || p.kind == '{';
        struct slice value = p.text;
        if (is_group ? graphql_skip_group(&p, p.kind, 0, &malformed) < 0
                     : !graphql_accept(&p, TOKEN_NAME) && !graphql_accept(&p, TOKEN_VALUE))
            return GIVEN_OTHERWISE;
        if (!slice_equal(key, name))
            continue;
        if (found || (!is_variable && !(slice_skip(&value, "\"") && slice_cut(&value, '"', ret) &&
                                        value.len == 0 && !slice_has(*ret, '\\'))))
            return GIVEN_OTHERWISE;
        if (is_variable)
            *ret = value;
        *ret_is_variable = is_variable;
        found = true;
    }
    return found ? GIVEN_PLAINLY : GIVEN_NOT;
}

static int too_much(struct error *err)
{
    return error_set(err, -EBADMSG, "its GraphQL selects too much");
}

static int add_step(struct walk *w, struct slice from, char joint, struct slice to, struct error *err)
{
    if (w->steps->len == STEPS_KEPT_MAX || from.len > NAME_MAX_BYTES || to.len > NAME_MAX_BYTES)
        return too_much(err);
    return strings_add(w->arena, w->steps,
                       arena_printf(w->arena, "%.*s%c%.*s", SLICE_ARGS(from), joint, SLICE_ARGS(to)), err);
}

static bool is_wrapper(struct slice name)
{
    return slice_is(name, "nodes") || slice_is(name, "edges") || slice_is(name, "node") ||
           slice_is(name, "pageInfo");
}

/* Where a selection set stands. That of an operation has no parent. */
struct place {
    struct slice parent;
    unsigned depth;
};

static int walk_set(struct walk *w, struct parser *p, struct place at, struct error *err);

static int walk_body(struct walk *w, const struct body *b, struct place at, struct error *err)
{
    struct parser p = { .document = b->set, .rest = b->set };

    graphql_advance(&p);
    return walk_set(w, &p, at, err);
}

/* As if it were written out where it is spread, so that it hides no step. A cycle ends as too deep. */
static int walk_fragment(struct walk *w, struct slice name, struct place at, struct error *err)
{
    for (size_t i = 0; i < w->bodies.len; i++) {
        const struct body *b = &w->bodies.items[i];
        if (!slice_equal(b->fragment, name))
            continue;
        w->spread_bytes += b->set.len + i * name.len;
        return w->spread_bytes > SPREAD_BYTES_MAX ? too_much(err) : walk_body(w, b, at, err);
    }
    return error_set(err, -EBADMSG, "its GraphQL spreads a fragment that it does not define");
}

static int walk_spread(struct walk *w, struct parser *p, struct place at, struct error *err)
{
    bool is_inline = p->kind != TOKEN_NAME || graphql_accept_keyword(p, "on");
    struct slice name = p->text;

    (void)graphql_accept(p, TOKEN_NAME);
    if (graphql_skip_directives(p, at.depth, err) < 0)
        return err->code;
    return is_inline ? walk_set(w, p, at, err) : walk_fragment(w, name, at, err);
}

static int walk_field(struct walk *w, struct parser *p, struct place at, struct error *err)
{
    bool is_root = at.parent.len == 0;
    struct slice alias, name;

    if (!graphql_accept_name(p, &alias))
        return graphql_malformed(p, err);
    name = alias;
    if (graphql_accept(p, ':') && !graphql_accept_name(p, &name))
        return graphql_malformed(p, err);
    if ((name.ptr != alias.ptr && !is_root && add_step(w, alias, ':', name, err) < 0) ||
        graphql_skip_group(p, '(', at.depth, err) < 0 || graphql_skip_directives(p, at.depth, err) < 0)
        return err->code;
    if (p->kind != '{')
        return 0;
    if (!is_root && is_wrapper(name))
        return walk_set(w, p, at, err);
    if (!is_root && add_step(w, at.parent, '.', name, err) < 0)
        return err->code;
    return walk_set(w, p, (struct place){ name, at.depth }, err);
}

static int walk_set(struct walk *w, struct parser *p, struct place at, struct error *err)
{
    if (at.depth++ >= GRAPHQL_DEPTH_MAX)
        return graphql_too_deep(err);
    if (!graphql_accept(p, '{'))
        return graphql_malformed(p, err);
    while (!graphql_accept(p, '}'))
        if ((graphql_accept(p, TOKEN_SPREAD) ? walk_spread : walk_field)(w, p, at, err) < 0)
            return err->code;
    return 0;
}

static int find_body(struct walk *w, struct parser *p, struct error *err)
{
    struct body b = { 0 };

    if (graphql_accept_keyword(p, "fragment") && !graphql_accept_name(p, &b.fragment))
        return graphql_malformed(p, err);
    while (graphql_accept(p, TOKEN_NAME))
        continue;
    if (graphql_skip_group(p, '(', 0, err) < 0 || graphql_skip_directives(p, 0, err) < 0)
        return err->code;
    if (p->kind != '{')
        return graphql_malformed(p, err);
    b.set = p->text;
    if (graphql_skip_group(p, '{', 0, err) < 0)
        return err->code;
    b.set.len = (size_t)(p->text.ptr - b.set.ptr);

    struct body *slot = LIST_PUSH(w->arena, &w->bodies);
    if (!slot)
        return error_nomem(err);
    *slot = b;
    return 0;
}

int graphql_steps(struct arena *a, struct slice document, struct strings *out, struct error *err)
{
    struct parser p = { .document = document, .rest = document };
    struct walk w = { .arena = a, .steps = out };

    for (graphql_advance(&p); p.kind != TOKEN_END;)
        if (find_body(&w, &p, err) < 0)
            return err->code;
    for (size_t i = 0; i < w.bodies.len; i++)
        if (w.bodies.items[i].fragment.len == 0 &&
            walk_body(&w, &w.bodies.items[i], (struct place){ 0 }, err) < 0)
            return err->code;
    return 0;
}
