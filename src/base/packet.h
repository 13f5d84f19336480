/* packet: one datagram, with at most one descriptor, over a SOCK_SEQPACKET socket. */
#pragma once

#include "base/slice.h"

MUST_USE int packet_pair(int pair[2], struct error *err);

/* `fd` may be -1, and stays the caller's. Never raises SIGPIPE.
 * -EPIPE: the peer is gone. -EAGAIN: a non-blocking socket is full. */
MUST_USE int packet_send(int sock, struct slice bytes, int fd, struct error *err);

/* *ret borrows from `space`. *ret_fd is -1 or the caller's to close.
 * -EPIPE: the peer is gone. -EAGAIN: a non-blocking socket is empty. -EMSGSIZE: it did not fit. */
MUST_USE int packet_receive(int sock, void *space, size_t size, struct slice *ret, int *ret_fd,
                            struct error *err);
