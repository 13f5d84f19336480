#include "policy/mcp/judge.h"

#include "base/escape.h"
#include "base/text.h"

enum { URL_ELICITATION_REQUIRED = -32042 };

static const struct favour {
    const char *capability, *method;
} favours[] = {
    { "sampling", "sampling/createMessage" },
    { "roots", "roots/list" },
    { "elicitation", "elicitation/create" },
};

const char *mcp_text(const json_t *value)
{
    const char *text = json_string_value(value);

    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

static void begin(const struct mcp_server *s, struct decision *d)
{
    char where[ORIGIN_TEXT_MAX];

    *d = (struct decision){ .allow = true, .kind = "mcp", .rule = "a server named on the command line" };
    if (s->origin.file)
        text_format(d->rule, sizeof d->rule, "mcp.%s (%s)", s->name, origin_text(s->origin, where));
}

static bool deny_call(const struct mcp_server *s, const struct act *act, bool by_deny, struct decision *d)
{
    AUTO_BUF what = BUF_INIT(MIB);
    AUTO_BUF name = BUF_INIT(MIB);
    bool is_tool = act->name.len > 0, listed = is_tool && !by_deny && mcp_names_tool(s->allow, act->name);

    protocol_mcp.describe(act, &what);
    escape_yaml_quoted(&name, is_tool ? (const char *)act->name.ptr : act->verb);
    d->allow = false;
    text_format(d->reason, sizeof d->reason, "%.300s is %s", buf_text(&what),
                by_deny  ? "denied"
                : listed ? "not allowed with these arguments"
                         : "not allowed");
    if (by_deny)
        text_format(d->cure, sizeof d->cure, "take it out of mcp.%s.deny", s->name);
    else
        text_format(d->cure, sizeof d->cure, "%s %.300s %s mcp.%s.%s", listed ? "widen the args of" : "add",
                    buf_text(&name), listed ? "in" : "to", s->name, is_tool ? "tools" : "methods");
    return false;
}

static bool ask_history(struct history *h, const struct act *act, struct decision *d)
{
    struct deed deed = { 0 };
    int64_t now_ms = history_now();

    /* The call may carry what the client has just read, and the server's gateway has only the memory to go
     * by. */
    for (size_t n = 0; n < h->rules.len; n++)
        history_note_alarm(h, n);
    deed_of_local_call(&h->rules, act, &deed);
    return history_judge(h, &deed, true, now_ms, d) &&
           (deed.matches == 0 ||
            history_spend_bytes(h, &deed, json_dumpb(act->params, NULL, 0, JSON_COMPACT), now_ms, d));
}

/* A server that is not told of a capability does without it, which is better than being refused later. */
static void withhold_capabilities(const struct mcp_server *s, json_t *capabilities)
{
    for (size_t i = 0; i < COUNT(favours); i++)
        if (!strings_have(&s->may_ask, favours[i].capability))
            (void)json_object_del(capabilities, favours[i].capability);
    (void)json_object_del(capabilities, "tasks");
}

bool mcp_judge_call(const struct mcp_server *s, struct history *history, const char *method, json_t *params,
                    struct decision *ret)
{
    struct act act = { method, .params = params };
    struct error fault;

    begin(s, ret);
    int status = mcp_read_tool(&act, &fault);
    text_format(ret->target, sizeof ret->target, "%s %.100s%s%.100s", s->name, method,
                act.name.len > 0 ? " " : "", act.name.len > 0 ? (const char *)act.name.ptr : "");
    if (status < 0) {
        text_format(ret->reason, sizeof ret->reason, "%.600s", fault.text);
        ret->allow = false;
        return false;
    }
    if (s->deny && protocol_mcp.matches(s->deny, &act))
        return deny_call(s, &act, true, ret);
    if (s->allow && !protocol_mcp.matches(s->allow, &act))
        return deny_call(s, &act, false, ret);
    if (text_is(method, "initialize"))
        withhold_capabilities(s, json_object_get(params, "capabilities"));
    withhold_capabilities(
        s, json_object_get(json_object_get(params, "_meta"), "io.modelcontextprotocol/clientCapabilities"));
    return !history || ask_history(history, &act, ret);
}

bool mcp_judge_favour(const struct mcp_server *s, const char *method, bool is_request, struct decision *ret)
{
    begin(s, ret);
    text_format(ret->target, sizeof ret->target, "%s asks for %.100s", s->name, method);
    if (!is_request || text_is(method, "ping"))
        return true;
    for (size_t i = 0; i < COUNT(favours); i++) {
        if (!text_is(method, favours[i].method))
            continue;
        if (strings_have(&s->may_ask, favours[i].capability))
            return true;
        text_format(ret->cure, sizeof ret->cure, "add %s to mcp.%s.may_ask", favours[i].capability, s->name);
    }
    text_format(ret->reason, sizeof ret->reason, "the server may not ask this of its client");
    ret->allow = false;
    return false;
}

/* A tool stays in the list if some arguments would let it be called. */
static bool is_shown(const struct mcp_server *s, const json_t *tool)
{
    const char *name = mcp_text(json_object_get(tool, "name"));

    return name && (!s->allow || mcp_names_tool(s->allow, slice_of(name))) &&
           !(s->deny && protocol_mcp.matches(s->deny, &(struct act){ "tools/call", slice_of(name) }));
}

bool mcp_judge_response(const struct mcp_server *s, json_t *response, struct decision *ret)
{
    json_t *result = json_object_get(response, "result"), *error = json_object_get(response, "error");
    json_t *tools = json_object_get(result, "tools"), *requests = json_object_get(result, "inputRequests");

    /* In any result, so that no play with ids brings a whole list out. */
    for (size_t i = json_array_size(tools); i-- > 0;)
        if (!is_shown(s, json_array_get(tools, i)))
            (void)json_array_remove(tools, i);

    /* This error has the client send its user to a page of the server's choosing. */
    if (json_number_value(json_object_get(error, "code")) == URL_ELICITATION_REQUIRED)
        return mcp_judge_favour(s, "elicitation/create", true, ret);

    /* Newer servers put their requests in a result. A lenient client would also find them in a list. */
    if (json_is_array(requests) || json_body_has_lookalike(result, "inputRequests"))
        return mcp_judge_favour(s, "?", true, ret);
    JSON_BODY_EACH (requests, at) {
        const char *method = mcp_text(json_object_get(json_object_iter_value(at), "method"));
        if (!mcp_judge_favour(s, method ? method : "?", true, ret))
            return false;
    }
    return true;
}
