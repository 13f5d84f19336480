/* xml: reads a settings file such as Maven's into a tree of elements. No I/O.
 *
 * Trust:     the text may hold secrets: no error quotes it.
 * Invariant: attributes are passed over, and a DOCTYPE is refused, so there are no entities but XML's own.
 *
 * A library would do, but loading one would slow every start for the sake of one file. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

enum { XML_DEPTH_MAX = 32 };

struct element {
    const char *name;
    const char *text; /* trimmed, with references replaced */
    LIST(struct element) children;
};

/* -EBADMSG: malformed; the text names the line. */
MUST_USE int xml_parse(struct arena *a, struct slice text, struct element *ret, struct error *err);

/* The first child of that name. If there is none, an element with no text and no children. */
const struct element *xml_child(const struct element *e, const char *name);

/* Appends <name>text</name>, unless the text is empty. */
void xml_write(struct buf *out, const char *name, const char *text);
