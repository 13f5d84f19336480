/* The gateway's inspection, whole: HTTP/1.1 and HTTP/2 on both sides, the pool, and every stage.
 *
 * After a byte of options, the input is a script. "|" separates its steps, and each begins with a letter:
 *
 *     c s   the client, or the latest server, sends the rest
 *     C S   likewise as an HTTP/2 frame: a type, flags, a stream, and the payload
 *     o     likewise from the first server that is still there
 *     e E   it closes        r R   it resets        w W   it stops reading, or starts again
 *     l L   the supervisor grants a login's lock, or refuses it
 *
 * In what is sent, "@" is the length of the body that follows, and "^" is the newest placeholder. */
#include <nghttp2/nghttp2.h>
#include <stdlib.h>

#include "gateway/http/front.h"
#include "gateway/http/pool.h"
#include "gateway/stages/turnstile.h"
#include "gateway/stages/vault.h"
#include "h1_talk.h"
#include "policies.h"
#include "surroundings.h"

enum { CLIENT_HTTP2 = 1, SERVER_HTTP2 = 2, NO_TLS = 4, SHORT_READS = 8, UNBOUND_HOST = 16 };
enum { FRAME_HEAD = 9 };

#define REAL "_REAL_0123456789"
#define FAKE "_fake_9876543210"
#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
#define NETWORK "network: {preset: locked, deny: [{host: '*.test', requests: ['* /private/**']}], allow: "

struct scene {
    const char *policy;
    struct {
        enum binding_kind kind;
        const char *value, *placeholder;
    } bindings[3];

    /* Kept from the first use. */
    struct policy loaded;
    struct net_policy network;
};

static void start(struct arena *a, struct scene *s, struct gateway *g)
{
    struct error err;

    if (!s->loaded.arena)
        HOLDS(network_of(policy_kept(s->policy, &s->loaded), &s->network));
    *g = (struct gateway){ .arena = a, .policy = s->network, .bindings = { a } };
    surroundings = (struct surroundings){ g, .read_max = SIZE_MAX, .decisions = BUF_INIT(64 * MIB) };
    HOLDS(uv_loop_init(&g->loop) == 0);
    inspection_init(&g->inspection, &g->loop);

    const struct secret *secret = policy_next_secret(&s->loaded, &(size_t){ 0 });
    for (size_t i = 0; i < COUNT(s->bindings) && s->bindings[i].value; i++) {
        struct binding *b = LIST_PUSH(a, &g->bindings.all);

        HOLDS(b);
        *b = binding_of_login(secret, s->bindings[i].kind);
        b->value = s->bindings[i].value;
        b->placeholder = s->bindings[i].placeholder;
        b->group = "";
    }
    HOLDS(!secret || vault_open(g, &err) == 0);
}

static void connect_client(struct gateway *g, uint8_t options)
{
    static const struct slice hello = SLICE_INIT("\x16\3\1\0\x2d\1\0\0\x29\3\3"
                                                 "0123456789abcdef0123456789abcdef\0\0\2\x13\1\1\0");
    struct net_target t = { .port = options & NO_TLS ? 80 : 443 };
    struct end *client = &surroundings.ends[0];
    struct error err;

    text_format(t.name, sizeof t.name, options & UNBOUND_HOST ? "o.test" : "h.test");
    surroundings.client_offers_http2 = options & CLIENT_HTTP2;
    surroundings.server_offers_http2 = options & SERVER_HTTP2;
    HOLDS(front_add(g, surroundings_add_end(), &t, &(struct decision){ .allow = true }, &err) == 0);
    fifo_add(&client->unread, options & NO_TLS ? slice_of("") : hello);
    surroundings_settle();
    fifo_add(&client->unread, slice_of(options & CLIENT_HTTP2 ? PREFACE : ""));
    surroundings.read_max = options & SHORT_READS ? 7 : SIZE_MAX;
}

static void expand(struct slice text, struct buf *out)
{
    const struct bindings *b = &surroundings.g->bindings;

    while (text.len > 0) {
        uint8_t c = take_byte(&text);
        const uint8_t *blank = c == '@' ? memmem(text.ptr, text.len, "\r\n\r\n", 4) : NULL;

        if (blank)
            buf_add_decimal(out, (uint64_t)(text.ptr + text.len - blank - 4));
        else if (c == '^' && b->all.len > 0)
            buf_add_text(out, b->all.items[b->all.len - 1].placeholder);
        else
            buf_add(out, slice_from(&c, 1));
    }
}

/* The payload of HEADERS is given as lines of "NAME VALUE", unless it starts as HPACK's indexed fields do. */
static void add_frame(struct slice text, struct buf *out)
{
    AUTO_BUF payload = BUF_INIT(MIB);
    uint8_t type = take_byte(&text) & 0x0f, flags = take_byte(&text), stream = take_byte(&text) & 0x0f;
    struct slice line, name;

    while (type == NGHTTP2_HEADERS && text.len > 0 && text.ptr[0] < 0x80 &&
           slice_next_field(&text, '\n', &line) && slice_cut(&line, ' ', &name)) {
        buf_add_uint(&payload, 1, 0);
        buf_add_counted(&payload, 1, name);
        buf_add_counted(&payload, 1, line);
    }
    buf_add(&payload, text);
    buf_add_uint(out, 3, (uint32_t)payload.len);
    buf_add(out, slice_from((const uint8_t[]){ type, flags, 0, 0, 0, stream }, FRAME_HEAD - 3));
    buf_add(out, buf_slice(&payload));
}

static void answer_lock(bool granted, struct slice how)
{
    AUTO_BUF body = BUF_INIT(KIB);
    struct tokens t = { SLICE_INIT("S"), .lasts = take_byte(&how) };
    struct error err;

    if (surroundings.locks_asked == 0)
        return;
    surroundings.locks_asked--;
    surroundings.locks_held += granted;
    if (t.lasts > 0) {
        t.value[TOKEN_ACCESS] = slice_of(how.len > 0 ? "newer" REAL : "access" REAL);
        t.value[TOKEN_REFRESH] = slice_of("refresh" REAL);
    }
    tokens_encode(&t, &body);
    struct msg m = { granted ? MSG_LOGIN_HELD : MSG_LOGIN_FAILED,
                     .body = granted ? buf_slice(&body) : slice_of("\1Sbusy") };
    HOLDS(turnstile_hear(surroundings.g, m, &err) == 0);
}

static struct end *end_for(char verb)
{
    struct end *last = &surroundings.ends[surroundings.n_ends - 1], *e = surroundings.ends;

    if (verb && strchr("cCerw", verb))
        return e;
    for (e++; verb == 'o' && e < last; e++)
        if (e->watch)
            return e;
    return last == surroundings.ends ? NULL : last;
}

static void take_step(struct slice step, struct buf *said_by_client)
{
    AUTO_BUF text = BUF_INIT(MIB);
    AUTO_BUF frame = BUF_INIT(MIB);
    char verb = (char)take_byte(&step);
    struct end *e = end_for(verb);

    if (verb == 'l' || verb == 'L')
        answer_lock(verb == 'l', step);
    if (!e || e->closed)
        return;
    e->reset = ascii_lower(verb) == 'r';
    e->closed = e->reset || ascii_lower(verb) == 'e';
    e->stalled = ascii_lower(verb) == 'w' ? !e->stalled : e->stalled && !e->reset;
    expand(step, &text);
    if (verb == 'C' || verb == 'S')
        add_frame(buf_slice(&text), &frame);
    else if (verb != 'c' && verb != 's' && verb != 'o')
        return;
    fifo_add(&e->unread, buf_slice(frame.len > 0 ? &frame : &text));
    buf_add(said_by_client, e == surroundings.ends ? step : slice_of(""));
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (uv_is_closing(handle))
        return;
    if (handle->type == UV_TIMER)
        timer_free(handle->data);
    else
        uv_close(handle, NULL);
}

/* Once every connection has been reset, nothing may be left of any request, and no login locked. */
static void finish(struct gateway *g)
{
    struct inspection *all = &g->inspection;

    surroundings.unreachable = true;
    for (struct end *e = surroundings.ends; e < surroundings.ends + surroundings.n_ends; e++)
        e->closed = e->reset = true, e->stalled = false;
    for (surroundings_settle(); surroundings.locks_asked > 0; surroundings_settle())
        answer_lock(false, slice_of(""));
    gateway_flush_reports(g);
    HOLDS(g->n_connections == 0 && all->n_backs == 0 && all->n_idle_backs == 0);
    HOLDS(all->n_transits == 0 && all->buffered == 0 && surroundings.locks_held == 0);

    /* The real gateway keeps these until it exits. */
    for (struct site *s = TAILQ_FIRST(&all->sites), *next; s; s = next) {
        next = TAILQ_NEXT(s, link);
        free(s);
    }
    for (size_t i = 0; g->vault && i < SCRUBBERS; i++)
        scrubber_free(g->vault->scrubbers[i]);
    uv_walk(&g->loop, close_handle, NULL);
    HOLDS(uv_run(&g->loop, UV_RUN_NOWAIT) == 0 && uv_loop_close(&g->loop) == 0);
}

static void add_header_block(nghttp2_hd_inflater *z, struct slice block, struct buf *out)
{
    struct slice used;
    nghttp2_nv f;

    for (int flags = 0; !(flags & NGHTTP2_HD_INFLATE_FINAL);) {
        ssize_t n = nghttp2_hd_inflate_hd2(z, &f, &flags, block.ptr, block.len, 1);

        HOLDS(n >= 0 && slice_take(&block, (size_t)n, &used));
        if (flags & NGHTTP2_HD_INFLATE_EMIT)
            buf_printf(out, "\n%.*s %.*s\n", (int)f.namelen, f.name, (int)f.valuelen, f.value);
    }
    (void)nghttp2_hd_inflate_end_headers(z);
}

/* Both append the heads and bodies as text, in which a request's path follows "\n:path ". */
static void read_http2(struct slice in, struct buf *out)
{
    nghttp2_hd_inflater *z;
    struct slice head, payload;
    uint32_t len;

    HOLDS(nghttp2_hd_inflate_new(&z) == 0);
    while (slice_take_uint(&in, 3, &len) && slice_take(&in, FRAME_HEAD - 3, &head) &&
           slice_take(&in, len, &payload)) {
        if (head.ptr[0] == NGHTTP2_HEADERS && !(head.ptr[1] & NGHTTP2_FLAG_END_HEADERS))
            break;
        if (head.ptr[0] == NGHTTP2_HEADERS)
            add_header_block(z, payload, out);
        buf_add(out, head.ptr[0] == NGHTTP2_DATA ? payload : slice_of(""));
    }
    nghttp2_hd_inflate_del(z);
}

static void read_http1(struct arena *a, struct slice in, bool of_requests, struct buf *out)
{
    struct h1_talk t = h1_talk_read(a, slice_of(of_requests ? "" : "GET"), cutter_of(in, 0));

    HOLDS(!of_requests || !t.fault);
    for (size_t i = 0; i < t.messages.len; i++) {
        buf_printf(out, "\n:path %.*s\n", SLICE_ARGS(t.messages.items[i].head.target));
        buf_add(out, t.messages.items[i].body);
    }
    buf_add(out, in);
}

static bool has(struct slice text, const char *part)
{
    return slice_contains(text, slice_of(part));
}

static bool has_secret(const struct scene *s, struct slice text)
{
    for (size_t i = 0; i < COUNT(s->bindings) && s->bindings[i].value; i++)
        if (*s->bindings[i].value && has(text, s->bindings[i].value))
            return true;
    return false;
}

static void check_end(struct arena *a, const struct scene *s, struct end *e, uint8_t options,
                      struct slice said)
{
    AUTO_BUF text = BUF_INIT(64 * MIB);
    struct slice heard = buf_slice(&e->heard);
    bool is_client = e == surroundings.ends, bound = !(options & UNBOUND_HOST);

    if (slice_skip(&heard, PREFACE) || (is_client && (e->http2 || (heard.len > 0 && heard.ptr[0] == 0))))
        read_http2(heard, &text);
    else
        read_http1(a, heard, !is_client, &text);
    heard = buf_slice(&text);
    HOLDS(is_client || !has(heard, "\n:path /private/") || has(said, "\n:path /private/"));

    /* A secret is not sought across frames' heads; the target `scrub` checks their payloads. */
    bool framed =
        has(heard, "HTTP/1.1 101 ") || has(heard, "application/grpc") || has(heard, "application/connect+");
    if (!has(said, REAL) && (is_client ? bound && !framed : !bound || options & NO_TLS))
        HOLDS(!has_secret(s, heard));
    fifo_free(&e->unread);
    buf_free(&e->heard);
}

static void play(struct arena *a, struct slice in, struct scene *s)
{
    static struct gateway g;
    AUTO_BUF said = BUF_INIT(MIB);
    uint8_t options = take_byte(&in);

    start(a, s, &g);
    connect_client(&g, options);
    for (struct slice step; slice_next_field(&in, '|', &step); surroundings_settle())
        take_step(step, &said);
    finish(&g);
    for (size_t i = 0; i < surroundings.n_ends; i++)
        check_end(a, s, &surroundings.ends[i], options, buf_slice(&said));
    HOLDS(has(buf_slice(&said), REAL) || !has_secret(s, buf_slice(&surroundings.decisions)));
    buf_free(&surroundings.decisions);
}

static void rules(struct arena *a, struct slice in)
{
    static struct scene s = {
        NETWORK "[{host: o.test, requests: ['* /**']},"
                " {host: h.test, requests: [GET /**, POST /up], graphql: {operations: [query]}},"
                " {host: h.test, git: {repos: [a/b], push: [ok]}, mcp: {tools: [ok]}}]}"
    };

    play(a, in, &s);
}

static void key(struct arena *a, struct slice in)
{
    static struct scene s = {
        NETWORK
        "['*.test']}\nsecrets: {S: {from: env, hosts: [h.test], query: [k], body: [k], remember: ['**/id'],"
        " only: [{host: h.test, requests: ['* /', '* /a/**'], graphql: {operations: [query]}}]}}",
        { { BINDING_PLAIN, "key" REAL, "key" FAKE } },
    };

    play(a, in, &s);
}

static void login(struct arena *a, struct slice in)
{
    static struct scene s = {
        NETWORK "['*.test']}\nsecrets: {S: {from: {file: /login}, hosts: [h.test],"
                " oauth: {token_url: 'https://h.test/token', access: a, refresh: r}}}",
        { { BINDING_LOGIN, "", "" },
          { BINDING_ACCESS, "access" REAL, "access" FAKE },
          { BINDING_REFRESH, "refresh" REAL, "refresh" FAKE } },
    };

    play(a, in, &s);
}

static void aws(struct arena *a, struct slice in)
{
    static struct scene s = {
        NETWORK "['*.test']}\nsecrets: {S: {from: env, hosts: [h.test], aws: true}}",
        { { BINDING_AWS_SECRET, "secret" REAL, "secret" FAKE },
          { BINDING_AWS_SESSION, "session" REAL, "session" FAKE },
          { BINDING_AWS_KEY_ID, "AKIAREAL01234567", "AKIAFAKE76543210" } },
    };

    play(a, in, &s);
}

TARGET(gateway, { 'r', rules }, { 'k', key }, { 'l', login }, { 'a', aws });
