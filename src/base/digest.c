#include "base/digest.h"

#include <sys/types.h>

#include <sha2.h>

struct digest digest_of(struct slice bytes)
{
    struct digest d;

    (void)SHA256Data(bytes.ptr, bytes.len, d.hex);
    return d;
}
