/* bzimage: reads the header of a Linux kernel for x86, as its boot protocol lays it out. No I/O. */
#pragma once

#include "base/slice.h"

/* The release, as `uname -r` will give it. False if `image` is no such kernel. */
MUST_USE bool bzimage_release(struct slice image, struct slice *ret);

/* The compressed kernel proper, and the program that unpacks it. False if the compression is unknown. */
MUST_USE bool bzimage_payload(struct slice image, struct slice *ret, const char **ret_program);

/* Whether the payload, unpacked, has the PVH entry point by which QEMU can start it. */
bool bzimage_starts_unpacked(struct slice unpacked);
