#include "rows.h"
#include "workspace/git/gitconfig.h"

static const struct row {
    const char *name, *text;
    const char *rewritten; /* NULL if it is malformed */
} rows[] = {
    { "nothing", "", "" },
    { "comments", "# a\n; b\n[a] ; c\n", "" },
    { "names lose their case", "[Core]\n\tHooksPath = Dir", "[core] hookspath = \"Dir\"\n" },
    { "on the header's line", "[a] b = c # d\n", "[a] b = \"c\"\n" },
    { "a bare name", "[a]\nb\n", "[a] b\n" },
    { "an empty value", "[a]\nb =\n", "[a] b = \"\"\n" },
    { "a subsection", "[a \"B \\\"c\\\\\"]\nd=e", "[a \"B \\\"c\\\\\"] d = \"e\"\n" },
    { "the old subsection", "[a.B]\nc=d", "[a \"b\"] c = \"d\"\n" },
    { "a subsection of no section", "[.a]\nb=c\n[ \"d\"]\ne", "[ \"a\"] b = \"c\"\n[ \"d\"] e\n" },
    { "a section ends a subsection", "[a \"b\"]\n[c]\nd=e", "[c] d = \"e\"\n" },
    { "quotes keep spaces and marks", "[a]\nb = \" c;#\" d  \n", "[a] b = \" c;# d\"\n" },
    { "escapes", "[a]\nb = c\\n\\t\\\"\\\\", "[a] b = \"c\\n\t\\\"\\\\\"\n" },
    { "a continued line", "[a]\nb = c\\\nd\n", "[a] b = \"cd\"\n" },
    { "CRLF and a byte-order mark", "\xef\xbb\xbf[a]\r\nb = c\\\r\nd\r\n", "[a] b = \"cd\"\n" },
    { "an open header", "[a\nb=c", NULL },
    { "an open subsection", "[a \"b]\n", NULL },
    { "an open quote", "[a]\nb = \"c\n", NULL },
    { "an unknown escape", "[a]\nb = \\q", NULL },
    { "a stray word", "[a]\nb c\n", NULL },
};

static int rewrite(struct slice text, struct buf *out)
{
    AUTO(arena) a = arena_new();
    struct gitconfig config = { 0 };
    struct error err;
    int r = gitconfig_parse(a, text, &config, &err);

    for (size_t i = 0; i < config.len; i++)
        git_setting_write(&config.items[i], out);
    return r;
}

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO_BUF once = BUF_INIT(KIB);
    AUTO_BUF twice = BUF_INIT(KIB);

    for (size_t len = 0; len < strlen(row->text); len++) {
        AUTO_BUF cut = BUF_INIT(KIB);
        int r = rewrite(slice_from(row->text, len), &cut);
        assert_true(r == 0 || r == -EINVAL);
    }
    assert_int_equal(rewrite(slice_of(row->text), &once), row->rewritten ? 0 : -EINVAL);
    if (!row->rewritten)
        return;
    assert_string_equal(buf_text(&once), row->rewritten);
    assert_int_equal(rewrite(buf_slice(&once), &twice), 0);
    assert_string_equal(buf_text(&twice), row->rewritten);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
