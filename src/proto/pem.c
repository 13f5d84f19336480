#include "proto/pem.h"

#include "base/base64.h"

#define BEGIN "-----BEGIN CERTIFICATE-----"
#define END "-----END CERTIFICATE-----"

enum { BYTES_PER_LINE = 48 };

/* Drops all that precedes the first `wanted`. */
static bool seek(struct slice *s, const char *wanted)
{
    const uint8_t *found = s->len > 0 ? memmem(s->ptr, s->len, wanted, strlen(wanted)) : NULL;
    struct slice passed;

    return found && slice_take(s, (size_t)(found - s->ptr), &passed);
}

bool pem_next(struct slice *text, struct slice *ret)
{
    while (seek(text, BEGIN)) {
        const uint8_t *start = text->ptr;

        /* Base64 has no dash, so a block that was cut short cannot swallow the one after it. */
        if (slice_skip(text, BEGIN) && seek(text, "-") && slice_skip(text, END)) {
            *ret = slice_from(start, (size_t)(text->ptr - start));
            return true;
        }
    }
    return false;
}

bool pem_decode(struct slice certificate, struct buf *out)
{
    AUTO_BUF joined = BUF_INIT(certificate.len);
    struct slice body, line;

    if (!slice_skip(&certificate, BEGIN) || !slice_cut(&certificate, '-', &body))
        return false;
    while (slice_next_field(&body, '\n', &line))
        buf_add(&joined, slice_trim(line));
    return !joined.failure && joined.len > 0 && base64_decode(out, buf_slice(&joined));
}

void pem_encode(struct slice der, struct buf *out)
{
    struct slice line;

    buf_add_text(out, BEGIN "\n");
    while (der.len > 0 && slice_take(&der, der.len < BYTES_PER_LINE ? der.len : BYTES_PER_LINE, &line)) {
        base64_encode(out, line, 0);
        buf_add_text(out, "\n");
    }
    buf_add_text(out, END "\n");
}
