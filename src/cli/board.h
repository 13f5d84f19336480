/* board: what `paddock watch` knows of a run, and its picture. No I/O.
 *
 * Trust:     hosts, URLs and reasons are the workload's.
 * Invariant: only printable ASCII reaches the screen from them, and no line is wider than the screen. */
#pragma once

#include <jansson.h>

#include "run/console/asking.h"

enum { BOARD_EVENTS = 200, BOARD_HOSTS = 2048, BOARD_TEXT = 400 };

struct board_host {
    char target[300]; /* HOST:PORT */
    json_int_t connections, requests, sent, received, denied;
};

struct board {
    const char *title;
    struct board_host hosts[BOARD_HOSTS]; /* as they first appeared, so that none moves under the cursor */
    size_t n_hosts, selected;
    struct board_event {
        bool denied;
        char text[BOARD_TEXT];
    } events[BOARD_EVENTS]; /* a ring */
    size_t n_events;

    struct query question; /* the oldest; its id is 0 if there is none */
    int seconds_left;
    size_t n_questions;

    char status[BOARD_TEXT]; /* the last line, in place of the keys */
};

void board_add_event(struct board *b, struct slice log_line);
void board_take_scene(struct board *b, const json_t *scene);

/* Returns whether all of the question is on the screen. */
bool board_draw(const struct board *b, size_t rows, size_t columns, struct buf *out);
