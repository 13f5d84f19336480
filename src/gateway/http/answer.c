/* Answers in the server's place: a stage's, a denial's, and a failure's. */
#include "gateway/http/transit.h"

#include "base/text.h"
#include "proto/http_check.h"

int exchange_answer(struct exchange *x, unsigned status, const char *content_type, struct slice body,
                    struct error *err)
{
    struct leg *down = &transit_of(x)->down;
    struct message *m = &x->response;
    struct error unused;

    transit_cancel(transit_of(x));
    down->state = LEG_BROKEN;
    if (down->head_sent)
        return error_set(err, -EALREADY, "it is too late for an answer");
    (void)leg_take(down, SIZE_MAX);
    m->head = (struct http_head){ .status = status };
    m->trailers = (struct http_head){ 0 };
    m->length = (int64_t)body.len;
    down->declared = true;
    down->bodiless = http_is_bodiless(x->request.head.method, status);
    fifo_add(&down->queue, down->bodiless ? slice_of("") : body);
    down->accounted += down->queue.len;
    x->g->inspection.buffered += down->queue.len;
    if (down->queue.failed || http_add(x->arena, &m->head, "Server", slice_of("paddock"), &unused) < 0 ||
        http_add(x->arena, &m->head, "Cache-Control", slice_of("no-store"), &unused) < 0 ||
        (content_type && http_add(x->arena, &m->head, "Content-Type", slice_of(content_type), &unused) < 0))
        return error_nomem(err);
    down->state = LEG_ENDED;
    return STAGE_ANSWERED;
}

void exchange_answer_last(struct exchange *x)
{
    struct transit *t = transit_of(x);

    t->answer_waits = !t->up.received && t->down.state == LEG_ENDED;
    if (t->answer_waits)
        t->down.state = LEG_AWAITED;
}

void transit_release_answer(struct transit *t)
{
    if (!t->answer_waits)
        return;
    t->answer_waits = false;
    t->down.state = LEG_ENDED;
    task_wake(t->down.to);
}

/* A gRPC client shows nothing of a body, but does show this. */
static int answer_grpc(struct exchange *x, unsigned status, struct slice text, struct error *err)
{
    static const char permission_denied[] = "7", unavailable[] = "14";
    AUTO_BUF message = BUF_INIT(3 * text.len);

    text = slice_trim(text);
    for (size_t i = 0; i < text.len; i++)
        buf_printf(&message, text.ptr[i] < ' ' || text.ptr[i] > '~' || text.ptr[i] == '%' ? "%%%02X" : "%c",
                   text.ptr[i]);
    if (exchange_answer(x, 200, "application/grpc", slice_of(""), err) < 0 ||
        http_add(x->arena, &x->response.head, "grpc-status",
                 slice_of(status < 500 ? permission_denied : unavailable), err) < 0 ||
        http_add(x->arena, &x->response.head, "grpc-message", buf_slice(&message), err) < 0)
        return err->code;
    return STAGE_ANSWERED;
}

/* Answers with x->decision in words. */
static int explain(struct exchange *x, unsigned status, struct error *err)
{
    AUTO_BUF text = BUF_INIT(MSG_BODY_MAX);
    struct slice type = http_media_type(&x->request.head);

    buf_add_text(&text, "paddock: ");
    decision_explain(&x->decision, &text);
    if (slice_skip(&type, "application/grpc"))
        return answer_grpc(x, status, buf_slice(&text), err);
    return exchange_answer(x, status, "text/plain; charset=utf-8", buf_slice(&text), err);
}

int exchange_deny(struct exchange *x, struct error *err)
{
    return explain(x, 403, err);
}

void transit_end_with(struct transit *t, unsigned status, const struct decision *d)
{
    struct error too_late;

    transit_release_answer(t);
    if (t->cancelled)
        return;
    t->x.decision = *d;
    transit_report(t);
    if (explain(&t->x, status, &too_late) < 0)
        t->down.state = LEG_BROKEN;
}

void transit_refuse(struct transit *t, unsigned status, const char *reason)
{
    struct decision d = t->x.decision;

    if (t->up.state == LEG_AWAITED)
        net_deny(&t->route.target, "", &d);
    d.allow = false;
    text_format(d.kind, sizeof d.kind, "request");
    text_format(d.rule, sizeof d.rule, "built in");
    text_format(d.reason, sizeof d.reason, "%s", reason);
    transit_end_with(t, status, &d);
}

void transit_refuse_unread(struct transit *t, const struct error *fault)
{
    static const struct {
        int code;
        unsigned status;
    } statuses[] = {
        { -EBADMSG, 400 }, { -EMSGSIZE, 431 }, { -EFBIG, 413 }, { -ENOBUFS, 503 }, { -ENOMEM, 503 }
    };
    unsigned status = 403;

    for (size_t i = 0; i < COUNT(statuses); i++)
        if (statuses[i].code == fault->code)
            status = statuses[i].status;
    transit_refuse(t, status == 431 && t->up.state != LEG_AWAITED ? 413 : status, fault->text);
}

void transit_fail(struct transit *t, const char *cause)
{
    struct decision d = t->x.decision;

    text_format(d.reason, sizeof d.reason, "it failed: %s", cause);
    transit_end_with(t, 502, &d);
}
