/* issued: the credentials that bound hosts have handed to the workload in this run, and will take back.
 *
 * Trust:     the workload can make a server say much. So only the places where servers issue credentials
 *            count, and not what the request itself held.
 * Invariant: only digests are kept, and of those the latest ISSUED_MAX. */
#pragma once

#include "gateway/stage.h"

enum { ISSUED_MAX = 4096 };

/* `word` is a token, or a cookie as NAME=VALUE. */
bool issued_has(const struct gateway *g, const struct net_target *t, struct slice word);

/* Notes what replies issue: cookies, tokens in headers and redirects, and those at the top of a JSON reply
 * or in one of Git LFS. It changes nothing. */
extern const struct stage stage_issued;
