#include "proto/jsonrpc.h"

/* From the range that JSON-RPC leaves to servers, and not one to which MCP's libraries give a meaning. */
enum { CODE_REFUSED = -32090 };

int jsonrpc_parse(const json_t *message, struct jsonrpc_message *ret, struct error *err)
{
    const json_t *method = json_object_get(message, "method");

    *ret = (struct jsonrpc_message){ json_string_value(method), json_object_get(message, "params") };
    if (method ? !ret->method : !json_object_get(message, "result") && !json_object_get(message, "error"))
        return error_set(err, -EBADMSG, "its body is not a JSON-RPC message");
    if (!json_body_has_only(message, method ? "jsonrpc id method params" : "jsonrpc id result error"))
        return error_set(err, -EBADMSG, "its JSON-RPC message has a key that JSON-RPC does not define");
    return 0;
}

json_t *jsonrpc_failure(json_t *id, const char *text)
{
    return json_pack("{s:s, s:O, s:{s:i, s:s}}", "jsonrpc", "2.0", "id", id, "error", "code", CODE_REFUSED,
                     "message", text);
}

json_t *jsonrpc_refuse(const json_t *body, const char *text, bool *ret_awaited)
{
    json_auto_t *answers = json_array();

    for (size_t i = 0; i < json_body_batch_size(body) && i < JSONRPC_BATCH_MAX; i++) {
        const json_t *message = json_body_batch_item(body, i);
        json_t *id = json_object_get(message, "id");
        if (id && json_object_get(message, "method") &&
            json_array_append_new(answers, jsonrpc_failure(id, text)) < 0)
            return NULL;
    }
    *ret_awaited = json_array_size(answers) > 0;
    if (!*ret_awaited)
        return jsonrpc_failure(json_null(), text);
    return json_incref(json_is_array(body) ? answers : json_array_get(answers, 0));
}
