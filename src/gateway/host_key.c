#include "gateway/host_key.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include "base/text.h"

static const struct scheme {
    const char *name, *key_type;         /* as SSH calls them */
    const char *family, *digest, *curve; /* as OpenSSL does */
} schemes[] = {
    { "ssh-ed25519", "ssh-ed25519", "ED25519" },
    { "rsa-sha2-256", "ssh-rsa", "RSA", "SHA256" },
    { "rsa-sha2-512", "ssh-rsa", "RSA", "SHA512" },
    { "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256", "EC", "SHA256", "P-256" },
    { "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384", "EC", "SHA384", "P-384" },
    { "ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521", "EC", "SHA512", "P-521" },
};

static BIGNUM *number(struct slice bytes)
{
    return BN_bin2bn(bytes.ptr, (int)bytes.len, NULL);
}

static OSSL_PARAM *describe(const struct scheme *s, const struct ssh_key *key)
{
    OSSL_PARAM_BLD *b = OSSL_PARAM_BLD_new();
    BIGNUM *e = NULL, *n = NULL;
    bool ok = b != NULL;

    if (ok && text_is(s->family, "RSA")) {
        e = number(key->fields[0]);
        n = number(key->fields[1]);
        ok = e && n && OSSL_PARAM_BLD_push_BN(b, OSSL_PKEY_PARAM_RSA_E, e) &&
             OSSL_PARAM_BLD_push_BN(b, OSSL_PKEY_PARAM_RSA_N, n);
    } else if (ok) {
        struct slice point = key->fields[s->curve ? 1 : 0];
        ok = (!s->curve || OSSL_PARAM_BLD_push_utf8_string(b, OSSL_PKEY_PARAM_GROUP_NAME, s->curve, 0)) &&
             OSSL_PARAM_BLD_push_octet_string(b, OSSL_PKEY_PARAM_PUB_KEY, point.ptr, point.len);
    }

    OSSL_PARAM *params = ok ? OSSL_PARAM_BLD_to_param(b) : NULL;
    BN_free(e);
    BN_free(n);
    OSSL_PARAM_BLD_free(b);
    return params;
}

static EVP_PKEY *load(const struct scheme *s, const struct ssh_key *key)
{
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, s->family, NULL);
    OSSL_PARAM *params = describe(s, key);
    EVP_PKEY *loaded = NULL;

    if (context && params && EVP_PKEY_fromdata_init(context) == 1)
        (void)EVP_PKEY_fromdata(context, &loaded, EVP_PKEY_PUBLIC_KEY, params);
    OSSL_PARAM_free(params);
    EVP_PKEY_CTX_free(context);
    return loaded;
}

/* SSH sends the two numbers as strings, and OpenSSL wants DER. */
static void add_ecdsa(struct slice signature, struct buf *out)
{
    struct slice r_bytes, s_bytes;

    if (!ssh_take_string(&signature, &r_bytes) || !ssh_take_string(&signature, &s_bytes) || signature.len > 0)
        return;

    ECDSA_SIG *pair = ECDSA_SIG_new();
    BIGNUM *r = number(r_bytes), *s = number(s_bytes);
    uint8_t *der = NULL;
    if (pair && r && s && ECDSA_SIG_set0(pair, r, s)) {
        r = s = NULL;
        int len = i2d_ECDSA_SIG(pair, &der);
        buf_add(out, slice_from(der, len > 0 ? (size_t)len : 0));
    }
    OPENSSL_free(der);
    BN_free(r);
    BN_free(s);
    ECDSA_SIG_free(pair);
}

static bool verify(const struct scheme *s, EVP_PKEY *key, struct slice signature, struct slice data)
{
    AUTO_BUF bytes = BUF_INIT(SSH_KEY_BYTES_MAX);

    /* Some servers drop an RSA signature's leading zeros, and OpenSSH puts them back. */
    for (size_t n = signature.len; text_is(s->family, "RSA") && n < (size_t)EVP_PKEY_get_size(key); n++)
        buf_add_uint(&bytes, 1, 0);
    if (s->curve)
        add_ecdsa(signature, &bytes);
    else
        buf_add(&bytes, signature);

    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool good = context && bytes.len > 0 && !bytes.failure &&
                EVP_DigestVerifyInit_ex(context, NULL, s->digest, NULL, NULL, key, NULL) == 1 &&
                EVP_DigestVerify(context, bytes.data, bytes.len, data.ptr, data.len) == 1;
    EVP_MD_CTX_free(context);
    return good;
}

bool host_key_verify(const struct ssh_key *key, struct slice signature, struct slice data)
{
    struct slice name, bytes;
    bool good = false;

    if (!ssh_take_string(&signature, &name) || !ssh_take_string(&signature, &bytes) || signature.len > 0)
        return false;
    for (const struct scheme *s = schemes; s < schemes + COUNT(schemes); s++) {
        if (!slice_is(name, s->name) || !text_is(key->type, s->key_type))
            continue;
        EVP_PKEY *loaded = load(s, key);
        good = loaded && verify(s, loaded, bytes, data);
        EVP_PKEY_free(loaded);
    }
    ERR_clear_error(); /* or some TLS connection would take them for its own */
    return good;
}
