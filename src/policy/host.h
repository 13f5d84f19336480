/* host: host names, in the one spelling that rules are matched against. No I/O.
 *
 * Trust:     names come from the workload's DNS queries and TLS handshakes, and from policy files.
 * Invariant: a name is lower-case letters, digits, `-` and `_` in labels that are not empty, with no
 *            final dot, and is nothing that a resolver could take for an address. */
#pragma once

#include "base/addr.h"

enum { HOST_NAME_BYTES = 254 };

/* -EINVAL, with the cure in the text. */
MUST_USE int host_name_parse(struct slice text, char out[HOST_NAME_BYTES], struct error *err);

/* An address in any spelling that the C library takes for one: 127.0.0.1, 0x7f.1, 2130706433, ::1. */
MUST_USE bool host_address_parse(struct slice text, struct addr *ret);

/* Splits HOST, HOST:PORT, [HOST] or [HOST]:PORT. IPv6 without brackets is all host.
 * `ret_port` is empty if there is none. */
MUST_USE int host_split(struct slice text, struct slice *ret_host, struct slice *ret_port, struct error *err);

/* Whether `name` is a subdomain of `parent`, at any depth. */
bool host_is_below(const char *name, const char *parent);

/* localhost and its subdomains, which always mean loopback (RFC 6761). */
bool host_is_localhost(const char *name);
