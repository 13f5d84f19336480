/* vt_keys: tells the user's keys from all else that a terminal sends: replies, mouse, focus, pasted text.
 * It holds nothing back, and only says what each byte completes. No I/O.
 *
 * Trust:     the workload can provoke replies, and choose much of what is in them.
 * Invariant: no byte of a reply, of a mouse report or of a bracketed paste is taken for a key. */
#pragma once

#include "base/slice.h"

enum { VT_SHIFT = 1, VT_ALT = 2, VT_CTRL = 4 };
enum { VT_ENTER = '\r', VT_ESCAPE = 0x1b, VT_BACKSPACE = 0x7f };

struct vt_input {
    enum { VT_NOTHING, VT_KEY, VT_POSITION, VT_CLIPBOARD_DATA } kind;
    uint32_t key, modifiers; /* KEY: the same for a plain, a kitty and a modifyOtherKeys encoding */
    size_t len;              /* KEY: of that encoding, which ends with this byte */
    uint32_t row, column;    /* POSITION: the cursor's */
};

/* A zeroed one is ready. All of it is private. */
struct vt_keys {
    int state;
    bool pasting;
    size_t len; /* since the sequence began */
    char text[48];
};

struct vt_input vt_keys_next(struct vt_keys *k, uint8_t byte);

/* Nothing has come for a while, so an ESC that came last was the Escape key. Returns whether it was. */
bool vt_keys_pause(struct vt_keys *k);
