#include "rows.h"

#include <openssl/x509v3.h>

#include "base/text.h"
#include "gateway/authority.h"
#include "proto/pem.h"

/* Static, as in the gateway, which never frees its authority. */
static struct gateway g;
static X509 *authority;

static int start(void **state)
{
    AUTO_BUF der = BUF_INIT(MSG_BODY_MAX);
    static struct buf pem = BUF_INIT(MSG_BODY_MAX);
    struct error err;

    (void)state;
    g.arena = arena_new();
    if (authority_start(&g, &der, &err) < 0)
        return -1;
    authority = d2i_X509(NULL, &(const uint8_t *){ der.data }, (long)der.len);
    pem_encode(buf_slice(&der), &pem);
    g.anchors = (struct anchors){ "", "", buf_slice(&pem) };
    return 0;
}

static X509 *leaf_for(const char *target)
{
    struct net_target t;
    struct error err;
    EVP_PKEY *key;
    X509 *leaf;

    assert_int_equal(net_target_parse(slice_of(target), &t, &err), 0);
    assert_int_equal(authority_certificate(&g, &t, &leaf, &key, &err), 0);
    assert_int_equal(X509_check_private_key(leaf, key), 1);
    assert_int_not_equal(X509_check_private_key(authority, key), 1);
    return leaf;
}

static bool is_valid_for(X509 *leaf, const char *host)
{
    X509_STORE_CTX *context = X509_STORE_CTX_new();
    X509_STORE *roots;
    struct error err;

    assert_int_equal(authority_roots(&g, &roots, &err), 0);
    assert_int_equal(X509_STORE_CTX_init(context, roots, leaf, NULL), 1);
    X509_STORE_CTX_set_flags(context, X509_V_FLAG_X509_STRICT | X509_V_FLAG_CHECK_SS_SIGNATURE);
    X509_VERIFY_PARAM_set1_host(X509_STORE_CTX_get0_param(context), host, 0);
    bool valid = X509_verify_cert(context) == 1;
    X509_STORE_CTX_free(context);
    return valid;
}

static void the_hash_is_that_of_the_name(void **state)
{
    char hash[16];

    (void)state;
    text_format(hash, sizeof hash, "%08lx", X509_subject_name_hash(authority));
    assert_string_equal(hash, AUTHORITY_HASH);
}

static void a_certificate_is_for_one_host_and_is_kept(void **state)
{
    X509 *leaf = leaf_for("my_host.example.com:443");

    (void)state;
    assert_true(is_valid_for(leaf, "my_host.example.com"));
    assert_false(is_valid_for(leaf, "example.com"));
    assert_ptr_equal(leaf_for("my_host.example.com:8443"), leaf);
}

static void old_certificates_give_way(void **state)
{
    X509 *first = X509_dup(leaf_for("first.example.com:443"));
    char target[64];

    (void)state;
    for (int i = 0; i < 300; i++) {
        text_format(target, sizeof target, "host%d.example.com:443", i);
        assert_non_null(leaf_for(target));
    }
    assert_int_not_equal(X509_cmp(first, leaf_for("first.example.com:443")), 0);
    assert_true(is_valid_for(leaf_for("first.example.com:443"), "first.example.com"));
    X509_free(first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hash_is_that_of_the_name),
        cmocka_unit_test(a_certificate_is_for_one_host_and_is_kept),
        cmocka_unit_test(old_certificates_give_way),
    };

    return cmocka_run_group_tests(tests, start, NULL);
}
