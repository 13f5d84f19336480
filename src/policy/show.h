/* show: a policy as YAML that loads back to the same policy, each line with its origin. No I/O. */
#pragma once

#include "policy/policy.h"

void policy_show(const struct policy *p, struct buf *out);

/* One indented line for each entry of `layer` that would widen `p`. Nothing if there is none. */
void policy_show_widenings(const struct policy *p, const struct policy *layer, struct buf *out);

/* One entry's value, as YAML on one line. */
void policy_show_value(const struct key_info *k, const struct entry *e, struct buf *out);
