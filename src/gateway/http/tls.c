#include "gateway/http/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "base/text.h"
#include "gateway/authority.h"

static const struct slice both_protocols = SLICE_INIT("\x02h2\x08http/1.1"),
                          http1_only = SLICE_INIT("\x08http/1.1");

static const char stop_inspecting[] =
    "stop inspecting this host: give it a plain entry in network.allow, with no "
    "request rule and no secret bound to it";

static int failed(struct error *err)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());

    ERR_clear_error();
    return error_set(err, -EPROTO, "cannot set up TLS: %s", reason ? reason : "out of memory");
}

static SSL_CTX *context_new(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);

    /* The system's settings may ask for more. */
    if (!context || (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION &&
                     !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION))) {
        SSL_CTX_free(context);
        return NULL;
    }
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
    return context;
}

/* Not SSL_select_next_proto, which has misread an empty list. */
static int choose_protocol(SSL *tls, const uint8_t **ret, uint8_t *ret_len, const uint8_t *offered,
                           unsigned len, void *unused)
{
    static const char *const known[] = { "h2", "http/1.1", "http/1.0" };

    (void)tls, (void)unused;
    for (size_t i = 0; i < COUNT(known); i++)
        for (struct slice rest = slice_from(offered, len), name; slice_take_counted(&rest, 1, &name);)
            if (slice_is(name, known[i])) {
                *ret = name.ptr;
                *ret_len = (uint8_t)name.len;
                return SSL_TLSEXT_ERR_OK;
            }
    return SSL_TLSEXT_ERR_ALERT_FATAL;
}

/* Towards the workload nothing leaves this machine, so of the suites that the system allows, the cheapest. */
static bool prefer_cheapest_suite(SSL_CTX *context)
{
    const STACK_OF(SSL_CIPHER) *allowed = SSL_CTX_get_ciphers(context);
    AUTO_BUF cheapest = BUF_INIT(KIB);
    AUTO_BUF others = BUF_INIT(KIB);

    for (int i = 0; i < sk_SSL_CIPHER_num(allowed); i++) {
        const SSL_CIPHER *suite = sk_SSL_CIPHER_value(allowed, i);
        if (SSL_CIPHER_get_kx_nid(suite) == NID_kx_any) /* one of TLS 1.3 */
            buf_printf(SSL_CIPHER_get_id(suite) == TLS1_3_CK_AES_128_GCM_SHA256 ? &cheapest : &others,
                       "%s:", SSL_CIPHER_standard_name(suite));
    }
    buf_add(&cheapest, buf_slice(&others));
    SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    return !others.failure && !cheapest.failure && SSL_CTX_set_ciphersuites(context, buf_text(&cheapest));
}

int tls_accept(struct gateway *g, const struct net_target *t, struct wire *w, struct error *err)
{
    SSL_CTX **context = &g->inspection.front_context;
    X509 *certificate;
    EVP_PKEY *key;

    if (!*context) {
        *context = context_new(TLS_server_method());
        if (!*context || !prefer_cheapest_suite(*context)) {
            SSL_CTX_free(MOVE(*context));
            return failed(err);
        }
        SSL_CTX_set_alpn_select_cb(*context, choose_protocol, NULL);
        SSL_CTX_set_session_cache_mode(*context, SSL_SESS_CACHE_OFF); /* tickets need no memory */
        SSL_CTX_set_num_tickets(*context, 1);
    }
    if (authority_certificate(g, t, &certificate, &key, err) < 0)
        return err->code;
    SSL *tls = SSL_new(*context);
    if (!tls || !SSL_use_cert_and_key(tls, certificate, key, NULL, 1)) {
        SSL_free(tls);
        return failed(err);
    }
    SSL_set_accept_state(tls);
    return wire_start_tls(w, tls, err);
}

static int note_session(SSL *tls, SSL_SESSION *session)
{
    struct tls_notes *notes = SSL_get_app_data(tls);

    /* A server asks only in a full handshake, and its refusals are explained by that. */
    if (notes->asked_certificate)
        return 0;
    SSL_SESSION_free(*notes->session);
    *notes->session = session;
    return 1;
}

static int note_certificate_request(SSL *tls, X509 **certificate, EVP_PKEY **key)
{
    (void)certificate, (void)key;
    ((struct tls_notes *)SSL_get_app_data(tls))->asked_certificate = true;
    return 0;
}

static int make_back_context(struct gateway *g, struct error *err)
{
    X509_STORE *roots;

    if (authority_roots(g, &roots, err) < 0)
        return err->code;
    SSL_CTX *context = context_new(TLS_client_method());
    if (!context)
        return failed(err);
    SSL_CTX_set1_cert_store(context, roots);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL_STORE);
    SSL_CTX_sess_set_new_cb(context, note_session);
    SSL_CTX_set_client_cert_cb(context, note_certificate_request);
    g->inspection.back_context = context;
    return 0;
}

static bool expect_identity(SSL *tls, const struct net_target *t)
{
    X509_VERIFY_PARAM *wanted = SSL_get0_param(tls);

    if (!*t->name)
        return X509_VERIFY_PARAM_set1_ip(wanted, t->address.bytes, addr_bits(&t->address) / 8);
    /* OpenSSL would fall back on the Common Name, which RFC 9110, 4.3.4, forbids. */
    X509_VERIFY_PARAM_set_hostflags(wanted, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS |
                                                X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    return X509_VERIFY_PARAM_set1_host(wanted, t->name, 0) && SSL_set_tlsext_host_name(tls, t->name);
}

int tls_connect(struct gateway *g, const struct net_target *t, bool offer_http2, struct tls_notes *notes,
                struct wire *w, struct error *err)
{
    struct slice protocols = offer_http2 ? both_protocols : http1_only;

    if (!g->inspection.back_context && make_back_context(g, err) < 0)
        return err->code;
    SSL *tls = SSL_new(g->inspection.back_context);
    if (!tls || !expect_identity(tls, t) || !SSL_set_app_data(tls, notes) ||
        SSL_set_alpn_protos(tls, protocols.ptr, (unsigned)protocols.len) != 0 ||
        (*notes->session && !SSL_set_session(tls, *notes->session))) {
        SSL_free(tls);
        return failed(err);
    }
    SSL_set_connect_state(tls);
    return wire_start_tls(w, tls, err);
}

bool tls_is_established(const struct wire *w)
{
    return SSL_is_init_finished(w->tls);
}

bool tls_chose_http2(const struct wire *w)
{
    const uint8_t *name = NULL;
    unsigned len = 0;

    if (w->tls)
        SSL_get0_alpn_selected(w->tls, &name, &len);
    return slice_is(slice_from(name, len), "h2");
}

const char *tls_failure(const struct wire *w)
{
    const char *reason = w->tls_error ? ERR_reason_error_string(w->tls_error) : "the connection was closed";

    return reason ? reason : "unknown error";
}

bool tls_certificate_was_rejected(const struct wire *w)
{
    static const int alerts[] = { SSL_AD_BAD_CERTIFICATE, SSL_AD_UNSUPPORTED_CERTIFICATE, SSL_AD_UNKNOWN_CA,
                                  SSL_AD_CERTIFICATE_UNKNOWN, SSL_AD_DECRYPT_ERROR };

    for (size_t i = 0; i < COUNT(alerts); i++)
        if (ERR_GET_REASON(w->tls_error) == SSL_AD_REASON_OFFSET + alerts[i])
            return true;
    return false;
}

bool tls_deny_server(const struct wire *w, const struct net_target *t, struct decision *ret)
{
    long result = SSL_get_verify_result(w->tls);

    if (result == X509_V_OK)
        return false;
    net_deny(t, "", ret);
    text_format(ret->reason, sizeof ret->reason, "the server's certificate cannot be verified: %s",
                X509_verify_cert_error_string(result));
    if (result == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT ||
        result == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY ||
        result == X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE ||
        result == X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN || result == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT)
        text_format(ret->cure, sizeof ret->cure,
                    "if you trust its issuer, add that certificate's file to network.ca");
    return true;
}

void tls_deny_pinning(const struct net_target *t, const char *sign, struct decision *ret)
{
    net_deny(t, "", ret);
    text_format(ret->reason, sizeof ret->reason,
                "this host is inspected, and the client %s: it may pin certificates, or have a trust store "
                "of its own",
                sign);
    text_format(ret->cure, sizeof ret->cure, "have the client trust the file in $SSL_CERT_FILE, or %s",
                stop_inspecting);
}

void tls_deny_client_certificate(const struct net_target *t, struct decision *ret)
{
    net_deny(t, "the server demands a client certificate, which cannot pass through inspection", ret);
    text_format(ret->cure, sizeof ret->cure, "%s", stop_inspecting);
}
