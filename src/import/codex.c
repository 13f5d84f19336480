/* Codex's config.toml: `sandbox_mode`, or else the permission profile that `default_permissions` names. */
#include "import/translation.h"

#include <fnmatch.h>

enum { EXTENDS_MAX = 16 };

/* The narrower rule wins, of whichever kind. */
enum { RULE_FLAGS = PATH_GLOB | PATH_REOPENS | PATH_READ_ONLY };

/* Lays `over` on `base`, table by table. A value under a table stays beside it, as it may be a denial. */
static struct node merge(struct translation *t, const struct node *base, const struct node *over)
{
    struct node merged = *over;

    if (!base || base->kind != NODE_MAP || over->kind != NODE_MAP)
        return merged;
    merged.children.items = NULL;
    merged.children.len = 0;
    for (size_t i = 0; i < over->children.len + base->children.len; i++) {
        bool is_over = i < over->children.len;
        const struct node *n =
            is_over ? &over->children.items[i] : &base->children.items[i - over->children.len];
        const struct node *twin = node_child(is_over ? base : over, n->key);

        if (!is_over && twin && twin->kind != NODE_MAP && n->kind == NODE_MAP)
            give_up(t, twin, "it is not clear what is left of the table on line %u. Write a table here too",
                    n->line);
        if (!is_over && twin && (twin->kind == NODE_MAP) == (n->kind == NODE_MAP))
            continue;

        struct node child = is_over ? merge(t, twin, n) : *n, *slot = LIST_PUSH(t->arena, &merged.children);
        if (slot)
            *slot = child;
        else
            out_of_memory(t);
    }
    return merged;
}

/* Codex keeps these read-only in every root that may be written. */
static void add_writable_root(struct translation *t, const struct node *from, const char *root)
{
    static const char *const kept[] = { ".git", ".codex", ".agents" };

    files_add(t, from, ACCESS_WRITE, root, PATH_REOPENS);
    for (size_t i = 0; i < COUNT(kept) && *root && strchr("./~", *root); i++)
        files_add(t, NULL, ACCESS_NO_WRITE, make_text(t, "%s/%s", root, kept[i]), 0);
}

static void add_unconfined(struct translation *t, const struct node *from)
{
    remark(t, from, LOSS_NARROWED,
           "there is always a sandbox. This one writes the workspace, and reaches public hosts");
    t->reads_all = true;
    files_add(t, NULL, ACCESS_WRITE, ".", 0);
}

static void read_domains(struct translation *t, const struct node *network, unsigned flags)
{
    const struct node *domains = get_map(t, network, "domains"),
                      *sockets = get_map(t, network, "unix_sockets");

    EACH_PAIR (n, domains) {
        bool allows = text_is(get_choice(t, domains, n->key, "deny allow"), "allow");
        const char *colon = strrchr(n->key, ':');
        bool has_port = colon && colon > n->key && (colon == strchr(n->key, ':') || colon[-1] == ']');

        /* Codex ignores a port, so a denial is of them all. */
        hosts_add(t, n, allows ? KEY_ALLOW : KEY_DENY,
                  has_port ? make_text(t, "%.*s", (int)(colon - n->key), n->key) : n->key, flags);
    }
    EACH_PAIR (n, sockets) {
        if (text_is(get_choice(t, sockets, n->key, "deny allow none"), "allow"))
            files_add_socket(t, n, n->key);
        else
            files_add(t, n, ACCESS_NO_READ, n->key, 0);
    }
    if (get_node(network, "mitm"))
        hosts_close(t, get_node(network, "mitm"),
                    "its hooks limit and rewrite requests in ways that cannot be kept");
}

/* `own` is the profile's table. The lists hold only while features.network_proxy is on. */
static void read_network(struct translation *t, const struct node *root, const struct node *own, bool enabled)
{
    static const struct lost_keys lost[] = {
        { "allow_local_binding", LOSS_NARROWED,
          "name local ports in network.publish and network.host_ports" },
        { "dangerously_allow_all_unix_sockets", LOSS_DROPPED, "name the sockets in files.sockets" },
        { "allow_upstream_proxy proxy_url socks_url enable_socks5 enable_socks5_udp "
          "dangerously_allow_non_loopback_proxy",
          LOSS_DROPPED, "it tunes Codex's proxy" },
        { 0 },
    };
    const struct node *features = get_map(t, root, "features"), *proxy = get_node(features, "network_proxy");
    const struct node *tables[] = { own, proxy && proxy->kind == NODE_MAP ? proxy : NULL };
    bool has_proxy =
        tables[1] ? get_flag(t, proxy, "enabled", true) : get_flag(t, features, "network_proxy", false);
    bool has_rules = false, is_understood = true;
    unsigned flags = 0;

    for (size_t i = 0; i < COUNT(tables); i++) {
        is_understood &= account_for(t, tables[i], "enabled mode domains unix_sockets mitm", lost);
        if (text_is(get_choice(t, tables[i], "mode", "full limited"), "limited"))
            flags = HOST_READ_ONLY;
        has_rules |= flags || get_node(tables[i], "domains") || get_node(tables[i], "mitm");
    }
    if (!enabled) {
        if (has_rules)
            remark(t, own ? own : proxy, REMARK_NOTE,
                   "the network is not enabled, so its rules allow nothing");
        return;
    }
    if (!is_understood)
        hosts_close(t, own ? own : proxy, "an unknown key may be what limits the network");
    else if (!has_proxy && !has_rules)
        hosts_open(t);
    else if (!has_proxy)
        remark(t, own ? own : proxy, LOSS_NARROWED,
               "without features.network_proxy, Codex allows every host. Here the rules hold");
    for (size_t i = 0; i < COUNT(tables); i++)
        read_domains(t, tables[i], flags);
}

static void read_mode(struct translation *t, const struct node *root)
{
    const char *mode = get_choice(t, root, "sandbox_mode", "read-only workspace-write danger-full-access");
    const struct node *options = get_map(t, root, "sandbox_workspace_write");
    bool enabled = text_is(mode, "danger-full-access");

    /* The host's temporary directories are out of reach either way. */
    account_for(t, options, "writable_roots network_access exclude_tmpdir_env_var exclude_slash_tmp", NULL);
    t->reads_all = true;
    if (enabled) {
        add_unconfined(t, get_node(root, "sandbox_mode"));
    } else if (text_is(mode, "workspace-write")) {
        add_writable_root(t, NULL, ".");
        enabled = get_flag(t, options, "network_access", false);
        EACH_ITEM (n, get_node(options, "writable_roots")) {
            if (*text_of(t, n) && strchr("/~", *n->text))
                add_writable_root(t, n, n->text);
            else
                remark(t, n, LOSS_DROPPED, "it is not an absolute path");
        }
    } else if (options) {
        remark(t, options, LOSS_DROPPED, "it needs sandbox_mode = \"workspace-write\"");
    }
    if (!get_node(root, "sandbox_mode"))
        remark(t, NULL, LOSS_NARROWED,
               "no mode or profile is chosen, so this is read-only, as for an untrusted project");
    read_network(t, root, NULL, enabled);
}

static void add_rule(struct translation *t, const struct node *table, const struct node *n, const char *path)
{
    const char *word = n->kind == NODE_TEXT ? n->text : "";
    enum access access = text_is(word, "read")    ? ACCESS_READ
                         : text_is(word, "write") ? ACCESS_WRITE
                                                  : ACCESS_NONE;

    if (!text_among(word, "read write deny none"))
        give_up(t, n, "write \"read\", \"write\" or \"deny\"");
    else if (strchr("/~.", *path) && access == ACCESS_WRITE && (!table || text_is(n->key, ".")))
        add_writable_root(t, n, path);
    else if (strchr("/~.", *path) || (*path != ':' && access == ACCESS_NONE))
        files_add(t, n, access, path, RULE_FLAGS);
    else if (text_among(path, ":minimal :tmpdir :slash_tmp") && access != ACCESS_NONE)
        return; /* the sandbox has those */
    else if (access != ACCESS_NONE)
        remark(t, n, LOSS_DROPPED, "it is not clear which path this means");
    else if (text_starts(path, ":slash_tmp"))
        files_add(t, n, access, make_text(t, "/tmp%s", path + strlen(":slash_tmp")), RULE_FLAGS);
    else if (!text_is(path, ":tmpdir"))
        give_up(t, n, "it is not clear which path this denies. Write it in full");
}

/* The value is an access, or a table of them for the paths beneath. */
static void add_rules(struct translation *t, const struct node *n, const char *base)
{
    if (n->kind != NODE_MAP)
        add_rule(t, NULL, n, base);
    EACH_PAIR (inner, n)
        add_rule(t, n, inner, text_is(inner->key, ".") ? base : make_text(t, "%s/%s", base, inner->key));
}

/* Merges a profile with those that it extends. *ret_built_in is the built-in one beneath them, or "". */
static struct node find_profile(struct translation *t, const struct node *root, const char **ret_built_in)
{
    const struct node *name = get_node(root, "default_permissions");
    struct node merged = { NODE_MAP };

    for (unsigned depth = 0; name && *text_of(t, name) != ':'; depth++) {
        const struct node *profile = get_map(t, get_map(t, root, "permissions"), text_of(t, name));

        if (!profile || depth == EXTENDS_MAX) {
            give_up(t, name, "the profile \"%.80s\" %s", text_of(t, name),
                    profile ? "extends itself" : "is not in this file");
            break;
        }
        merged = merge(t, profile, &merged);
        name = get_node(profile, "extends");
    }
    *ret_built_in = name ? text_of(t, name) : "";
    if (name && !text_among(*ret_built_in, ":read-only :workspace") &&
        (name != get_node(root, "default_permissions") || !text_is(*ret_built_in, ":danger-full-access")))
        give_up(t, name, "\"%.80s\" cannot be used here", *ret_built_in);
    return merged;
}

static void read_profile(struct translation *t, const struct node *root)
{
    const char *built_in;
    struct node profile = find_profile(t, root, &built_in);
    const struct node *network = get_map(t, &profile, "network"),
                      *listed = get_map(t, &profile, "workspace_roots");
    bool is_unconfined = text_is(built_in, ":danger-full-access");
    struct strings roots = { 0 };

    account_for(t, &profile, "description extends workspace_roots filesystem network", NULL);
    add_text(t, &roots, ".");
    EACH_PAIR (n, listed)
        if (get_flag(t, listed, n->key, false))
            add_text(t, &roots, n->key);
    t->reads_all = *built_in;
    if (is_unconfined)
        add_unconfined(t, get_node(root, "default_permissions"));
    for (size_t i = 0; i < roots.len && *built_in; i++) {
        if (text_is(built_in, ":workspace"))
            add_writable_root(t, NULL, roots.items[i]);
        else
            files_add(t, NULL, ACCESS_READ, roots.items[i], 0);
    }
    EACH_PAIR (n, get_map(t, &profile, "filesystem")) {
        if (text_among(n->key, ":workspace_roots :project_roots"))
            for (size_t i = 0; i < roots.len && !t->failure.code; i++)
                add_rules(t, n, roots.items[i]);
        else if (!text_is(n->key, "glob_scan_max_depth")) /* paddock searches to any depth */
            add_rules(t, n, text_is(n->key, ":root") ? "/" : n->key);
    }
    read_network(t, root, network, is_unconfined || get_flag(t, network, "enabled", false));
}

static void read_environment(struct translation *t, const struct node *environment)
{
    static const struct lost_keys lost[] = {
        { "exclude include_only filters", LOSS_NARROWED,
          "only paddock's short list of variables is passed, whatever this says. Name more in env.pass" },
        { "experimental_use_profile", LOSS_DROPPED, "it tunes Codex's shell" },
        { 0 },
    };
    const struct node *only = get_node(environment, "include_only");
    const char *inherit = get_choice(t, environment, "inherit", "core all none");

    account_for(t, environment, "inherit ignore_default_excludes set", lost);
    if (text_is(inherit, "all"))
        remark(t, get_node(environment, "inherit"), LOSS_NARROWED, "name the variables in env.pass");
    else if (text_is(inherit, "none"))
        remark(t, get_node(environment, "inherit"), LOSS_UNENFORCED,
               "PATH, TERM, the locale and the like are always passed");
    EACH_PAIR (n, get_map(t, environment, "set")) {
        bool is_included = !next_item(only, NULL, false) && !get_node(environment, "filters");

        EACH_ITEM (pattern, only)
            is_included |= fnmatch(text_of(t, pattern), n->key, FNM_CASEFOLD) == 0;
        if (is_included)
            put_variable(t, n, n->key, text_of(t, n));
        else
            remark(t, n, LOSS_DROPPED, "the variable may be filtered out");
    }
}

void read_codex(struct translation *t, const struct node *file)
{
    static const struct lost_keys others[] = {
        { "*", LOSS_DROPPED, "it is not part of the sandbox's settings" },
        { 0 },
    };
    const char *chosen = get_text(t, file, "profile");
    const struct node *profile = chosen ? get_map(t, get_map(t, file, "profiles"), chosen) : NULL;
    struct node root = profile ? merge(t, file, profile) : *file;
    bool is_old = get_node(&root, "sandbox_mode") || !get_node(&root, "default_permissions");

    if (chosen && !profile)
        give_up(t, get_node(file, "profile"), "\"%.80s\" is not in this file, and may change the sandbox",
                chosen);
    account_for(t, &root,
                "profile sandbox_mode sandbox_workspace_write default_permissions permissions features "
                "shell_environment_policy",
                others);
    account_for(t, get_map(t, &root, "features"), "network_proxy", others);
    EACH_PAIR (n, &root)
        if (text_among(n->key, is_old ? "default_permissions permissions" : "sandbox_workspace_write"))
            remark(t, n, LOSS_DROPPED, "Codex goes by sandbox_mode, or else by default_permissions");
    (is_old ? read_mode : read_profile)(t, &root);
    read_environment(t, get_map(t, &root, "shell_environment_policy"));
}
