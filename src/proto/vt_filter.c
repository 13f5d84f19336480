#include "proto/vt_filter.h"

#include "proto/vt_strings.h"

enum { BEL = 0x07, CAN = 0x18, SUB = 0x1a, ESC = 0x1b, DEL = 0x7f, C1_LEAD = 0xc2 };
enum { C1_DCS = 0x90, C1_CSI = 0x9b, C1_ST = 0x9c, C1_OSC = 0x9d, C1_APC = 0x9f };
enum { HEAD_MAX = 4096, DEPTH_MAX = 3 };

enum state { TEXT, LEAD, ESCAPE, CSI, OSC_NUMBER, DCS_HEAD, APC_HEAD, BODY, BODY_ESCAPE };
enum kind { KIND_OSC, KIND_GRAPHICS, KIND_TMUX };
enum latin { LATIN_NONE, LATIN_OSC, LATIN_5, LATIN_52, LATIN_SELECTION, LATIN_DATA };

static void step(struct vt_filter *f, uint8_t c, struct buf *out);

static void hold(struct vt_filter *f, uint8_t c, enum state next)
{
    if (!f->doomed)
        buf_add(&f->held, slice_from(&c, 1));
    f->state = (int)next;
}

static struct slice held_body(const struct vt_filter *f)
{
    return f->held.len > f->body ? slice_from(f->held.data + f->body, f->held.len - f->body) : slice_of("");
}

static void forget(struct vt_filter *f)
{
    if (f->held.failure)
        buf_free(&f->held);
    buf_truncate(&f->held, 0);
    f->state = TEXT;
    f->doomed = false;
}

/* A string that was passing would have ended here, and must not run on into what follows. */
static void drop(struct vt_filter *f, struct buf *out)
{
    if (f->open || f->wrapped)
        buf_add_text(out, "\x1b\\");
    f->open = f->wrapped = false;
    forget(f);
}

static void pass(struct vt_filter *f, bool opens_string, struct buf *out)
{
    if (f->doomed || f->held.failure) {
        drop(f, out);
        return;
    }
    buf_add(out, buf_slice(&f->held));
    f->open = opens_string;
    forget(f);
}

/* `c` does not belong to what is held, which terminals would therefore read in different ways. */
static void abandon(struct vt_filter *f, uint8_t c, struct buf *out)
{
    drop(f, out);
    step(f, c, out);
}

/* Terminals carry on with a sequence after these. */
static bool is_ignored(uint8_t c)
{
    return c == DEL || (c < ' ' && c != ESC && c != CAN && c != SUB);
}

static bool is_printable(uint8_t c)
{
    return c >= ' ' && c < DEL;
}

/* Whether the C1 control, however it was spelt, begins something that has a head. */
static bool introduce(struct vt_filter *f, uint8_t c1, uint8_t last_byte)
{
    enum state next = c1 == C1_CSI   ? CSI
                      : c1 == C1_OSC ? OSC_NUMBER
                      : c1 == C1_DCS ? DCS_HEAD
                      : c1 == C1_APC ? APC_HEAD
                                     : TEXT;

    if (next == TEXT)
        return false;
    hold(f, last_byte, next);
    f->body = f->held.len;
    f->number = 0;
    return true;
}

/* To a terminal that is not in UTF-8, the last byte of U+275D and its like is an OSC. The character has to
 * pass, and at once; so only the "?" of a clipboard query after it is spoilt. */
static uint8_t watch_latin(struct vt_filter *f, uint8_t c)
{
    enum latin was = (enum latin)f->latin;

    if (c == C1_OSC)
        f->latin = LATIN_OSC;
    else if (c == BEL)
        f->latin = LATIN_NONE;
    else if (was == LATIN_NONE || c < ' ' || c == DEL || (was == LATIN_OSC && c == '0'))
        return c;
    else if (was == LATIN_SELECTION)
        f->latin = c == ';' ? LATIN_DATA : LATIN_SELECTION;
    else
        f->latin = was < LATIN_SELECTION && c == (uint8_t) "52;"[was - LATIN_OSC] ? (int)was + 1 : LATIN_NONE;
    return was == LATIN_DATA && c == '?' && !f->clipboard_reads ? '!' : c;
}

/* How many bytes follow this one in UTF-8. C1_LEAD has a state of its own. */
static unsigned continuations(uint8_t c)
{
    return c >= 0xf8 ? 0 : c >= 0xf0 ? 3 : c >= 0xe0 ? 2 : c > C1_LEAD ? 1 : 0;
}

static void in_text(struct vt_filter *f, uint8_t c, struct buf *out)
{
    bool continues = f->owed > 0 && (c & 0xc0) == 0x80;

    f->owed = continues ? f->owed - 1 : continuations(c);
    if (c == ESC || c == C1_LEAD) {
        hold(f, c, c == ESC ? ESCAPE : LEAD);
    } else if (continues || !introduce(f, c, c)) {
        f->open &= continues || (c != BEL && c != CAN && c != SUB && c != C1_ST);
        c = watch_latin(f, c);
        buf_add(out, slice_from(&c, 1));
    }
}

static void in_lead(struct vt_filter *f, uint8_t c, struct buf *out)
{
    if (introduce(f, c, c))
        return;
    pass(f, f->open && c != C1_ST, out);
    f->owed = 1;
    in_text(f, c, out);
}

static void in_escape(struct vt_filter *f, uint8_t c, struct buf *out)
{
    if (c == ESC || is_ignored(c)) {
        if (!f->wrapped) /* screen would unwrap ESC ESC \ to a lone ESC */
            hold(f, c, ESCAPE);
    } else if (!is_printable(c)) {
        abandon(f, c, out);
    } else if (!introduce(f, (uint8_t)(c + 0x40), c)) {
        hold(f, c, TEXT);
        pass(f, c == 'X' || c == '^', out);
        f->wrapped &= c != '\\';
        if (c == 'c')
            f->modes = (struct vt_modes){ 0 };
    }
}

static void in_csi(struct vt_filter *f, uint8_t c, struct buf *out)
{
    if (is_ignored(c) || (c >= ' ' && c < '@')) {
        hold(f, c, CSI);
    } else if (!is_printable(c)) {
        abandon(f, c, out);
    } else if (c == 'i') { /* media copy */
        f->removed = "print to a file or a printer";
        drop(f, out);
    } else {
        vt_modes_note(&f->modes, held_body(f), c);
        hold(f, c, TEXT);
        pass(f, false, out);
    }
}

static void begin_body(struct vt_filter *f, uint8_t c, enum kind kind)
{
    hold(f, c, BODY);
    f->body = f->held.len;
    f->kind = (int)kind;
}

static void in_osc_number(struct vt_filter *f, uint8_t c, struct buf *out)
{
    bool is_first = f->held.len == f->body;

    if (c == BEL || c == ESC || c == C1_ST || c == C1_LEAD) {
        if (vt_osc_may_become_suspect(f->number)) { /* under screen, the next piece could add digits */
            f->doomed = true;
            f->state = BODY;
            f->kind = KIND_OSC;
        } else {
            pass(f, true, out);
        }
        step(f, c, out);
    } else if (ascii_is_digit((char)c) || is_ignored(c)) {
        if (!is_ignored(c) && f->number <= UINT16_MAX)
            f->number = f->number * 10 + (uint32_t)(c - '0');
        hold(f, c, OSC_NUMBER);
    } else if (c == ';' && vt_osc_is_suspect(f->number)) {
        begin_body(f, c, KIND_OSC);
    } else if (c == ';' || (is_first && ascii_is_alpha((char)c))) {
        hold(f, c, TEXT);
        pass(f, c != 'P' && c != 'R', out); /* those two, of the Linux console, have no terminator */
    } else {
        abandon(f, c, out);
    }
}

static void condemn(struct vt_filter *f, const char *purpose)
{
    f->removed = purpose;
    f->doomed = true;
}

/* Whether 1000 or 2000 is among the parameters, once the controls between the digits are ignored. */
static bool names_iterm_mode(struct slice head)
{
    unsigned last_four = 0;

    for (size_t i = 0; i < head.len && last_four != 1000 && last_four != 2000; i++)
        if (!is_ignored(head.ptr[i]))
            last_four = ascii_is_digit((char)head.ptr[i]) ? last_four % 1000 * 10 + head.ptr[i] - '0' : 0;
    return last_four == 1000 || last_four == 2000;
}

static void in_dcs_head(struct vt_filter *f, uint8_t c, struct buf *out)
{
    if (is_ignored(c) || (c >= ' ' && c < '@')) {
        hold(f, c, DCS_HEAD);
    } else if (c == 't') {
        begin_body(f, c, KIND_TMUX);
    } else if (c == '@' || (c == 'p' && names_iterm_mode(held_body(f)))) {
        begin_body(f, c, KIND_OSC); /* kitty's remote control; iTerm2's tmux and ssh modes */
        condemn(f, "take control of the terminal");
    } else if (is_printable(c) || (c == ESC && !f->wrapped)) {
        pass(f, true, out);
        f->wrapped = true;
        step(f, c, out);
    } else {
        abandon(f, c, out);
    }
}

static void in_apc_head(struct vt_filter *f, uint8_t c, struct buf *out)
{
    if (is_ignored(c)) {
        hold(f, c, APC_HEAD);
    } else if (c == 'G') {
        begin_body(f, c, KIND_GRAPHICS);
    } else if (is_printable(c)) {
        hold(f, c, TEXT);
        pass(f, true, out);
    } else {
        abandon(f, c, out);
    }
}

/* Whether the head is now known to be harmless. */
static bool judge(struct vt_filter *f, bool ended)
{
    enum vt_verdict v = f->kind == KIND_OSC ? vt_judge_osc(f->number, held_body(f), ended)
                                            : vt_judge_graphics(held_body(f), ended);

    if (v == VT_READS_CLIPBOARD && !f->clipboard_reads)
        condemn(f, "read the clipboard");
    if (v == VT_REACHES_HOST)
        condemn(f, "reach files, programs or settings of the host");
    return v != VT_UNDECIDED && !f->doomed;
}

/* tmux hands the contents to the terminal around it, so they must be whole, and pass unchanged themselves. */
static bool unwraps_harmlessly(struct vt_filter *f)
{
    struct vt_filter inner = { .clipboard_reads = f->clipboard_reads, .depth = f->depth + 1 };
    AUTO_BUF plain = BUF_INIT(VT_HELD_MAX);
    AUTO_BUF passed = BUF_INIT(VT_HELD_MAX);
    struct slice body = held_body(f);

    bool for_tmux = slice_skip(&body, "mux;");
    if (f->depth == DEPTH_MAX || (slice_has(body, ESC) && (f->under_screen || !for_tmux)))
        return false;
    for (size_t i = 0; i < body.len; i += body.ptr[i] == ESC ? 2 : 1)
        buf_add(&plain, slice_from(body.ptr + i, 1));
    vt_filter_feed(&inner, buf_slice(&plain), &passed);

    bool same = !plain.failure && !passed.failure && passed.len == plain.len &&
                memcmp(buf_text(&passed), buf_text(&plain), plain.len) == 0;
    bool whole = inner.state == TEXT && vt_filter_at_rest(&inner) && inner.latin == LATIN_NONE;
    if (inner.removed)
        f->removed = inner.removed;
    vt_filter_free(&inner);
    return same && whole;
}

static void end_body(struct vt_filter *f, const char *terminator, struct buf *out)
{
    /* Under screen the terminator may be the wrapping's, and the head go on in the next piece. */
    if (f->doomed || f->wrapped || !(f->kind == KIND_TMUX ? unwraps_harmlessly(f) : judge(f, true))) {
        drop(f, out);
        return;
    }
    buf_add_text(&f->held, terminator);
    pass(f, false, out);
}

static void in_body(struct vt_filter *f, uint8_t c, struct buf *out)
{
    bool tmux = f->kind == KIND_TMUX;

    if (c == ESC) {
        f->state = BODY_ESCAPE;
    } else if (c == CAN || c == SUB) {
        drop(f, out);
    } else if (!tmux && (c == BEL || c == C1_ST)) {
        /* Only after an OSC's BEL does every terminal stop reading a head that we judge to be whole. */
        end_body(f, c == BEL && f->kind == KIND_OSC ? "\a" : "\x1b\\", out);
    } else if (tmux || f->doomed) {
        hold(f, c, BODY);
    } else if (!is_printable(c) || held_body(f).len == HEAD_MAX) {
        f->doomed = true;
    } else {
        hold(f, c, BODY);
        if (judge(f, false))
            pass(f, true, out);
    }
}

static void in_body_escape(struct vt_filter *f, uint8_t c, struct buf *out)
{
    if (c == '\\') {
        end_body(f, "\x1b\\", out);
    } else if (c == ESC && f->kind == KIND_TMUX) {
        hold(f, ESC, BODY);
        hold(f, ESC, BODY);
    } else {
        abandon(f, ESC, out);
        step(f, c, out);
    }
}

static void step(struct vt_filter *f, uint8_t c, struct buf *out)
{
    static void (*const states[])(struct vt_filter *, uint8_t, struct buf *) = {
        [TEXT] = in_text,         [LEAD] = in_lead,         [ESCAPE] = in_escape,
        [CSI] = in_csi,           [DCS_HEAD] = in_dcs_head, [OSC_NUMBER] = in_osc_number,
        [APC_HEAD] = in_apc_head, [BODY] = in_body,         [BODY_ESCAPE] = in_body_escape,
    };

    states[f->state](f, c, out);
}

/* The length of a whole character of several bytes that is no C1 control and holds no OSC, or 0. */
static size_t plain_character(const uint8_t *p, const uint8_t *end)
{
    size_t len = *p > C1_LEAD ? 1 + continuations(*p) : 1;

    for (size_t i = 1; i < len; i++)
        if (p + i == end || (p[i] & 0xc0) != 0x80 || p[i] == C1_OSC)
            return 0;
    return len > 1 ? len : 0;
}

/* The length of a whole sequence that sets colours, or 0. They are most of some programs' output. */
static size_t plain_style(const uint8_t *p, const uint8_t *end)
{
    const uint8_t *at = p + 1;

    if (at == end || *at++ != '[')
        return 0;
    while (at < end && *at >= '0' && *at <= ';')
        at++;
    return at < end && *at == 'm' ? (size_t)(at + 1 - p) : 0;
}

/* How many bytes at the front would pass and change nothing. */
static size_t plain_run(const struct vt_filter *f, const uint8_t *at, const uint8_t *end)
{
    const uint8_t *p = at;

    if (f->state != TEXT || f->owed > 0 || f->latin != LATIN_NONE)
        return 0;
    for (size_t len = 1; p < end && len > 0; p += len)
        if (*p == ESC)
            len = vt_filter_at_rest(f) ? plain_style(p, end) : 0;
        else
            len = *p < 0x80 ? *p > ESC || (*p > BEL && *p < CAN) : plain_character(p, end);
    return (size_t)(p - at);
}

void vt_filter_feed(struct vt_filter *f, struct slice in, struct buf *out)
{
    f->held.max = VT_HELD_MAX;
    for (size_t at = 0; at < in.len;) {
        size_t len = plain_run(f, in.ptr + at, in.ptr + in.len);
        if (len > 0)
            buf_add(out, slice_from(in.ptr + at, len));
        else
            step(f, in.ptr[at], out);
        at += len > 0 ? len : 1;
    }
}

bool vt_filter_at_rest(const struct vt_filter *f)
{
    return !f->open && !f->wrapped && f->owed == 0;
}

void vt_filter_free(struct vt_filter *f)
{
    buf_free(&f->held);
}
