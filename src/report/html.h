/* html: the small parts of a page. No I/O.
 *
 * Invariant: `text` is always escaped, and goes only between tags. All other arguments are our own markup. */
#pragma once

#include "base/buf.h"

/* `before`, the text, and `after`. Characters that would not show, or would reorder others, are spelt out. */
void html_text(struct buf *out, const char *before, const char *text, const char *after);

/* 12,345 */
void html_count(struct buf *out, const char *before, uint64_t n, const char *after);

/* 1 file; 2 files */
void html_plural(struct buf *out, const char *before, uint64_t n, const char *noun, const char *after);

/* 1.5 MiB */
void html_bytes(struct buf *out, const char *before, uint64_t n, const char *after);

/* 40 ms; 2.5 s; 3 min 20 s; 1 h 05 min */
void html_duration(struct buf *out, const char *before, int64_t ms, const char *after);

/* Opens a section. */
void html_section(struct buf *out, const char *id, const char *title);

/* Opens a table and its body. The headings end in NULL; one that starts with '#' stands over numbers. */
void html_table(struct buf *out, const char *label, const char *const *headings);
void html_table_end(struct buf *out);

/* style.c */
extern const char html_style[];
