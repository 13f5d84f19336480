#include "gateway/authority.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <time.h>

#include "base/text.h"

/* Certificates start well in the past, for programs that fake the time and clocks that are set back.
 * The authority's long life costs nothing, as its key ends with the run. */
enum {
    DAY = 24 * 60 * 60,
    AUTHORITY_DAYS_BACK = 365,
    AUTHORITY_DAYS = 3650,
    LEAF_DAYS_BACK = 30,
    LEAF_DAYS = 90
};

enum { LEAVES_MAX = 256, SERIAL_BITS = 127 };

struct leaf {
    char host[HOST_NAME_BYTES];
    X509 *certificate;
    time_t made;
};

struct authority {
    EVP_PKEY *key, *leaf_key;
    X509 *certificate;
    struct leaf leaves[LEAVES_MAX];
    size_t oldest;
};

struct extension {
    int nid;
    const char *value;
};

/* Strict verifiers want each of these. */
static const struct extension authority_extensions[] = {
    { NID_basic_constraints, "critical,CA:TRUE,pathlen:0" },
    { NID_key_usage, "critical,keyCertSign,cRLSign" },
    { NID_subject_key_identifier, "hash" },
    { NID_undef },
};

static const struct extension leaf_extensions[] = {
    { NID_basic_constraints, "critical,CA:FALSE" },
    { NID_key_usage, "critical,digitalSignature" },
    { NID_ext_key_usage, "serverAuth" },
    { NID_subject_key_identifier, "hash" },
    { NID_authority_key_identifier, "keyid:always" },
    { NID_undef },
};

static int failure(const char *what, struct error *err)
{
    bool lacks_memory = errno == ENOMEM;
    const char *reason = lacks_memory ? "out of memory" : ERR_reason_error_string(ERR_get_error());

    ERR_clear_error();
    return error_set(err, -EIO, "cannot make %s: %s", what, reason ? reason : "OpenSSL gave no reason");
}

static bool set_serial(X509 *x)
{
    BIGNUM *n = BN_new();
    bool ok = n && BN_rand(n, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
              BN_to_ASN1_INTEGER(n, X509_get_serialNumber(x));

    BN_free(n);
    return ok;
}

static bool add_to_subject(X509 *x, int nid, const char *text)
{
    return X509_NAME_add_entry_by_NID(X509_get_subject_name(x), nid, MBSTRING_UTF8, (const uint8_t *)text, -1,
                                      -1, 0);
}

static bool set_basics(X509 *x, int days_back, int days)
{
    return X509_set_version(x, X509_VERSION_3) && set_serial(x) &&
           X509_time_adj_ex(X509_getm_notBefore(x), -days_back, 0, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(x), days, 0, NULL);
}

static bool issue(const struct authority *a, X509 *x, const struct extension *extensions)
{
    X509V3_CTX context = { 0 };
    bool ok = X509_set_issuer_name(x, X509_get_subject_name(a->certificate));

    X509V3_set_ctx(&context, a->certificate, x, NULL, NULL, 0);
    for (; ok && extensions->nid != NID_undef; extensions++) {
        X509_EXTENSION *e = X509V3_EXT_nconf_nid(NULL, &context, extensions->nid, extensions->value);
        ok = e && X509_add_ext(x, e, -1);
        X509_EXTENSION_free(e);
    }
    return ok && X509_sign(x, a->key, EVP_sha256()) > 0;
}

/* X509_set_pubkey would first set up OpenSSL's encoders and decoders: a quarter of the authority's cost,
 * while the command waits for it. */
static bool set_public_point(X509 *x, EVP_PKEY *key)
{
    uint8_t *point = NULL;
    size_t len = EVP_PKEY_get1_encoded_public_key(key, &point);

    if (len > 0 && X509_PUBKEY_set0_param(X509_get_X509_PUBKEY(x), OBJ_nid2obj(NID_X9_62_id_ecPublicKey),
                                          V_ASN1_OBJECT, OBJ_nid2obj(NID_X9_62_prime256v1), point, (int)len))
        return true;
    OPENSSL_free(point);
    return false;
}

int authority_start(struct gateway *g, struct buf *certificate, struct error *err)
{
    struct authority *a = arena_alloc(g->arena, sizeof *a);
    uint8_t *der = NULL;

    if (!a)
        return error_nomem(err);
    a->key = EVP_EC_gen("P-256");
    a->certificate = X509_new();
    bool ok = a->key && a->certificate && set_public_point(a->certificate, a->key) &&
              set_basics(a->certificate, AUTHORITY_DAYS_BACK, AUTHORITY_DAYS) &&
              add_to_subject(a->certificate, NID_commonName, AUTHORITY_NAME) &&
              issue(a, a->certificate, authority_extensions);
    int len = ok ? i2d_X509(a->certificate, &der) : 0;
    if (len <= 0)
        return failure("the run's certificate authority", err);
    buf_add(certificate, slice_from(der, (size_t)len));
    OPENSSL_free(der);
    g->authority = a;
    return buf_check(certificate, err);
}

/* Built as a structure: in OpenSSL's text form, a comma in the name would start a second one. */
static bool add_host(X509 *x, const char *host, int type)
{
    GENERAL_NAMES *names = GENERAL_NAMES_new();
    GENERAL_NAME *name = a2i_GENERAL_NAME(NULL, NULL, NULL, type, host, 0);
    bool ok = names && name && sk_GENERAL_NAME_push(names, name) > 0;

    if (!ok)
        GENERAL_NAME_free(name);
    ok = ok && X509_add1_ext_i2d(x, NID_subject_alt_name, names, 0, X509V3_ADD_DEFAULT) == 1;
    GENERAL_NAMES_free(names);
    return ok;
}

static int make_leaf(struct authority *a, const char *host, int type, X509 **ret, struct error *err)
{
    X509 *x = X509_new();

    if (!a->leaf_key)
        a->leaf_key = EVP_EC_gen("P-256");
    /* The common name is only for people, and a long name does not fit there. */
    if (!x || !a->leaf_key || !X509_set_pubkey(x, a->leaf_key) || !set_basics(x, LEAF_DAYS_BACK, LEAF_DAYS) ||
        !add_to_subject(x, NID_organizationName, "paddock") ||
        (strlen(host) <= ub_common_name && !add_to_subject(x, NID_commonName, host)) ||
        !add_host(x, host, type) || !issue(a, x, leaf_extensions)) {
        X509_free(x);
        return failure("a certificate", err);
    }
    *ret = x;
    return 0;
}

/* The host's own place, or else the next to be given up. */
static struct leaf *find_leaf(struct authority *a, const char *host)
{
    for (size_t i = 0; i < LEAVES_MAX; i++)
        if (text_is(a->leaves[i].host, host))
            return &a->leaves[i];

    struct leaf *leaf = &a->leaves[a->oldest++ % LEAVES_MAX];
    X509_free(MOVE(leaf->certificate));
    text_format(leaf->host, sizeof leaf->host, "%s", host);
    return leaf;
}

int authority_certificate(struct gateway *g, const struct net_target *t, X509 **ret, EVP_PKEY **ret_key,
                          struct error *err)
{
    char address[ADDR_TEXT_MAX];
    time_t now = time(NULL);

    if (!g->authority)
        return error_set(err, -ENOKEY, "this run was started without a certificate authority");

    struct leaf *leaf = find_leaf(g->authority, *t->name ? t->name : addr_text(&t->address, address));
    if (now < leaf->made || now - leaf->made >= DAY)
        X509_free(MOVE(leaf->certificate));
    if (!leaf->certificate) {
        if (make_leaf(g->authority, leaf->host, *t->name ? GEN_DNS : GEN_IPADD, &leaf->certificate, err) < 0)
            return err->code;
        leaf->made = now;
    }
    *ret = leaf->certificate;
    *ret_key = g->authority->leaf_key;
    return 0;
}
