/* packets: git's pkt-lines, written as text. */
#pragma once

#include "base/buf.h"

#define ID_0 "0000000000000000000000000000000000000000"
#define ID_1 "1111111111111111111111111111111111111111"
#define UPDATE ID_0 " " ID_1 " "
#define DELETE ID_1 " " ID_0 " "

/* "|" ends a packet, and "^" is a NUL. An empty packet is a flush. What follows the last "|" is raw. */
static inline void add_packets(const char *text, struct buf *out)
{
    struct slice rest = slice_of(text), packet;

    while (slice_cut(&rest, '|', &packet)) {
        buf_printf(out, "%04zx", packet.len > 0 ? packet.len + 4 : 0);
        for (size_t i = 0; i < packet.len; i++)
            buf_add_uint(out, 1, packet.ptr[i] == '^' ? 0 : packet.ptr[i]);
    }
    buf_add(out, rest);
}
