#include "base/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { KEPT_BYTES = 1024 * 1024 };

void heap_expect(size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);

    if (!mallopt(M_MMAP_THRESHOLD, KEPT_BYTES) || !mallopt(M_TRIM_THRESHOLD, KEPT_BYTES))
        return;

    uint8_t *room = malloc(bytes + page);
    if (room)
        (void)madvise(room + (page - (uintptr_t)room % page), bytes, MADV_POPULATE_WRITE);
    free(room);
}
