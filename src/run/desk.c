#include "run/desk.h"

#include <sys/socket.h>

#include "proto/channel.h"
#include "run/question.h"

void desk_init(struct desk *d, const struct plan *plan, const struct net_policy *net,
               const struct denials *denials)
{
    *d = (struct desk){ .plan = plan, .net = net, .denials = denials };
    for (size_t i = 0; i < DESK_POLLS; i++)
        d->fds[i] = -1;
}

void desk_open(struct desk *d, int listener)
{
    d->fds[DESK_CLIENTS] = listener;
}

void desk_watch(const struct desk *d, struct pollfd fds[DESK_POLLS])
{
    for (size_t i = 0; i < DESK_POLLS; i++)
        fds[i] = (struct pollfd){ d->fds[i], POLLIN };
}

int desk_answer(const struct desk *d, struct msg m, int client, struct error *err)
{
    struct channel c = { client, PARTY_SUPERVISOR, PARTY_WORKLOAD };
    AUTO_BUF text = BUF_INIT(MSG_BODY_MAX);
    struct decision verdict = { .allow = true };

    if (m.number == QUESTION_DENIALS)
        denials_explain(d->denials, &text);
    else if (question_decide(d->plan, d->net, m.number, m.body, &verdict, err) == 0)
        decision_explain(&verdict, &text);
    else
        return err->code;
    return channel_send(&c, (struct msg){ MSG_ANSWER, verdict.allow, buf_slice(&text), -1 }, err);
}

static int answer(const struct desk *d, int client, struct error *err)
{
    struct channel c = { client, PARTY_SUPERVISOR, PARTY_WORKLOAD };
    struct msg m;

    if (channel_receive(&c, &m, err) < 0)
        return err->code;

    uint32_t kind = m.number & ~(uint32_t)QUESTION_SEEN_INSIDE;
    bool is_slow = d->refers_questions && (kind == QUESTION_CONNECT || kind == QUESTION_REQUEST);
    if (m.type == MSG_QUESTION && !is_slow)
        return desk_answer(d, m, client, err);
    d->refer(d->owner, m, client);
    return 0;
}

void desk_reply(int client, bool granted, const char *text)
{
    struct channel c = { client, PARTY_SUPERVISOR, PARTY_WORKLOAD };
    struct error clients_problem;

    if (channel_send(&c, (struct msg){ MSG_ANSWER, granted, slice_of(text), -1 }, &clients_problem) < 0)
        return;
}

static void admit(struct desk *d)
{
    for (size_t tried = 0; tried < DESK_CLIENTS && d->fds[d->next] >= 0; tried++)
        d->next = (d->next + 1) % DESK_CLIENTS;
    fd_close(&d->fds[d->next]);
    d->fds[d->next] = accept4(d->fds[DESK_CLIENTS], NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    d->next = (d->next + 1) % DESK_CLIENTS;
}

void desk_serve(struct desk *d, const struct pollfd fds[DESK_POLLS])
{
    struct error clients_problem;

    for (size_t i = 0; i < DESK_CLIENTS; i++)
        if (fds[i].revents && answer(d, d->fds[i], &clients_problem) != -EAGAIN)
            fd_close(&d->fds[i]);
    if (fds[DESK_CLIENTS].revents)
        admit(d);
}

void desk_close(struct desk *d)
{
    for (size_t i = 0; i < DESK_POLLS; i++)
        fd_close(&d->fds[i]);
}
