#include "proto/ssh_key.h"

#include <sys/types.h>

#include <sha2.h>

#include "base/base64.h"
#include "base/text.h"

static const struct type {
    const char *plain, *certificate;
    size_t fields;
} types[] = {
    { "ssh-ed25519", "ssh-ed25519-cert-v01@openssh.com", 1 },
    { "ssh-rsa", "ssh-rsa-cert-v01@openssh.com", 2 },
    { "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256-cert-v01@openssh.com", 2 },
    { "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384-cert-v01@openssh.com", 2 },
    { "ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521-cert-v01@openssh.com", 2 },
    { "sk-ssh-ed25519@openssh.com", "sk-ssh-ed25519-cert-v01@openssh.com", 2 },
    { "sk-ecdsa-sha2-nistp256@openssh.com", "sk-ecdsa-sha2-nistp256-cert-v01@openssh.com", 3 },
};

static bool take_fingerprint(struct ssh_key *key, struct slice fields)
{
    AUTO_BUF plain = BUF_INIT(SSH_KEY_BYTES_MAX);
    AUTO_BUF text = BUF_INIT(SSH_FINGERPRINT_CHARS);
    uint8_t hash[SHA256_DIGEST_LENGTH];
    SHA2_CTX sha;

    buf_add_counted(&plain, 4, slice_of(key->type));
    buf_add(&plain, fields);
    if (plain.failure)
        return false;
    SHA256Init(&sha);
    SHA256Update(&sha, plain.data, plain.len);
    SHA256Final(hash, &sha);
    buf_add_text(&text, "SHA256:");
    base64_encode(&text, slice_from(hash, sizeof hash), BASE64_UNPADDED);
    return !text.failure && slice_to_text(buf_slice(&text), key->fingerprint, sizeof key->fingerprint);
}

bool ssh_key_parse(struct slice blob, struct ssh_key *ret)
{
    const struct type *t = types;
    struct slice name, nonce;

    if (!ssh_take_string(&blob, &name))
        return false;
    while (t < types + COUNT(types) && !slice_is(name, t->plain) && !slice_is(name, t->certificate))
        t++;
    if (t == types + COUNT(types))
        return false;

    bool certified = slice_is(name, t->certificate);
    if (certified && !ssh_take_string(&blob, &nonce))
        return false;

    struct slice start = blob;
    *ret = (struct ssh_key){ .type = t->plain };
    for (size_t i = 0; i < t->fields; i++)
        if (!ssh_take_string(&blob, &ret->fields[i]))
            return false;
    return (certified || blob.len == 0) && take_fingerprint(ret, slice_from(start.ptr, start.len - blob.len));
}

struct slice ssh_next_word(struct slice *line)
{
    struct slice word;
    size_t n = 0;

    *line = slice_trim(*line);
    while (n < line->len && line->ptr[n] != ' ' && line->ptr[n] != '\t')
        n++;
    return slice_take(line, n, &word) ? word : slice_of("");
}

bool ssh_key_parse_line(struct slice line, struct buf *blob, struct ssh_key *ret)
{
    buf_free(blob);
    (void)ssh_next_word(&line); /* the blob names its type again */
    return base64_decode(blob, ssh_next_word(&line)) && ssh_key_parse(buf_slice(blob), ret);
}

bool ssh_is_fingerprint(const char *text)
{
    AUTO_BUF hash = BUF_INIT(SHA256_DIGEST_LENGTH);
    struct slice rest = slice_of(text);

    return rest.len == SSH_FINGERPRINT_CHARS && slice_skip(&rest, "SHA256:") && base64_decode(&hash, rest);
}
