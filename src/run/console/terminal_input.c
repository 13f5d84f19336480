/* What the user's terminal sends, on its way to the command: the paste key is noted, and the reserved key
 * kept. */
#include "run/console/terminal.h"

#include "base/clock.h"

enum { PAUSE_MS = 250 }; /* after which an ESC was the Escape key */

static bool is_paste_key(struct vt_input in)
{
    return in.key == 'v' && in.modifiers != 0 && (in.modifiers & ~(uint32_t)(VT_CTRL | VT_ALT)) == 0;
}

void terminal_take_input(struct terminal *t, struct slice bytes)
{
    int64_t now = clock_ms();

    if (now - t->heard_at >= PAUSE_MS)
        (void)vt_keys_pause(&t->keys);
    t->heard_at = now;
    for (size_t i = 0, start = t->inward.len; i < bytes.len; i++) {
        struct vt_input in = vt_keys_next(&t->keys, bytes.ptr[i]);

        /* Through a pipe, a query gets round the filter. Its answer does not. */
        if (in.kind != VT_CLIPBOARD_DATA || !t->piped || t->filter.clipboard_reads)
            buf_add(&t->inward, slice_from(bytes.ptr + i, 1));
        if (in.kind == VT_KEY && is_paste_key(in))
            t->paste_key_at = now;
        if (t->reserving && in.kind == VT_KEY && in.key == TERMINAL_KEY && in.modifiers == VT_CTRL &&
            in.len <= t->inward.len - start) {
            struct slice key = slice_from(bytes.ptr + i + 1 - in.len, in.len);
            if (i + 1 + key.len <= bytes.len && memcmp(key.ptr, key.ptr + key.len, key.len) == 0) {
                i += key.len; /* twice: the key itself */
                continue;
            }
            buf_truncate(&t->inward, t->inward.len - key.len);
            buf_free(&t->summons);
            buf_add(&t->summons, key);
            t->summoned = true;
            return;
        }
    }
}
