/* NVIDIA OpenShell's policy. */
#include "import/openshell.h"

#include <fnmatch.h>

#include "policy/program.h"

enum { ENDPOINTS_MAX = 500 };

/* An endpoint, with what its policy says of it. */
struct target {
    const struct node *node, *binaries;
    const char *host, *path;
    struct strings ports;
    bool is_inspected;
    const char *programs; /* ", programs: [...]", or "" for all; NULL if none is left */
};

struct targets {
    struct target *items;
    size_t len;
};

static const char *programs_of(struct translation *t, const struct node *policy)
{
    struct strings paths = { 0 };

    EACH_ITEM (binary, get_node(policy, "binaries")) {
        const char *path = get_text(t, binary, "path");
        struct net_rule rule = { .node = binary, .programs = { &path, 1 } };
        struct error err;

        if (!account_for(t, binary, "path", NULL) || !path)
            remark(t, binary, LOSS_DROPPED, "this binary is not understood");
        else if (text_among(path, "** /**"))
            return "";
        else if (*path != '/' || strpbrk(path, "*?[{"))
            remark(t, binary, LOSS_DROPPED, "%.200s: a program is a full path, with no wildcard", path);
        else if (program_check_paths(&rule, &err) < 0)
            remark(t, binary, LOSS_DROPPED, "%.200s is a link here. Name its target in `programs`", path);
        else
            add_text(t, &paths, path);
    }
    if (paths.len == 0) {
        remark(t, policy, LOSS_DROPPED, "it has no binary, and so allows nothing");
        return NULL;
    }
    remark(t, NULL, REMARK_NOTE,
           "`programs` does not cover what those programs start, and a hostile process can pose as one");
    return make_text(t, ", programs: %s", as_yaml_list(t, &paths));
}

static void collect(struct translation *t, const struct node *policy, struct targets *all)
{
    bool is_understood = account_for(t, policy, "name endpoints binaries", NULL);
    const char *programs = is_understood ? programs_of(t, policy) : NULL;

    if (!is_understood)
        remark(t, policy, LOSS_DROPPED, "a key is unknown, so it allows nothing");
    EACH_ITEM (n, get_node(policy, "endpoints")) {
        const char *host = get_text(t, n, "host"), *path = get_text(t, n, "path");
        const char *protocol = get_choice(t, n, "protocol", "tcp rest websocket graphql mcp json-rpc sql");
        struct target e = { n,
                            get_node(policy, "binaries"),
                            host ? host : "",
                            path ? path : "",
                            .is_inspected = !text_is(protocol, "tcp"),
                            .programs = programs };

        EACH_ITEM (port, get_node(n, next_item(get_node(n, "ports"), NULL, false) ? "ports" : "port")) {
            uint16_t number = 0;
            struct error err;

            if (net_port_parse(slice_of(text_of(t, port)), &number, &err) < 0)
                give_up(t, port, "%s", err.text);
            add_text(t, &e.ports, make_text(t, "%u", number));
        }
        if (e.ports.len == 0)
            give_up(t, n, "the endpoint has no port");
        if (all->len == ENDPOINTS_MAX || e.ports.len > ENDPOINTS_MAX)
            give_up(t, n, "there are more than %d endpoints or ports", ENDPOINTS_MAX);
        else if (LIST_PUSH(t->arena, all))
            all->items[all->len - 1] = e;
        else
            out_of_memory(t);
    }
}

static bool share_port(const struct target *a, const struct target *b)
{
    for (size_t i = 0; i < a->ports.len; i++)
        if (strings_have(&b->ports, a->ports.items[i]))
            return true;
    return false;
}

static bool may_match(const struct node *pattern, const struct node *other)
{
    return pattern && other && pattern->kind == NODE_TEXT && other->kind == NODE_TEXT &&
           fnmatch(pattern->text, other->text, FNM_CASEFOLD) == 0;
}

static bool overlap(const struct node *a, const struct node *b, const char *key)
{
    return may_match(get_node(a, key), get_node(b, key)) || may_match(get_node(b, key), get_node(a, key));
}

static bool share_server(const struct target *a, const struct target *b)
{
    return a != b && share_port(a, b) && overlap(a->node, b->node, "host");
}

static bool share_binary(const struct target *a, const struct target *b)
{
    EACH_ITEM (mine, a->binaries)
        EACH_ITEM (theirs, b->binaries)
            if (overlap(mine, theirs, "path"))
                return true;
    return false;
}

/* One entry for each port. `rest` is its other keys, each after a comma. */
static void put_entry(struct translation *t, const struct target *e, enum key key, const char *rest)
{
    const char *host = hosts_widen(t, e->host);

    for (size_t i = 0; i < e->ports.len; i++) {
        const char *rule =
            as_yaml(t, make_text(t, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, e->ports.items[i]));
        put_item(t, e->node, key, *rest ? make_text(t, "{host: %s%s}", rule, rest) : rule);
    }
}

static void put_requests(struct translation *t, const struct target *e, enum key key,
                         const struct requests *r, const char *rest)
{
    if (r->routes.len > 0)
        put_entry(t, e, key, make_text(t, ", requests: %s%s", as_yaml_list(t, &r->routes), rest));
    for (size_t i = 0; i < r->clauses.len; i++)
        put_entry(t, e, key, make_text(t, ", %s%s", r->clauses.items[i], rest));
}

/* There the endpoint with the closest `path` decides alone, and here entries are alternatives. So what `e`
 * would allow on the path of `closer` is denied. Returns whether that can be done. */
static bool yield_path(struct translation *t, const struct target *e, const struct requests *allowed,
                       const struct target *closer)
{
    const char *path = openshell_wide_path(t, closer->path);
    struct requests denied = { 0 };

    for (size_t i = 0; i < allowed->routes.len; i++) {
        const char *route = allowed->routes.items[i], *own = strchr(route, ' ');
        if (!own)
            return false;

        size_t a = strcspn(own + 1, "*?"), b = strcspn(path, "*");
        if (strncasecmp(own + 1, path, a < b ? a : b) == 0)
            add_text(t, &denied.routes, make_text(t, "%.*s %s", (int)(own - route), route, path));
    }
    if (denied.routes.len > 0)
        remark(t, closer->node, LOSS_NARROWED, "on this path, the methods that line %u allows are denied",
               e->node->line);
    put_requests(t, closer, KEY_DENY, &denied, "");
    return allowed->clauses.len == 0;
}

static bool is_closer(const struct target *other, const struct target *e)
{
    size_t own = strcspn(e->path, "*?[{");

    return !text_is(other->path, e->path) && !text_among(other->path, "** /**") &&
           strlen(other->path) > own && strncmp(other->path, e->path, own) == 0;
}

/* Why the endpoint cannot be allowed, in view of the others; or NULL. */
static const char *conflict_of(struct translation *t, const struct targets *all, const struct target *e,
                               const struct requests *allowed)
{
    bool is_pinned = next_item(get_node(e->node, "allowed_ips"), NULL, false);

    if (is_pinned && (strings_have(&e->ports, "80") || strings_have(&e->ports, "443")))
        return "allowed_ips cannot be kept for one host on a port that many use";
    for (const struct target *other = all->items; other < all->items + all->len; other++) {
        if (is_pinned && other != e && share_port(e, other))
            return "allowed_ips cannot be kept for one host on a port that another uses";
        if (!other->is_inspected || !share_server(e, other) || !share_binary(e, other))
            continue;
        if (!e->is_inspected || (is_closer(other, e) && !yield_path(t, e, allowed, other)))
            return "another endpoint has rules for the same server";
    }
    return NULL;
}

/* paddock cannot tie one name to some addresses. It can deny all the others on that port. */
static void pin_addresses(struct translation *t, const struct target *e)
{
    static const struct cidr everything[] = { { { AF_INET } }, { { AF_INET6 } } };
    const struct node *ranges = get_node(e->node, "allowed_ips");

    for (size_t i = 0; i < e->ports.len; i++)
        for (size_t f = 0; f < COUNT(everything); f++)
            hosts_add_range(t, ranges, KEY_DENY, everything[f], ranges, e->ports.items[i]);
    remark(t, ranges, REMARK_NOTE, "network.deny has every other address, for this port");
}

static bool account_for_endpoint(struct translation *t, const struct target *e)
{
    static const struct lost_keys lost[] = {
        { "credential_binding request_body_credential_rewrite websocket_credential_rewrite "
          "allow_uninspected_credentials credential_signing signing_service signing_region",
          LOSS_DROPPED, "no credential is given. Bind one under `secrets`" },
        { "persisted_queries graphql_persisted_queries", LOSS_NARROWED, "no stored query is allowed" },
        { "graphql_max_body_bytes json_rpc mcp", LOSS_UNENFORCED,
          "paddock reads messages by its own limits" },
        { 0 },
    };

    return account_for(t, e->node,
                       "host port ports path allowed_ips protocol tls enforcement allow_encoded_slash access "
                       "rules deny_rules",
                       lost);
}

/* A denial there holds for all that its binaries start, which `programs` cannot say. So it holds for all. */
static void read_denials(struct translation *t, const struct targets *all, const struct target *e,
                         const char *audit)
{
    struct requests denied = { 0 };

    openshell_denied(t, e->node, &denied);
    put_requests(t, e, KEY_DENY, &denied, audit);
    for (size_t i = 0; i < all->len && denied.routes.len + denied.clauses.len > 0; i++)
        if (share_server(e, &all->items[i]))
            remark(t, get_node(e->node, "deny_rules"), LOSS_NARROWED,
                   "they hold for the server's other endpoints too");
}

static void read_endpoint(struct translation *t, const struct targets *all, const struct target *e)
{
    bool is_understood = account_for_endpoint(t, e);
    bool audits = text_is(get_choice(t, e->node, "enforcement", "audit enforce"), "audit") && e->is_inspected;
    const char *audit = audits ? ", audit: true" : "", *obstacle;
    struct requests allowed = { 0 };

    if (e->is_inspected && *e->host) {
        openshell_allowed(t, e->node, &allowed);
        read_denials(t, all, e, audit);
    }
    if (!e->programs)
        return;
    if (!is_understood)
        obstacle = "a key is unknown";
    else if (!*e->host)
        obstacle = "it names no host";
    else if (strpbrk(e->host + (text_starts(e->host, "**.") ? strlen("**.") : 0), "*?[]{}"))
        obstacle = "its wildcard is for one label, and paddock's for any depth";
    else
        obstacle = conflict_of(t, all, e, &allowed);
    if (obstacle) {
        remark(t, e->node, LOSS_DROPPED, "the endpoint %.200s: %s", e->host, obstacle);
        return;
    }

    bool is_pinned = next_item(get_node(e->node, "allowed_ips"), NULL, false);
    const char *rest = make_text(t, "%s%s%s", is_pinned ? ", private: true" : "", audit, e->programs);
    if (is_pinned)
        pin_addresses(t, e);
    if (audits)
        remark(t, e->node, REMARK_NOTE,
               "as in the original, %.200s's rules are only audited. Remove `audit` to enforce them",
               e->host);
    if (e->is_inspected)
        put_requests(t, e, KEY_ALLOW, &allowed, rest);
    else if (get_node(e->node, "access") || get_node(e->node, "rules") || get_node(e->node, "deny_rules"))
        remark(t, e->node, LOSS_DROPPED, "the endpoint %.200s: it has rules but no protocol for them",
               e->host);
    else
        put_entry(t, e, KEY_ALLOW, rest);
}

/* What a middleware would have stopped or redacted must not get through unseen. */
static void read_middleware(struct translation *t, const struct node *middleware)
{
    const struct node *hosts = get_node(get_map(t, middleware, "endpoints"), "include");

    if (!next_item(hosts, NULL, false))
        hosts_close(t, middleware, "paddock runs no middleware");
    EACH_ITEM (n, hosts) {
        const char *host = hosts_widen(t, text_of(t, n));

        put_item(t, n, KEY_DENY, as_yaml(t, host));
        remark(t, middleware, LOSS_NARROWED, "paddock runs no middleware, so %.200s is denied", host);
    }
}

void read_openshell(struct translation *t, const struct node *root)
{
    static const struct lost_keys users[] = {
        { "run_as_user run_as_group", LOSS_UNENFORCED, "the command runs as you, with no capabilities" },
        { 0 },
    };
    const struct node *files = get_map(t, root, "filesystem_policy");
    struct targets all = { 0 };

    account_for(t, root, "version filesystem_policy landlock process network_policies network_middlewares",
                NULL);
    account_for(t, files, "include_workdir read_only read_write", NULL);
    account_for(t, get_map(t, root, "landlock"), "compatibility", NULL);
    account_for(t, get_map(t, root, "process"), "", users);
    get_choice(t, root, "version", "1");

    t->is_contained = true;
    if (get_flag(t, files, "include_workdir", !files))
        files_add(t, NULL, ACCESS_WRITE, ".", 0);
    files_add_each(t, get_node(files, "read_only"), ACCESS_READ, 0);
    files_add_each(t, get_node(files, "read_write"), ACCESS_WRITE, 0);
    if (get_node(files, "read_only") || get_node(files, "read_write"))
        remark(t, files, REMARK_NOTE, "its paths were a container's, and are now this machine's. Check them");

    EACH_PAIR (policy, get_map(t, root, "network_policies"))
        collect(t, policy, &all);
    for (size_t i = 0; i < all.len && !t->failure.code; i++)
        read_endpoint(t, &all, &all.items[i]);
    EACH_PAIR (middleware, get_map(t, root, "network_middlewares"))
        read_middleware(t, middleware);
}
