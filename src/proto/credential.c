#include "proto/credential.h"

#include "base/base64.h"
#include "base/text.h"

enum { SCHEME_MAX = 24 };

static const char headers[] =
    "authorization x-api-key api-key apikey x-apikey x-api-token x-auth-token x-auth-key x-access-token "
    "x-authorization x-goog-api-key x-amz-security-token private-token job-token deploy-token x-vault-token "
    "x-consul-token x-nuget-apikey x-jfrog-art-api ocp-apim-subscription-key dd-api-key dd-application-key "
    "circle-token x-figma-token xi-api-key x-subscription-token x-github-token";

static const char parameters[] = "access_token api_key apikey api-key auth_token oauth_token private_token";

static bool is_among_nocase(struct slice word, const char *words)
{
    char text[32];

    if (word.len == 0 || !slice_to_text(word, text, sizeof text))
        return false;
    for (char *c = text; *c; c++)
        *c = ascii_lower(*c);
    return text_among(text, words);
}

bool credential_is_header(struct slice name)
{
    return is_among_nocase(name, headers);
}

bool credential_is_parameter(struct slice name)
{
    return is_among_nocase(name, parameters);
}

bool credential_is_filler(struct slice password)
{
    return password.len == 0 || is_among_nocase(password, "x xxx x-oauth-basic api_token token");
}

/* Without digits, so that nobody's key passes for one. */
static bool is_scheme(struct slice word)
{
    for (size_t i = 0; i < word.len; i++)
        if (!ascii_is_alpha((char)word.ptr[i]) && word.ptr[i] != '-')
            return false;
    return word.len <= SCHEME_MAX;
}

struct slice credential_token(struct slice value)
{
    struct slice rest = slice_trim(value), scheme;

    if (!slice_cut(&rest, ' ', &scheme) || !is_scheme(scheme))
        return slice_trim(value);
    rest = slice_trim(rest);
    if (slice_skip(&rest, "token=") && rest.len >= 2 && rest.ptr[0] == '"' && rest.ptr[rest.len - 1] == '"')
        return slice_from(rest.ptr + 1, rest.len - 2);
    return rest;
}

bool credential_basic(struct slice value, struct buf *space, struct basic *ret)
{
    struct slice scheme;

    if (!slice_cut(&value, ' ', &scheme) || !slice_is_nocase(scheme, "basic"))
        return false;
    ret->encoded = slice_trim(value);
    if (!base64_decode(space, ret->encoded))
        return false;
    ret->password = buf_slice(space);
    return slice_cut(&ret->password, ':', &ret->user);
}
