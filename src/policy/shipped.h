/* shipped: the profiles of profiles/, which are compiled in. */
#pragma once

struct shipped {
    const char *name;
    const char *command; /* its agent.command, or empty */
    const char *file;    /* what messages call it. Never an absolute path, so never a real policy's name */
    const char *text;
};

/* Ends in a row whose name is NULL. */
extern const struct shipped shipped_profiles[];

/* Each returns NULL if there is none. */
const struct shipped *shipped_named(const char *name);
const struct shipped *shipped_for_command(const char *command);
const struct shipped *shipped_as_file(const char *file);
