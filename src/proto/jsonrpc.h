/* jsonrpc: the messages of JSON-RPC, which MCP also uses, and the errors that answer them. No I/O.
 *
 * Trust:     every value is hostile.
 * Invariant: an error never quotes the message. */
#pragma once

#include "proto/json_body.h"

enum { JSONRPC_BATCH_MAX = 1024 };

struct jsonrpc_message {
    const char *method;   /* NULL in a response, which an MCP client sends when its server has asked */
    const json_t *params; /* or NULL */
};

/* One message of a batch. *ret borrows from it. -EBADMSG: it is something else, or something more. */
MUST_USE int jsonrpc_parse(const json_t *message, struct jsonrpc_message *ret, struct error *err);

/* The answer that fails one request. NULL when memory runs out. */
MUST_USE json_t *jsonrpc_failure(json_t *id, const char *text);

/* The answer that fails every request in `body`, which may be anything or NULL. Where nothing in it awaits
 * an answer, *ret_awaited is false, and the error has a null id. NULL when memory runs out. */
MUST_USE json_t *jsonrpc_refuse(const json_t *body, const char *text, bool *ret_awaited);
