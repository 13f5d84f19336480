/* hearing: one request while it is being judged. For decide.c and ask.c; its views also for compare/. */
#pragma once

#include "policy/request/scope.h"

enum { PHRASE_MAX = 64 * 1024 };

/* Which allow entries speak for a host. Each kind displaces those after it. */
enum standing { OWN_RULES, OWN_BARE, PRESET_RULES, UNRESTRICTED };

/* The policy as it is enforced, or else as it would be without `audit`. */
struct view {
    const struct net_policy *policy;
    const struct net_target *target;
    bool audited_too;
    enum standing standing;
    const struct net_rule *first; /* of that standing; NULL for the open preset */
};

/* What a protocol makes of the request. */
struct findings {
    bool made;
    int status;
    struct acts acts;
    struct error fault;
};

struct hearing {
    struct view view;
    struct reading reading;
    struct findings findings[DIALECTS];
    struct request_verdict *verdict;
    bool body_matters; /* it is not known, and might have changed the verdict */
};

struct view view_of(const struct net_policy *p, const struct net_target *t, bool audited_too);

/* Whether only the requests that its entries name are allowed. */
bool view_is_restricted(const struct view *v);

/* The scope of an entry that has a say; otherwise NULL. */
const struct scope *view_scope(const struct view *v, const struct net_rule *rule);

void hearing_cite(struct hearing *h, const struct net_rule *rule, const char *part);

/* A request that is unreadable, or whose body is unknown, is a finding and not a failure. */
MUST_USE int hearing_sort_failure(struct hearing *h, int status, const struct error *fault,
                                  struct error *err);

MUST_USE int hearing_acts(struct hearing *h, const struct protocol *protocol, const struct findings **ret,
                          struct error *err);

/* For a request that is allowed: takes that back if an entry with `ask` matches it. */
MUST_USE int hearing_ask(struct hearing *h, struct error *err);
