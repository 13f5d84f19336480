#include "policy/sensitive.h"

#include "base/text.h"
#include "policy/address_class.h"
#include "policy/host.h"

enum {
    VENDOR_TOKEN_MIN = 16,
    RANDOM_MIN = 24,
    HEX_MIN = 32,
    NUMBER_MAX = 7,
    SCHEME_MAX = 24,
    NEIGHBOURS = 32,
    PASTED_LOGIN_MAX = 256
};

static const char secret_endings[] = "secret token password passwd passphrase key credential credentials";
static const char secret_words[] = "pass pwd pw pin auth authorization salt pepper pat cookie secrets keys";
static const char public_words[] = "public publishable pub";
static const char harmless_last_words[] =
    "id ids url uri path file dir host hostname port type name user username email ttl expiry expires "
    "expiration in lifetime timeout limit length size enabled required header prefix region mode method "
    "provider driver domain issuer audience scope algorithm alg version endpoint sha hash commit digest";
static const char address_words[] = "HOST HOSTNAME SERVER ADDR ADDRESS ENDPOINT URL URI";
static const char stock_values[] = "true false yes no on off null none undefined todo tbd";
static const char stock_marks[] = "your- your_ changeme change-me change_me placeholder xxxxx";
static const char vendor_prefixes[] =
    "sk- sk_live_ sk_test_ rk_live_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- npm_ pypi- hf_ xoxb- "
    "xoxp- xapp- xai- gsk_ rubygems_ dop_v1_ shpat_ AKIA ASIA AIza GOCSPX- SG. ya29. eyJ";

static bool has_text(struct slice s, struct slice text)
{
    return s.len > 0 && memmem(s.ptr, s.len, text.ptr, text.len);
}

static bool starts_with(struct slice s, struct slice start)
{
    return s.len >= start.len && memcmp(s.ptr, start.ptr, start.len) == 0;
}

static bool ends_with_nocase(struct slice s, struct slice end)
{
    return s.len >= end.len &&
           strncasecmp((const char *)s.ptr + s.len - end.len, (const char *)end.ptr, end.len) == 0;
}

static bool equals_nocase(struct slice s, struct slice other)
{
    return s.len == other.len && ends_with_nocase(s, other);
}

static bool any(struct slice s, bool (*test)(struct slice, struct slice), const char *words)
{
    struct slice word;

    for (struct slice rest = slice_of(words); slice_next_field(&rest, ' ', &word);)
        if (test(s, word))
            return true;
    return false;
}

static bool is_in_word(uint8_t c, const char *also)
{
    return ascii_is_alnum((char)c) || strchr(also, c);
}

/* Takes the next run of letters, digits and the characters in `also`. */
static bool next_word(struct slice *s, const char *also, struct slice *ret)
{
    size_t n = 0;

    while (s->len > 0 && !is_in_word(s->ptr[0], also))
        *s = slice_from(s->ptr + 1, s->len - 1);
    while (n < s->len && is_in_word(s->ptr[n], also))
        n++;
    return n > 0 && slice_take(s, n, ret);
}

static enum naming { NAMED_NEUTRAL, NAMED_HARMLESS, NAMED_SECRET } naming(struct slice name)
{
    struct slice word, last = { 0 };
    bool secret = false, public = false;

    while (next_word(&name, "", &word)) {
        secret |= any(word, ends_with_nocase, secret_endings) || any(word, equals_nocase, secret_words);
        public |= any(word, equals_nocase, public_words);
        last = word;
    }
    if ((public && !any(last, ends_with_nocase, "secret password")) ||
        (any(last, equals_nocase, harmless_last_words) && !any(last, equals_nocase, "url uri header")))
        return NAMED_HARMLESS;
    return secret && !any(last, equals_nocase, harmless_last_words) ? NAMED_SECRET : NAMED_NEUTRAL;
}

/* Names and paths change between capitals, small letters and digits far less often than chance does. */
static bool looks_random(struct slice word)
{
    size_t changes = 0, digits = 0, hex = 0;
    int last = 0;

    for (size_t i = 0; i < word.len; i++) {
        char c = (char)word.ptr[i];
        int class = ascii_is_digit(c) ? 1 : !ascii_is_alpha(c) ? last : ascii_lower(c) == c ? 2 : 3;
        changes += class != last;
        digits += ascii_is_digit(c);
        hex += strchr("0123456789abcdef-", ascii_lower(c)) != NULL;
        last = class;
    }
    if (hex == word.len) /* with dashes it is a UUID, which is mostly a name */
        return word.len >= HEX_MIN && digits < word.len && !slice_has(word, '-');
    return word.len >= RANDOM_MIN && digits > 0 && 3 * changes >= word.len;
}

static bool is_stock(struct slice value)
{
    return any(value, has_text, stock_marks) || any(value, starts_with, "< YOUR");
}

static bool is_vendors(struct slice word)
{
    return word.len >= VENDOR_TOKEN_MIN && any(word, starts_with, vendor_prefixes) && !is_stock(word);
}

/* $NAME or ${NAME}, and nothing else: a password may begin with a dollar. */
static bool is_reference(struct slice value)
{
    bool braced = slice_skip(&value, "${");

    if (!braced && !slice_skip(&value, "$"))
        return false;
    while (value.len > 0 && is_in_word(value.ptr[0], "_?") &&
           (braced || value.ptr[0] < 'a' || value.ptr[0] > 'z'))
        value = slice_from(value.ptr + 1, value.len - 1);
    return slice_is(value, braced ? "}" : "");
}

struct url {
    struct slice password, host; /* without a password, the user stands for it if it could be a token */
};

static size_t span_until(struct slice s, const char *stops)
{
    size_t n = 0;

    while (n < s.len && !strchr(stops, s.ptr[n]))
        n++;
    return n;
}

/* `s` starts at the authority. */
static struct url read_authority(struct slice s)
{
    struct slice near = slice_from(s.ptr, s.len < PASTED_LOGIN_MAX ? s.len : PASTED_LOGIN_MAX), user;
    size_t path = span_until(s, "/?# \t\r\n");
    const uint8_t *at = memrchr(s.ptr, '@', path);
    struct url u = { .host = s };
    uint64_t port;

    /* People paste passwords in with their slashes and hashes unescaped. */
    user = slice_from(s.ptr, path);
    if (!at && slice_cut(&user, ':', &u.password) && !slice_has(user, ':') && !slice_to_u64(user, &port))
        at = memrchr(s.ptr, '@', span_until(near, " \t\r\n"));
    u.password = slice_from(s.ptr, at ? (size_t)(at - s.ptr) : 0);
    if (at)
        u.host = slice_from(at + 1, s.len - u.password.len - 1);
    if (!slice_cut(&u.password, ':', &user) && u.password.len < VENDOR_TOKEN_MIN)
        u.password.len = 0;
    u.host.len = slice_skip(&u.host, "[") ? span_until(u.host, "]/") : span_until(u.host, ":/?#; \t\r\n");
    return u;
}

static bool is_loopback(struct slice host)
{
    struct addr address;

    return slice_is_nocase(host, "localhost") || ends_with_nocase(host, slice_of(".localhost")) ||
           slice_is(host, "0.0.0.0") ||
           (addr_parse(host, &address) && address_class(&address) == ADDRESS_LOOPBACK);
}

static bool skip_to_authority(struct slice *s)
{
    const uint8_t *found = s->len > 0 ? memmem(s->ptr, s->len, "://", 3) : NULL;

    if (found)
        *s = slice_from(found + 3, s->len - (size_t)(found + 3 - s->ptr));
    return found;
}

/* DB_PASSWORD beside DB_HOST=localhost, or a password that a loopback URL repeats. Every address that is
 * given for the service must be loopback. */
static bool serves_loopback(const struct fields *all, const struct field *f)
{
    size_t at = (size_t)(f - all->all.items), end = at + NEIGHBOURS;
    const char *underscore = strrchr(f->key, '_');
    size_t stem = underscore ? (size_t)(underscore + 1 - f->key) : text_starts(f->key, "PG") ? 2 : 0;
    bool found = false;

    for (size_t i = at > NEIGHBOURS ? at - NEIGHBOURS : 0; i < end && i < all->all.len; i++) {
        const struct field *other = &all->all.items[i];
        struct slice address = slice_from(other->value, strnlen(other->value, FIELD_NAME_MAX));
        bool is_url = skip_to_authority(&address);
        struct url u = read_authority(address);
        if (other->kind != f->kind || !((stem > 0 && strncmp(other->key, f->key, stem) == 0 &&
                                         text_among(other->key + stem, address_words)) ||
                                        (is_url && slice_is(u.password, f->value))))
            continue;
        if (!is_loopback(u.host) && !is_loopback(address))
            return false;
        found = true;
    }
    return found;
}

static bool is_wholly_secret(const struct fields *all, const struct field *f, enum suspicion suspicion)
{
    struct slice value = slice_of(f->value), key = slice_of(f->key);
    uint64_t number;

    if (has_text(value, slice_of("PRIVATE KEY-----")))
        return true;
    if (suspicion == SUSPECT_TEMPLATE || naming(key) != NAMED_SECRET || is_reference(value) ||
        any(value, equals_nocase, stock_values) || strstr(f->value, "://"))
        return false;
    if (suspicion == SUSPECT_CREDENTIALS || is_vendors(value))
        return true;
    if (any(key, ends_with_nocase, "password passwd pass pwd pin"))
        return !is_stock(value) && !serves_loopback(all, f);
    return !is_stock(value) && !(value.len <= NUMBER_MAX && slice_to_u64(value, &number)) &&
           !any(value, starts_with, "./ ../ ~/ $(") && !(value.ptr[0] == '/' && !looks_random(value)) &&
           !serves_loopback(all, f);
}

static bool is_authorization(struct slice word)
{
    return ends_with_nocase(word, slice_of("authorization"));
}

static bool may_be_scheme(struct slice word)
{
    size_t digits = 0;

    for (size_t i = 0; i < word.len; i++)
        digits += ascii_is_digit((char)word.ptr[i]);
    return word.len <= SCHEME_MAX && digits <= 1 && word.ptr[0] >= 'A' && word.ptr[0] <= 'Z';
}

/* The "Bearer " of a header, which is no part of the secret. After "Authorization:" it may have any name. */
static void skip_scheme(struct slice *s, bool is_expected)
{
    struct slice rest = *s, scheme;

    if (next_word(&rest, "-", &scheme) && scheme.ptr == s->ptr &&
        ((is_expected && may_be_scheme(scheme)) || any(scheme, equals_nocase, "basic bearer token")) &&
        (slice_skip(&rest, " ") || slice_skip(&rest, "%20")))
        *s = rest;
}

/* What follows "password=" in a query or a connection string, "password": in JSON, or "Authorization: ". */
static bool take_assigned(struct slice word, struct slice *rest, struct slice *ret)
{
    struct slice s = *rest;

    if (naming(word) != NAMED_SECRET ||
        !(slice_skip(&s, "=") || slice_skip(&s, "\":\"") || slice_skip(&s, "\": \"") ||
          (is_authorization(word) && (slice_skip(&s, ": ") || slice_skip(&s, ":")))))
        return false;
    if (!slice_skip(&s, "\""))
        slice_skip(&s, "'");
    skip_scheme(&s, is_authorization(word));
    if (is_authorization(word) && any(s, starts_with, "$ `")) /* a shell will fill it in */
        return false;
    if (!slice_take(&s, span_until(s, "&;\"' \t\r\n"), ret) || ret->len == 0 || is_reference(*ret) ||
        any(*ret, equals_nocase, stock_values))
        return false;
    *rest = s;
    return true;
}

/* TOKEN:x-oauth-basic@ or KEY:SECRET@. It leaves `rest` at the slashes, for the password to be taken next. */
static bool take_user(struct slice *rest, bool by_looks, struct slice *ret)
{
    struct slice s = *rest;

    if (!slice_skip(&s, "://"))
        return false;

    const uint8_t *password = read_authority(s).password.ptr;
    *ret = slice_from(s.ptr, password > s.ptr ? (size_t)(password - 1 - s.ptr) : 0);
    return (is_vendors(*ret) || (by_looks && looks_random(*ret))) && slice_skip(rest, ":");
}

static bool take_password(struct slice *rest, const char *opener, enum suspicion suspicion, struct slice *ret)
{
    if (!slice_skip(rest, opener))
        return false;

    struct url u = read_authority(*rest);
    if (u.password.len == 0 || is_reference(u.password) ||
        (!is_vendors(u.password) && suspicion != SUSPECT_CREDENTIALS &&
         (suspicion == SUSPECT_TEMPLATE || is_stock(u.password) || is_loopback(u.host)))) {
        *rest = slice_from(u.host.ptr, rest->len - (size_t)(u.host.ptr - rest->ptr));
        return false;
    }
    *ret = u.password;
    *rest = slice_from(ret->ptr + ret->len, rest->len - (size_t)(ret->ptr + ret->len - rest->ptr));
    return true;
}

/* Whether looks alone may decide. A name such as CLIENT_ID, or a loopback address, says that they may not. */
static bool goes_by_looks(const struct fields *all, const struct field *f, enum suspicion suspicion)
{
    struct slice address = slice_of(f->value);

    if (all->format == FIELDS_GIT_LOGINS) /* the user may be a token */
        return true;
    if (suspicion == SUSPECT_TEMPLATE || naming(slice_of(f->key)) == NAMED_HARMLESS)
        return false;
    if (suspicion == SUSPECT_CREDENTIALS)
        return true;
    return skip_to_authority(&address) ? !is_loopback(read_authority(address).host) || slice_has(address, ',')
                                       : !serves_loopback(all, f);
}

bool sensitive_next(const struct fields *all, const struct field *f, enum suspicion suspicion,
                    struct slice *rest, struct slice *ret)
{
    struct slice word, padding;

    if (rest->len == 0)
        return false;
    if (rest->ptr == (const uint8_t *)f->value && is_wholly_secret(all, f, suspicion))
        return slice_take(rest, rest->len, ret);
    if (rest->ptr > (const uint8_t *)f->value && rest->ptr[-1] == ':' &&
        take_password(rest, "//", suspicion, ret))
        return true;

    bool by_looks = goes_by_looks(all, f, suspicion);
    const char *also = strstr(f->value, "://") ? "-_.+" : "-_.+/";
    while (next_word(rest, also, &word)) {
        if (take_user(rest, by_looks, ret) || take_password(rest, "://", suspicion, ret) ||
            ((by_looks || (suspicion != SUSPECT_TEMPLATE && is_authorization(word))) &&
             take_assigned(word, rest, ret)))
            return true;
        if (!is_vendors(word) && !(by_looks && looks_random(word)))
            continue;
        while (starts_with(*rest, slice_of("=")) && slice_take(rest, 1, &padding))
            word.len++;
        *ret = word;
        return true;
    }
    return false;
}

bool sensitive_name(const char *name)
{
    return naming(slice_of(name)) == NAMED_SECRET;
}
