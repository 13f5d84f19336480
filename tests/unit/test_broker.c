#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "policy/document.h"
#include "policy/mcp/broker.h"

#define V "{\"jsonrpc\":\"2.0\","
#define PING V "\"id\":1,\"method\":\"ping\"}\n"
#define CALL(params) V "\"id\":1,\"method\":\"tools/call\",\"params\":" params "}"
#define RESULT(value) V "\"id\":1,\"result\":" value "}\n"
#define OFFER(capabilities)                                                                                  \
    CALL("{\"name\":\"a\",\"_meta\":{\"io.modelcontextprotocol/clientCapabilities\":{" capabilities "}}}")   \
    "\n"
#define SAMPLE "{\"method\":\"sampling/createMessage\"}"

static const char entry[] =
    "{command: [x], tools: [a, b, {name: c, args: {path: docs/*}}], deny: {tools: [b]}}";

/* The client speaks, and then the server. The server hears exactly `to_server`; the client, among more. */
static const struct row {
    const char *name, *client, *server, *to_server, *to_client;
} rows[] = {
    { "a call", " " CALL("{\"name\":\"a\"}") "\r\n\n", RESULT("{}"), CALL("{\"name\":\"a\"}") "\n",
      RESULT("{}") },
    { "an unfinished line", CALL("{\"name\":\"a\"}"), "", "", "" },
    { "two on a line", CALL("{\"name\":\"a\"}") PING, "", "", "malformed" },
    { "deny wins", CALL("{\"name\":\"b\"}") "\n", "", "", "\"isError\":true" },
    { "a refusal has a type", CALL("{\"name\":\"b\"}") "\n", "", "", "\"resultType\":\"complete\"" },
    { "capabilities in a call", OFFER("\"sampling\":{},\"extensions\":{}"), "", OFFER("\"extensions\":{}"),
      "" },
    { "a request in a result", PING, RESULT("{\"inputRequests\":{\"a\":" SAMPLE "}}"), PING, "may not ask" },
    { "a list of requests", PING, RESULT("{\"inputRequests\":[" SAMPLE "]}"), PING, "may not ask" },
    { "requests by a look-alike", PING, RESULT("{\"InputRequests\":{\"a\":" SAMPLE "}}"), PING,
      "may not ask" },
    { "an error", PING, V "\"id\":1,\"error\":{\"code\":-32602}}\n", PING, "-32602" },
    { "an error that elicits", PING, V "\"id\":1,\"error\":{\"code\":-32042}}\n", PING, "add elicitation" },
    { "a way out of the path", CALL("{\"name\":\"c\",\"arguments\":{\"path\":\"docs/..\"}}") "\n", "", "",
      "these arguments" },
    { "a NUL in the name", CALL("{\"name\":\"a\\u0000\"}") "\n", "", "", "NUL" },
    { "params by position", CALL("[\"a\"]") "\n", "", "", "not an object" },
    { "an id in use", PING PING, "", PING, "in use" },
    { "a null id", V "\"id\":null,\"method\":\"ping\"}\n", "", "", "" },
    { "another version", "{\"jsonrpc\":\"1.0\",\"id\":1,\"method\":\"ping\"}\n", "", "", "not JSON-RPC 2.0" },
    { "an empty batch", "[]\n", "", "", "1 to 1024" },
    { "an answer to nothing", RESULT("{}"), RESULT("{}"), "", "" },
    { "a list under another method's id", PING,
      RESULT("{\"tools\":[{\"name\":\"b\"},{\"name\":\"c\"},{\"name\":\"a\\u0000\"},{\"name\":\"d\"},7]}"),
      PING, RESULT("{\"tools\":[{\"name\":\"c\"}]}") },
    { "a NUL in a result", PING, RESULT("\"\\u0000\""), PING, RESULT("\"\\u0000\"") },
    { "a result and an error", PING, RESULT("{},\"error\":{}"), PING, "both a result and an error" },
    { "a method that goes on after a NUL", "", V "\"method\":\"notifications/a\\u0000\"}\n", "", "" },
};

static void ignore(void *owner, const struct decision *d)
{
    (void)owner, (void)d;
}

static void hear_cut(struct broker *b, struct broker_side *from, const char *text, size_t cut)
{
    size_t first = cut < strlen(text) ? cut : strlen(text);

    broker_hear(b, from, slice_from(text, first));
    broker_hear(b, from, slice_of(text + first));
}

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO(arena) a = arena_new();
    struct node node;
    struct entry e = { "s", .node = &node };
    struct error err;

    assert_int_equal(document_parse(a, "test", slice_of(entry), &node, &err), 0);
    assert_int_equal(mcp_server_check(a, &e, &err), 0);
    for (size_t cut = 0; cut <= strlen(row->client) + strlen(row->server); cut++) {
        struct broker b = { e.detail, NULL, ignore };

        assert_int_equal(broker_open(&b, &err), 0);
        hear_cut(&b, &b.client, row->client, cut);
        hear_cut(&b, &b.server, row->server, cut);
        assert_true(slice_is(fifo_peek(&b.server.out), row->to_server));
        assert_true(*row->to_client ? slice_contains(fifo_peek(&b.client.out), slice_of(row->to_client))
                                    : b.client.out.len == 0);
        broker_close(&b);
    }
}

int main(void)
{
    struct CMUnitTest tests[COUNT(rows)];

    for (size_t i = 0; i < COUNT(rows); i++)
        tests[i] = (struct CMUnitTest){ rows[i].name, check_row, .initial_state = (void *)&rows[i] };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
