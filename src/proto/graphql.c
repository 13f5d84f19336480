#include "proto/graphql.h"

#include "base/text.h"

/* Any other kind is the punctuator itself. */
enum { TOKEN_END, TOKEN_FAULT, TOKEN_NAME, TOKEN_VALUE, TOKEN_SPREAD };

enum { STEPS_MAX = 16 * GRAPHQL_ROOTS_MAX };

struct selection {
    struct slice name;
    bool spread;
};

struct definition {
    const char *type; /* NULL for a fragment */
    struct slice name;
    LIST(struct selection) selections; /* those of its inline fragments too */
    const struct definition *reached_from;
};

struct parser {
    struct arena *arena;
    struct slice document, rest;
    int kind; /* the token that is next */
    struct slice text;
    LIST(struct definition) definitions;
    size_t steps;
};

static bool is_name_byte(uint8_t c)
{
    return ascii_is_alnum((char)c) || c == '_';
}

static bool is_control(uint8_t c)
{
    return c < ' ' && c != '\t' && c != '\n' && c != '\r';
}

/* Lexers differ on whether a lone CR, and Unicode's own line breaks, end a comment or a string. */
static bool take_within_line(struct slice *s, uint32_t *ret)
{
    return !slice_skip(s, "\xe2\x80\xa8") && !slice_skip(s, "\xe2\x80\xa9") && !slice_skip(s, "\xc2\x85") &&
           slice_take_uint(s, 1, ret) && !is_control((uint8_t)*ret) && *ret != '\r' && *ret != '\n';
}

static bool skip_comment(struct slice *s)
{
    uint32_t c;

    while (s->len > 0 && !slice_skip(s, "\n") && !slice_skip(s, "\r\n"))
        if (!take_within_line(s, &c))
            return false;
    return true;
}

static bool skip_string(struct slice *s)
{
    uint32_t c;

    while (take_within_line(s, &c)) {
        if (c == '"')
            return true;
        if (c == '\\' && !(slice_take_uint(s, 1, &c) && slice_has(slice_of("\"\\/bfnrtu"), (uint8_t)c)))
            return false;
    }
    return false;
}

/* They differ, too, on a fourth quote at the end, and on a backslash before an escaped end. */
static bool skip_block_string(struct slice *s)
{
    uint32_t c;

    while (!slice_skip(s, "\"\"\"")) {
        if (slice_skip(s, "\\\\\"\"\""))
            return false;
        if (!slice_skip(s, "\\\"\"\"") && (!slice_take_uint(s, 1, &c) || is_control((uint8_t)c)))
            return false;
    }
    return !slice_skip(s, "\"");
}

static void skip_word(struct slice *s, const char *punctuation)
{
    size_t n = 0;

    while (n < s->len && (is_name_byte(s->ptr[n]) || slice_has(slice_of(punctuation), s->ptr[n])))
        n++;
    *s = slice_from(s->ptr + n, s->len - n);
}

/* What begins with `first`, which has been taken. */
static int finish_token(struct slice *s, uint8_t first)
{
    if (slice_has(slice_of("!$&():=@[]{|}"), first))
        return first;
    if (first == '.')
        return slice_skip(s, "..") ? TOKEN_SPREAD : TOKEN_FAULT;
    if (first == '"')
        return (slice_skip(s, "\"\"") ? skip_block_string(s) : skip_string(s)) ? TOKEN_VALUE : TOKEN_FAULT;
    if (first == '-' || ascii_is_digit((char)first)) {
        skip_word(s, ".+-");
        return TOKEN_VALUE;
    }
    skip_word(s, "");
    return is_name_byte(first) ? TOKEN_NAME : TOKEN_FAULT;
}

/* A fault is sticky: no rule of the grammar accepts it. */
static void advance(struct parser *p)
{
    uint32_t c;

    while (p->kind != TOKEN_FAULT) {
        p->text = p->rest;
        if (slice_skip(&p->rest, "\xef\xbb\xbf"))
            continue;
        if (!slice_take_uint(&p->rest, 1, &c))
            p->kind = TOKEN_END;
        else if (slice_has(slice_of(" \t\r\n,"), (uint8_t)c) || (c == '#' && skip_comment(&p->rest)))
            continue;
        else
            p->kind = c == '#' ? TOKEN_FAULT : finish_token(&p->rest, (uint8_t)c);
        p->text.len -= p->rest.len;
        return;
    }
}

static bool accept(struct parser *p, int kind)
{
    if (p->kind != kind)
        return false;
    advance(p);
    return true;
}

static bool accept_name(struct parser *p, struct slice *ret)
{
    if (p->kind == TOKEN_NAME)
        *ret = p->text;
    return accept(p, TOKEN_NAME);
}

static bool accept_keyword(struct parser *p, const char *word)
{
    return slice_is(p->text, word) && accept(p, TOKEN_NAME);
}

static int malformed(const struct parser *p, struct error *err)
{
    return error_set(err, -EBADMSG, "its GraphQL is malformed at byte %zu",
                     p->document.len - p->rest.len - p->text.len);
}

static int too_deep(struct error *err)
{
    return error_set(err, -EBADMSG, "its GraphQL is nested more than %d deep", GRAPHQL_DEPTH_MAX);
}

/* Skips the group that `opener` begins, if one is next. */
static int skip_group(struct parser *p, int opener, unsigned depth, struct error *err)
{
    int closer = opener == '(' ? ')' : opener == '[' ? ']' : '}';

    if (!accept(p, opener))
        return 0;
    if (depth >= GRAPHQL_DEPTH_MAX)
        return too_deep(err);
    while (!accept(p, closer)) {
        if (p->kind == TOKEN_END || p->kind == TOKEN_FAULT || strchr(")]}", p->kind))
            return malformed(p, err);
        if (!strchr("([{", p->kind))
            advance(p);
        else if (skip_group(p, p->kind, depth + 1, err) < 0)
            return err->code;
    }
    return 0;
}

static int skip_directives(struct parser *p, unsigned depth, struct error *err)
{
    while (accept(p, '@')) {
        if (!accept(p, TOKEN_NAME))
            return malformed(p, err);
        if (skip_group(p, '(', depth, err) < 0)
            return err->code;
    }
    return 0;
}

static int parse_selections(struct parser *p, struct definition *d, unsigned depth, struct error *err);

static int parse_selection(struct parser *p, struct definition *d, unsigned depth, struct error *err)
{
    struct selection s = { .spread = accept(p, TOKEN_SPREAD) };

    if (s.spread && (p->kind != TOKEN_NAME || slice_is(p->text, "on"))) {
        if (accept_keyword(p, "on") && !accept(p, TOKEN_NAME))
            return malformed(p, err);
        return parse_selections(p, d, depth, err);
    }
    if (!accept_name(p, &s.name) || (!s.spread && accept(p, ':') && !accept_name(p, &s.name)))
        return malformed(p, err);
    if (skip_group(p, '(', depth, err) < 0 || skip_directives(p, depth, err) < 0 ||
        (!s.spread && skip_group(p, '{', depth, err) < 0))
        return err->code;

    struct selection *item = LIST_PUSH(p->arena, &d->selections);
    if (!item)
        return error_nomem(err);
    *item = s;
    return 0;
}

/* Directives, and then a selection set. */
static int parse_selections(struct parser *p, struct definition *d, unsigned depth, struct error *err)
{
    if (depth >= GRAPHQL_DEPTH_MAX)
        return too_deep(err);
    if (skip_directives(p, depth, err) < 0)
        return err->code;
    if (!accept(p, '{'))
        return malformed(p, err);
    do {
        if (d->selections.len == GRAPHQL_ROOTS_MAX)
            return error_set(err, -EBADMSG, "its GraphQL selects more than %d fields at once",
                             GRAPHQL_ROOTS_MAX);
        if (parse_selection(p, d, depth + 1, err) < 0)
            return err->code;
    } while (!accept(p, '}'));
    return 0;
}

static struct definition *find_fragment(const struct parser *p, struct slice name)
{
    for (size_t i = 0; i < p->definitions.len; i++) {
        struct definition *d = &p->definitions.items[i];
        if (!d->type && d->name.len == name.len && memcmp(d->name.ptr, name.ptr, name.len) == 0)
            return d;
    }
    return NULL;
}

static int parse_definition(struct parser *p, struct definition *d, struct error *err)
{
    static const char *const types[] = { "query", "mutation", "subscription" };

    for (size_t i = 0; !d->type && i < COUNT(types); i++)
        if (p->kind == '{' || accept_keyword(p, types[i]))
            d->type = types[i];
    if (d->type) {
        (void)accept_name(p, &d->name);
        return skip_group(p, '(', 0, err) < 0 ? err->code : parse_selections(p, d, 0, err);
    }
    if (!accept_keyword(p, "fragment") || !accept_name(p, &d->name) || !accept_keyword(p, "on") ||
        !accept(p, TOKEN_NAME))
        return malformed(p, err);
    if (find_fragment(p, d->name))
        return error_set(err, -EBADMSG, "its GraphQL defines a fragment twice");
    return parse_selections(p, d, 0, err);
}

/* A fragment is followed once for each operation, so a cycle or a doubling chain costs nothing. */
static int collect(struct parser *p, const struct definition *operation, const struct definition *d,
                   struct graphql_roots *roots, struct error *err)
{
    for (size_t i = 0; i < d->selections.len; i++) {
        struct selection s = d->selections.items[i];
        if (roots->len == GRAPHQL_ROOTS_MAX || ++p->steps > STEPS_MAX)
            return error_set(err, -EBADMSG, "its GraphQL has more than %d root fields", GRAPHQL_ROOTS_MAX);
        if (!s.spread) {
            struct graphql_root *root = LIST_PUSH(p->arena, roots);
            if (!root)
                return error_nomem(err);
            *root = (struct graphql_root){ operation->type, operation->name, s.name };
            continue;
        }

        struct definition *fragment = find_fragment(p, s.name);
        if (!fragment)
            return error_set(err, -EBADMSG, "its GraphQL spreads a fragment that it does not define");
        if (fragment->reached_from == operation)
            continue;
        fragment->reached_from = operation;
        if (collect(p, operation, fragment, roots, err) < 0)
            return err->code;
    }
    return 0;
}

int graphql_parse(struct arena *a, struct slice document, struct graphql_roots *roots, struct error *err)
{
    struct parser p = { .arena = a, .document = document, .rest = document };
    size_t before = roots->len;

    for (advance(&p); p.kind != TOKEN_END;) {
        struct definition d = { .name = SLICE_INIT("") }, *item;
        if (p.definitions.len == GRAPHQL_DEFINITIONS_MAX)
            return error_set(err, -EBADMSG, "its GraphQL has more than %d definitions",
                             GRAPHQL_DEFINITIONS_MAX);
        if (parse_definition(&p, &d, err) < 0)
            return err->code;
        item = LIST_PUSH(a, &p.definitions);
        if (!item)
            return error_nomem(err);
        *item = d;
    }
    for (size_t i = 0; i < p.definitions.len; i++) {
        const struct definition *d = &p.definitions.items[i];
        if (d->type && collect(&p, d, d, roots, err) < 0)
            return err->code;
    }
    return roots->len > before ? 0 : error_set(err, -EBADMSG, "its GraphQL has no operation");
}
