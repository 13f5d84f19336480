/* import: makes a policy of another sandbox's settings. It reads no file, and runs nothing that they name.
 *
 * Trust:     the text may be hostile.
 * Invariant: what allows and cannot be expressed is left out. What forbids and cannot be expressed forbids
 *            more, or fails the import. Every key is translated or listed, and the result has been loaded. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

#define IMPORT_FORMATS "srt, claude, codex, cursor, mxc or openshell"

struct import_request {
    const char *name; /* for messages */
    const char *path; /* absolute; some formats depend on where their file lies */
    struct slice text;
    const char *format;           /* NULL: go by the content */
    const char *home, *workspace; /* canonical; to tell which paths lie within which */
    const char *below;            /* where in the workspace relative paths start, as "/sub"; or "" */
};

struct imported {
    struct buf policy;
    struct buf remarks; /* lines for the terminal, escaped: the losses, and then notes on the format */
    size_t losses;
};

/* The caller sets up both buffers. A fault in the text is an error that starts with "NAME:LINE: ". */
MUST_USE int import_policy(struct arena *a, const struct import_request *request, struct imported *ret,
                           struct error *err);
