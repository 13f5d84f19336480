#include "proto/credential.h"
#include "proto/form.h"
#include "proto/tokens.h"
#include "rows.h"

static const struct header_row {
    const char *value, *token, *user, *password;
} header_rows[] = {
    { "abc", "abc" },
    { "Bearer  abc", "abc" },
    { "Token token=\"abc\"", "abc" },
    { "Token token=abc", "abc" },
    { "Bearer abc def", "abc def" },
    { "key-123 abc", "key-123 abc" },
    { "basic bWU6YTpi", "bWU6YTpi", "me", "a:b" },
    { "Basic bWU6", "bWU6", "me", "" },
    { "Basic bWU=", "bWU=" },
    { "Basic !", "!" },
};

static void check_header(void **state)
{
    const struct header_row *row = *state;
    AUTO_BUF space = BUF_INIT(KIB);
    struct basic basic;

    assert_true(slice_is(credential_token(slice_of(row->value)), row->token));
    assert_int_equal(credential_basic(slice_of(row->value), &space, &basic), row->user != NULL);
    if (row->user)
        assert_true(slice_is(basic.user, row->user) && slice_is(basic.password, row->password));
}

static const struct form_row {
    const char *text, *type, *field, *was, *want;
} form_rows[] = {
    { "a=%zz&&b&k%65y=x+y&c=1", "application/x-www-form-urlencoded", "key", "x y",
      "a=%zz&&b&k%65y=%2F%22%26&c=1" },
    { "{\"a\": {\"key\" : \"\\u0078\"}, \"n\":1.0}", "application/vnd.api+JSON", "a.key", "x",
      "{\"a\": {\"key\" : \"/\\\"&\"}, \"n\":1.0}" },
};

static void check_form(void **state)
{
    const struct form_row *row = *state;
    AUTO(arena) a = arena_new();
    AUTO_BUF out = BUF_INIT(KIB);
    struct error err;
    struct form form;

    assert_int_equal(form_parse(a, form_kind_of(slice_of(row->type)), slice_of(row->text), &form, &err), 0);
    struct field *f = fields_find(&form.fields, row->field);
    assert_string_equal(f->value, row->was);
    f->replacement = "/\"&";
    assert_int_equal(form_write(&form, &out, &err), 0);
    assert_string_equal(buf_text(&out), row->want);
}

static void tokens_cross_the_wire_whole_and_printable_or_not_at_all(void **state)
{
    struct tokens in = { SLICE_INIT("login"), { SLICE_INIT("access"), SLICE_INIT("refresh") }, 60 }, out;
    AUTO_BUF bytes = BUF_INIT(KIB);
    struct error err;

    (void)state;
    tokens_encode(&in, &bytes);
    for (size_t len = 0; len < bytes.len; len++)
        assert_int_equal(tokens_decode(slice_from(bytes.data, len), &out, &err), -EBADMSG);
    assert_int_equal(tokens_decode(buf_slice(&bytes), &out, &err), 0);
    assert_true(slice_is(out.value[TOKEN_REFRESH], "refresh") && out.lasts == 60);
    bytes.data[bytes.len - 3] = '\n';
    assert_int_equal(tokens_decode(buf_slice(&bytes), &out, &err), -EBADMSG);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(
        tokens_cross_the_wire_whole_and_printable_or_not_at_all) };

    return RUN_ROWS(header_rows, check_header) + RUN_ROWS(form_rows, check_form) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
