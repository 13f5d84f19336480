#include "run/question.h"

#include <limits.h>

#include "policy/history/history.h"
#include "policy/request/typed.h"
#include "sandbox/explain.h"

/* `q` may be NULL. Nothing is counted. */
static int ask_history(const struct net_policy *net, const struct net_target *t, const struct net_request *q,
                       struct decision *d, struct error *err)
{
    struct deed deed = { 0 };

    if ((!d->allow && !d->askable) || !net->history)
        return 0;
    deed_of_connection(&net->rules, t, &deed);
    if (q && deed_of_request(&net->rules, q, &deed, err) < 0)
        return err->code;
    if (!history_judge(net->history, &deed, false, history_now(), d))
        d->askable = ASK_NEVER;
    return 0;
}

static int decide_request(const struct net_policy *net, struct slice subject, const struct program *program,
                          struct decision *ret, struct error *err)
{
    AUTO(arena) a = arena_new();
    struct typed_request q;

    if (!a)
        return error_nomem(err);
    if (typed_request_parse(a, subject, &q, err) < 0)
        return err->code;
    q.target.program = *program;
    q.target.address_is_own = q.target.has_address && addr_is_own(&q.target.address);
    return typed_request_decide(net, &q, ret, err) < 0 ? err->code
                                                       : ask_history(net, &q.target, &q.request, ret, err);
}

int question_connect(const struct net_policy *net, struct slice subject, const struct program *program,
                     struct decision *ret, struct error *err)
{
    struct net_target target;

    if (net_target_parse(subject, &target, err) < 0)
        return err->code;
    target.program = *program;
    target.address_is_own = target.has_address && addr_is_own(&target.address);
    (void)net_decide(net, &target, ret);
    return ask_history(net, &target, NULL, ret, err);
}

int question_decide(const struct plan *plan, const struct net_policy *net, uint32_t question,
                    struct slice subject, struct decision *ret, struct error *err)
{
    uint32_t kind = question & ~(uint32_t)(QUESTION_SEEN_INSIDE | QUESTION_FOR_PROGRAM);
    struct program program = { 0 };
    struct slice name;
    char path[PATH_MAX];

    if ((question & QUESTION_FOR_PROGRAM) && slice_cut(&subject, '\n', &name) &&
        program_parse(name, &program, err) < 0)
        return err->code;
    if (kind == QUESTION_REQUEST)
        return decide_request(net, subject, &program, ret, err);
    if (kind == QUESTION_CONNECT)
        return question_connect(net, subject, &program, ret, err);
    if (kind > QUESTION_WRITE || !slice_to_text(subject, path, sizeof path) || path[0] != '/')
        return error_set(err, -EINVAL, "the question is not understood");
    plan_decide(plan, &(struct file_question){ path, kind == QUESTION_WRITE, question != kind }, ret);
    return 0;
}
