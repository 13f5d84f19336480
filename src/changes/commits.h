/* commits: brings the branches, tags, stash and index of a review or a clone to the host's repository.
 *
 * Trust:     the workload wrote every object, ref and index in the layer.
 * Invariant: no file of the layer's git directory is copied. Objects arrive in one new pack, each hashed and
 *            checked anew; refs and the index are written afresh. A ref moves only from the value that the
 * run began with, and no hook runs.
 *
 * For `diff`:  commits_find, commits_examine, commits_describe.
 * For `apply`: commits_find, commits_stage, and as a step of the journal commits_play.
 * For `undo`:  commits_play backwards.
 * The layer's git directory must be left as it is. What has been played is not found again. */
#pragma once

#include "run/setting.h"
#include "workspace/git/refs.h"
#include "workspace/layer.h"

struct move {
    const char *name;      /* HEAD, or refs/... */
    const char *from, *to; /* as in struct ref: what the run began with, and what it left */

    /* Where it arrives: `name`; another name if the host has moved that meanwhile; NULL if it cannot. */
    const char *arrives;

    /* After commits_examine, for a branch or a detached HEAD. */
    struct strings subjects; /* "ID SUBJECT" of the newest few commits that it gained; unescaped */
    size_t gained, lost;
};

struct commits {
    const struct setting *setting;
    const struct workspace *workspace;
    const char *run;
    LIST(struct move) moves;
    struct strings notes; /* for the user: what cannot be brought over; unescaped */

    /* Private. */
    const struct layer *layer;        /* NULL if there is nothing to look at */
    const char *git_common, *git_dir; /* in its `upper` */
    struct refs base, host, after;    /* settled */
    bool head_follows;                /* the host's HEAD will be where the run's is */
};

/* Whether these functions speak for a change to `path`, which the host has or lacks. The rest of a git
 * directory are files like any other: submodules, added worktrees, new LFS objects, and what is in `info`. */
bool commits_stand_for(const struct workspace *w, const char *path, bool host_has_it);

/* `run` is the run's directory, and `w` its workspace. Runs no program, and changes nothing. */
MUST_USE int commits_find(const struct setting *s, const struct workspace *w, const char *run,
                          const struct layers_of_run *layers, struct commits *ret, struct error *err);

/* Fills in the subjects and the counts. */
MUST_USE int commits_examine(struct commits *c, struct error *err);

struct file_visitor {
    int (*visit)(void *context, const char *name, bool is_link, struct error *err);
    void *context;
};

/* Visits, once or more, each file that is added or changed by a commit, a stash or an entry of the index that
 * would arrive. Names are relative to the work tree. If git cannot read them all, a note says so. */
MUST_USE int commits_visit_files(struct commits *c, struct file_visitor v, struct error *err);

/* An escaped, indented line for each move, subject and note; and the moves as an array, or NULL. */
void commits_describe(const struct commits *c, struct buf *out);
struct json_t *commits_as_json(const struct commits *c);

/* Verifies and imports the objects, which nothing refers to yet, and writes what is to be done into the new
 * directory `dir`. *ret is false, and `dir` is not made, if there is nothing: not even a staged file. */
MUST_USE int commits_stage(struct commits *c, const char *dir, bool *ret, struct error *err);

/* Does what `dir` says, or takes it back. It may be killed and called again, in either direction. What the
 * host has changed since is left alone, with a line in `notes`. `run` is the directory that has the layers
 * now. */
MUST_USE int commits_play(const struct setting *s, const char *run, const char *dir, bool backwards,
                          struct strings *notes, struct error *err);
