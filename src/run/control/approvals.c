/* Puts the gateway's questions to the user, and carries the answers out. */
#include "run/state.h"

#include "policy/decide.h"
#include "run/control/always.h"
#include "run/question.h"
#include "run/say.h"

static bool is_request(const struct decision *d)
{
    return text_is(d->kind, "request");
}

static void tell_gateway(struct run *r, uint32_t ticket, enum verdict verdict, const char *reason)
{
    AUTO_BUF body = BUF_INIT(MSG_BODY_MAX);
    struct error gone;

    buf_add_uint(&body, 1, verdict);
    buf_add_text(&body, reason);
    if (channel_send(&r->gateway.channel, (struct msg){ MSG_VERDICT, ticket, buf_slice(&body), -1 }, &gone) <
        0)
        return; /* and with it, what was waiting */
}

static int record_answer(struct run *r, const struct decision *d, const char *words, struct error *err)
{
    char text[sizeof d->target + sizeof d->reason + 200];

    text_format(text, sizeof text, "%s: %s %s (%s)", words, d->kind, d->target, d->reason);
    return record_event(&r->record, "answer", text, err);
}

static int keep(struct run *r, const struct decision *d, struct error *err)
{
    const char *path;
    char text[sizeof err->text];

    if (always_allow(r->setting, d->target, &path, err) < 0)
        return error_wrap(err, "%s is allowed for this run only", d->target);
    text_format(text, sizeof text, "added %s to network.allow in %s", d->target, path);
    say("%s", text);
    return record_event(&r->record, "policy", text, err);
}

static int grant(struct run *r, const struct decision *d, enum answer answer, struct error *err)
{
    static const char *const words[] = {
        [ANSWER_ONCE] = "yes, once", [ANSWER_RUN] = "yes, for this run", [ANSWER_ALWAYS] = "yes, always"
    };
    AUTO_BUF remark = BUF_INIT(4 * KIB);
    char key[DECISION_KEY_MAX];
    enum steer what = answer == ANSWER_ONCE        ? STEER_ONCE
                      : d->askable == ASK_UNLISTED ? STEER_ADMIT
                                                   : STEER_GRANT;

    if (record_answer(r, d, words[answer], err) < 0 ||
        run_steer(r, what, slice_of(what == STEER_ADMIT ? d->target : decision_key(d, key)), &remark, err) <
            0)
        return err->code;
    if (answer == ANSWER_ALWAYS && keep(r, d, err) < 0)
        say("%s", err->text);
    return 0;
}

static void answered(void *owner, uint64_t ticket, enum answer answer, const char *reason)
{
    struct run *r = owner;
    struct open_question *q = &r->steering.questions[ticket];
    char words[100];
    struct error err;

    q->id = 0;
    text_format(words, sizeof words, "no, since %s", reason);
    if ((answer == ANSWER_NO ? record_answer(r, &q->denial, words, &err)
                             : grant(r, &q->denial, answer, &err)) < 0) {
        say("%s", err.text);
        tell_gateway(r, (uint32_t)ticket, VERDICT_NO, "the answer could not be carried out");
        return;
    }
    tell_gateway(r, (uint32_t)ticket,
                 answer == ANSWER_NO     ? VERDICT_NO
                 : answer == ANSWER_ONCE ? VERDICT_ONCE
                                         : VERDICT_LASTING,
                 reason);
}

/* The target of a connection may become a rule, so it is judged here too, and spelt anew. */
static bool is_still_askable(const struct run *r, const struct program *program, struct decision *d)
{
    char target[sizeof d->target];
    struct error malformed;
    struct decision now;

    if (is_request(d))
        return d->askable == ASK_BY_RULE && !net_is_granted(&r->setting->net, d);
    memcpy(target, d->target, sizeof target);
    if (question_connect(&r->setting->net, slice_of(target), program, &now, &malformed) < 0 || !now.askable)
        return false;
    *d = now;
    return true;
}

static int put_question(struct run *r, uint32_t ticket, struct error *err)
{
    const struct decision *d = &r->steering.questions[ticket].denial;
    char key[DECISION_KEY_MAX], detail[ASKING_TEXT_MAX];
    struct ask ask = { "Allow a connection to this host?",
                       d->target,
                       detail,
                       decision_key(d, key),
                       OFFER_ONCE | OFFER_RUN,
                       ASKING_SECONDS,
                       answered,
                       r,
                       ticket,
                       is_request(d) ? "request" : "connect" };

    if (is_request(d)) {
        bool clipped = strlen(d->target) == sizeof d->target - 1;
        ask.title = "Allow this request?";
        ask.offers = clipped ? OFFER_ONCE : ask.offers;
        text_format(detail, sizeof detail, "%s. %s", d->reason,
                    clipped
                        ? "Its URL is longer than is shown."
                        : "Its query and body are not shown. Once is one request; for this run is all that "
                          "would ask the same.");
    } else if (d->askable == ASK_UNLISTED) {
        ask.offers |= OFFER_ALWAYS;
        text_format(
            detail, sizeof detail,
            "It is %s. A yes lets the sandbox send anything to this host and port. "
            "Once is the connections that wait now; always adds it to your policy for this repository.",
            d->reason);
    } else {
        text_format(detail, sizeof detail,
                    "A yes is for this host and port. Once is the connections that wait "
                    "now. Asked because of: %s",
                    d->rule);
    }

    int merged = asking_ask(&r->asking, &ask, err);
    if (merged >= 0)
        r->steering.questions[ticket].id = merged ? UINT32_MAX : r->asking.last_id;
    return merged;
}

int run_approval_ask(struct run *r, struct msg m, struct error *err)
{
    struct steering *s = &r->steering;
    uint32_t askable;

    if (!s->questions && !(s->questions = arena_alloc(r->setting->arena, TICKETS * sizeof *s->questions)))
        return error_nomem(err);
    if (m.number >= TICKETS || s->questions[m.number].id || !slice_take_uint(&m.body, 1, &askable) ||
        askable > ASK_BY_RULE)
        return error_set(err, -EBADMSG, "the gateway asked out of turn");

    struct decision *d = &s->questions[m.number].denial;
    struct program *program = &s->questions[m.number].program;
    if (decision_decode(&m.body, d, err) < 0)
        return err->code;
    if (!slice_to_text(m.body, program->names, sizeof program->names))
        return error_set(err, -EBADMSG, "the gateway's question is malformed");
    d->askable = askable;
    if (!is_still_askable(r, program, d))
        tell_gateway(r, m.number, VERDICT_NO, "the policy has changed");
    else if (r->options->never_asks)
        tell_gateway(r, m.number, VERDICT_NO, "paddock learn asks no questions");
    else if (put_question(r, m.number, err) < 0)
        tell_gateway(r, m.number, VERDICT_NO, err->text);
    return 0;
}

/* The gateway judges anew what was waiting, so a no does not undo an allow. */
void run_approvals_review(struct run *r)
{
    for (size_t i = 0; r->steering.questions && i < TICKETS; i++) {
        struct open_question *q = &r->steering.questions[i];
        struct decision d = q->denial;
        if (q->id && !is_still_askable(r, &q->program, &d))
            asking_withdraw(&r->asking, q->id, "a change to the policy has settled it");
    }
}
