/* places: where paddock keeps the user's configuration and its own state. */
#pragma once

#include "base/arena.h"

#define SYSTEM_CONFIG "/etc/paddock"

struct places {
    const char *home;       /* as $HOME spells it */
    const char *real_home;  /* canonical */
    const char *xdg_config; /* $XDG_CONFIG_HOME */
    const char *config, *state;
};

/* Reads the environment. Creates nothing. */
MUST_USE int places_find(struct arena *a, struct places *ret, struct error *err);

/* "NAME-DIGEST": a file name that stands for a directory. The rest return NULL likewise without memory. */
MUST_USE const char *places_key(struct arena *a, const char *dir);

MUST_USE const char *places_repository_policy(struct arena *a, const struct places *p, const char *identity);
MUST_USE const char *places_repository_state(struct arena *a, const struct places *p, const char *identity);
