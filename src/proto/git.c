#include "proto/git.h"

#include "base/text.h"

enum { PACKET_HEADER = 4, PACKET_MAX = 65520, SHA1_DIGITS = 40, SHA256_DIGITS = 64 };
enum { BAND_DATA = 1, BAND_MESSAGE = 2 };

/* The first that fits decides. */
static const struct {
    const char *text;
    bool ends_path;
    enum git_endpoint endpoint;
} marks[] = {
    { "/info/refs", true, GIT_REFS },
    { "/git-upload-pack", true, GIT_UPLOAD_PACK },
    { "/git-upload-archive", true, GIT_UPLOAD_ARCHIVE },
    { "/git-receive-pack", true, GIT_RECEIVE_PACK },
    { "/info/lfs/objects/batch", true, GIT_LFS_BATCH },
    { "/info/lfs/", false, GIT_LFS },
    { "/gitlab-lfs/objects/", false, GIT_LFS },
    { ".git/", false, GIT_FILE },
};

static bool drop_suffix(struct slice *s, const char *suffix)
{
    if (!slice_ends_nocase(*s, suffix))
        return false;
    s->len -= strlen(suffix);
    return true;
}

/* git looks for NAME, NAME.git, NAME/.git and NAME.git/.git. */
struct slice git_repository_name(struct slice text)
{
    slice_skip(&text, "/");
    drop_suffix(&text, "/");
    drop_suffix(&text, "/.git");
    drop_suffix(&text, ".git");
    return text;
}

enum git_endpoint git_endpoint_of(struct slice path, struct slice *ret_repository)
{
    drop_suffix(&path, "/");
    for (size_t i = 0; i < COUNT(marks); i++) {
        for (size_t len = marks[i].ends_path ? path.len : 0; len <= path.len; len++) {
            struct slice before = slice_from(path.ptr, len);
            if (drop_suffix(&before, marks[i].text)) {
                *ret_repository = git_repository_name(before);
                return marks[i].endpoint;
            }
        }
    }
    return GIT_NOWHERE;
}

static bool is_valid_component(struct slice c)
{
    if (c.len == 0 || c.ptr[0] == '.' || drop_suffix(&c, ".lock"))
        return false;
    for (size_t i = 0; i < c.len; i++)
        if (c.ptr[i] <= ' ' || slice_has(slice_of("~^:?*[\\\x7f"), c.ptr[i]))
            return false;
    return !slice_contains(c, slice_of("..")) && !slice_contains(c, slice_of("@{"));
}

bool git_ref_is_valid(struct slice ref)
{
    struct slice component;

    if (!slice_skip(&ref, "refs/") || drop_suffix(&ref, "."))
        return false;
    while (slice_cut(&ref, '/', &component))
        if (!is_valid_component(component))
            return false;
    return is_valid_component(ref);
}

static int malformed(const char *what, struct error *err)
{
    return error_set(err, -EBADMSG, "its push has a malformed %s", what);
}

static int hex_digit(uint8_t c)
{
    return ascii_is_digit((char)c) ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* 1 for a packet, and 0 for a flush. */
static int next_packet(struct slice *in, struct slice *ret, struct error *err)
{
    struct slice header;
    size_t len = 0;

    if (!slice_take(in, PACKET_HEADER, &header))
        return error_set(err, -EAGAIN, "its push is cut short");
    for (size_t i = 0; i < header.len; i++) {
        if (hex_digit(header.ptr[i]) < 0)
            return malformed("packet", err);
        len = len * 16 + (size_t)hex_digit(header.ptr[i]);
    }
    if (len == 0)
        return 0;
    if (len <= PACKET_HEADER || len > PACKET_MAX)
        return malformed("packet", err);
    return slice_take(in, len - PACKET_HEADER, ret) ? 1 : error_set(err, -EAGAIN, "its push is cut short");
}

static bool is_object_id(struct slice id)
{
    for (size_t i = 0; i < id.len; i++)
        if (hex_digit(id.ptr[i]) < 0)
            return false;
    return id.len == SHA1_DIGITS || id.len == SHA256_DIGITS;
}

static bool is_zero(struct slice id)
{
    while (slice_skip(&id, "0"))
        continue;
    return id.len == 0;
}

struct parser {
    struct arena *arena;
    struct slice in;
    struct git_push *push;
    bool has_options;
};

/* OLD NEW REF */
static int add_update(struct parser *p, struct slice line, struct error *err)
{
    struct slice old_id, new_id;

    if (!slice_cut(&line, ' ', &old_id) || !slice_cut(&line, ' ', &new_id) || !is_object_id(old_id) ||
        !is_object_id(new_id) || old_id.len != new_id.len)
        return malformed("command", err);
    if (!git_ref_is_valid(line))
        return malformed("ref name", err);

    struct git_update *update = LIST_PUSH(p->arena, &p->push->updates);
    if (!update)
        return error_nomem(err);
    *update = (struct git_update){ line, is_zero(new_id) };
    return 0;
}

/* git takes capabilities from any line, and divides them at any white space. */
static int read_capabilities(struct parser *p, struct slice list, struct error *err)
{
    struct slice word, name;

    for (size_t i = 0; i < list.len; i++)
        if (list.ptr[i] < ' ')
            return malformed("list of capabilities", err);
    while (slice_next_field(&list, ' ', &word)) {
        if (!slice_next_field(&word, '=', &name))
            continue;
        p->push->wants_report |= slice_is(name, "report-status") || slice_is(name, "report-status-v2");
        p->push->has_sideband |= slice_is(name, "side-band-64k");
        p->has_options |= slice_is(name, "push-options");
    }
    return 0;
}

static bool is_signature_kind(struct slice rest)
{
    return slice_is(rest, "PGP SIGNATURE-----") || slice_is(rest, "PGP MESSAGE-----") ||
           slice_is(rest, "SIGNED MESSAGE-----") || slice_is(rest, "SSH SIGNATURE-----");
}

/* git joins a certificate's packets, and takes for commands all that lies between the first empty line and
 * the last line that starts a signature. With one line a packet and one signature, so does this. */
static int read_certificate(struct parser *p, struct error *err)
{
    enum { HEADERS, COMMANDS, SIGNATURE } part = HEADERS;
    struct slice packet, line;

    for (size_t n = 0;; n++) {
        int more = next_packet(&p->in, &packet, err);
        if (more < 0)
            return more;
        if (!more || !slice_cut(&packet, '\n', &line) || packet.len > 0 || slice_has(line, 0))
            break;
        if (slice_is(line, "push-cert-end") && part == SIGNATURE)
            return 0;
        if (slice_skip(&line, "push-cert-end") || (n == 0 && line.len == 0))
            break;
        if (slice_skip(&line, "-----BEGIN ")) {
            if (part != COMMANDS || !is_signature_kind(line))
                break;
            part = SIGNATURE;
        } else if (part == HEADERS && line.len == 0) {
            part = COMMANDS;
        } else if (part == COMMANDS && add_update(p, line, err) < 0) {
            return err->code;
        }
    }
    return malformed("certificate", err);
}

static int read_commands(struct parser *p, struct error *err)
{
    struct slice packet, line;
    bool certified = false;
    int more;

    while ((more = next_packet(&p->in, &packet, err)) > 0) {
        drop_suffix(&packet, "\n");
        if (certified)
            return malformed("certificate", err);
        if (slice_skip(&packet, "shallow ")) {
            if (!is_object_id(packet))
                return malformed("shallow line", err);
            continue;
        }
        if (!slice_next_field(&packet, 0, &line))
            return malformed("command", err);
        certified = slice_is(line, "push-cert");
        if (read_capabilities(p, packet, err) < 0 ||
            (certified ? read_certificate(p, err) : add_update(p, line, err)) < 0)
            return err->code;
    }
    return more;
}

static int read_options(struct parser *p, struct error *err)
{
    struct slice packet;
    int more;

    while ((more = next_packet(&p->in, &packet, err)) > 0) {
        struct slice *option = LIST_PUSH(p->arena, &p->push->options);
        if (!option)
            return error_nomem(err);
        drop_suffix(&packet, "\n");
        if (slice_has(packet, 0) || slice_has(packet, '\n'))
            return malformed("option", err);
        *option = packet;
    }
    return more;
}

int git_push_parse(struct arena *a, struct slice body, struct git_push *ret, struct error *err)
{
    struct parser p = { a, body, ret };

    *ret = (struct git_push){ 0 };
    if (read_commands(&p, err) < 0)
        return err->code;
    return p.has_options ? read_options(&p, err) : 0;
}

static void add_banded(uint8_t band, struct slice data, struct buf *out)
{
    enum { ROOM = PACKET_MAX - PACKET_HEADER - 1 };
    struct slice part;

    while (data.len > 0 && slice_take(&data, data.len < ROOM ? data.len : ROOM, &part)) {
        buf_printf(out, "%04zx%c", PACKET_HEADER + 1 + part.len, band);
        buf_add(out, part);
    }
}

void git_push_reject(const struct git_push *push, struct slice reason, struct slice message, struct buf *out)
{
    AUTO_BUF report = BUF_INIT(out->max);

    buf_add_text(&report, "000eunpack ok\n");
    for (size_t i = 0; i < push->updates.len; i++) {
        struct slice ref = push->updates.items[i].ref;
        size_t len = PACKET_HEADER + strlen("ng  \n") + ref.len + reason.len;
        if (len <= PACKET_MAX) /* git reports a ref that is left out as failed */
            buf_printf(&report, "%04zxng %.*s %.*s\n", len, SLICE_ARGS(ref), SLICE_ARGS(reason));
    }
    if (push->has_sideband) {
        buf_add_text(&report, "0000");
        add_banded(BAND_MESSAGE, message, out);
        add_banded(BAND_DATA, buf_slice(&report), out);
    } else {
        buf_add(out, buf_slice(&report));
    }
    buf_add_text(out, "0000");
    if (report.failure)
        out->failure = report.failure;
}

void git_error(struct slice message, struct buf *out)
{
    buf_printf(out, "%04zxERR %.*s", PACKET_HEADER + strlen("ERR ") + message.len, SLICE_ARGS(message));
}
