/* writers: finds out whether the workload has one of the host's files open for writing, or is at work in
 * one of its directories.
 *
 * A process that makes itself undumpable, or that keeps only a mapping, is not found. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

bool writers_exist(pid_t init, const struct stat *file);

/* Whether a process has `path`, or something beneath it, open or as its working directory. */
bool writers_are_within(pid_t init, const char *path);
