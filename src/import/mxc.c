/* Microsoft Execution Containers: 1.0, and the network keys of 0.6 to 0.8. */
#include "import/translation.h"

/* As in a rule. NULL if it is not about TCP, or must not be allowed. */
static const char *ports_of(struct translation *t, const struct node *n, enum key key)
{
    bool is_understood = account_for(t, n, "protocol port endPort", NULL);
    const char *protocol = get_choice(t, n, "protocol", "any tcp udp icmp");
    const char *first = get_text(t, n, "port"), *last = get_text(t, n, "endPort");

    if (last && !first)
        give_up(t, n, "endPort needs a port");
    if (text_among(protocol, "udp icmp") || (key == KEY_ALLOW && !is_understood)) {
        if (key == KEY_ALLOW)
            remark(t, n, LOSS_DROPPED, "these ports: %s",
                   is_understood ? "only TCP leaves" : "a key is unknown");
        return NULL;
    }
    return !first ? "*" : last ? make_text(t, "%s-%s", first, last) : first;
}

static void add_destinations(struct translation *t, const struct node *rule, enum key key, const char *ports)
{
    if (!next_item(get_node(rule, "to"), NULL, false))
        hosts_add(t, rule, key, make_text(t, "*:%s", ports), 0);
    EACH_ITEM (to, get_node(rule, "to")) {
        const char *text = get_text(t, to, "cidr");
        struct cidr range;

        if (!account_for(t, to, "cidr except", NULL) && key == KEY_ALLOW)
            remark(t, to, LOSS_DROPPED, "this destination: a key is unknown");
        else if (!text || !cidr_parse(slice_of(text), &range))
            give_up(t, to, "write a cidr like 10.0.0.0/8");
        else
            hosts_add_range(t, get_node(to, "cidr"), key, range, get_node(to, "except"), ports);
        if (key == KEY_ALLOW)
            remark(t, NULL, REMARK_NOTE,
                   "a range allows TCP to its addresses, but not to names that lead there");
    }
}

static bool is_empty_list(const struct node *n)
{
    return n && !next_item(n, NULL, false);
}

/* A part that is left out matches all. An empty list might mean all or none. */
static void read_rules(struct translation *t, const struct node *rules, enum key key)
{
    EACH_ITEM (rule, rules) {
        bool is_clear = account_for(t, rule, "to ports", NULL) && !is_empty_list(get_node(rule, "to")) &&
                        !is_empty_list(get_node(rule, "ports"));

        if (key == KEY_ALLOW && !is_clear) {
            remark(t, rule, LOSS_DROPPED, "this rule: it has an unknown key or an empty list");
            continue;
        }
        if (!next_item(get_node(rule, "ports"), NULL, false))
            add_destinations(t, rule, key, "*");
        EACH_ITEM (n, get_node(rule, "ports")) {
            const char *ports = ports_of(t, n, key);
            if (ports)
                add_destinations(t, rule, key, ports);
        }
    }
}

static void read_directions(struct translation *t, const struct node *network)
{
    const struct node *egress = get_map(t, network, "egress"), *ingress = get_map(t, network, "ingress");

    account_for(t, network, "egress ingress", NULL);
    account_for(t, egress, "default allow deny", NULL);
    account_for(t, ingress, "default hostLoopback", NULL);
    if (text_is(get_choice(t, egress, "default", "deny allow"), "allow"))
        hosts_open(t);
    read_rules(t, get_node(egress, "allow"), KEY_ALLOW);
    read_rules(t, get_node(egress, "deny"), KEY_DENY);
    EACH_PAIR (n, ingress)
        if (text_among(n->key, "default hostLoopback") &&
            text_is(get_choice(t, ingress, n->key, "deny allow"), "allow"))
            remark(t, n, LOSS_DROPPED, "name the ports in network.publish and network.host_ports");
}

static void read_old_network(struct translation *t, const struct node *network)
{
    static const struct lost_keys lost[] = {
        { "allowLocalNetwork", LOSS_DROPPED, "name those hosts, with `private: true`" },
        { 0 },
    };
    const struct node *proxy = get_map(t, network, "proxy"), *allowed = get_node(network, "allowedHosts");
    bool is_open = text_is(get_choice(t, network, "defaultPolicy", "block allow"), "allow");

    account_for(t, network, "defaultPolicy enforcementMode allowedHosts blockedHosts proxy", lost);
    account_for(t, proxy, "url localhost builtinTestServer", NULL);
    if (get_node(proxy, "localhost"))
        hosts_use_proxy(t, proxy, make_text(t, "http://127.0.0.1:%s", get_text(t, proxy, "localhost")));
    else if (proxy && !get_flag(t, proxy, "builtinTestServer", false))
        hosts_use_proxy(t, proxy, get_text(t, proxy, "url"));

    /* Some of its back ends take a list to mean "only these", whatever the default. */
    if (is_open && next_item(allowed, NULL, false))
        remark(t, get_node(network, "defaultPolicy"), LOSS_NARROWED, "only allowedHosts are allowed");
    else if (is_open)
        hosts_open(t);
    hosts_add_each(t, allowed, KEY_ALLOW, 0);
    hosts_add_each(t, get_node(network, "blockedHosts"), KEY_DENY, 0);
}

static void read_network(struct translation *t, const struct node *root)
{
    const struct node *network = get_map(t, root, "network"), *runtime = get_map(t, root, "runtimeConfig");
    bool is_new = get_node(network, "egress") || get_node(network, "ingress");

    EACH_PAIR (n, network)
        if (is_new && text_among(n->key, "defaultPolicy allowedHosts blockedHosts allowLocalNetwork proxy"))
            give_up(t, n, "this older key cannot be mixed with egress and ingress");
    (is_new ? read_directions : read_old_network)(t, network);
    account_for(t, runtime, "networkProxy", NULL);
    if (get_node(runtime, "networkProxy")) {
        hosts_use_proxy(t, get_node(runtime, "networkProxy"), get_text(t, runtime, "networkProxy"));
        remark(t, get_node(runtime, "networkProxy"), LOSS_NARROWED,
               "a host must be listed, as well as pass the proxy");
    }
}

static void read_process(struct translation *t, const struct node *process)
{
    static const struct lost_keys lost[] = {
        { "commandLine cwd", REMARK_NOTE,
          "a policy names no command or directory. Give them to paddock run" },
        { 0 },
    };
    const char *timeout = get_text(t, process, "timeout");
    uint64_t ms = 0;

    account_for(t, process, "env inheritDefaultEnv timeout", lost);
    EACH_ITEM (n, get_node(process, "env")) {
        const char *pair = text_of(t, n), *value = strchr(pair, '=');
        struct node name = *n; /* the value may be a secret, and stays out of messages */

        name.text = make_text(t, "%.*s", (int)strcspn(pair, "="), pair);
        if (value)
            put_variable(t, &name, name.text, value + 1);
        else
            give_up(t, n, "write NAME=VALUE");
    }
    if (timeout && !slice_to_u64(slice_of(timeout), &ms))
        give_up(t, get_node(process, "timeout"), "write a whole number of milliseconds");
    if (ms > 0)
        put_item(t, get_node(process, "timeout"), KEY_TIME,
                 make_text(t, "%llus", (unsigned long long)(ms / 1000)));
    if (ms % 1000 != 0)
        remark(t, get_node(process, "timeout"), LOSS_NARROWED, "rounded down to whole seconds");
}

static void read_back_ends(struct translation *t, const struct node *root)
{
    static const struct lost_keys others[] = { { "*", LOSS_DROPPED, "it is for another back end" }, { 0 } };
    const struct node *wslc = get_map(t, root, "wslc"), *seatbelt = get_map(t, root, "seatbelt");

    account_for(t, wslc, "cpuCount memoryMb", others);
    account_for(t, seatbelt, "", others);
    if (get_node(wslc, "cpuCount"))
        put_item(t, get_node(wslc, "cpuCount"), KEY_CPUS, as_yaml(t, get_text(t, wslc, "cpuCount")));
    if (get_node(wslc, "memoryMb"))
        put_item(t, get_node(wslc, "memoryMb"), KEY_MEMORY,
                 as_yaml(t, make_text(t, "%sM", get_text(t, wslc, "memoryMb"))));
    if (get_node(seatbelt, "profileOverride"))
        give_up(t, get_node(seatbelt, "profileOverride"),
                "it replaces the rest, and cannot be read. Remove it first");
}

void read_mxc(struct translation *t, const struct node *root)
{
    static const struct lost_keys lost[] = {
        { "processContainer appContainer lxc", LOSS_DROPPED, "it is for another back end" },
        { "lifecycle fallback telemetry phase", LOSS_DROPPED, "it tunes the other sandbox" },
        { 0 },
    };
    const struct node *files = get_map(t, root, "filesystem"), *ui = get_map(t, root, "ui");

    account_for(t, root,
                "version containerId containment process filesystem network runtimeConfig ui wslc seatbelt",
                lost);
    account_for(t, files, "readwritePaths readonlyPaths deniedPaths", NULL);
    files_add_each(t, get_node(files, "readwritePaths"), ACCESS_WRITE, PATH_REOPENS);
    files_add_each(t, get_node(files, "readonlyPaths"), ACCESS_READ, PATH_REOPENS | PATH_READ_ONLY);
    files_add_each(t, get_node(files, "deniedPaths"), ACCESS_NONE, PATH_REOPENS);
    read_network(t, root);
    read_process(t, get_map(t, root, "process"));
    read_back_ends(t, root);
    account_for(t, ui, "disable clipboard injection", NULL);
    if (!get_flag(t, ui, "disable", true) || get_flag(t, ui, "injection", false) ||
        !text_is(get_choice(t, ui, "clipboard", "none read write all"), "none"))
        remark(t, ui, LOSS_DROPPED, "the display and the clipboard stay closed. Open them under `desktop`");
}
