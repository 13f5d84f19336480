#include "policy/placeholder.h"

#include <sys/random.h>

#include "base/base64.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ALNUM DIGITS LOWER UPPER

enum {
    RANDOM_MIN = 8,     /* a prefix must leave this much */
    LABEL_MAX = 10,     /* "github" in github_pat_ */
    GENERATED_RUN = 16, /* so many letters and digits in a row were not chosen by a person */
};

/* The narrowest first. */
static const char *const alphabets[] = {
    DIGITS, DIGITS "abcdef", DIGITS "ABCDEF", DIGITS LOWER, DIGITS UPPER,
};

static const char *const fixed_prefixes[] = { "AKIA", "ASIA", "AIza", "ya29.", "1//", "SG.", "GOCSPX-" };

/* Words that vendors join with - or _ in front of a key. */
static const char known_labels[] =
    "sk pk rk ant api03 admin01 oat01 ort01 proj svcacct admin live test or v1 ghp gho ghu ghs ghr github "
    "pat "
    "glpat gloas npm pypi hf xoxb xoxp xoxa xoxr xapp xai gsk ksk whsec rubygems dop key token tok api";

/* Clients choose an account, a plan or an endpoint by these. */
static const char kept_claims[] = "iss aud sub azp client_id scope scp email name chatgpt_account_id "
                                  "chatgpt_user_id chatgpt_plan_type";

static int add_random(struct buf *out, size_t n, const char *alphabet, struct error *err)
{
    size_t choices = strlen(alphabet);
    uint8_t bytes[256];

    while (n > 0) {
        if (getrandom(bytes, sizeof bytes, 0) != (ssize_t)sizeof bytes)
            return error_sys(err, "cannot get random numbers");
        for (size_t i = 0; i < sizeof bytes && n > 0; i++) {
            if (bytes[i] >= 256 - 256 % choices)
                continue;
            buf_add(out, slice_from(&alphabet[bytes[i] % choices], 1));
            n--;
        }
    }
    return 0;
}

static size_t span(struct slice s, const char *alphabet)
{
    size_t n = 0;

    while (n < s.len && s.ptr[n] && strchr(alphabet, s.ptr[n]))
        n++;
    return n;
}

static bool looks_generated(struct slice s)
{
    for (size_t i = 0, run = 0; i < s.len; i++) {
        run = ascii_is_alnum((char)s.ptr[i]) ? run + 1 : 0;
        if (run == GENERATED_RUN)
            return true;
    }
    return false;
}

/* An unknown first word counts only before something generated: it could begin a passphrase. */
static bool skip_label(struct slice *s, bool first)
{
    struct slice rest = *s, label;
    char word[LABEL_MAX + 1];

    if (!slice_take(&rest, span(rest, DIGITS LOWER), &label) || !slice_to_text(label, word, sizeof word) ||
        !(slice_skip(&rest, "_") || slice_skip(&rest, "-")) || rest.len < RANDOM_MIN || label.len < 2)
        return false;
    if (!text_among(word, known_labels) &&
        !(first && span(label, LOWER) == label.len && looks_generated(rest)))
        return false;
    *s = rest;
    return true;
}

static struct slice without_prefix(struct slice value)
{
    for (size_t i = 0; i < COUNT(fixed_prefixes); i++)
        if (value.len >= strlen(fixed_prefixes[i]) + RANDOM_MIN && slice_skip(&value, fixed_prefixes[i]))
            return value;
    for (bool first = true; skip_label(&value, first); first = false)
        continue;
    return value;
}

static bool is_uuid(struct slice s)
{
    static const char form[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

    for (size_t i = 0; s.len == strlen(form) && i < s.len; i++)
        if ((s.ptr[i] == '-') != (form[i] == '-'))
            return false;
    return s.len == strlen(form) && span(s, DIGITS "abcdefABCDEF-") == s.len;
}

static int add_uuid(struct slice uuid, struct buf *out, struct error *err)
{
    const char *alphabet = span(uuid, DIGITS "abcdef-") == uuid.len ? DIGITS "abcdef" : DIGITS "ABCDEF";
    struct slice group;

    while (slice_next_field(&uuid, '-', &group)) {
        if (add_random(out, group.len, alphabet, err) < 0)
            return err->code;
        buf_add_text(out, uuid.len > 0 ? "-" : "");
    }
    return 0;
}

static int add_opaque(struct slice value, struct buf *out, struct error *err)
{
    struct slice body = without_prefix(value);
    size_t pads = 0, narrowest = 0;

    buf_add(out, slice_from(value.ptr, value.len - body.len));
    if (is_uuid(body))
        return add_uuid(body, out, err);
    while (pads < 2 && body.len > GENERATED_RUN && body.ptr[body.len - 1] == '=')
        pads++, body.len--;
    while (narrowest < COUNT(alphabets) && span(body, alphabets[narrowest]) < body.len)
        narrowest++;
    if (add_random(out, body.len, narrowest < COUNT(alphabets) ? alphabets[narrowest] : ALNUM, err) < 0)
        return err->code;
    buf_add(out, slice_from("==", pads));
    return 0;
}

/* Takes the rest of a JSON string, and drops the closing quote. */
static bool take_string(struct slice *s, struct slice *ret)
{
    size_t n = 0;

    while (n < s->len && s->ptr[n] != '"')
        n += s->ptr[n] == '\\' ? 2 : 1;
    return n < s->len && slice_take(s, n, ret) && slice_skip(s, "\"");
}

/* The same JSON, with random text for every string but names and the values of kept_claims. */
static int add_claims(struct slice json, struct buf *out, struct error *err)
{
    struct slice before, string;
    bool kept = false;

    while (slice_cut(&json, '"', &before)) {
        buf_add(out, before);
        buf_add_text(out, "\"");
        if (!take_string(&json, &string))
            return add_random(out, json.len, ALNUM, err);

        struct slice after = slice_trim(json);
        char name[32];
        bool is_name = slice_skip(&after, ":");
        if (is_name)
            kept = slice_to_text(string, name, sizeof name) && text_among(name, kept_claims);
        if (is_name || kept)
            buf_add(out, string);
        else if (add_random(out, string.len, ALNUM, err) < 0)
            return err->code;
        buf_add_text(out, "\"");
    }
    buf_add(out, json);
    return 0;
}

struct jwt {
    struct slice header, payload, signature;
};

static bool jwt_split(struct slice value, struct jwt *ret, struct buf *claims)
{
    if (span(value, ALNUM "-_.") < value.len || !slice_cut(&value, '.', &ret->header) ||
        !slice_cut(&value, '.', &ret->payload) || slice_has(value, '.'))
        return false;
    ret->signature = value;
    return value.len > 1 && ret->header.len > 3 && memcmp(ret->header.ptr, "ey", 2) == 0 &&
           base64_decode(claims, ret->payload) && buf_text(claims)[0] == '{';
}

static int add_jwt(const struct jwt *jwt, struct slice real_claims, struct buf *out, struct error *err)
{
    AUTO_BUF claims = BUF_INIT(real_claims.len);

    if (add_claims(real_claims, &claims, err) < 0 || buf_check(&claims, err) < 0)
        return err->code;
    buf_printf(out, "%.*s.", SLICE_ARGS(jwt->header));
    base64_encode(out, buf_slice(&claims), BASE64_URL | BASE64_UNPADDED);
    buf_add_text(out, ".");

    /* Strict decoders want the last digit's spare bits to be zero. */
    return add_random(out, jwt->signature.len - 1, ALNUM, err) < 0 ? err->code
                                                                   : add_random(out, 1, "AQgw", err);
}

int placeholder_make(struct slice value, struct buf *out, struct error *err)
{
    AUTO_BUF claims = BUF_INIT(value.len);
    struct jwt jwt;
    int r = jwt_split(value, &jwt, &claims) ? add_jwt(&jwt, buf_slice(&claims), out, err)
                                            : add_opaque(value, out, err);

    return r < 0 ? r : buf_check(out, err);
}
