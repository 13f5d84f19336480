/* Rules for GraphQL, MCP, JSON-RPC and git. */
#include "hearing.h"
#include "proto/json_body.h"

#define NO "not allowed"
#define LISTED "deny list"

#define QUERIES "+requests: [GET /**], graphql: {operations: [query]}"
#define COMMENTS "+graphql: {operations: [mutation], names: [Add*], fields: [addComment]}"
#define NO_DELETE "+h.test\n-graphql: {fields: [delete*]}"
#define ASK_OF_PROD                                                                                          \
    "+graphql: {operations: [mutation]}\n+graphql: {fields: [drop], args: {name: prod*}}, ask: true"
#define GQL "POST /graphql"
#define STORED "'extensions': {'persistedQuery': {'version': 1, 'sha256Hash': 'abc'}}"

static const struct hearing_row graphql[] = {
    { "a query", QUERIES, GQL, "{'query': '{a}', 'variables': {}, 'operationName': null}" },
    { "an argument that may be the one to ask about", ASK_OF_PROD, GQL,
      "{'query': 'mutation($n: String = \\'prod\\') {drop(name: $n)}'}", "needs the user's yes",
      "ask: true" },
    { "an argument that is another", ASK_OF_PROD, GQL, "{'query': 'mutation {drop(name: \\'test\\')}'}" },
    { "an audited question", "+requests: [DELETE /**], ask: true, audit: true", "DELETE /a", NULL,
      "needs the user's yes", "ask: true", true },
    { "a mutation", QUERIES, GQL, "{'query': 'mutation {a(k: \\'SECRET\\')}'}", "mutation of a",
      "graphql: {operations: [\"mutation\"], fields: [\"a\"]}" },
    { "a mutation beside the query that is named", QUERIES, GQL,
      "{'query': 'query A {a} mutation B {b}', 'operationName': 'A'}", "mutation of b" },
    { "a batch", QUERIES, GQL, "[{'query': '{a}'}, {'query': '{b}'}]" },
    { "a mutation in a batch", QUERIES, GQL, "[{'query': '{a}'}, {'query': 'mutation {b}'}]", NO },
    { "an empty batch", QUERIES, GQL, "[]", "empty" },
    { "application/graphql", QUERIES, GQL "\nContent-Type: application/graphql", "{a}" },
    { "a mutation as application/graphql", QUERIES, GQL "\nContent-Type: application/graphql", "mutation {a}",
      NO },
    { "a query by GET", QUERIES, "GET /graphql?query=%7Ba%7D&variables=%7B%7D&op=x" },
    { "a mutation by GET", QUERIES, "GET /graphql?query=mutation+%7Ba%7D", NULL, "mutation of a" },
    { "by GET in another case", QUERIES, "GET /GraphQL/?query=mutation+%7Ba%7D", NULL, NO },
    { "by GET round a corner", QUERIES, "GET /x/../graphql?query=mutation+%7Ba%7D", NULL, "dot segment" },
    { "two queries by GET", QUERIES, "GET /graphql?query=%7Ba%7D&query=mutation%7Ba%7D", NULL, "twice" },
    { "a look-alike by GET", QUERIES, "GET /graphql?query=%7Ba%7D&Query=mutation%7Ba%7D", NULL, "key" },
    { "the console", QUERIES, "GET /graphql" },
    { "a query in the URL of a POST", QUERIES, GQL "?query=mutation%7Ba%7D", "{'query': '{a}'}", "both" },
    { "a doubled key", QUERIES, GQL, "{'query': '{a}', 'qu\\u0065ry': 'mutation {a}'}", "twice" },
    { "a key in another case", QUERIES, GQL, "{'query': '{a}', 'Query': 'mutation {a}'}", "key" },
    { "a NUL", QUERIES, GQL, "{'query': '{a}\\u0000'}", "NUL" },
    { "malformed JSON", QUERIES, GQL, "{'query': SECRET}", "malformed" },
    { "a form", QUERIES, GQL "\nContent-Type: application/x-www-form-urlencoded", "{'query': '{a}'}",
      "Content-Type" },
    { "UTF-8", QUERIES, GQL "\nContent-Type: application/json; charset=UTF-8", "{'query': '{a}'}" },
    { "UTF-7", QUERIES, GQL "\nContent-Type: application/json; charset=utf-7", "{'query': '{a}'}", "UTF-8" },
    { "a WebSocket", QUERIES, "WEBSOCKET /graphql", NULL, "WebSocket" },
    { "another endpoint", QUERIES, "POST /repos", "{'query': '{a}'}", NO },
    { "a named endpoint", "+graphql: {path: /q, operations: query}", "POST /q", "{'query': 'mutation {a}'}",
      NO, "path: \"/q\"" },
    { "the endpoint by name in requests", "+requests: [POST /graphql], graphql: {operations: []}", GQL,
      "{}" },
    { "persisted", QUERIES, GQL, "{" STORED "}", "persisted" },
    { "persisted beside a query", QUERIES, GQL, "{'query': '{a}', 'doc_id': 'SECRET'}", "persisted" },
    { "persisted by GET", QUERIES, "GET /graphql?documentId=SECRET", NULL, "persisted" },
    { "persisted by its id", "+graphql: {persisted: [abc]}", GQL, "{" STORED "}" },
    { "persisted alone allows no query", "+graphql: {persisted: true}", GQL, "{'query': '{a}'}", NO },
    { "name and field", COMMENTS, GQL, "{'query': 'mutation AddOne {x: addComment __typename}'}" },
    { "another name", COMMENTS, GQL, "{'query': 'mutation {addComment}'}", NO },
    { "an alias", COMMENTS, GQL, "{'query': 'mutation Add {addComment: deleteRepo}'}", "deleteRepo" },
    { "a fragment", COMMENTS, GQL, "{'query': 'mutation Add {...F} fragment F on M {deleteRepo}'}",
      "deleteRepo" },
    { "each act by another entry", QUERIES "\n" COMMENTS, GQL,
      "{'query': 'query {a} mutation Add {addComment}'}" },
    { "deny leaves the rest", NO_DELETE, GQL, "{'query': 'mutation {add}'}" },
    { "deny", NO_DELETE, GQL, "{'query': 'mutation {x: deleteRepo}'}", LISTED },
    { "deny what is persisted", NO_DELETE, GQL, "{" STORED "}", LISTED },
    { "deny what is unreadable", NO_DELETE, GQL "\nContent-Type: text/plain", "x", "cannot check" },
    { "deny at an unusual endpoint", NO_DELETE, "POST /q", "{'query': 'mutation {deleteRepo}'}", LISTED },
    { "deny what is persisted there", NO_DELETE, "POST /q", "{" STORED "}", LISTED },
    { "deny what only looks like it", NO_DELETE, "GET /search?query=SECRET", NULL, "cannot check", "`path`" },
    { "deny leaves other JSON", NO_DELETE, "POST /issues", "{'title': 'x'}" },
    { "deny with a path", "+h.test\n-graphql: {path: /q}", "POST /search", "{'query': 'x'}" },
};

#define TOOLS "+mcp: {tools: [search, {name: read, args: {path: 'docs/**'}}]}"
#define NESTED "+mcp: {tools: [{name: read, args: {o: {n: [1, 2], on: true}, q: '*'}}]}"
#define NO_KEYS "+h.test\n-mcp: {tools: [{name: '*', args: {path: 'keys/**'}}, erase]}"
#define MCP "POST /mcp"
#define METHOD(name) "{'jsonrpc': '2.0', 'id': 1, 'method': '" name "'}"
#define NO_WATCH "+h.test\n-mcp: {methods: [{name: resources/subscribe, args: {uri: key}}]}"
#define LISTEN(filter)                                                                                       \
    "{'id': 1, 'method': 'subscriptions/listen', 'params': {'notifications': {" filter "}}}"
#define CALL(params) "{'jsonrpc': '2.0', 'id': 1, 'method': 'tools/call', 'params': {" params "}}"
#define READ(arguments) CALL("'name': 'read', 'arguments': {" arguments "}")

static const struct hearing_row rpc[] = {
    { "initialize", TOOLS, MCP, METHOD("initialize") },
    { "a notification", TOOLS, MCP, "{'jsonrpc': '2.0', 'method': 'notifications/initialized'}" },
    { "a reply to the server", TOOLS, MCP, "{'jsonrpc': '2.0', 'id': 1, 'result': {}}" },
    { "the event stream", TOOLS, "GET /mcp\nAccept: text/event-stream" },
    { "the end of a session", TOOLS, "DELETE /mcp\nMcp-Session-Id: 1" },
    { "no other DELETE", TOOLS, "DELETE /repos/a\nMcp-Session-Id: 1", NULL, NO },
    { "a tool", TOOLS, MCP, CALL("'name': 'search', 'arguments': {'q': 'x'}") },
    { "another tool", TOOLS, MCP, CALL("'name': 'erase', 'arguments': {'k': 'SECRET'}"), "tool erase",
      "mcp: {tools: [\"erase\"]}" },
    { "another method", TOOLS, MCP, METHOD("resources/read"), "resources/read" },
    { "a method that is listed", "+mcp: {methods: [resources/*]}", MCP, METHOD("resources/read") },
    { "methods do not lift tools", "+mcp: {methods: '*', tools: a}", MCP, CALL("'name': 'b'"), NO },
    { "a batch", TOOLS, MCP, "[" METHOD("ping") "," CALL("'name': 'erase'") "]", "erase" },
    { "a batch in a batch", TOOLS, MCP, "[[" CALL("'name': 'erase'") "]]", "not a JSON-RPC" },
    { "headers that mirror the body", TOOLS, MCP "\nMcp-Method: tools/call\nMcp-Name: search",
      CALL("'name': 'search'") },
    { "a name in base64", TOOLS, MCP "\nMcp-Name: =?base64?c2VhcmNo?=", CALL("'name': 'search'") },
    { "another name in base64", TOOLS, MCP "\nMcp-Name: =?base64?ZGVsZXRl?=", CALL("'name': 'search'"),
      "differs" },
    { "another name in a second header", TOOLS, MCP "\nMcp-Name: search\nMcp_Name: delete",
      CALL("'name': 'search'"), "differs" },
    { "another method in a header", TOOLS, MCP "\nMcp-Method: tools/call", "{'id': 1, 'method': 'ping'}",
      "differs" },
    { "listening for lists", TOOLS, MCP, LISTEN("'toolsListChanged': true, 'resourceSubscriptions': []") },
    { "listening for a resource", TOOLS, MCP, LISTEN("'resourceSubscriptions': ['a']"), NO },
    { "listening by a look-alike", TOOLS, MCP, LISTEN("'ResourceSubscriptions': ['a']"), NO },
    { "listening for a denied resource", NO_WATCH, MCP, LISTEN("'resourceSubscriptions': ['a', 'key']"),
      LISTED },
    { "listening for another resource", NO_WATCH, MCP, LISTEN("'resourceSubscriptions': ['a']") },
    { "input for a task", TOOLS, MCP, "{'id': 1, 'method': 'tasks/update'}" },
    { "a call that poses as a reply", TOOLS, MCP, "{'id': 1, 'result': {}, 'Method': 'tools/call'}", "key" },
    { "two names", TOOLS, MCP, CALL("'name': 'search', 'NAME': 'erase'"), "one tool" },
    { "a long s", TOOLS, MCP, CALL("'name': 'search', 'argument\\u017f': {}"), "one set" },
    { "a broad POST is no way round", TOOLS ", requests: [POST /**]", MCP, CALL("'name': 'erase'"), NO },
    { "an argument", TOOLS, MCP, READ("'path': 'docs/a..b/c.md', 'other': 1") },
    { "an argument elsewhere", TOOLS, MCP, READ("'path': 'src/SECRET'"), NO },
    { "dots", TOOLS, MCP, READ("'path': 'docs/../x'"), NO },
    { "final dots", TOOLS, MCP, READ("'path': 'docs/..'"), NO },
    { "encoded dots", TOOLS, MCP, READ("'path': 'docs/%2e%2e%2fx'"), NO },
    { "dots and a backslash", TOOLS, MCP, READ("'path': 'docs/..\\\\x'"), NO },
    { "dots and a tab", TOOLS, MCP, READ("'path': 'docs/.\\t./x'"), NO },
    { "a missing argument", TOOLS, MCP, READ(""), NO },
    { "a look-alike argument", TOOLS, MCP, READ("'path': 'docs/a', 'Path': 'x'"), NO },
    { "a list", TOOLS, MCP, READ("'path': ['docs/a', 'docs/b']") },
    { "a list with a stray", TOOLS, MCP, READ("'path': ['docs/a', 'x']"), NO },
    { "an object", TOOLS, MCP, READ("'path': {'a': 'docs/a'}"), NO },
    { "nested arguments", NESTED, MCP, READ("'o': {'n': 2, 'on': true}") },
    { "another number", NESTED, MCP, READ("'o': {'n': 3, 'on': true}"), NO },
    { "deny leaves housekeeping", NO_KEYS, MCP, METHOD("tools/list") },
    { "deny leaves other arguments", NO_KEYS, MCP, READ("'path': 'docs/a'") },
    { "deny a tool", NO_KEYS, "POST /unusual", CALL("'name': 'Erase'"), LISTED },
    { "deny JSON behind another type", NO_KEYS, "POST /unusual\nContent-Type: text/plain; a=application/json",
      CALL("'name': 'erase'"), "cannot check" },
    { "deny JSON as the second type", NO_KEYS,
      "POST /unusual\nContent-Type: text/plain\nContent-Type: application/json", CALL("'name': 'erase'"),
      "cannot check" },
    { "deny leaves text", NO_KEYS, "POST /unusual\nContent-Type: text/plain", CALL("'name': 'erase'") },
    { "deny an argument", NO_KEYS, MCP, READ("'path': ['a', 'keys/SECRET']"), LISTED },
    { "deny a detour", NO_KEYS, MCP, READ("'path': './keys/a'"), LISTED },
    { "deny a look-alike", NO_KEYS, MCP, READ("'PATH': 'keys/a'"), LISTED },

    { "JSON-RPC", "+jsonrpc: {methods: [eth_get*]}", "POST /", METHOD("eth_getBalance") },
    { "JSON-RPC has no housekeeping", "+jsonrpc: {methods: [a]}", "POST /", METHOD("ping"), NO,
      "jsonrpc: {methods: [\"ping\"]}" },
    { "by position", "+jsonrpc: {methods: [{name: a, args: {1: x}}]}", "POST /",
      "{'method': 'a', 'params': [0, 'x']}" },
    { "by another position", "+jsonrpc: {methods: [{name: a, args: {1: x}}]}", "POST /",
      "{'method': 'a', 'params': ['x', 0]}", NO },
    { "denied by name, passed by position", "+h.test\n-jsonrpc: {methods: [{name: a, args: {k: x}}]}",
      "POST /", "{'method': 'a', 'params': ['x']}", LISTED },
    { "a call by GET", "+jsonrpc: {methods: [a]}, requests: [GET /**]", "GET /rpc?method=b", NULL, "URL" },
};

#define AGENT "+git: {repos: [acme/app], push: ['agent/*']}"
#define WITH(keys) "+git: {repos: [acme/app], push: ['agent/*'], " keys "}"
#define READ_ONLY "=requests: [GET /**], git: {repos: ['**']}"
#define NOT_MAIN "+h.test\n-git: {push: [main]}"
#define REFS(repository, service) "GET /" repository "/info/refs?service=git-" service "-pack"
#define FETCH(repository)                                                                                    \
    "POST /" repository "/git-upload-pack\nContent-Type: application/x-git-upload-pack-request"
#define PUSH(repository)                                                                                     \
    "POST /" repository "/git-receive-pack\nContent-Type: application/x-git-receive-pack-request"
#define LFS                                                                                                  \
    "POST /acme/app.git/info/lfs/objects/batch\nContent-Type: application/vnd.git-lfs+json; charset=utf-8"
#define APP PUSH("acme/app.git")

static const struct hearing_row git[] = {
    { "list", AGENT, REFS("acme/app.git", "upload") },
    { "fetch, however it is spelt", AGENT, FETCH("Acme/App"), "|" },
    { "a suffix in the rule", "+git: {repos: [/acme/app.git]}", REFS("acme/app", "upload") },
    { "another repository", AGENT, FETCH("acme/app2.git"), "|", "fetching from acme/app2",
      "git: {repos: [\"acme/app2\"]}" },
    { "a repository beneath", "+git: {repos: [acme/*]}", REFS("acme/a/b", "upload"), NULL, NO },
    { "a path through the repository", AGENT, REFS("acme/app/../../evil/x", "upload"), NULL, "dot segment" },
    { "an encoded slash", AGENT, REFS("acme%2Fapp", "upload"), NULL, "encoded slash" },
    { "the site's pages", AGENT, "GET /acme/app/issues", NULL, NO },
    { "a broad GET is no way round", AGENT ", requests: [GET /**]", REFS("evil/x", "upload"), NULL, NO },
    { "no fetch", WITH("fetch: false"), FETCH("acme/app"), "|", NO },
    { "two services", AGENT, REFS("acme/app", "upload") "&service=git-receive-pack", NULL, "services" },
    { "list for a push", AGENT, REFS("acme/app", "receive") },
    { "the probe", AGENT, APP, "|" },
    { "the probe is no question", AGENT "\n+git: {repos: [acme/app], fetch: false, push: [main]}, ask: true",
      APP, "|" },
    { "push", AGENT, APP, UPDATE "refs/heads/agent/x/y^ report-status||PACK" },
    { "push to main", AGENT, APP, UPDATE "refs/heads/agent/x|" UPDATE "refs/heads/main||PACK",
      "refs/heads/main in acme/app", "git: {repos: [\"acme/app\"], push: [\"main\"]}" },
    { "push elsewhere", AGENT, PUSH("evil/x"), UPDATE "refs/heads/agent/x||", "evil/x" },
    { "a tag is no branch", AGENT, APP, UPDATE "refs/tags/agent/x||", NO, "refs/tags/agent/x" },
    { "a branch called refs/x", AGENT, APP, UPDATE "refs/heads/refs/x||", NO },
    { "a tag", "+git: {repos: [acme/app], push: [refs/tags/v*]}", APP, UPDATE "refs/tags/v1||" },
    { "any ref", "+git: {repos: [acme/app], push: true}", APP, UPDATE "refs/notes/a||" },
    { "deletion", AGENT, APP, DELETE "refs/heads/agent/x||", "deleting", "delete: [\"agent/x\"]" },
    { "delete: true", WITH("delete: true"), APP, DELETE "refs/heads/agent/x||" },
    { "goes no further than push", WITH("delete: true"), APP, DELETE "refs/heads/main||", NO },
    { "an option", AGENT, APP, UPDATE "refs/heads/agent/x^push-options||k=SECRET||", "push option" },
    { "an option that is listed", WITH("push_options: [ci.*]"), APP,
      UPDATE "refs/heads/agent/x^push-options||ci.skip||" },
    { "a push cut short", AGENT, APP, UPDATE "refs/heads/agent/x|", "cut short" },
    { "read-only: fetch", READ_ONLY, FETCH("a/b/c.git"), "|" },
    { "read-only: list for a push", READ_ONLY, REFS("a/b", "receive"), NULL, "pushing to a/b" },
    { "read-only: the probe", READ_ONLY, APP, "|", NO },
    { "read-only: a form at a path that ends alike", READ_ONLY, "POST /a/b/new/git-upload-pack", "{}",
      "not a POST of" },
    { "read-only: LFS download", READ_ONLY, LFS, "{'operation': 'download', 'objects': []}" },
    { "read-only: LFS upload", READ_ONLY, LFS, "{'operation': 'upload', 'objects': []}", "pushing" },
    { "read-only: LFS both", READ_ONLY, LFS, "{'operation': 'download', 'Operation': 'upload'}", "key" },
    { "read-only: LFS neither", READ_ONLY, LFS, "{'operation': 'Upload'}", "neither" },
    { "read-only: an LFS object", READ_ONLY, "PUT /acme/app.git/info/lfs/objects/1", "x", "pushing" },
    { "an LFS object", AGENT, "PUT /acme/app.git/info/lfs/objects/1", "x" },
    { "no file by WebDAV", AGENT, "PUT /acme/app.git/refs/heads/main", "x", NO },
    { "a cure in git's terms", "+requests: [GET /**]", FETCH("a/b"), "|", "fetching",
      "git: {repos: [\"a/b\"]}" },
    { "deny leaves fetch", NOT_MAIN, FETCH("a/b"), "|" },
    { "deny leaves the listing", NOT_MAIN, REFS("a/b", "receive") },
    { "deny leaves other refs", NOT_MAIN, APP, UPDATE "refs/heads/x||" },
    { "deny a ref", NOT_MAIN, APP, UPDATE "refs/heads/Main||", LISTED },
    { "and its deletion", NOT_MAIN, APP, DELETE "refs/heads/main||", LISTED },
    { "and a winding path", NOT_MAIN, PUSH("a/./b"), UPDATE "refs/heads/main||", "dot segment" },
    { "deny deletion", "+h.test\n-git: {delete: true}", APP, DELETE "refs/tags/a||", LISTED },
    { "deny a repository", "+h.test\n-git: {repos: [acme/app]}", "GET /acme/app/.git/HEAD", NULL, LISTED },
    { "and no other", "+h.test\n-git: {repos: [acme/app]}", PUSH("acme/b"), UPDATE "refs/heads/main||" },
};

static void nesting_is_limited(void **state)
{
    struct error err;

    (void)state;
    for (size_t depth = JSON_BODY_DEPTH_MAX; depth <= JSON_BODY_DEPTH_MAX + 1; depth++) {
        AUTO_BUF text = BUF_INIT(KIB);
        json_auto_t *value = NULL;
        for (size_t i = 0; i < 2 * depth; i++)
            buf_add_text(&text, i < depth ? "[\"\\\"]\"," : i == depth ? "0]" : "]");
        assert_int_equal(json_body_parse(buf_slice(&text), &value, &err),
                         depth > JSON_BODY_DEPTH_MAX ? -EBADMSG : 0);
    }
    assert_mentions(err.text, "nested");
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(nesting_is_limited) };

    return RUN_ROWS(graphql, check_hearing) + RUN_ROWS(rpc, check_hearing) + RUN_ROWS(git, check_hearing) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
