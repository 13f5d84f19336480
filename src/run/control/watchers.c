/* The traffic by host, and the supervisor's side of `paddock watch`.
 *
 * A watcher asks for each scene, and reads the decisions from the log, so a slow one costs the run nothing.
 */
#include "run/state.h"

#include "base/clock.h"
#include "run/json.h"
#include "run/say.h"

enum { COUNT_MS = 200 };

int run_traffic_take(struct run *r, struct slice rows, struct error *err)
{
    struct steering *s = &r->steering;

    while (rows.len > 0) {
        struct traffic t;
        size_t row;

        if (traffic_decode(&rows, &row, &t, err) < 0)
            return err->code;
        while (s->traffic.len <= row)
            if (!LIST_PUSH(r->setting->arena, &s->traffic))
                return error_nomem(err);
        s->traffic.items[row] = t;
    }
    return 0;
}

static json_t *describe_traffic(const struct traffic *t)
{
    return json_pack("{s:s, s:o, s:I, s:I, s:I, s:I}", "kind", "traffic", "target", json_escaped(t->target),
                     "connections", (json_int_t)t->connections, "requests", (json_int_t)t->requests, "sent",
                     (json_int_t)t->sent, "received", (json_int_t)t->received);
}

void run_traffic_record(struct run *r)
{
    struct error err;

    for (size_t i = 0; i < r->steering.traffic.len; i++) {
        if (record_object(&r->record, describe_traffic(&r->steering.traffic.items[i]), &err) < 0) {
            say("%s", err.text);
            return;
        }
    }
}

static json_t *describe_scene(const struct run *r)
{
    json_t *questions = json_array(), *traffic = json_array();
    const struct query *q;

    for (size_t n = 0; (q = asking_at(&r->asking, n)); n++)
        (void)json_array_append_new(
            questions, json_pack("{s:I, s:s, s:s, s:s, s:i, s:I}", "id", (json_int_t)q->id, "title", q->title,
                                 "subject", q->subject, "detail", q->detail, "offers", (int)q->offers,
                                 "seconds", (json_int_t)((q->deadline - clock_ms() + 999) / 1000)));
    for (size_t i = 0; i < r->steering.traffic.len; i++)
        (void)json_array_append_new(traffic, describe_traffic(&r->steering.traffic.items[i]));
    return json_pack("{s:o, s:o}", "questions", questions, "traffic", traffic);
}

int run_watcher_show(struct run *r, struct control_client *client, const struct msg *m, struct error *err)
{
    AUTO_BUF text = BUF_INIT(4 * MIB);
    struct error gone;

    if (m->number == (uint32_t)getsid(0) && r->terminal.descriptors)
        return error_set(err, -EPERM,
                         "the run has this terminal too, and could draw over a question. Watch it "
                         "from another");
    r->asking.attendants += !client->attends;
    client->attends = &r->asking;
    if (clock_ms() - r->steering.counted_at >= COUNT_MS &&
        channel_say(&r->gateway.channel, MSG_COUNT, 0, &gone) == 0)
        r->steering.counted_at = clock_ms();

    json_auto_t *scene = describe_scene(r);
    return json_line(scene, &text, err) < 0
               ? err->code
               : channel_send_file(&client->channel, MSG_SCENE, buf_slice(&text), err);
}

int run_watcher_reply(struct run *r, struct control_client *client, const struct msg *m, struct error *err)
{
    if (!client->attends || m->body.len != 1)
        return error_set(err, -EBADMSG, "an answer arrived out of turn");

    /* It may have been answered elsewhere a moment ago. */
    int result = asking_answer(&r->asking, m->number, m->body.ptr[0], err);
    return result == -ENOENT ? 0 : result;
}
