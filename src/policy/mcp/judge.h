/* mcp/judge: what the rules say to one well-formed message of a local MCP server or its client. No I/O.
 *
 * Each function is true if the message may go on, perhaps with something taken out of it. */
#pragma once

#include "policy/history/history.h"
#include "policy/mcp/server.h"

/* The client's request or notification. An allowed one is counted. `history` and `params` may be NULL. */
bool mcp_judge_call(const struct mcp_server *s, struct history *history, const char *method, json_t *params,
                    struct decision *ret);

/* The server's. */
bool mcp_judge_favour(const struct mcp_server *s, const char *method, bool is_request, struct decision *ret);

/* The server's result or error. *ret is of use only for a denial. */
bool mcp_judge_response(const struct mcp_server *s, json_t *response, struct decision *ret);

/* NULL unless the value is a string with no NUL in it. */
const char *mcp_text(const json_t *value);
