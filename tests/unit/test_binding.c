#include <regex.h>

#include "base/base64.h"
#include "policy/binding.h"
#include "policy/placeholder.h"
#include "rows.h"

enum { SAMPLES = 64 };

static const struct row {
    const char *value, *shape;
    size_t fixed; /* how many characters are the same in every placeholder */
} rows[] = {
    { "ghp_aB3dE6gH9jK2mN5pQ8sT", "^ghp_[[:alnum:]]{20}$", 4 },
    { "sk-ant-api03-aB3d_E6g-H9jK2mN5", "^sk-ant-api03-[[:alnum:]]{17}$", 13 },
    { "AKIAMADEUP0123456789", "^AKIA[0-9A-Z]{16}$", 4 },
    { "acme_0123456789abcdef", "^acme_[0-9a-f]{16}$", 5 },
    { "123e4567-e89b-12d3-a456-426614174000", "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", 4 },
    { "aB3/E6gH9jK+mN5pQ8sTvw==", "^[[:alnum:]]{22}==$", 2 },
    { "12345678", "^[0-9]{8}$", 0 },
    { "correct-horse-battery-staple", "^[[:alnum:]]{28}$", 0 },
    { "p@ss w0rd!", "^[[:alnum:]]{10}$", 0 },
    { "sk-short", "^[[:alnum:]]{8}$", 0 },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    bool varies[64] = { false };
    size_t len = strlen(row->value), fixed = 0;
    struct error err;
    regex_t shape;

    assert_int_equal(regcomp(&shape, row->shape, REG_EXTENDED | REG_NOSUB), 0);
    for (int n = 0; n < SAMPLES; n++) {
        AUTO_BUF out = BUF_INIT(KIB);
        assert_int_equal(placeholder_make(slice_of(row->value), &out, &err), 0);
        assert_int_equal(regexec(&shape, buf_text(&out), 0, NULL, 0), 0);
        for (size_t i = 0; i < len; i++)
            varies[i] |= buf_text(&out)[i] != row->value[i];
    }
    regfree(&shape);
    for (size_t i = 0; i < len; i++)
        fixed += !varies[i];
    assert_int_equal(fixed, row->fixed);
}

static void a_jwt_keeps_only_the_claims_that_clients_need(void **state)
{
    AUTO_BUF real = BUF_INIT(KIB);
    AUTO_BUF fake = BUF_INIT(KIB);
    AUTO_BUF claims = BUF_INIT(KIB);
    struct slice rest, header, payload;
    struct error err;

    (void)state;
    buf_add_text(&real, "eyJhbGciOiJIUzI1NiJ9.");
    base64_encode(&real,
                  slice_of("{\"exp\":17,\"sid\":\"hidden\\\"one\",\"a\":{\"email\" : \"me@example.com\"}}"),
                  BASE64_URL | BASE64_UNPADDED);
    buf_add_text(&real, ".the-signature_of-it");
    assert_int_equal(placeholder_make(buf_slice(&real), &fake, &err), 0);
    assert_int_equal(fake.len, real.len);

    rest = buf_slice(&fake);
    assert_true(slice_cut(&rest, '.', &header) && slice_is(header, "eyJhbGciOiJIUzI1NiJ9"));
    assert_true(slice_cut(&rest, '.', &payload) && base64_decode(&claims, payload));
    assert_mentions(buf_text(&claims), "{\"exp\":17,\"sid\":\"");
    assert_mentions(buf_text(&claims), "\",\"a\":{\"email\" : \"me@example.com\"}}");
    assert_null(strstr(buf_text(&claims), "hidden"));
    assert_null(strstr(buf_text(&fake), "signature"));
}

static void one_value_has_one_placeholder_and_travels_only_with_hosts(void **state)
{
    AUTO(arena) a = arena_new();
    AUTO_BUF wire = BUF_INIT(KIB);
    struct bindings all = { a }, arrived;
    struct net_rule rule;
    struct net_rules hosts = { &rule, 1 };
    struct origin origin = { 0 };
    const char *masked, *bound, *other;
    struct error err;

    (void)state;
    assert_int_equal(net_rule_parse(a, slice_of("example.com"), &rule, &err), 0);
    assert_int_equal(bindings_add(&all, "A", slice_of("the same value"), NULL, origin, &masked, &err), 0);
    assert_int_equal(bindings_add(&all, "B", slice_of("the same value"), &hosts, origin, &bound, &err), 0);
    assert_int_equal(bindings_add(&all, "C", slice_of("only ever masked"), NULL, origin, &other, &err), 0);
    assert_string_equal(masked, bound);

    bindings_encode(&all, &wire);
    for (size_t len = 1; len < wire.len; len++)
        assert_int_equal(bindings_decode(a, slice_from(wire.data, len), &arrived, &err), -EBADMSG);
    assert_int_equal(bindings_decode(a, buf_slice(&wire), &arrived, &err), 0);
    assert_int_equal(arrived.all.len, 1);
    assert_string_equal(arrived.all.items[0].placeholder, bound);
    assert_true(binding_reaches(arrived.all.items, &(struct net_target){ "example.com", 443 }));
    assert_false(binding_reaches(arrived.all.items, &(struct net_target){ "example.com", 8443 }));
    assert_false(binding_reaches(arrived.all.items, &(struct net_target){ "a.example.com", 443 }));
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_jwt_keeps_only_the_claims_that_clients_need),
                                        cmocka_unit_test(
                                            one_value_has_one_placeholder_and_travels_only_with_hosts) };

    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
