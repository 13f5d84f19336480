#include "policy/request/route.h"

#include "base/text.h"
#include "policy/request/glob.h"
#include "proto/url.h"

static const char known_methods[] = "* GET HEAD POST PUT PATCH DELETE OPTIONS TRACE QUERY WEBSOCKET GET+BODY "
                                    "PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT SEARCH PURGE";

/* A misspelt method would make a deny rule deny nothing. */
static int check_methods(struct slice methods, struct error *err)
{
    struct slice method, word, words = slice_of(known_methods);
    char text[16];

    while (slice_next_field(&methods, '|', &method)) {
        if (slice_to_text(method, text, sizeof text) && text_among(text, known_methods))
            continue;
        while (slice_to_text(method, text, sizeof text) && slice_next_field(&words, ' ', &word))
            if (slice_is_nocase(word, text))
                return error_set(err, -EINVAL, "write the method as %.*s", SLICE_ARGS(word));
        return error_set(err, -EINVAL, "\"%.*s\" is not a method. Use one of: %s", SLICE_ARGS(method),
                         known_methods);
    }
    return 0;
}

int route_parse_path(struct arena *a, struct slice text, struct decoded_path *ret, struct error *err)
{
    const char *ambiguity = url_path_ambiguity(text);

    if (text.len == 0 || text.ptr[0] != '/')
        return error_set(err, -EINVAL,
                         "a path starts with a slash, and has no host. For any path, write /**");
    if (ambiguity)
        return error_set(err, -EINVAL, "the path has %s, which servers read in different ways", ambiguity);
    if (slice_has(text, '{') || slice_has(text, '?'))
        return error_set(err, -EINVAL, "the only wildcards in a path are * and **. Write { as %%7B");
    if (glob_matches("*%2A*", text, GLOB_FLAT | GLOB_ANY_CASE))
        return error_set(err, -EINVAL, "a path cannot ask for a star itself. Write * for %%2A");
    return decode_path(a, text, ret, err);
}

static int parse_query(struct arena *a, struct slice text, struct route *route, struct error *err)
{
    bool ambiguous;

    if (decode_query(a, text, &route->query, &ambiguous, err) < 0)
        return err->code;
    if (ambiguous)
        return error_set(err, -EINVAL, "in a query, write ; as %%3B, # as %%23 and %% as %%25");
    if (route->query.len > 0 && slice_is(route->query.items[route->query.len - 1].name, "*") &&
        route->query.items[route->query.len - 1].value.len == 0) {
        route->allows_other_parameters = true;
        route->query.len--;
    }
    for (size_t i = 0; i < route->query.len; i++) {
        struct parameter p = route->query.items[i];
        if (slice_has(p.name, '*') || slice_has(p.name, 0) || slice_has(p.value, 0))
            return error_set(err, -EINVAL,
                             "a parameter's name takes no wildcard. End with &* to allow other parameters");
    }
    return 0;
}

int route_parse(struct arena *a, const char *text, struct route *ret, struct error *err)
{
    struct slice rest = slice_trim(slice_of(text)), path, query;

    *ret = (struct route){ .text = text };
    if (!slice_cut(&rest, ' ', &ret->methods) || slice_has(slice_trim(rest), ' '))
        return error_set(err, -EINVAL, "\"%.200s\": write a method and a path, such as GET /**", text);
    url_split(slice_trim(rest), &path, &query);
    ret->has_query = slice_has(rest, '?');
    if (check_methods(ret->methods, err) < 0 || route_parse_path(a, path, &ret->path, err) < 0 ||
        parse_query(a, query, ret, err) < 0)
        return error_wrap(err, "\"%.200s\"", text);
    return 0;
}

/* An upgrade, and a GET with a body, can send as much as a POST can, so they go by names of their own. */
static struct slice method_for_rules(const struct reading *r)
{
    if (r->method_is_overridden)
        return slice_of("*");
    if (r->request->websocket)
        return slice_of("WEBSOCKET");
    if (r->request->extent != BODY_NONE && (slice_is(r->method, "GET") || slice_is(r->method, "HEAD")))
        return slice_of("GET+BODY");
    return r->method;
}

static bool lists_method(const struct route *route, struct slice wanted, unsigned flags)
{
    struct slice rest = route->methods, method;
    char text[16];

    while (slice_next_field(&rest, '|', &method))
        if (slice_to_text(method, text, sizeof text) &&
            (glob_matches(text, wanted, flags) ||
             (text_is(text, "GET") && glob_matches("HEAD", wanted, flags))))
            return true;
    return false;
}

/* npm asks for a scoped package as @scope%2Fname, and registries take that for @scope/name. */
static bool is_scoped_package(const struct decoded_path *path)
{
    size_t segment = 0, encoded = 0;

    for (size_t i = 0; path->whole[i]; i++) {
        if (path->whole[i] == '/')
            segment = i + 1;
        else if (path->divided[i] == '/' && (path->whole[segment] != '@' || ++encoded > 1))
            return false;
    }
    return true;
}

bool route_path_allows(const struct decoded_path *glob, const struct reading *r)
{
    if (text_is(glob->whole, "/**"))
        return true;
    return !r->path_ambiguity && glob_matches(glob->divided, slice_of(r->path.divided), GLOB_PLAIN) &&
           (glob_matches(glob->whole, slice_of(r->path.whole), GLOB_PLAIN) ||
            (text_is(glob->whole, glob->divided) && is_scoped_package(&r->path)));
}

/* Many servers ignore case, and a final slash. */
static bool resembles(const char *glob, const char *path)
{
    char trimmed[GLOB_BYTES_MAX + 1];
    struct slice text = slice_of(path);

    text_format(trimmed, sizeof trimmed, "%.*s", (int)(strlen(glob) - text_ends(glob, "/")), glob);
    text.len -= text_ends(path, "/");
    return glob_matches(glob, slice_of(path), GLOB_ANY_CASE) || glob_matches(trimmed, text, GLOB_ANY_CASE);
}

bool route_path_denies(const struct decoded_path *glob, const struct reading *r)
{
    return r->path_ambiguity || resembles(glob->divided, r->path.divided) ||
           resembles(glob->whole, r->path.whole);
}

/* The names and values of a rule are C strings as well. */
static const char *as_text(struct slice s)
{
    return (const char *)s.ptr;
}

static bool allows_parameter(const struct route *route, struct parameter sent)
{
    bool named = false;

    for (size_t i = 0; i < route->query.len; i++) {
        struct parameter rule = route->query.items[i];
        if (slice_is(sent.name, as_text(rule.name)) &&
            glob_matches(as_text(rule.value), sent.value, GLOB_FLAT))
            return true;
        named |= json_body_key_is_like(sent.name, as_text(rule.name));
    }
    return !named && route->allows_other_parameters;
}

static bool is_sent(const struct reading *r, const char *name)
{
    for (size_t i = 0; i < r->query.len; i++)
        if (slice_is(r->query.items[i].name, name))
            return true;
    return false;
}

/* A parameter that is left out counts as empty. */
static bool allows_query(const struct route *route, const struct reading *r)
{
    for (size_t i = 0; i < r->query.len; i++)
        if (!allows_parameter(route, r->query.items[i]))
            return false;
    for (size_t i = 0; i < route->query.len; i++) {
        struct parameter absent = { route->query.items[i].name, SLICE_INIT("") };
        if (!is_sent(r, as_text(absent.name)) && !allows_parameter(route, absent))
            return false;
    }
    return !r->query_is_ambiguous;
}

static bool has_parameter(const struct reading *r, struct parameter rule)
{
    for (size_t i = 0; i < r->query.len; i++)
        if (json_body_key_is_like(r->query.items[i].name, as_text(rule.name)) &&
            glob_matches(as_text(rule.value), r->query.items[i].value, GLOB_FLAT | GLOB_ANY_CASE))
            return true;
    return false;
}

static bool denies_query(const struct route *route, const struct reading *r)
{
    for (size_t i = 0; i < route->query.len && !r->query_is_ambiguous; i++)
        if (!has_parameter(r, route->query.items[i]))
            return false;
    return true;
}

bool route_allows(const struct route *route, const struct reading *r)
{
    return lists_method(route, method_for_rules(r), GLOB_FLAT) && route_path_allows(&route->path, r) &&
           (!route->has_query || allows_query(route, r));
}

bool route_denies(const struct route *route, const struct reading *r)
{
    return (r->method_is_overridden || lists_method(route, r->method, GLOB_FLAT | GLOB_ANY_CASE) ||
            lists_method(route, method_for_rules(r), GLOB_FLAT)) &&
           route_path_denies(&route->path, r) && denies_query(route, r);
}

static bool covers_path(const struct decoded_path *wide, const struct decoded_path *path, bool deny)
{
    if (text_is(wide->whole, path->whole) || text_is(wide->whole, "/**"))
        return true;

    /* These match more than their spelling says. */
    if (text_is(path->whole, "/**") || (deny && text_ends(path->whole, "/")) ||
        !text_is(wide->whole, wide->divided) || !text_is(path->whole, path->divided))
        return false;
    return glob_covers(wide->whole, path->whole, GLOB_PLAIN) && (!deny || text_ends(wide->whole, "/**"));
}

bool route_covers(const struct route *wide, const struct route *route, bool deny)
{
    struct slice rest = route->methods, method;

    while (slice_next_field(&rest, '|', &method))
        if (!lists_method(wide, method, GLOB_FLAT))
            return false;
    return covers_path(&wide->path, &route->path, deny) &&
           (!wide->has_query ||
            (route->has_query && text_is(strchr(wide->text, '?'), strchr(route->text, '?'))));
}

void route_describe(const struct reading *r, struct buf *out)
{
    if (r->path_ambiguity)
        buf_printf(out, "a path with %s, which servers read in different ways,", r->path_ambiguity);
    else if (r->method_is_overridden)
        buf_add_text(out, "a request that overrides its own method");
    else if (r->request->websocket)
        buf_add_text(out, "this WebSocket");
    else
        buf_add_text(out, slice_is(method_for_rules(r), "GET+BODY") ? "a GET with a body" : "this request");
}

void route_suggest(const struct reading *r, struct buf *out)
{
    char method[16];
    bool known =
        slice_to_text(method_for_rules(r), method, sizeof method) && text_among(method, known_methods);

    buf_printf(out, "%s ", known ? method : "*");
    route_suggest_path(r, out);
}

void route_suggest_path(const struct reading *r, struct buf *out)
{
    if (r->path_ambiguity)
        buf_add_text(out, "/**");
    for (size_t i = 0; !r->path_ambiguity && r->path.whole[i]; i++)
        url_encode(slice_from(r->path.divided + i, 1), r->path.whole[i] == '/' ? "/" : "*@:+,=!$&()", out);
}
