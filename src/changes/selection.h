/* selection: the changes that a command line names, `[RUN] [-- PATH...]`, each with what it is. */
#pragma once

#include "changes/commits.h"
#include "run/runs.h"
#include "run/setting.h"
#include "workspace/changes.h"
#include "workspace/layer_guards.h"

/* In the order in which a reader should meet them. */
enum class {
    CLASS_GUARDED,    /* the host would run or obey it unasked */
    CLASS_RUNS_LATER, /* a person or a service is likely to run it, or it leads out of the tree */
    CLASS_ORDINARY,
    CLASS_IGNORED,    /* build output */
    CLASS_NESTED_GIT, /* the objects, refs and so on of a repository inside the workspace */
    CLASS_GIT,        /* the same of the workspace's own repository: commits.h stands for these */
    CLASSES
};

struct item {
    const struct change *change;
    const char *name; /* relative to the workspace, if it is in there */
    enum class class;
    const char *reason; /* for the first two classes; for an ignored one, why it might run later, or NULL */
    const char *group;  /* for the last three: the path that stands for many */
    bool is_named;      /* the command line names this very path, or one within its group */
};

struct wanted {
    const char *run;      /* NULL for the workspace's latest */
    struct strings paths; /* clean and absolute; none for all */
    bool with_snapshot;   /* also what has changed on the host since the run's snapshot, if it took one */
};

struct selection {
    const struct setting *setting;
    struct runs runs; /* all that are on record */
    struct run_info run;
    struct workspace workspace; /* the run's */
    struct changes changes;     /* all of the run's */
    LIST(struct item) items;    /* those that are wanted, in path order */
    struct commits commits;     /* none if paths are named */
    struct layer_guards guards;
    struct strings guarded_in_git; /* after selection_examine: the names of guarded files that the commits,
                                      the stash or the index change */
};

#define AUTO_SELECTION __attribute__((cleanup(selection_close))) struct selection

/* Takes from *args the run's name, or "--" and all the paths after it. -EINVAL for anything else: try the
 * command's own options first. */
MUST_USE int selection_take(const struct setting *s, char ***args, struct wanted *w, const char *usage,
                            struct error *err);

/* Fails inside a sandbox. */
MUST_USE int selection_check_outside(struct error *err);

/* Fills in `runs` and `run` alone. */
MUST_USE int selection_pick(const struct setting *s, const struct wanted *w, struct selection *ret,
                            struct error *err);

/* Picks the run, and classifies its changes. -ENOENT: a path names none of them. */
MUST_USE int selection_load(const struct setting *s, const struct wanted *w, struct selection *ret,
                            struct error *err);
void selection_close(struct selection *s);

/* Has git tell what the commits hold. */
MUST_USE int selection_examine(struct selection *s, struct error *err);

/* Says so if another run of this workspace has changes waiting. For when this one has none. */
void selection_mention_others(const struct selection *s);

/* classify.c: fills in all but `is_named` for every change. */
MUST_USE int selection_classify(struct selection *s, struct error *err);

/* guards.c: once the item has its class and group, sets its reason if it is guarded. */
MUST_USE int selection_find_guard(const struct selection *s, struct item *item, struct error *err);

/* The same file: whether a file that git would check out at `path`, in the workspace, is guarded. */
bool selection_guards_file(const struct selection *s, const char *path, bool is_link);
