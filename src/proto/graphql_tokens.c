#include "proto/graphql_tokens.h"

#include "base/text.h"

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

void graphql_advance(struct parser *p)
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

bool graphql_accept(struct parser *p, int kind)
{
    if (p->kind != kind)
        return false;
    graphql_advance(p);
    return true;
}

bool graphql_accept_name(struct parser *p, struct slice *ret)
{
    if (p->kind == TOKEN_NAME)
        *ret = p->text;
    return graphql_accept(p, TOKEN_NAME);
}

bool graphql_accept_keyword(struct parser *p, const char *word)
{
    return slice_is(p->text, word) && graphql_accept(p, TOKEN_NAME);
}

int graphql_malformed(const struct parser *p, struct error *err)
{
    return error_set(err, -EBADMSG, "its GraphQL is malformed at byte %zu",
                     p->document.len - p->rest.len - p->text.len);
}

int graphql_too_deep(struct error *err)
{
    return error_set(err, -EBADMSG, "its GraphQL is nested more than %d deep", GRAPHQL_DEPTH_MAX);
}

int graphql_skip_group(struct parser *p, int opener, unsigned depth, struct error *err)
{
    int closer = opener == '(' ? ')' : opener == '[' ? ']' : '}';

    if (!graphql_accept(p, opener))
        return 0;
    if (depth >= GRAPHQL_DEPTH_MAX)
        return graphql_too_deep(err);
    while (!graphql_accept(p, closer)) {
        if (p->kind == TOKEN_END || p->kind == TOKEN_FAULT || strchr(")]}", p->kind))
            return graphql_malformed(p, err);
        if (!strchr("([{", p->kind))
            graphql_advance(p);
        else if (graphql_skip_group(p, p->kind, depth + 1, err) < 0)
            return err->code;
    }
    return 0;
}

int graphql_skip_directives(struct parser *p, unsigned depth, struct error *err)
{
    while (graphql_accept(p, '@')) {
        if (!graphql_accept(p, TOKEN_NAME))
            return graphql_malformed(p, err);
        if (graphql_skip_group(p, '(', depth, err) < 0)
            return err->code;
    }
    return 0;
}
