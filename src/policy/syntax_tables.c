/* The keys of the policy's structured values. Those of its sections are in keys.c. */
#include "policy/syntax.h"

#include "policy/mcp/server.h"

enum {
    GLOBS = SYNTAX_TEXT | SYNTAX_LIST,
    TEXTS = SYNTAX_TEXT | SYNTAX_LIST | SYNTAX_EMPTY,
    COMMAND = SYNTAX_TEXT | SYNTAX_WORDS | SYNTAX_FILLED,
    CALLS = SYNTAX_TEXT | SYNTAX_MAP | SYNTAX_LIST,
    ENTRIES = SYNTAX_MAP | SYNTAX_LIST | SYNTAX_EMPTY,
};

/* clang-format off */

static const struct syntax each_text[] = { { "", SYNTAX_TEXT } };

const struct syntax syntax_top[] = {
    { "version", SYNTAX_TEXT | SYNTAX_REQUIRED, "The version of this format.", .choices = "1" },
    { "extends", TEXTS, "Profiles by name, or other files by path. They come first, so this file's values win." },
    { NULL },
};

/* Request rules. A protocol's table for deny is a part of its table for allow. */

#define GIT_ROWS \
    { "fetch", SYNTAX_FLAG, "Cloning and fetching." }, \
    { "push", GLOBS, "Branches or refs/... that are pushed to; true for all." }, \
    { "delete", GLOBS, "Branches or refs/... that are deleted; or true." }, \
    { "push_options", GLOBS, "Patterns of the options that a push carries." }

const struct syntax syntax_git[] = {
    { "repos", GLOBS | SYNTAX_REQUIRED, "Repositories by path, such as acme/app; \"**\" for all." },
    GIT_ROWS,
    { NULL },
};

static const struct syntax git_denied[] = {
    { "repos", GLOBS, "Repositories by path, such as acme/app. Left out: all." },
    GIT_ROWS,
    { NULL },
};

#define PATH_ROW { "path", GLOBS | SYNTAX_FILLED, "The endpoint's path, where it is not a usual one." }

#define GRAPHQL_ROWS(mark) \
    PATH_ROW, \
    { "operations", GLOBS | (mark), "Kinds of operation.", .choices = "query mutation subscription" }, \
    { "names", GLOBS, "Patterns of the operation's name." }, \
    { "fields", GLOBS | (mark), "Patterns of root fields." }

const struct syntax syntax_graphql[] = {
    GRAPHQL_ROWS(SYNTAX_SOME_OF),
    { "persisted", GLOBS | SYNTAX_SOME_OF, "Ids of queries that the server has stored; true for all." },
    { "args", SYNTAX_NAMES | SYNTAX_EMPTY, "A pattern for each of these arguments of the root field.", each_text },
    { "through", GLOBS, "The only steps from field to field that a query may take." },
    { "remembered", GLOBS, "Arguments that must hold an id that an earlier reply gave." },
    { NULL },
};

static const struct syntax graphql_denied[] = { GRAPHQL_ROWS(0), { NULL } };

static const struct syntax each_argument[] = { { "", GLOBS | SYNTAX_NAMES, NULL, each_argument } };

const struct syntax syntax_call[] = {
    { "name", SYNTAX_TEXT | SYNTAX_REQUIRED, "The tool or method; * is a wildcard." },
    { "args", SYNTAX_NAMES, "Patterns for its arguments, such as {path: \"docs/**\"}.", each_argument },
    { NULL },
};

#define TOOLS_ROW(mark) { "tools", CALLS | (mark), "Tools, by name or as {name, args}.", syntax_call }
#define METHODS_ROW(mark) { "methods", CALLS | (mark), "Methods, by name or as {name, args}.", syntax_call }

const struct syntax syntax_mcp[] = { PATH_ROW, TOOLS_ROW(SYNTAX_SOME_OF), METHODS_ROW(SYNTAX_SOME_OF), { NULL } };
const struct syntax syntax_jsonrpc[] = { PATH_ROW, METHODS_ROW(SYNTAX_REQUIRED), { NULL } };

#define HOST_ROW { "host", SYNTAX_TEXT | SYNTAX_REQUIRED, "HOST[:PORT]: a name, \"*.name\", \"*\", an address or a range." }

#define SCOPE_ROWS(graphql, git) \
    { "programs", GLOBS | SYNTAX_FILLED, "The entry is only for these programs, by name or full path." }, \
    { "requests", GLOBS, "METHOD PATH[?QUERY], such as GET /**." }, \
    { "graphql", SYNTAX_MAP, "GraphQL operations.", graphql }, \
    { "mcp", SYNTAX_MAP, "Calls to a remote MCP server.", syntax_mcp }, \
    { "jsonrpc", SYNTAX_MAP, "JSON-RPC calls.", syntax_jsonrpc }, \
    { "git", SYNTAX_MAP, "git and Git LFS over HTTP.", git }, \
    { "audit", SYNTAX_FLAG, "Only log what the entry would deny." }

const struct syntax syntax_allow[] = {
    HOST_ROW,
    { "private", SYNTAX_FLAG, "The name may lead to a private address." },
    { "ask", SYNTAX_FLAG, "What the entry matches waits for your yes." },
    SCOPE_ROWS(syntax_graphql, syntax_git),
    { NULL },
};

const struct syntax syntax_deny[] = { HOST_ROW, SCOPE_ROWS(graphql_denied, git_denied), { NULL } };

const struct syntax syntax_proxy[] = {
    { "url", SYNTAX_TEXT, "http://[USER:PASSWORD@]HOST[:PORT], or none. Left out: as the variables say." },
    { "except", TEXTS, "Hosts and ranges that are reached directly." },
    { "any_name", SYNTAX_FLAG, "Let the proxy resolve every allowed name." },
    { NULL },
};

/* Secrets. */

const struct syntax syntax_mask[] = {
    { "file", SYNTAX_TEXT | SYNTAX_REQUIRED, "The file that is shown with placeholders." },
    { "format", SYNTAX_TEXT, "Where its name does not tell.", .choices = "json yaml ini toml env netrc git-credentials" },
    { "fields", TEXTS, "Patterns of fields to mask, besides those that look secret." },
    { "hosts", TEXTS, "The hosts that get the real values." },
    { NULL },
};

const struct syntax syntax_source[] = {
    { "env", SYNTAX_TEXT | SYNTAX_ONE_OF, "A variable of another name." },
    { "keyring", SYNTAX_TEXT | SYNTAX_ONE_OF, "An item of your keyring, of another name." },
    { "file", SYNTAX_TEXT | SYNTAX_ONE_OF, "A file." },
    { "field", SYNTAX_TEXT, "The field of that file. Left out: all of it.", .needs = "file" },
    { "command", COMMAND | SYNTAX_ONE_OF, "[PROGRAM, ARG, ...], which runs outside the sandbox and prints the value." },
    { "git_credential", SYNTAX_TEXT | SYNTAX_ONE_OF, "The URL for which git's credential helpers are asked." },
    { NULL },
};

const struct syntax syntax_first[] = {
    { "keep", TEXTS, "The file's other fields that are kept with the login." },
    { "set", SYNTAX_NAMES | SYNTAX_EMPTY, "~/FILE: FIELD, which is set to true inside.", each_text },
    { NULL },
};

const struct syntax syntax_oauth[] = {
    { "token_url", SYNTAX_TEXT | SYNTAX_REQUIRED, "The token endpoint: https://HOST/PATH." },
    { "access", SYNTAX_TEXT | SYNTAX_REQUIRED, "The file's field for the access token." },
    { "refresh", SYNTAX_TEXT, "Its field for the refresh token." },
    { "id", SYNTAX_TEXT, "Its field for the ID token." },
    { "expires", SYNTAX_TEXT, "Its field for the expiry." },
    { "first", SYNTAX_MAP | SYNTAX_EMPTY, "Keep a login that is first made inside.", syntax_first },
    { NULL },
};

const struct syntax syntax_aws[] = { { "profile", SYNTAX_TEXT, "The profile in the credentials file." }, { NULL } };

const struct syntax syntax_secret[] = {
    { "from", SYNTAX_TEXT | SYNTAX_MAP | SYNTAX_LIST | SYNTAX_FILLED | SYNTAX_REQUIRED,
      "Where the value is. Of several places, the first that has it.", syntax_source, "env keyring" },
    { "hosts", GLOBS | SYNTAX_FILLED | SYNTAX_REQUIRED, "The hosts that get the real value. This does not allow them." },
    { "headers", TEXTS, "Headers in which it is swapped, besides the usual ones." },
    { "query", TEXTS, "Query parameters in which it is swapped." },
    { "body", TEXTS, "Fields of a body in which it is swapped." },
    { "own_credentials", SYNTAX_FLAG, "The workload may bring credentials of its own to these hosts." },
    { "optional", SYNTAX_FLAG, "Bind it only if you have it." },
    { "allow", GLOBS, "Requests that its hosts are allowed while it is bound, such as POST /v1/**." },
    { "oauth", SYNTAX_MAP, "The file holds a login, whose tokens are renewed.", syntax_oauth },
    { "aws", SYNTAX_FLAG | SYNTAX_MAP, "It is an AWS key, with which requests are signed again.", syntax_aws },
    { "variable", SYNTAX_TEXT, "The variable that holds the placeholder, if not the secret's name." },
    { "only", ENTRIES | SYNTAX_TEXT, "The only requests that get it, written as in network.allow.", syntax_allow },
    { "remember", GLOBS, "Places in GraphQL replies that hold ids, for `remembered`." },
    { NULL },
};

const struct syntax syntax_each_secret[] = { { "", SYNTAX_MAP, NULL, syntax_secret } };

const struct syntax syntax_code_host[] = {
    { "host", SYNTAX_TEXT | SYNTAX_REQUIRED, "The host that remotes name." },
    { "secret", SYNTAX_TEXT | SYNTAX_REQUIRED, "The secret that holds its token." },
    { "user", SYNTAX_TEXT | SYNTAX_REQUIRED, "The user name that git sends with the token." },
    { "allow", ENTRIES, "Added to network.allow for each repository, with {owner} and {name} filled in.", syntax_allow },
    { "default_branch", ENTRIES, "Denied for the default {branch}, unless git.push_default_branch is true.", syntax_deny },
    { "only", ENTRIES | SYNTAX_TEXT, "Added to the secret's `only` for each repository.", syntax_allow },
    { NULL },
};

/* Agents. */

const struct syntax syntax_switches[] = {
    { "arguments", TEXTS, "Added to the agent's command line." },
    { "env", SYNTAX_NAMES | SYNTAX_EMPTY, "Variables that are set.", each_text },
    { NULL },
};

const struct syntax syntax_settings[] = {
    { "file", SYNTAX_TEXT | SYNTAX_REQUIRED, "~/PATH of the settings." },
    { "by_project", SYNTAX_TEXT, "A field that is keyed by directory. Only this project's part is copied." },
    { "omit", TEXTS, "Fields that are left out." },
    { "mask", TEXTS, "Fields that are masked, besides those that look secret." },
    { "keys", SYNTAX_NAMES | SYNTAX_EMPTY, "FIELD: the secret whose value that field holds.", each_text },
    { NULL },
};

const struct syntax syntax_endpoint[] = {
    { "url", GLOBS | SYNTAX_FILLED | SYNTAX_REQUIRED, "Where your own URL is kept: $VARIABLE, or a field's name." },
    { "secrets", TEXTS, "The secrets that go to that URL's host." },
    { "variables", TEXTS, "Fields beside it whose value is the name of a credential's variable." },
    { "allow", SYNTAX_FLAG, "Allow the host, also at a private address." },
    { NULL },
};

/* Rules with a memory. */

#define EVENT_ROWS \
    { "host", GLOBS | SYNTAX_FILLED | SYNTAX_SOME_OF, "Hosts, written as in network.deny. Left out: any." }, \
    { "request", GLOBS | SYNTAX_FILLED | SYNTAX_SOME_OF, "METHOD PATH, such as POST /api/**." }, \
    { "git", SYNTAX_TEXT | SYNTAX_MAP | SYNTAX_SOME_OF, "push, fetch, or a rule as in network.deny.", git_denied, "push fetch" }, \
    { "mcp", CALLS | SYNTAX_FILLED | SYNTAX_SOME_OF, "Tools, or a rule as in network.deny.", syntax_mcp, .in_list = syntax_call }, \
    { "graphql", SYNTAX_MAP | SYNTAX_SOME_OF, "GraphQL operations.", graphql_denied }, \
    { "jsonrpc", SYNTAX_MAP | SYNTAX_SOME_OF, "JSON-RPC calls.", syntax_jsonrpc }

#define CHECK_ROW { "check", SYNTAX_TEXT | SYNTAX_SOME_OF, "The name of a check." }

const struct syntax syntax_match[] = { EVENT_ROWS, CHECK_ROW, { NULL } };

const struct syntax syntax_cause[] = {
    EVENT_ROWS,
    { "read", GLOBS | SYNTAX_FILLED | SYNTAX_SOME_OF, "Files or directories that have been read." },
    CHECK_ROW,
    { "within", SYNTAX_TEXT, "How long it counts, such as 10m. Left out: for ever." },
    { "unchanged", SYNTAX_FLAG, "The workspace must not have changed since the check.", .needs = "check" },
    { NULL },
};

const struct syntax syntax_budget[] = {
    { "count", SYNTAX_TEXT | SYNTAX_ONE_OF, "How many times." },
    { "bytes", SYNTAX_TEXT | SYNTAX_ONE_OF, "How much is sent, such as 1M." },
    { "per", SYNTAX_TEXT | SYNTAX_REQUIRED, "In how long a time, such as 10m." },
    { NULL },
};

const struct syntax syntax_rule[] = {
    { "name", SYNTAX_TEXT | SYNTAX_REQUIRED, "Its denials are known by this." },
    { "match", SYNTAX_MAP | SYNTAX_REQUIRED, "What the rule holds back.", syntax_match },
    { "except", TEXTS, "Hosts that it leaves alone." },
    { "at_most", SYNTAX_MAP | SYNTAX_ONE_OF, "A budget.", syntax_budget },
    { "only_after", SYNTAX_MAP | SYNTAX_ONE_OF, "What must have happened first.", syntax_cause },
    { "never_after", SYNTAX_MAP | SYNTAX_ONE_OF, "What must not have happened.", syntax_cause },
    { NULL },
};

const struct syntax syntax_each_check[] = { { "", COMMAND } };

/* Local MCP servers. */

const struct syntax syntax_server_deny[] = { TOOLS_ROW(SYNTAX_SOME_OF), METHODS_ROW(SYNTAX_SOME_OF), { NULL } };

const struct syntax syntax_server[] = {
    { "command", COMMAND | SYNTAX_REQUIRED, "[PROGRAM, ARG, ...]. No shell reads it." },
    TOOLS_ROW(0),
    METHODS_ROW(0),
    { "deny", SYNTAX_MAP, "Tools and methods that are refused.", syntax_server_deny },
    { "may_ask", TEXTS, "What the server may ask of the agent.", .choices = MCP_FAVOURS },
    { "trust_workspace", SYNTAX_FLAG, "The server may read the workspace, and run from it." },
    { "files", SYNTAX_SECTION },
    { "env", SYNTAX_SECTION },
    { "network", SYNTAX_SECTION },
    { "secrets", SYNTAX_SECTION },
    { "limits", SYNTAX_SECTION },
    { NULL },
};

const struct syntax syntax_each_server[] = { { "", SYNTAX_MAP, NULL, syntax_server } };
