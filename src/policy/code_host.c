#include "policy/code_host.h"

#include "base/text.h"
#include "policy/secret.h"
#include "proto/git.h"

struct filling {
    struct arena *arena;
    const struct repository_name *repository;
    const char *branch;
    bool has_branch; /* a blank for it has been met */
};

static bool is_plain(struct slice word)
{
    for (size_t i = 0; i < word.len; i++)
        if (!ascii_is_alnum((char)word.ptr[i]) && !slice_has(slice_of("._-"), word.ptr[i]))
            return false;
    return word.len > 0 && word.len <= 253 && !slice_is(word, ".") && !slice_is(word, "..");
}

int code_host_check(struct arena *a, struct entry *e, struct error *err)
{
    static const char *const words[] = { "host", "secret", "user" };

    (void)a;
    if (!e->node)
        return error_set(err, -EINVAL, "write {host: NAME, secret: NAME, user: NAME, allow: [...]}");
    if (syntax_expect(e->node, "git.hosts", syntax_code_host, err) < 0)
        return err->code;
    for (size_t i = 0; i < COUNT(words); i++) {
        const struct node *n = node_child(e->node, words[i]);
        if (!n || n->kind != NODE_TEXT || !is_plain(slice_of(n->text)))
            return node_fault(n ? n : e->node, err, "git.hosts: write \"%s: NAME\"", words[i]);
    }
    e->text = node_child(e->node, "host")->text;
    return 0;
}

int repository_name_parse(struct arena *a, const char *text, struct repository_name *ret, struct error *err)
{
    struct slice rest = slice_of(text), host = { 0 }, owner = { 0 }, part;
    bool is_url =
        slice_skip(&rest, "https://") || slice_skip(&rest, "ssh://") || slice_skip(&rest, "git+ssh://");
    bool ok = slice_cut(&rest, !is_url && slice_has(rest, ':') ? ':' : '/', &host);

    while (slice_cut(&host, '@', &part))
        continue;
    if (slice_cut(&host, ':', &part))
        host = part;
    rest = git_repository_name(rest);
    if (!ok || !slice_cut(&rest, '/', &owner) || !is_plain(host) || !is_plain(owner) || !is_plain(rest))
        return error_set(err, -EINVAL, "write a repository as HOST/OWNER/NAME, such as github.com/acme/app");
    *ret = (struct repository_name){ arena_copy(a, host), arena_copy(a, owner), arena_copy(a, rest) };
    return ret->host && ret->owner && ret->name ? 0 : error_nomem(err);
}

int code_host_check_repository(struct arena *a, struct entry *e, struct error *err)
{
    struct repository_name r;

    if (repository_name_parse(a, e->text, &r, err) < 0)
        return err->code;
    e->text = arena_printf(a, "%s/%s/%s", r.host, r.owner, r.name);
    return e->text ? 0 : error_nomem(err);
}

static const char *fill_text(struct filling *f, const char *text)
{
    AUTO_BUF out = BUF_INIT(MIB);
    struct slice rest = slice_of(text), byte;

    for (;;) {
        if (slice_skip(&rest, "{owner}")) {
            buf_add_text(&out, f->repository->owner);
        } else if (slice_skip(&rest, "{name}")) {
            buf_add_text(&out, f->repository->name);
        } else if (f->branch && slice_skip(&rest, "{branch}")) {
            buf_printf(&out, "refs/heads/%s", f->branch);
            f->has_branch = true;
        } else if (slice_take(&rest, 1, &byte)) {
            buf_add(&out, byte);
        } else {
            return out.failure ? NULL : arena_copy(f->arena, buf_slice(&out));
        }
    }
}

/* A deep copy, which keeps the lines of the original. Without a repository, nothing is filled in. */
static int fill(struct filling *f, const struct node *n, struct node *ret, struct error *err)
{
    *ret = (struct node){ n->kind, n->file, n->line, n->key, n->text };
    if (n->kind == NODE_TEXT && f->repository && !(ret->text = fill_text(f, n->text)))
        return error_nomem(err);
    for (size_t i = 0; i < n->children.len; i++) {
        struct node *child = LIST_PUSH(f->arena, &ret->children);
        if (!child)
            return error_nomem(err);
        if (fill(f, &n->children.items[i], child, err) < 0)
            return err->code;
    }
    return 0;
}

static int add_rule(struct policy *p, enum key key, struct origin origin, struct filling *f,
                    const struct node *blank, struct error *err)
{
    struct node *rule = arena_alloc(p->arena, sizeof *rule);

    if (!rule)
        return error_nomem(err);
    if (blank->kind != NODE_MAP)
        return node_fault(blank, err, "git.hosts: write each rule as {host: NAME, ...}");
    origin.line = blank->line;
    if (fill(f, blank, rule, err) < 0 ||
        policy_add(p, key, (struct entry){ "", .node = rule, .origin = origin }, err) < 0)
        return err->code;

    struct net_rule *added = p->keys[key].items[p->keys[key].len - 1].rule;
    added->guards_default_branch = key == KEY_DENY;
    if (key == KEY_DENY && policy_choice(p, KEY_PUSH_DEFAULT)->origin.layer == LAYER_MANAGED)
        added->origin = policy_choice(p, KEY_PUSH_DEFAULT)->origin;
    return 0;
}

static int extend_only(struct policy *p, const struct node *host, struct filling *f, struct error *err)
{
    const struct node *name = node_child(host, "secret"), *blanks;
    struct entry *e = policy_secret_named(p, name->text);
    struct node *entry = arena_alloc(p->arena, sizeof *entry);

    if (!entry)
        return error_nomem(err);
    if (!e || !node_child(e->node, "only") || node_child(e->node, "only")->kind != NODE_LIST)
        return node_fault(name, err, "there is no secret %s with a list under `only`. Write one", name->text);
    if (fill(&(struct filling){ p->arena }, e->node, entry, err) < 0)
        return err->code;

    struct node *only = &entry->children.items[node_child(entry, "only") - entry->children.items];
    for (size_t i = 0, len = node_items(node_child(host, "only"), &blanks); i < len; i++) {
        struct node *rule = LIST_PUSH(p->arena, &only->children);
        if (!rule)
            return error_nomem(err);
        if (fill(f, &blanks[i], rule, err) < 0)
            return err->code;
    }
    e->node = entry;
    return secret_check(p->arena, e, err);
}

int code_host_grant(struct policy *p, const struct entry *host, const struct repository_name *r,
                    const struct strings *default_branches, struct error *err)
{
    enum key verdict = policy_choice(p, KEY_PUSH_DEFAULT)->number ? KEY_ALLOW : KEY_DENY;
    struct filling f = { p->arena, r };
    const struct node *blanks;

    for (size_t i = 0, len = node_items(node_child(host->node, "allow"), &blanks); i < len; i++)
        if (add_rule(p, KEY_ALLOW, host->origin, &f, &blanks[i], err) < 0)
            return err->code;
    if (extend_only(p, host->node, &f, err) < 0)
        return err->code;
    for (size_t i = 0, len = node_items(node_child(host->node, "default_branch"), &blanks); i < len; i++) {
        f.has_branch = true;
        for (size_t k = 0; f.has_branch && k < default_branches->len; k++) {
            f = (struct filling){ p->arena, r, default_branches->items[k] };
            if (add_rule(p, verdict, host->origin, &f, &blanks[i], err) < 0)
                return err->code;
        }
    }
    return 0;
}

/* These come before the user's own, since of two rewrites that are equally long git takes the first. The
 * empty rewrite of HTTPS to itself so overrules a user's rewrite to SSH. */
void code_host_git_settings(const struct policy *p, struct buf *out)
{
    static const char *const spellings[][2] = {
        { "https://", "/" },      { "git@", ":" },           { "ssh://git@", "/" },
        { "ssh://git@", ":22/" }, { "git+ssh://git@", "/" },
    };

    for (size_t i = 0; i < p->keys[KEY_GIT_HOSTS].len; i++) {
        const struct entry *e = &p->keys[KEY_GIT_HOSTS].items[i];
        const struct entry *secret = policy_secret_named(p, node_child(e->node, "secret")->text);

        buf_printf(out, "[url \"https://%s/\"]\n", e->text);
        for (size_t k = 0; k < COUNT(spellings); k++)
            buf_printf(out, "insteadOf = %s%s%s\npushInsteadOf = %s%s%s\n", spellings[k][0], e->text,
                       spellings[k][1], spellings[k][0], e->text, spellings[k][1]);
        if (secret)
            buf_printf(out,
                       "[credential \"https://%s\"]\n"
                       "helper = \"!f() { echo username=%s; echo password=$%s; }; f\"\n",
                       e->text, node_child(e->node, "user")->text,
                       ((const struct secret *)secret->detail)->variable);
    }
}
