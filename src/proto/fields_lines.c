/* The fields of the formats that no standard defines: env, INI, netrc and git's credential store.
 *
 * Their readers differ from program to program. Where they do, a value here is the longest that any of them
 * takes, so that a mask leaves no part behind. No text is malformed: what is not a value is stray. */
#include "proto/fields_reader.h"

#include "base/text.h"
#include "proto/url.h"

static struct slice after(struct slice s, size_t n)
{
    return slice_from(s.ptr + n, s.len - n);
}

/* How many bytes at the front are among `set`, or with `wanted` false are not. */
static size_t span(struct slice s, const char *set, bool wanted)
{
    size_t n = 0;

    while (n < s.len && (strchr(set, s.ptr[n]) != NULL) == wanted)
        n++;
    return n;
}

static struct slice skip(struct slice s, const char *set)
{
    return after(s, span(s, set, true));
}

static struct slice until(struct slice s, const char *set)
{
    return slice_from(s.ptr, span(s, set, false));
}

static void continue_after(struct fields_reader *r, struct slice part)
{
    r->rest = after(r->fields.text, (size_t)(part.ptr - r->fields.text.ptr) + part.len);
}

/* The rest of the line. */
static int read_stray(struct fields_reader *r, struct error *err)
{
    struct slice line = until(r->rest, "\r\n"), text = slice_trim(line);

    continue_after(r, line);
    return text.len > 0 ? fields_add(r, (struct field){ FIELD_STRAY, "", "", "" }, text, text, err) : 0;
}

/* The length of the quoted text at the front of `s`, quotes included, or 0. */
static size_t quoted_length(struct slice s, const char *quotes)
{
    for (size_t i = 1; i < s.len && strchr(quotes, s.ptr[0]); i++) {
        if (s.ptr[i] == s.ptr[0])
            return i + 1;
        if (s.ptr[i] == '\\' && s.ptr[0] == '"')
            i++;
    }
    return 0;
}

static int add_quoted(struct fields_reader *r, struct field f, struct slice spelling, struct error *err)
{
    static const char escaped[] = "\"\\nrt", raw[] = "\"\\\n\r\t";
    AUTO_BUF value = BUF_INIT(FIELDS_BYTES_MAX);

    f.quote = (char)spelling.ptr[0];
    for (size_t i = 1; i < spelling.len - 1; i++) {
        const char *found =
            f.quote == '"' && spelling.ptr[i] == '\\' ? strchr(escaped, spelling.ptr[i + 1]) : NULL;
        buf_add_uint(&value, 1, found ? (uint8_t)raw[found - escaped] : spelling.ptr[i]);
        i += found != NULL;
    }
    continue_after(r, spelling);
    return buf_check(&value, err) < 0 ? err->code : fields_add(r, f, spelling, buf_slice(&value), err);
}

/* What follows the separator of an assignment, with any comment after it. */
static int read_assigned(struct fields_reader *r, struct field f, struct error *err)
{
    bool is_env = r->fields.format == FIELDS_ENV;
    const char *comments = is_env ? "#" : "#;";
    struct slice rest = skip(r->rest, " \t"), line = until(rest, "\r\n");
    size_t len = quoted_length(is_env && f.kind == FIELD_VALUE ? rest : line, is_env ? "\"'`" : "\"'");
    struct slice tail = skip(after(rest, len), " \t");

    if (len > 0 && (until(tail, "\r\n").len == 0 || strchr(comments, tail.ptr[0])))
        return add_quoted(r, f, slice_from(rest.ptr, len), err) < 0 ? err->code : read_stray(r, err);

    for (len = 0; len < line.len; len++)
        if (strchr(comments, line.ptr[len]) && strchr(" \t", (line.ptr + len)[-1]))
            break;
    while (len > 0 && strchr(" \t", line.ptr[len - 1]))
        len--;
    line.len = len;
    continue_after(r, line);
    return fields_add(r, f, line, line, err) < 0 ? err->code : read_stray(r, err);
}

static bool take_variable(struct slice *s, struct slice *ret)
{
    struct slice rest = *s;
    size_t len = 0;

    if (slice_skip(&rest, "export ") || slice_skip(&rest, "export\t"))
        rest = skip(rest, " \t");
    while (len < rest.len && (ascii_is_alnum((char)rest.ptr[len]) || strchr("_.-", rest.ptr[len])))
        len++;
    *ret = slice_from(rest.ptr, len);
    rest = skip(after(rest, len), " \t");
    if (len == 0 || !(slice_skip(&rest, "=") || slice_skip(&rest, ": ")))
        return false;
    *s = rest;
    return true;
}

/* The lines of a key that was pasted without quotes belong together, though one may end in "=". */
static struct slice pasted_key(struct slice s)
{
    struct slice line = until(s, "\r\n");
    const uint8_t *begin = memmem(line.ptr, line.len, "-----BEGIN ", strlen("-----BEGIN "));
    size_t len = line.len;

    if (!begin || memmem(line.ptr, line.len, "-----END ", strlen("-----END ")) ||
        (begin > s.ptr && strchr("\"'`", begin[-1])))
        return slice_from(s.ptr, 0);
    for (struct slice rest = after(s, len); (rest = skip(rest, "\r\n")).len > 0; rest = after(s, len)) {
        line = until(rest, "\r\n");
        len = (size_t)(line.ptr - s.ptr) + line.len;
        if (memmem(line.ptr, line.len, "-----END ", strlen("-----END ")))
            break;
    }
    return slice_from(s.ptr, len);
}

int fields_read_env(struct fields_reader *r, struct error *err)
{
    while ((r->rest = skip(r->rest, " \t\r\n")).len > 0) {
        struct field f = { r->rest.ptr[0] == '#' ? FIELD_DISABLED : FIELD_VALUE, .parent = "", .key = "" };
        struct slice rest = skip(r->rest, "# \t"), key;

        if (take_variable(&rest, &key)) {
            f.key = arena_copy(r->arena, key);
            r->rest = rest;
        } else {
            f.kind = FIELD_STRAY;
        }
        struct slice pasted = pasted_key(skip(r->rest, " \t"));
        if (pasted.len > 0) {
            f.kind = FIELD_STRAY;
            f.key = "";
            continue_after(r, pasted);
        }
        if ((pasted.len > 0          ? fields_add(r, f, pasted, pasted, err)
             : f.kind == FIELD_STRAY ? read_stray(r, err)
                                     : read_assigned(r, f, err)) < 0)
            return err->code;
    }
    return 0;
}

/* npm's keys hold colons, and Python's files may have one for the "=". */
static bool take_ini_key(struct slice *s, struct slice *ret)
{
    struct slice line = until(*s, "\r\n");
    size_t len = span(line, "=", false), colon = span(line, ":", false);
    struct slice past_colon = after(line, colon);

    if (colon < len && slice_skip(&past_colon, "://"))
        return false;
    if (colon < len && (len == line.len || slice_skip(&past_colon, ": ")))
        len = colon;
    if (len == 0 || len == line.len)
        return false;
    *ret = slice_trim(slice_from(line.ptr, len));
    *s = after(*s, len + 1);
    return true;
}

int fields_read_ini(struct fields_reader *r, struct error *err)
{
    const char *section = "", *last_key = NULL;
    size_t last_indent = 0;

    while ((r->rest = skip(r->rest, "\r\n")).len > 0) {
        size_t indent = span(r->rest, " \t", true);
        struct slice rest = skip(r->rest, " \t#;"), key;
        struct field f = { rest.len + indent < r->rest.len ? FIELD_DISABLED : FIELD_VALUE,
                           .parent = section };

        if (f.kind == FIELD_VALUE && slice_skip(&rest, "[")) {
            key = until(rest, "]\r\n");
            section = arena_copy(r->arena, slice_trim(key));
            last_key = NULL;
            continue_after(r, key);
            slice_skip(&r->rest, "]");
        } else if (take_ini_key(&rest, &key)) {
            f.key = arena_copy(r->arena, key);
            if (!f.key)
                return error_nomem(err);
            if (f.kind == FIELD_VALUE)
                last_key = f.key, last_indent = indent;
            r->rest = rest;
        } else if (f.kind == FIELD_VALUE && indent > last_indent && until(rest, "\r\n").len > 0) {
            f.key = last_key; /* one more value for it, as in pip's lists */
        }
        if ((f.key ? read_assigned(r, f, err) : read_stray(r, err)) < 0)
            return err->code;
    }
    return 0;
}

static struct slice take_word(struct fields_reader *r)
{
    struct slice rest = skip(r->rest, " \t\r\n");
    size_t len = quoted_length(rest, "\"");
    struct slice word =
        len > 0 && !memchr(rest.ptr, '\n', len) ? slice_from(rest.ptr, len) : until(rest, " \t\r\n");

    continue_after(r, word);
    return word;
}

/* A macro runs to the next empty line. */
static int read_macro(struct fields_reader *r, struct error *err)
{
    do {
        if (read_stray(r, err) < 0)
            return err->code;
        slice_skip(&r->rest, "\r");
        slice_skip(&r->rest, "\n");
    } while (until(r->rest, "\r\n").len > 0);
    return 0;
}

static int read_netrc_entry(struct fields_reader *r, const char **machine, struct error *err)
{
    struct slice before = r->rest, word = take_word(r);
    char key[16];

    if (slice_is(word, "machine") || slice_is(word, "default")) {
        *machine = arena_copy(r->arena, slice_is(word, "default") ? word : take_word(r));
        return 0;
    }
    if (slice_is(word, "macdef"))
        return read_macro(r, err);
    if (!slice_to_text(word, key, sizeof key) ||
        !text_among(key, "login user password passwd account port")) {
        r->rest = before;
        return read_stray(r, err);
    }

    struct field f = { .parent = *machine, .key = arena_copy(r->arena, word) };
    word = take_word(r);
    return quoted_length(word, "\"") > 0 ? add_quoted(r, f, word, err) : fields_add(r, f, word, word, err);
}

int fields_read_netrc(struct fields_reader *r, struct error *err)
{
    const char *machine = "";

    while ((r->rest = skip(r->rest, " \t\r\n")).len > 0)
        if (read_netrc_entry(r, &machine, err) < 0)
            return err->code;
    return 0;
}

static int add_url_part(struct fields_reader *r, struct field f, struct slice spelling, struct error *err)
{
    AUTO_BUF value = BUF_INIT(FIELDS_BYTES_MAX);

    url_decode(spelling, URL_PATH, &value);
    return buf_check(&value, err) < 0 ? err->code : fields_add(r, f, spelling, buf_slice(&value), err);
}

static int read_git_login(struct fields_reader *r, struct slice line, struct error *err)
{
    const uint8_t *at = memrchr(line.ptr, '@', line.len);
    struct slice login = slice_from(line.ptr, at ? (size_t)(at - line.ptr) : 0), scheme, user;

    if (!slice_cut(&login, ':', &scheme) || !slice_skip(&login, "//"))
        return fields_fault(r, "expected https://USER:PASSWORD@HOST", err);

    /* git writes "%3a" for the colon before a port. */
    struct slice host = until(after(line, (size_t)(at - line.ptr) + 1), "/"), name = until(host, "%");
    struct slice port = after(host, name.len);
    const char *parent = slice_skip(&port, "%3a") || slice_skip(&port, "%3A")
                             ? arena_printf(r->arena, "%.*s:%.*s", SLICE_ARGS(name), SLICE_ARGS(port))
                             : arena_copy(r->arena, host);

    if (!slice_cut(&login, ':', &user))
        return add_url_part(r, (struct field){ .parent = parent, .key = "username" }, login, err);
    if (add_url_part(r, (struct field){ .parent = parent, .key = "username" }, user, err) < 0)
        return err->code;
    return add_url_part(r, (struct field){ .parent = parent, .key = "password" }, login, err);
}

int fields_read_git_logins(struct fields_reader *r, struct error *err)
{
    while ((r->rest = skip(r->rest, " \t\r\n")).len > 0) {
        struct slice line = slice_trim(until(r->rest, "\r\n"));
        if ((line.ptr[0] == '#' ? read_stray(r, err) : read_git_login(r, line, err)) < 0)
            return err->code;
        continue_after(r, line);
    }
    return 0;
}
