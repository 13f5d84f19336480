/* survey: reads a package manager's configuration on the host. Private to registries*.c. */
#pragma once

#include "policy/preset.h"
#include "proto/fields.h"
#include "run/setting.h"

/* *ret has no fields if the file is absent. So too, with a note for the user, if it cannot be read or a
 * workload could have written it. */
MUST_USE int survey_read(struct setting *s, const char *path, enum fields_format format, struct fields *ret,
                         struct error *err);

/* The same, for the bytes. */
MUST_USE int survey_read_text(struct setting *s, const char *path, struct buf *out, struct error *err);

/* The first `name` on PATH, or NULL. It may be a workload's, so never run it by this path. */
const char *survey_find_program(struct setting *s, const char *name);

/* What `argv` prints: its tool's default registries. `program` is from survey_find_program. The tool runs
 * once for each version of that file, and the answer is kept. *ret is empty if it gives none. */
MUST_USE int survey_ask(struct setting *s, const char *program, const char *const *argv, struct slice *ret,
                        struct error *err);

/* preset_add_registry for every URL in `text`. `r` gives the rest. */
MUST_USE int survey_allow_urls(struct setting *s, struct slice text, struct registry r, struct error *err);

/* Allows the registry at `url`, and binds any login in it, or in `netrc` (which may be NULL), to its host.
 * *ret is the URL for use inside; NULL if it is no http or https URL. */
MUST_USE int survey_allow(struct setting *s, struct slice url, struct registry r, const struct fields *netrc,
                          const char **ret, struct error *err);

/* Has the workload see a variable, or a file in its home. */
MUST_USE int survey_point_variable(struct setting *s, const char *name, const char *value, struct error *err);
MUST_USE int survey_point_file(struct setting *s, const char *name, const struct buf *text,
                               struct error *err);

/* Binds `secret` to the hosts of those registries, which have been allowed. *ret stands for it inside. A
 * scheme before it, as in "Bearer TOKEN", stays. */
MUST_USE int survey_bind(struct setting *s, const struct strings *urls, const char *secret, const char *where,
                         const char **ret, struct error *err);

/* Tells the user that `path` is not used, for the reason in `err`. */
MUST_USE int survey_pass_over(struct setting *s, const char *path, struct error *err);

/* Replaces ${NAME}, ${NAME?} and ${NAME:-DEFAULT}, where each name follows `prefix`. *ret is NULL if one of
 * the first kind is not set. *ret_whole is the variable if it gave all of the text, or NULL. */
MUST_USE int survey_expand(struct arena *a, const char *text, const char *prefix, const char **ret,
                           const char **ret_whole, struct error *err);

/* `npm run` and its like export the repository's settings as variables, and those are not the user's word. */
bool survey_is_started_by_npm(void);

/* Each has the file of its name. */
MUST_USE int registries_add_cargo(struct setting *s, struct error *err);
MUST_USE int registries_add_maven(struct setting *s, struct error *err);
MUST_USE int registries_add_yarn(struct setting *s, struct error *err);
MUST_USE int registries_add_npm(struct setting *s, struct error *err);
