#include "rows.h"

#include "proto/known_hosts.h"
#include "proto/ssh_agent.h"

#define KEY "\0\0\0\x15\0\0\0\x0bssh-ed25519\0\0\0\x02KK"
#define OTHER_KEY "\0\0\0\x15\0\0\0\x0bssh-ed25519\0\0\0\x02OO"
#define BIND "\x1b\0\0\0\x18session-bind@openssh.com" KEY
#define LOGIN(type, key)                                                                                     \
    "\0\0\0\x4a\0\0\0\x02id" type "\0\0\0\x01u\0\0\0\x0essh-"                                                \
    "connection\0\0\0\x09publickey\x01\0\0\0\x01z" key
#define HASH "\0\0\0\x20ghijklmnopqrstuvghijklmnopqrstuv"
#define SIGN(data, flags) "\x0d" KEY data "\0\0\0" flags

static const struct request_row {
    const char *name;
    struct slice message;
    unsigned kind;
} requests[] = {
    { "list", SLICE_INIT("\x0b"), SSH_LIST },
    { "list, and more", SLICE_INIT("\x0b\0"), SSH_MALFORMED },
    { "add", SLICE_INIT("\x11"), SSH_OTHER },
    { "an unknown type", SLICE_INIT("\xff"), SSH_OTHER },
    { "another extension", SLICE_INIT("\x1b\0\0\0\x05query"), SSH_OTHER },
    { "bind", SLICE_INIT(BIND "\0\0\0\x02id\0\0\0\x01s\0"), SSH_BIND },
    { "bind, and more", SLICE_INIT(BIND "\0\0\0\x02id\0\0\0\x01s\0\0"), SSH_MALFORMED },
    { "bind to no session", SLICE_INIT(BIND "\0\0\0\0\0\0\0\x01s\0"), SSH_MALFORMED },
    { "log in", SLICE_INIT(SIGN(LOGIN("\x32", KEY), "\x04")), SSH_SIGN_LOGIN },
    { "an unknown flag", SLICE_INIT(SIGN(LOGIN("\x32", KEY), "\x08")), SSH_MALFORMED },
    { "another packet", SLICE_INIT(SIGN(LOGIN("\x33", KEY), "\0")), SSH_OTHER },
    { "log in as another key", SLICE_INIT(SIGN(LOGIN("\x32", OTHER_KEY), "\0")), SSH_OTHER },
    { "a file", SLICE_INIT(SIGN("\0\0\0\x3fSSHSIG\0\0\0\x03git\0\0\0\0\0\0\0\x06sha256" HASH, "\0")),
      SSH_SIGN_FILE },
    { "a short hash", SLICE_INIT(SIGN("\0\0\0\x3fSSHSIG\0\0\0\x03git\0\0\0\0\0\0\0\x06sha512" HASH, "\0")),
      SSH_OTHER },
};

static void check_request(void **state)
{
    const struct request_row *row = *state;
    AUTO_BUF framed = BUF_INIT(KIB);
    struct ssh_request request;
    struct slice message;
    struct error err;

    buf_add_counted(&framed, 4, row->message);
    for (size_t n = 0; n < framed.len; n++)
        assert_int_equal(ssh_message_find(slice_from(framed.data, n), &message, &err), 0);
    assert_int_equal(ssh_message_find(buf_slice(&framed), &message, &err), 1);
    ssh_request_parse(message, &request);
    assert_int_equal(request.kind, row->kind);

    for (size_t n = 0; row->kind > SSH_OTHER && n < message.len; n++) {
        ssh_request_parse(slice_from(message.ptr, n), &request);
        assert_int_equal(request.kind, SSH_MALFORMED);
    }
}

static const struct host_row {
    const char *name, *line, *host;
    int kind; /* -1: it does not match */
} hosts[] = {
    { "a name", "example.com key", "example.com", KNOWN_KEY },
    { "a list, tabs and capitals", " a,EXAMPLE.com\tkey\r", "example.com", KNOWN_KEY },
    { "a prefix", "example.co key", "example.com", -1 },
    { "a suffix", "www.example.com key", "example.com", -1 },
    { "a port", "[example.com]:2222 key", "[example.com]:2222", KNOWN_KEY },
    { "another port", "[example.com]:2222 key", "example.com", -1 },
    { "a pattern", "*.ex?mple.com* key", "a.b.example.com", KNOWN_KEY },
    { "negation", "*.example.com,!a.* key", "a.example.com", -1 },
    { "a comment", "#,example.com key", "example.com", -1 },
    { "a later line", "other key2\n\nexample.com key", "example.com", KNOWN_KEY },
    { "revoked", "@revoked * key", "example.com", KNOWN_REVOKED },
    { "an authority", "@cert-authority *.com key", "example.com", KNOWN_AUTHORITY },
    { "an unknown marker", "@other example.com key", "example.com", -1 },
    { "hashed by ssh-keygen", "|1|haMou4lE4uZ0uFFfs8wrS499VLY=|24/4hcKi8x2U7VxVbxiRbXDAc14= key",
      "example.com", KNOWN_KEY },
    { "another's hash", "|1|haMou4lE4uZ0uFFfs8wrS499VLY=|24/4hcKi8x2U7VxVbxiRbXDAc14= key", "example.org",
      -1 },
    { "an empty hash", "|1|| key", "example.com", -1 },
};

static void check_host(void **state)
{
    const struct host_row *row = *state;
    struct slice text = slice_of(row->line);
    struct known_host found;

    assert_int_equal(known_hosts_next(&text, row->host, &found) ? (int)found.kind : -1, row->kind);
    assert_true(row->kind < 0 || slice_is(found.key, "key"));
}

int main(void)
{
    return RUN_ROWS(requests, check_request) + RUN_ROWS(hosts, check_host);
}
