/* heap: makes a short-lived start cheaper. It changes no result. */
#pragma once

#include <stddef.h>

/* Has the kernel provide the next `bytes` of the heap in one call, and not in a fault for each page, and
 * keeps the C library from handing small amounts back only to ask for them again. */
void heap_expect(size_t bytes);
