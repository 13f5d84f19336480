#include "rows.h"

#include <stdlib.h>

#include "proto/json_relaxed.h"

static const struct row {
    const char *title, *text, *strict;
} rows[] = {
    { "plain JSON stays", "{\"a\": [1, \"b\"]}", "{\"a\": [1, \"b\"]}" },
    { "comments go, and their lines stay", "\xef\xbb\xbf// a\n[1, /* b\n */ 2]", "\n[1, \n 2]" },
    { "trailing commas", "{\"a\": [1,], // b\n}", "{\"a\": [1 ]  \n}" },
    { "strings keep both", "[\"//a\\\"/*\", \",]\"]", "[\"//a\\\"/*\", \",]\"]" },
    { "a surrogate pair stays", "\"\\ud83d\\uDE00\"", "\"\\ud83d\\uDE00\"" },
    { "lone surrogates and NUL", "\"\\ud83d \\ude00\\u0000\"", "\"\\ufffd \\ufffd\\ufffd\"" },
    { "an escaped backslash", "\"\\\\u0000\"", "\"\\\\u0000\"" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO_BUF out = BUF_INIT(KIB);

    json_relax(slice_of(row->text), &out);
    assert_string_equal(buf_text(&out), row->strict);
}

/* Each piece is a block of its own, so that a sanitizer sees a read past its end. */
static void check_cut_at_every_byte(void **state)
{
    const struct row *row = *state;

    for (size_t len = 1; len < strlen(row->text); len++) {
        AUTO_BUF out = BUF_INIT(KIB);
        void *piece = malloc(len);

        assert_non_null(piece);
        json_relax(slice_from(memcpy(piece, row->text, len), len), &out);
        free(piece);
        assert_true(out.len <= len);
    }
}

static const struct row thinnings[] = {
    { "only what is unwanted is emptied", "{\"p\": {\"a\": {\"x\": [{}]}, \"mine\": {\"x\": 1}}}",
      "{\"p\": {\"a\": {}, \"mine\": {\"x\": 1}}}" },
    { "braces and escapes in strings", "{\"p\": {\"a\": {\"x\": \"}\\\"}/\\\\\"}, \"b\": {\"y\": 2}}}",
      "{\"p\": {\"a\": {}, \"b\": {}}}" },
    { "another key, or a deeper one", "{\"q\": {\"a\": {\"p\": {\"b\": {\"x\": 1}}}}}" },
    { "a list", "{\"p\": [\"a\", {\"x\": 1}]}" },
    { "a name with an escape", "{\"p\": {\"m\\u0069ne\": {\"x\": 1}}}" },
    { "a comment ends it", "{\"p\": {\"a\": {\"x\": 1 /* } */}}}" },
    { "too many closing braces", "}}{\"p\": {\"a\": {\"x" },
};

static bool is_mine(const void *context, struct slice name)
{
    (void)context;
    return slice_is(name, "mine");
}

static void check_thinning(void **state)
{
    const struct row *row = *state;
    AUTO_BUF out = BUF_INIT(KIB);

    for (size_t len = 1; len <= strlen(row->text); len++) {
        void *piece = malloc(len);

        assert_non_null(piece);
        buf_truncate(&out, 0);
        json_thin(slice_from(memcpy(piece, row->text, len), len), "p", is_mine, NULL, &out);
        free(piece);
        assert_true(out.len <= len);
    }
    assert_string_equal(buf_text(&out), row->strict ? row->strict : row->text);
}

int main(void)
{
    return RUN_ROWS(rows, check_row) + RUN_ROWS(rows, check_cut_at_every_byte) +
           RUN_ROWS(thinnings, check_thinning);
}
