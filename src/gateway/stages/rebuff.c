#include "gateway/stages/rebuff.h"

#include "base/escape.h"
#include "proto/git.h"
#include "proto/jsonrpc.h"

enum { OK = 200, FORBIDDEN = 403, TEXT_MAX = 16 * 1024, ANSWER_MAX = 4 * INSPECTED_BODY_MAX };

static void add_reason(const struct decision *d, struct buf *out)
{
    buf_add_text(out, "denied by paddock: ");
    escape_display(out, slice_of(d->reason));
}

/* On one line. */
static void add_summary(const struct decision *d, struct buf *out)
{
    add_reason(d, out);
    buf_add_text(out, *d->cure ? ". To allow: " : "");
    escape_display(out, slice_of(d->cure));
}

static int answer(struct exchange *x, unsigned status, const char *type, const struct buf *body,
                  struct error *err)
{
    return buf_check(body, err) < 0 ? err->code : exchange_answer(x, status, type, buf_slice(body), err);
}

static int append(const char *bytes, size_t len, void *out)
{
    buf_add(out, slice_from(bytes, len));
    return 0;
}

static int answer_json(struct exchange *x, unsigned status, const char *type, const json_t *value,
                       struct error *err)
{
    AUTO_BUF body = BUF_INIT(ANSWER_MAX);

    if (!value || json_dump_callback(value, append, &body, JSON_COMPACT) < 0)
        return error_nomem(err);
    return answer(x, status, type, &body, err);
}

static bool accepts(const struct http_head *h, const char *type)
{
    const struct http_field *f = http_find(h, "accept");

    return f && f->value.len > 0 && memmem(f->value.ptr, f->value.len, type, strlen(type));
}

/* NULL if the body is not JSON. */
static json_t *body_as_json(const struct net_request *q)
{
    struct error unreadable;
    json_t *body;

    return q->extent == BODY_WHOLE && json_body_parse(q->body, &body, &unreadable) == 0 ? body : NULL;
}

/* GraphQL over HTTP has a client read an error status only with the newer media type. */
static int rebuff_graphql(struct exchange *x, const struct net_request *q, const char *text,
                          struct error *err)
{
    static const char newer[] = "application/graphql-response+json";
    json_auto_t *body = body_as_json(q), *batch = json_array();
    json_auto_t *result =
        json_pack("{s:[{s:s, s:{s:s}}]}", "errors", "message", text, "extensions", "code", "FORBIDDEN");
    bool is_newer = accepts(q->head, newer);

    for (size_t i = 0; i < json_array_size(body) && i < JSONRPC_BATCH_MAX; i++)
        if (json_array_append(batch, result) < 0)
            return error_nomem(err);
    return answer_json(x, is_newer ? FORBIDDEN : OK, is_newer ? newer : "application/json",
                       json_array_size(batch) > 0 ? batch : result, err);
}

/* A client of MCP's older transport expects its answers on another connection, and would wait for ever
 * after a 200. It is known by not asking for events here. */
static int rebuff_rpc(struct exchange *x, const struct net_request *q, bool mcp, const char *text,
                      struct error *err)
{
    bool awaited = false;
    json_auto_t *body = body_as_json(q), *errors = jsonrpc_refuse(body, text, &awaited);
    bool read_here = awaited && (!mcp || accepts(q->head, "text/event-stream"));

    return answer_json(x, read_here ? OK : FORBIDDEN, "application/json", errors, err);
}

static int rebuff_push(struct exchange *x, const struct net_request *q, struct error *err)
{
    AUTO(arena) a = arena_new();
    AUTO_BUF reason = BUF_INIT(TEXT_MAX);
    AUTO_BUF message = BUF_INIT(TEXT_MAX);
    AUTO_BUF body = BUF_INIT(ANSWER_MAX);
    struct git_push push = { 0 };

    int status = a ? git_push_parse(a, q->body, &push, err) : error_nomem(err);
    if (status == -EAGAIN && q->extent == BODY_PART && !q->body_fault)
        return status;
    if (status < 0 || !push.wants_report)
        return exchange_deny(x, err);

    add_reason(&x->decision, &reason);
    buf_add_text(&message, "paddock: ");
    decision_explain(&x->decision, &message);
    git_push_reject(&push, buf_slice(&reason), buf_slice(&message), &body);
    if (body.failure)
        return exchange_deny(x, err);

    /* git reads the result only after it has written its whole pack, and hangs on one that comes sooner. */
    status = answer(x, OK, "application/x-git-receive-pack-result", &body, err);
    exchange_answer_last(x);
    return status;
}

static int rebuff_fetch(struct exchange *x, struct slice text, struct error *err)
{
    AUTO_BUF body = BUF_INIT(ANSWER_MAX);

    git_error(text, &body);
    return answer(x, OK, "application/x-git-upload-pack-result", &body, err);
}

static int rebuff_lfs(struct exchange *x, const char *text, struct error *err)
{
    json_auto_t *body = json_pack("{s:s}", "message", text);

    return answer_json(x, FORBIDDEN, "application/vnd.git-lfs+json", body, err);
}

int rebuff(struct exchange *x, const struct net_request *q, enum dialect dialect, struct error *err)
{
    struct slice type = http_media_type(q->head);
    AUTO_BUF text = BUF_INIT(TEXT_MAX);

    add_summary(&x->decision, &text);
    if (buf_check(&text, err) < 0)
        return err->code;

    /* git shows the text of a 403 for its first request, the GET, but for no later one. */
    if (slice_is(type, "application/x-git-receive-pack-request"))
        return rebuff_push(x, q, err);
    if (slice_is(type, "application/x-git-upload-pack-request"))
        return rebuff_fetch(x, buf_slice(&text), err);
    if (accepts(q->head, "application/vnd.git-lfs+json"))
        return rebuff_lfs(x, buf_text(&text), err);
    if (dialect == DIALECT_GRAPHQL && !q->websocket)
        return rebuff_graphql(x, q, buf_text(&text), err);
    if ((dialect == DIALECT_MCP || dialect == DIALECT_JSONRPC) && !q->websocket)
        return rebuff_rpc(x, q, dialect == DIALECT_MCP, buf_text(&text), err);
    return exchange_deny(x, err);
}
