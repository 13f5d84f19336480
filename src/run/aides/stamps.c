#include "run/aides/stamps.h"

#include "base/file.h"
#include "base/packet.h"
#include "policy/history/history.h"
#include "run/state.h"

static int open_view(const struct setting *s, const char *root, struct tree_view *ret, struct error *err)
{
    *ret = (struct tree_view){ open(root, O_PATH | O_CLOEXEC), &s->workspace, &s->places };
    return ret->root < 0 ? error_sys(err, "cannot look into the sandbox") : 0;
}

int stamps_view(const struct run *r, struct tree_view *ret, struct error *err)
{
    char root[32];

    text_format(root, sizeof root, "/proc/%d/root", r->init.pid);
    return open_view(r->setting, root, ret, err);
}

/* Closes the view. In doubt, the stamp is empty. */
static struct digest take(struct tree_view *v)
{
    struct digest stamp;
    struct error doubt;

    int r = stamp_take(v, &stamp, &doubt);
    fd_close(&v->root);
    return r < 0 ? (struct digest){ "" } : stamp;
}

static struct digest take_inside(const struct run *r)
{
    struct tree_view view;
    struct error doubt;

    return stamps_view(r, &view, &doubt) < 0 ? (struct digest){ "" } : take(&view);
}

static bool sandbox_has_stamp(void *run, struct slice stamp)
{
    return history_is_stamp(stamp, slice_of(take_inside(run).hex));
}

static bool host_has_stamp(void *setting, struct slice stamp)
{
    struct tree_view view;
    struct error doubt;

    return open_view(setting, "/", &view, &doubt) == 0 && history_is_stamp(stamp, slice_of(take(&view).hex));
}

void stamps_use_host(struct setting *s)
{
    if (!s->net.history)
        return;
    s->net.history->tree_has_stamp = host_has_stamp;
    s->net.history->context = s;
}

static int serve_gateway(struct aide *self, struct buf *words, struct error *err)
{
    struct channel line = { self->gifts[0], PARTY_AIDE, PARTY_GATEWAY };
    struct msg m;

    (void)words;
    while (channel_expect(&line, MSG_NEED_STAMP, &m, err) == 0) {
        struct digest stamp = take_inside(self->run);
        if (channel_send(&line, (struct msg){ MSG_STAMP, m.number, slice_of(stamp.hex), -1 }, err) < 0)
            break;
    }
    return 0;
}

int run_stamps_start(struct run *r, struct error *err)
{
    struct history *h = r->setting->net.history;
    int pair[2];

    for (size_t n = 0; h && n < h->rules.len; n++)
        r->desk.refers_questions |= h->rules.items[n].unchanged;
    if (!h || !r->desk.refers_questions)
        return 0;
    h->tree_has_stamp = sandbox_has_stamp;
    h->context = r;
    if (r->gateway.channel.fd < 0)
        return 0;
    if (packet_pair(pair, err) < 0)
        return err->code;

    AUTO_FD ours = pair[0];
    AUTO_FD theirs = pair[1];
    if (fcntl(theirs, F_SETFL, O_NONBLOCK) < 0)
        return error_sys(err, "cannot set up a channel");
    if (aide_start(r, (struct aide){ AIDE_STAMPS, serve_gateway, .client = -1, .gifts = { ours } }, err) < 0)
        return err->code;
    return channel_send(&r->gateway.channel, (struct msg){ MSG_STAMP_LINE, .fd = theirs }, err);
}

/* The answer is all that the client expects, so it is not dismissed as others are. */
static int answer(struct aide *self, struct buf *words, struct error *err)
{
    (void)words;
    _exit(desk_answer(&self->run->desk, *(const struct msg *)self->subject, self->client, err) < 0);
}

void run_slow_question(struct run *r, struct msg m, int client)
{
    struct error err;

    if (aide_start(r, (struct aide){ AIDE_QUESTION, answer, &m, client }, &err) < 0)
        desk_reply(client, false, "not known: too many questions are under way. Ask again\n");
}
