/* reading: one request, taken apart once for all the rules that look at it. No I/O.
 *
 * Trust:     every byte is the workload's.
 * Invariant: the request is only read. Where servers would read it in different ways, that is recorded, so
 *            that an allow rule can ask for every reading to match, and a deny rule for any. */
#pragma once

#include "policy/request/decide.h"
#include "proto/json_body.h"

/* A decoded path, as a request or a pattern has it. */
struct decoded_path {
    const char *divided; /* %2F has become a slash */
    const char *whole;   /* %2F has become a byte that no plain path has */
};

struct parameter {
    struct slice name, value; /* decoded */
};

struct parameters {
    struct parameter *items;
    size_t len;
};

struct reading {
    struct arena *arena;
    const struct net_request *request;
    struct slice method, sent_path;
    struct decoded_path path;
    struct parameters query;

    const char *path_ambiguity; /* see url_path_ambiguity */
    bool query_is_ambiguous;    /* a semicolon, a fragment or a stray % */
    bool method_is_overridden;  /* by _method or a header */

    json_t *json; /* the body, once reading_json has parsed it */
};

MUST_USE int decode_path(struct arena *a, struct slice path, struct decoded_path *ret, struct error *err);

/* Sets *ambiguous as for query_is_ambiguous. */
MUST_USE int decode_query(struct arena *a, struct slice query, struct parameters *ret, bool *ambiguous,
                          struct error *err);

MUST_USE int reading_start(struct arena *a, const struct net_request *q, struct reading *ret,
                           struct error *err);
void reading_end(struct reading *r);

/* A GET or HEAD with no body, upgrade or override. */
bool reading_is_plain_get(const struct reading *r);

/* The first parameter that some server would take for `name`, or NULL. *ret_count, if given, counts them. */
const struct parameter *reading_parameter(const struct reading *r, const char *name, size_t *ret_count);

/* -EBADMSG, with the reason, unless the request can be judged by its method, path and query as they stand. */
MUST_USE int reading_check_plain(const struct reading *r, struct error *err);

/* For a reader that needs more of the body than there is. -EAGAIN: more will come. -ENODATA: the body is
 * not known. -EBADMSG: there is no more. */
MUST_USE int reading_starved(const struct reading *r, struct error *err);

/* Both fail as reading_starved does until the body is whole. The second sets r->json. */
MUST_USE int reading_check_body(const struct reading *r, const char *media_type, struct error *err);
MUST_USE int reading_json(struct reading *r, struct error *err);
