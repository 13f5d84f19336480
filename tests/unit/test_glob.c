#include "policy/request/glob.h"
#include "rows.h"

static const struct row {
    const char *glob;
    const char *matching, *others; /* separated by spaces */
    unsigned flags;
} rows[] = {
    { "/a", "/a", "/ /A /a/ /ab" },
    { "/a/*", "/a/ /a/b", "/a /a/b/ /a/b/c" },
    { "/a/**", "/a /a/ /a/b/c", "/ab /b/a" },
    { "/a/**/z", "/a/z /a/b/z /a/b/c/z", "/az /a/bz /a/z/b" },
    { "/**/**", "/ /a /a/b", "a" },
    { "**/x", "x a/x /a/b/x", "ax a/xb" },
    { "a**z", "az a/b/z", "a/b" },
    { "*.md", ".md a.md a.md.md", "a/b.md a.mdx" },
    { "a*b*c", "abc aXbXbXc", "acb aXb" },
    { "a?[b]", "a?[b]", "aXb" },
    { "agent/*", "agent/a agent/a/b", "agent agents/a", GLOB_FLAT },
    { "/Admin", "/admin /ADMIN", "/admins", GLOB_ANY_CASE },
};

static void check_each(const struct row *row, const char *texts, bool want)
{
    struct slice rest = slice_of(texts), text;

    while (slice_next_field(&rest, ' ', &text))
        if (glob_matches(row->glob, text, row->flags) != want)
            fail_msg("wrong for %.*s", SLICE_ARGS(text));
}

static void check_row(void **state)
{
    const struct row *row = *state;

    check_each(row, row->matching, true);
    check_each(row, row->others, false);
}

/* A matcher that backtracks would never finish. */
static void many_stars_finish(void **state)
{
    char glob[GLOB_BYTES_MAX + 1] = "", text[4096];

    (void)state;
    for (size_t i = 0; i < GLOB_BYTES_MAX; i++)
        glob[i] = i % 2 ? 'a' : '*';
    memset(text, 'a', sizeof text);
    assert_true(glob_matches(glob, slice_from(text, sizeof text), GLOB_PLAIN));
    text[sizeof text - 1] = 'b';
    assert_false(glob_matches(glob, slice_from(text, sizeof text), GLOB_PLAIN));
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(many_stars_finish) };

    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
