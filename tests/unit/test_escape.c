#include "base/escape.h"
#include "rows.h"

static void display(struct buf *out, const char *text)
{
    escape_display(out, slice_of(text));
}

static const struct row {
    const char *name;
    void (*escape)(struct buf *out, const char *text);
    const char *text, *want;
} rows[] = {
    { "letters of any script stay", display, "caf\xc3\xa9 \xf0\x9f\x90\x8e", "caf\xc3\xa9 \xf0\x9f\x90\x8e" },
    { "controls", display, "\x1b[2J\n\x7f", "\\x1b[2J\\x0a\\x7f" },
    { "the one-byte CSI", display, "\xc2\x9b", "\\u009b" },
    { "a change of direction", display, "\xe2\x80\x8f", "\\u200f" },
    { "what YAML takes for no character", escape_yaml, "\xef\xbf\xbe\xef\xbf\xbf", "\"\\ufffe\\uffff\"" },
    { "a cut character", display, "\xe2\x80", "\\xe2\\x80" },
    { "an overlong form", display, "\xc0\x9b", "\\xc0\\x9b" },
    { "a surrogate", display, "\xed\xa0\x80", "\\xed\\xa0\\x80" },
    { "a plain scalar", escape_yaml, "~/a.b:80", "~/a.b:80" },
    { "an empty scalar", escape_yaml, "", "\"\"" },
    { "what YAML takes for null", escape_yaml, "~", "\"~\"" },
    { "what YAML takes for an alias", escape_yaml, "*.pem", "\"*.pem\"" },
    { "what would start a new key", escape_yaml, "a\"\nb: \\", "\"a\\\"\\x0ab: \\\\\"" },
    { "a plain word", escape_shell, "/a/b.c", "/a/b.c" },
    { "an empty word", escape_shell, "", "''" },
    { "what a shell would run", escape_shell, "$(a) 'b'", "'$(a) '\\''b'\\'''" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO_BUF out = BUF_INIT(KIB);

    row->escape(&out, row->text);
    assert_string_equal(buf_text(&out), row->want);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
