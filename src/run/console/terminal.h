/* terminal: joins the user's terminal to the run's pty. The workload never holds the user's own.
 *
 * Most commands never change a terminal's modes. For them the user's terminal is left alone: it edits
 * lines and raises signals itself, and can be shared with a pager or with other jobs. Whole lines are
 * passed in. Once the command does change its pty's modes, the user's terminal goes raw for the rest of
 * the run, and the pty does that work instead.
 *
 * Trust:     all that comes from the pty is hostile.
 * Invariant: it reaches the user's terminal only through vt_filter, and not at all while that is lent. */
#pragma once

#include <poll.h>
#include <termios.h>

#include "base/buf.h"
#include "proto/vt_filter.h"
#include "proto/vt_keys.h"

/* With Ctrl, this key opens a waiting question. */
enum { TERMINAL_KEY = ']' };

struct terminal {
    uint32_t descriptors; /* bit n: standard descriptor n is a terminal */
    int input, output;    /* the user's, opened anew */
    int master, slave;    /* the run's */
    struct termios first; /* the pty's modes at the start */
    struct termios saved; /* the user's, while raw */
    bool wants_raw, is_raw;
    unsigned waits; /* for the command to take what was passed in */
    struct buf inward, outward;

    struct vt_filter filter;
    struct vt_keys keys;
    bool piped;    /* output also goes to another program, which may show it here unfiltered */
    bool mid_line; /* the last that was shown is no line end */
    int64_t heard_at, paste_key_at; /* by clock_ms; 0 is never */
    int64_t shrunk_until;           /* the pty is a row short, to have the command redraw */

    /* For whoever asks questions. */
    bool reserving;     /* set it to keep TERMINAL_KEY from the command */
    bool summoned;      /* the key was pressed; clear it */
    struct buf summons; /* as it was encoded */
    bool lent;
    struct buf typed; /* while lent: what the terminal has sent */
    struct buf undo;  /* while lent: what to write to it on taking it back */

    bool key_ends_line; /* in the user's modes, in place of `line_end` */
    cc_t line_end;
};

enum { TERMINAL_POLLS = 3 };

/* Finds which standard descriptors are terminals. With none, every other call does nothing. */
MUST_USE int terminal_open(struct terminal *t, struct error *err);

/* Takes the pty's master, and gives the pty the modes and size of the user's terminal. */
MUST_USE int terminal_attach(struct terminal *t, int master, struct error *err);

/* Fills in what to wait for, and returns the longest wait in milliseconds, or -1. */
int terminal_watch(struct terminal *t, struct pollfd fds[TERMINAL_POLLS]);
void terminal_relay(struct terminal *t, const struct pollfd fds[TERMINAL_POLLS]);

void terminal_resize(const struct terminal *t);

/* Whether the command draws on the screen, as opposed to printing lines. */
bool terminal_is_drawn_on(const struct terminal *t);

/* Queues paddock's own bytes, unfiltered, behind the command's. Cancels any string that it has left open. */
void terminal_show(struct terminal *t, const char *bytes);

/* Has a full-screen command draw everything again. */
void terminal_redraw(struct terminal *t);

/* Cuts the command off from the screen and the keys, which go raw. terminal_release also takes it back. */
MUST_USE bool terminal_lend(struct terminal *t);
void terminal_take_back(struct terminal *t);

/* Shows what the command has written, and restores the modes. terminal_watch takes them again. */
void terminal_release(struct terminal *t);

void terminal_close(struct terminal *t);

/* terminal_input.c, for terminal_relay: queues input for the command, up to the reserved key. What follows
 * that was typed ahead of the question, and is dropped. */
void terminal_take_input(struct terminal *t, struct slice bytes);
