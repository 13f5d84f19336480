/* What is asked of a sandbox that is running. */
#include "lib/private.h"

#include "base/packet.h"
#include "proto/questions.h"

_Static_assert(PADDOCK_NO == (int)ANSWER_NO && PADDOCK_ONCE == (int)ANSWER_ONCE &&
                   PADDOCK_RUN == (int)ANSWER_RUN && PADDOCK_ALWAYS == (int)ANSWER_ALWAYS,
               "the public replies are sent as they are");

int paddock_open(const struct paddock_policy *p, struct paddock_sandbox **ret, struct paddock_error *out)
{
    struct error err;

    *ret = NULL;
    return report(launch(p, 0, ret, &err), &err, out);
}

const char *paddock_id(const struct paddock_sandbox *s)
{
    return s->id;
}

int sandbox_send(const struct paddock_sandbox *s, struct msg m, struct error *err)
{
    if (channel_send(&s->vigil.line, m, err) == 0)
        return 0;
    if (err->code == -EAGAIN)
        return error_set(err, -ETIMEDOUT, "the sandbox's supervisor is not listening");
    return err->code == -EPIPE ? report_ended(err) : err->code;
}

/* Sends `m` with a new socket, on which the answer is then awaited. ret->body borrows from `c`. */
static int sandbox_request(const struct paddock_sandbox *s, struct msg m, enum msg_type answer,
                           struct channel *c, struct msg *ret, struct error *err)
{
    int pair[2];

    if (packet_pair(pair, err) < 0)
        return err->code;

    AUTO_FD ours = pair[0];
    *c = (struct channel){ ours, PARTY_CLIENT, PARTY_SUPERVISOR };
    m.fd = pair[1];
    int sent = sandbox_send(s, m, err);
    fd_close(&m.fd);
    if (sent < 0 || await_readable(ours, deadline_after(PATIENCE_MS), err) < 0 ||
        channel_expect(c, answer, ret, err) < 0)
        return err->code == -EPIPE ? report_ended(err) : err->code;
    return 0;
}

static int decide(struct paddock_sandbox *s, enum paddock_action action, const char *subject,
                  struct paddock_event **ret, struct error *err)
{
    static const enum question questions[] = { [PADDOCK_READ] = QUESTION_READ,
                                               [PADDOCK_WRITE] = QUESTION_WRITE,
                                               [PADDOCK_CONNECT] = QUESTION_CONNECT,
                                               [PADDOCK_REQUEST] = QUESTION_REQUEST };
    struct channel c;
    struct msg m;

    if ((size_t)action >= COUNT(questions) || !subject || !*subject)
        return error_set(err, -EINVAL, "a decision needs a known action, and a subject");
    if (strlen(subject) > MSG_BODY_MAX)
        return error_set(err, -EMSGSIZE, "a subject may have up to %d bytes", MSG_BODY_MAX);
    if (sandbox_request(s, (struct msg){ MSG_DECIDE, questions[action], slice_of(subject) }, MSG_EVENT, &c,
                        &m, err) < 0)
        return err->code;
    return event_new(&m, ret, err);
}

int paddock_decide(struct paddock_sandbox *s, enum paddock_action action, const char *subject,
                   struct paddock_event **ret, struct paddock_error *out)
{
    struct error err;

    *ret = NULL;
    return report(decide(s, action, subject, ret, &err), &err, out);
}

static int answer(struct paddock_sandbox *s, const char *id, enum paddock_reply reply, struct error *err)
{
    uint8_t byte = (uint8_t)reply;
    uint64_t number;
    struct channel c;
    struct msg m;

    if (!id || !slice_to_u64(slice_of(id), &number) || number > UINT32_MAX ||
        (unsigned)reply > PADDOCK_ALWAYS)
        return error_set(err, -EINVAL, "an answer needs a question's id, and a known reply");
    return sandbox_request(s, (struct msg){ MSG_SETTLE, (uint32_t)number, slice_from(&byte, 1) }, MSG_DONE,
                           &c, &m, err);
}

int paddock_answer(struct paddock_sandbox *s, const char *id, enum paddock_reply reply,
                   struct paddock_error *out)
{
    struct error err;

    return report(answer(s, id, reply, &err), &err, out);
}

static int stop(struct paddock_sandbox *s, unsigned grace_s, struct error *err)
{
    int status;

    if ((sandbox_send(s, (struct msg){ MSG_STOP, grace_s }, err) < 0 && err->code != -ESRCH) ||
        vigil_wait(&s->vigil, -1, &status, err) < 0)
        return err->code == -EPIPE ? launch_blame(s, err) : err->code;
    return 0;
}

int paddock_stop(struct paddock_sandbox *s, unsigned grace_s, struct paddock_error *out)
{
    struct error err;

    return report(stop(s, grace_s, &err), &err, out);
}
