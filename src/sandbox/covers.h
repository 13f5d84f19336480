/* covers: what the search for hidden and guarded paths shares. Private to the planner. */
#pragma once

#include "sandbox/draft.h"

/* The rule for a directory that is hidden because it is locked. */
extern const char cover_unsearchable[];

/* Covers canonical `path` itself, if the sandbox shows it, and for a guard or pin could write it. */
MUST_USE int cover_add(struct draft *d, enum cover_kind kind, const char *path, const char *rule,
                       struct error *err);

/* Covers whatever `path` leads to, and pins the links on the way, so that it goes on leading there. */
MUST_USE int cover_through_links(struct draft *d, enum cover_kind kind, const char *path, const char *rule,
                                 struct error *err);

/* Pins the links on the way to `r`. */
MUST_USE int cover_pin_links(struct draft *d, const struct resolved *r, const char *rule, struct error *err);

/* guard_git.c: guards what git obeys in one git directory. */
MUST_USE int cover_git_directory(struct draft *d, const char *dir, struct error *err);

/* The same file: guards a `.git` file, and what its repository has git run from that work tree. */
MUST_USE int cover_git_pointer(struct draft *d, const char *file, struct error *err);

/* The same file: pins a way that git takes to a git directory, and guards its end if the search does not. */
MUST_USE int cover_git_link(struct draft *d, const char *path, struct error *err);

/* absent.c: what the sweep needs to know. Other live runs are rivals, and what their workloads may just have
 * planted is disputed: it gets no cover, and so counts as new here too. */
MUST_USE int cover_learn_rivals(struct draft *d, struct error *err);
bool cover_is_disputed(const struct draft *d, const struct finding *f);

/* Notes a guarded path that is not there, or is disputed. *ret: it is one of those. */
MUST_USE int cover_await(struct draft *d, const struct resolved *r, const char *rule, bool *ret,
                         struct error *err);

/* Once the covers are final. */
MUST_USE int cover_note_outset(struct draft *d, struct error *err);

/* as_live.c: sets d->as_live; and once that has its covers, d->plan.in_layers. */
MUST_USE int cover_begin_as_live(struct draft *d, struct error *err);
MUST_USE int cover_end_as_live(struct draft *d, struct error *err);

/* private_files.c: hides what is not for everyone in the mount of /etc. */
MUST_USE int cover_private_files(struct draft *d, const struct mount *mount, struct error *err);

/* search.c: walks the mounts for the policy's patterns and the built-in names. */
MUST_USE int cover_search(struct draft *d, struct error *err);

/* masks.c: the search adds the paths that may need a mask to d->to_mask, and then they get one. */
extern const char cover_mask_names[]; /* globs, which pass all that the next could want */
bool cover_may_mask(const char *path, const char *name);
MUST_USE int cover_masks(struct draft *d, struct error *err);

/* secrets.c: after every mask has been made. */
MUST_USE int cover_secrets(struct draft *d, struct error *err);

/* copying.c: once the covers are final. */
MUST_USE int cover_choose_copies(struct draft *d, struct error *err);

/* stand_in.c: generates the files of those stand-ins that no stronger cover has displaced. */
MUST_USE int cover_make_stand_ins(struct draft *d, struct error *err);
