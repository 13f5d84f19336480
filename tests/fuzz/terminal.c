/* What a workload writes to the terminal, what the terminal sends back, and text that paddock escapes. */
#include "base/escape.h"
#include "fuzz.h"
#include "proto/vt_filter.h"
#include "proto/vt_keys.h"

enum { BEL = 0x07, CAN = 0x18, SUB = 0x1a, ESC = 0x1b, DEL = 0x7f };

/* A terminal in UTF-8, after DEC's state diagram and not after the filter. It obeys nothing: it fails on each
 * sequence that docs/desktop.md says is removed. */
struct terminal {
    enum { GROUND, ESCAPE, CSI, OSC, DCS, APC } state;
    struct buf text;
    bool lead;
};

static void check_osc(struct slice text)
{
    struct slice digits, selection;
    uint64_t n;

    if (!slice_cut(&text, ';', &digits) || !slice_to_u64(digits, &n))
        return;
    HOLDS(n != 46 && n != 51 && n != 55 && n != 72 && n != 710 && n != 5113);
    HOLDS(n != 52 || !slice_cut(&text, ';', &selection) || !slice_is(text, "?"));
    HOLDS(n != 1337 || !(slice_skip(&text, "OpenURL=") || slice_skip(&text, "RequestUpload=")));
    HOLDS(n != 5522 || !slice_skip(&text, "type=read"));
}

static void check_graphics(struct slice text)
{
    struct slice keys, key;

    if (slice_skip(&text, "G") && slice_next_field(&text, ';', &keys))
        while (slice_next_field(&keys, ',', &key))
            HOLDS(!slice_is(key, "t=f") && !slice_is(key, "t=t") && !slice_is(key, "t=s"));
}

static void enter(struct terminal *t, uint8_t c1)
{
    struct slice text = buf_slice(&t->text);

    if (t->state == OSC)
        check_osc(text);
    if (t->state == APC)
        check_graphics(text);
    HOLDS(t->state != DCS || !(slice_skip(&text, "@kitty-") || slice_skip(&text, "1000p")));
    buf_truncate(&t->text, 0);
    t->state = c1 == ESC    ? ESCAPE
               : c1 == 0x9b ? CSI
               : c1 == 0x9d ? OSC
               : c1 == 0x90 ? DCS
               : c1 == 0x9f ? APC
                            : GROUND;
}

static void receive(struct terminal *t, uint8_t c)
{
    bool is_c1 = t->lead && c >= 0x80 && c < 0xa0;

    if (t->lead && !is_c1)
        buf_add_uint(&t->text, 1, 0xc2);
    t->lead = c == 0xc2;
    if (is_c1 || c == ESC || c == CAN || c == SUB || (c == BEL && t->state == OSC)) {
        enter(t, c);
    } else if (c < ' ' || c == DEL || t->lead || t->state == GROUND) {
        return;
    } else if (t->state == ESCAPE) {
        enter(t, c < DEL ? (uint8_t)(c + 0x40) : 0);
    } else if (t->state == CSI && c >= '@') {
        HOLDS(c != 'i');
        enter(t, 0);
    } else {
        buf_add_uint(&t->text, 1, c);
    }
}

/* Whatever comes next, the filter's output must not have begun something forbidden. */
static void show(struct slice output, const char *next)
{
    struct terminal t = { .text = BUF_INIT(MIB) };

    for (size_t i = 0; i < output.len; i++)
        receive(&t, output.ptr[i]);
    while (*next)
        receive(&t, (uint8_t)*next++);
    buf_free(&t.text);
}

/* tmux hands on what is wrapped for it, with each doubled ESC made single. */
static void show_through_tmux(struct slice output)
{
    while (output.len > 0) {
        AUTO_BUF inner = BUF_INIT(MIB);

        if (!slice_skip(&output, "\x1bPtmux;")) {
            (void)take_byte(&output);
            continue;
        }
        while (output.len > 0 && !slice_skip(&output, "\x1b\\"))
            buf_add_uint(&inner, 1, slice_skip(&output, "\x1b\x1b") ? ESC : take_byte(&output));
        show(buf_slice(&inner), "\a");
    }
}

static struct vt_modes filter(struct arena *a, struct cutter input, bool under_screen, struct buf *out)
{
    struct vt_filter f = { .under_screen = under_screen };

    for (struct slice piece; cutter_next(a, &input, &piece);)
        vt_filter_feed(&f, piece, out);
    vt_filter_free(&f);
    return f.modes;
}

static void output(struct arena *a, struct slice in)
{
    uint8_t how = take_byte(&in);
    AUTO_BUF whole = BUF_INIT(MIB);
    AUTO_BUF cut = BUF_INIT(MIB);
    struct vt_modes x = filter(a, cutter_of(in, 0), how & 0x80, &whole);
    struct vt_modes y = filter(a, cutter_of(in, how), how & 0x80, &cut);

    HOLDS(same(buf_slice(&whole), buf_slice(&cut)));
    HOLDS(x.alternate == y.alternate && x.no_cursor == y.no_cursor && x.top == y.top && x.bottom == y.bottom);
    show(buf_slice(&whole), "i\x1b\\");
    show(buf_slice(&whole), "?\a");
    show_through_tmux(buf_slice(&whole));
}

static size_t count_keys(struct vt_keys *k, struct slice bytes)
{
    size_t keys = 0;

    for (size_t i = 0; i < bytes.len; i++) {
        struct vt_input input = vt_keys_next(k, bytes.ptr[i]);

        HOLDS(input.kind != VT_KEY || (input.len > 0 && input.len <= i + 1));
        keys += input.kind == VT_KEY;
    }
    return keys;
}

static void keys(struct arena *a, struct slice in)
{
    static const char *const wrappings[][2] = {
        { "\x1b]l", "\x1b\\" }, { "\x1b]52;c;", "\a" }, { "\x1bP1$r", "\x1b\\" }, { "\x1b_G", "\x1b\\" }
    };
    struct vt_keys k = { 0 };

    (void)count_keys(&k, in);
    (void)vt_keys_pause(&k);

    /* Neither a paste nor a reply presses a key, whatever it says. */
    const char *text = arena_copy(a, in);
    k = (struct vt_keys){ 0 };
    if (!strstr(text, "201"))
        HOLDS(count_keys(&k, slice_of(arena_printf(a, "\x1b[200~%s\x1b[201~", text))) == 0 && !k.pasting);
    for (size_t i = 0; i < COUNT(wrappings) && is_inert(in, "") && !slice_has(in, 0x9c); i++)
        HOLDS(count_keys(&(struct vt_keys){ 0 },
                         slice_of(arena_printf(a, "%s%s%s", wrappings[i][0], text, wrappings[i][1]))) == 0);
}

static void display(struct arena *a, struct slice in)
{
    AUTO_BUF once = BUF_INIT(MIB);
    AUTO_BUF filtered = BUF_INIT(MIB);

    escape_display(&once, in);
    HOLDS(is_inert(buf_slice(&once), "") && !strstr(buf_text(&once), "\xe2\x80\xae"));
    (void)filter(a, cutter_of(buf_slice(&once), 0), false, &filtered);
    HOLDS(filtered.len == once.len);
}

TARGET(terminal, { 'o', output }, { 'k', keys }, { 'd', display });
