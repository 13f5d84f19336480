/* http_check: what HTTP/1.1 and HTTP/2 must both refuse. No I/O.
 *
 * Trust:     every byte is hostile, and may be shaped so that a server reads another request than we do.
 * Invariant: an error's text quotes no field's value, and no target. */
#pragma once

#include "proto/http.h"

enum { HTTP_HEAD_MAX = 64 * 1024, HTTP_FIELDS_MAX = 256 };

/* Checks a field that has arrived, and appends it without copying. -EBADMSG, or -EMSGSIZE for too many. */
MUST_USE int http_take_field(struct arena *a, struct http_head *h, struct slice name, struct slice value,
                             struct error *err);

/* Removes Content-Length, and gives its value, or -1 if there was none. */
MUST_USE int http_take_length(struct http_head *h, int64_t *ret, struct error *err);

/* Whether a field of that name lists `word`, as in "Connection: keep-alive, Upgrade". */
bool http_lists(const struct http_head *h, const char *name, const char *word);

/* Removes the fields that speak of one connection only. "TE: trailers" stays, as gRPC needs it. */
void http_remove_hop_fields(struct http_head *h);

/* The method, the target, and fields with which a server could be made to read others in their place. */
MUST_USE int http_check_request(const struct http_head *h, struct error *err);

/* Rules have seen only the head, so a request's trailers may not hold what belongs there. */
MUST_USE int http_check_request_trailers(const struct http_head *h, struct error *err);

/* Whether a response of this status, to this method, has no body whatever its head says. */
bool http_is_bodiless(struct slice method, unsigned status);
