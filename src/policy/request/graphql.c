/* Rules for GraphQL over HTTP: graphql: {path, operations, names, fields, persisted, ...}. */
#include "policy/request/protocol.h"

#include "base/text.h"
#include "policy/request/graphql_reach.h"
#include "proto/graphql.h"

/* Where clients put the id of a query that the server has stored, besides extensions.persistedQuery. */
static const char *const id_keys[] = { "documentId", "doc_id", "queryId", "id" };
static const char request_keys[] = "query operationName variables extensions documentId doc_id queryId id";

/* A list that is left out matches everything, and an empty one nothing. */
struct filter {
    bool given;
    struct strings globs;
};

struct terms {
    struct filter operations, names, fields;
    struct strings persisted;
    struct graphql_reach reach;
};

static int read_filter(struct arena *a, const struct node *n, struct filter *ret, struct error *err)
{
    ret->given = n != NULL;
    return globs_read(a, n, &ret->globs, err);
}

static int read_persisted(struct arena *a, const struct node *n, struct terms *t, struct error *err)
{
    struct error not_a_flag;
    bool all = false;

    if (node_to_bool(n, &all, &not_a_flag) < 0)
        return globs_read(a, n, &t->persisted, err);
    return all ? strings_add(a, &t->persisted, "*", err) : 0;
}

static int parse(struct arena *a, const struct node *n, struct clause *c, struct error *err)
{
    const struct node *operations = node_child(n, "operations"), *persisted = node_child(n, "persisted");
    struct terms *t = arena_alloc(a, sizeof *t);

    c->terms = t;
    if (!t)
        return error_nomem(err);
    if (read_filter(a, operations, &t->operations, err) < 0 ||
        read_filter(a, node_child(n, "names"), &t->names, err) < 0 ||
        read_filter(a, node_child(n, "fields"), &t->fields, err) < 0 ||
        read_persisted(a, persisted, t, err) < 0 || graphql_reach_parse(a, n, c->deny, &t->reach, err) < 0)
        return err->code;
    for (size_t i = 0; i < t->operations.globs.len; i++)
        if (!text_among(t->operations.globs.items[i], "query mutation subscription"))
            return node_fault(operations, err, "operations: write query, mutation or subscription");
    if (c->deny && persisted)
        return node_fault(persisted, err, "a deny rule always denies persisted queries. Remove the key");
    if (!c->deny && !operations && !t->fields.given && !persisted)
        return node_fault(n, err, "graphql: say what is allowed, such as \"operations: [query]\"");

    /* `persisted` alone allows no other query. */
    t->operations.given |= !c->deny && !t->fields.given;
    return 0;
}

/* A GET with no query fetches a page, such as a console. */
static bool concerns(const struct reading *r, bool deny)
{
    (void)deny;
    return !reading_is_plain_get(r) || r->query.len > 0;
}

static int read_document(struct reading *r, struct slice document, const json_t *variables, struct acts *out,
                         struct error *err)
{
    struct strings *steps = arena_alloc(r->arena, sizeof *steps);
    struct graphql_roots roots = { 0 };
    struct error untold;

    if (!steps)
        return error_nomem(err);
    if (graphql_parse(r->arena, document, &roots, err) < 0)
        return err->code;
    if (graphql_steps(r->arena, document, steps, &untold) < 0)
        steps = NULL;
    if (out->len + roots.len > GRAPHQL_ROOTS_MAX)
        return error_set(err, -EBADMSG, "its batch has more than %d root fields", GRAPHQL_ROOTS_MAX);
    for (size_t i = 0; i < roots.len; i++) {
        struct graphql_root root = roots.items[i];
        struct graphql_use *use = arena_alloc(r->arena, sizeof *use);
        if (!use)
            return error_nomem(err);
        *use = (struct graphql_use){ r->request, root.arguments, variables, steps };
        if (acts_add(r->arena, out, (struct act){ root.type, root.operation, root.field, .detail = use },
                     err) < 0)
            return err->code;
    }
    return 0;
}

static int add_persisted(struct reading *r, const json_t *id, struct acts *out, struct error *err)
{
    const char *copy = arena_copy(r->arena, slice_of(json_is_string(id) ? json_string_value(id) : ""));

    return copy ? acts_add(r->arena, out, (struct act){ "persisted", .object = slice_of(copy) }, err)
                : error_nomem(err);
}

/* An id counts even beside a document, since a server may prefer what it has stored. */
static int read_ids(struct reading *r, const json_t *item, struct acts *out, struct error *err)
{
    const json_t *extensions = json_object_get(item, "extensions");
    const json_t *stored = json_object_get(extensions, "persistedQuery");

    if ((extensions && !json_is_object(extensions) && !json_is_null(extensions)) ||
        json_body_has_lookalike(extensions, "persistedQuery") ||
        json_body_has_lookalike(stored, "sha256Hash"))
        return error_set(err, -EBADMSG, "its GraphQL extensions are malformed");
    if (stored && add_persisted(r, json_object_get(stored, "sha256Hash"), out, err) < 0)
        return err->code;
    for (size_t i = 0; i < COUNT(id_keys); i++) {
        const json_t *id = json_object_get(item, id_keys[i]);
        if (id && !json_is_null(id) && add_persisted(r, id, out, err) < 0)
            return err->code;
    }
    return 0;
}

static int read_item(struct reading *r, const json_t *item, struct acts *out, struct error *err)
{
    const json_t *query = json_object_get(item, "query");
    size_t before = out->len;

    if (!json_body_has_only(item, request_keys))
        return error_set(err, -EBADMSG, "it has a key that GraphQL requests do not have");
    if (read_ids(r, item, out, err) < 0)
        return err->code;
    if (json_is_string(query)) {
        const char *document = arena_copy(r->arena, slice_of(json_string_value(query)));
        const json_t *variables =
            json_object_get(item, "variables"); /* of a GET, a string that will not last */
        return document ? read_document(r, slice_of(document), json_is_object(variables) ? variables : NULL,
                                        out, err)
                        : error_nomem(err);
    }
    if (out->len == before || (query && !json_is_null(query)))
        return error_set(err, -EBADMSG, "it has no GraphQL query");
    return 0;
}

static bool is_request_key(struct slice name)
{
    struct slice keys = slice_of(request_keys), key;
    char text[sizeof request_keys];

    while (slice_next_field(&keys, ' ', &key))
        if (slice_to_text(key, text, sizeof text) && json_body_key_is_like(name, text))
            return true;
    return false;
}

/* The parameters become the object that a POST would have sent. */
static int read_get(struct reading *r, struct acts *out, struct error *err)
{
    json_auto_t *item = json_object();

    for (size_t i = 0; i < r->query.len; i++) {
        struct parameter p = r->query.items[i];
        const char *name = (const char *)p.name.ptr;
        json_t *value = NULL;
        if (!is_request_key(p.name))
            continue;
        if (json_object_get(item, name) || slice_has(p.name, 0) || slice_has(p.value, 0))
            return error_set(err, -EBADMSG, "it gives a GraphQL parameter twice, or with a NUL");
        if (!text_is(name, "extensions"))
            value = json_string((const char *)p.value.ptr);
        else if (json_body_parse(p.value, &value, err) < 0)
            return err->code;
        if (json_object_set_new(item, name, value) < 0)
            return error_set(err, -EBADMSG, "its query is not UTF-8");
    }
    return read_item(r, item, out, err);
}

static int read_post(struct reading *r, struct acts *out, struct error *err)
{
    for (size_t i = 0; i < r->query.len; i++)
        if (is_request_key(r->query.items[i].name))
            return error_set(err, -EBADMSG, "it has GraphQL parameters both in its URL and in its body");
    if (json_body_type_is(r->request->head, "application/graphql"))
        return reading_check_body(r, "application/graphql", err) < 0
                   ? err->code
                   : read_document(r, r->request->body, NULL, out, err);

    if (reading_check_body(r, "application/json", err) < 0 || reading_json(r, err) < 0)
        return err->code;
    for (size_t i = 0; i < json_body_batch_size(r->json); i++)
        if (read_item(r, json_body_batch_item(r->json, i), out, err) < 0)
            return err->code;
    return out->len > 0 ? 0 : error_set(err, -EBADMSG, "its batch is empty");
}

static int read_acts(struct reading *r, struct acts *out, struct error *err)
{
    if (reading_check_plain(r, err) < 0)
        return err->code;
    if (reading_is_plain_get(r))
        return read_get(r, out, err);
    if (!slice_is(r->method, "POST"))
        return error_set(err, -EBADMSG, "it is neither a POST nor a GET without a body");
    return read_post(r, out, err);
}

static bool passes(const struct filter *f, struct slice text, bool deny)
{
    return !f->given || globs_match(&f->globs, text, deny ? GLOB_ANY_CASE : GLOB_PLAIN);
}

static bool is_persisted(const struct act *act)
{
    return text_is(act->verb, "persisted");
}

static bool matches(const struct clause *c, const struct act *act)
{
    const struct terms *t = c->terms;

    if (is_persisted(act))
        return c->deny || globs_match(&t->persisted, act->object, GLOB_FLAT);

    /* Clients add __typename of their own accord. */
    return passes(&t->operations, slice_of(act->verb), c->deny) && passes(&t->names, act->name, c->deny) &&
           (passes(&t->fields, act->object, c->deny) || (!c->deny && slice_is(act->object, "__typename"))) &&
           graphql_reach_matches(&t->reach, act->detail, c->deny);
}

static bool filter_covers(const struct filter *wide, const struct filter *f)
{
    return !wide->given || (f->given && globs_cover(&wide->globs, &f->globs, GLOB_PLAIN));
}

static bool covers(const struct clause *wide, const struct clause *c)
{
    const struct terms *w = wide->terms, *t = c->terms;

    return filter_covers(&w->operations, &t->operations) && filter_covers(&w->names, &t->names) &&
           filter_covers(&w->fields, &t->fields) && globs_cover(&w->persisted, &t->persisted, GLOB_FLAT) &&
           graphql_reach_covers(&w->reach, &t->reach);
}

static void describe(const struct act *act, struct buf *out)
{
    if (is_persisted(act))
        buf_add_text(out, "a persisted GraphQL query");
    else
        buf_printf(out, "the GraphQL %s of %.*s", act->verb, SLICE_ARGS(act->object));
}

static struct slice pick_operation(const struct act *act)
{
    return slice_of(is_persisted(act) ? "" : act->verb);
}

static struct slice pick_field(const struct act *act)
{
    return is_persisted(act) ? slice_of("") : act->object;
}

static struct slice pick_persisted(const struct act *act)
{
    return slice_of(is_persisted(act) ? "*" : "");
}

static void suggest(const struct acts *acts, struct buf *out)
{
    acts_suggest(acts, "operations", pick_operation, out);
    acts_suggest(acts, "fields", pick_field, out);
    acts_suggest(acts, "persisted", pick_persisted, out);
}

const struct protocol protocol_graphql = {
    .key = "graphql",
    .title = "GraphQL",
    .dialect = DIALECT_GRAPHQL,
    .keys = syntax_graphql,
    .usual_paths = "/graphql /graphql/ /api/graphql /v1/graphql",
    .markers = "query extensions documentId doc_id queryId",
    .parse = parse,
    .concerns = concerns,
    .read = read_acts,
    .matches = matches,
    .covers = covers,
    .describe = describe,
    .suggest = suggest,
};
