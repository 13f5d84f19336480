/* json_body: a request's JSON, read so that no server can find something else in it. No I/O.
 *
 * Trust:     every byte is hostile.
 * Invariant: an error never quotes the text. */
#pragma once

#include <jansson.h>

#include "proto/http.h"

enum { JSON_BODY_DEPTH_MAX = 64 };

/* Whether there is one Content-Type, of this media type, that names no character set but UTF-8. */
bool json_body_type_is(const struct http_head *h, const char *media_type);

/* An object or an array; the caller owns *ret.
 * -EBADMSG: malformed, nested too deeply, or with a doubled key or a NUL. */
MUST_USE int json_body_parse(struct slice text, json_t **ret, struct error *err);

/* Whether some server would take `key` for `name`. Go's decoder ignores case, others ignore "_" and "-"
 * as well, and form decoders read "name[]" as "name". */
bool json_body_key_is_like(struct slice key, const char *name);

/* Whether every key of the object is among the space-separated `keys`. */
bool json_body_has_only(const json_t *object, const char *keys);

/* Whether the object, or an object in the array, has a key like `name`. */
bool json_body_mentions(const json_t *value, const char *name);

/* Whether the object has a key that is like `name`, and yet not `name`. */
bool json_body_has_lookalike(const json_t *object, const char *name);

/* An array's items, or else the value itself as a batch of one. */
size_t json_body_batch_size(const json_t *value);
const json_t *json_body_batch_item(const json_t *value, size_t i);

/* Walks an object that is const, as json_object_foreach cannot. */
#define JSON_BODY_EACH(object, iter)                                                                         \
    for (void *(iter) = json_object_iter((json_t *)(object)); (iter);                                        \
         (iter) = json_object_iter_next((json_t *)(object), (iter)))
