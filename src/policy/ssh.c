#include "policy/ssh.h"

#include "base/text.h"
#include "policy/host.h"

#define SAY(field, ...) text_format(field, sizeof(field), __VA_ARGS__)

enum { USER_CHARS_MAX = 64 };

int ssh_check_key(struct arena *a, struct entry *e, struct error *err)
{
    (void)a;
    if (ssh_is_fingerprint(e->text) || e->text[0] == '/' || text_starts(e->text, "~/"))
        return 0;
    /* Not quoted, since it may be a private key that was pasted by mistake. */
    return error_set(err, -EINVAL,
                     "name a key by its public file, like ~/.ssh/id_ed25519.pub, or by the SHA256: "
                     "fingerprint that `ssh-add -l` prints");
}

static bool is_user_name(struct slice name)
{
    for (size_t i = 0; i < name.len; i++)
        if (!ascii_is_alnum((char)name.ptr[i]) && !slice_has(slice_of("._-+"), name.ptr[i]))
            return false;
    return name.len > 0 && name.len <= USER_CHARS_MAX;
}

static bool is_one_place(const struct net_rule *rule)
{
    return rule->first_port == rule->last_port &&
           (rule->kind == NET_RULE_NAME ||
            (rule->kind == NET_RULE_RANGE && rule->range.bits == addr_bits(&rule->range.base)));
}

int ssh_check_host(struct arena *a, struct entry *e, struct error *err)
{
    struct slice place = slice_of(e->text), user = slice_of("");
    struct net_rule rule;

    if (slice_cut(&place, '@', &user) && !is_user_name(user))
        return error_set(err, -EINVAL, "\"%.80s\": write [USER@]HOST[:PORT], like git@github.com", e->text);
    if (net_rule_parse(a, place, &rule, err) < 0)
        return err->code;
    if (!is_one_place(&rule))
        return error_set(err, -EINVAL, "\"%.80s\": a host is known by its key, so name each host and port",
                         e->text);

    bool six = strchr(rule.text, ':') != NULL;
    const char *text = rule.first_port ? rule.text : arena_printf(a, six ? "[%s]:22" : "%s:22", rule.text);
    e->value = arena_copy(a, user);
    e->rule = arena_alloc(a, sizeof *e->rule);
    if (!text || !e->value || !e->rule)
        return error_nomem(err);
    if (net_rule_parse(a, slice_of(text), e->rule, err) < 0)
        return err->code;
    e->rule->origin = e->origin;
    return net_rule_check_allow(e->rule, err);
}

void ssh_policy_encode(const struct ssh_policy *p, struct buf *out)
{
    buf_add_counted(out, 2, slice_of(p->git_rule));
    buf_add_uint(out, 4, (uint32_t)p->keys.len);
    for (size_t i = 0; i < p->keys.len; i++)
        buf_add_counted(out, 2, slice_of(p->keys.items[i]));
    for (size_t i = 0; i < p->hosts.len; i++) {
        const struct ssh_host *h = &p->hosts.items[i];
        const char *texts[] = { h->name, h->user, h->fingerprint, h->rule };
        for (size_t t = 0; t < COUNT(texts); t++)
            buf_add_counted(out, 2, slice_of(texts[t]));
    }
}

static bool take_text(struct arena *a, struct slice *in, const char **ret)
{
    struct slice text;

    *ret = slice_take_counted(in, 2, &text) ? arena_copy(a, text) : NULL;
    return *ret != NULL;
}

int ssh_policy_decode(struct arena *a, struct slice bytes, struct ssh_policy *ret, struct error *err)
{
    uint32_t keys = 0;
    bool ok = take_text(a, &bytes, &ret->git_rule) && slice_take_uint(&bytes, 4, &keys);

    for (const char *key; ok && ret->keys.len < keys;)
        ok = take_text(a, &bytes, &key) && strings_add(a, &ret->keys, key, err) == 0;
    while (ok && bytes.len > 0) {
        struct ssh_host *h = LIST_PUSH(a, &ret->hosts);
        ok = h && take_text(a, &bytes, &h->name) && take_text(a, &bytes, &h->user) &&
             take_text(a, &bytes, &h->fingerprint) && take_text(a, &bytes, &h->rule);
    }
    return ok ? 0 : error_set(err, -EBADMSG, "cannot read the SSH policy that arrived");
}

static bool deny(struct decision *d, const char *reason)
{
    SAY(d->rule, "the SSH agent's filter");
    SAY(d->reason, "%s", reason);
    return false;
}

static bool allow(struct decision *d, const char *rule, const struct ssh_key *key)
{
    SAY(d->rule, "%s, with the key %s", rule, key->fingerprint);
    return true;
}

static bool admits(const struct ssh_host *h, struct slice user)
{
    return *h->rule && (!*h->user || slice_is(user, h->user));
}

/* The host with that key that admits the user, or else any host with that key. */
static const struct ssh_host *find_host(const struct ssh_policy *p, const char *fingerprint,
                                        struct slice user)
{
    const struct ssh_host *found = NULL;

    for (size_t i = 0; i < p->hosts.len; i++) {
        const struct ssh_host *h = &p->hosts.items[i];
        if (text_is(h->fingerprint, fingerprint) && (!found || (admits(h, user) && !admits(found, user))))
            found = h;
    }
    return found;
}

static bool decide_bind(const struct ssh_policy *p, struct ssh_session *s, const struct ssh_request *r,
                        ssh_verifier *verify, struct decision *d)
{
    const struct ssh_host *host = find_host(p, r->host_key.fingerprint, slice_of(""));
    bool fresh = s->state == SSH_UNBOUND;

    s->state = SSH_SPOILT;
    SAY(d->target, "%s %s", r->forwarding ? "forwarding the agent to" : "a session with",
        host ? host->name : r->host_key.fingerprint);
    if (r->forwarding)
        return deny(d, "the agent is never forwarded; to go through a host, use ssh -J");
    if (!fresh)
        return deny(d, "this connection to the agent already belongs to a session");

    /* A stranger's signature proves nothing, and nothing will be signed for it. */
    if (host && !verify(&r->host_key, r->signature, r->session_id))
        return deny(d, "the host's signature is wrong, or made with SHA-1");
    *s = (struct ssh_session){ SSH_BOUND, .id_len = r->session_id.len };
    memcpy(s->id, r->session_id.ptr, s->id_len);
    memcpy(s->host_key, r->host_key.fingerprint, sizeof s->host_key);
    *d->target = '\0';
    return true;
}

static bool has_key(const struct ssh_policy *p, const struct ssh_key *key, struct decision *d)
{
    if (strings_have(&p->keys, key->fingerprint))
        return true;
    SAY(d->cure, "ssh: {keys: [\"%s\"]}", key->fingerprint);
    return deny(d, "that key is not named in the policy");
}

static bool is_of_session(const struct ssh_session *s, const struct ssh_request *r)
{
    return r->session_id.len == s->id_len && memcmp(r->session_id.ptr, s->id, s->id_len) == 0 &&
           (!*r->host_key.fingerprint || text_is(r->host_key.fingerprint, s->host_key));
}

static bool decide_login(const struct ssh_policy *p, const struct ssh_session *s, const struct ssh_request *r,
                         struct decision *d)
{
    const struct ssh_host *host = find_host(p, s->host_key, r->user);
    char user[USER_CHARS_MAX + 1];

    SAY(user, "%.*s", SLICE_ARGS(r->user));
    SAY(d->target, "%s@%s", user, host ? host->name : *s->host_key ? s->host_key : "an unknown host");
    if (s->state != SSH_BOUND)
        return deny(d, "the client has not proved which host it is talking to, as OpenSSH 8.9 and later do");
    if (!is_of_session(s, r))
        return deny(d, "the log-in is not for the session that the host signed");
    if (host && admits(host, r->user))
        return has_key(p, &r->key, d) && allow(d, host->rule, &r->key);

    /* The name is the workload's, and must not be able to add to the line that the user will paste. */
    if (is_user_name(r->user))
        SAY(d->cure, "ssh: {hosts: [\"%s@%s\"]}", user, host ? host->name : "HOST:PORT");
    return deny(d, host ? "the policy names no such log-in"
                        : "in your known_hosts, no host that the policy names has this key");
}

static bool decide_file(const struct ssh_policy *p, const struct ssh_session *s, const struct ssh_request *r,
                        struct decision *d)
{
    SAY(d->target, "a signature for %.*s", SLICE_ARGS(r->purpose));
    if (s->state != SSH_UNBOUND)
        return deny(d, "this connection to the agent belongs to a session with a host");
    if (!slice_is(r->purpose, "git"))
        return deny(d, "only git's commits and tags can be signed");
    if (*p->git_rule)
        return has_key(p, &r->key, d) && allow(d, p->git_rule, &r->key);
    SAY(d->cure, "ssh: {sign_commits: true}");
    return deny(d, "the policy does not allow commits to be signed");
}

static bool decide(const struct ssh_policy *p, struct ssh_session *s, const struct ssh_request *r,
                   ssh_verifier *verify, struct decision *d)
{
    switch (r->kind) {
    case SSH_BIND:
        return decide_bind(p, s, r, verify, d);
    case SSH_SIGN_LOGIN:
        return decide_login(p, s, r, d);
    case SSH_SIGN_FILE:
        return decide_file(p, s, r, d);
    case SSH_LIST:
        if (s->state != SSH_SPOILT)
            return true;
        SAY(d->target, "a request to list the keys");
        return deny(d, "this connection to the agent was forwarded, or has misbehaved");
    case SSH_MALFORMED:
        s->state = SSH_SPOILT; /* it may have been meant as a binding for forwarding */
        break;
    case SSH_OTHER:
        break;
    }
    SAY(d->target, "a request to %s", r->what);
    return deny(d, "inside, the agent only lists keys, and signs log-ins and commits");
}

bool ssh_decide(const struct ssh_policy *p, struct ssh_session *s, const struct ssh_request *r,
                ssh_verifier *verify, struct decision *ret)
{
    *ret = (struct decision){ .kind = "ssh" };
    ret->allow = decide(p, s, r, verify, ret);
    return ret->allow;
}
