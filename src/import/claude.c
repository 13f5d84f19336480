/* Claude Code's settings: the `sandbox` block, and the rules of `permissions` that feed it. */
#include "import/srt.h"

#include "base/path.h"

static const char agents_own[] = "it is Claude Code's own setting, and stays in that file";

/* Only the user's file and the administrator's are known not to have come with a repository. */
static struct srt_source locate(struct translation *t)
{
    const char *path = t->request->path;

    if (text_is(path, make_text(t, "%s/.claude/%s", t->request->home, path_name(path))))
        return (struct srt_source){ "~/.claude/" };
    if (path_within(path, "/etc/claude-code"))
        return (struct srt_source){ "/etc/claude-code/" };
    return (struct srt_source){ "", .is_a_project = true };
}

/* In a rule, "//" is the root, and "/" the settings' own. A denial without either applies at any depth. */
static void add_path(struct translation *t, const struct node *from, const struct srt_source *source,
                     enum access access, const char *path)
{
    bool denies = access > ACCESS_WRITE;

    if (*path == '/' && path[1] != '/') {
        files_add(t, from, access, make_text(t, "%s%s", *source->base ? source->base : "./", path + 1),
                  PATH_GLOB);
        if (denies && *source->base)
            files_add(t, from, access, make_text(t, ".%s", path), PATH_GLOB);
    } else if (denies && !strchr("/~$", *path) && !text_starts(path, "**") && !text_starts(path, "../") &&
               !text_among(path, ". ./ ./**")) {
        files_add(t, from, access, make_text(t, "**/%s", path + (text_starts(path, "./") ? 2 : 0)),
                  PATH_GLOB);
    } else {
        files_add(t, from, access, path, PATH_GLOB);
    }
}

/* Returns whether the rule, TOOL(SUBJECT), is one for the sandbox. */
static bool read_rule(struct translation *t, const struct node *n, bool allows,
                      const struct srt_source *source)
{
    const char *rule = text_of(t, n), *open = strchr(rule, '(');

    if (open && !text_ends(rule, ")"))
        give_up(t, n, "the rule's bracket is not closed");
    if (!open || t->failure.code)
        return false;

    const char *subject = make_text(t, "%.*s", (int)strlen(open) - 2, open + 1);
    if (text_starts(rule, "WebFetch(domain:") && allows)
        srt_allow_domain(t, n, subject + strlen("domain:"));
    else if (text_starts(rule, "WebFetch(domain:"))
        hosts_add(t, n, KEY_DENY, subject + strlen("domain:"), 0);
    else if (text_starts(rule, "Edit(") || (text_starts(rule, "Write(") && !allows))
        add_path(t, n, source, allows ? ACCESS_WRITE : ACCESS_NO_WRITE, subject);
    else if (text_starts(rule, "Read(") && !allows)
        add_path(t, n, source, ACCESS_NO_READ, subject);
    else
        return false;
    return true;
}

/* The other rules are counted, not quoted: a remembered command line may hold a token. */
static void read_rules(struct translation *t, const struct node *list, bool allows,
                       const struct srt_source *source)
{
    size_t others = 0;

    EACH_ITEM (n, list)
        others += !read_rule(t, n, allows, source);
    if (others > 0)
        remark(t, list, allows ? LOSS_DROPPED : LOSS_UNENFORCED,
               "%zu of its rules, for tools and commands. Only Claude Code itself applies those", others);
}

static void read_permissions(struct translation *t, const struct node *permissions,
                             const struct srt_source *source)
{
    static const struct lost_keys lost[] = {
        { "ask", LOSS_UNENFORCED, "only Claude Code itself asks before it uses a tool" },
        { "defaultMode disableBypassPermissionsMode disableAutoMode", LOSS_DROPPED, agents_own },
        { 0 },
    };

    account_for(t, permissions, "allow deny additionalDirectories", lost);
    read_rules(t, get_node(permissions, "allow"), true, source);
    read_rules(t, get_node(permissions, "deny"), false, source);
    files_add_each(t, get_node(permissions, "additionalDirectories"), ACCESS_WRITE, 0);
}

void read_claude(struct translation *t, const struct node *root)
{
    const struct node *sandbox = get_map(t, root, "sandbox");
    struct srt_source source = locate(t);

    account_for(t, root, "sandbox permissions",
                (const struct lost_keys[]){ { "*", LOSS_DROPPED, "it is not part of the sandbox's settings" },
                                            { 0 } });
    /* paddock always fails if it cannot confine, and approves no commands. */
    account_for(t, sandbox,
                "enabled failIfUnavailable autoAllowBashIfSandboxed network filesystem credentials",
                srt_lost_keys);
    if (!get_flag(t, sandbox, "enabled", false))
        remark(t, sandbox, LOSS_NARROWED,
               "this file does not enable the sandbox. It is imported as if it did");
    t->asks = true;
    files_add(t, NULL, ACCESS_WRITE, ".", 0);
    srt_read_sections(t, sandbox, &source);
    read_permissions(t, get_map(t, root, "permissions"), &source);
}
