/* terminal: joins the user's terminal to the run's pty. The workload never holds the user's own.
 *
 * Most commands never change a terminal's modes. For them the user's terminal is left alone: it edits
 * lines and raises signals itself, and can be shared with a pager or with other jobs. Whole lines are
 * passed in. Once the command does change its pty's modes, the user's terminal goes raw for the rest of
 * the run, and the pty does that work instead. */
#pragma once

#include <poll.h>
#include <termios.h>

#include "base/buf.h"

struct terminal {
    uint32_t descriptors; /* bit n: standard descriptor n is a terminal */
    int input, output;    /* the user's, opened anew */
    int master, slave;    /* the run's */
    struct termios first; /* the pty's modes at the start */
    struct termios saved; /* the user's, while raw */
    bool wants_raw, is_raw;
    unsigned waits; /* for the command to take what was passed in */
    struct buf inward, outward;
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

/* Shows what the command has written, and restores the modes. terminal_watch takes them again. */
void terminal_release(struct terminal *t);

void terminal_close(struct terminal *t);
