#include "policy/mcp/broker.h"

#include "base/text.h"
#include "policy/mcp/judge.h"
#include "proto/jsonrpc.h"

enum { ID_BYTES_MAX = 256 };

/* One message, and the lists for what becomes of it. */
struct passage {
    json_t *message, *id;
    const char *method;         /* NULL in a response */
    char key[ID_BYTES_MAX + 1]; /* the id as JSON, or "" */
    json_t *onward, *back;
};

int broker_open(struct broker *b, struct error *err)
{
    b->client = (struct broker_side){ .line = BUF_INIT(BROKER_CLIENT_BYTES_MAX), .awaits = json_object() };
    b->server = (struct broker_side){ .line = BUF_INIT(BROKER_SERVER_BYTES_MAX), .awaits = json_object() };
    return b->client.awaits && b->server.awaits ? 0 : error_nomem(err);
}

void broker_close(struct broker *b)
{
    struct broker_side *both[] = { &b->client, &b->server };

    for (size_t i = 0; i < COUNT(both); i++) {
        fifo_free(&both[i]->out);
        buf_free(&both[i]->line);
        json_decref(MOVE(both[i]->awaits));
    }
}

static int add_piece(const char *piece, size_t len, void *out)
{
    fifo_add(out, slice_from(piece, len));
    return 0;
}

static void send_line(struct broker_side *to, const json_t *value)
{
    to->out.failed |= json_dump_callback(value, add_piece, &to->out, JSON_COMPACT) < 0;
    fifo_add(&to->out, slice_of("\n"));
}

static void send_list(struct broker_side *to, const json_t *list, bool as_batch)
{
    if (json_array_size(list) > 0)
        send_line(to, as_batch ? list : json_array_get(list, 0));
}

static void keep(struct broker *b, json_t *list, json_t *taken)
{
    b->client.out.failed |= json_array_append_new(list, taken) < 0;
}

void broker_give_up(struct broker *b, const char *why)
{
    const char *key;
    json_t *id;

    json_object_foreach(b->client.awaits, key, id)
    {
        json_auto_t *failure = jsonrpc_failure(id, why);
        send_line(&b->client, failure);
    }
    json_object_clear(b->client.awaits);
}

static void report_fault(struct broker *b, const struct broker_side *from, const char *fault,
                         struct decision *d)
{
    *d = (struct decision){ .kind = "mcp", .rule = "the MCP broker" };
    text_format(d->target, sizeof d->target, "%s: a message from the %s", b->rules->name,
                from == &b->client ? "client" : "server");
    text_format(d->reason, sizeof d->reason, "%s", fault);
    b->report(b->owner, d);
}

/* A tool's failure is a result, which the client shows to its model. Anything else is an error. */
static json_t *refusal(json_t *id, bool as_result, const struct decision *d)
{
    AUTO_BUF text = BUF_INIT(MIB);

    buf_add_text(&text, "paddock ");
    decision_explain(d, &text);
    if (!as_result)
        return jsonrpc_failure(id, buf_text(&text));
    return json_pack("{s:s, s:O, s:{s:[{s:s, s:s}], s:b, s:s}}", "jsonrpc", "2.0", "id", id, "result",
                     "content", "type", "text", "text", buf_text(&text), "isError", true, "resultType",
                     "complete");
}

static bool spell_id(struct broker *b, const json_t *id, char key[ID_BYTES_MAX + 1])
{
    bool is_id = json_is_string(id) || json_is_integer(id);
    size_t len = is_id ? json_dumpb(id, key, ID_BYTES_MAX, JSON_ENCODE_ANY) : 0;

    b->client.out.failed |= is_id && len == 0;
    key[len <= ID_BYTES_MAX ? len : 0] = '\0';
    return *key != '\0';
}

static int read_message(struct broker *b, const struct broker_side *from, struct passage *p,
                        struct error *err)
{
    const char *version = mcp_text(json_object_get(p->message, "jsonrpc"));
    struct jsonrpc_message m;

    p->id = json_object_get(p->message, "id");
    bool has_id = spell_id(b, p->id, p->key);
    if (jsonrpc_parse(p->message, &m, err) < 0)
        return err->code;
    p->method = m.method;
    if (!version || !text_is(version, "2.0"))
        return error_set(err, -EBADMSG, "it is not JSON-RPC 2.0");
    if (!has_id && (p->id || !m.method))
        return error_set(err, -EBADMSG, "its id is neither an integer nor a short string");
    if (!m.method)
        return json_object_size(p->message) == 3
                   ? 0
                   : error_set(err, -EBADMSG, "it has both a result and an error");
    if (!mcp_text(json_object_get(p->message, "method")) || !*m.method ||
        (m.params && !json_is_object(m.params)))
        return error_set(err, -EBADMSG, "it has no method, or its params are not an object");
    if (!has_id && !text_starts(m.method, "notifications/"))
        return error_set(err, -EBADMSG, "it is a request, and has no id");
    if (has_id && json_object_get(from->awaits, p->key))
        return error_set(err, -EBADMSG, "its id is in use");
    if (has_id && json_object_size(from->awaits) >= BROKER_AWAITED_MAX)
        return error_set(err, -EBUSY, "%d requests wait for an answer already", BROKER_AWAITED_MAX);
    return 0;
}

/* An answer that comes after its request was cancelled is no fault, and is dropped like any other stray. */
static void pass_response(struct broker *b, struct broker_side *to, const struct passage *p)
{
    struct decision d;

    if (json_object_del(to->awaits, p->key) < 0)
        return;
    if (to == &b->server || mcp_judge_response(b->rules, p->message, &d)) {
        keep(b, p->onward, json_incref(p->message));
        return;
    }
    b->report(b->owner, &d);
    keep(b, p->onward, refusal(p->id, false, &d));
}

static void pass_call(struct broker *b, struct broker_side *from, const struct passage *p)
{
    json_t *params = json_object_get(p->message, "params");
    char cancelled[ID_BYTES_MAX + 1];
    struct decision d;

    bool allowed = from == &b->client ? mcp_judge_call(b->rules, b->history, p->method, params, &d)
                                      : mcp_judge_favour(b->rules, p->method, p->id != NULL, &d);
    if (!allowed || (p->id && !text_is(p->method, "ping")))
        b->report(b->owner, &d);
    if (!allowed) {
        if (p->id)
            keep(b, p->back, refusal(p->id, from == &b->client && text_is(p->method, "tools/call"), &d));
        return;
    }
    if (text_is(p->method, "notifications/cancelled") &&
        spell_id(b, json_object_get(params, "requestId"), cancelled))
        (void)json_object_del(from->awaits, cancelled);
    if (p->id)
        b->client.out.failed |= json_object_set(from->awaits, p->key, p->id) < 0;
    keep(b, p->onward, json_incref(p->message));
}

static void pass(struct broker *b, struct broker_side *from, struct broker_side *to, struct passage *p)
{
    struct decision d;
    struct error fault;

    if (read_message(b, from, p, &fault) == 0) {
        if (p->method)
            pass_call(b, from, p);
        else
            pass_response(b, to, p);
        return;
    }

    /* Whoever waits on this message hears why it will not come. */
    report_fault(b, from, fault.text, &d);
    if (*p->key && json_object_get(p->message, "method"))
        keep(b, p->back, refusal(p->id, false, &d));
    else if (json_object_del(to->awaits, p->key) == 0)
        keep(b, p->onward, refusal(p->id, false, &d));
}

/* A server's line is only passed to its client, and a tool's output may well hold a NUL. */
static int parse_line(const struct broker *b, const struct broker_side *from, json_t **ret, struct error *err)
{
    if (from->line.failure)
        return error_set(err, -EMSGSIZE, "it is longer than %zu MiB", from->line.max / MIB);
    if (from == &b->client && json_body_parse(buf_slice(&from->line), ret, err) < 0)
        return err->code;
    if (from == &b->server && !(*ret = json_loadb(buf_text(&from->line), from->line.len,
                                                  JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL)))
        return error_set(err, -EBADMSG, "it is not well-formed JSON");
    if (json_body_batch_size(*ret) == 0 || json_body_batch_size(*ret) > JSONRPC_BATCH_MAX)
        return error_set(err, -EBADMSG, "its batch does not have 1 to %d messages", JSONRPC_BATCH_MAX);
    return 0;
}

/* Its id is not known. Servers often print other things by mistake, and those were nobody's answer. */
static void refuse_line(struct broker *b, struct broker_side *from, const char *fault)
{
    struct decision d;
    char why[sizeof d.reason + 64];

    report_fault(b, from, fault, &d);
    if (from == &b->client) {
        json_auto_t *failure = refusal(json_null(), false, &d);
        send_line(from, failure);
    } else if (slice_contains(buf_slice(&from->line), slice_of("\"jsonrpc\"")) || from->line.failure) {
        text_format(why, sizeof why, "paddock dropped a message from the server: %s", d.reason);
        broker_give_up(b, why);
    }
}

static void hear_line(struct broker *b, struct broker_side *from)
{
    struct broker_side *to = from == &b->client ? &b->server : &b->client;
    json_auto_t *all = NULL, *onward = json_array(), *back = json_array();
    struct error fault;

    if (!from->line.failure && slice_trim(buf_slice(&from->line)).len == 0)
        return;
    errno = 0; /* jansson takes a want of memory for bad syntax */
    if (parse_line(b, from, &all, &fault) < 0) {
        b->client.out.failed |= errno == ENOMEM;
        refuse_line(b, from, fault.text);
        return;
    }
    for (size_t i = 0; i < json_body_batch_size(all); i++) {
        json_t *message = json_is_array(all) ? json_array_get(all, i) : all;
        pass(b, from, to, &(struct passage){ message, .onward = onward, .back = back });
    }
    send_list(to, onward, json_is_array(all));
    send_list(from, back, json_is_array(all));
}

void broker_hear(struct broker *b, struct broker_side *from, struct slice bytes)
{
    for (struct slice end; slice_cut(&bytes, '\n', &end);) {
        buf_add(&from->line, end);
        hear_line(b, from);
        buf_free(&from->line);
    }
    buf_add(&from->line, bytes);
}
