/* dns: as much of DNS (RFC 1035) as it takes to answer a stub resolver. No I/O.
 *
 * Trust:     every byte is hostile.
 * Invariant: an answer is at most DNS_ANSWER_MAX bytes, so it is never truncated. */
#pragma once

#include "base/addr.h"
#include "base/buf.h"

enum { DNS_ANSWER_MAX = 512 };

enum dns_code { DNS_OK, DNS_MALFORMED, DNS_FAILURE, DNS_NO_SUCH_NAME, DNS_UNSUPPORTED };

struct dns_query {
    uint16_t id, flags;
    enum dns_code fault;   /* DNS_OK, or all the answer that this query can have */
    struct slice question; /* as it came; empty if it could not be read */
    char name[256];        /* with dots, in the case that it came in, and not otherwise checked */
    bool wants_ipv4;       /* type A, class IN */
};

/* ret->question borrows from `packet`. False for what is not a query at all, and gets no answer. */
MUST_USE bool dns_parse_query(struct slice packet, struct dns_query *ret);

/* `address` is IPv4, or NULL for an answer without records. */
void dns_add_answer(const struct dns_query *q, enum dns_code code, const struct addr *address,
                    struct buf *out);
