/* Rules for JSON-RPC over HTTP, and for MCP, which is built on it:
 * jsonrpc: {path, methods} and mcp: {path, tools, methods}. */
#include "policy/request/protocol.h"

#include "base/base64.h"
#include "base/text.h"
#include "policy/request/arguments.h"
#include "proto/jsonrpc.h"

/* What a client needs in order to connect, and to learn what there is. None of it runs or reads anything. */
static const char housekeeping[] =
    "initialize ping server/discover logging/setLevel tools/list prompts/list resources/list "
    "resources/templates/list tasks/get tasks/result tasks/list tasks/cancel notifications/initialized "
    "notifications/cancelled notifications/progress notifications/roots/list_changed "
    "notifications/tasks/status tasks/update";

/* The verb of what calls no method: a reply to the server, its event stream, the end of a session. */
static const char no_call[] = "";

struct call {
    const char *name;
    const struct node *args; /* or NULL */
};

struct calls {
    bool given;
    struct call *items;
    size_t len;
};

struct terms {
    struct calls methods, tools;
};

/* NAME, or {name: NAME, args: {...}}. */
static int read_call(struct arena *a, const struct node *n, struct call *ret, struct error *err)
{
    const struct node *name = n->kind == NODE_MAP ? node_child(n, "name") : n;
    struct strings names = { 0 };

    ret->args = node_child(n, "args");
    if (n->kind == NODE_MAP && syntax_expect(n, "a tool or method", syntax_call, err) < 0)
        return err->code;
    if (!name)
        return node_fault(n, err, "the name is missing. Add \"name: NAME\", or \"name: '*'\" for any");
    if (node_expect_text(name, "name", err) < 0 || globs_read(a, name, &names, err) < 0)
        return err->code;
    ret->name = name->text;
    return ret->args ? arguments_check(a, ret->args, err) : 0;
}

static int read_calls(struct arena *a, const struct node *n, struct calls *ret, struct error *err)
{
    const struct node *items;

    ret->given = n != NULL;
    if (n && n->kind == NODE_EMPTY)
        return node_expect_text(n, n->key, err);
    for (size_t i = 0, len = node_items(n, &items); i < len; i++) {
        struct call *call = LIST_PUSH(a, ret);
        if (!call)
            return error_nomem(err);
        if (read_call(a, &items[i], call, err) < 0)
            return err->code;
    }
    return 0;
}

static int parse(struct arena *a, const struct node *n, struct clause *c, struct error *err)
{
    struct terms *t = arena_alloc(a, sizeof *t);

    c->terms = t;
    if (!t)
        return error_nomem(err);
    if (read_calls(a, node_child(n, "methods"), &t->methods, err) < 0 ||
        read_calls(a, node_child(n, "tools"), &t->tools, err) < 0)
        return err->code;
    if (!t->methods.given && !t->tools.given)
        return node_fault(n, err, "%s: name the %s. For all of them, write [\"*\"]", n->key,
                          c->protocol == &protocol_mcp ? "tools" : "methods");
    return 0;
}

static bool has_session(const struct reading *r)
{
    return r->request->extent == BODY_UNKNOWN || http_find(r->request->head, "mcp-session-id");
}

static bool wants_events(const struct reading *r)
{
    const struct http_field *accept = http_find(r->request->head, "accept");

    return accept && glob_matches("*text/event-stream*", accept->value, GLOB_FLAT | GLOB_ANY_CASE);
}

/* Some servers take a call from the query of a GET. */
static bool concerns_jsonrpc(const struct reading *r, bool deny)
{
    (void)deny;
    return !reading_is_plain_get(r) || reading_parameter(r, "method", NULL);
}

static bool concerns_mcp(const struct reading *r, bool deny)
{
    return concerns_jsonrpc(r, deny) || wants_events(r);
}

static int read_tool(struct act *act, struct error *err)
{
    const char *name = json_string_value(json_object_get(act->params, "name"));

    if (!name || json_body_has_lookalike(act->params, "name") ||
        json_body_has_lookalike(act->params, "arguments"))
        return error_set(err, -EBADMSG, "its tools/call does not name one tool, with one set of arguments");
    act->name = slice_of(name);
    return 0;
}

/* A deny rule must also know a call that a lenient server would. */
static bool is_tool_call(const struct act *act)
{
    return json_body_key_is_like(slice_of(act->verb), "tools/call");
}

int mcp_read_tool(struct act *act, struct error *err)
{
    return is_tool_call(act) ? read_tool(act, err) : 0;
}

/* Whether every header of that name holds `text`, as it is or in MCP's wrapping of base64. */
static bool mirrors(const struct reading *r, const char *header, struct slice text)
{
    const struct http_head *h = r->request->head;

    for (size_t i = 0; i < h->fields.len; i++) {
        struct slice value = h->fields.items[i].value, encoded;
        AUTO_BUF decoded = BUF_INIT(value.len);

        if (!json_body_key_is_like(h->fields.items[i].name, header))
            continue;
        if (slice_skip(&value, "=?base64?")) {
            if (!slice_cut(&value, '?', &encoded) || !slice_is(value, "=") ||
                !base64_decode(&decoded, encoded))
                return false;
            value = buf_slice(&decoded);
        }
        if (!slice_equal(value, text))
            return false;
    }
    return true;
}

/* What stands before a server may go by these headers, and the rules go by the body. */
static int check_mirrors(const struct reading *r, const struct act *act, struct error *err)
{
    if (mirrors(r, "mcp-method", slice_of(act->verb)) &&
        (!is_tool_call(act) || mirrors(r, "mcp-name", act->name)))
        return 0;
    return error_set(err, -EBADMSG, "its Mcp-Method or Mcp-Name header differs from its body");
}

static int read_messages(struct reading *r, bool mcp, struct acts *out, struct error *err)
{
    struct jsonrpc_message m;

    if (!slice_is(r->method, "POST"))
        return error_set(err, -EBADMSG, "it is not a POST");
    if (reading_check_body(r, "application/json", err) < 0 || reading_json(r, err) < 0)
        return err->code;

    size_t count = json_body_batch_size(r->json);
    if (count == 0 || count > JSONRPC_BATCH_MAX)
        return error_set(err, -EBADMSG, "its batch does not have 1 to %d messages", JSONRPC_BATCH_MAX);
    for (size_t i = 0; i < count; i++) {
        if (jsonrpc_parse(json_body_batch_item(r->json, i), &m, err) < 0)
            return err->code;
        if (m.method ? !*m.method : !mcp)
            return error_set(err, -EBADMSG, "it names no method");

        struct act act = { m.method ? m.method : no_call, .params = m.params };
        if ((mcp && (mcp_read_tool(&act, err) < 0 || check_mirrors(r, &act, err) < 0)) ||
            acts_add(r->arena, out, act, err) < 0)
            return err->code;
    }
    return 0;
}

static int check_head(const struct reading *r, struct error *err)
{
    if (reading_parameter(r, "method", NULL) || reading_parameter(r, "params", NULL))
        return error_set(err, -EBADMSG, "it has a call in its URL");
    return reading_check_plain(r, err);
}

static int read_jsonrpc(struct reading *r, struct acts *out, struct error *err)
{
    return check_head(r, err) < 0 ? err->code : read_messages(r, false, out, err);
}

static int read_mcp(struct reading *r, struct acts *out, struct error *err)
{
    bool has_body = r->request->extent == BODY_PART || r->request->extent == BODY_WHOLE;

    if (check_head(r, err) < 0)
        return err->code;
    if (reading_is_plain_get(r) || (slice_is(r->method, "DELETE") && has_session(r) && !has_body))
        return acts_add(r->arena, out, (struct act){ no_call }, err);
    return read_messages(r, true, out, err);
}

static bool has_call(const struct calls *calls, bool deny, struct slice name, const json_t *arguments)
{
    for (size_t i = 0; i < calls->len; i++) {
        const struct call *c = &calls->items[i];
        if (glob_matches(c->name, deny ? slice_trim(name) : name, GLOB_FLAT | (deny ? GLOB_ANY_CASE : 0)) &&
            (!c->args || (deny ? arguments_denied : arguments_allowed)(c->args, arguments)))
            return true;
    }
    return false;
}

static bool matches_jsonrpc(const struct clause *c, const struct act *act)
{
    const struct terms *t = c->terms;

    return has_call(&t->methods, c->deny, slice_of(act->verb), act->params);
}

/* Since MCP 2026-07-28, subscriptions/listen stands for both the event stream and resources/subscribe. */
static const json_t *watched_resources(const struct act *listen)
{
    return json_object_get(json_object_get(listen->params, "notifications"), "resourceSubscriptions");
}

static bool watches_resources(const struct act *act)
{
    const json_t *uris = watched_resources(act);

    return json_body_key_is_like(slice_of(act->verb), "subscriptions/listen") &&
           ((uris && !json_is_null(uris) && (!json_is_array(uris) || json_array_size(uris) > 0)) ||
            json_body_has_lookalike(act->params, "notifications") ||
            json_body_has_lookalike(json_object_get(act->params, "notifications"), "resourceSubscriptions"));
}

static bool is_housekeeping(const struct act *act)
{
    return text_is(act->verb, "subscriptions/listen") ? !watches_resources(act)
                                                      : text_among(act->verb, housekeeping);
}

static bool denies_subscribing(const struct terms *t, const struct act *listen)
{
    json_auto_t *params = json_pack("{s:O}", "uri", watched_resources(listen));

    return !params || has_call(&t->methods, true, slice_of("resources/subscribe"), params);
}

static bool matches_mcp(const struct clause *c, const struct act *act)
{
    const struct terms *t = c->terms;

    if (act->verb == no_call)
        return !c->deny;
    if (c->deny ? watches_resources(act) && denies_subscribing(t, act) : is_housekeeping(act))
        return true;
    if (!c->deny && is_tool_call(act) && !text_is(act->verb, "tools/call"))
        return false;
    if (!is_tool_call(act) || !t->tools.given)
        return matches_jsonrpc(c, act);

    /* Beside a list of tools, `methods: ["*"]` does not allow the other tools. */
    return has_call(&t->tools, c->deny, act->name, json_object_get(act->params, "arguments")) ||
           (c->deny && matches_jsonrpc(c, act));
}

static bool calls_cover(const struct calls *wide, const struct calls *calls)
{
    for (size_t i = 0; i < calls->len; i++) {
        bool covered = false;
        for (size_t k = 0; !covered && k < wide->len; k++)
            covered = glob_covers(wide->items[k].name, calls->items[i].name, GLOB_FLAT) &&
                      (!wide->items[k].args || node_same(wide->items[k].args, calls->items[i].args));
        if (!covered)
            return false;
    }
    return true;
}

static bool covers(const struct clause *wide, const struct clause *c)
{
    const struct terms *w = wide->terms, *t = c->terms;

    return w->tools.given == t->tools.given && calls_cover(&w->tools, &t->tools) &&
           calls_cover(&w->methods, &t->methods);
}

static bool is_chore(const struct reading *r, const struct act *act)
{
    (void)r;
    return act->verb == no_call || is_housekeeping(act);
}

bool mcp_names_tool(const struct clause *allow, struct slice tool)
{
    const struct terms *t = allow->terms;
    const struct calls *calls = t->tools.given ? &t->tools : &t->methods;

    for (size_t i = 0; i < calls->len; i++)
        if (glob_matches(calls->items[i].name, t->tools.given ? tool : slice_of("tools/call"), GLOB_FLAT))
            return true;
    return false;
}

static void describe(const struct act *act, struct buf *out)
{
    if (act->name.len > 0)
        buf_printf(out, "this call of the tool %.*s", SLICE_ARGS(act->name));
    else
        buf_printf(out, "this call of the method %s", act->verb);
}

static struct slice pick_tool(const struct act *act)
{
    return act->name;
}

static struct slice pick_method(const struct act *act)
{
    return slice_of(act->name.len > 0 ? "" : act->verb);
}

static void suggest(const struct acts *acts, struct buf *out)
{
    size_t start = out->len;

    acts_suggest(acts, "tools", pick_tool, out);
    acts_suggest(acts, "methods", pick_method, out);
    if (out->len == start)
        buf_add_text(out, ", methods: []");
}

const struct protocol protocol_mcp = {
    .key = "mcp",
    .title = "MCP",
    .dialect = DIALECT_MCP,
    .keys = syntax_mcp,
    .usual_paths = "/ /mcp /mcp/ /api/mcp /v1/mcp /sse /v1/sse /message /messages /messages/",
    .markers = "method",
    .parse = parse,
    .concerns = concerns_mcp,
    .read = read_mcp,
    .matches = matches_mcp,
    .covers = covers,
    .is_chore = is_chore,
    .describe = describe,
    .suggest = suggest,
};

const struct protocol protocol_jsonrpc = {
    .key = "jsonrpc",
    .title = "JSON-RPC",
    .dialect = DIALECT_JSONRPC,
    .keys = syntax_jsonrpc,
    .usual_paths = "/ /rpc /jsonrpc",
    .markers = "method",
    .parse = parse,
    .concerns = concerns_jsonrpc,
    .read = read_jsonrpc,
    .matches = matches_jsonrpc,
    .covers = covers,
    .describe = describe,
    .suggest = suggest,
};
