#include "proto/keystore.h"

#include <sha1.h>

#include "base/text.h"
#include "proto/pem.h"

#define JKS_MAGIC 0xfeedfeed

enum { JKS_VERSION = 2, JKS_TRUSTED_CERTIFICATE = 2, DER_OCTET_STRING = 0x04, DER_EXPLICIT_0 = 0xa0 };

/* The digest starts with the usual password, "changeit", in UTF-16, and a phrase that the format fixes. */
static const struct slice digest_start = SLICE_INIT("\0c\0h\0a\0n\0g\0e\0i\0t"
                                                    "Mighty Aphrodite");

/* 1.2.840.113549.1.9.22.1, which precedes each certificate of a PKCS #12 file. */
static const struct slice x509_certificate_oid =
    SLICE_INIT("\x06\x0a\x2a\x86\x48\x86\xf7\x0d\x01\x09\x16\x01");

struct writer {
    struct buf *out;
    uint32_t count;
};

static void add_certificate(struct writer *w, struct slice der)
{
    char alias[32];

    text_format(alias, sizeof alias, "paddock-%u", w->count++);
    buf_add_uint(w->out, 4, JKS_TRUSTED_CERTIFICATE);
    buf_add_counted(w->out, 2, slice_of(alias));
    buf_add(w->out, (struct slice)SLICE_INIT("\0\0\0\0\0\0\0\0")); /* when it was added */
    buf_add_counted(w->out, 2, slice_of("X.509"));
    buf_add_counted(w->out, 4, der);
}

static bool copy_jks(struct writer *w, struct slice in)
{
    uint32_t magic, version, count;
    struct slice entries;

    if (!slice_take_uint(&in, 4, &magic) || magic != JKS_MAGIC || !slice_take_uint(&in, 4, &version) ||
        version != JKS_VERSION || !slice_take_uint(&in, 4, &count) || in.len < SHA1_DIGEST_LENGTH ||
        !slice_take(&in, in.len - SHA1_DIGEST_LENGTH, &entries))
        return false;
    buf_add(w->out, entries);
    w->count = count;
    return true;
}

/* Replaces *in with the content of the DER value that it starts with. */
static bool enter(struct slice *in, uint32_t tag)
{
    uint32_t found, len;
    struct slice content;

    if (!slice_take_uint(in, 1, &found) || found != tag || !slice_take_uint(in, 1, &len) ||
        (len >= 0x80 && (len == 0x80 || len > 0x84 || !slice_take_uint(in, len - 0x80, &len))) ||
        !slice_take(in, len, &content))
        return false;
    *in = content;
    return true;
}

/* Without a password nothing is encrypted, and the certificates can be picked out where they lie. */
static bool copy_pkcs12(struct writer *w, struct slice in)
{
    const struct slice oid = x509_certificate_oid;
    struct slice passed;

    for (const uint8_t *at; (at = memmem(in.ptr, in.len, oid.ptr, oid.len)) &&
                            slice_take(&in, (size_t)(at - in.ptr) + oid.len, &passed);) {
        struct slice der = in;
        if (enter(&der, DER_EXPLICIT_0) && enter(&der, DER_OCTET_STRING))
            add_certificate(w, der);
    }
    return w->count > 0;
}

static void seal(const struct writer *w, size_t start)
{
    uint8_t digest[SHA1_DIGEST_LENGTH], *count = w->out->data + start + 8;
    SHA1_CTX sha;

    for (size_t i = 0; i < 4; i++)
        count[i] = (uint8_t)(w->count >> (24 - 8 * i));
    SHA1Init(&sha);
    SHA1Update(&sha, digest_start.ptr, digest_start.len);
    SHA1Update(&sha, w->out->data + start, w->out->len - start);
    SHA1Final(digest, &sha);
    buf_add(w->out, slice_from(digest, sizeof digest));
}

bool keystore_extend(struct slice original, struct slice pem, struct buf *out)
{
    AUTO_BUF der = BUF_INIT(pem.len);
    struct writer w = { out };
    struct slice certificate;
    size_t start = out->len;

    buf_add_uint(out, 4, JKS_MAGIC);
    buf_add_uint(out, 4, JKS_VERSION);
    buf_add_uint(out, 4, 0); /* the count, for seal to fill in */
    if (original.len > 0 && !copy_jks(&w, original) && !copy_pkcs12(&w, original)) {
        buf_truncate(out, start);
        return false;
    }
    for (; pem_next(&pem, &certificate); buf_truncate(&der, 0))
        if (pem_decode(certificate, &der))
            add_certificate(&w, buf_slice(&der));
    if (!out->failure)
        seal(&w, start);
    return true;
}
