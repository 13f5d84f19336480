/* keystore: a Java trust store with more certificates in it. No I/O.
 *
 * What comes out is in the JKS format, which every Java reads, whichever format it expects. */
#pragma once

#include "base/buf.h"

/* Appends a store with the certificates of `original` and of `pem`. `original` is JKS, PKCS #12 without a
 * password (as from Java 18 on), or empty. False, with `out` as it was, if it is anything else. */
MUST_USE bool keystore_extend(struct slice original, struct slice pem, struct buf *out);
