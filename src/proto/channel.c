#include "proto/channel.h"

#include <sys/socket.h>

#include "base/file.h"
#include "base/packet.h"

static int name_the_peer(const struct channel *c, struct error *err)
{
    if (err->code != -EPIPE || (c->peer != PARTY_INIT && c->peer != PARTY_GATEWAY))
        return err->code;
    return error_set(err, -EPIPE, "%s died", c->peer == PARTY_INIT ? "paddock-init" : "the gateway");
}

/* A peer that gave up may have said why before we wrote to it. The message stays for whoever reads on. */
static int quote_last_words(const struct channel *c, struct error *err)
{
    uint8_t space[2 * sizeof err->text];
    ssize_t n = err->code == -EPIPE ? recv(c->fd, space, sizeof space, MSG_PEEK | MSG_DONTWAIT) : 0;
    struct error other;
    struct msg m;

    if (n < 0 && errno == ECONNRESET)
        n = recv(c->fd, space, sizeof space, MSG_PEEK | MSG_DONTWAIT);
    if (n <= 0 || msg_decode(slice_from(space, (size_t)n), -1, c->peer, c->self, &m, &other) < 0 ||
        m.type != MSG_FAILED)
        return name_the_peer(c, err);
    return error_set(err, -EPIPE, "%.*s", SLICE_ARGS(m.body));
}

int channel_send(const struct channel *c, struct msg m, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(MSG_BYTES_MAX);

    msg_encode(&m, &bytes);
    if (buf_check(&bytes, err) < 0)
        return error_wrap(err, "cannot send a message");
    return packet_send(c->fd, buf_slice(&bytes), msg_carries_fd(m.type) ? m.fd : -1, err) < 0
               ? quote_last_words(c, err)
               : 0;
}

int channel_say(const struct channel *c, enum msg_type type, uint32_t number, struct error *err)
{
    return channel_send(c, (struct msg){ .type = type, .number = number, .fd = -1 }, err);
}

int channel_send_file(const struct channel *c, enum msg_type type, struct slice bytes, struct error *err)
{
    AUTO_FD fd = -1;

    if (file_in_memory(bytes, &fd, err) < 0)
        return err->code;
    return channel_send(c, (struct msg){ .type = type, .fd = fd }, err);
}

void channel_send_failure(const struct channel *c, const struct error *failure)
{
    struct msg m = { .type = MSG_FAILED,
                     .number = (uint32_t)-failure->code,
                     .body = slice_of(failure->text) };
    struct error unheard;

    if (channel_send(c, m, &unheard) < 0)
        return; /* the peer will see the channel close instead */
}

int channel_receive(struct channel *c, struct msg *ret, struct error *err)
{
    struct slice bytes;
    AUTO_FD fd = -1;

    if (packet_receive(c->fd, c->space, sizeof c->space, &bytes, &fd, err) < 0)
        return name_the_peer(c, err);
    if (msg_decode(bytes, fd, c->peer, c->self, ret, err) < 0)
        return err->code;
    if (ret->type == MSG_FAILED) {
        /* The peer's EPIPE or EAGAIN must not pass for this channel's own. */
        int code = (int)(ret->number & 0xfff);
        return error_set(err, code == EPIPE || code == EAGAIN ? -EIO : -code, "%.*s", SLICE_ARGS(ret->body));
    }
    ret->fd = fd_move(&fd);
    return 0;
}

int channel_expect(struct channel *c, enum msg_type type, struct msg *ret, struct error *err)
{
    if (channel_receive(c, ret, err) < 0)
        return err->code;
    if (ret->type == type)
        return 0;
    fd_close(&ret->fd);
    return error_set(err, -EBADMSG, "message %u arrived in place of %u", ret->type, type);
}

int channel_expect_file(struct channel *c, enum msg_type type, struct buf *out, struct error *err)
{
    struct msg m;

    if (channel_expect(c, type, &m, err) < 0)
        return err->code;
    AUTO_FD fd = m.fd;
    return fd_read_all(fd, out, err);
}
