/* http: the head of a request or response, the same whether it came by HTTP/1.1 or HTTP/2. No I/O.
 *
 * Invariant: a head that a parser made holds only valid names and values, and nothing that belongs to
 *            one connection or frames a body (Host, Connection, Content-Length, Transfer-Encoding, ...).
 *            What is sent is written anew from the head, so what was checked is what is sent. */
#pragma once

#include "base/arena.h"

struct http_field {
    struct slice name, value; /* the name as it was spelt; compare it without regard to case */
};

struct http_head {
    struct slice method, authority; /* requests */
    struct slice target;            /* requests: the path and query, as sent */
    unsigned status;                /* responses */
    LIST(struct http_field) fields;
};

/* The first field of that name, or NULL. */
const struct http_field *http_find(const struct http_head *h, const char *name);
size_t http_count(const struct http_head *h, const char *name);

void http_remove(struct http_head *h, const char *name);

/* Whether a header may have this value: one with no control character but a tab. */
bool http_is_value(struct slice s);

/* Both copy the value, and refuse one that a header may not have. http_set replaces. */
MUST_USE int http_add(struct arena *a, struct http_head *h, const char *name, struct slice value,
                      struct error *err);
MUST_USE int http_set(struct arena *a, struct http_head *h, const char *name, struct slice value,
                      struct error *err);

/* The Content-Type without its parameters; empty if there is none. */
struct slice http_media_type(const struct http_head *h);

/* False if a Content-Type names a character set that may spell ASCII in other bytes, as UTF-16 does. */
bool http_charset_extends_ascii(const struct http_head *h);
