#include "run/question.h"

#include <limits.h>

#include "policy/decide.h"
#include "sandbox/explain.h"

int question_decide(const struct plan *plan, const struct net_policy *net, uint32_t question,
                    struct slice subject, struct decision *ret, struct error *err)
{
    uint32_t kind = question & ~(uint32_t)QUESTION_SEEN_INSIDE;
    struct net_target target;
    char path[PATH_MAX];

    if (kind == QUESTION_CONNECT) {
        if (net_target_parse(subject, &target, err) < 0)
            return err->code;
        target.address_is_own = target.has_address && addr_is_own(&target.address);
        (void)net_decide(net, &target, ret);
        return 0;
    }
    if (kind > QUESTION_WRITE || !slice_to_text(subject, path, sizeof path) || path[0] != '/')
        return error_set(err, -EINVAL, "the question is not understood");
    plan_decide(plan, &(struct file_question){ path, kind == QUESTION_WRITE, question != kind }, ret);
    return 0;
}
