#include "proto/inflate.h"

#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, STEP_BYTES = 16 * 1024 };

struct inflater {
    z_stream stream;
    enum coding coding;
    bool midway; /* a stream has begun, and not ended */
    bool ended;  /* one has ended */
};

enum coding coding_of(const struct http_head *h)
{
    const struct http_field *f = http_find(h, "content-encoding");
    struct slice name = f ? slice_trim(f->value) : slice_of("");

    if (http_count(h, "content-encoding") > 1)
        return CODING_UNKNOWN;
    if (name.len == 0 || slice_is_nocase(name, "identity"))
        return CODING_IDENTITY;
    if (slice_is_nocase(name, "gzip") || slice_is_nocase(name, "x-gzip"))
        return CODING_GZIP;
    return slice_is_nocase(name, "deflate") ? CODING_DEFLATE : CODING_UNKNOWN;
}

int inflater_new(enum coding coding, struct inflater **ret, struct error *err)
{
    if (coding != CODING_GZIP && coding != CODING_DEFLATE)
        return error_set(err, -ENOTSUP, "its Content-Encoding is neither gzip nor deflate");

    struct inflater *z = calloc(1, sizeof *z);
    if (!z || inflateInit2(&z->stream, coding == CODING_GZIP ? GZIP_WINDOW_BITS : MAX_WBITS) != Z_OK) {
        free(z);
        return error_nomem(err);
    }
    z->coding = coding;
    *ret = z;
    return 0;
}

void inflater_free(struct inflater *z)
{
    if (z)
        (void)inflateEnd(&z->stream);
    free(z);
}

/* Returns zlib's status. */
static int step(struct inflater *z, struct slice *in, struct buf *out)
{
    uint8_t chunk[STEP_BYTES];
    size_t room = out->max - out->len < sizeof chunk ? out->max - out->len : sizeof chunk;
    size_t offered = in->len < MIB ? in->len : MIB;
    struct slice used;

    z->stream.next_in = in->ptr;
    z->stream.avail_in = (uInt)offered;
    z->stream.next_out = chunk;
    z->stream.avail_out = (uInt)room;
    int status = inflate(&z->stream, Z_NO_FLUSH);

    buf_add(out, slice_from(chunk, room - z->stream.avail_out));
    explicit_bzero(chunk, room - z->stream.avail_out);
    z->stream.next_out = NULL;
    return slice_take(in, offered - z->stream.avail_in, &used) ? status : Z_STREAM_ERROR;
}

int inflater_next(struct inflater *z, struct slice *in, struct buf *out, struct error *err)
{
    while (z->midway || in->len > 0) {
        if (!z->midway && z->ended && (z->coding != CODING_GZIP || inflateReset(&z->stream) != Z_OK))
            return error_set(err, -EBADMSG, "bytes follow the end of its compressed body");

        int status = step(z, in, out);
        if (buf_check(out, err) < 0)
            return err->code;
        z->midway = status != Z_STREAM_END;
        z->ended |= !z->midway;
        if (status == Z_BUF_ERROR) /* no progress: it lacks either input or room */
            return out->len == out->max;
        if (status == Z_MEM_ERROR)
            return error_nomem(err);
        if (status != Z_OK && status != Z_STREAM_END)
            return error_set(err, -EBADMSG, "its compressed body is corrupt");
    }
    return 0;
}

int inflater_end(const struct inflater *z, struct error *err)
{
    return z->midway ? error_set(err, -EBADMSG, "its compressed body is cut short") : 0;
}

int inflate_all(enum coding coding, struct slice in, struct buf *out, struct error *err)
{
    AUTO(inflater) z = NULL;

    if (coding == CODING_IDENTITY) {
        buf_add(out, in);
        return buf_check(out, err);
    }
    if (inflater_new(coding, &z, err) < 0)
        return err->code;

    int full = inflater_next(z, &in, out, err);
    if (full > 0)
        return error_set(err, -EMSGSIZE, "its body is larger than %zu bytes once decompressed", out->max);
    return full < 0 ? full : inflater_end(z, err);
}
