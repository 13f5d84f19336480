/* pem: certificates in the text form of RFC 7468. No I/O, and no look at what a certificate says. */
#pragma once

#include "base/buf.h"

/* Moves the next certificate, from its BEGIN line to the end of its END line, to *ret. All else is passed
 * over: comments, and a private key that shares the file. False once there is none. */
MUST_USE bool pem_next(struct slice *text, struct slice *ret);

/* Appends the DER of what pem_next found. False if that is not base64. */
MUST_USE bool pem_decode(struct slice certificate, struct buf *out);

void pem_encode(struct slice der, struct buf *out);
