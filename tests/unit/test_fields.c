#include "rows.h"

#include "base/text.h"
#include "proto/fields.h"

/* `found` lists NAME=VALUE for values, #NAME=VALUE for disabled ones and ?TEXT for stray text.
 * `rewritten` is the text with the field `name` set to "new". */
static const struct row {
    const char *title;
    enum fields_format format;
    const char *text, *found, *name, *rewritten;
} rows[] = {
    { "nothing", FIELDS_JSON, " \n", "" },
    { "JSON, nested", FIELDS_JSON, "{ \"a\": {\"b\" : \"x\", \"c\": [1, true, {}]} }\n",
      "a.b=x|a.c.0=1|a.c.1=true|", "a.b", "{ \"a\": {\"b\" : \"new\", \"c\": [1, true, {}]} }\n" },
    { "JSON, escapes", FIELDS_JSON, "{\"\\u0061\":\"\\\"\\/\\n\\u00e9\\ud83d\\ude00\"}", "a=\"/\né😀|", "a",
      "{\"\\u0061\":\"new\"}" },
    { "JSON, a number becomes a string", FIELDS_JSON, "\xef\xbb\xbf{\"a\":-1.5e3}\r\n", "a=-1.5e3|", "a",
      "\xef\xbb\xbf{\"a\":\"new\"}\r\n" },
    { "JSON, the last duplicate counts", FIELDS_JSON, "{\"a\":\"x\",\"a\":\"y\"}", "a=x|a=y|", "a",
      "{\"a\":\"x\",\"a\":\"new\"}" },
    { "YAML, after wide characters", FIELDS_YAML,
      "\xef\xbb\xbf# é😀\r\nh.example:\r\n  token: abc # c\r\n  none:\r\n", "?é😀|h.example.token=abc|?c|",
      "h.example.token", "\xef\xbb\xbf# é😀\r\nh.example:\r\n  token: new # c\r\n  none:\r\n" },
    { "YAML, a # in a key", FIELDS_YAML, "'a #b': c\n", "a #b=c|", "a #b", "'a #b': new\n" },
    { "YAML, quotes and lists", FIELDS_YAML, "u:\n- {k: 'it''s'}\n- k: \"a\\tb\"\n", "u.0.k=it's|u.1.k=a\tb|",
      "u.0.k", "u:\n- {k: 'new'}\n- k: \"a\\tb\"\n" },
    { "YAML, a block", FIELDS_YAML, "k: |\n  one\n  two\nz: 1\n", "k=one\ntwo\n|z=1|", "k",
      "k: \"new\"\nz: 1\n" },
    { "YAML, properties stay", FIELDS_YAML, "k: &a !!str v\n---\nj: w\n", "k=v|j=w|", "k",
      "k: &a !!str new\n---\nj: w\n" },
    { "TOML, tables and dotted keys", FIELDS_TOML,
      "n = 1 # c\r\n[a.\"b c\"]\r\nd . e = 'x\\'\r\n[[f]]\ng = \"y\\\"\"", "n=1|? c|a.b c.d.e=x\\|f.g=y\"|",
      "n", "n = \"new\" # c\r\n[a.\"b c\"]\r\nd . e = 'x\\'\r\n[[f]]\ng = \"y\\\"\"" },
    { "TOML, inline tables and arrays", FIELDS_TOML, "a = { \"K\" = 'x', l = [\n 1, # c\n \"y\",\n] }\n",
      "a.K=x|a.l.0=1|? c|a.l.1=y|", "a.K", "a = { \"K\" = 'new', l = [\n 1, # c\n \"y\",\n] }\n" },
    { "TOML, several lines", FIELDS_TOML, "a = \"\"\"x\nb = \"y\"\"\"\"\nc = '''z'''", "a=x\nb = \"y\"|c=z|",
      "a", "a = \"new\"\nc = '''z'''" },
    { "npmrc", FIELDS_INI, "@s:registry=https://r.example/\n//r.example:8/:_authToken = \"t=\" ; c\n",
      "@s:registry=https://r.example/|//r.example:8/:_authToken=t=|?; c|", "//r.example:8/:_authToken",
      "@s:registry=https://r.example/\n//r.example:8/:_authToken = \"new\" ; c\n" },
    { "INI, sections and comments", FIELDS_INI,
      "[profile a]\r\nk = v#w\r\n; k = old\r\n[b]\r\npassword: p==\r\n",
      "profile a.k=v#w|#profile a.k=old|b.password=p==|", "profile a.k",
      "[profile a]\r\nk = new\r\n; k = old\r\n[b]\r\npassword: p==\r\n" },
    { "INI, a comment in place of the value", FIELDS_INI, "k = # c\n", "k=|?# c|", "k", "k = new # c\n" },
    { "INI, a list", FIELDS_INI, "[g]\nurls =\n  https://a/?x=1\n  https://b\nk=v",
      "g.urls=|g.urls=https://a/?x=1|g.urls=https://b|g.k=v|", "g.k",
      "[g]\nurls =\n  https://a/?x=1\n  https://b\nk=new" },
    { "env, export and spaces", FIELDS_ENV,
      "\xef\xbb\xbf"
      "export  A = b c # d\r\nE=\r\nF: g#h\r\n",
      "A=b c|?# d|E=|F=g#h|", "A",
      "\xef\xbb\xbf"
      "export  A = new # d\r\nE=\r\nF: g#h\r\n" },
    { "env, quotes", FIELDS_ENV, "A='x\\n'\nB=\"y\\n\\\"\" # c\nC=`z`\n", "A=x\\n|B=y\n\"|?# c|C=z|", "A",
      "A='new'\nB=\"y\\n\\\"\" # c\nC=`z`\n" },
    { "env, several lines", FIELDS_ENV, "A=\"one\nB=two\"\nC=3\n", "A=one\nB=two|C=3|", "A",
      "A=\"new\"\nC=3\n" },
    { "env, a quote that is not closed", FIELDS_ENV, "A=\"one\nB=\"two\"\n", "A=\"one|B=two|" },
    { "env, comments and stray lines", FIELDS_ENV, "# A=old\n# just words\nwhat now\n",
      "#A=old|?# just words|?what now|" },
    { "env, a pasted key", FIELDS_ENV, "K=-----BEGIN X-----\nab\ncd==\n-----END X-----\nL=1",
      "?-----BEGIN X-----\nab\ncd==\n-----END X-----|L=1|" },
    { "netrc", FIELDS_NETRC,
      "# c\nmachine a.example login u\n  password \"p q\"\nmacdef m\nx y\n\ndefault password #d",
      "?# c|a.example.login=u|a.example.password=p q|?m|?x y|default.password=#d|", "default.password",
      "# c\nmachine a.example login u\n  password \"p q\"\nmacdef m\nx y\n\ndefault password new" },
    { "git's store", FIELDS_GIT_LOGINS, "https://u:p%40q@a.example%3a8443/r\r\nhttps://t@b.example\n",
      "a.example:8443.username=u|a.example:8443.password=p@q|b.example.username=t|",
      "a.example:8443.password", "https://u:new@a.example%3a8443/r\r\nhttps://t@b.example\n" },
};

static void list_fields(const struct fields *f, struct buf *out)
{
    for (size_t i = 0; i < f->all.len; i++) {
        const struct field *field = &f->all.items[i];
        if (field->kind == FIELD_STRAY)
            buf_printf(out, "?%s|", field->value);
        else
            buf_printf(out, "%s%s=%s|", field->kind == FIELD_DISABLED ? "#" : "", field->name, field->value);
    }
}

static void rewrite(const struct row *row, struct arena *a, const char *value, struct buf *out)
{
    struct fields f;
    struct error err;

    assert_int_equal(fields_parse(a, row->format, slice_of(row->text), &f, &err), 0);
    fields_find(&f, row->name)->replacement = value;
    assert_int_equal(fields_write(&f, out, &err), 0);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO(arena) a = arena_new();
    AUTO_BUF out = BUF_INIT(MIB);
    struct fields f;
    struct error err;

    assert_int_equal(fields_parse(a, row->format, slice_of(row->text), &f, &err), 0);
    list_fields(&f, &out);
    assert_string_equal(buf_text(&out), row->found);
    if (row->name) {
        buf_truncate(&out, 0);
        rewrite(row, a, "new", &out);
        assert_string_equal(buf_text(&out), row->rewritten);
    }
}

static void check_any_value_is_read_back(void **state)
{
    static const char *const values[] = { "",      "a b",    " a", "a #b", "a: b", "\"a\"", "it's", "a\\",
                                          "a\nb=", "%41@/:", "-",  "é",    "007",  "12",    "`a`",  ";a" };
    const struct row *row = *state;
    AUTO(arena) a = arena_new();

    for (size_t i = 0; row->name && i < COUNT(values); i++) {
        AUTO_BUF out = BUF_INIT(MIB);
        struct fields f;
        struct error err;
        rewrite(row, a, values[i], &out);
        assert_int_equal(fields_parse(a, row->format, buf_slice(&out), &f, &err), 0);
        assert_string_equal(fields_find(&f, row->name)->value, values[i]);
    }
}

/* In every format, so that each reader also meets the others' text. */
static void check_cut_at_every_byte(void **state)
{
    const struct row *row = *state;

    for (size_t len = 1; len <= strlen(row->text); len++) {
        for (enum fields_format format = FIELDS_JSON; format <= FIELDS_GIT_LOGINS; format++) {
            AUTO(arena) a = arena_new();
            uint8_t *exact = memcpy(test_malloc(len), row->text, len);
            struct fields f = { 0 };
            struct error err;
            int r = fields_parse(a, format, slice_from(exact, len), &f, &err);
            assert_true(r == 0 || r == -EBADMSG);
            for (size_t i = 0, done = 0; i < f.all.len; done = f.all.items[i++].end) {
                assert_in_range(f.all.items[i].start, done, len);
                assert_in_range(f.all.items[i].end, f.all.items[i].start, len);
            }
            test_free(exact);
        }
    }
}

#define EIGHT(text) text text text text text text text text

static const struct refusal {
    const char *title;
    enum fields_format format;
    struct slice text;
    const char *says;
} refusals[] = {
    { "UTF-16", FIELDS_ENV, SLICE_INIT("A\0=\0b\0"), "UTF-16" },
    { "a missing comma", FIELDS_JSON, SLICE_INIT("{\n\"a\":\"hush\"\n\"b\":2}"), "line 3: expected a comma" },
    { "an open string", FIELDS_JSON, SLICE_INIT("[\"hush\n"), "line 1: a string is not closed" },
    { "an escaped NUL", FIELDS_JSON, SLICE_INIT("[\"hush\\u0000\"]"), "NUL" },
    { "two values", FIELDS_JSON, SLICE_INIT("{} {}"), "more after" },
    { "deep JSON", FIELDS_JSON, SLICE_INIT(EIGHT(EIGHT("[[")) "1"), "nested more than 64" },
    { "deep YAML", FIELDS_YAML, SLICE_INIT(EIGHT(EIGHT("- - ")) "1"), "nested more than 64" },
    { "an alias", FIELDS_YAML, SLICE_INIT("a: &x hush\nb: *x\n"), "line 2: an alias" },
    { "broken YAML", FIELDS_YAML, SLICE_INIT("a: b\nc: d: hush\n"), "line 2:" },
    { "an open TOML string", FIELDS_TOML, SLICE_INIT("a = \"hush\nb = 1"), "a string is not closed" },
    { "TOML without =", FIELDS_TOML, SLICE_INIT("a = 1\nhush\n"), "line 2: expected =" },
    { "deep TOML", FIELDS_TOML, SLICE_INIT("a = " EIGHT(EIGHT("[[")) "1"), "nested more than 64" },
    { "no URL", FIELDS_GIT_LOGINS, SLICE_INIT("https://u:p@h\nhush\n"), "line 2: expected https://" },
};

static void check_refusal(void **state)
{
    const struct refusal *row = *state;
    AUTO(arena) a = arena_new();
    struct fields f;
    struct error err;

    assert_true(fields_parse(a, row->format, row->text, &f, &err) < 0);
    assert_mentions(err.text, row->says);
    assert_null(strstr(err.text, "hush"));
}

static const struct guess {
    const char *path, *text;
    enum fields_format format;
} guesses[] = {
    { "/a/auth.json", "", FIELDS_JSON },
    { "/a/.npmrc", "a=b", FIELDS_INI },
    { "/a/.env.local", "", FIELDS_ENV },
    { "/.aws/credentials", "# c\n[default]\n", FIELDS_INI },
    { "/git/credentials", "https://u:p@h\n", FIELDS_GIT_LOGINS },
    { "/.kube/config", "data: YQ==\n", FIELDS_YAML },
    { "/token", "\xef\xbb\xbf {", FIELDS_JSON },
    { "/vars", "export A=b:c\n", FIELDS_ENV },
};

static void check_guess(void **state)
{
    const struct guess *row = *state;

    assert_int_equal(fields_format_of(row->path, slice_of(row->text)), row->format);
}

static const struct misreading {
    const char *name;
    enum fields_format format;
    const char *text, *value; /* for the last field */
} misreadings[] = {
    { "it would move the key's end", FIELDS_INI, "token:old", "new=" },
    { "it would become a key of its own", FIELDS_INI, "list = a\n  b", "c=d" },
    { "an earlier field would pass for it", FIELDS_INI, "list = c=d\n  b", "c=d" },
    { "it would close an earlier quote", FIELDS_ENV, "A=\"a\nB=b", "#c d" },
    { "YAML has no such character", FIELDS_YAML, "a: b", "\x7f" },
};

static void check_misreading(void **state)
{
    const struct misreading *row = *state;
    AUTO(arena) a = arena_new();
    AUTO_BUF out = BUF_INIT(MIB);
    struct fields f;
    struct error err;

    assert_int_equal(fields_parse(a, row->format, slice_of(row->text), &f, &err), 0);
    f.all.items[f.all.len - 1].replacement = row->value;
    assert_int_equal(fields_write(&f, &out, &err), -EINVAL);
}

int main(void)
{
    return RUN_ROWS(rows, check_row) + RUN_ROWS(rows, check_any_value_is_read_back) +
           RUN_ROWS(rows, check_cut_at_every_byte) + RUN_ROWS(refusals, check_refusal) +
           RUN_ROWS(guesses, check_guess) + RUN_ROWS(misreadings, check_misreading);
}
