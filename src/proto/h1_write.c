/* Writes HTTP/1.1 heads anew, so that none of a sender's own framing gets through. */
#include "proto/h1.h"

/* The server's own phrase is not kept: HTTP/2 has none, and no stage would have looked at it. */
static const struct phrase {
    unsigned status;
    const char *text;
} phrases[] = {
    { 200, "OK" },
    { 100, "Continue" },
    { 101, "Switching Protocols" },
    { 201, "Created" },
    { 202, "Accepted" },
    { 204, "No Content" },
    { 206, "Partial Content" },
    { 301, "Moved Permanently" },
    { 302, "Found" },
    { 303, "See Other" },
    { 304, "Not Modified" },
    { 307, "Temporary Redirect" },
    { 308, "Permanent Redirect" },
    { 400, "Bad Request" },
    { 401, "Unauthorized" },
    { 402, "Payment Required" },
    { 403, "Forbidden" },
    { 404, "Not Found" },
    { 405, "Method Not Allowed" },
    { 406, "Not Acceptable" },
    { 408, "Request Timeout" },
    { 409, "Conflict" },
    { 410, "Gone" },
    { 411, "Length Required" },
    { 412, "Precondition Failed" },
    { 413, "Content Too Large" },
    { 415, "Unsupported Media Type" },
    { 416, "Range Not Satisfiable" },
    { 417, "Expectation Failed" },
    { 421, "Misdirected Request" },
    { 422, "Unprocessable Content" },
    { 429, "Too Many Requests" },
    { 431, "Request Header Fields Too Large" },
    { 500, "Internal Server Error" },
    { 501, "Not Implemented" },
    { 502, "Bad Gateway" },
    { 503, "Service Unavailable" },
    { 504, "Gateway Timeout" },
};

static const char *phrase_for(unsigned status)
{
    for (size_t i = 0; i < COUNT(phrases); i++)
        if (phrases[i].status == status)
            return phrases[i].text;
    return "Status";
}

static void add_fields(const struct http_head *h, struct buf *out)
{
    for (size_t i = 0; i < h->fields.len; i++) {
        buf_add(out, h->fields.items[i].name);
        buf_add_text(out, ": ");
        buf_add(out, h->fields.items[i].value);
        buf_add_text(out, "\r\n");
    }
}

static void add_first_lines(const struct http_head *h, bool to_proxy, struct buf *out)
{
    if (h->method.len == 0) {
        buf_add_text(out, "HTTP/1.1 ");
        buf_add_decimal(out, h->status);
        buf_add_text(out, " ");
        buf_add_text(out, phrase_for(h->status));
    } else {
        buf_add(out, h->method);
        buf_add_text(out, " ");
        if (to_proxy)
            buf_printf(out, "http://%.*s", SLICE_ARGS(h->authority));
        if (!to_proxy || !slice_is(h->target, "*"))
            buf_add(out, h->target);
        buf_add_text(out, " HTTP/1.1\r\nHost: ");
        buf_add(out, h->authority);
    }
    buf_add_text(out, "\r\n");
}

void h1_write_head(const struct http_head *h, const struct h1_framing *framing, struct buf *out)
{
    add_first_lines(h, framing->to_proxy, out);
    add_fields(h, out);
    if (framing->proxy_authorization)
        buf_printf(out, "Proxy-Authorization: %s\r\n", framing->proxy_authorization);
    if (framing->chunked) {
        buf_add_text(out, "Transfer-Encoding: chunked\r\n");
    } else if (framing->length >= 0) {
        buf_add_text(out, "Content-Length: ");
        buf_add_decimal(out, (uint64_t)framing->length);
        buf_add_text(out, "\r\n");
    }
    if (framing->websocket)
        buf_add_text(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (framing->close)
        buf_add_text(out, "Connection: close\r\n");
    buf_add_text(out, "\r\n");
}

void h1_write_last_chunk(const struct http_head *trailers, struct buf *out)
{
    buf_add_text(out, "0\r\n");
    add_fields(trailers, out);
    buf_add_text(out, "\r\n");
}
