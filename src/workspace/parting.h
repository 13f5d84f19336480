/* parting: gives each hard-linked file in a folder of dependencies, or of git's objects, an inode of its own.
 *
 * pnpm, uv, Bun and conda link their files to a store that all the user's projects share, and a local clone
 * shares its objects with the original. No mount can tell a write to one name from a write to the other, so
 * the link has to go before a workload comes.
 *
 * Looking at every file would slow each start. But an installer adds a package by making a directory, in one
 * of a few places, and a clone links every object, so that any one of them shows it. A folder is passed over
 * while those are as they were when it last held no link. The record, under `parted` in the state, is
 * "paddock-parted 1" and then each such path and its stamp, all ended by NUL.
 *
 * Trust:     a workload may have shaped the folder, and may be changing it now.
 * Invariant: no link is followed. A file keeps its content, mode and time, and is never absent. */
#pragma once

#include "policy/places.h"

struct parting {
    struct arena *arena;
    const struct places *places;
    const char *workspace;
    struct strings folders; /* canonical */

    void (*parted)(void *context); /* told of each file */
    void *context;
};

MUST_USE int parting_run(const struct parting *p, struct error *err);
