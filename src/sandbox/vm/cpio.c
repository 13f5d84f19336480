#include "sandbox/vm/cpio.h"

#include <sys/stat.h>

static void align(struct buf *out)
{
    buf_add(out, slice_from("\0\0\0", -out->len % 4));
}

void cpio_add(struct buf *out, const char *name, struct slice content)
{
    /* Inode, mode, owner, group, links, time, size, two devices, the name's size, and no checksum. */
    const size_t fields[] = {
        0, S_IFREG | S_IRWXU, 0, 0, 1, 0, content.len, 0, 0, 0, 0, strlen(name) + 1, 0
    };

    buf_add_text(out, "070701");
    for (size_t i = 0; i < COUNT(fields); i++)
        buf_printf(out, "%08zx", fields[i]);
    buf_add(out, slice_from(name, strlen(name) + 1));
    align(out);
    buf_add(out, content);
    align(out);
}
