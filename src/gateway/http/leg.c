/* One message of a transit: through the stages while it is held, and then through their filters. */
#include "gateway/http/transit.h"

#include "gateway/rules.h"

enum { QUEUE_FULL = 128 * KIB, REPLAY_MAX = 64 * KIB };

static bool is_request(const struct leg *l)
{
    return l == &l->transit->up;
}

/* The nth stage on this leg's way, or NULL if that one takes no part. */
static const struct stage *stage_at(const struct leg *l, size_t n, void **ret_state)
{
    size_t i = is_request(l) ? n : STAGES_MAX - 1 - n;

    *ret_state = l->transit->states[i];
    return l->transit->route.stages & 1U << i ? stages[i] : NULL;
}

static void fail(struct leg *l, const struct error *err)
{
    if (is_request(l))
        transit_refuse_unread(l->transit, err);
    else
        transit_fail(l->transit, err->text);
}

/* Each leg is bounded, but there can be thousands. */
static int account(struct leg *l, struct error *err)
{
    size_t *all = &l->transit->x.g->inspection.buffered, own = l->message->held.len + l->queue.len;
    bool grew = own > l->accounted;

    *all = *all - l->accounted + own;
    l->accounted = own;
    if (grew && *all > BUFFERED_MAX)
        return error_set(err, -ENOBUFS, "the limit of %zu MiB for all bodies on their way is reached",
                         BUFFERED_MAX / MIB);
    return l->queue.failed ? error_nomem(err) : 0;
}

static int filter(struct leg *l, struct slice *data, bool last, struct error *err)
{
    for (size_t n = 0; n < STAGES_MAX && (data->len > 0 || last); n++) {
        void *state;
        const struct stage *s = stage_at(l, n, &state);
        __typeof__(s->filter_request) call = !s              ? NULL
                                             : is_request(l) ? s->filter_request
                                                             : s->filter_response;

        if (call && call(&l->transit->x, state, data, last, err) < 0)
            return err->code;
    }
    return 0;
}

static int enqueue(struct leg *l, struct slice data, bool last, struct error *err)
{
    int64_t length = l->bodiless ? 0 : l->message->length;

    if (filter(l, &data, last, err) < 0)
        return err->code;
    l->queued += data.len;
    if (length != LENGTH_UNKNOWN && (last ? l->queued != (uint64_t)length : l->queued > (uint64_t)length))
        return error_set(err, -EBADMSG, "its body is not as long as it declares");
    fifo_add(&l->queue, data);
    if (last)
        l->state = LEG_ENDED;
    task_wake(l->to ? l->to : &l->transit->task);
    return 0;
}

static int hold(struct leg *l, struct slice data, bool last, struct error *err)
{
    buf_add(&l->message->held, data);
    l->message->complete = last;
    l->news = true;
    task_wake(&l->transit->task);
    return buf_check(&l->message->held, err);
}

static size_t size_of(const struct http_head *h)
{
    size_t size = h->method.len + h->target.len;

    for (size_t i = 0; i < h->fields.len; i++)
        size += h->fields.items[i].name.len + h->fields.items[i].value.len;
    return size;
}

/* If the history rules say no, it ends the exchange. */
static bool may_pass(struct leg *l, const struct http_head *fields, size_t bytes)
{
    struct exchange *x = &l->transit->x;

    if (x->flow.rules == 0 ||
        rules_let_flow(x->g, x->flow, is_request(l) ? bytes + size_of(fields) : 0, &x->decision))
        return true;
    transit_end_with(l->transit, 403, &x->decision);
    return false;
}

static void pass_on(struct leg *l, struct slice data, bool last)
{
    struct error err;

    if (l->state != LEG_HELD && (l->state != LEG_OPEN || !may_pass(l, &l->message->trailers, data.len)))
        return;
    if ((l->state == LEG_HELD ? hold : enqueue)(l, data, last, &err) < 0 || account(l, &err) < 0)
        fail(l, &err);
}

bool leg_has_room(const struct leg *l)
{
    if (l->state == LEG_HELD)
        return l->message->held.len < QUEUE_FULL || (l->holding && !l->news);
    return l->state != LEG_OPEN || l->queue.len < QUEUE_FULL;
}

void leg_feed(struct leg *l, struct slice data)
{
    pass_on(l, data, false);
}

void leg_end(struct leg *l, const struct http_head *trailers)
{
    l->received = true;
    if (is_request(l))
        transit_release_answer(l->transit);
    if (trailers && (l->state == LEG_HELD || l->state == LEG_OPEN))
        l->message->trailers = *trailers;
    pass_on(l, slice_of(""), true);
}

static int call_stage(struct leg *l, struct error *err)
{
    void *state;
    const struct stage *s = stage_at(l, l->passed, &state);
    __typeof__(s->request) call = !s ? NULL : is_request(l) ? s->request : s->response;

    if (l->holding && l->message->held.len > HELD_BODY_MAX)
        return error_set(err, -EFBIG, "its body must be inspected whole, and is over the limit of %zu MiB",
                         HELD_BODY_MAX / MIB);
    l->waiting = true; /* first, since the stage may call exchange_wake before it returns */
    int r = call ? call(&l->transit->x, state, err) : STAGE_PASS;
    l->waiting &= r == STAGE_WAIT;
    l->holding = r == STAGE_HOLD;
    if (l->holding && l->message->complete)
        return error_set(err, -EBADMSG, "its body ends before it can be judged");
    return r;
}

int leg_judge(struct leg *l, struct error *err)
{
    int r = STAGE_PASS;

    if (l->waiting || (l->holding && !l->news))
        return l->waiting ? STAGE_WAIT : STAGE_HOLD;
    l->news = false;
    while (l->passed < STAGES_MAX && (r = call_stage(l, err)) == STAGE_PASS)
        l->passed++;
    if (r == STAGE_HOLD)
        task_wake(l->from);
    return r;
}

void leg_open(struct leg *l)
{
    struct message *m = l->message;
    struct buf held = m->held;

    if (!may_pass(l, &m->head, 0))
        return;
    m->held = (struct buf)BUF_INIT(held.max);
    l->state = LEG_OPEN;
    l->replayable = is_request(l);
    if (is_request(l) && l->transit->x.websocket)
        m->length = LENGTH_UNKNOWN; /* the frames are yet to come */
    else
        pass_on(l, buf_slice(&held), m->complete);
    buf_free(&held);
    task_wake(l->from);
}

struct slice leg_take(struct leg *l, size_t at_most)
{
    bool was_full = !leg_has_room(l);
    struct slice taken = fifo_take(&l->queue, at_most);

    l->accounted -= taken.len;
    l->transit->x.g->inspection.buffered -= taken.len;
    if (l->replayable && l->replay.len + taken.len <= REPLAY_MAX)
        fifo_add(&l->replay, taken);
    else
        l->replayable = false;
    if (was_full)
        task_wake(l->from);
    return taken;
}

void leg_rewind(struct leg *l)
{
    struct error err;

    fifo_add(&l->replay, fifo_peek(&l->queue));
    fifo_free(&l->queue);
    l->queue = l->replay;
    l->replay = (struct fifo){ 0 };
    l->head_sent = l->delivered = false;
    if (account(l, &err) < 0)
        fail(l, &err);
}

bool leg_is_ready(const struct leg *l)
{
    return l->state == LEG_OPEN || l->state == LEG_ENDED;
}

bool leg_is_drained(const struct leg *l)
{
    return l->state == LEG_ENDED && l->queue.len == 0;
}

int64_t leg_declared_length(const struct leg *l)
{
    const struct message *m = l->message;
    bool expected = l->declared || slice_is(m->head.method, "POST") || slice_is(m->head.method, "PUT");

    return m->head.status == 204 || (m->length == 0 && !expected) ? LENGTH_UNKNOWN : m->length;
}

void leg_stop(struct leg *l)
{
    l->transit->x.g->inspection.buffered -= l->accounted;
    l->accounted = 0;
    buf_free(&l->message->held);
    fifo_free(&l->queue);
    fifo_free(&l->replay);
}
