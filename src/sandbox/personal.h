/* personal: guesses, from names alone, what of the host's files is the user's own affair. Pure.
 *
 * Paths are clean and absolute, and `home` is canonical. */
#pragma once

#include <stdbool.h>

/* A key, a token store, a history, a browser's profile, or a directory that usually holds such. */
bool name_is_credential(const char *name);

/* The same for any component of the path. */
bool path_is_credential(const char *path);

/* Whether it lies in, or is, an entry of the home whose name starts with a dot. */
bool path_is_dotfile(const char *path, const char *home);

/* Whether it is a folder of the home that holds a life and not a project, such as Documents. */
bool path_is_personal(const char *path, const char *home);

/* Whether programs commonly try the path and do without it: settings in the home or above the workspace, the
 * directories above either, and the state of the system. */
bool path_is_probe(const char *path, const char *home, const char *workspace);
