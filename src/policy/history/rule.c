#include "policy/history/rule.h"

#include "base/digest.h"
#include "base/quantity.h"
#include "policy/request/scope.h"

#define NETWORK_KEYS "host request git mcp graphql jsonrpc"

enum { NAME_BYTES_MAX = 64 };

static const char *const kinds[] = { "at_most", "only_after", "never_after" };

/* Without the keys among `left_out`. NULL without memory. */
static const char *spell(struct arena *a, const struct node *map, const char *left_out)
{
    AUTO_BUF text = BUF_INIT(MIB);

    for (size_t i = 0; i < map->children.len; i++) {
        const struct node *n = &map->children.items[i];
        if (text_among(n->key, left_out))
            continue;
        buf_printf(&text, "%s%s: ", text.len > 0 ? ", " : "", n->key);
        node_show(n, &text);
    }
    return text.failure ? NULL : arena_printf(a, "{%s}", buf_text(&text));
}

static int add_child(struct arena *a, struct node *map, const char *key, struct node child, struct error *err)
{
    struct node *slot = LIST_PUSH(a, &map->children);

    if (!slot)
        return error_nomem(err);
    *slot = child;
    slot->key = key;
    return 0;
}

/* Spells the happening as an entry of network.deny would, so that the same code reads and matches it. */
static int add_to_entry(struct arena *a, const struct node *n, struct node *entry, struct error *err)
{
    struct node clause = { NODE_MAP, n->file, n->line },
                yes = { NODE_TEXT, n->file, n->line, .text = "true" };

    if (n->kind == NODE_EMPTY || (n->kind == NODE_LIST && n->children.len == 0))
        return node_fault(n, err, "%s: a value is missing. Give it one, or remove the key", n->key);
    if (text_is(n->key, "request"))
        return add_child(a, entry, "requests", *n, err);
    if (n->kind == NODE_MAP || !text_among(n->key, "git mcp"))
        return add_child(a, entry, n->key, *n, err);
    if (text_is(n->key, "git") && (n->kind != NODE_TEXT || !text_among(n->text, "push fetch")))
        return node_fault(n, err, "git: write push, fetch, or a map such as {repos: [acme/app], push: true}");

    int r = text_is(n->key, "git") ? add_child(a, &clause, n->text, yes, err)
                                   : add_child(a, &clause, "tools", *n, err);
    return r < 0 ? r : add_child(a, entry, n->key, clause, err);
}

static int read_hosts(struct arena *a, const struct node *n, struct net_rule like, struct net_rules *out,
                      struct error *err)
{
    const struct node *items;

    for (size_t i = 0, len = node_items(n, &items); i < len; i++) {
        struct net_rule *rule = LIST_PUSH(a, out);
        if (!rule)
            return error_nomem(err);
        if (node_expect_text(&items[i], n->key, err) < 0)
            return err->code;
        if (net_rule_parse(a, slice_trim(slice_of(items[i].text)), rule, err) < 0)
            return node_blame(&items[i], err);
        if (like.deny && rule->kind == NET_RULE_RANGE)
            return node_fault(&items[i], err,
                              "this rule is asked before a name is looked up. Name the host, or \"*\"");
        rule->deny = like.deny;
        rule->node = like.node;
        if (scope_read(a, rule, err) < 0)
            return err->code;
    }
    return 0;
}

static int read_network(struct arena *a, const struct node *n, struct happening *h, struct error *err)
{
    const struct node *host = node_child(n, "host"), any = { NODE_TEXT, n->file, n->line, "host", "*" };
    struct node *entry = arena_alloc(a, sizeof *entry);

    if (!entry)
        return error_nomem(err);
    *entry = (struct node){ NODE_MAP, n->file, n->line };
    for (size_t i = 0; i < n->children.len; i++)
        if (text_among(n->children.items[i].key, NETWORK_KEYS) &&
            add_to_entry(a, &n->children.items[i], entry, err) < 0)
            return err->code;
    if (read_hosts(a, host ? host : &any, (struct net_rule){ .deny = true, .node = entry }, &h->hosts, err) <
        0)
        return err->code;
    for (size_t i = 0; i < h->hosts.len; i++)
        h->any_host |= h->hosts.items[i].kind == NET_RULE_ANY;
    h->scope = h->hosts.items[0].scope;
    return 0;
}

static int read_paths(struct arena *a, const struct node *n, struct strings *out, struct error *err)
{
    if (node_to_strings(a, n, out, err) < 0)
        return err->code;
    if (out->len == 0)
        return node_fault(n, err, "read: name a file or a directory");
    for (size_t i = 0; i < out->len; i++) {
        struct entry path = { .text = out->items[i], .origin.file = n->file };
        if (strchr(path.text, '*'))
            return node_fault(n, err, "read: \"%.200s\" has a wildcard. Name the files, or their directory",
                              path.text);
        if (policy_keys[KEY_READ].check(a, &path, err) < 0)
            return node_blame(n, err);
    }
    return 0;
}

static int read_happening(struct arena *a, const struct node *n, const struct syntax *keys,
                          struct happening *h, struct error *err)
{
    const struct node *read = node_child(n, "read"), *check = node_child(n, "check");
    bool network = false;

    if (syntax_expect(n, n->key, keys, err) < 0)
        return err->code;
    for (size_t i = 0; i < n->children.len; i++)
        network |= text_among(n->children.items[i].key, NETWORK_KEYS);
    if (network + !!read + !!check != 1)
        return node_fault(n, err, "%s: name one kind of event: a host or request, a check%s", n->key,
                          syntax_member(keys, "read") ? ", or a file that is read" : "");
    if (!(h->text = spell(a, n, "within unchanged")))
        return error_nomem(err);
    h->kind = read ? HAPPENING_READ : check ? HAPPENING_CHECK : HAPPENING_NETWORK;
    h->check = check ? check->text : NULL;
    return read    ? read_paths(a, read, &h->paths, err)
           : check ? node_expect_text(check, "check", err)
                   : read_network(a, n, h, err);
}

static int read_window(const struct node *n, struct history_rule *rule, struct error *err)
{
    uint64_t seconds;

    if (node_expect_text(n, n->key, err) < 0)
        return err->code;
    if (quantity_seconds(n->text, &seconds, err) < 0)
        return node_blame(n, err);
    rule->window_ms = (int64_t)seconds * 1000;
    return 0;
}

static int read_budget(const struct node *n, struct history_rule *rule, struct error *err)
{
    const struct node *count = node_child(n, "count"), *bytes = node_child(n, "bytes"),
                      *per = node_child(n, "per");

    if (syntax_expect(n, n->key, syntax_budget, err) < 0)
        return err->code;
    if (!count == !bytes || !per)
        return node_fault(n, err, "at_most: write {count: 3, per: 10m} or {bytes: 1M, per: 1h}");
    if (bytes && rule->match.kind == HAPPENING_CHECK)
        return node_fault(bytes, err, "a check sends no bytes. Write count");
    if (node_expect_text(count ? count : bytes, count ? "count" : "bytes", err) < 0)
        return err->code;
    if (count &&
        (!slice_to_u64(slice_of(count->text), &rule->limit) || rule->limit == 0 || rule->limit > UINT32_MAX))
        return node_fault(count, err, "count: write a number from 1 up. To allow none, use network.deny");
    if (bytes && quantity_bytes(bytes->text, &rule->limit, err) < 0)
        return node_blame(bytes, err);
    rule->of_bytes = bytes != NULL;
    return read_window(per, rule, err);
}

static int read_cause(struct arena *a, const struct node *n, struct history_rule *rule, struct error *err)
{
    const struct node *within = node_child(n, "within"), *unchanged = node_child(n, "unchanged");

    if (read_happening(a, n, syntax_cause, &rule->cause, err) < 0 ||
        node_to_bool(unchanged, &rule->unchanged, err) < 0)
        return err->code;
    if (unchanged && (rule->kind != ONLY_AFTER || rule->cause.kind != HAPPENING_CHECK))
        return node_fault(unchanged, err, "unchanged goes only with only_after: {check: NAME}");
    if (within && rule->cause.kind == HAPPENING_READ)
        return node_fault(within, err, "what was read stays known, so `within` cannot hold. Remove it");
    return within ? read_window(within, rule, err) : 0;
}

static int read_name(const struct node *n, struct history_rule *rule, struct error *err)
{
    const struct node *name = node_child(n, "name");

    if (!name)
        return node_fault(n, err,
                          "the rule has no name, by which its denials would be known. Add \"name: NAME\"");
    if (node_expect_text(name, "name", err) < 0)
        return err->code;

    bool ok = ascii_is_alnum(*name->text) && strlen(name->text) <= NAME_BYTES_MAX;
    for (const char *c = name->text; ok && *c; c++)
        ok = ascii_is_alnum(*c) || strchr("._-", *c);
    rule->name = name->text;
    return ok ? 0
              : node_fault(name, err, "name: use up to %d letters, digits, dots, _ and -", NAME_BYTES_MAX);
}

static int read_rule(struct arena *a, const struct node *n, struct history_rule *rule, struct error *err)
{
    const struct node *match = node_child(n, "match"), *except = node_child(n, "except"), *condition = NULL;
    unsigned conditions = 0;

    if (syntax_expect(n, "a rule", syntax_rule, err) < 0 || read_name(n, rule, err) < 0)
        return err->code;
    for (size_t kind = 0; kind < COUNT(kinds); kind++) {
        if (!node_child(n, kinds[kind]))
            continue;
        condition = node_child(n, kinds[kind]);
        rule->kind = (__typeof__(rule->kind))kind;
        conditions++;
    }
    if (!match || !condition || conditions > 1)
        return node_fault(n, err, "a rule has `match`, and one of at_most, only_after and never_after");
    if (read_happening(a, match, syntax_match, &rule->match, err) < 0 ||
        (except && read_hosts(a, except, (struct net_rule){ 0 }, &rule->except, err) < 0) ||
        (rule->kind == AT_MOST ? read_budget(condition, rule, err) : read_cause(a, condition, rule, err)) < 0)
        return err->code;

    /* A budget's key takes in all of it, so that no other file can state a rule that spends or frees it. */
    const char *remembered = rule->kind == AT_MOST
                                 ? spell(a, n, "")
                                 : arena_printf(a, "%s %s", kinds[rule->kind], rule->cause.text);
    rule->key = remembered ? arena_printf(a, "%s", digest_of(slice_of(remembered)).hex) : NULL;
    rule->node = n;
    return rule->key ? 0 : error_nomem(err);
}

int history_rule_check(struct arena *a, struct entry *e, struct error *err)
{
    struct history_rule *rule = arena_alloc(a, sizeof *rule);

    if (!rule)
        return error_nomem(err);
    if (!e->node)
        return error_set(
            err, -EINVAL,
            "a rule is a map, such as {name: NAME, match: {host: HOST}, at_most: {count: 3, per: 10m}}");
    rule->origin = e->origin;
    e->detail = rule;
    return read_rule(a, e->node, rule, err);
}

static int append(struct arena *a, struct history_rules *rules, const struct history_rule *rule,
                  struct error *err)
{
    for (size_t i = 0; i < rules->len && rule->kind == AT_MOST; i++)
        if (text_is(rules->items[i].key, rule->key))
            return 0;
    if (rules->len == HISTORY_RULES_MAX)
        return node_fault(rule->node, err, "there are more than %d rules. Merge some: `host` takes a list",
                          HISTORY_RULES_MAX);

    struct history_rule *slot = LIST_PUSH(a, rules);
    if (!slot)
        return error_nomem(err);
    *slot = *rule;
    return 0;
}

int history_rules_collect(const struct policy *p, struct history_rules *ret, struct error *err)
{
    for (size_t i = 0; i < p->keys[KEY_RULES].len; i++)
        if (append(p->arena, ret, p->keys[KEY_RULES].items[i].detail, err) < 0)
            return err->code;
    return 0;
}

void history_rules_encode(const struct history_rules *rules, struct buf *out)
{
    buf_add_uint(out, 1, (uint32_t)rules->len);
    for (size_t i = 0; i < rules->len; i++) {
        origin_encode(rules->items[i].origin, out);
        node_encode(rules->items[i].node, out);
    }
}

int history_rules_decode(struct arena *a, struct slice *in, struct history_rules *ret, struct error *err)
{
    uint32_t count;

    if (!slice_take_uint(in, 1, &count))
        return error_set(err, -EBADMSG, "malformed rules arrived");
    for (; count > 0; count--) {
        struct node *n = arena_alloc(a, sizeof *n);
        struct history_rule rule = { 0 };
        if (!n)
            return error_nomem(err);
        if (origin_decode(a, in, &rule.origin, err) < 0 || node_decode(a, in, rule.origin.file, n, err) < 0 ||
            read_rule(a, n, &rule, err) < 0 || append(a, ret, &rule, err) < 0)
            return err->code;
    }
    return 0;
}
