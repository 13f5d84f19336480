/* sigv4: the texts of AWS Signature Version 4. No I/O, and no keys.
 *
 * Trust: every byte of the request is hostile. */
#pragma once

#include "base/buf.h"
#include "proto/http.h"

#define SIGV4_ALGORITHM "AWS4-HMAC-SHA256"

/* What a request says of its own signature. The slices borrow from it. */
struct sigv4_claim {
    char key_id[129];
    char scope[160];  /* DATE/REGION/SERVICE/aws4_request */
    char service[65]; /* lower case */
    char time[17];    /* 20150830T123600Z */
    struct slice signed_headers;
};

enum aws_signing {
    AWS_UNSIGNED,  /* as far as AWS is concerned */
    AWS_SIGV4,     /* in the Authorization header */
    AWS_SIGV4A,    /* likewise */
    AWS_SIGV2,     /* or anything else there that starts with AWS */
    AWS_PRESIGNED, /* in the query */
    AWS_FORM,      /* perhaps in the body, as in S3's uploads from a browser */
};

/* A request that is signed in two ways does not count as AWS_SIGV4. */
enum aws_signing aws_signing_of(const struct http_head *h);

/* For AWS_SIGV4. -EBADMSG, with the fault as a phrase. */
MUST_USE int sigv4_claim_parse(const struct http_head *h, struct sigv4_claim *ret, struct error *err);

/* Whether the service signs its paths as they stand, as S3 does. */
bool sigv4_is_s3(const char *service);

/* Appends the canonical request, and to `names` the headers that it covers: the host, the session token, and
 * those of the claim's that the head still has. The others belong to one connection, and may not arrive. */
MUST_USE int sigv4_canonical(struct arena *a, const struct http_head *h, const struct sigv4_claim *c,
                             struct slice payload_hash, struct buf *out, struct buf *names,
                             struct error *err);
