#include "policy/preset.h"

#include "base/escape.h"
#include "base/text.h"
#include "policy/balanced.h"
#include "policy/document.h"
#include "policy/host.h"
#include "proto/url.h"

enum { BASE_PATH_MAX = 300 };

int preset_add_balanced(struct policy *p, struct error *err)
{
    static const char name[] = "preset balanced";
    const struct node *items;
    struct node root;

    if (document_parse(p->arena, name, slice_of(BALANCED_YAML), &root, err) < 0)
        return err->code;
    for (size_t i = 0, len = node_items(node_child(node_child(&root, "network"), "allow"), &items); i < len;
         i++)
        if (policy_add(p, KEY_ALLOW,
                       (struct entry){ .text = "", .node = &items[i], .origin = { LAYER_DEFAULT, name } },
                       err) < 0)
            return err->code;
    return 0;
}

bool registry_url_parse(struct slice text, struct registry_url *ret)
{
    struct registry_url u = { 0 };

    if (!slice_cut(&text, ':', &u.scheme) || !slice_skip(&text, "//") ||
        !(slice_is(u.scheme, "https") || slice_is(u.scheme, "http")))
        return false;

    const uint8_t *slash = memchr(text.ptr, '/', text.len);
    size_t authority = slash ? (size_t)(slash - text.ptr) : text.len;
    const uint8_t *at = memrchr(text.ptr, '@', authority);
    size_t host = at ? (size_t)(at + 1 - text.ptr) : 0;

    u.login = slice_from(text.ptr, at ? host - 1 : 0);
    u.host = slice_from(text.ptr + host, authority - host);
    u.path = slice_from(text.ptr + authority, text.len - authority);
    while (u.path.len > 0 && u.path.ptr[u.path.len - 1] == '/')
        u.path.len--;
    *ret = u;
    return u.host.len > 0;
}

static bool is_on_the_host(const struct net_rule *rule)
{
    struct error why;

    return (rule->kind == NET_RULE_NAME && host_is_localhost(rule->name)) ||
           net_rule_check_allow(rule, &why) < 0;
}

bool preset_registry_host(struct arena *a, const struct registry_url *u, struct net_rule *ret)
{
    struct error why;

    return !slice_has(u->host, '*') && net_rule_parse(a, u->host, ret, &why) == 0 && !is_on_the_host(ret);
}

static void write_post(struct slice base, const char *path, struct buf *out)
{
    if (base.len > BASE_PATH_MAX || (base.len > 0 && url_path_ambiguity(base)))
        return;
    buf_add_text(out, ", \"POST ");
    url_encode(base, "/@%", out);
    buf_printf(out, "%s\"", path);
}

/* Anyone can have a bucket on these hosts, and read its log of requests. */
static bool is_shared_storage(const char *name)
{
    return name &&
           (text_is(name, "storage.googleapis.com") ||
            ((text_starts(name, "s3.") || text_starts(name, "s3-")) && host_is_below(name, "amazonaws.com")));
}

static void write_bucket(struct slice path, struct buf *out)
{
    struct slice bucket;

    if (slice_skip(&path, "/") && slice_next_field(&path, '/', &bucket) && bucket.len > 0 &&
        bucket.len <= BASE_PATH_MAX && bucket.ptr[0] != '.') {
        url_encode(bucket, "", out);
        buf_add_text(out, "/**");
    }
}

static void write_entry(const struct policy *p, const struct registry *r, const struct net_rule *host,
                        struct buf *out)
{
    buf_add_text(out, "{host: ");
    escape_yaml_quoted(out, host->text);
    buf_add_text(out, r->is_chosen ? ", private: true" : "");
    if (policy_choice(p, KEY_PRESET)->number == NET_BALANCED) {
        buf_add_text(out, ", requests: [GET /");
        if (is_shared_storage(host->name))
            write_bucket(r->url.path, out);
        else
            buf_add_text(out, "**");
        if (r->is_npm)
            write_post(r->url.path, "/-/npm/v1/security/**", out);
        if (r->is_git)
            write_post(r->url.path, "/git-upload-pack", out);
        buf_add_text(out, "]");
    }
    buf_add_text(out, "}");
}

static bool is_listed(const struct policy *p, const struct buf *entry)
{
    const struct entries *all = &p->keys[KEY_ALLOW];

    for (size_t i = 0; i < all->len; i++)
        if (all->items[i].detail && text_is(all->items[i].detail, buf_text(entry)))
            return true;
    return false;
}

int preset_add_registry(struct policy *p, const struct registry *r, struct net_rules *ret, struct error *err)
{
    struct net_rule *host = arena_alloc(p->arena, sizeof *host);
    struct node *node = arena_alloc(p->arena, sizeof *node);
    AUTO_BUF text = BUF_INIT(MIB);

    *ret = (struct net_rules){ 0 };
    if (!host || !node || !r->where)
        return error_nomem(err);
    if (!preset_registry_host(p->arena, &r->url, host))
        return 0;
    *ret = (struct net_rules){ host, 1 };

    write_entry(p, r, host, &text);
    if (buf_check(&text, err) < 0 || is_listed(p, &text))
        return text.failure;
    if (document_parse(p->arena, r->where, buf_slice(&text), node, err) < 0)
        return err->code;
    return policy_add(p, KEY_ALLOW,
                      (struct entry){ .text = "",
                                      .node = node,
                                      .origin = { LAYER_DEFAULT, r->where },
                                      .detail = arena_copy(p->arena, buf_slice(&text)) },
                      err);
}
