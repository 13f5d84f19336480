#include "base/buf.h"
#include "proto/graphql.h"
#include "rows.h"

#define TEN(name, s) " fragment " #name " on T {" s s s s s s s s s s "}"

static const struct walk {
    const char *document, *steps; /* NULL: they cannot be told */
} walks[] = {
    { "{a {x y}}", "" },
    { "query Q($v: O = {k: {l: 1}}) {a(o: {b: {c: 1}}) {b @d(x: {y: 1}) {c {x}}}}", "a.b b.c " },
    { "{a {nodes {b {x}} edges {node {c {x}}} pageInfo {x}}}", "a.b a.c " },
    { "{node {b {x}}}", "node.b " },
    { "{a {... on T {b {x}} ... @d {c {x}}}}", "a.b a.c " },
    { "{a {...f}} fragment f on T {b {c {x}} y: x}", "a.b b.c y:x " },
    { "fragment g on T {c {x}} fragment f on T {...g} {a {...f} b {nodes {...g}}}", "a.c b.c " },
    { "{...f} fragment f on Query {r: a {b {x}}}", "a.b " },
    { "{a {...f}}" },
    { "{a {...f}} fragment f on T {...f}" },
    { "{a {...a}}" TEN(a, "...b") TEN(b, "...c") TEN(c, "...d") TEN(d, "...e") TEN(e, "...f") TEN(f, "x ") },
    { "{r: a {nodes: b {c {x}}}}", "nodes:b a.b b.c " },
    { "query fragment {r: a}", "" },
    { "{a {1}}" },
    { "{a {b: }}" },
};

static void check_walk(void **state)
{
    const struct walk *row = *state;
    AUTO_BUF got = BUF_INIT(KIB);
    AUTO(arena) a = arena_new();
    struct strings steps = { 0 };
    struct error err;

    assert_int_equal(graphql_steps(a, slice_of(row->document), &steps, &err), row->steps ? 0 : -EBADMSG);
    for (size_t i = 0; i < steps.len; i++)
        buf_printf(&got, "%s ", steps.items[i]);
    if (row->steps)
        assert_string_equal(buf_text(&got), row->steps);

    /* Whatever is cut short is refused, unless it ends between definitions. */
    for (size_t n = 1; n < strlen(row->document); n++)
        if (graphql_steps(a, slice_from(row->document, n), &steps, &err) == 0)
            assert_true(strchr("} ", row->document[n - 1]));
}

static const struct argument {
    const char *arguments, *value; /* of `n`; NULL if it has none that can be read */
} arguments[] = {
    { "(n: \"app\")", "app" },
    { "(a: {n: \"x\"}, b: [\"n\", 1], n: $v, c: ON)", "$v" },
    { "(a: \"n: \\\"x\\\"\")" },
    { "(nn: \"app\")" },
    { "(n: \"app\", n: \"other\")" },
    { "(n: \"\\u0061pp\")" },
    { "(n: \"\"\"app\"\"\")" },
    { "(n: [\"app\"])" },
    { "(n: app)" },
    { "(n: \"app\"" },
    { "" },
};

static void check_argument(void **state)
{
    const struct argument *row = *state;
    struct slice value;
    bool is_variable;

    assert_int_equal(graphql_argument(slice_of(row->arguments), slice_of("n"), &value, &is_variable) ==
                         GIVEN_PLAINLY,
                     row->value != NULL);
    if (row->value)
        assert_true(is_variable == (row->value[0] == '$') && slice_is(value, row->value + is_variable));
}

int main(void)
{
    return RUN_ROWS(walks, check_walk) + RUN_ROWS(arguments, check_argument);
}
