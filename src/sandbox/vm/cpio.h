/* cpio: writes the archive format that the kernel unpacks as its first file system. No I/O.
 *
 * The kernel takes archives one after another, and needs no trailer. */
#pragma once

#include "base/buf.h"

/* A file at the top, which root owns and may run. */
void cpio_add(struct buf *out, const char *name, struct slice content);
