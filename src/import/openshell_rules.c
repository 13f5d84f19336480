/* The `access`, `rules` and `deny_rules` of an OpenShell endpoint. */
#include "import/openshell.h"

static const char other_wildcards[] = "?[{\\";

static bool is_any_path(const char *glob)
{
    return !glob || !*glob || text_among(glob, "** /**");
}

const char *openshell_wide_path(struct translation *t, const char *glob)
{
    const char *path = "";

    if (is_any_path(glob) || *glob != '/')
        return "/**";
    for (const char *c = glob; *c && strlen(path) < KIB;) {
        size_t plain = strcspn(c, "*?[{\\");

        path = make_text(t, "%s%.*s%s", path, (int)plain, c, c[plain] ? "**" : "");
        c += plain;
        if (*c != '*')
            break;
        c += strspn(c, "*");
    }
    return path;
}

/* There, "**" between slashes stands for at least one segment. NULL if paddock has no such glob. */
static const char *narrow_path(struct translation *t, const char *glob)
{
    const char *path = "", *stars;

    if (is_any_path(glob))
        return "/**";
    if (strpbrk(glob, other_wildcards) || strlen(glob) > KIB)
        return NULL;
    for (stars = glob; (stars = strstr(stars, "**")); stars++)
        if (stars == glob || stars[-1] != '/' || (stars[2] && stars[2] != '/'))
            return NULL;
    for (; (stars = strstr(glob, "/**")); glob = stars + strlen("/**"))
        path = make_text(t, "%s%.*s/*/**", path, (int)(stars - glob), glob);
    return make_text(t, "%s%s", path, glob);
}

static const char *method_of(struct translation *t, const struct node *matcher)
{
    const char *written = get_text(t, matcher, "method");
    char method[32];

    text_format(method, sizeof method, "%s", written ? written : "");
    for (char *c = method; *c; c++)
        *c = (char)(*c >= 'a' && *c <= 'z' ? *c - 'a' + 'A' : *c);
    return make_text(t, "%s", method);
}

static bool is_plain(const char *text)
{
    for (const char *c = text; *c; c++)
        if (!ascii_is_alnum(*c) && !strchr("-_.", *c))
            return false;
    return *text != '\0';
}

/* Only plain values: here a wildcard would also match a parameter that is left out. NULL for any other. */
static const char *query_of(struct translation *t, const struct node *matcher)
{
    const char *query = "";

    EACH_PAIR (parameter, get_map(t, matcher, "query")) {
        const struct node *values = parameter->kind == NODE_MAP ? get_node(parameter, "any") : parameter;

        if (!next_item(values, NULL, false) || (values != parameter && parameter->children.len > 1))
            return NULL;
        EACH_ITEM (value, values) {
            if (!is_plain(parameter->key) || !is_plain(text_of(t, value)) || strlen(query) > KIB)
                return NULL;
            query = make_text(t, "%s%s=%s&", query, parameter->key, value->text);
        }
    }
    return *query ? make_text(t, "?%s*", query) : "";
}

/* Whether the endpoint's own `path` takes in all that the rule's matches. */
static bool is_within(const char *path, const char *outer)
{
    return is_any_path(outer) || (path && text_is(path, outer)) ||
           (path && text_ends(outer, "/**") && strncmp(path, outer, strlen(outer) - strlen("**")) == 0);
}

static bool allow_rest(struct translation *t, const struct node *endpoint, const struct node *matcher,
                       struct requests *out)
{
    const char *glob = get_text(t, matcher, "path"), *outer = get_text(t, endpoint, "path");
    const char *query = query_of(t, matcher), *method = method_of(t, matcher);

    if (!account_for(t, matcher, "method path query", NULL) || !glob || !*glob || !query ||
        (!is_plain(method) && !text_is(method, "*")))
        return false;
    glob = is_any_path(glob) ? outer : glob;

    const char *path = is_within(glob, outer) ? narrow_path(t, glob) : NULL;
    if (path)
        add_text(t, &out->routes, make_text(t, "%s %s%s", method, path, query));
    return path != NULL;
}

/* Appends ", KEY: [...]" if there are patterns. False, and appends nothing, if paddock cannot match one. */
static bool add_patterns(struct translation *t, const char **clause, const char *key, const struct node *list)
{
    struct strings patterns = { 0 };

    EACH_ITEM (n, list) {
        if (n->kind != NODE_TEXT || strpbrk(n->text, other_wildcards))
            return false;
        add_text(t, &patterns, n->text);
    }
    if (patterns.len > 0)
        *clause = make_text(t, "%s, %s: %s", *clause, key, as_yaml_list(t, &patterns));
    return true;
}

static const char *operations_of(struct translation *t, const struct node *matcher)
{
    const char *type = get_choice(t, matcher, "operation_type", "* query mutation subscription");

    return make_text(t, "operations: [%s]", text_is(type, "*") ? "query, mutation, subscription" : type);
}

/* Without a path of its own, the clause has the protocol's usual ones. */
static bool add_clause(struct translation *t, const struct node *endpoint, const char *protocol,
                       const char *body, struct requests *out)
{
    const char *glob = get_text(t, endpoint, "path"), *path = narrow_path(t, glob);

    if (!path)
        return false;
    if (glob || text_is(protocol, "jsonrpc"))
        body = make_text(t, "%s, path: %s", body, as_yaml(t, path));
    else
        remark(t, endpoint, LOSS_NARROWED, "this endpoint has no path, so only the usual ones are allowed");
    add_text(t, &out->clauses, make_text(t, "%s: {%s}", protocol, body));
    return true;
}

static bool allow_graphql(struct translation *t, const struct node *endpoint, const struct node *matcher,
                          struct requests *out)
{
    const char *body = operations_of(t, matcher);

    return account_for(t, matcher, "operation_type operation_name fields", NULL) &&
           get_node(matcher, "operation_type") &&
           add_patterns(t, &body, "names", get_node(matcher, "operation_name")) &&
           add_patterns(t, &body, "fields", get_node(matcher, "fields")) &&
           add_clause(t, endpoint, "graphql", body, out);
}

/* A pattern or a list of them, or NULL. */
static const struct node *tools_of(const struct node *matcher)
{
    const struct node *tool =
        get_node(matcher, "tool") ? get_node(matcher, "tool") : get_node(get_node(matcher, "params"), "name");

    return get_node(tool, "any") && tool->children.len == 1 ? get_node(tool, "any") : tool;
}

/* An `mcp` rule of paddock's lets the protocol keep house, which these need not. So all become `jsonrpc`. */
static bool allow_call(struct translation *t, const struct node *endpoint, const struct node *matcher,
                       struct requests *out)
{
    const struct node *tools = tools_of(matcher), *params = get_map(t, matcher, "params");
    const char *method = get_text(t, matcher, "method"), *args = "";

    if (!account_for(t, matcher, "method tool params", NULL) || !account_for(t, params, "name", NULL) ||
        (params && get_node(matcher, "tool")) || !add_patterns(t, &args, "name", tools) || (tools && !*args))
        return false;
    method = !method && tools ? "tools/call" : method;
    if (!method || strpbrk(method, other_wildcards))
        return false;
    method = as_yaml(t, method);
    if (tools)
        method = make_text(t, "{name: %s, args: {%s}}", method, args + strlen(", "));
    return add_clause(t, endpoint, "jsonrpc", make_text(t, "methods: [%s]", method), out);
}

static bool allow_preset(struct translation *t, const struct node *endpoint, const char *protocol,
                         struct requests *out)
{
    const char *access = get_choice(t, endpoint, "access", "read-only read-write full");
    const char *path = narrow_path(t, get_text(t, endpoint, "path"));
    bool is_full = text_is(access, "full"), writes = !text_is(access, "read-only");

    if (text_is(protocol, "graphql"))
        return add_clause(t, endpoint, protocol,
                          make_text(t, "operations: [query%s%s]", writes ? ", mutation" : "",
                                    is_full ? ", subscription" : ""),
                          out);
    if (!path || (!text_is(protocol, "rest") && !(text_is(protocol, "websocket") && writes)))
        return false;
    add_text(t, &out->routes,
             make_text(t, "%s %s",
                       is_full                          ? "*"
                       : text_is(protocol, "websocket") ? "WEBSOCKET"
                       : writes                         ? "GET|OPTIONS|POST|PUT|PATCH"
                                                        : "GET|OPTIONS",
                       path));
    return true;
}

void openshell_allowed(struct translation *t, const struct node *endpoint, struct requests *ret)
{
    const char *protocol = get_text(t, endpoint, "protocol");

    if (get_node(endpoint, "access") && get_node(endpoint, "rules"))
        give_up(t, get_node(endpoint, "access"), "it cannot be used together with rules");
    if (get_node(endpoint, "access") && !allow_preset(t, endpoint, protocol, ret))
        remark(t, get_node(endpoint, "access"), LOSS_DROPPED, "paddock cannot keep %.40s to that", protocol);
    if (!get_node(endpoint, "access") && !get_node(endpoint, "rules"))
        remark(t, endpoint, LOSS_DROPPED, "this endpoint has neither access nor rules");
    if (text_is(protocol, "mcp"))
        remark(
            t, get_node(endpoint, "protocol"), LOSS_NARROWED,
            "only the listed calls are allowed. For the handshake and the event stream, use an `mcp` rule");
    EACH_ITEM (rule, get_node(endpoint, "rules")) {
        const struct node *matcher = get_map(t, rule, "allow");

        if (!account_for(t, rule, "allow", NULL) || !matcher ||
            !(text_is(protocol, "rest")              ? allow_rest(t, endpoint, matcher, ret)
              : text_is(protocol, "graphql")         ? allow_graphql(t, endpoint, matcher, ret)
              : text_among(protocol, "mcp json-rpc") ? allow_call(t, endpoint, matcher, ret)
                                                     : false))
            remark(t, rule, LOSS_DROPPED, "this rule has no equivalent that allows as little");
    }
}

/* Each of these returns whether it denies no more than the original. */
static bool deny_route(struct translation *t, const struct node *matcher, struct requests *out)
{
    const char *method = method_of(t, matcher), *glob = get_text(t, matcher, "path");

    if (text_is(method, "WEBSOCKET_TEXT"))
        method = "WEBSOCKET";
    add_text(t, &out->routes, make_text(t, "%s %s", *method ? method : "*", openshell_wide_path(t, glob)));
    return account_for(t, matcher, "method path query", NULL) && !get_node(matcher, "query") &&
           !text_is(method, "WEBSOCKET") && !(glob && strpbrk(glob, other_wildcards));
}

static bool deny_graphql(struct translation *t, const struct node *matcher, struct requests *out)
{
    const char *body = operations_of(t, matcher);
    bool is_exact = account_for(t, matcher, "operation_type operation_name fields", NULL);

    is_exact &= add_patterns(t, &body, "names", get_node(matcher, "operation_name"));
    is_exact &= add_patterns(t, &body, "fields", get_node(matcher, "fields"));
    add_text(t, &out->clauses, make_text(t, "graphql: {%s}", body));
    return is_exact;
}

static bool deny_call(struct translation *t, const struct node *matcher, struct requests *out)
{
    const char *method = get_text(t, matcher, "method"), *args = "";
    bool is_exact = account_for(t, matcher, "method tool params", NULL) &&
                    account_for(t, get_map(t, matcher, "params"), "name", NULL) &&
                    add_patterns(t, &args, "name", tools_of(matcher));

    method = !method && tools_of(matcher) ? "tools/call" : method;
    if (!method || strpbrk(method, other_wildcards)) {
        method = "*";
        is_exact = false;
    }
    method = as_yaml(t, method);
    if (*args)
        method = make_text(t, "{name: %s, args: {%s}}", method, args + strlen(", "));
    add_text(t, &out->clauses, make_text(t, "jsonrpc: {methods: [%s]}", method));
    return is_exact;
}

void openshell_denied(struct translation *t, const struct node *endpoint, struct requests *ret)
{
    const char *protocol = get_text(t, endpoint, "protocol");

    EACH_ITEM (matcher, get_node(endpoint, "deny_rules"))
        if (!(text_among(protocol, "mcp json-rpc") ? deny_call(t, matcher, ret)
              : text_is(protocol, "graphql") || get_node(matcher, "operation_type")
                  ? deny_graphql(t, matcher, ret)
                  : deny_route(t, matcher, ret)))
            remark(t, matcher, LOSS_NARROWED, "this rule has no exact equivalent, and denies more");
}
