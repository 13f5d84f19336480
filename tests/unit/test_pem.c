/* PEM, and Java's stores. That Java reads the result is tested end to end. */
#include "rows.h"

#include "proto/keystore.h"
#include "proto/pem.h"

#define BEGIN "-----BEGIN CERTIFICATE-----\n"
#define END "-----END CERTIFICATE-----\n"
#define KEY "-----BEGIN PRIVATE KEY-----\na2V5\n-----END PRIVATE KEY-----\n"
#define BAG "\x06\x0a\x2a\x86\x48\x86\xf7\x0d\x01\x09\x16\x01"
#define DIGEST "01234567890123456789"

static const struct pem_row {
    const char *name, *text, *decoded;
} pem_rows[] = {
    { "nothing", "", "" },
    { "two, with comments", "# one\n" BEGIN "b25l\n" END "# two\n" BEGIN "dH\r\ndv\r\n" END, "one,two," },
    { "a key is passed over", KEY BEGIN "b25l\n" END KEY, "one," },
    { "a block cut short swallows no key", BEGIN "b25l\n" KEY END BEGIN "dHdv\n" END, "two," },
    { "not base64", BEGIN "b2*l\n" END BEGIN END, "?,?," },
};

static void check_pem(void **state)
{
    const struct pem_row *row = *state;
    AUTO_BUF out = BUF_INIT(KIB);
    struct slice certificate;

    for (struct slice rest = slice_of(row->text); pem_next(&rest, &certificate);)
        buf_add_text(&out, pem_decode(certificate, &out) ? "," : "?,");
    assert_string_equal(buf_text(&out), row->decoded);

    /* Cut anywhere, it yields only whole blocks. */
    for (size_t len = 0; len < strlen(row->text); len++)
        for (struct slice rest = slice_from(row->text, len); pem_next(&rest, &certificate);)
            assert_memory_equal(certificate.ptr + certificate.len - (sizeof END - 2), END, sizeof END - 2);
}

static const struct store_row {
    const char *name;
    struct slice original;
    int count; /* with one added; -1 if it cannot be extended */
} store_rows[] = {
    { "none", SLICE_INIT(""), 1 },
    { "JKS", SLICE_INIT("\xfe\xed\xfe\xed\0\0\0\2\0\0\0\7entries" DIGEST), 8 },
    { "JKS without its digest", SLICE_INIT("\xfe\xed\xfe\xed\0\0\0\2\0\0\0\7"), -1 },
    { "JKS of version 1", SLICE_INIT("\xfe\xed\xfe\xed\0\0\0\1\0\0\0\0" DIGEST), -1 },
    { "PKCS #12", SLICE_INIT("0x" BAG "\xa0\x05\x04\x03one" BAG "\xa0\x81\x06\x04\x81\x03two"), 3 },
    { "PKCS #12 that overruns", SLICE_INIT("0x" BAG "\xa0\x84\xff\xff\xff\xff\x04\x03one"), -1 },
    { "PKCS #12 that is encrypted", SLICE_INIT("0 nothing to be seen"), -1 },
};

static void check_store(void **state)
{
    const struct store_row *row = *state;
    const struct slice pem = SLICE_INIT(BEGIN "bmV3\n" END);
    AUTO_BUF out = BUF_INIT(KIB);

    assert_int_equal(keystore_extend(row->original, pem, &out) ? out.data[11] : -1, row->count);
    assert_true(row->count < 0 ? out.len == 0 : memmem(out.data, out.len, "new", 3) != NULL);

    for (size_t len = 0; len < row->original.len; len++) {
        buf_truncate(&out, 0);
        assert_true(keystore_extend(slice_from(row->original.ptr, len), pem, &out) == (out.len > 0));
    }
}

int main(void)
{
    return RUN_ROWS(pem_rows, check_pem) + RUN_ROWS(store_rows, check_store);
}
