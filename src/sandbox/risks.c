#include "sandbox/risks.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/path.h"
#include "policy/address_class.h"
#include "policy/desktop.h"
#include "policy/mask.h"
#include "policy/mcp/server.h"
#include "policy/secret.h"
#include "policy/sensitive.h"
#include "policy/shipped.h"
#include "policy/suffixes.h"
#include "sandbox/personal.h"

enum { VAST_RANGE_BITS = 8, TOKEN_CHARS_MIN = 16 };

/* Whoever can talk to one of these can run programs outside, or use the user's keys. */
static const char control_names[] =
    "docker.sock podman.sock containerd.sock crio.sock cri-dockerd.sock buildkitd.sock libvirt-sock "
    "virtqemud-sock snapd.socket system_bus_socket S.gpg-agent S.gpg-agent.ssh .X11-unix";
static const char control_places[] =
    "/run/docker.sock /run/docker /run/podman /run/containerd /run/crio /run/buildkit /run/libvirt /run/k3s "
    "/run/dbus /run/systemd/private /var/lib/lxd /var/snap/lxd /var/lib/incus /tmp/.X11-unix ~/.docker/run "
    "~/.docker/desktop ~/.colima ~/.lima %/docker.sock %/podman %/bus %/systemd %/gnupg %/keyring %/libvirt "
    "%/ssh-agent.socket %/openssh_agent /run/WSL";
static const char control_ports[] = "22 2375 2376 5900 6000 6443 9222 9229 10250";

/* The host runs or obeys what it finds in these. */
static const char startup_places[] =
    "~/.config/autostart ~/.config/systemd ~/.config/environment.d ~/.config/git ~/.gitconfig "
    "~/.local/share/applications ~/.local/share/systemd ~/.local/share/dbus-1 /etc /usr/lib /var/spool/cron";
static const char credential_places[] = "~/.config/gh ~/.config/gcloud ~/.local/share/keyrings";
static const char usual_secrets[] =
    "AWS_SECRET_ACCESS_KEY AZURE_CLIENT_SECRET GITHUB_TOKEN GH_TOKEN GITLAB_TOKEN NPM_TOKEN NODE_AUTH_TOKEN "
    "CARGO_REGISTRY_TOKEN ANTHROPIC_API_KEY OPENAI_API_KEY GOOGLE_API_KEY GEMINI_API_KEY HF_TOKEN "
    "VAULT_TOKEN "
    "PGPASSWORD";

struct survey {
    struct arena *arena;
    const struct places *places;
    const char *workspace, *search_path;
    const char *suffixes;
    bool sought_suffixes;
    struct risks *found;
    bool failed;
};

PRINTF(3, 4) static void warn(struct survey *s, const struct entry *e, const char *fmt, ...)
{
    AUTO_BUF text = BUF_INIT(16 * MIB);
    struct risk *risk = LIST_PUSH(s->arena, s->found);
    va_list ap;

    va_start(ap, fmt);
    buf_vprintf(&text, fmt, ap);
    va_end(ap);
    if (risk)
        *risk = (struct risk){ e->origin, arena_copy(s->arena, buf_slice(&text)) };
    s->failed |= !risk || !risk->text || text.failure;
}

/* Canonical, as far as it exists. */
static const char *locate(struct survey *s, const char *text)
{
    struct resolved r;
    struct error err;

    if (path_resolve(s->arena, path_expand(s->arena, text, s->workspace, s->places->home), &r, &err) == 0)
        return r.path;
    s->failed = true;
    return "/";
}

/* The first of the places that lies in `path`, or else NULL. "%" stands for the user's runtime directory. */
static const char *find_place(struct survey *s, const char *path, const char *places, char separator,
                              bool or_holds)
{
    struct slice rest = slice_of(places), word;

    while (slice_next_field(&rest, (uint8_t)separator, &word)) {
        const char *place = slice_skip(&word, "%")
                                ? arena_printf(s->arena, "/run/user/%u%.*s", getuid(), SLICE_ARGS(word))
                                : arena_copy(s->arena, word);
        const char *real = locate(s, place);
        if (place && strchr("/~", *place) && *place &&
            (path_within(real, path) || (or_holds && path_within(path, real))))
            return place;
    }
    return NULL;
}

/* Returns whether it has warned. */
static bool warn_of_reading(struct survey *s, const struct entry *e)
{
    const char *path = locate(s, e->text), *home = s->places->real_home, *place;
    const char *own = path + (path_within(path, s->workspace) ? strlen(s->workspace)
                              : path_within(path, home)       ? strlen(home)
                                                              : 0);

    if (path_within(home, path))
        warn(s, e, "%s holds your whole home, with its keys. Name the directories that are needed", e->text);
    else if (path_is_credential(own) && !text_ends(path, ".pub") && !text_is(path_name(path), "known_hosts"))
        warn(s, e,
             "%s looks like a place for credentials. Give placeholders in their stead, with secrets, "
             "files.mask or "
             "ssh.keys",
             e->text);
    else if ((place = find_place(s, path, credential_places, ' ', true)))
        warn(s, e, "%s gives away the credentials in %s. Name what is needed, or use files.mask", e->text,
             place);
    else if ((place = find_place(s, path, control_places, ' ', false)))
        warn(s, e,
             "%s holds %s, which controls the host, and older kernels grant a directory's sockets with it. "
             "Name "
             "what is needed",
             e->text, place);
    else
        return false;
    return true;
}

static void judge_sockets(struct survey *s, const struct entry *e)
{
    const char *path = locate(s, e->text), *agent = getenv("SSH_AUTH_SOCK");
    const char *place =
        text_among(path_name(path), control_names) ? e->text : find_place(s, path, control_places, ' ', true);

    if (place)
        warn(s, e,
             "%s is a socket, or holds one, that controls the host: whoever reaches %s can act as you "
             "outside. "
             "Remove it. For containers, use host_ports, or vm: {docker: true}",
             e->text, place);
    else if ((agent && find_place(s, path, agent, '\n', false)) || text_starts(path, "/tmp/ssh-"))
        warn(s, e, "%s gives away your SSH agent, for any host. Remove it, and use ssh.keys and ssh.hosts",
             e->text);
    else if (text_starts(path, "/tmp/tmux-"))
        warn(s, e, "%s lets the command type into your terminals. Remove it", e->text);
    else
        warn_of_reading(s, e); /* a directory's files come with its sockets */
}

static void judge_read(struct survey *s, const struct entry *e)
{
    warn_of_reading(s, e);
}

static void judge_write(struct survey *s, const struct entry *e)
{
    const char *path = locate(s, e->text), *place;

    if (warn_of_reading(s, e))
        return;
    if ((place = find_place(s, path, s->search_path, ':', true)))
        warn(s, e,
             "%s lets the command plant a program in %s, which is on your PATH. Grant it under read, or name "
             "another directory",
             e->text, place);
    else if ((place = find_place(s, path, startup_places, ' ', true)))
        warn(s, e,
             "%s lets the command change %s, which the host obeys unasked. Grant it under read, or name less",
             e->text, place);
}

static void judge_reveal(struct survey *s, const struct entry *e)
{
    if (path_within(s->workspace, locate(s, e->text)))
        warn(s, e, "%s reveals every secret in the workspace. Name the files", e->text);
}

static void judge_pass(struct survey *s, const struct entry *e)
{
    struct slice rest = slice_of(usual_secrets), word;
    char name[32];

    if (sensitive_name(e->text)) {
        warn(s, e, "%s looks like a secret, and is passed in as it is. Bind it to its hosts under secrets",
             e->text);
        return;
    }
    while (slice_next_field(&rest, ' ', &word) && slice_to_text(word, name, sizeof name)) {
        if (fnmatch(e->text, name, 0) == 0) {
            warn(s, e, "%s would pass secrets such as %s. Name the variables that are needed", e->text, name);
            return;
        }
    }
}

static void judge_set(struct survey *s, const struct entry *e)
{
    if (sensitive_name(e->text) && strlen(e->value) >= TOKEN_CHARS_MIN && !strchr("/~", *e->value))
        warn(s, e, "%s looks like a secret that is written into the policy. Move it to: paddock secret set",
             e->text);
}

/* `gain` is what the owner of such a host would get. */
static void judge_host(struct survey *s, const struct entry *e, const struct net_rule *r, const char *gain)
{
    struct error err;

    if (r->kind == NET_RULE_ANY || (r->kind == NET_RULE_RANGE && r->range.bits <= VAST_RANGE_BITS &&
                                    address_class_of_range(&r->range) <= ADDRESS_PUBLIC))
        warn(s, e, "%s matches strangers' servers, which %s. Name the hosts", r->text, gain);
    if (r->kind != NET_RULE_SUBDOMAINS)
        return;
    if (!s->sought_suffixes)
        s->failed |= suffixes_read(s->arena, &s->suffixes, &err) < 0;
    s->sought_suffixes = true;

    struct slice suffix = suffixes_within(s->suffixes ? s->suffixes : "", r->name);
    if (suffix.len > 0)
        warn(s, e,
             "%s: anyone can get a name under the public suffix %.*s, and such hosts %s. Name the hosts",
             r->text, SLICE_ARGS(suffix), gain);
    else if (!s->suffixes)
        warn(s, e,
             "%s cannot be checked, since the public suffix list is absent. Install the package publicsuffix",
             r->text);
}

static void judge_allow(struct survey *s, const struct entry *e)
{
    const struct net_rule *r = e->rule;

    if (!r->ask)
        judge_host(s, e, r, "can be sent your files");
    if (r->private && r->kind == NET_RULE_ANY)
        warn(s, e, "%s with private: true opens your whole private network. Name the hosts", r->text);
    if (r->audit)
        warn(s, e, "the entry for %s is only audited, and stops nothing. Remove audit: true", r->text);
}

static void judge_deny(struct survey *s, const struct entry *e)
{
    if (e->rule->audit)
        warn(s, e, "the entry for %s is only audited, and stops nothing. Remove audit: true", e->rule->text);
}

static void judge_bound(struct survey *s, const struct entry *e, const struct net_rules *hosts)
{
    for (size_t i = 0; i < hosts->len; i++)
        judge_host(s, e, &hosts->items[i], "would get the real secret");
}

static void judge_mask(struct survey *s, const struct entry *e)
{
    judge_bound(s, e, &((const struct mask *)e->detail)->hosts);
}

static void judge_secret(struct survey *s, const struct entry *e)
{
    const struct secret *secret = e->detail;

    judge_bound(s, e, &secret->hosts);
    for (size_t i = 0; secret->only && i < secret->only->allow.len; i++)
        if (secret->only->allow.items[i].audit)
            warn(s, e, "an entry under `only` is audited, so %s goes with every request. Remove audit: true",
                 e->text);
    if (secret->own_credentials)
        warn(s, e,
             "%s lets the command send your files to a stranger's account on its hosts. Remove "
             "own_credentials",
             e->text);
}

static void judge_host_port(struct survey *s, const struct entry *e)
{
    char port[8];

    text_format(port, sizeof port, "%u", e->number);
    if (text_among(port, control_ports))
        warn(s, e,
             "port %s is usually a login, a container engine, a display or a debugger, and so a way out. "
             "Remove it, "
             "or move the service that you mean",
             port);
}

static void judge_proxy(struct survey *s, const struct entry *e)
{
    const struct node *any_name = node_child(e->node, "any_name");

    if (any_name && ascii_lower(*any_name->text) == 't')
        warn(s, e,
             "with any_name, only the proxy keeps names from leading to private addresses. See that it does, "
             "or remove the key");
}

static void judge_hard_links(struct survey *s, const struct entry *e)
{
    if (e->number == HARD_LINKS_KEEP)
        warn(s, e,
             "with hard_links: keep, a write to a linked dependency reaches your other projects. Use copy");
}

static void judge_push(struct survey *s, const struct entry *e)
{
    if (e->number)
        warn(s, e,
             "the command can push to default branches unreviewed. Remove push_default_branch, and give "
             "--push-default-branch to the runs that need it");
}

static void judge_policy(struct survey *s, const struct policy *p);

static void judge_server(struct survey *s, const struct entry *e)
{
    judge_policy(s, &((const struct mcp_server *)e->detail)->own);
}

static void (*const judges[KEYS])(struct survey *s, const struct entry *e) = {
    [KEY_READ] = judge_read,
    [KEY_WRITE] = judge_write,
    [KEY_MASK] = judge_mask,
    [KEY_REVEAL] = judge_reveal,
    [KEY_SOCKETS] = judge_sockets,
    [KEY_HARD_LINKS] = judge_hard_links,
    [KEY_PASS] = judge_pass,
    [KEY_SET] = judge_set,
    [KEY_ALLOW] = judge_allow,
    [KEY_DENY] = judge_deny,
    [KEY_HOST_PORTS] = judge_host_port,
    [KEY_PROXY] = judge_proxy,
    [KEY_SECRETS] = judge_secret,
    [KEY_MCP] = judge_server,
    [KEY_PUSH_DEFAULT] = judge_push,
};

static void judge_open(struct survey *s, const struct policy *p, const struct entry *e)
{
    if (e->number == NET_OPEN &&
        p->keys[KEY_SECRETS].len + p->keys[KEY_REVEAL].len + p->keys[KEY_MASK].len > 0)
        warn(s, e,
             "under the preset open, what the command reads with your secrets can be sent to any host. Use "
             "balanced, and list the hosts");
}

static void judge_policy(struct survey *s, const struct policy *p)
{
    for (enum key key = 0; key < KEYS; key++) {
        for (size_t i = 0; i < p->keys[key].len; i++) {
            const struct entry *e = &p->keys[key].items[i];
            if (!e->origin.file || shipped_as_file(e->origin.file) ||
                (policy_keys[key].shape == SHAPE_SINGLE && e != policy_choice(p, key)))
                continue;
            if (judges[key])
                judges[key](s, e);
            if (key == KEY_PRESET)
                judge_open(s, p, e);
            if (desktop_risk(key, e))
                warn(s, e, "%s. Remove desktop.%s", desktop_risk(key, e), policy_keys[key].name);
        }
    }
}

int risks_find(const struct policy *p, const struct places *places, const char *workspace,
               const char *search_path, struct risks *ret, struct error *err)
{
    struct survey s = { p->arena, places, workspace, search_path ? search_path : "", .found = ret };

    *ret = (struct risks){ 0 };
    judge_policy(&s, p);
    return s.failed ? error_nomem(err) : 0;
}
