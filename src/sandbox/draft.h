/* draft: a plan while it is being made, and the steps that make it. Private to the planner. */
#pragma once

#include "base/path.h"
#include "policy/managed/managed.h"
#include "sandbox/planner.h"

struct draft {
    struct arena *arena;
    const struct request *request;
    struct plan plan;
    LIST(struct cover) to_cover;  /* as spelt, links and all; draft_covers resolves them */
    const char *ignored;          /* the user's global gitignore */
    struct strings to_mask;       /* found by the search */
    struct strings stood_in;      /* the canonical paths that have a stand-in */
    struct strings manager_roots; /* of the version managers in use */
    struct pointers blanks; /* toolchains' settings, to be shown as this text unless a pointer has better */
    struct strings windows_drives;
    const char *qemu;
    bool git_signs, git_finds_key; /* what git's configuration says of signing */

    struct outsets rivals; /* the other live runs that can write where this one can */
    struct draft *as_live; /* the layered mounts, planned as if they were the host's; NULL without any */
};

/* draft.c */

MUST_USE int draft_mount(struct draft *d, struct mount m, struct error *err);

/* Gives paddock another name on the workload's PATH. cli/main.c has the table of what each does. */
MUST_USE int draft_alias(struct draft *d, const char *name, struct error *err);

/* Recreates the links on the way to `r`, so that it is reached inside as it is outside. */
MUST_USE int draft_links(struct draft *d, const struct resolved *r, struct error *err);

/* Whether a workload can write `path`, or once could. */
bool draft_is_tainted(const struct draft *d, const char *path);

/* The first link on the way to `r` that a workload could have made, or NULL. */
const struct link *draft_tainted_link(const struct draft *d, const struct resolved *r);

/* Whether the path is one that the sandbox must have to itself, or one above such a path. */
bool draft_is_reserved(const char *path);

/* Resolves a path that paddock found by itself. ret->missing is set if it is not to be used. */
MUST_USE int draft_resolve(struct draft *d, const char *path, struct resolved *ret, struct error *err);

/* The mount point of the Windows drive that canonical `path` is on, or that is beneath it; or NULL. */
const char *draft_windows_drive(const struct draft *d, const char *path);

/* Whether showing it by default would show the home, other projects, other programs' sockets or Windows. */
bool draft_is_too_wide(const struct draft *d, const char *path);

/* Shows such a path read-only, if it is there, safe to show, and beneath the managed policy's files.read. */
MUST_USE int draft_offer(struct draft *d, const char *path, const char *rule, struct error *err);

/* Whatever files.read says: for what another key needs, and is of a fixed place or kind. */
MUST_USE int draft_offer_fixed(struct draft *d, const char *path, const char *rule, struct error *err);

/* Asks for a path to be covered, wherever it leads, if it turns out to be there and visible. */
MUST_USE int draft_cover_later(struct draft *d, enum cover_kind kind, const char *path, const char *rule,
                               struct error *err);

MUST_USE int draft_generate(struct draft *d, const char *name, const struct buf *content, struct error *err);

/* Sorts the mounts, and drops those that add nothing. */
void draft_settle_mounts(struct draft *d);

/* stand_in.c */

/* Whether a mount shows the host's canonical `path`. */
bool draft_shows(const struct draft *d, const char *path);

/* plan_show, in full. */
MUST_USE int draft_stand_in(struct draft *d, const char *path, struct stand_in s, struct error *err);
bool draft_has_stand_in(const struct draft *d, const char *path);

/* masks.c: whether the policy lifts the mask of canonical `path`. */
MUST_USE int draft_is_revealed(struct draft *d, const char *path, bool *ret, struct error *err);

/* The steps, in order. Each has the file of its name. */

MUST_USE int draft_grants(struct draft *d, struct error *err);
MUST_USE int draft_system(struct draft *d, struct error *err);
MUST_USE int draft_environment(struct draft *d, struct error *err);
MUST_USE int draft_pointer_variables(struct draft *d, struct error *err); /* pointers.c */
MUST_USE int draft_toolchains(struct draft *d, struct error *err);
MUST_USE int draft_agent_files(struct draft *d, struct error *err);
MUST_USE int draft_ssh(struct draft *d, struct error *err);
MUST_USE int draft_desktop(struct draft *d, struct error *err);
MUST_USE int draft_git_settings(struct draft *d, struct error *err);
MUST_USE int draft_git_signing(struct draft *d, struct error *err);
MUST_USE int draft_gpu(struct draft *d, struct error *err);
MUST_USE int draft_lending(struct draft *d, struct error *err);
MUST_USE int draft_machine(struct draft *d, struct error *err);
MUST_USE int draft_machine_spec(struct draft *d, struct error *err); /* machine.c */
MUST_USE int draft_masks(struct draft *d, struct error *err);
MUST_USE int draft_proxy_settings(struct draft *d, struct error *err);
MUST_USE int draft_pointer_files(struct draft *d, struct error *err); /* pointers.c */
MUST_USE int draft_covers(struct draft *d, struct error *err);
MUST_USE int draft_git_ignore(struct draft *d, struct error *err); /* git_settings.c */
MUST_USE int draft_certificates(struct draft *d, struct error *err);

/* machine_root.c, for draft_machine and draft_machine_spec. */
MUST_USE int draft_machine_root(struct draft *d, struct error *err);
MUST_USE int draft_machine_root_spec(struct draft *d, struct buf *spec, struct error *err);

/* certificates.c: whether a rule or a secret needs the run to have a certificate authority. */
bool draft_inspects(const struct draft *d);

/* roots.c, for draft_certificates. The lists are separated by spaces. */
MUST_USE int draft_roots(struct draft *d, struct error *err);
extern const char system_bundles[];
extern const char bundle_variables[], addition_variables[]; /* name all the roots to trust; name more */

/* ssh.c: shows a public key's file inside, and gives its fingerprint. */
MUST_USE int draft_public_key(struct draft *d, const char *path, const char **ret, struct error *err);

/* git_signing.c: sees each setting that is carried over. */
struct git_setting;
MUST_USE int draft_signing_setting(struct draft *d, const struct git_setting *s, struct error *err);

/* The value that the workload will see, or NULL. */
const char *draft_getenv(const struct draft *d, const char *name);
MUST_USE int draft_setenv(struct draft *d, const char *name, const char *value, struct error *err);
