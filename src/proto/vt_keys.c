#include "proto/vt_keys.h"

enum { ESC = 0x1b, C1_ST = 0x9c, C1_OSC = 0x9d, LOCKS = 64 | 128, RELEASE = 3 };
enum state { GROUND, ESCAPE, CSI, OSC, MAYBE_OSC, CLIPBOARD, STRING, SKIP_3, SKIP_2, SKIP_1 };

static const struct vt_input nothing = { VT_NOTHING };

static struct vt_input key(const struct vt_keys *k, uint32_t code, uint32_t modifiers)
{
    return k->pasting ? nothing : (struct vt_input){ VT_KEY, code, modifiers & ~(uint32_t)LOCKS, k->len };
}

static struct vt_input plain_key(const struct vt_keys *k, uint8_t c, uint32_t modifiers)
{
    if (c == '\r' || c == '\n')
        return key(k, VT_ENTER, modifiers);
    if (c == '\b')
        return key(k, VT_BACKSPACE, modifiers);
    return c < ' ' ? key(k, (uint8_t)ascii_lower((char)(c + '@')), modifiers | VT_CTRL)
                   : key(k, c, modifiers);
}

/* Up to three parameters of up to three parts, as in 1:2:3;4:5. False for any other form. */
static bool read_numbers(struct slice text, uint32_t numbers[3][3])
{
    struct slice parameter, part;

    for (size_t i = 0; i < 3 && slice_next_field(&text, ';', &parameter); i++) {
        for (size_t j = 0; j < 3 && slice_next_field(&parameter, ':', &part); j++) {
            uint64_t value = 0;
            if (part.len > 0 && !(slice_to_u64(part, &value) && value <= UINT32_MAX))
                return false;
            numbers[i][j] = (uint32_t)value;
        }
    }
    return text.len == 0;
}

static struct vt_input end_csi(struct vt_keys *k, uint8_t final)
{
    size_t len = k->len - 3;
    uint32_t n[3][3] = { 0 };

    k->state = final == 'M' && len == 0 ? SKIP_3 : GROUND; /* the oldest mouse report has three raw bytes */
    if (len > sizeof k->text || !read_numbers(slice_from(k->text, len), n))
        return nothing;

    uint32_t modifiers = n[1][0] > 0 ? n[1][0] - 1 : 0;
    if (final == '~' && (n[0][0] == 200 || n[0][0] == 201))
        k->pasting = n[0][0] == 200;
    else if (final == '~' && n[0][0] == 27)
        return key(k, n[2][0], modifiers);
    else if (final == 'u' && n[1][1] != RELEASE) /* the third part is the key's place in a Latin layout */
        return key(k, n[0][0] > 0x7f && n[0][2] ? n[0][2] : n[0][0], modifiers);
    else if (final == 'R')
        return (struct vt_input){ VT_POSITION, .row = n[0][0], .column = n[1][0] };
    return nothing;
}

static struct vt_input after_escape(struct vt_keys *k, uint8_t c)
{
    k->state = c == '['                                       ? CSI
               : c == ']'                                     ? OSC
               : c == 'P' || c == '_' || c == '^' || c == 'X' ? STRING
               : c == 'O'                                     ? SKIP_1
                                                              : GROUND;
    return k->state == GROUND && c != '\\' ? plain_key(k, c, VT_ALT) : nothing;
}

/* Any control ends a string, or Alt-] would take the keyboard away for good. */
static struct vt_input in_string(struct vt_keys *k, uint8_t c)
{
    if (c < ' ' || (c == C1_ST && k->state == CLIPBOARD)) {
        k->state = GROUND;
    } else if (k->state == CLIPBOARD) {
        return (struct vt_input){ VT_CLIPBOARD_DATA };
    } else if (k->state != STRING && (c == ';' || k->len > sizeof k->text)) {
        struct slice number = slice_from(k->text, k->len - 3);
        k->state = slice_is(number, "52") || slice_is(number, "5522") ? CLIPBOARD : STRING;
    }
    return nothing;
}

struct vt_input vt_keys_next(struct vt_keys *k, uint8_t c)
{
    k->len = c == ESC || k->state == GROUND ? 1 : k->len + 1;
    if (k->len >= 3 && k->len - 3 < sizeof k->text)
        k->text[k->len - 3] = (char)c;
    if (c == ESC) {
        k->state = ESCAPE;
        return nothing;
    }
    if (k->state == MAYBE_OSC && !ascii_is_digit((char)c) && !(c == ';' && k->len > 3 && k->text[0] == '5')) {
        k->state = GROUND;
        k->len = 1;
    }
    switch (k->state) {
    case GROUND:
        if (c != C1_OSC)
            return plain_key(k, c, 0);
        k->state = MAYBE_OSC; /* a terminal can be told to reply in 8 bits, but this also ends characters */
        k->len = 2;
        return nothing;
    case ESCAPE:
        return after_escape(k, c);
    case CSI:
        return c >= ' ' && c < '@' ? nothing : end_csi(k, c);
    case OSC:
    case MAYBE_OSC:
    case CLIPBOARD:
    case STRING:
        return in_string(k, c);
    default:
        k->state = k->state == SKIP_1 ? GROUND : k->state + 1;
        return nothing;
    }
}

bool vt_keys_pause(struct vt_keys *k)
{
    bool alone = k->state == ESCAPE && !k->pasting;

    if (alone)
        k->state = GROUND;
    return alone;
}
