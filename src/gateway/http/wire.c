#include "gateway/http/wire.h"

#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/buf.h"
#include "gateway/relay.h"

enum {
    READ_BYTES = 128 * KIB,
    IN_FULL = 128 * KIB, /* more than any head, or a parser could wait for ever */
    OUT_FULL = 256 * KIB,
    RECORD_BYTES = SSL3_RT_MAX_PLAIN_LENGTH,
    KEEPALIVE_SECONDS = 60,
};

/* Shared by all wires: nothing stays in it from one call to the next. */
static uint8_t scratch[READ_BYTES];

static int bio_read(BIO *bio, char *out, size_t size, size_t *ret)
{
    struct wire *w = BIO_get_data(bio);
    struct slice piece;

    BIO_clear_retry_flags(bio);
    if (w->unread.len == 0 || !slice_take(&w->unread, size < w->unread.len ? size : w->unread.len, &piece)) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(out, piece.ptr, piece.len);
    *ret = piece.len;
    return 1;
}

static int bio_write(BIO *bio, const char *bytes, size_t size, size_t *ret)
{
    struct wire *w = BIO_get_data(bio);

    fifo_add(&w->out, slice_from(bytes, size));
    *ret = size;
    return 1;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO *bio_new(struct wire *w)
{
    static BIO_METHOD *method;

    if (!method && (method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "wire"))) {
        (void)BIO_meth_set_read_ex(method, bio_read);
        (void)BIO_meth_set_write_ex(method, bio_write);
        (void)BIO_meth_set_ctrl(method, bio_control);
    }
    BIO *bio = method ? BIO_new(method) : NULL;
    if (bio) {
        BIO_set_data(bio, w);
        BIO_set_init(bio, 1);
    }
    return bio;
}

void wire_start(struct wire *w, struct watch *watch)
{
    *w = (struct wire){ .watch = watch };
    (void)setsockopt(watch->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));

    /* A NAT on the way forgets a silent connection, and an event stream can be silent for long. */
    (void)setsockopt(watch->fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
    (void)setsockopt(watch->fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ KEEPALIVE_SECONDS }, sizeof(int));
}

static void note_tls_failure(struct wire *w)
{
    w->tls_error = ERR_peek_error();
    w->ended = w->cut = true;
    ERR_clear_error();
}

/* Also drives the handshake. OpenSSL keeps a record that is not whole yet. */
static void decrypt(struct wire *w, struct slice bytes)
{
    size_t n;
    int ok = 1;

    if (ERR_peek_error())
        ERR_clear_error(); /* SSL_get_error would blame this connection for whatever was left there */
    w->unread = bytes;
    for (uint8_t *room; ok && (room = fifo_reserve(&w->in, RECORD_BYTES));) {
        ok = SSL_read_ex(w->tls, room, RECORD_BYTES, &n);
        fifo_commit(&w->in, ok ? n : 0);
        if (ok && w->unread.len == 0 && !SSL_has_pending(w->tls))
            return;
    }
    w->unread.len = 0;

    int cause = SSL_get_error(w->tls, ok);
    if (cause == SSL_ERROR_ZERO_RETURN)
        w->ended = true;
    else if (cause != SSL_ERROR_WANT_READ)
        note_tls_failure(w);
}

int wire_start_tls(struct wire *w, SSL *tls, struct error *err)
{
    struct fifo first = w->in;
    BIO *bio = bio_new(w);

    w->tls = tls;
    if (!bio)
        return error_nomem(err);
    SSL_set_bio(tls, bio, bio);
    w->in = (struct fifo){ 0 };
    w->spoke = false;
    decrypt(w, fifo_peek(&first));
    fifo_free(&first);
    return 0;
}

static bool wants_input(const struct wire *w)
{
    return !w->ended && w->in.len < IN_FULL;
}

void wire_receive(struct wire *w)
{
    if (!wants_input(w) || !watch_take(w->watch, WATCH_READ))
        return;

    ssize_t n = recv(w->watch->fd, scratch, sizeof scratch, 0);
    if (n > 0 && w->traffic)
        w->traffic->received += (size_t)n;
    if (n > 0 && w->tls) {
        decrypt(w, slice_from(scratch, (size_t)n));
    } else if (n > 0) {
        fifo_add(&w->in, slice_from(scratch, (size_t)n));
    } else if (n == 0 || errno != EAGAIN) {
        w->ended = true;
        w->cut = n < 0 || w->broken; /* a reset is reported only once */
    }
    w->spoke |= w->in.len > 0;
    if (w->in.failed)
        w->ended = w->cut = true;
}

static bool can_encrypt(const struct wire *w)
{
    return w->tls && !w->tls_error && SSL_is_init_finished(w->tls);
}

static void encrypt(struct wire *w, struct slice bytes)
{
    size_t n;

    if (bytes.len > 0 && !SSL_write_ex(w->tls, bytes.ptr, bytes.len, &n)) {
        note_tls_failure(w);
        w->broken = true;
    }
}

/* Small pieces gather, to share a record. Whole records need not be copied for that. */
void wire_write(struct wire *w, struct slice bytes)
{
    struct slice piece;

    if (w->broken || w->sending != WIRE_OPEN)
        return;
    w->written += bytes.len;
    if (can_encrypt(w) && bytes.len >= RECORD_BYTES &&
        slice_take(&bytes, (RECORD_BYTES - w->clear.len % RECORD_BYTES) % RECORD_BYTES, &piece)) {
        fifo_add(&w->clear, piece);
        encrypt(w, fifo_take(&w->clear, SIZE_MAX));
        if (!w->clear.failed && slice_take(&bytes, bytes.len - bytes.len % RECORD_BYTES, &piece))
            encrypt(w, piece);
    }
    fifo_add(w->tls ? &w->clear : &w->out, bytes);
}

bool wire_has_room(const struct wire *w)
{
    return w->clear.len + w->out.len < OUT_FULL;
}

bool wire_is_flushed(const struct wire *w)
{
    return w->broken || (w->out.len == 0 && (w->clear.len == 0 || w->tls_error));
}

void wire_end_carefully(struct wire *w)
{
    w->is_careful = true;
    relay_abort(w->watch->fd);
}

void wire_close(struct wire *w)
{
    if (w->sending != WIRE_OPEN)
        return;
    w->sending = WIRE_CLOSING;
    if (!can_encrypt(w))
        return;
    encrypt(w, fifo_take(&w->clear, SIZE_MAX));
    (void)SSL_shutdown(w->tls);
}

static void send_some(struct wire *w)
{
    struct slice bytes = fifo_peek(&w->out);

    if (bytes.len == 0 || (w->blocked && !watch_take(w->watch, WATCH_WRITE)))
        return;
    ssize_t n = send(w->watch->fd, bytes.ptr, bytes.len, 0);
    w->broken = n < 0 && errno != EAGAIN;
    if (n < 0 && (errno == ENOMEM || errno == ENOBUFS))
        w->ended = w->cut = true; /* the peer knows of no fault, and would wait for ever */
    if (n > 0 && w->traffic)
        w->traffic->sent += (size_t)n;
    (void)fifo_take(&w->out, n > 0 ? (size_t)n : 0);
    w->blocked = w->out.len > 0;
}

void wire_flush(struct wire *w)
{
    if (can_encrypt(w))
        encrypt(w, fifo_take(&w->clear, SIZE_MAX));
    if (w->clear.failed || w->out.failed)
        w->broken = w->ended = w->cut = true;
    if (!w->broken)
        send_some(w);
    if (w->broken) {
        fifo_free(&w->clear);
        fifo_free(&w->out);
    }
    if (w->sending == WIRE_CLOSING && w->out.len == 0) {
        if (w->is_careful)
            relay_spare(w->watch->fd);
        (void)shutdown(w->watch->fd, SHUT_WR);
        w->sending = WIRE_CLOSED;
    }
    watch_want(w->watch, (wants_input(w) ? WATCH_READ : 0) | (w->out.len > 0 ? WATCH_WRITE : 0));
}

void wire_stop(struct wire *w)
{
    SSL_free(w->tls);
    watch_free(w->watch);
    fifo_free(&w->in);
    fifo_free(&w->clear);
    fifo_free(&w->out);
    *w = (struct wire){ 0 };
}
