#include "rows.h"

#include "policy/edit.h"

#define V "version: 1\n"
#define NEW "\"h:1\""

static const struct row {
    const char *name, *before, *after; /* NULL: refused */
} rows[] = {
    { "no network", V "# end\n", V "network:\n  allow:\n    - " NEW "\n# end\n" },
    { "no final line end", "version: 1", V "network:\n  allow:\n    - " NEW "\n" },
    { "only comments in network", V "network:\n  # allow: [a]\n",
      V "network:\n  allow:\n    - " NEW "\n  # allow: [a]\n" },
    { "other keys", V "network:\n    deny: [a] # so\nenv: {}\n",
      V "network:\n    deny: [a] # so\n    allow:\n      - " NEW "\nenv: {}\n" },
    { "empty allow", V "network:\n  allow: # none\n  deny: a\n",
      V "network:\n  allow: # none\n    - " NEW "\n  deny: a\n" },
    { "null", V "network:\n  allow: null # none\n", V "network:\n  allow: [" NEW "] # none\n" },
    { "block list", V "network:\n  allow:\n    - a # so\n\n  # next\n  deny: b\n",
      V "network:\n  allow:\n    - a # so\n    - " NEW "\n\n  # next\n  deny: b\n" },
    { "list without indentation, long form",
      V "network:\n  allow:\n  - host: a\n    requests: [\n      GET /x\n    ]\n",
      V "network:\n  allow:\n  - host: a\n    requests: [\n      GET /x\n    ]\n  - " NEW "\n" },
    { "flow list", V "network:\n  allow: [a, {host: b}] # so\n",
      V "network:\n  allow: [a, {host: b}, " NEW "] # so\n" },
    { "flow list with a final comma", V "network:\n  allow: [\n    a, # so\n  ]\n",
      V "network:\n  allow: [\n    a, " NEW ", # so\n  ]\n" },
    { "empty flow list", V "network: {allow: []}\n", V "network: {allow: [" NEW "]}\n" },
    { "one value", V "network:\n  allow: a # so\n", V "network:\n  allow: [a, " NEW "] # so\n" },
    { "JSON", "{\"version\": 1}", "{\"version\": 1, \"network\": {\"allow\": [" NEW "]}}" },
    { "CRLF", "version: 1\r\nnetwork:\r\n  allow:\r\n    - a\r\n",
      "version: 1\r\nnetwork:\r\n  allow:\r\n    - a\r\n    - " NEW "\r\n" },
    { "a mark and wide characters", "\xef\xbb\xbf{files: {hide: \xc3\xa9\xe2\x82\xac}, network: {}}",
      "\xef\xbb\xbf{files: {hide: \xc3\xa9\xe2\x82\xac}, network: {\"allow\": [" NEW "]}}" },
    { "a key of the same name elsewhere", V "env:\n  allow: [a]\n",
      V "env:\n  allow: [a]\nnetwork:\n  allow:\n    - " NEW "\n" },
    { "one block map", V "network:\n  allow:\n    host: a\n    private: true\n", NULL },
    { "broken", V "network: [\n", NULL },
    { "empty", "", NULL },
    { "network is a list", V "network: [a]\n", NULL },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO(arena) a = arena_new();
    AUTO_BUF out = BUF_INIT(MIB);
    struct error err;

    assert_int_equal(edit_add_allow(a, "file", slice_of(row->before), "h:1", &out, &err) == 0,
                     row->after != NULL);
    if (row->after)
        assert_string_equal(buf_text(&out), row->after);
    else
        assert_mentions(err.text, "file");
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
