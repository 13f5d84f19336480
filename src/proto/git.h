/* git: the URLs of git's HTTP protocols, the commands that begin a push, and git's own ways to say no.
 * See gitprotocol-http(5) and gitprotocol-pack(5). No I/O.
 *
 * Trust:     every byte is hostile.
 * Invariant: a push that parses changes no ref but those that it lists. The pack is never looked at. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

enum git_endpoint {
    GIT_NOWHERE,
    GIT_REFS, /* info/refs */
    GIT_UPLOAD_PACK,
    GIT_UPLOAD_ARCHIVE,
    GIT_RECEIVE_PACK,
    GIT_LFS_BATCH,
    GIT_LFS,  /* objects, locks and verification */
    GIT_FILE, /* anything else beneath NAME.git/, as the dumb protocol fetches */
};

/* `path` is decoded. *ret_repository borrows from it, and is without its slashes and its ".git". */
enum git_endpoint git_endpoint_of(struct slice path, struct slice *ret_repository);

/* "acme/app" for "/acme/app.git/". */
struct slice git_repository_name(struct slice text);

/* Whether it is beneath refs/, and `git check-ref-format` would accept it. */
bool git_ref_is_valid(struct slice ref);

struct git_update {
    struct slice ref;
    bool deletes;
};

struct git_push {
    LIST(struct git_update) updates; /* none in the probe that precedes a large push */
    LIST(struct slice) options;
    bool wants_report, has_sideband;
};

/* Reads as much of a receive-pack request as precedes the pack. *ret borrows from `body`.
 * -EAGAIN: more is needed. -EBADMSG: malformed. */
MUST_USE int git_push_parse(struct arena *a, struct slice body, struct git_push *ret, struct error *err);

/* A receive-pack result that rejects every update for `reason`, one line, and has git print `message`. */
void git_push_reject(const struct git_push *push, struct slice reason, struct slice message, struct buf *out);

/* An upload-pack result that makes git stop, and print `message`. */
void git_error(struct slice message, struct buf *out);
