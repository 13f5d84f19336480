#include "policy/desktop.h"

#include "policy/request/glob.h"
#include "proto/url.h"

struct page_pattern {
    struct page page;
    bool subdomains, any_port;
    const char *path; /* a glob */
};

static int bad_url(const char *because, struct error *err)
{
    return error_set(err, -EINVAL, "%s", because);
}

/* Takes what precedes the first of `stops`, which stays. */
static struct slice take_until(struct slice *text, const char *stops)
{
    struct slice taken = slice_of("");
    size_t len = 0;

    while (len < text->len && !slice_has(slice_of(stops), text->ptr[len]))
        len++;
    return slice_take(text, len, &taken) ? taken : slice_of("");
}

static int split(struct slice text, struct page *p, struct slice *ret_authority, struct error *err)
{
    if (text.len > PAGE_BYTES_MAX)
        return error_set(err, -EINVAL, "a URL can have at most %d bytes", PAGE_BYTES_MAX);
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] < ' ' || text.ptr[i] == 0x7f)
            return bad_url("a URL cannot hold a control character", err);

    struct slice scheme = take_until(&text, ":");
    *p = (struct page){ .secure = slice_is_nocase(scheme, "https") };
    if ((!p->secure && !slice_is_nocase(scheme, "http")) || !slice_skip(&text, "://"))
        return bad_url("only a URL that starts with http:// or https:// can be opened", err);
    p->port = p->secure ? 443 : 80;
    *ret_authority = take_until(&text, "/?#");
    p->path = take_until(&text, "?#");
    p->query = take_until(&text, "#");
    p->fragment = text;
    if (slice_has(*ret_authority, '@'))
        return bad_url("a URL with a user name can pass for another site's. Remove all up to the @", err);
    return 0;
}

static int parse_host(struct slice text, struct page *p, struct error *err)
{
    char spelling[ADDR_TEXT_MAX];
    struct addr address;

    if (!host_address_parse(text, &address)) {
        if (host_name_parse(text, p->host, err) < 0)
            return err->code;
        p->loopback = host_is_localhost(p->host);
        return 0;
    }

    struct addr loopback = addr_loopback(address.family);
    bool six = address.family == AF_INET6;
    p->loopback = addr_equal(&address, &loopback);
    text_format(p->host, sizeof p->host, "%s%s%s", six ? "[" : "", addr_text(&address, spelling),
                six ? "]" : "");
    return 0;
}

int page_parse(struct slice text, struct page *ret, struct error *err)
{
    struct slice authority, host, port;

    if (split(text, ret, &authority, err) < 0 || host_split(authority, &host, &port, err) < 0 ||
        parse_host(host, ret, err) < 0 || (port.len > 0 && net_port_parse(port, &ret->port, err) < 0))
        return err->code;
    if (ret->path.len == 0)
        ret->path = slice_of("/");
    return 0;
}

void page_format(const struct page *p, bool whole, struct buf *out)
{
    static const char spared[] = "%/?#[]@!&()*+,;=:";

    buf_printf(out, "%s://%s", p->secure ? "https" : "http", p->host);
    if (p->port != (p->secure ? 443 : 80))
        buf_printf(out, ":%u", p->port);
    url_encode(p->path, spared, out);
    if (whole) {
        url_encode(p->query, spared, out);
        url_encode(p->fragment, spared, out);
    }
}

uint16_t page_callback_port(const struct page *p)
{
    struct slice query = p->query, name, value;

    if (p->loopback)
        return p->port;
    slice_skip(&query, "?");
    while (url_next_parameter(&query, &name, &value)) {
        AUTO_BUF decoded = BUF_INIT(PAGE_BYTES_MAX);
        struct error not_a_url;
        struct page back;
        if (slice_is(name, "redirect_uri") && url_decode(value, URL_FORM, &decoded) &&
            page_parse(buf_slice(&decoded), &back, &not_a_url) == 0 && back.loopback)
            return back.port;
    }
    return 0;
}

int desktop_check_open(struct arena *a, struct entry *e, struct error *err)
{
    struct page_pattern *p = arena_alloc(a, sizeof *p);
    struct slice authority, host, port;

    if (!p)
        return error_nomem(err);
    if (split(slice_of(e->text), &p->page, &authority, err) < 0 ||
        host_split(authority, &host, &port, err) < 0)
        return error_wrap(err, "\"%.80s\"", e->text);
    p->subdomains = slice_skip(&host, "*.");
    p->any_port = slice_is(port, "*");
    if (parse_host(host, &p->page, err) < 0 ||
        (port.len > 0 && !p->any_port && net_port_parse(port, &p->page.port, err) < 0))
        return error_wrap(err, "\"%.80s\"", e->text);
    if (p->page.query.len > 0 || p->page.fragment.len > 0)
        return error_set(err, -EINVAL, "\"%.80s\": a query or fragment is not matched. Remove it", e->text);
    if (p->page.path.len >= GLOB_BYTES_MAX)
        return error_set(err, -EINVAL, "the path is longer than %d bytes", GLOB_BYTES_MAX - 1);
    p->path = p->page.path.len > 0 ? arena_copy(a, p->page.path) : "/**";
    e->detail = p;
    return p->path ? 0 : error_nomem(err);
}

static bool matches(const struct page_pattern *p, const struct page *page)
{
    return p->page.secure == page->secure && (p->any_port || p->page.port == page->port) &&
           (p->subdomains ? host_is_below(page->host, p->page.host) : text_is(page->host, p->page.host)) &&
           glob_matches(p->path, page->path, GLOB_PLAIN);
}

const struct entry *desktop_lists(const struct policy *p, const struct page *page)
{
    const struct entries *all = &p->keys[KEY_OPEN];

    /* A browser resolves /login/../elsewhere before the server sees it. */
    for (size_t i = 0; i < all->len && !url_path_ambiguity(page->path); i++)
        if (matches(all->items[i].detail, page))
            return &all->items[i];
    return NULL;
}

bool desktop_leads_elsewhere(const struct policy *p, const struct page *page)
{
    struct slice query = page->query, name, value;

    slice_skip(&query, "?");
    while (url_next_parameter(&query, &name, &value)) {
        AUTO_BUF key = BUF_INIT(PAGE_BYTES_MAX);
        AUTO_BUF url = BUF_INIT(PAGE_BYTES_MAX);
        struct error not_a_url;
        struct page back;

        if (url_decode(name, URL_FORM, &key) && !slice_is_nocase(buf_slice(&key), "redirect_uri"))
            continue;
        if (!url_decode(value, URL_FORM, &url) || page_parse(buf_slice(&url), &back, &not_a_url) < 0 ||
            !(back.loopback || text_is(back.host, page->host) || desktop_lists(p, &back)))
            return true;
    }
    return false;
}

const char *desktop_risk(enum key key, const struct entry *e)
{
    static const char *const risks[KEYS] = {
        [KEY_X11] = "the command can watch your screen and keys, and leave the sandbox by typing",
        [KEY_WAYLAND] = "the command can open windows, read the clipboard, and perhaps see and type",
        [KEY_BUS] = "the command can read your unlocked keyring and start programs outside the sandbox",
        [KEY_SOUND] = "the command can record your microphone, and load modules into the sound server",
        [KEY_CLIPBOARD] = "the command can read whatever you copy, passwords included, at any time",
    };

    return e->number >= (key == KEY_CLIPBOARD ? CLIPBOARD_READ : 1) ? risks[key] : NULL;
}
