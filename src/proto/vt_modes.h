/* vt_modes: what output has done to a terminal, as far as one who borrows it must put back. No I/O. */
#pragma once

#include "base/slice.h"

/* A zeroed one is a terminal that has been reset. */
struct vt_modes {
    bool alternate, bracketed_paste, origin, no_wrap, no_cursor;
    uint32_t top, bottom; /* the scrolling region; 0 is the screen's edge */
};

/* Follows one control sequence: CSI, the parameters, and the final byte. */
void vt_modes_note(struct vt_modes *m, struct slice parameters, uint8_t final);
