/* The policy's `ssh` section: reads the keys and known_hosts that it refers to, and sets ssh up inside.
 *
 * Whoever could write those files could choose the keys and hosts, so none may be within a workload's reach.
 */
#include "sandbox/draft.h"

#include <stdlib.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/text.h"
#include "proto/known_hosts.h"

static const char *const known_hosts_files[] = { "~/.ssh/known_hosts", "~/.ssh/known_hosts2",
                                                 "/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2" };

/* As a global file, it also keeps ssh from learning further host keys, which the gateway would not know. */
static const char client_config[] =
    "GlobalKnownHostsFile " INSIDE_DIR "/known_hosts /etc/ssh/ssh_known_hosts\n";

static const char *expand(const struct draft *d, const char *path)
{
    return path_expand(d->arena, path, "/", d->request->places->home);
}

/* ~/.ssh is guarded under every grant. -ENOENT: it is not there. */
static int read_trusted(struct draft *d, const char *path, struct buf *out, struct error *err)
{
    struct resolved r, own;

    if (path_resolve(d->arena, path, &r, err) < 0 ||
        path_resolve(d->arena, expand(d, "~/.ssh"), &own, err) < 0)
        return err->code;
    if (r.missing)
        return error_set(err, -ENOENT, "cannot read %s: %s", path, strerror(r.missing));
    if (draft_tainted_link(d, &r) || (draft_is_tainted(d, r.path) && !path_within(r.path, own.path)))
        return error_set(err, -EPERM,
                         "%s is where a sandboxed command could have changed it. Keep it in ~/.ssh", path);
    return file_read(AT_FDCWD, r.path, out, err);
}

/* Like ssh, takes a private key's path to mean the public key beside it. The private one is never opened. */
int draft_public_key(struct draft *d, const char *path, const char **ret, struct error *err)
{
    const char *file = text_ends(path, ".pub") ? expand(d, path) : arena_printf(d->arena, "%s.pub", path);
    AUTO_BUF text = BUF_INIT(SSH_KEY_FILE_MAX);
    AUTO_BUF blob = BUF_INIT(SSH_KEY_BYTES_MAX);
    struct ssh_key key;

    file = expand(d, file);
    if (!file)
        return error_nomem(err);
    if (read_trusted(d, file, &text, err) < 0)
        return err->code;
    if (!ssh_key_parse_line(buf_slice(&text), &blob, &key))
        return error_set(err, -EINVAL, "%s is not an OpenSSH public key", file);
    *ret = arena_copy(d->arena, slice_of(key.fingerprint));
    return *ret ? draft_offer_fixed(d, file, "a public key for SSH", err) : error_nomem(err);
}

static int add_key(struct draft *d, const struct entry *e, struct error *err)
{
    const char *fingerprint = e->text;

    if (!ssh_is_fingerprint(e->text) && draft_public_key(d, e->text, &fingerprint, err) < 0 &&
        error_advise(err, "A key can also be named by the fingerprint that `ssh-add -l` prints") < 0)
        return policy_blame(e, err);
    return strings_add(d->arena, &d->plan.ssh.keys, fingerprint, err);
}

static const char *describe(struct draft *d, const char *key, const struct entry *e)
{
    char origin[ORIGIN_TEXT_MAX];

    return arena_printf(d->arena, "ssh.%s: %s (%s)", key, e->text, origin_text(e->origin, origin));
}

struct search {
    struct draft *draft;
    struct buf known; /* all the user's files */
    struct buf shown; /* the lines for inside */
    bool authority;   /* the last host had a @cert-authority line */
};

static bool is_revoked(const struct search *s, const char *name, const char *fingerprint)
{
    AUTO_BUF blob = BUF_INIT(SSH_KEY_BYTES_MAX);
    struct known_host line;
    struct ssh_key key;

    for (struct slice rest = buf_slice(&s->known); known_hosts_next(&rest, name, &line);)
        if (line.kind == KNOWN_REVOKED && ssh_key_parse_line(line.key, &blob, &key) &&
            text_is(key.fingerprint, fingerprint))
            return true;
    return false;
}

/* Adds `host` once for each key that is filed under `name`. Inside, they are filed under `shown_as`. */
static int add_host_keys(struct search *s, struct ssh_host host, const char *name, const char *shown_as,
                         struct error *err)
{
    struct draft *d = s->draft;
    AUTO_BUF blob = BUF_INIT(SSH_KEY_BYTES_MAX);
    struct known_host line;
    struct ssh_key key;

    for (struct slice rest = buf_slice(&s->known); known_hosts_next(&rest, name, &line);) {
        s->authority |= line.kind == KNOWN_AUTHORITY;
        if (line.kind != KNOWN_KEY || !ssh_key_parse_line(line.key, &blob, &key) ||
            is_revoked(s, name, key.fingerprint) || is_revoked(s, shown_as, key.fingerprint))
            continue;
        host.fingerprint = arena_copy(d->arena, slice_of(key.fingerprint));
        struct ssh_host *slot = host.fingerprint ? LIST_PUSH(d->arena, &d->plan.ssh.hosts) : NULL;
        if (!slot)
            return error_nomem(err);
        *slot = host;
        buf_printf(&s->shown, "%s %s ", shown_as, key.type);
        base64_encode(&s->shown, buf_slice(&blob), 0);
        buf_add_text(&s->shown, "\n");
    }
    return 0;
}

/* Returns how many keys it has. Like ssh, falls back to those that are filed without the port. */
static int add_host(struct search *s, const struct net_rule *place, const char *user, const char *rule,
                    struct error *err)
{
    struct draft *d = s->draft;
    struct ssh_host host = { place->text, user, .rule = rule };
    size_t before = d->plan.ssh.hosts.len;
    char address[ADDR_TEXT_MAX];
    const char *bare = place->kind == NET_RULE_NAME ? place->name : addr_text(&place->range.base, address);
    const char *name =
        place->first_port == 22 ? bare : arena_printf(d->arena, "[%s]:%u", bare, place->first_port);

    s->authority = false;
    if (!name || !rule)
        return error_nomem(err);
    if (add_host_keys(s, host, name, name, err) < 0 ||
        (d->plan.ssh.hosts.len == before && name != bare && add_host_keys(s, host, bare, name, err) < 0))
        return err->code;
    return (int)(d->plan.ssh.hosts.len - before);
}

static int add_named_host(struct search *s, const struct entry *e, struct error *err)
{
    int keys = add_host(s, e->rule, e->value, describe(s->draft, "hosts", e), err);

    if (keys == 0)
        keys =
            error_set(err, -ENOENT, "~/.ssh/known_hosts has no key for %s%s", e->rule->text,
                      s->authority ? ", and @cert-authority is not supported. Add the host's own key, which "
                                     "ssh-keyscan prints"
                                   : ". Connect to it once with ssh, outside paddock");
    return keys < 0 ? policy_blame(e, err) : 0;
}

/* The agent is told only a host's key. With these, a refusal can say which host that was. */
static int add_reachable_hosts(struct search *s, struct error *err)
{
    const struct entries *allowed = &s->draft->request->policy->keys[KEY_ALLOW];

    for (size_t i = 0; i < allowed->len; i++) {
        const struct net_rule *rule = allowed->items[i].rule;
        if (rule->kind == NET_RULE_NAME && rule->first_port != 0 && rule->first_port == rule->last_port &&
            add_host(s, rule, "", "", err) < 0)
            return err->code;
    }
    return 0;
}

static int search_hosts(struct search *s, struct error *err)
{
    struct draft *d = s->draft;
    const struct entries *hosts = &d->request->policy->keys[KEY_SSH_HOSTS];

    for (size_t i = 0; i < COUNT(known_hosts_files); i++) {
        if (read_trusted(d, expand(d, known_hosts_files[i]), &s->known, err) < 0 && err->code != -ENOENT)
            return err->code;
        buf_add_text(&s->known, "\n");
    }
    for (size_t i = 0; i < hosts->len; i++)
        if (add_named_host(s, &hosts->items[i], err) < 0)
            return err->code;
    return add_reachable_hosts(s, err) < 0 ? err->code : draft_generate(d, "known_hosts", &s->shown, err);
}

static int add_hosts(struct draft *d, struct error *err)
{
    struct search s = { d, BUF_INIT(64 * MIB), BUF_INIT(64 * MIB) };
    AUTO_BUF config = BUF_INIT(KIB);
    int r = search_hosts(&s, err);

    buf_free(&s.known);
    buf_free(&s.shown);
    buf_add_text(&config, client_config);
    if (r < 0 || draft_generate(d, "ssh_config", &config, err) < 0)
        return err->code;
    return draft_mount(d,
                       (struct mount){ MOUNT_LINK,
                                       path_join(d->arena, d->request->places->real_home, ".ssh/config"),
                                       INSIDE_DIR "/ssh_config", .rule = "" },
                       err);
}

/* Hidden, or a grant that happens to hold it would be a way round the filter. */
static int find_real_agent(struct draft *d, struct error *err)
{
    const char *path = getenv("SSH_AUTH_SOCK");
    struct resolved r;

    if (!path || path[0] != '/')
        return 0;
    if (draft_resolve(d, path, &r, err) < 0)
        return err->code;
    if (r.missing)
        return 0;
    d->plan.real_agent = r.path;
    return draft_cover_later(d, COVER_HIDE, r.path, "your SSH agent, which is reached through a filter", err);
}

static int needs_keys(const struct entry *e, struct error *err)
{
    if (error_set(err, -EINVAL, "\"ssh\" names no key to sign with. Add keys: [~/.ssh/id_ed25519.pub]") < 0)
        return policy_blame(e, err);
    return 0;
}

int draft_ssh(struct draft *d, struct error *err)
{
    const struct policy *p = d->request->policy;
    const struct entries *keys = &p->keys[KEY_SSH_KEYS], *hosts = &p->keys[KEY_SSH_HOSTS];
    const struct entry *commits = policy_choice(p, KEY_SSH_COMMITS);

    /* Inside, root's files belong to nobody, and ssh stops at an included file that does. */
    if (draft_cover_later(d, COVER_HIDE, "/etc/ssh/ssh_config.d", "ssh would refuse its owner", err) < 0)
        return err->code;
    if (keys->len == 0)
        return hosts->len > 0    ? needs_keys(hosts->items, err)
               : commits->number ? needs_keys(commits, err)
                                 : 0;
    for (size_t i = 0; i < keys->len; i++)
        if (add_key(d, &keys->items[i], err) < 0)
            return err->code;
    d->plan.agent = true;
    d->plan.ssh.git_rule = commits->number ? describe(d, "sign_commits", commits) : "";
    if (!d->plan.ssh.git_rule)
        return error_nomem(err);
    if ((d->request->net->preset != NET_NONE && add_hosts(d, err) < 0) || find_real_agent(d, err) < 0)
        return err->code;
    return draft_setenv(d, "SSH_AUTH_SOCK", INSIDE_AGENT, err);
}
