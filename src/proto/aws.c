#include "proto/aws.h"

#include "base/text.h"
#include "proto/sigv4.h"
#include "proto/url.h"

#define FORM_TYPE "application/x-www-form-urlencoded"

enum { CALL_TEXT_MAX = 16 * 1024 * 1024 };

/* A mark is sought, in any case, in the decoded target, X-Amz-Target and, for a mark that names an Action,
 * the body. Searching all of them leaves no room to disagree with the server on which one counts. */
static const struct mint {
    const char *service, *mark;
} mints[] = {
    { "codeartifact", "/authorization-token" },
    { "cognito-identity", ".GetCredentialsForIdentity" },
    { "cognito-identity", ".GetOpenIdToken" },
    { "deadline", "-roles" },
    { "ecr", ".GetAuthorizationToken" },
    { "ecr-public", ".GetAuthorizationToken" },
    { "eks-auth", "/assume-role-for-pod-identity" },
    { "gamelift", ".CreateBuild" },
    { "gamelift", ".GetComputeAccess" },
    { "gamelift", ".RequestUploadCredentials" },
    { "iam", "Action=CreateAccessKey" },
    { "iam", "Action=CreateLoginProfile" },
    { "iam", "Action=CreateServiceSpecificCredential" },
    { "iam", "Action=ResetServiceSpecificCredential" },
    { "iam", "Action=UpdateLoginProfile" },
    { "lakeformation", "/AssumeDecoratedRole" },
    { "lakeformation", "/GetTemporary" },
    { "lightsail", ".CreateBucketAccessKey" },
    { "redshift", "Action=GetClusterCredentials" },
    { "redshift-serverless", ".GetCredentials" },
    { "s3", "/accessgrantsinstance/dataaccess" },
    { "s3express", "?session" },
    { "s3express", "&session" },
    { "ssm", ".GetAccessToken" },
};

bool aws_names_calls_in_body(const char *service)
{
    for (size_t i = 0; i < COUNT(mints); i++)
        if (text_is(service, mints[i].service) && text_starts(mints[i].mark, "Action="))
            return true;
    return false;
}

/* Smithy's RPC v2, which services offer beside their older protocol, ends the path with the call's name. */
static void add_rpc_v2_call(struct slice target, struct buf *out)
{
    AUTO_BUF decoded = BUF_INIT(target.len);
    struct slice path, query, name = slice_of("");

    url_split(target, &path, &query);
    (void)url_decode(path, URL_PATH, &decoded);
    for (struct slice rest = buf_slice(&decoded), segment; slice_next_field(&rest, '/', &segment);)
        name = segment.len > 0 ? segment : name;
    buf_printf(out, " .%.*s Action=%.*s", SLICE_ARGS(name), SLICE_ARGS(name));
    if (decoded.failure)
        out->failure = decoded.failure;
}

static void add_call_text(const struct http_head *h, struct slice body, struct buf *out)
{
    (void)url_decode(h->target, URL_FORM, out);
    add_rpc_v2_call(h->target, out);
    for (size_t i = 0; i < h->fields.len; i++)
        if (slice_is_nocase(h->fields.items[i].name, "x-amz-target"))
            buf_printf(out, " .%.*s", SLICE_ARGS(h->fields.items[i].value));
    buf_add_text(out, " ");
    (void)url_decode(body, URL_FORM, out);
}

int aws_check_call(const char *service, const struct http_head *h, struct slice body, struct error *err)
{
    AUTO_BUF text = BUF_INIT(CALL_TEXT_MAX);
    bool in_body = aws_names_calls_in_body(service);

    add_call_text(h, in_body ? body : slice_of(""), &text);
    if (buf_check(&text, err) < 0)
        return err->code;
    for (const struct mint *m = mints; m < mints + COUNT(mints); m++) {
        if (!text_is(service, m->service))
            continue;
        if (memchr(text.data, 0, text.len) ||
            (in_body && (http_find(h, "content-encoding") || http_find(h, "x-amz-target") ||
                         (body.len > 0 && !slice_is_nocase(http_media_type(h), FORM_TYPE)))))
            return error_set(err, -EPERM, "it is not clear which call of %s this is", service);
        if (strcasestr(buf_text(&text), m->mark))
            return error_set(err, -EPERM, "%s's %s would give the workload a real credential", service,
                             text_starts(m->mark, "Action=") ? strchr(m->mark, '=') + 1 : m->mark + 1);
    }
    return 0;
}

enum sts_reply aws_sts_reply(struct slice xml)
{
    static const char harmless[] =
        "GetCallerIdentityResponse GetAccessKeyInfoResponse DecodeAuthorizationMessageResponse";
    static const char with_key[] =
        "AssumeRoleResponse AssumeRootResponse GetSessionTokenResponse GetFederationTokenResponse";
    struct slice part;
    char root[64];
    size_t len = 0;

    xml = slice_trim(xml);
    if (slice_skip(&xml, "<?xml") && !slice_cut(&xml, '>', &part))
        return STS_UNKNOWN;
    xml = slice_trim(xml);
    if (!slice_skip(&xml, "<"))
        return STS_UNKNOWN;
    while (len < xml.len && ascii_is_alpha((char)xml.ptr[len]))
        len++;
    if (len == 0 || !slice_to_text(slice_from(xml.ptr, len), root, sizeof root))
        return STS_UNKNOWN;
    return text_among(root, harmless) ? STS_HARMLESS : text_among(root, with_key) ? STS_NEW_KEY : STS_UNKNOWN;
}

static bool skip_past(struct slice *s, const char *tag)
{
    const uint8_t *at = s->len > 0 ? memmem(s->ptr, s->len, tag, strlen(tag)) : NULL;
    struct slice skipped;

    return at && slice_take(s, (size_t)(at - s->ptr) + strlen(tag), &skipped);
}

bool aws_xml_find(struct slice xml, const char *name, struct slice *ret)
{
    char tag[64];

    return text_format(tag, sizeof tag, "<%s>", name) && skip_past(&xml, tag) && slice_cut(&xml, '<', ret) &&
           slice_skip(&xml, "/") && !skip_past(&xml, tag);
}

struct error_form {
    const char *type, *before, *after;
};

#define XML_DENIAL "<Error><Code>AccessDenied</Code><Message>"

static const struct error_form s3 = { "application/xml", XML_DENIAL, "</Message></Error>" };
static const struct error_form query = { "text/xml", "<ErrorResponse>" XML_DENIAL,
                                         "</Message></Error></ErrorResponse>" };
static const struct error_form ec2 = { "text/xml", "<Response><Errors>" XML_DENIAL,
                                       "</Message></Error></Errors></Response>" };
static const struct error_form json = { "application/json",
                                        "{\"__type\":\"AccessDeniedException\",\"message\":\"", "\"}" };

static const struct error_form *error_form_of(const char *service, const struct http_head *request)
{
    if (text_is(service, "ec2"))
        return &ec2;
    if (!*service || sigv4_is_s3(service))
        return &s3;
    return text_among(service, "cloudfront route53") || slice_is_nocase(http_media_type(request), FORM_TYPE)
               ? &query
               : &json;
}

const char *aws_write_denial(const char *service, const struct http_head *request, const char *message,
                             struct buf *out)
{
    const struct error_form *form = error_form_of(service, request);

    buf_add_text(out, form->before);
    for (const char *c = message; *c; c++) {
        if (strchr(form == &json ? "\"\\" : "<>&", *c))
            buf_printf(out, form == &json ? "\\u%04x" : "&#x%x;", (unsigned)*c);
        else
            buf_add(out, slice_from(c, 1));
    }
    buf_add_text(out, form->after);
    return form->type;
}
