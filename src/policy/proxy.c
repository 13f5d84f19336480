#include "policy/proxy.h"

#include "base/base64.h"
#include "base/text.h"
#include "policy/syntax.h"
#include "proto/url.h"

enum { DEFAULT_PORT = 80, URL_BYTES_MAX = 4096 };

/* What an entry of network.proxy says. */
struct choice {
    bool off;
    const struct proxy *proxy; /* NULL: the variables name it */
    const char *except;
    bool any_name;
};

static int refuse_url(struct error *err)
{
    return error_set(err, -EINVAL, "it is not of the form http://[USER:PASSWORD@]HOST[:PORT]");
}

static int skip_scheme(struct slice *url, struct error *err)
{
    static const char *const unsupported[] = { "https", "socks", "socks4", "socks4a", "socks5", "socks5h" };
    struct slice rest = *url, scheme;

    if (!slice_cut(&rest, ':', &scheme) || !slice_skip(&rest, "//"))
        return 0;
    for (size_t i = 0; i < COUNT(unsupported); i++)
        if (slice_is_nocase(scheme, unsupported[i]))
            return error_set(err, -ENOTSUP, "a proxy that speaks %s is not supported, only http://",
                             unsupported[i]);
    *url = rest;
    return slice_is_nocase(scheme, "http") ? 0 : refuse_url(err);
}

static int parse_user(struct arena *a, struct slice user, const char **ret, struct error *err)
{
    AUTO_BUF plain = BUF_INIT(URL_BYTES_MAX + 1);
    AUTO_BUF value = BUF_INIT(2 * (size_t)URL_BYTES_MAX);

    (void)url_decode(user, URL_PATH, &plain); /* as for curl, a stray % stands for itself */
    buf_add_text(&plain, slice_has(user, ':') ? "" : ":");
    buf_add_text(&value, "Basic ");
    base64_encode(&value, buf_slice(&plain), 0);
    *ret = plain.failure || value.failure ? NULL : arena_copy(a, buf_slice(&value));
    return *ret ? 0 : error_nomem(err);
}

static int parse_server(struct arena *a, struct slice text, struct proxy *ret, struct error *err)
{
    struct net_target *s = &ret->server;
    char address[ADDR_TEXT_MAX];
    struct slice host, port;

    /* Their own errors would quote what may be a password, put in the wrong place. */
    if (host_split(text, &host, &port, err) < 0 || (port.len > 0 && net_port_parse(port, &s->port, err) < 0))
        return refuse_url(err);
    s->port = s->port ? s->port : DEFAULT_PORT;
    s->has_address = host_address_parse(host, &s->address);
    if (!s->has_address && host_name_parse(host, s->name, err) < 0)
        return refuse_url(err);
    ret->shown =
        arena_printf(a, s->has_address && s->address.family == AF_INET6 ? "http://[%s]:%u" : "http://%s:%u",
                     s->has_address ? addr_text(&s->address, address) : s->name, s->port);
    return ret->shown ? 0 : error_nomem(err);
}

int proxy_parse(struct arena *a, struct slice url, const char *source, const struct proxy **ret,
                struct error *err)
{
    struct proxy *p = arena_alloc(a, sizeof *p);
    struct slice user;

    if (!p || !source)
        return error_nomem(err);
    p->source = source;
    url = slice_trim(url);
    if (url.len == 0 || url.len > URL_BYTES_MAX)
        return refuse_url(err);
    if (skip_scheme(&url, err) < 0)
        return err->code;

    /* The last, as people do write one in a password. */
    const uint8_t *at = memrchr(url.ptr, '@', url.len);
    if (at && slice_take(&url, (size_t)(at - url.ptr), &user) && slice_skip(&url, "@") &&
        parse_user(a, user, &p->authorization, err) < 0)
        return err->code;
    if (url.len > 0 && url.ptr[url.len - 1] == '/')
        url.len--;
    *ret = p;
    return parse_server(a, url, p, err);
}

/* Leaves in *text what may be shown. */
static int read_url(struct arena *a, const char **text, struct origin origin, struct choice *c,
                    struct error *err)
{
    char where[ORIGIN_TEXT_MAX];

    c->off = text_is(*text, "none");
    if (c->off)
        return 0;
    if (proxy_parse(a, slice_of(*text), arena_printf(a, "network.proxy (%s)", origin_text(origin, where)),
                    &c->proxy, err) < 0)
        return error_wrap(err, "proxy");
    *text = c->proxy->shown;
    return 0;
}

static int read_exceptions(struct arena *a, const struct node *list, struct choice *c, struct error *err)
{
    const struct node *items;

    for (size_t i = 0, len = node_items(list, &items); i < len; i++) {
        if (node_expect_text(&items[i], "except", err) < 0)
            return err->code;
        if (!proxy_exception_is_valid(slice_of(items[i].text)))
            return node_fault(&items[i], err,
                              "\"%.80s\" is no host. Write it like corp.example, "
                              "git.example.com:22 or 10.0.0.0/8",
                              items[i].text);
        c->except = arena_printf(a, "%s,%s", c->except, items[i].text);
        if (!c->except)
            return error_nomem(err);
    }
    return 0;
}

static int read_long_form(struct arena *a, struct entry *e, struct choice *c, struct error *err)
{
    struct node *shown = arena_alloc(a, sizeof *shown);

    if (!shown)
        return error_nomem(err);
    if (syntax_expect(e->node, "proxy", syntax_proxy, err) < 0 ||
        read_exceptions(a, node_child(e->node, "except"), c, err) < 0 ||
        node_to_bool(node_child(e->node, "any_name"), &c->any_name, err) < 0)
        return err->code;

    *shown = (struct node){ NODE_MAP, e->node->file, e->node->line, e->node->key };
    for (size_t i = 0; i < e->node->children.len; i++) {
        struct node *n = LIST_PUSH(a, &shown->children);
        if (!n)
            return error_nomem(err);
        *n = e->node->children.items[i];
        if (!text_is(n->key, "url"))
            continue;
        if (n->kind != NODE_TEXT)
            return node_fault(n, err, "url takes one value. Write it like \"http://proxy.example:3128\"");
        if (read_url(a, &n->text, e->origin, c, err) < 0)
            return node_blame(n, err);
    }
    e->node = shown;
    return 0;
}

int proxy_check(struct arena *a, struct entry *e, struct error *err)
{
    struct choice *c = arena_alloc(a, sizeof *c);

    if (!c)
        return error_nomem(err);
    c->except = "";
    e->detail = c;
    return e->node ? read_long_form(a, e, c, err) : read_url(a, &e->text, e->origin, c, err);
}

bool proxy_entry_has_password(const struct entry *e)
{
    const struct choice *c = e->detail;

    return c->proxy && c->proxy->authorization;
}

/* The value of the first that is set, or NULL. */
static const char *first_of(char *(*variable)(const char *), const char *const *names, const char **ret_name)
{
    for (; *names; names++) {
        const char *value = variable(*names);
        *ret_name = *names;
        if (value && *value)
            return value;
    }
    return NULL;
}

static int from_variables(struct arena *a, char *(*variable)(const char *), bool plain,
                          const struct proxy **ret, struct error *err)
{
    const char *const names[] = { plain ? "http_proxy" : "https_proxy", plain ? "HTTP_PROXY" : "HTTPS_PROXY",
                                  "all_proxy", "ALL_PROXY", NULL };
    const char *name, *url = first_of(variable, names, &name);

    *ret = NULL;
    if (url && proxy_parse(a, slice_of(url), name, ret, err) < 0 && error_wrap(err, "%s", name) < 0)
        return error_advise(err, "Change it, or set network.proxy to a URL or to none");
    return 0;
}

/* A policy that many share names no password. Each user's own is in the variable that names the same proxy.
 */
static const struct proxy *with_password(struct arena *a, char *(*variable)(const char *),
                                         const struct proxy *p)
{
    const struct proxy *own;
    struct error irrelevant;

    for (int plain = 0; !p->authorization && plain <= 1; plain++)
        if (from_variables(a, variable, plain, &own, &irrelevant) == 0 && own && own->authorization &&
            text_is(own->shown, p->shown))
            return own;
    return p;
}

int proxies_choose(const struct policy *p, char *(*variable)(const char *), struct proxies *ret,
                   struct error *err)
{
    static const struct choice by_default = { .except = "" };
    const struct choice *c = p->keys[KEY_PROXY].len > 0 ? policy_choice(p, KEY_PROXY)->detail : &by_default;
    const char *name,
        *except = first_of(variable, (const char *const[]){ "no_proxy", "NO_PROXY", NULL }, &name);

    *ret = (struct proxies){ .except = c->except, .any_name = c->any_name };
    if (c->off || c->proxy) {
        ret->plain = ret->other = c->off ? NULL : with_password(p->arena, variable, c->proxy);
        return 0;
    }
    ret->except = arena_printf(p->arena, "%s,%s", c->except, except ? except : "");
    if (!ret->except)
        return error_nomem(err);
    if (from_variables(p->arena, variable, false, &ret->other, err) < 0)
        return err->code;
    return from_variables(p->arena, variable, true, &ret->plain, err);
}

static void encode_proxy(const struct proxy *p, struct buf *out)
{
    buf_add_counted(out, 2, slice_of(p ? p->shown : ""));
    buf_add_counted(out, 2, slice_of(p ? p->source : ""));
    buf_add_counted(out, 2, slice_of(p && p->authorization ? p->authorization : ""));
}

void proxies_encode(const struct proxies *p, struct buf *out)
{
    encode_proxy(p->plain, out);
    encode_proxy(p->other, out);
    buf_add_uint(out, 1, p->any_name);
    buf_add_text(out, p->except);
}

static int malformed(struct error *err)
{
    return error_set(err, -EBADMSG, "a malformed list of proxies arrived");
}

static int decode_proxy(struct arena *a, struct slice *in, const struct proxy **ret, struct error *err)
{
    struct slice url, source, authorization;

    if (!slice_take_counted(in, 2, &url) || !slice_take_counted(in, 2, &source) ||
        !slice_take_counted(in, 2, &authorization))
        return malformed(err);
    if (url.len == 0)
        return 0;

    struct proxy *p = arena_alloc(a, sizeof *p);
    if (!p || !(p->source = arena_copy(a, source)) ||
        (authorization.len > 0 && !(p->authorization = arena_copy(a, authorization))))
        return error_nomem(err);
    *ret = p;
    return skip_scheme(&url, err) < 0 ? err->code : parse_server(a, url, p, err);
}

int proxies_decode(struct arena *a, struct slice bytes, struct proxies *ret, struct error *err)
{
    uint32_t any_name;

    *ret = (struct proxies){ 0 };
    if (decode_proxy(a, &bytes, &ret->plain, err) < 0 || decode_proxy(a, &bytes, &ret->other, err) < 0)
        return err->code;
    if (!slice_take_uint(&bytes, 1, &any_name))
        return malformed(err);
    ret->any_name = any_name;
    ret->except = arena_copy(a, bytes);
    return ret->except ? 0 : error_nomem(err);
}
