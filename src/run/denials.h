/* denials: what a run was refused, kept in bounded memory for the summary and for `paddock why`. No I/O. */
#pragma once

#include "policy/policy.h"
#include "proto/decision.h"

enum { DENIALS_KEPT = 8 };

struct denials {
    struct denial {
        struct decision decision;
        unsigned long count;
    } kept[DENIALS_KEPT];
    size_t n_kept;
    unsigned long others;
    bool others_audited;
    struct decision latest;
};

/* Whether network.quiet says that this one is expected. */
bool denials_are_quiet(const struct policy *p, const struct decision *d);

void denials_add(struct denials *all, const struct decision *d);

/* Escaped lines, each denial with its cure. Nothing if there was none. */
void denials_summarise(const struct denials *all, const char *run_id, struct buf *out);

/* The same for an agent inside, who cannot read the log, and most likely asks about the latest. */
void denials_explain(const struct denials *all, struct buf *out);
