#include "proto/graphql.h"

#include "proto/graphql_tokens.h"

enum { STEPS_MAX = 16 * GRAPHQL_ROOTS_MAX };

static int parse_selections(struct parser *p, struct definition *d, unsigned depth, struct error *err);

static int parse_selection(struct parser *p, struct definition *d, unsigned depth, struct error *err)
{
    struct selection s = { .spread = graphql_accept(p, TOKEN_SPREAD) };

    if (s.spread && (p->kind != TOKEN_NAME || slice_is(p->text, "on"))) {
        if (graphql_accept_keyword(p, "on") && !graphql_accept(p, TOKEN_NAME))
            return graphql_malformed(p, err);
        return parse_selections(p, d, depth, err);
    }
    if (!graphql_accept_name(p, &s.name) ||
        (!s.spread && graphql_accept(p, ':') && !graphql_accept_name(p, &s.name)))
        return graphql_malformed(p, err);
    s.arguments = p->text;
    if (graphql_skip_group(p, '(', depth, err) < 0)
        return err->code;
    s.arguments.len = (size_t)(p->text.ptr - s.arguments.ptr);
    if (graphql_skip_directives(p, depth, err) < 0 ||
        (!s.spread && graphql_skip_group(p, '{', depth, err) < 0))
        return err->code;

    struct selection *item = LIST_PUSH(p->arena, &d->selections);
    if (!item)
        return error_nomem(err);
    *item = s;
    return 0;
}

/* Directives, and then a selection set. */
static int parse_selections(struct parser *p, struct definition *d, unsigned depth, struct error *err)
{
    if (depth >= GRAPHQL_DEPTH_MAX)
        return graphql_too_deep(err);
    if (graphql_skip_directives(p, depth, err) < 0)
        return err->code;
    if (!graphql_accept(p, '{'))
        return graphql_malformed(p, err);
    do {
        if (d->selections.len == GRAPHQL_ROOTS_MAX)
            return error_set(err, -EBADMSG, "its GraphQL selects more than %d fields at once",
                             GRAPHQL_ROOTS_MAX);
        if (parse_selection(p, d, depth + 1, err) < 0)
            return err->code;
    } while (!graphql_accept(p, '}'));
    return 0;
}

static struct definition *find_fragment(const struct parser *p, struct slice name)
{
    for (size_t i = 0; i < p->definitions.len; i++) {
        struct definition *d = &p->definitions.items[i];
        if (!d->type && slice_equal(d->name, name))
            return d;
    }
    return NULL;
}

static int parse_definition(struct parser *p, struct definition *d, struct error *err)
{
    static const char *const types[] = { "query", "mutation", "subscription" };

    for (size_t i = 0; !d->type && i < COUNT(types); i++)
        if (p->kind == '{' || graphql_accept_keyword(p, types[i]))
            d->type = types[i];
    if (d->type) {
        (void)graphql_accept_name(p, &d->name);
        return graphql_skip_group(p, '(', 0, err) < 0 ? err->code : parse_selections(p, d, 0, err);
    }
    if (!graphql_accept_keyword(p, "fragment") || !graphql_accept_name(p, &d->name) ||
        !graphql_accept_keyword(p, "on") || !graphql_accept(p, TOKEN_NAME))
        return graphql_malformed(p, err);
    if (find_fragment(p, d->name))
        return error_set(err, -EBADMSG, "its GraphQL defines a fragment twice");
    return parse_selections(p, d, 0, err);
}

/* A fragment is followed once for each operation, so a cycle or a doubling chain costs nothing. */
static int collect(struct parser *p, const struct definition *operation, const struct definition *d,
                   struct graphql_roots *roots, struct error *err)
{
    for (size_t i = 0; i < d->selections.len; i++) {
        struct selection s = d->selections.items[i];
        if (roots->len == GRAPHQL_ROOTS_MAX || ++p->steps > STEPS_MAX)
            return error_set(err, -EBADMSG, "its GraphQL has more than %d root fields", GRAPHQL_ROOTS_MAX);
        if (!s.spread) {
            struct graphql_root *root = LIST_PUSH(p->arena, roots);
            if (!root)
                return error_nomem(err);
            *root = (struct graphql_root){ operation->type, operation->name, s.name, s.arguments };
            continue;
        }

        struct definition *fragment = find_fragment(p, s.name);
        if (!fragment)
            return error_set(err, -EBADMSG, "its GraphQL spreads a fragment that it does not define");
        if (fragment->reached_from == operation)
            continue;
        fragment->reached_from = operation;
        if (collect(p, operation, fragment, roots, err) < 0)
            return err->code;
    }
    return 0;
}

int graphql_parse(struct arena *a, struct slice document, struct graphql_roots *roots, struct error *err)
{
    struct parser p = { .arena = a, .document = document, .rest = document };
    size_t before = roots->len;

    for (graphql_advance(&p); p.kind != TOKEN_END;) {
        struct definition d = { .name = SLICE_INIT("") }, *item;
        if (p.definitions.len == GRAPHQL_DEFINITIONS_MAX)
            return error_set(err, -EBADMSG, "its GraphQL has more than %d definitions",
                             GRAPHQL_DEFINITIONS_MAX);
        if (parse_definition(&p, &d, err) < 0)
            return err->code;
        item = LIST_PUSH(a, &p.definitions);
        if (!item)
            return error_nomem(err);
        *item = d;
    }
    for (size_t i = 0; i < p.definitions.len; i++) {
        const struct definition *d = &p.definitions.items[i];
        if (d->type && collect(&p, d, d, roots, err) < 0)
            return err->code;
    }
    return roots->len > before ? 0 : error_set(err, -EBADMSG, "its GraphQL has no operation");
}
