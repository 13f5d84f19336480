/* channel: one end of a conversation between two of paddock's processes.
 *
 * It only joins msg, which knows what may be said, to packet, which moves the bytes. */
#pragma once

#include "proto/msg.h"

/* paddock-init and paddock-gateway find the supervisor on this descriptor. */
enum { CHANNEL_FD = 3 };

struct channel {
    int fd;
    enum party self, peer;
    uint8_t space[MSG_BYTES_MAX];
};

/* m.fd stays the caller's. Errors as for packet_send. */
MUST_USE int channel_send(const struct channel *c, struct msg m, struct error *err);

/* Sends a message that has neither body nor descriptor. */
MUST_USE int channel_say(const struct channel *c, enum msg_type type, uint32_t number, struct error *err);

/* Sends `bytes`, of any size, as the message's descriptor. */
MUST_USE int channel_send_file(const struct channel *c, enum msg_type type, struct slice bytes,
                               struct error *err);

/* Sends MSG_FAILED, as a process's last act. */
void channel_send_failure(const struct channel *c, const struct error *failure);

/* ret->body is valid until the next call; ret->fd is -1 or the caller's to close.
 * MSG_FAILED comes back as the error that it carries. Otherwise as for packet_receive and msg_decode. */
MUST_USE int channel_receive(struct channel *c, struct msg *ret, struct error *err);

/* Receives a message that must be of this type. */
MUST_USE int channel_expect(struct channel *c, enum msg_type type, struct msg *ret, struct error *err);

/* The counterpart of channel_send_file. */
MUST_USE int channel_expect_file(struct channel *c, enum msg_type type, struct buf *out, struct error *err);
