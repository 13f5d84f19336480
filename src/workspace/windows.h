/* windows: finds the Windows drives, under WSL and in containers on its kernel.
 *
 * They hold the user's Windows home, and Windows puts parts of that on PATH. Their server also takes .ENV
 * for .env, which the kernel does not know, and so a mount over one spelling leaves the others open. */
#pragma once

#include <stdio.h>

#include "base/arena.h"

/* Appends their mount points. On any other machine there are none, and nothing is read. */
MUST_USE int windows_find_drives(struct arena *a, struct strings *out, struct error *err);

/* Its second step. `table` has the form of /proc/mounts. */
MUST_USE int windows_read_drives(struct arena *a, FILE *table, struct strings *out, struct error *err);
