/* code_host: one entry of git.hosts: rules with blanks, filled in for each of the user's repositories. No
 * I/O.
 *
 * Invariant: what fills a blank holds no wildcard, so a rule never comes to cover another repository. */
#pragma once

#include "policy/policy.h"

struct repository_name {
    const char *host, *owner, *name;
};

/* The checks of KEY_GIT_HOSTS, whose text becomes the host, and of KEY_GIT_REPOS. */
MUST_USE int code_host_check(struct arena *a, struct entry *e, struct error *err);
MUST_USE int code_host_check_repository(struct arena *a, struct entry *e, struct error *err);

/* Reads HOST/OWNER/NAME, or a URL as git takes it over HTTPS or SSH. -EINVAL: it is neither. */
MUST_USE int repository_name_parse(struct arena *a, const char *text, struct repository_name *ret,
                                   struct error *err);

/* Adds the entry's rules for one repository to the policy, and to its secret's `only`. */
MUST_USE int code_host_grant(struct policy *p, const struct entry *host, const struct repository_name *r,
                             const struct strings *default_branches, struct error *err);

/* Settings for git inside: HTTPS in place of SSH, and the placeholder for a password. */
void code_host_git_settings(const struct policy *p, struct buf *out);
