/* vt_filter: takes out of a program's output what would make a terminal reach the clipboard's contents or
 * the host's files. No I/O.
 *
 * Terminals disagree on where a sequence ends, so nothing here depends on that: every introducer counts, even
 * inside another string. A sequence is held only until its head shows what it is, and text is never held.
 *
 * Trust:     every byte is hostile.
 * Invariant: the output never ends inside the head of a sequence, so neither a removal nor what follows can
 *            complete one. It does not depend on how the input was cut. */
#pragma once

#include "base/buf.h"
#include "proto/vt_modes.h"

enum { VT_HELD_MAX = 1024 * 1024 };

/* A zeroed one is ready. */
struct vt_filter {
    bool clipboard_reads; /* they pass */
    bool under_screen;    /* GNU screen would cut tmux's wrapping in the wrong place */
    struct vt_modes modes;
    const char *removed; /* what the latest removed request was for, or NULL. The owner may clear it */

    /* Private. */
    int state, kind;
    struct buf held;
    size_t body;        /* where in `held` the introducer, or the OSC's number, ends */
    uint32_t number;    /* of an OSC */
    bool doomed;        /* it is only read to its end */
    bool open, wrapped; /* a string has passed, and not yet its end; a DCS has, which screen unwraps */
    unsigned owed;      /* bytes of a UTF-8 character */
    int latin;          /* how much of a clipboard query an 8-bit terminal would have seen */
    unsigned depth;     /* of tmux's wrapping */
};

/* Appends what may pass. */
void vt_filter_feed(struct vt_filter *f, struct slice in, struct buf *out);

/* Whether other output could go in here, without cutting a string or a character. */
bool vt_filter_at_rest(const struct vt_filter *f);

void vt_filter_free(struct vt_filter *f);
