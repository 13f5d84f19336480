/* addr: IPv4 and IPv6 addresses and ranges.
 *
 * Invariant: an address has one form. ::ffff:192.0.2.1 is only the socket interface's way to say
 *            192.0.2.1, so it becomes that wherever it comes in. */
#pragma once

#include <netinet/in.h>

#include "base/slice.h"

struct addr {
    sa_family_t family; /* AF_INET or AF_INET6 */
    uint8_t bytes[16];  /* in network order; IPv4 leaves the last twelve zero */
};

struct cidr {
    struct addr base;
    unsigned bits;
};

/* Room for a socket address of either family. */
union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

enum { ADDR_TEXT_MAX = INET6_ADDRSTRLEN };

/* Four plain decimal numbers, or IPv6 without brackets or a zone. */
MUST_USE bool addr_parse(struct slice text, struct addr *ret);

/* Returns `out`. */
const char *addr_text(const struct addr *a, char out[ADDR_TEXT_MAX]);

struct addr addr_loopback(sa_family_t family);
bool addr_equal(const struct addr *a, const struct addr *b);

/* 32 or 128. */
unsigned addr_bits(const struct addr *a);

/* The IPv4 address that a NAT64, 6to4 or IPv4-compatible address leads to. */
MUST_USE bool addr_embedded(const struct addr *a, struct addr *ret);

/* Whether the kernel would deliver `a`, or the address embedded in it, to this machine.
 * True also when the kernel cannot be asked. */
bool addr_is_own(const struct addr *a);

/* False for any other family. */
MUST_USE bool addr_from_socket(const struct sockaddr *sa, struct addr *ret, uint16_t *ret_port);

/* Returns the length to give to bind or connect. */
socklen_t addr_to_socket(const struct addr *a, uint16_t port, union endpoint *ret);

/* ADDRESS/BITS, or an address alone. Bits beyond the prefix are kept as written; see cidr_first. */
MUST_USE bool cidr_parse(struct slice text, struct cidr *ret);

struct addr cidr_first(const struct cidr *range);
bool cidr_has(const struct cidr *range, const struct addr *a);
