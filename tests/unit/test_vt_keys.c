#include "rows.h"

#include "base/buf.h"
#include "proto/vt_keys.h"

#define E "\x1b"

/* A key is written as its modifiers, its code and the length of its encoding. */
static const struct row {
    const char *name, *in, *want;
} rows[] = {
    { "letters and Enter", "y\r", "0:121/1 0:13/1 " },
    { "Ctrl-V", "\x16", "4:118/1 " },
    { "Alt-V", E "v", "2:118/2 " },
    { "Ctrl-V from kitty", E "[118;5u", "4:118/8 " },
    { "with Num Lock", E "[118;133u", "4:118/10 " },
    { "in a Cyrillic layout", E "[1084::118;5u", "4:118/14 " },
    { "its release", E "[118;5:3u", "" },
    { "Ctrl-] from modifyOtherKeys", E "[27;5;93~", "4:93/10 " },
    { "an arrow", E "[A" E "OA", "" },
    { "kitty's report of its flags", E "[?121u", "" },
    { "a title report", E "]ly" E "\\", "" },
    { "a control in a report", E "]l\x16", "" },
    { "a setting's report", E "P1$ry" E "\\", "" },
    { "mouse and focus", E "[Myyy" E "[<0;1;1M" E "[I", "" },
    { "a paste", E "[200~y\r\x16\x1d" E "[201~n", "0:110/1 " },
    { "the cursor's position", E "[12;34R", "at 12,34 " },
    { "the clipboard", E "]52;c;aa\an", "####0:110/1 " },
    { "the clipboard, in 8 bits", "\23552;c;aa\234n", "####0:110/1 " },
    { "a character that ends like that", "\235\x16", "4:118/1 " },
    { "an endless sequence", E "[1111111111111111111111111111111111111111111111111111111111un", "0:110/1 " },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO_BUF seen = BUF_INIT(KIB);
    struct vt_keys k = { 0 };

    for (const char *c = row->in; *c; c++) {
        struct vt_input in = vt_keys_next(&k, (uint8_t)*c);
        if (in.kind == VT_KEY)
            buf_printf(&seen, "%u:%u/%zu ", in.modifiers, in.key, in.len);
        if (in.kind == VT_POSITION)
            buf_printf(&seen, "at %u,%u ", in.row, in.column);
        if (in.kind == VT_CLIPBOARD_DATA)
            buf_add_text(&seen, "#");
    }
    assert_string_equal(buf_text(&seen), row->want);
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
