#include "proto/hello.h"

#include "base/buf.h"

enum { RECORD_FIRST_TYPE = 20, RECORD_ALERT = 21, RECORD_HANDSHAKE = 22, RECORD_LAST_TYPE = 24 };
enum { RECORD_BODY_MAX = 16 * 1024, ALERT_BYTES = 2, VERSION_MAJOR = 3 };
enum { CLIENT_HELLO = 1, VERSION_AND_RANDOM_BYTES = 34, EXTENSION_SERVER_NAME = 0, NAME_TYPE_HOST = 0 };

const struct slice hello_access_denied = SLICE_INIT("\x15\x03\x03\x00\x02\x02\x31");

static int malformed(const char *what, struct error *err)
{
    return error_set(err, -EBADMSG, "%s", what);
}

/* Some servers ignore a record's version, as RFC 8446 tells them to. So an odd version does not make it
 * another protocol, if the rest is the start of a ClientHello, or an alert that a server might skip. */
static enum hello_kind classify(struct slice bytes)
{
    const uint8_t *p = bytes.ptr;

    if (bytes.len > 0 && (p[0] < RECORD_FIRST_TYPE || p[0] > RECORD_LAST_TYPE))
        return HELLO_NOT_TLS;
    if (bytes.len < 2)
        return HELLO_INCOMPLETE;
    if (p[1] == VERSION_MAJOR)
        return HELLO_TLS;
    if (p[0] != RECORD_HANDSHAKE && p[0] != RECORD_ALERT)
        return HELLO_NOT_TLS;
    if (bytes.len < HELLO_KIND_BYTES)
        return HELLO_INCOMPLETE;

    size_t len = (size_t)p[3] << 8 | p[4];
    bool plausible = p[0] == RECORD_ALERT ? len == ALERT_BYTES : len > 0 && p[5] == CLIENT_HELLO;
    return plausible ? HELLO_TLS : HELLO_NOT_TLS;
}

/* Appends the body of the next record. -EAGAIN: it has not all come. */
static int take_record(struct slice *in, struct buf *message, struct error *err)
{
    uint32_t type, version, len;
    struct slice body;

    if (!slice_take_uint(in, 1, &type))
        return -EAGAIN;
    if (type != RECORD_HANDSHAKE)
        return malformed("another record comes before the end of the ClientHello", err);
    if (!slice_take_uint(in, 2, &version) || !slice_take_uint(in, 2, &len))
        return -EAGAIN;
    if (len == 0 || len > RECORD_BODY_MAX)
        return malformed("a record has an impossible length", err);
    if (!slice_take(in, len, &body))
        return -EAGAIN;
    buf_add(message, body);
    return buf_check(message, err);
}

/* Joins records in `message` until they hold the first handshake message. *ret borrows its body. */
static int take_message(struct slice in, struct buf *message, struct slice *ret, struct error *err)
{
    for (;;) {
        int r = take_record(&in, message, err);
        struct slice joined = buf_slice(message);
        uint32_t type;

        if (r < 0)
            return r;
        if (!slice_take_uint(&joined, 1, &type) || type != CLIENT_HELLO)
            return malformed("it does not begin with a ClientHello", err);
        if (slice_take_counted(&joined, 3, ret))
            return joined.len == 0 ? 0 : malformed("more follows the ClientHello in its record", err);
    }
}

static int parse_server_name(struct slice extension, struct hello *ret, struct error *err)
{
    struct slice list, name;
    uint32_t type;

    if (*ret->name)
        return malformed("it names more than one server", err);
    if (!slice_take_counted(&extension, 2, &list) || extension.len > 0 || !slice_take_uint(&list, 1, &type) ||
        type != NAME_TYPE_HOST || !slice_take_counted(&list, 2, &name) || name.len == 0 ||
        !slice_to_text(name, ret->name, sizeof ret->name))
        return malformed("its server name is malformed", err);
    return list.len == 0 ? 0 : malformed("it names more than one server", err);
}

static int parse_body(struct slice in, struct hello *ret, struct error *err)
{
    struct slice skipped, extensions = { 0 }, extension;
    uint32_t type;

    /* The session, the cipher suites and the compression methods. Before TLS 1.3, it could end there. */
    if (!slice_take(&in, VERSION_AND_RANDOM_BYTES, &skipped) || !slice_take_counted(&in, 1, &skipped) ||
        !slice_take_counted(&in, 2, &skipped) || !slice_take_counted(&in, 1, &skipped) ||
        (in.len > 0 && !slice_take_counted(&in, 2, &extensions)) || in.len > 0)
        return malformed("the ClientHello is malformed", err);

    while (extensions.len > 0) {
        if (!slice_take_uint(&extensions, 2, &type) || !slice_take_counted(&extensions, 2, &extension))
            return malformed("an extension is malformed", err);
        if (type == EXTENSION_SERVER_NAME && parse_server_name(extension, ret, err) < 0)
            return err->code;
    }
    return 0;
}

int hello_parse(struct slice bytes, bool ended, struct hello *ret, struct error *err)
{
    AUTO_BUF message = BUF_INIT(HELLO_BYTES_MAX);
    struct slice body = { 0 };

    *ret = (struct hello){ .kind = classify(bytes) };
    if (ret->kind == HELLO_INCOMPLETE && ended)
        ret->kind = HELLO_NOT_TLS;
    if (ret->kind != HELLO_TLS)
        return 0;

    bool full = bytes.len >= HELLO_BYTES_MAX;
    int r = take_message(full ? slice_from(bytes.ptr, HELLO_BYTES_MAX) : bytes, &message, &body, err);
    if (r != -EAGAIN)
        return r < 0 ? r : parse_body(body, ret, err);
    if (full)
        return error_set(err, -EMSGSIZE, "the ClientHello is over the limit of %d bytes", HELLO_BYTES_MAX);
    if (ended)
        return malformed("the ClientHello is cut short", err);
    ret->kind = HELLO_INCOMPLETE;
    return 0;
}
