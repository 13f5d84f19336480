/* h1_talk: all the messages of one direction of a connection, read and written as the gateway does. */
#pragma once

#include "fuzz.h"
#include "proto/h1.h"

struct h1_message {
    struct http_head head, trailers;
    struct h1_framing framing;
    struct slice body;
    size_t end; /* where in the input; 0 if it has not ended */
};

struct h1_talk {
    LIST(struct h1_message) messages;
    const char *fault; /* why what follows them was refused, or NULL */
};

/* `answers` is empty for requests, and else the method to which each response replies. */
struct h1_talk h1_talk_read(struct arena *a, struct slice answers, struct cutter input);

/* Appends the messages that have ended. */
void h1_talk_write(const struct h1_talk *t, struct slice answers, struct buf *out);
