#include "proto/connect.h"

void connect_request(const char *authority, const char *authorization, struct buf *out)
{
    buf_printf(out, "CONNECT %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: paddock\r\n", authority, authority);
    if (authorization)
        buf_printf(out, "Proxy-Authorization: %s\r\n", authorization);
    buf_add_text(out, "\r\n");
}

/* 0 if it is no status line. */
static unsigned status_of(const struct connect_answer *a)
{
    struct slice line = slice_from(a->start, sizeof a->start - 1), digits;
    uint64_t status;

    if (!(slice_skip(&line, "HTTP/1.1 ") || slice_skip(&line, "HTTP/1.0 ")) ||
        !slice_take(&line, 3, &digits) || !slice_to_u64(digits, &status) ||
        !slice_has(slice_of(" \r\n"), line.ptr[0]))
        return 0;
    return status >= 100 && status <= 599 ? (unsigned)status : 0;
}

int connect_read(struct connect_answer *a, struct slice *in, struct error *err)
{
    const size_t start_len = sizeof a->start - 1;
    uint32_t byte;

    while (a->status == 0 && slice_take_uint(in, 1, &byte)) {
        bool ended = byte == '\n' && a->line_len == 0;

        if (++a->total > CONNECT_ANSWER_MAX)
            return error_set(err, -EMSGSIZE, "its answer is longer than %d bytes", CONNECT_ANSWER_MAX);
        if (a->head_len < start_len)
            a->start[a->head_len] = (char)byte;
        if (++a->head_len == start_len ? !status_of(a) : ended && a->head_len < start_len)
            return error_set(err, -EBADMSG, "it does not speak HTTP");
        a->line_len = byte == '\n' ? 0 : a->line_len + (byte != '\r');
        if (ended && status_of(a) < 200)
            a->head_len = 0; /* an interim answer; the real one follows */
        else if (ended)
            a->status = status_of(a);
    }
    return 0;
}
