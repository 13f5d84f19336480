/* The parsers of other sandboxes' settings, and what a broken or cut file comes to. */
#include "rows.h"

#include "import/import.h"
#include "import/parse.h"

static const struct tree_row {
    const char *name;
    int (*parse)(struct arena *a, const char *file, struct slice text, struct node *ret, struct error *err);
    const char *text;
    const char *want; /* the tree, or the start of the error */
} trees[] = {
    { "JSON with all that people add", parse_json,
      "\xef\xbb\xbf// note\r\n{\r\n\t\"a\": [1, true, null, \"x\\\"]\",], /* b */ \"c\": {},\r\n}",
      "{a: [1, true, null, \"x\\\"]\"], c: {}}" },
    { "a surrogate pair", parse_json, "{\"a\": \"\\ud83d\\ude00\\/\"}", "{a: \"\xf0\x9f\x98\x80/\"}" },
    { "a doubled JSON key", parse_json, "{\"a\": 1,\n\"a\": 2}", "f:2: this is not valid JSON: duplicate" },
    { "a missing comma", parse_json, "{\"a\": 1 /*\n*/\n\"b\": 2}", "f:3: this is not valid JSON" },
    { "dotted and quoted keys", parse_toml, "a.\"b.c\" = 1\n[d . 'e.f']\n\"*.g\" = 'x\\y'",
      "{a: {b.c: 1}, d: {e.f: {\"*.g\": \"x\\\\y\"}}}" },
    { "a table after its child", parse_toml, "[a.b]\nc = 1\n[a]\nd = true # e", "{a: {b: {c: 1}, d: true}}" },
    { "arrays of tables", parse_toml, "[[a]]\nb = 1\n[a.c]\n[[a]]\nb = 2\n", "{a: [{b: 1, c: {}}, {b: 2}]}" },
    { "lists over lines", parse_toml,
      "\xef\xbb\xbf# x\r\na = [ # y\r\n  'b',\r\n  {c = [], d.e = 2},\r\n]\r\n",
      "{a: [b, {c: [], d: {e: 2}}]}" },
    { "escapes", parse_toml, "a = \"\\u002e\\U0000002f\\x41\\t\"", "{a: \"./A\\x09\"}" },
    { "long strings", parse_toml, "a = \"\"\"\nb\\\n   c\"\"\"\"\nd = '''e\n[f]'''",
      "{a: \"bc\\\"\", d: \"e\\x0a[f]\"}" },
    { "a date", parse_toml, "a = 1979-05-27 07:32:00Z ", "{a: \"1979-05-27 07:32:00Z\"}" },
    { "a doubled TOML key", parse_toml, "a = 1\n\n\"a\" = 2",
      "f:3: this is not valid TOML: this key is doubled" },
    { "a doubled table", parse_toml, "[a]\n[b]\n[a]", "f:3: this is not valid TOML: this table is doubled" },
    { "a value as a table", parse_toml, "a = []\n[a.b]",
      "f:2: this is not valid TOML: a key that has a value" },
    { "a bare word", parse_toml, "a = '''\n'''\nb = deny", "f:3: this is not valid TOML: expected a value" },
    { "two pairs on a line", parse_toml, "a = 'b' c = 1", "f:1: this is not valid TOML: expected the end" },
    { "an open string", parse_toml, "\na = \"\"\"b\n\n",
      "f:2: this is not valid TOML: a string is not closed" },
    { "an escaped NUL", parse_toml, "a = \"\\u0000\"",
      "f:1: this is not valid TOML: a string has an unknown" },
    { "a lone surrogate", parse_toml, "a = \"\\ud800\"",
      "f:1: this is not valid TOML: a string is not UTF-8" },
    { "Latin-1", parse_toml, "a = '\xe9'", "f:1: this is not valid TOML: a string is not UTF-8" },
};

static void check_tree(void **state)
{
    const struct tree_row *row = *state;
    AUTO(arena) a = arena_new();
    AUTO_BUF shown = BUF_INIT(MIB);
    struct error err;
    struct node root;

    if (row->parse(a, "f", slice_of(row->text), &root, &err) < 0) {
        assert_mentions(err.text, row->want);
    } else {
        node_show(&root, &shown);
        assert_string_equal(buf_text(&shown), row->want);
    }
    for (size_t len = 0; len < strlen(row->text); len++)
        if (row->parse(a, "f", slice_from(row->text, len), &root, &err) < 0)
            assert_true(text_starts(err.text, "f:"));
}

static const struct refusal {
    const char *name, *format, *text, *want;
} refusals[] = {
    { "a map for a list", "srt", "{\"filesystem\": {\n\"denyRead\": [\n{\"a\": 1}]}}",
      "f:3: expected a single value" },
    { "a list for a map", "srt", "{\n\"network\": [1]}", "f:2: network: expected keys" },
    { "a variable in a denial", "srt", "{\"filesystem\": {\"denyRead\": [\"$HOME/a\"]}}",
      "f:1: $HOME/a: it is not clear" },
    { "a URL in a denial", "srt", "{\"network\": {\"deniedDomains\":\n[\"https://a.test/b\"]}}",
      "f:2: https://a.test/b: this restriction cannot be kept" },
    { "a wildcard beneath the root", "srt", "{\"filesystem\": {\"denyRead\": [\"/h*/a\"]}}",
      "directly beneath /" },
    { "a base that is not here", "srt", "{\"extends\": \"code\"}", "f:1: extends: what it extends may deny" },
    { "a rule left open", "claude", "{\"permissions\": {\"deny\": [\"Read(a\"]}}", "bracket is not closed" },
    { "a misspelt mode", "codex", "\nsandbox_mode = 'readonly'",
      "f:2: sandbox_mode: \"readonly\" is unknown" },
    { "a cycle", "codex", "default_permissions = 'a'\npermissions.a.extends = 'a'",
      "f:2: extends: the profile" },
    { "a profile that is not here", "codex", "profile = 'a'", "may change the sandbox" },
    { "a misspelt default", "cursor", "{\"networkPolicy\": {\"default\": \"block\"}}",
      "Use one of: deny allow" },
    { "both generations", "mxc", "{\"network\": {\"egress\": {},\n\"blockedHosts\": []}}",
      "f:2: blockedHosts: this older" },
    { "a later version", "openshell", "version: 2", "f:1: version: \"2\" is unknown" },
    { "no port", "openshell", "network_policies:\n a:\n  endpoints:\n  - host: a.test",
      "f:4: the endpoint has no port" },
    { "two formats at once", NULL, "{\"sandbox\": {}, \"networkPolicy\": {}}", "Name it with --from" },
    { "paddock's own", NULL, "version: 1\nnetwork: {allow: [a.test]}", "Name it with --from" },
    { "nothing", NULL, "\n", "f:1: the file is empty" },
};

static void check_refusal(void **state)
{
    const struct refusal *row = *state;
    AUTO(arena) a = arena_new();
    struct import_request request = { "f", "/w/f", slice_of(row->text), row->format, "/h", "/w", "" };
    struct imported result = { BUF_INIT(MIB), BUF_INIT(MIB) };
    struct error err;

    assert_int_equal(import_policy(a, &request, &result, &err), -EINVAL);
    assert_mentions(err.text, row->want);
    assert_int_equal(result.policy.len + result.remarks.len, 0);
}

int main(void)
{
    return RUN_ROWS(trees, check_tree) + RUN_ROWS(refusals, check_refusal);
}
