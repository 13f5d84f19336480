/* Cursor's sandbox.json. */
#include "import/translation.h"

/* Cursor ignores a URL's scheme and path, and its wildcard includes the name itself. */
static void read_hosts(struct translation *t, const struct node *list, enum key key)
{
    EACH_ITEM (n, list) {
        const char *text = text_of(t, n), *scheme = strstr(text, "://");
        struct cidr range;

        text = scheme ? scheme + strlen("://") : text;
        if (cidr_parse(slice_of(text), &range)) {
            hosts_add_range(t, n, key, range, NULL, "*");
            continue;
        }

        const char *host = make_text(t, "%.*s", (int)strcspn(text, "/"), text);
        if (cidr_parse(slice_of(host), &range) && !scheme)
            give_up(t, n, "write a range like 10.0.0.0/8");
        hosts_add(t, n, key, host, HOST_APEX);
    }
}

static void read_network(struct translation *t, const struct node *network)
{
    account_for(t, network, "default allow deny", NULL);
    if (text_is(get_choice(t, network, "default", "deny allow"), "allow"))
        hosts_open(t);
    read_hosts(t, get_node(network, "allow"), KEY_ALLOW);
    read_hosts(t, get_node(network, "deny"), KEY_DENY);
}

void read_cursor(struct translation *t, const struct node *root)
{
    static const struct lost_keys lost[] = {
        { "enableSharedBuildCache", LOSS_DROPPED, "caches go to the private home" },
        { "networkPolicyStrict", LOSS_DROPPED, "it is about merging with Cursor's other files" },
        { 0 },
    };
    const char *type = get_choice(t, root, "type", "workspace_readwrite workspace_readonly insecure_none");
    bool writes = !text_is(type, "workspace_readonly");

    /* The host's /tmp is out of reach either way. */
    account_for(t, root,
                "type additionalReadwritePaths additionalReadonlyPaths readBoundary additionalReadPaths "
                "disableTmpWrite privateTmp networkPolicy",
                lost);
    if (text_is(type, "insecure_none"))
        remark(t, get_node(root, "type"), LOSS_NARROWED,
               "there is always a sandbox. This is workspace_readwrite");
    t->reads_all = text_is(get_choice(t, root, "readBoundary", "system workspace"), "system");
    files_add(t, NULL, writes ? ACCESS_WRITE : ACCESS_READ, ".", 0);
    if (writes)
        files_add_each(t, get_node(root, "additionalReadwritePaths"), ACCESS_WRITE, 0);
    else if (get_node(root, "additionalReadwritePaths"))
        remark(t, get_node(root, "additionalReadwritePaths"), LOSS_DROPPED,
               "it has no effect with this type");
    files_add_each(t, get_node(root, "additionalReadonlyPaths"), ACCESS_READ, 0);
    files_add_each(t, get_node(root, "additionalReadPaths"), ACCESS_READ, PATH_GLOB);
    files_guard(t, ".cursorignore *.code-workspace ./.git/config");
    read_network(t, get_map(t, root, "networkPolicy"));
    remark(t, NULL, REMARK_NOTE, ".cursorignore is not read. Put its patterns in files.hide");
}
