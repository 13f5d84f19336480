#include "proto/ssh_agent.h"

#include "base/text.h"

enum { SSH_MSG_USERAUTH_REQUEST = 50, RSA_SHA2_FLAGS = 2 | 4 };

static const char *const others[] = {
    [9] = "remove all keys", [17] = "add a key",    [18] = "remove a key",   [19] = "remove all keys",
    [20] = "add a key",      [21] = "remove a key", [22] = "lock the agent", [23] = "unlock the agent",
    [25] = "add a key",      [26] = "add a key",
};

int ssh_message_find(struct slice bytes, struct slice *ret, struct error *err)
{
    uint32_t length;

    if (!slice_take_uint(&bytes, 4, &length))
        return 0;
    if (length == 0 || length > SSH_MESSAGE_MAX)
        return error_set(err, -EMSGSIZE, "a message must have from 1 to %d bytes", SSH_MESSAGE_MAX);
    return slice_take(&bytes, length, ret);
}

static bool take_key(struct slice *s, struct ssh_key *ret)
{
    struct slice blob;

    return ssh_take_string(s, &blob) && ssh_key_parse(blob, ret);
}

static bool take_session_id(struct slice *s, struct slice *ret)
{
    return ssh_take_string(s, ret) && ret->len > 0 && ret->len <= SSH_SESSION_ID_MAX;
}

static bool take_byte(struct slice *s, uint32_t wanted)
{
    uint32_t byte;

    return slice_take_uint(s, 1, &byte) && byte == wanted;
}

static bool parse_login(struct slice data, struct ssh_request *r)
{
    struct slice service, method, algorithm;
    struct ssh_key key;

    if (!take_session_id(&data, &r->session_id) || !take_byte(&data, SSH_MSG_USERAUTH_REQUEST) ||
        !ssh_take_string(&data, &r->user) || !ssh_take_string(&data, &service) ||
        !ssh_take_string(&data, &method) || !take_byte(&data, true) || !ssh_take_string(&data, &algorithm) ||
        !take_key(&data, &key))
        return false;
    if (slice_is(method, "publickey-hostbound-v00@openssh.com") ? !take_key(&data, &r->host_key)
                                                                : !slice_is(method, "publickey"))
        return false;
    return data.len == 0 && slice_is(service, "ssh-connection") && !slice_has(r->user, 0) &&
           text_is(key.fingerprint, r->key.fingerprint);
}

static bool parse_file(struct slice data, struct ssh_request *r)
{
    struct slice reserved, algorithm, hash;

    return slice_skip(&data, "SSHSIG") && ssh_take_string(&data, &r->purpose) &&
           ssh_take_string(&data, &reserved) && ssh_take_string(&data, &algorithm) &&
           ssh_take_string(&data, &hash) && data.len == 0 && reserved.len == 0 &&
           ((slice_is(algorithm, "sha512") && hash.len == 64) ||
            (slice_is(algorithm, "sha256") && hash.len == 32));
}

static void parse_sign(struct slice s, struct ssh_request *r)
{
    struct slice data;
    uint32_t flags;

    if (!take_key(&s, &r->key) || !ssh_take_string(&s, &data) || !slice_take_uint(&s, 4, &flags) ||
        s.len > 0 || (flags & ~(uint32_t)RSA_SHA2_FLAGS))
        return;
    r->kind = parse_file(data, r) ? SSH_SIGN_FILE : parse_login(data, r) ? SSH_SIGN_LOGIN : SSH_OTHER;
    r->what = "sign data that is neither a log-in nor a file";
}

static void parse_extension(struct slice s, struct ssh_request *r)
{
    struct slice name;
    uint32_t forwarding;

    if (!ssh_take_string(&s, &name))
        return;
    if (!slice_is(name, "session-bind@openssh.com")) {
        *r = (struct ssh_request){ SSH_OTHER, "use an extension" };
    } else if (take_key(&s, &r->host_key) && take_session_id(&s, &r->session_id) &&
               ssh_take_string(&s, &r->signature) && slice_take_uint(&s, 1, &forwarding) && s.len == 0) {
        r->kind = SSH_BIND;
        r->forwarding = forwarding != 0;
    }
}

void ssh_request_parse(struct slice message, struct ssh_request *ret)
{
    uint32_t type;

    *ret = (struct ssh_request){ SSH_MALFORMED, "do something unreadable" };
    if (!slice_take_uint(&message, 1, &type))
        return;
    if (type == SSH_AGENTC_REQUEST_IDENTITIES)
        ret->kind = message.len == 0 ? SSH_LIST : SSH_MALFORMED;
    else if (type == SSH_AGENTC_SIGN_REQUEST)
        parse_sign(message, ret);
    else if (type == SSH_AGENTC_EXTENSION)
        parse_extension(message, ret);
    else
        *ret =
            (struct ssh_request){ SSH_OTHER, type < COUNT(others) && others[type] ? others[type]
                                                                                  : "do something unknown" };
}

bool ssh_identities_filter(struct slice message, bool (*keep)(const void *, const struct ssh_key *),
                           const void *context, struct buf *out)
{
    AUTO_BUF kept = BUF_INIT(SSH_MESSAGE_MAX);
    uint32_t count, n_kept = 0;

    if (!take_byte(&message, SSH_AGENT_IDENTITIES_ANSWER) || !slice_take_uint(&message, 4, &count))
        return false;
    for (; count > 0; count--) {
        struct slice blob, comment;
        struct ssh_key key;

        if (!ssh_take_string(&message, &blob) || !ssh_take_string(&message, &comment))
            return false;
        if (!ssh_key_parse(blob, &key) || !keep(context, &key))
            continue;
        buf_add_counted(&kept, 4, blob);
        buf_add_counted(&kept, 4, comment);
        n_kept++;
    }
    buf_add_uint(out, 1, SSH_AGENT_IDENTITIES_ANSWER);
    buf_add_uint(out, 4, n_kept);
    buf_add(out, buf_slice(&kept));
    return !kept.failure && !out->failure;
}
