#include "policy/request/typed.h"

#include "base/text.h"
#include "proto/git.h"
#include "proto/url.h"

static int parse_authority(struct slice text, const char *usual_port, struct net_target *ret,
                           struct error *err)
{
    AUTO_BUF with_port = BUF_INIT(text.len + 8);
    struct slice login, address;

    while (slice_cut(&text, '@', &login))
        continue;

    struct slice after_address = text;
    bool has_port = slice_has(slice_cut(&after_address, ']', &address) ? after_address : text, ':');
    buf_add(&with_port, text);
    buf_add_text(&with_port, has_port ? "" : usual_port);
    return buf_check(&with_port, err) < 0 ? err->code : net_target_parse(buf_slice(&with_port), ret, err);
}

static int parse_url(struct arena *a, struct slice url, struct typed_request *q, struct error *err)
{
    bool socket = slice_skip(&url, "ws");
    bool web = socket || slice_skip(&url, "http");
    const char *port = slice_skip(&url, "s://") ? ":443" : slice_skip(&url, "://") ? ":80" : NULL;
    struct slice sent;
    size_t len = 0;

    if (!web || !port || !slice_next_field(&url, '#', &sent))
        return error_set(err, -EINVAL, "the URL must start with http:// or https://, and name a host");
    while (len < sent.len && !slice_has(slice_of("/?\\"), sent.ptr[len]))
        len++;
    if (!slice_take(&sent, len, &q->head.authority) ||
        parse_authority(q->head.authority, port, &q->target, err) < 0)
        return err->code;

    slice_skip(&sent, "/");
    const char *target = arena_printf(a, "/%.*s", SLICE_ARGS(sent));
    if (!target)
        return error_nomem(err);
    q->head.target = slice_of(target);
    q->request.secure = text_is(port, ":443");
    q->request.websocket |= socket;
    return 0;
}

static bool is_method(struct slice word)
{
    for (size_t i = 0; i < word.len; i++)
        if (!ascii_is_alpha((char)word.ptr[i]) && word.ptr[i] != '-')
            return false;
    return word.len > 0;
}

static int add_body(struct arena *a, struct slice body, struct typed_request *q, struct error *err)
{
    struct slice path, query, repository;

    url_split(q->head.target, &path, &query);
    bool lfs = git_endpoint_of(path, &repository) == GIT_LFS_BATCH;
    q->request.extent = BODY_WHOLE;
    q->request.body = body;
    return http_add(a, &q->head, "content-type",
                    slice_of(lfs ? "application/vnd.git-lfs+json" : "application/json"), err);
}

int typed_request_parse(struct arena *a, struct slice text, struct typed_request *ret, struct error *err)
{
    struct slice line;

    *ret = (struct typed_request){ .request = { &ret->target, &ret->head } };
    if (!slice_next_field(&text, '\n', &line) || !slice_cut(&line, ' ', &ret->head.method) ||
        !is_method(ret->head.method))
        return error_set(err, -EINVAL, "write a method and then a URL, such as: GET https://example.com/");
    ret->request.websocket = slice_is(ret->head.method, "WEBSOCKET");
    if (ret->request.websocket)
        ret->head.method = slice_of("GET");
    if (!slice_is(ret->head.method, "GET") && !slice_is(ret->head.method, "HEAD"))
        ret->request.extent = BODY_UNKNOWN;
    if (parse_url(a, line, ret, err) < 0)
        return err->code;
    return text.len > 0 ? add_body(a, text, ret, err) : 0;
}

int typed_request_decide(const struct net_policy *p, const struct typed_request *q, struct decision *ret,
                         struct error *err)
{
    struct request_verdict v;
    bool refused = !net_decide(p, &q->target, ret) && !ret->askable;

    if ((refused && !*ret->cure) || !request_rules_apply(p, &q->target))
        return 0;
    if (request_decide(p, &q->request, &v, err) < 0)
        return err->code;

    /* A cure for the connection is no use if the managed policy would then deny the request. */
    if (refused && (*v.decision.cure || !origin_is_cited(v.decision.rule, LAYER_MANAGED)))
        return 0;
    if (ret->allow || !v.decision.allow)
        *ret = v.decision;
    return 0;
}
