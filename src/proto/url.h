/* url: the path and query of a request, and the ways in which a server might read them. No I/O.
 *
 * Trust:     every byte is hostile.
 * Invariant: nothing here repairs a target. One that servers read in different ways is reported. */
#pragma once

#include "base/buf.h"

enum url_decoding {
    URL_PATH, /* %XX */
    URL_FORM, /* and + is a space */
};

/* The query is without its "?", and empty if there is none. */
void url_split(struct slice target, struct slice *ret_path, struct slice *ret_query);

/* Appends the decoded text. False if a % lacks its two digits: that one is copied as it stands. */
bool url_decode(struct slice text, enum url_decoding how, struct buf *out);

/* Appends the text with %XX for all but letters, digits, - . _ ~ and the characters in `spared`. */
void url_encode(struct slice text, const char *spared, struct buf *out);

/* Takes the next NAME[=VALUE] of a query or a form. Both borrow from it, still encoded. */
MUST_USE bool url_next_parameter(struct slice *query, struct slice *ret_name, struct slice *ret_value);

/* NULL if the path has one meaning, apart from whether %2F divides it. Otherwise what is wrong, as a
 * phrase such as "a dot segment": servers differ on those, on "//", ";", "\" and on decoding twice. */
const char *url_path_ambiguity(struct slice path);
