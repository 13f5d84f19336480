#include "proto/known_hosts.h"

#include <sys/types.h>

#include <sha1.h>

#include "base/base64.h"
#include "base/text.h"

/* One half of an HMAC whose key is shorter than a block. */
static void hash_keyed(struct slice key, uint8_t pad, struct slice data, uint8_t out[SHA1_DIGEST_LENGTH])
{
    uint8_t block[SHA1_BLOCK_LENGTH];
    SHA1_CTX sha;

    for (size_t i = 0; i < sizeof block; i++)
        block[i] = pad ^ (i < key.len ? key.ptr[i] : 0);
    SHA1Init(&sha);
    SHA1Update(&sha, block, sizeof block);
    SHA1Update(&sha, data.ptr, data.len);
    SHA1Final(out, &sha);
}

/* SALT|HMAC-SHA1 */
static bool hash_matches(struct slice hashed, const char *name)
{
    AUTO_BUF salt = BUF_INIT(SHA1_DIGEST_LENGTH);
    AUTO_BUF wanted = BUF_INIT(SHA1_DIGEST_LENGTH);
    uint8_t mac[SHA1_DIGEST_LENGTH];
    struct slice first;

    if (!slice_cut(&hashed, '|', &first) || !base64_decode(&salt, first) || !base64_decode(&wanted, hashed) ||
        wanted.len != sizeof mac)
        return false;
    hash_keyed(buf_slice(&salt), 0x36, slice_of(name), mac);
    hash_keyed(buf_slice(&salt), 0x5c, slice_from(mac, sizeof mac), mac);
    return memcmp(mac, wanted.data, sizeof mac) == 0;
}

/* Only * and ? are special, so fnmatch will not do: brackets are part of the name. */
static bool pattern_matches(struct slice pattern, const char *name)
{
    const char *resume = NULL;
    size_t i = 0, after_star = 0;

    while (*name) {
        char c = ascii_lower((char)(i < pattern.len ? pattern.ptr[i] : 0));
        if (c == '*') {
            after_star = ++i;
            resume = name;
        } else if (c == '?' || c == *name) {
            i++;
            name++;
        } else if (resume) {
            i = after_star;
            name = ++resume;
        } else {
            return false;
        }
    }
    while (i < pattern.len && pattern.ptr[i] == '*')
        i++;
    return i == pattern.len;
}

static bool hosts_match(struct slice hosts, const char *name)
{
    struct slice pattern;
    bool found = false;

    if (slice_skip(&hosts, "|1|"))
        return hash_matches(hosts, name);
    while (slice_next_field(&hosts, ',', &pattern)) {
        bool negated = slice_skip(&pattern, "!");
        if (!pattern_matches(pattern, name))
            continue;
        if (negated)
            return false;
        found = true;
    }
    return found;
}

bool known_hosts_next(struct slice *text, const char *name, struct known_host *ret)
{
    struct slice line;

    while (slice_next_field(text, '\n', &line)) {
        struct slice hosts = ssh_next_word(&line);

        ret->kind = slice_is(hosts, "@revoked")          ? KNOWN_REVOKED
                    : slice_is(hosts, "@cert-authority") ? KNOWN_AUTHORITY
                                                         : KNOWN_KEY;
        if (ret->kind != KNOWN_KEY)
            hosts = ssh_next_word(&line);
        ret->key = slice_trim(line);
        if (!slice_skip(&hosts, "#") && hosts_match(hosts, name))
            return true;
    }
    return false;
}
