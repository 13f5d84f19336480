/* shipped: the profiles of profiles/, which are compiled in. */
#pragma once

#include "policy/decide.h"

struct shipped {
    const char *name;
    const char *command; /* its agent.command, or empty */
    const char *file;    /* what messages call it. Never an absolute path, so never a real policy's name */
    const char *text;
    const char *hosts; /* those for which it is suggested, separated by spaces */
};

/* Ends in a row whose name is NULL. */
extern const struct shipped shipped_profiles[];

/* Each returns NULL if there is none. */
const struct shipped *shipped_named(const char *name);
const struct shipped *shipped_for_command(const char *command);
const struct shipped *shipped_as_file(const char *file);

/* Whether it is a shipped profile that names no agent, and so only adds to the profiles beside it. */
bool shipped_only_adds(const char *name);

/* Puts "--profile NAME" before a denial's cure, if that profile is for the target and is not in use. */
void shipped_suggest(const struct net_policy *p, const struct net_target *t, struct decision *d);
