/* config_edit: changes one key in the text of a git configuration file, and keeps the rest. No I/O. */
#pragma once

#include "workspace/git/gitconfig.h"

struct config_text {
    struct slice text; /* borrowed */
    struct gitconfig all;
};

/* As gitconfig_parse, but a NUL is malformed too. */
MUST_USE int config_read(struct arena *a, struct slice text, struct config_text *ret, struct error *err);

bool config_same_key(const struct git_setting *a, const struct git_setting *b);
bool config_same_value(const struct git_setting *a, const struct git_setting *b);

/* Whether both give `key` the same values, in the same order. */
bool config_agree(const struct gitconfig *a, const struct gitconfig *b, const struct git_setting *key);

/* Gives `key` the values that it has in `from`, which may be none. -EINVAL: the result would not read back
 * so.
 */
MUST_USE int config_set(struct arena *a, struct config_text *t, const struct git_setting *key,
                        const struct gitconfig *from, struct error *err);
