/* file: whole-file reads and writes, and descriptors. Every descriptor is close-on-exec from birth. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/cleanup.h"

/* Waits if `fd` is non-blocking and full. */
MUST_USE int fd_write_all(int fd, struct slice bytes, struct error *err);

/* Appends up to the end of the file. -EMSGSIZE: over the buffer's maximum. */
MUST_USE int fd_read_all(int fd, struct buf *out, struct error *err);

/* Closes every descriptor but the standard ones and these. */
MUST_USE int fd_keep_only(const int *kept, size_t n, struct error *err);

/* Appends a regular file. Anything else is -EINVAL, and a FIFO does not block. */
MUST_USE int file_read(int dir, const char *path, struct buf *out, struct error *err);

/* The same, following no link. *ret_st describes the file. */
MUST_USE int file_read_direct(const char *path, struct buf *out, struct stat *ret_st, struct error *err);

/* Replaces `name` in `dir` with a private file, whole or not at all. */
MUST_USE int file_replace(int dir, const char *name, struct slice bytes, struct error *err);

/* For bytes that will be lost if the disk is full by then: a file with no name yet, and room for `size`.
 * Not every file system has those. The second takes it, and is file_replace if *reserved is -1. */
MUST_USE int file_reserve(const char *dir, size_t size, int *ret, struct error *err);
MUST_USE int file_replace_reserved(int dir, const char *name, int *reserved, struct slice bytes,
                                   struct error *err);

/* mkdir -p, private to the user. Only for paths that no workload can write. */
MUST_USE int file_make_directories(const char *path, struct error *err);

/* Whether something is there, a dangling link included. */
bool file_exists(int dir, const char *path);
bool file_is_directory(int dir, const char *path);

/* As file_exists, where work would be lost if a failure passed for a no. */
MUST_USE int file_look_for(int dir, const char *path, bool *ret, struct error *err);

/* Whether `name`, which *st describes, is what paddock hides a path with: a mount that nobody may read, and
 * that is read-only. The mode of any other is only a chmod away. */
bool file_is_hidden(int dir, const char *name, const struct statx *st);

/* openat() that follows no link in any component. With O_PATH | O_NOFOLLOW, the last may be one.
 * Returns a descriptor, or -1 with errno. */
int file_open_direct(int dir, const char *path, int flags);

/* An anonymous file that holds `bytes`, for handing to another process. */
MUST_USE int file_in_memory(struct slice bytes, int *ret, struct error *err);

#define AUTO_DIR __attribute__((cleanup(dir_close))) DIR *
void dir_close(DIR **d);

/* Opens a directory for listing; the last component may not be a link. NULL with errno. */
DIR *dir_open(int dir, const char *path);

/* readdir() less "." and "..", with d_type always known. At the end, NULL with errno 0. */
struct dirent *dir_next(DIR *d);
