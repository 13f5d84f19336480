#include "base/buf.h"
#include "proto/graphql.h"
#include "rows.h"

static const struct row {
    const char *name, *document;
    const char *roots; /* each as "type Name.field;" */
    const char *fault;
} rows[] = {
    { "shorthand", "{a b}", "query .a;query .b;" },
    { "named, with variables",
      "query Q($a: [Int!] = [1, -2.5e+3], $o: O = {k: \")\"}) @d(x: 1) {a(x: $a) {b}}", "query Q.a;" },
    { "an alias hides nothing", "mutation {viewer: deleteRepo(id: 1) {ok}}", "mutation .deleteRepo;" },
    { "several operations", "query A {a} subscription B {b}", "query A.a;subscription B.b;" },
    { "keywords as names", "query mutation {mutation fragment on}",
      "query mutation.mutation;query mutation.fragment;query mutation.on;" },
    { "a fragment at the root", "mutation {...F} fragment F on Mutation {a ...G} fragment G on Mutation {b}",
      "mutation .a;mutation .b;" },
    { "inline fragments", "{... {a} ... on Query @skip(if: true) {b ... @d {c}}}",
      "query .a;query .b;query .c;" },
    { "a fragment beneath the root", "{a {...F}} fragment F on A {b}", "query .a;" },
    { "one fragment in two operations", "query A {...F} mutation B {...F} fragment F on X {a}",
      "query A.a;mutation B.a;" },
    { "a cycle", "{...F} fragment F on Q {a ...F}", "query .a;" },
    { "comments, commas and a byte-order mark", "\xef\xbb\xbf# mutation {x}\r\n,{a,#}\nb}#",
      "query .a;query .b;" },
    { "brackets in strings", "{a(s: \"\\\")} mutation {x\", t: \"\") b}", "query .a;query .b;" },
    { "a block string", "{a(s: \"\"\" \"\n)} \\\"\"\" mutation {x} \"\"\") b}", "query .a;query .b;" },

    { "empty", " ", .fault = "no operation" },
    { "fragments alone", "fragment F on Q {a}", .fault = "no operation" },
    { "an empty selection", "{}", .fault = "at byte 1" },
    { "a type definition", "type Query {a: Int}", .fault = "at byte 0" },
    { "an upper-case keyword", "Mutation {a}", .fault = "malformed" },
    { "crossed brackets", "{a(b: [1)]}", .fault = "malformed" },
    { "a missing fragment", "{...F}", .fault = "does not define" },
    { "a doubled fragment", "{...F} fragment F on Q {a} fragment F on Q {b}", .fault = "twice" },
    { "a lone CR in a comment", "{a #\rb\n}", .fault = "malformed" },
    { "U+2028 in a comment", "{a #\xe2\x80\xa8 b\n}", .fault = "malformed" },
    { "a line break in a string", "{a(s: \"\n\")}", .fault = "malformed" },
    { "an unknown escape", "{a(s: \"\\q\")}", .fault = "malformed" },
    { "a fourth quote", "{a(s: \"\"\"x\"\"\"\" \")}", .fault = "malformed" },
    { "a backslash before an escaped end", "{a(s: \"\"\"\\\\\"\"\" \"\"\")}", .fault = "malformed" },
    { "a name outside ASCII", "{caf\xc3\xa9}", .fault = "malformed" },
};

static int parse(struct slice document, struct buf *out, struct error *err)
{
    AUTO(arena) a = arena_new();
    struct graphql_roots roots = { 0 };

    if (graphql_parse(a, document, &roots, err) < 0)
        return err->code;
    for (size_t i = 0; i < roots.len; i++)
        buf_printf(out, "%s %.*s.%.*s;", roots.items[i].type, SLICE_ARGS(roots.items[i].operation),
                   SLICE_ARGS(roots.items[i].field));
    return 0;
}

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO_BUF got = BUF_INIT(KIB);
    struct error err;

    assert_int_equal(parse(slice_of(row->document), &got, &err), row->fault ? -EBADMSG : 0);
    if (row->fault) {
        assert_mentions(err.text, row->fault);
        return;
    }
    assert_string_equal(buf_text(&got), row->roots);

    /* Cut anywhere, it is refused, or is a shorter document with the same first roots. */
    for (size_t len = 0; len < strlen(row->document); len++) {
        buf_truncate(&got, 0);
        if (parse(slice_from(row->document, len), &got, &err) == 0)
            assert_memory_equal(buf_text(&got), row->roots, got.len);
    }
}

static const struct limit_row {
    const char *name, *start, *opening, *middle, *closing, *end;
    size_t most;
} limits[] = {
    { "nested selections", "", "{a", "", "}", "", GRAPHQL_DEPTH_MAX },
    { "nested inline fragments", "", "{...", "{a}", "}", "", GRAPHQL_DEPTH_MAX - 1 },
    { "nested values", "{a(b:", "[", "", "]", ")}", GRAPHQL_DEPTH_MAX - 2 },
    { "root fields", "{", "a ", "", "", "}", GRAPHQL_ROOTS_MAX },
    { "definitions", "", "{a}", "", "", "", GRAPHQL_DEFINITIONS_MAX },
};

static void check_limit(void **state)
{
    const struct limit_row *row = *state;
    struct error err;

    for (size_t n = row->most; n <= row->most + 1; n++) {
        AUTO_BUF document = BUF_INIT(MIB), got = BUF_INIT(MIB);
        buf_add_text(&document, row->start);
        for (size_t i = 0; i < n; i++)
            buf_add_text(&document, row->opening);
        buf_add_text(&document, row->middle);
        for (size_t i = 0; i < n; i++)
            buf_add_text(&document, row->closing);
        buf_add_text(&document, row->end);
        assert_int_equal(parse(buf_slice(&document), &got, &err), n > row->most ? -EBADMSG : 0);
    }
    assert_mentions(err.text, "more than");
}

static void fragments_that_double_are_followed_once(void **state)
{
    AUTO_BUF document = BUF_INIT(MIB), got = BUF_INIT(KIB);
    struct error err;

    (void)state;
    buf_add_text(&document, "{...F0} fragment F100 on Q {a}");
    for (unsigned i = 0; i < 100; i++)
        buf_printf(&document, " fragment F%u on Q {...F%u ...F%u}", i, i + 1, i + 1);
    assert_int_equal(parse(buf_slice(&document), &got, &err), 0);
    assert_string_equal(buf_text(&got), "query .a;");
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(fragments_that_double_are_followed_once) };

    return RUN_ROWS(rows, check_row) + RUN_ROWS(limits, check_limit) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
