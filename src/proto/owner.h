/* owner: what libpaddock and the supervisor that it starts have agreed on, besides the table of messages.
 *
 * The supervisor is started under the name OWNED_NAME, with OWNER_VERSION as its argument, a file in memory
 * as standard error, and two sockets that have no name, so that nobody else can connect to them.
 *
 *     on OWNER_LINE:    MSG_ORDER, answered by MSG_DONE; then any MSG_EXEC, MSG_DECIDE, MSG_SETTLE and
 *                       MSG_STOP. The supervisor's only other word is its last: MSG_EXITED or MSG_FAILED
 *     on OWNER_EVENTS:  MSG_EVENT
 *
 * A request brings a socket of its own for the answer, so the owner's threads need not take turns. */
#pragma once

#include "proto/msg.h"

#define OWNED_NAME "paddock-owned"

enum { OWNER_LINE = 3, OWNER_EVENTS = 4, OWNER_VERSION = MSG_TYPES };

enum { PURPOSE_CONSULT = 1, PURPOSE_ASK = 2 }; /* flags: start no sandbox; the owner answers questions */

/* An order is a row of these: one byte, and a text with a length of four. */
enum order_item { ORDER_OPTION, ORDER_POLICY_TEXT };

enum { ORDER_BYTES_MAX = 16 * 1024 * 1024 };

/* An event's body is names and values in turn, each ended by a NUL. */
enum event_kind { EVENT_DECISION = 1, EVENT_QUESTION, EVENT_SETTLED, EVENT_LOG, EVENT_NOTICE };
