/* aws: what AWS's services have in common beyond signatures: calls that make credentials, and errors. No I/O.
 *
 * Trust: requests are the workload's, and replies the server's. */
#pragma once

#include "base/buf.h"
#include "proto/http.h"

/* Whether aws_check_call must be shown the whole body. */
bool aws_names_calls_in_body(const char *service);

/* -EPERM, with the reason as a phrase, for a call that is known to hand out a credential, other than STS's.
 * In doubt, it refuses. */
MUST_USE int aws_check_call(const char *service, const struct http_head *h, struct slice body,
                            struct error *err);

enum sts_reply { STS_UNKNOWN, STS_HARMLESS, STS_NEW_KEY };

/* For a reply of STS's that reports success. */
enum sts_reply aws_sts_reply(struct slice xml);

/* The text of the only element of that name. *ret borrows from `xml`. */
MUST_USE bool aws_xml_find(struct slice xml, const char *name, struct slice *ret);

/* Appends an AccessDenied in the form that the service's clients expect, and returns its content type.
 * `service` may be empty. `message` has no control characters. */
const char *aws_write_denial(const char *service, const struct http_head *request, const char *message,
                             struct buf *out);
