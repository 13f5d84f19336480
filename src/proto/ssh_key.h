/* ssh_key: OpenSSH's public keys, on the wire and as a line of text. No I/O, and no signatures.
 *
 * Invariant: a key is known by its fingerprint, and a certificate by that of the key within it. */
#pragma once

#include "base/buf.h"

enum { SSH_KEY_BYTES_MAX = 16 * 1024, SSH_KEY_FILE_MAX = 32 * 1024, SSH_FINGERPRINT_CHARS = 50 };

struct ssh_key {
    const char *type;                            /* of the plain key: "ssh-ed25519" */
    struct slice fields[3];                      /* those of that type, in order */
    char fingerprint[SSH_FINGERPRINT_CHARS + 1]; /* "SHA256:...", as ssh-keygen -l prints it */
};

static inline MUST_USE bool ssh_take_string(struct slice *s, struct slice *ret)
{
    return slice_take_counted(s, 4, ret);
}

/* *ret borrows from `blob`. Of a certificate only the key is read, and nothing is vouched for. */
MUST_USE bool ssh_key_parse(struct slice blob, struct ssh_key *ret);

/* "TYPE BASE64 [COMMENT]". `blob` is emptied, and then holds what *ret borrows. */
MUST_USE bool ssh_key_parse_line(struct slice line, struct buf *blob, struct ssh_key *ret);

bool ssh_is_fingerprint(const char *text);

/* Takes the next word of a line, in which spaces and tabs separate them. Empty at the end. */
struct slice ssh_next_word(struct slice *line);
