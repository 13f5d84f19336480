#include "policy/mcp/server.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/checks.h"
#include "policy/load.h"
#include "policy/mask.h"

/* Makes a clause of the `tools` and `methods` in `map`, or leaves *ret alone if it has neither. */
static int read_clause(struct arena *a, const struct node *map, bool deny, const struct clause **ret,
                       struct error *err)
{
    struct clause *clause = arena_alloc(a, sizeof *clause);
    struct node calls = { NODE_MAP, map->file, map->line, map->key };

    if (!clause)
        return error_nomem(err);
    for (size_t i = 0; i < map->children.len; i++) {
        if (!text_among(map->children.items[i].key, "tools methods"))
            continue;
        struct node *slot = LIST_PUSH(a, &calls.children);
        if (!slot)
            return error_nomem(err);
        *slot = map->children.items[i];
    }
    if (calls.children.len == 0 && !deny)
        return 0;
    *ret = clause;
    return clause_parse(a, &protocol_mcp, &calls, deny, clause, err);
}

static int read_calls(struct arena *a, const struct node *n, struct mcp_server *s, struct error *err)
{
    const struct node *deny = node_child(n, "deny"), *may_ask = node_child(n, "may_ask");

    if (read_clause(a, n, false, &s->allow, err) < 0 || node_to_strings(a, may_ask, &s->may_ask, err) < 0)
        return err->code;
    for (size_t i = 0; i < s->may_ask.len; i++)
        if (!text_among(s->may_ask.items[i], MCP_FAVOURS))
            return node_fault(may_ask, err, "may_ask: \"%.80s\" is unknown. Use some of: " MCP_FAVOURS,
                              s->may_ask.items[i]);
    if (deny && syntax_expect(deny, "deny", syntax_server_deny, err) < 0)
        return err->code;
    return deny ? read_clause(a, deny, true, &s->deny, err) : 0;
}

int mcp_server_check(struct arena *a, struct entry *e, struct error *err)
{
    const struct node *n = e->node;
    struct mcp_server *s = arena_alloc(a, sizeof *s);
    struct load own = { .layer = e->origin.layer, .policy.arena = a };

    if (!s)
        return error_nomem(err);
    if (named_check_name(e, err) < 0 || syntax_expect(n, "an MCP server", syntax_server, err) < 0)
        return err->code;
    if (!node_child(n, "command"))
        return node_fault(n, err, "the server %s has no command. Add \"command: [PROGRAM, ARG]\"", e->text);
    if (named_read_command(a, node_child(n, "command"), "command", &s->command, err) < 0 ||
        node_to_bool(node_child(n, "trust_workspace"), &s->trusts_workspace, err) < 0 ||
        read_calls(a, n, s, err) < 0)
        return err->code;
    for (size_t i = 0; i < n->children.len; i++)
        if (syntax_member(syntax_server, n->children.items[i].key)->is == SYNTAX_SECTION &&
            load_section(&own, &n->children.items[i], err) < 0)
            return err->code;
    s->name = e->text;
    s->origin = e->origin;
    s->own = own.policy;
    e->detail = s;
    return 0;
}

const char *mcp_server_word(struct arena *a, const struct mcp_server *s, size_t n, const char *home)
{
    const char *word = s->command.items[n];

    return text_starts(word, "~/") ? path_expand(a, word, "/", home) : word;
}

static bool has_command(struct arena *a, const struct mcp_server *s, const struct strings *command,
                        const char *home)
{
    for (size_t i = 0; i < command->len && command->len == s->command.len; i++) {
        const char *expanded = mcp_server_word(a, s, i, home);
        if (!text_is(command->items[i], s->command.items[i]) &&
            !(expanded && text_is(command->items[i], expanded)))
            return false;
    }
    return command->len == s->command.len;
}

const struct mcp_server *mcp_server_running(const struct policy *p, const struct strings *command,
                                            const char *home)
{
    for (size_t i = p->keys[KEY_MCP].len; i-- > 0;) {
        const struct entry *e = &p->keys[KEY_MCP].items[i];
        if (named_find(p, KEY_MCP, slice_of(e->text)) == e && has_command(p->arena, e->detail, command, home))
            return e->detail;
    }
    return NULL;
}

int mcp_server_named(const struct policy *p, struct slice name, const struct mcp_server **ret,
                     struct error *err)
{
    const struct entry *e = named_find(p, KEY_MCP, name);
    AUTO_BUF known = BUF_INIT(MIB);

    if (e) {
        *ret = e->detail;
        return 0;
    }
    named_list(p, KEY_MCP, &known);
    return error_set(err, -ENOENT, "the policy's `mcp` section has no such server. It names %s",
                     known.len > 0 ? buf_text(&known) : "none");
}

/* Otherwise a server that is given the workspace would read out to the agent what is masked from it. */
static int inherit_masks(const struct entries *masks, struct policy *p, struct error *err)
{
    for (size_t i = 0; i < masks->len; i++) {
        struct entry *e = LIST_PUSH(p->arena, &p->keys[KEY_MASK]);
        struct mask *m = arena_alloc(p->arena, sizeof *m);

        if (!e || !m)
            return error_nomem(err);
        *e = masks->items[i];
        *m = *(const struct mask *)e->detail;
        m->hosts = (struct net_rules){ 0 };
        m->is_inherited = true;
        e->detail = m;
    }
    return 0;
}

int mcp_server_policy(const struct mcp_server *s, const struct policy *around, struct policy *ret,
                      struct error *err)
{
    /* Those that narrow, the way to the outside, the tier, and how the log is kept. */
    struct policy shared = { around->arena, .files = around->files };
    for (enum key key = 0; key < KEYS; key++)
        if (policy_keys[key].effect == NARROWS || key == KEY_PROXY || key == KEY_CA ||
            text_among(policy_keys[key].section, "log vm"))
            shared.keys[key] = around->keys[key];

    struct entry workspace = { .text = s->trusts_workspace ? "read" : "none" };
    if (policy_defaults(around->arena, ret, err) < 0 || policy_add(ret, KEY_WORKSPACE, workspace, err) < 0 ||
        policy_add(ret, KEY_PRESET, (struct entry){ .text = "locked" }, err) < 0 ||
        policy_add(ret, KEY_UNLISTED, (struct entry){ .text = "deny" }, err) < 0 ||
        policy_add(ret, KEY_CLIPBOARD, (struct entry){ .text = "none" }, err) < 0 ||
        policy_merge(ret, &shared, err) < 0 || policy_merge(ret, &s->own, err) < 0)
        return err->code;
    return inherit_masks(&around->keys[KEY_MASK], ret, err);
}
