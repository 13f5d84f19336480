#include "proto/url.h"
#include "rows.h"

static const struct path_row {
    const char *path, *ambiguity;
} paths[] = {
    { "/" },
    { "/a/b/" },
    { "/@scope%2Fname" },
    { "/.well-known/a..b/.x" },
    { "/100%25" },
    { "/caf%C3%A9%20x" },
    { "", "leading slash" },
    { "*", "leading slash" },
    { "/a/../b", "dot segment" },
    { "/a/..", "dot segment" },
    { "/./a", "dot segment" },
    { "/a/%2e%2E/b", "dot segment" },
    { "/a/.%2e", "dot segment" },
    { "/a%2F..%2Fb", "dot segment" },
    { "/a/..%20/b", "dot segment" },
    { "//a", "empty segment" },
    { "/a//", "empty segment" },
    { "/a/%2Fb", "empty segment" },
    { "/a;x", "semicolon" },
    { "/a%3Bx", "semicolon" },
    { "/a\\b", "backslash" },
    { "/a%5cb", "backslash" },
    { "/a%00", "control" },
    { "/a%0A", "control" },
    { "/%252e", "twice" },
    { "/%25%32%65", "twice" },
    { "/%c0%ae", "UTF-8" },
    { "/%u002e", "hexadecimal" },
    { "/a%2", "hexadecimal" },
    { "/a#b", "fragment" },
};

static void check_path(void **state)
{
    const struct path_row *row = *state;
    const char *got = url_path_ambiguity(slice_of(row->path));

    assert_int_equal(got != NULL, row->ambiguity != NULL);
    if (got && row->ambiguity)
        assert_mentions(got, row->ambiguity);
}

static const struct query_row {
    const char *target, *want; /* each parameter as <name|value>, and "!" after one that is malformed */
} queries[] = {
    { "/a", "" },
    { "/a?", "" },
    { "/a?b=c?d=e&f", "<b|c?d=e><f|>" },
    { "/?&&a=&=b&", "<a|><|b>" },
    { "/?a+b=%2B+%41", "<a b|+ A>" },
    { "/?a=%4&b=%zz%", "<a|%4>!<b|%zz%>!" },
};

static void check_query(void **state)
{
    const struct query_row *row = *state;
    struct slice path, query, name, value;
    AUTO_BUF got = BUF_INIT(KIB);

    url_split(slice_of(row->target), &path, &query);
    assert_int_equal(path.len, strcspn(row->target, "?"));
    while (url_next_parameter(&query, &name, &value)) {
        buf_add_text(&got, "<");
        bool ok = url_decode(name, URL_FORM, &got);
        buf_add_text(&got, "|");
        ok &= url_decode(value, URL_FORM, &got);
        buf_add_text(&got, ok ? ">" : ">!");
    }
    assert_string_equal(buf_text(&got), row->want);
}

static void every_byte_survives_encoding(void **state)
{
    AUTO_BUF all = BUF_INIT(KIB), encoded = BUF_INIT(KIB), decoded = BUF_INIT(KIB);

    (void)state;
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++)
        buf_add_uint(&all, 1, byte);
    url_encode(buf_slice(&all), "/+", &encoded);
    assert_mentions(buf_text(&encoded), "%2A+%2C-./0");
    assert_true(url_decode(buf_slice(&encoded), URL_PATH, &decoded));
    assert_int_equal(decoded.len, all.len);
    assert_memory_equal(decoded.data, all.data, all.len);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_byte_survives_encoding) };

    return RUN_ROWS(paths, check_path) + RUN_ROWS(queries, check_query) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
