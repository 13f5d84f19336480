/* scrub_frames: scrubs a stream of framed messages, and leaves the frames as they are. No I/O.
 *
 * Trust:     every byte is a server's.
 * Invariant: a secret is found even if it spans frames, and nothing of a complete message is held back. */
#pragma once

#include "proto/scrub.h"

enum framing {
    FRAMING_NONE,
    FRAMING_WEBSOCKET, /* a server's frames, without extensions (RFC 6455) */
    FRAMING_ENVELOPES, /* gRPC, gRPC-Web and Connect: a byte of flags and four of length */
};

enum { FRAME_HEAD_MAX = 2 + 125 }; /* a WebSocket control frame, which is taken whole */

/* Zero it, and set `framing`. */
struct scrub_frames {
    enum framing framing;
    struct scrub_stream payload;
    uint8_t head[FRAME_HEAD_MAX];
    size_t head_len;
    uint64_t left;      /* of this frame's payload */
    bool ends_message;  /* this frame does */
    uint64_t taken;     /* payload bytes read, */
    uint64_t given;     /* and those written */
    struct buf waiting; /* heads that come after payload which is held back */
    struct buf out;
};

void scrub_frames_free(struct scrub_frames *f);

/* As scrub_next. -EBADMSG: compressed or masked, so that a secret would not be seen. */
MUST_USE int scrub_frames_next(struct scrubber *s, struct scrub_frames *f, struct slice *data, bool last,
                               struct error *err);
