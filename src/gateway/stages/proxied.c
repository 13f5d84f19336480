#include "gateway/stages/proxied.h"

#include "base/text.h"
#include "gateway/tunnel.h"
#include "proto/url.h"

static bool inspects(const struct gateway *g, const struct net_target *t)
{
    return proxies_take_requests(&g->proxies, &g->policy, t);
}

static int request(struct exchange *x, void *state, struct error *err)
{
    struct decision *d = &x->decision;

    (void)state;
    http_remove(&x->request.head, "proxy-authorization");
    if (!slice_is_nocase(x->request.head.method, "TRACE"))
        return STAGE_PASS;
    d->allow = false;
    text_format(d->rule, sizeof d->rule, "built in");
    text_format(d->reason, sizeof d->reason,
                "the proxy would answer TRACE with the request that it was sent");
    return exchange_deny(x, err);
}

/* Squid's error pages quote the request in a mailto: link. The padding is spelt in too many ways to count. */
static bool quotes(struct slice text, const char *authorization)
{
    AUTO_BUF decoded = BUF_INIT(text.len);
    const char *token = strchr(authorization, ' ') + 1;

    (void)url_decode(text, URL_PATH, &decoded);
    return decoded.failure || memmem(buf_text(&decoded), decoded.len, token, strcspn(token, "="));
}

static bool gives_away(const struct message *m, const char *authorization)
{
    for (size_t i = 0; i < m->head.fields.len; i++)
        if (quotes(m->head.fields.items[i].value, authorization))
            return true;
    return quotes(buf_slice(&m->held), authorization);
}

static int response(struct exchange *x, void *state, struct error *err)
{
    const struct proxy *proxy = x->g->proxies.plain;
    unsigned status = x->response.head.status;

    (void)state;
    if (x->secure || status < 400)
        return STAGE_PASS;
    /* All of it: the workload can pad its request, and so the page that quotes it. */
    if (status != 407 && proxy->authorization && !x->response.complete)
        return STAGE_HOLD;
    if (status != 407 && !(proxy->authorization && gives_away(&x->response, proxy->authorization)))
        return STAGE_PASS;
    tunnel_explain(proxy, x->target, status, NULL, &x->decision);
    return exchange_deny(x, err);
}

const struct stage stage_proxied = { .inspects = inspects, .request = request, .response = response };
