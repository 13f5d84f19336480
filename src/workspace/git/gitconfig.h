/* gitconfig: git's configuration files, read and written without running git. No I/O.
 *
 * Trust: a repository's file may have been written by a workload. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

#define GITCONFIG_BYTES_MAX (4 * MIB)

struct git_setting {
    const char *section, *name; /* in lower case */
    const char *subsection;     /* or NULL */
    const char *value;          /* NULL for a bare name, which means true */
    size_t header, start, end;  /* in the text: where its section begins; its name; the end of its value */
};

struct gitconfig {
    struct git_setting *items;
    size_t len;
};

/* Appends to *out. Follows no include. -EINVAL, with the line, where git would refuse the text too. */
MUST_USE int gitconfig_parse(struct arena *a, struct slice text, struct gitconfig *out, struct error *err);

/* Whether it is `section`.`name`, with a value and no subsection. */
bool git_setting_is(const struct git_setting *s, const char *section, const char *name);

/* Whether its value names a file to include, conditionally or not. */
bool git_setting_includes(const struct git_setting *s);

bool git_setting_same_section(const struct git_setting *a, const struct git_setting *b);

/* A line that stands by itself. */
void git_setting_write(const struct git_setting *s, struct buf *out);

/* As git itself writes them: the section's line, and `name = value` with no line end. */
void git_setting_write_header(const struct git_setting *s, struct buf *out);
void git_setting_write_assignment(const struct git_setting *s, struct buf *out);
