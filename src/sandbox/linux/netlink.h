/* netlink: a few requests to the kernel, sent in one piece.
 *
 * Invariant: libmnl checks no bounds, so only requests whose size is fixed in the source go here. */
#pragma once

#include <libmnl/libmnl.h>
#include <stdalign.h>

#include "base/addr.h"

/* A zeroed one is empty. */
struct netlink_batch {
    alignas(struct nlmsghdr) uint8_t bytes[4096];
    struct nlmsghdr *last;
};

/* Starts a request with its family's own header. Attributes may be added until the next is started. */
struct nlmsghdr *netlink_add(struct netlink_batch *b, uint16_t type, uint16_t flags, const void *header,
                             size_t header_size);

/* Fails with the first error that the kernel reports. */
MUST_USE int netlink_submit(int fd, const struct netlink_batch *b, struct error *err);

/* Requests about `lo`, for netlink_configure. */
void netlink_add_link_up(struct netlink_batch *b);
void netlink_add_address(struct netlink_batch *b, const struct addr *address);

/* `type` is RTN_UNICAST, or RTN_LOCAL to make every address the namespace's own. */
void netlink_add_default_route(struct netlink_batch *b, uint8_t type, const struct addr *source);

MUST_USE int netlink_configure(const struct netlink_batch *b, struct error *err);
