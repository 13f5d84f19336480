/* oauth: the tokens that a bound host issues are masked, and a login's are kept fresh for everyone.
 *
 * A request to a login's token endpoint waits for its turn. Then one of three things happens:
 *
 *     the file has newer tokens that still last    they are the answer, and the server is not asked
 *     it holds the refresh token's placeholder     it goes out with the newest refresh token
 *     it is any other grant                        it goes out only if nobody is logged in
 *
 * Trust:     the request is the workload's, which might log in as someone else, to have the user's own
 *            programs talk to that account later.
 * Invariant: a login in the user's file is replaced only by what its own refresh token bought. */
#include "gateway/stages/credentials.h"

#include "base/text.h"
#include "gateway/stages/payload.h"
#include "gateway/stages/turnstile.h"
#include "gateway/stages/vault.h"
#include "proto/url.h"

enum { REPLY_MAX = 64 * 1024, WORTH_REUSING_S = 5 };

struct spelling {
    const char *tokens[TOKENS], *lasts, *type;
};

static const struct spelling spellings[] = {
    { { "access_token", "refresh_token", "id_token" }, "expires_in", "token_type" },
    { { "accessToken", "refreshToken", "idToken" }, "expiresIn", "tokenType" },
};

struct state {
    const struct secret *login; /* whose token endpoint this is, or NULL */
    struct turn turn;           /* granted only while the reply is to be saved */
    const char *access_in_use;  /* the login's newest access token when the request came */
    struct form grant;          /* the request's body, once it is read */
    bool is_spending;           /* a real refresh token has gone out */
};

static struct slice path_of(const struct exchange *x)
{
    struct slice path, query;

    url_split(x->request.head.target, &path, &query);
    return path;
}

static struct field *find_token(const struct form *form, enum token token,
                                const struct spelling **ret_spelling)
{
    for (size_t i = 0; i < COUNT(spellings); i++) {
        struct field *f = fields_find(&form->fields, spellings[i].tokens[token]);
        if (f && *f->value && (form->kind != FORM_JSON || f->quote)) {
            *ret_spelling = &spellings[i];
            return f;
        }
    }
    return NULL;
}

/* A refresh token goes back only to where it came from: its login's endpoint, or the path in `group`. */
static bool is_endpoint_of(const struct exchange *x, const struct binding *b)
{
    const struct login *l = b->secret ? b->secret->login : NULL;

    if (l)
        return slice_is(path_of(x), l->path) && net_rules_reach(&l->endpoint, x->target);
    return b->kind == BINDING_REFRESH && slice_is(path_of(x), b->group) && binding_reaches(b, x->target);
}

static const struct binding *find_endpoint(const struct exchange *x)
{
    for (size_t i = 0; x->secure && i < x->g->bindings.all.len; i++)
        if (is_endpoint_of(x, &x->g->bindings.all.items[i]))
            return &x->g->bindings.all.items[i];
    return NULL;
}

static const struct binding *find_refresh(const struct exchange *x, const struct field *f)
{
    for (size_t i = x->g->bindings.all.len; f && i-- > 0;) {
        const struct binding *b = &x->g->bindings.all.items[i];
        if (b->kind == BINDING_REFRESH && vault_stands_for(b, slice_of(f->value)) && is_endpoint_of(x, b))
            return b;
    }
    return NULL;
}

/* Both sides of OAuth are careless about Content-Type. */
static int read_body(struct exchange *x, struct message *m, struct form *ret, struct error *err)
{
    enum form_kind kind = form_kind_of(http_media_type(&m->head));
    struct slice body = slice_trim(buf_slice(&m->held));

    if (slice_skip(&body, "{"))
        kind = FORM_JSON;
    return payload_read(x, m, kind == FORM_NONE ? FORM_ENCODED : kind, ret, err);
}

/* Go takes the long s, U+017F, for an s. */
static bool is_ascii(const char *name)
{
    for (; *name; name++)
        if (*name & 0x80)
            return false;
    return true;
}

/* Whether no server could read a second grant into the request, and answer that one instead. */
static bool only_refreshes(const struct exchange *x, const struct form *form, const struct field *token)
{
    struct slice body = form->fields.text, path, query;

    url_split(x->request.head.target, &path, &query);
    if (query.len > 0 || slice_has(body, ';') || slice_has(body, form->kind == FORM_JSON ? '&' : '{') ||
        form_kind_of(http_media_type(&x->request.head)) != form->kind ||
        !http_charset_extends_ascii(&x->request.head))
        return false;
    for (size_t i = 0; i < form->fields.all.len; i++) {
        const struct field *f = &form->fields.all.items[i];
        if (f != token && !text_is(f->name, "refresh_reason") && /* Codex says why it asks */
            (!is_ascii(f->name) || strcasestr(f->name, "refresh") ||
             (strcasestr(f->name, "grant") && !text_is(f->value, "refresh_token"))))
            return false;
    }
    return true;
}

/* Placeholders need no escaping. */
static int answer_with_newest(struct exchange *x, struct state *s, const struct spelling *names,
                              struct error *err)
{
    AUTO_BUF body = BUF_INIT(REPLY_MAX);

    buf_printf(&body, "{\"%s\":\"Bearer\",\"%s\":%u", names->type, names->lasts, s->turn.lasts);
    for (enum token i = 0; i < TOKENS; i++) {
        const struct binding *b = vault_newest(x->g, s->login, binding_kind_of(i));
        if (b)
            buf_printf(&body, ",\"%s\":\"%s\"", names->tokens[i], b->placeholder);
    }
    buf_add_text(&body, "}");
    turn_end(&s->turn);
    return buf_check(&body, err) < 0 ? err->code
                                     : exchange_answer(x, 200, "application/json", buf_slice(&body), err);
}

static const char *newest_access(const struct exchange *x, const struct state *s)
{
    const struct binding *b = vault_newest(x->g, s->login, BINDING_ACCESS);

    return b ? b->value : NULL;
}

/* Codex follows a login by asking to trade it for an API key. The suffix lets network.quiet expect that. */
static void name_exchange(const struct form *form, struct decision *d)
{
    const struct field *grant = fields_find(&form->fields, "grant_type");
    size_t len = strlen(d->target);

    if (grant && text_is(grant->value, "urn:ietf:params:oauth:grant-type:token-exchange"))
        TEXT_JOIN(d->target + len, sizeof d->target - len, "#exchange");
}

static int pass_other_grant(struct exchange *x, struct state *s, bool refreshes, struct error *err)
{
    if (s->login && !s->turn.logged_in && !refreshes) {
        exchange_persist(x);
        return STAGE_PASS;
    }
    turn_end(&s->turn);
    if (vault_admits_own(x->g, x->target) || !(s->login || refreshes))
        return STAGE_PASS;
    vault_deny_own(x->g, x->target, refreshes ? "the refresh request" : "a second login", &x->decision);
    name_exchange(&s->grant, &x->decision);
    if (s->login && s->login->login->may_be_kept)
        text_format(x->decision.cure, sizeof x->decision.cure, "--login, or log in outside the sandbox");
    else if (s->login)
        text_format(x->decision.cure, sizeof x->decision.cure,
                    "log in outside the sandbox, or remove %s there to log in anew", s->login->file);
    return exchange_deny(x, err);
}

/* GitHub answers in XML if it is asked to. */
static int ask_for_a_form(struct exchange *x, struct error *err)
{
    struct http_head *h = &x->request.head;
    const struct http_field *accept = http_find(h, "accept");

    if (!accept || (http_count(h, "accept") == 1 &&
                    (slice_is(accept->value, "*/*") || form_kind_of(accept->value) == FORM_ENCODED)))
        return 0;
    return http_set(x->arena, h, "accept", slice_of("application/json"), err);
}

static int pass_grant(struct exchange *x, struct state *s, struct error *err)
{
    const struct spelling *names = NULL;
    struct field *f = find_token(&s->grant, TOKEN_REFRESH, &names);
    const struct binding *refresh = find_refresh(x, f);

    if (!refresh || (s->login && !(s->turn.logged_in && only_refreshes(x, &s->grant, f))))
        return pass_other_grant(x, s, f != NULL, err);
    vault_note_use(refresh, &x->decision);
    if (s->login && s->turn.lasts >= WORTH_REUSING_S && newest_access(x, s) != s->access_in_use)
        return answer_with_newest(x, s, names, err);
    f->replacement = refresh->value;
    s->is_spending = true;
    exchange_persist(x);
    return ask_for_a_form(x, err) < 0 || payload_write(&x->request, &s->grant, err) < 0 ? err->code
                                                                                        : STAGE_PASS;
}

/* Several logins may share an endpoint, and the workload's own too. The refresh token says whose this is. */
static int choose_login(struct exchange *x, struct state *s, const struct binding *endpoint,
                        struct error *err)
{
    const struct spelling *names;

    if (read_body(x, &x->request, &s->grant, err) < 0)
        return error_wrap(err, "the token request cannot be read");

    const struct binding *refresh = find_refresh(x, find_token(&s->grant, TOKEN_REFRESH, &names));
    s->login = (refresh ? refresh : endpoint)->secret;
    if (!s->login)
        return 0;
    s->access_in_use = newest_access(x, s);
    return turn_ask(&s->turn, x, s->login, err);
}

static int request(struct exchange *x, void *state, struct error *err)
{
    const struct binding *endpoint = slice_is(x->request.head.method, "POST") ? find_endpoint(x) : NULL;
    struct state *s = state;

    if (!endpoint)
        return STAGE_PASS;
    if (!x->request.complete)
        return STAGE_HOLD;
    if (s->turn.state == TURN_NONE && choose_login(x, s, endpoint, err) < 0)
        return err->code;
    if (s->turn.state == TURN_FAILED) {
        *err = s->turn.failure;
        return error_wrap(err, "cannot use the login %s", s->login->name);
    }
    return s->turn.state == TURN_WAITING ? STAGE_WAIT : pass_grant(x, s, err);
}

/* A token that is not the login's lasts for this run, and goes to the hosts of the secret that bought it. */
static int describe_token(const struct exchange *x, const struct state *s, enum token token,
                          struct binding *ret, struct error *err)
{
    const struct binding *parent = vault_bound(x->g, x->target);

    if (s->turn.state == TURN_GRANTED) {
        *ret = binding_of_login(s->login, binding_kind_of(token));
        return 0;
    }
    bool goes_back = token == TOKEN_REFRESH && !binding_reaches(parent, x->target);
    *ret = (struct binding){ .name = arena_printf(x->arena, "a token issued for %s", parent->name),
                             .hosts = goes_back ? parent->secret->login->endpoint : parent->hosts,
                             .origin = parent->origin,
                             .kind = binding_kind_of(token),
                             .group = arena_copy(x->arena, path_of(x)) };
    return ret->name && ret->group ? 0 : error_nomem(err);
}

static uint32_t lifetime(const struct form *form, const struct spelling *names)
{
    const struct field *f = fields_find(&form->fields, names->lasts);
    struct slice rest = slice_of(f ? f->value : ""), whole;
    uint64_t seconds;

    return slice_next_field(&rest, '.', &whole) && slice_to_u64(whole, &seconds) && seconds <= UINT32_MAX
               ? (uint32_t)seconds
               : 0;
}

static int mask_tokens(struct exchange *x, struct state *s, struct form *form, struct error *err)
{
    const struct spelling *names = NULL;
    struct tokens tokens = { 0 };
    struct field *found[TOKENS];
    struct binding how;

    for (enum token i = 0; i < TOKENS; i++) {
        struct field *f = found[i] = find_token(form, i, &names);
        if (!f)
            continue;
        tokens.value[i] = slice_of(f->value);
        if (!token_is_valid(tokens.value[i]) && s->login)
            return error_set(err, -EBADMSG, "the server issued a token that is not printable ASCII");
    }
    if (!names && s->is_spending && !fields_find(&form->fields, "error"))
        return error_set(err, -EBADMSG,
                         "the reply to a refresh has no token and no error that paddock knows");
    s->turn.is_refused = !names; /* some servers refuse with status 200 */
    if (!names)
        return 0;
    tokens.lasts = lifetime(form, names);

    /* First, since the vault may be full, and the old refresh token is spent. */
    if (s->turn.state == TURN_GRANTED && turn_save(&s->turn, tokens, err) < 0)
        return err->code;
    for (enum token i = 0; i < TOKENS; i++)
        if (found[i] && (describe_token(x, s, i, &how, err) < 0 ||
                         vault_add(x->g, how, tokens.value[i], &found[i]->replacement, err) < 0))
            return err->code;
    return payload_write(&x->response, form, err);
}

static bool mentions(struct slice text, const char *word)
{
    return slice_contains(text, slice_of(word));
}

/* A reply of unknown length may be a stream, which must not wait. */
static bool may_hold_tokens(const struct exchange *x)
{
    AUTO_BUF path = BUF_INIT(path_of(x).len);

    if (!x->secure || form_kind_of(http_media_type(&x->response.head)) == FORM_NONE ||
        x->response.held.len > REPLY_MAX || x->response.head.status == 206)
        return false;
    if (x->response.length != LENGTH_UNKNOWN)
        return x->response.length <= REPLY_MAX;
    (void)url_decode(path_of(x), URL_FORM, &path);
    return path.failure || strcasestr(buf_text(&path), "oken") || strcasestr(buf_text(&path), "auth") ||
           strcasestr(buf_text(&path), "login");
}

static int response(struct exchange *x, void *state, struct error *err)
{
    struct state *s = state;
    bool is_awaited = s->login || s->is_spending;
    struct form form;

    if (x->response.head.status / 100 != 2 || !(is_awaited || may_hold_tokens(x))) {
        s->turn.is_refused = true;
        turn_end(&s->turn);
        return STAGE_PASS;
    }
    if (!x->response.complete)
        return STAGE_HOLD;
    if (!is_awaited && (x->response.held.len == 0 || (!mentions(buf_slice(&x->response.held), "oken") &&
                                                      !http_find(&x->response.head, "content-encoding"))))
        return STAGE_PASS;
    if (read_body(x, &x->response, &form, err) < 0)
        return is_awaited || err->code == -ENOMEM ? error_wrap(err, "the token reply cannot be read")
                                                  : STAGE_PASS;

    int r = mask_tokens(x, s, &form, err);
    turn_end(&s->turn);
    return r < 0 ? r : STAGE_PASS;
}

static void finish(struct exchange *x, void *state)
{
    struct state *s = state;

    (void)x;
    turn_end(&s->turn);
}

const struct stage stage_oauth = {
    .inspects = vault_inspects,
    .state_size = sizeof(struct state),
    .request = request,
    .response = response,
    .finish = finish,
};
