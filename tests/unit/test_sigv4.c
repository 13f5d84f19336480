#include "rows.h"

#include "proto/aws.h"
#include "proto/sigv4.h"

static const struct canonical_row {
    const char *name, *service, *target, *path_and_query;
} targets[] = {
    { "the root", "sqs", "/", "/\n" },
    { "encoded twice", "lambda", "/a%3Ab/c d*", "/a%253Ab/c%20d%2A\n" },
    { "dots and slashes", "es", "//a/./b/../c//", "/a/c/\n" },
    { "above the root", "es", "/../a/..", "/\n" },
    { "S3's stand", "s3", "/a%3Ab//../c", "/a%3Ab//../c\n" },
    { "S3's are encoded once", "s3", "/dt=1/a:b%7e+%2B", "/dt%3D1/a%3Ab~%20%2B\n" },
    { "sorted by name, then value", "s3", "/?a-b=1&a=2&a=1&B", "/\nB=&a=1&a=2&a-b=1" },
    { "one spelling", "s3", "/?k=%7e%2f/+", "/\nk=~%2F%2F%20" },
};

static void check_canonical(void **state)
{
    const struct canonical_row *row = *state;
    struct http_field fields[] = { { SLICE_INIT("X-B"), SLICE_INIT("2 \t 2") },
                                   { SLICE_INIT("X-Unsigned"), SLICE_INIT("u") },
                                   { SLICE_INIT("X-Amz-Security-Token"), SLICE_INIT("t") },
                                   { SLICE_INIT("x-b"), SLICE_INIT("1") } };
    struct http_head head = { slice_of("GET"), slice_of("h"), slice_of(row->target),
                              .fields = { fields, COUNT(fields) } };
    struct sigv4_claim claim = { .signed_headers = SLICE_INIT("content-length;x-b") };
    AUTO(arena) a = arena_new();
    AUTO_BUF got = BUF_INIT(KIB);
    AUTO_BUF names = BUF_INIT(KIB);
    struct error err;

    assert_true(slice_to_text(slice_of(row->service), claim.service, sizeof claim.service));
    assert_int_equal(sigv4_canonical(a, &head, &claim, slice_of("HASH"), &got, &names, &err), 0);
    assert_string_equal(buf_text(&got), arena_printf(a,
                                                     "GET\n%s\nhost:h\nx-amz-security-token:t\nx-b:2 2,1\n\n"
                                                     "host;x-amz-security-token;x-b\nHASH",
                                                     row->path_and_query));
}

#define CLAIM(scope, rest) SIGV4_ALGORITHM " Credential=AKID/" scope ",SignedHeaders=host, Signature=" rest

static const struct claim_row {
    const char *name, *authorization;
    bool ok;
} claims[] = {
    { "plain", CLAIM("20150830/us-east-1/iam/aws4_request", ""), true },
    { "another day", CLAIM("20150831/us-east-1/iam/aws4_request", ""), false },
    { "a service in capitals", CLAIM("20150830/us-east-1/IAM/aws4_request", ""), true },
    { "a longer scope", CLAIM("20150830/us-east-1/s3/iam/aws4_request", ""), false },
    { "a second credential", CLAIM("20150830/us-east-1/iam/aws4_request", "0,Credential=x"), false },
};

static void check_claim(void **state)
{
    const struct claim_row *row = *state;
    struct http_field fields[] = { { SLICE_INIT("Authorization"), slice_of(row->authorization) },
                                   { SLICE_INIT("X-Amz-Date"), SLICE_INIT("20150830T123600Z") } };
    struct http_head head = { .fields = { fields, COUNT(fields) } };
    struct sigv4_claim claim;
    struct error err;

    assert_int_equal(sigv4_claim_parse(&head, &claim, &err), row->ok ? 0 : -EBADMSG);
    if (row->ok)
        assert_string_equal(claim.service, "iam");
    while (row->ok && fields[0].value.len-- > 0)
        assert_int_equal(sigv4_claim_parse(&head, &claim, &err), -EBADMSG);
}

static const struct call_row {
    const char *name, *service, *target;
    bool ok;
} calls[] = {
    { "RPC v2", "gamelift", "/service/GameLift/operation/ListFleets", true },
    { "a credential by RPC v2", "gamelift", "/service/GameLift/operation/GetComputeAccess", false },
    { "spelt otherwise", "gamelift", "/v1/service/GameLift/operation%2F%47etComputeAccess/?a=/b", false },
    { "an Action by RPC v2", "iam", "/service/IAM/operation/CreateAccessKey", false },
    { "an object of that name", "s3", "/operation/GetComputeAccess", true },
};

static void check_call(void **state)
{
    const struct call_row *row = *state;
    struct http_head head = { slice_of("POST"), slice_of("h"), slice_of(row->target) };
    struct error err;

    assert_int_equal(aws_check_call(row->service, &head, slice_of(""), &err), row->ok ? 0 : -EPERM);
}

static const struct sts_row {
    const char *name, *body;
    enum sts_reply want;
} replies[] = {
    { "identity", "<?xml version=\"1.0\"?>\n<GetCallerIdentityResponse xmlns=\"x\">", STS_HARMLESS },
    { "a role", "<AssumeRoleResponse>", STS_NEW_KEY },
    { "a longer name", "<AssumeRoleResponseTwo>", STS_UNKNOWN },
    { "JSON", "{\"AssumeRoleResponse\": {}}", STS_UNKNOWN },
    { "nothing", "", STS_UNKNOWN },
};

static void check_reply(void **state)
{
    const struct sts_row *row = *state;

    assert_int_equal(aws_sts_reply(slice_of(row->body)), row->want);
}

static const struct element_row {
    const char *name, *xml, *want;
} elements[] = {
    { "one", "<a><K>v</K></a>", "v" },
    { "two", "<K>v</K><K>w</K>", NULL },
    { "not all text", "<K>v<![CDATA[w]]></K>", NULL },
    { "cut short", "<K>v", NULL },
};

static void check_element(void **state)
{
    const struct element_row *row = *state;
    struct slice text;

    assert_int_equal(aws_xml_find(slice_of(row->xml), "K", &text), row->want != NULL);
    assert_true(!row->want || slice_is(text, row->want));
}

int main(void)
{
    return RUN_ROWS(targets, check_canonical) + RUN_ROWS(claims, check_claim) + RUN_ROWS(calls, check_call) +
           RUN_ROWS(replies, check_reply) + RUN_ROWS(elements, check_element);
}
