/* nftables: the one chain that turns the workload's traffic towards the gateway.
 *
 * It is for convenience, not for safety: without it the namespace still has no way out.
 * In the words of the nft tool:
 *
 *     table inet paddock {
 *         chain output {
 *             type nat hook output priority -100
 *             udp dport 53 redirect to :53
 *             ip daddr INSIDE accept            # one for each range; ip6 likewise
 *             meta l4proto tcp redirect to :CAPTURE
 *             drop
 *         }
 *     } */
#pragma once

#include "base/addr.h"

enum { DNS_PORT = 53, NFTABLES_INSIDE_RANGES = 4 };

/* Installs all of it or nothing. -ENOSYS: this kernel lacks nftables, or its NAT. */
MUST_USE int nftables_redirect(const struct cidr inside[NFTABLES_INSIDE_RANGES], uint16_t capture_port,
                               struct error *err);
