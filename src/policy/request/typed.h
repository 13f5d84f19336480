/* typed: a request as a person types it for `paddock why`: METHOD URL, and a line later perhaps a body.
 *
 * Trust: inside a sandbox the text is the workload's. No I/O. */
#pragma once

#include "policy/request/decide.h"

/* What it refers to is in the arena, or borrowed from the text. */
struct typed_request {
    struct net_target target;
    struct http_head head;
    struct net_request request;
};

/* The method may also be WEBSOCKET. A body is taken for JSON. *ret must not be moved. */
MUST_USE int typed_request_parse(struct arena *a, struct slice text, struct typed_request *ret,
                                 struct error *err);

/* Decides the connection and then the request, as the gateway does. */
MUST_USE int typed_request_decide(const struct net_policy *p, const struct typed_request *q,
                                  struct decision *ret, struct error *err);
