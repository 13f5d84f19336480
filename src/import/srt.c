/* Anthropic's sandbox-runtime, and Fence, whose settings have the same shape. */
#include "import/srt.h"

static const char macos_only[] = "it is for macOS";

const struct lost_keys srt_lost_keys[] = {
    { "enableWeakerNestedSandbox enableWeakerNetworkIsolation", LOSS_DROPPED, "paddock has no weaker mode" },
    { "allowAppleEvents macos", LOSS_DROPPED, macos_only },
    { "ignoreViolations mandatoryDenySearchDepth ripgrep seccomp allowPty bwrapPath socatPath windows "
      "devices",
      LOSS_DROPPED, "it tunes the other sandbox" },
    { "command", LOSS_UNENFORCED,
      "paddock does not filter command lines. It limits what any command can write and reach" },
    { "excludedCommands allowUnsandboxedCommands", LOSS_DROPPED, "every command stays in the sandbox" },
    { 0 },
};

void srt_allow_domain(struct translation *t, const struct node *from, const char *domain)
{
    if (text_is(domain, "*") || text_starts(domain, "*:") || text_starts(domain, "**"))
        remark(t, from, LOSS_DROPPED, "srt allows no such pattern. For every host, write `preset: open`");
    else
        hosts_add(t, from, KEY_ALLOW, domain, HOST_LOOPBACK);
}

static void read_proxy(struct translation *t, const struct node *network)
{
    const struct node *parent = get_map(t, network, "parentProxy");
    const char *port = get_text(t, network, "httpProxyPort");

    account_for(
        t, parent, "http https",
        (const struct lost_keys[]){ { "noProxy", LOSS_NARROWED, "all goes through the proxy" }, { 0 } });
    if (get_node(network, "mitmProxy"))
        hosts_close(t, get_node(network, "mitmProxy"), "that proxy may filter, and cannot be used");
    else if (port)
        hosts_use_proxy(t, get_node(network, "httpProxyPort"), make_text(t, "http://127.0.0.1:%s", port));
    else if (get_node(network, "socksProxyPort"))
        hosts_close(t, get_node(network, "socksProxyPort"), "that proxy may filter, and cannot be used");
    else if (parent)
        hosts_use_proxy(t, parent, get_text(t, parent, get_node(parent, "https") ? "https" : "http"));
    else if (get_node(network, "upstreamProxy"))
        hosts_use_proxy(t, get_node(network, "upstreamProxy"), get_text(t, network, "upstreamProxy"));
    if (port)
        remark(t, get_node(network, "httpProxyPort"), LOSS_NARROWED,
               "a host must be listed, as well as pass the proxy");
}

static void read_network(struct translation *t, const struct node *network)
{
    static const struct lost_keys lost[] = {
        { "allowLocalBinding", LOSS_NARROWED,
          "servers listen on the sandbox's own loopback. Name ports in network.publish to reach them" },
        { "allowLocalOutbound", LOSS_DROPPED, "name the ports of the host's loopback in network.host_ports" },
        { "allowUnixSockets allowAllUnixSockets", LOSS_DROPPED, "name the sockets in files.sockets" },
        { "allowMachLookup", LOSS_DROPPED, macos_only },
        { "deniedDomainReasons", LOSS_DROPPED, "paddock gives its own reasons" },
        { "tlsTerminate", LOSS_DROPPED,
          "paddock inspects where a rule needs it, with an authority of its own" },
        { "httpProxyDualStack defaultAction", LOSS_DROPPED, "it tunes the other sandbox's proxy" },
        { 0 },
    };

    account_for(
        t, network,
        "allowedDomains deniedDomains strictAllowlist allowManagedDomainsOnly allowLocalOutboundPorts "
        "httpProxyPort socksProxyPort parentProxy mitmProxy upstreamProxy",
        lost);
    read_proxy(t, network);
    EACH_ITEM (n, get_node(network, "allowedDomains"))
        srt_allow_domain(t, n, text_of(t, n));
    hosts_add_each(t, get_node(network, "deniedDomains"), KEY_DENY, 0);
    EACH_ITEM (n, get_node(network, "allowLocalOutboundPorts"))
        if (get_flag(t, network, "allowLocalOutbound", get_flag(t, network, "allowLocalBinding", false)))
            put_item(t, n, KEY_HOST_PORTS, as_yaml(t, text_of(t, n)));
        else
            remark(t, n, LOSS_DROPPED, "allowLocalOutbound is off");
    if (get_flag(t, network, "strictAllowlist", false) ||
        get_flag(t, network, "allowManagedDomainsOnly", false))
        t->asks = false;
}

static void add_path(struct translation *t, const struct node *n, const struct srt_source *source,
                     enum access access, unsigned flags)
{
    const char *path = text_of(t, n);

    files_add(t, n, access, strchr("/~$", *path) ? path : make_text(t, "%s%s", source->base, path),
              flags | PATH_GLOB);
}

static void read_filesystem(struct translation *t, const struct node *files, const struct srt_source *source)
{
    static const struct {
        const char *key;
        enum access access;
        unsigned flags;
    } lists[] = {
        { "allowRead", ACCESS_READ, PATH_REOPENS },
        { "allowWrite", ACCESS_WRITE, 0 },
        { "denyRead", ACCESS_NO_READ, PATH_REOPENS },
        { "denyWrite", ACCESS_NO_WRITE, 0 },
    };
    static const struct lost_keys lost[] = {
        { "disabled", LOSS_NARROWED, "files are always confined" },
        { "allowGitConfig", LOSS_NARROWED,
          "only harmless settings reach git's configuration; the rest are held" },
        { "allowExecute wslInterop", LOSS_DROPPED, "a program runs if it can be read" },
        { "allowManagedReadPathsOnly", LOSS_UNENFORCED,
          "it limits other files. Use a managed policy for that" },
        { 0 },
    };

    account_for(t, files, "allowRead allowWrite denyRead denyWrite defaultDenyRead strictDenyRead", lost);
    t->reads_all =
        !get_flag(t, files, "defaultDenyRead", false) && !get_flag(t, files, "strictDenyRead", false);
    for (size_t i = 0; i < COUNT(lists); i++)
        EACH_ITEM (n, get_node(files, lists[i].key))
            add_path(t, n, source, lists[i].access, lists[i].flags);

    /* What srt never lets be written, less what paddock guards anyway. */
    files_guard(t, ".gitconfig .gitmodules .ripgreprc");
    if (!get_flag(t, files, "allowGitConfig", false))
        files_guard(t, "./.git/config");
}

static const char mask_options[] = "extract onExtractNoMatch decode maskClaims maskDuplicates";

/* Returns whether the variable is bound. Without injectHosts, srt gives the secret to every allowed host. */
static bool bind_variable(struct translation *t, const struct node *entry, const struct node *network,
                          const char *name)
{
    struct strings hosts = { 0 };

    if (get_node(entry, "extract") || get_node(entry, "decode"))
        return false;
    EACH_ITEM (n, get_node(entry, "injectHosts") ? get_node(entry, "injectHosts")
                                                 : get_node(network, "allowedDomains"))
        add_text(t, &hosts, text_of(t, n));
    if (!get_node(entry, "injectHosts"))
        remark(t, entry, REMARK_NOTE, "%s goes to every allowed host, as in the original. Name fewer", name);
    return hosts.len > 0 &&
           put_item(t, entry, KEY_SECRETS,
                    make_text(t, "%s: {from: env, hosts: %s}", as_yaml(t, name), as_yaml_list(t, &hosts)));
}

static void read_credentials(struct translation *t, const struct node *map, const struct srt_source *source)
{
    static const struct lost_keys lost[] = {
        { "allowPlaintextInject", LOSS_DROPPED, "a secret is sent only over TLS" },
        { "awsPairs sigv4", LOSS_DROPPED, "bind AWS keys under `secrets` by hand" },
        { 0 },
    };
    const struct node *credentials = get_map(t, map, "credentials");
    const char *keys = make_text(t, "mode injectHosts %s", mask_options);

    account_for(t, credentials, "files envVars", lost);
    EACH_ITEM (entry, get_node(credentials, "files")) {
        account_for(t, entry, make_text(t, "path %s", keys), NULL);
        if (!get_node(entry, "path"))
            give_up(t, entry, "the credential has no path");
        else
            add_path(t, get_node(entry, "path"), source, ACCESS_NO_READ, 0);
        if (text_is(get_choice(t, entry, "mode", "deny mask"), "mask"))
            remark(t, get_node(entry, "mode"), LOSS_NARROWED,
                   "the file is hidden. To mask it, use files.mask");
    }
    EACH_ITEM (entry, get_node(credentials, "envVars")) {
        bool is_understood = account_for(t, entry, make_text(t, "name %s", keys), NULL);
        bool masks = text_is(get_choice(t, entry, "mode", "deny mask"), "mask");
        const char *name = get_text(t, entry, "name");

        if (!name) {
            give_up(t, entry, "the credential has no name");
            return;
        }
        if (masks && is_understood && !source->is_a_project &&
            bind_variable(t, entry, get_node(map, "network"), name))
            continue;
        if (masks)
            remark(t, entry, LOSS_NARROWED, "%s is withheld: %s", name,
                   source->is_a_project ? "a project's settings may not bind a secret"
                                        : "bind it under `secrets` by hand");
        put_variable(t, entry, name, "");
    }
}

void srt_read_sections(struct translation *t, const struct node *map, const struct srt_source *source)
{
    read_network(t, get_map(t, map, "network"));
    read_filesystem(t, get_map(t, map, "filesystem"), source);
    read_credentials(t, map, source);
}

void read_srt(struct translation *t, const struct node *root)
{
    account_for(t, root, "network filesystem credentials extends ssh", srt_lost_keys);
    if (get_node(root, "extends"))
        give_up(t, get_node(root, "extends"),
                "what it extends may deny things. Merge that into this file first");
    if (get_node(root, "ssh")) {
        put_item(t, NULL, KEY_DENY, "\"*:22\"");
        remark(t, get_node(root, "ssh"), LOSS_NARROWED,
               "paddock does not filter remote commands, so port 22 is denied");
    }
    srt_read_sections(t, root, &(struct srt_source){ "" });
}
