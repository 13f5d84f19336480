/* address_class: how near to home an address is. Pure. */
#pragma once

#include "base/addr.h"

/* From the most freely reached to the least. */
enum address_class {
    ADDRESS_DOCUMENTATION, /* public, even if this machine has it, so that tests need no back door */
    ADDRESS_PUBLIC,
    ADDRESS_PRIVATE,
    ADDRESS_LOOPBACK,
    ADDRESS_SPECIAL, /* unspecified, multicast, broadcast. This and the rest are never reachable */
    ADDRESS_LINK_LOCAL,
    ADDRESS_METADATA,
};

/* An IPv6 address that carries an IPv4 one has the stricter of the two classes. */
enum address_class address_class(const struct addr *a);

/* The class of the narrowest known block that holds the whole range; public if there is none. */
enum address_class address_class_of_range(const struct cidr *range);

bool address_class_is_forbidden(enum address_class class);

/* "a private address" */
const char *address_class_text(enum address_class class);
