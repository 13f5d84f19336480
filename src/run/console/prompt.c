#include "run/console/prompt.h"

#include <sys/random.h>

#include "base/clock.h"

#define CSI "\x1b["

enum { PROBE_MS = 5000, SETTLE_MS = 500, ESCAPE_MS = 100, TICK_MS = 50, OWN_ROWS = 8 };

static const struct choice {
    enum answer answer;
    const char *words, *label;
} choices[] = {
    { ANSWER_ONCE, "y yes once", "y  yes, once" },
    { ANSWER_RUN, "r run", "r  yes, for this run" },
    { ANSWER_ALWAYS, "a always", "a  always" },
    { ANSWER_NO, "n no", "n  no" },
};

/* Out of VT52 mode; ASCII; no link; no margins, insertion or held-back frame; wrapping, a cursor, marked
 * pastes. The colours are given directly as well, since a palette can be changed. */
static const char plain_terminal[] = "\x1b<\x1b(B\x0f\x1b]8;;\x1b\\" CSI "?6;69;2026l" CSI "r" CSI "4l" CSI
                                     "?7;25;2004h" CSI "0;97;44m" CSI "38;2;255;255;255;48;2;16;32;96m";

static bool is_offered(const struct query *q, enum answer answer)
{
    return answer == ANSWER_NO || q->offers >> answer & 1;
}

static void say_text(struct prompt *p, const char *text)
{
    buf_add_text(&p->terminal->outward, text);
}

/* The start of a subject names the host, and must not scroll away. */
static void say_clipped(struct prompt *p, const char *text, size_t rows)
{
    size_t room = rows * p->size.ws_col, len = strlen(text);

    if (len > room && room > 8)
        buf_printf(&p->terminal->outward, "%.*s [...]\r\n\r\n", (int)(room - 6), text);
    else if (len > 0)
        buf_printf(&p->terminal->outward, "%s\r\n\r\n", text);
}

static struct winsize screen_size(const struct terminal *t)
{
    struct winsize size = { 0 };

    if (ioctl(t->output, TIOCGWINSZ, &size) < 0 || size.ws_row == 0 || size.ws_col == 0)
        return (struct winsize){ .ws_row = 24, .ws_col = 80 };
    return size;
}

static bool send_probes(struct prompt *p)
{
    if (getrandom(p->probes, sizeof p->probes, 0) != (ssize_t)sizeof p->probes)
        return false;
    for (size_t i = 0; i < PROMPT_PROBES; i++) {
        uint32_t row = 1 + (p->probes[i] >> 16) % (p->size.ws_row < 24 ? p->size.ws_row : 24U);
        uint32_t column = 1 + (p->probes[i] & 0xffff) % (p->size.ws_col < 60 ? p->size.ws_col : 60U);
        buf_printf(&p->terminal->outward, CSI "%u;%uH" CSI "6n", row, column);
        p->probes[i] = row << 16 | column;
    }
    memset(p->replies, 0, sizeof p->replies);
    return true;
}

static void draw(struct prompt *p, const struct query *q)
{
    struct buf *out = &p->terminal->outward;
    size_t rows = p->size.ws_row > OWN_ROWS + 2 ? p->size.ws_row - (size_t)OWN_ROWS : 2;
    size_t for_detail = *q->detail ? rows / 3 + 1 : 0;

    say_text(p, CSI "H" CSI "2J");
    buf_printf(out, "paddock asks: %s\r\n\r\n", q->title);
    say_clipped(p, q->subject, rows - for_detail);
    say_clipped(p, q->detail, for_detail);
    for (size_t i = 0; i < COUNT(choices); i++)
        if (is_offered(q, choices[i].answer))
            buf_printf(out, "%s    ", choices[i].label);
    say_text(p, "\r\nEsc leaves it waiting.");
    if (q->asks > 1)
        buf_printf(out, " It was asked %u times.", q->asks);
    if (asking_at(p->asking, 1))
        say_text(p, " More questions follow.");
    say_text(p, "\r\n");
}

static void show(struct prompt *p, const struct query *q)
{
    p->id = q->id;
    p->size = screen_size(p->terminal);
    p->phase = PROMPT_PROBING;
    p->due = clock_ms() + PROBE_MS;
    p->word[0] = '\0';
    if (send_probes(p))
        draw(p, q);
    else
        terminal_take_back(p->terminal);
}

/* A terminal has only two screens. If the command is on the second, it has to draw that again. */
static void open_prompt(struct prompt *p, const struct query *q)
{
    struct terminal *t = p->terminal;
    const struct vt_modes *m = &t->filter.modes;
    bool echoed = !t->is_raw && (t->first.c_lflag & ECHOCTL);

    if (!terminal_lend(t))
        return;
    terminal_show(t, echoed ? "\b\b  \b\b" : "");
    say_text(p, m->alternate ? "\0337" : CSI "?1049h");
    say_text(p, plain_terminal);

    buf_add_text(&t->undo, CSI "0m" CSI "2J");
    if (m->top || m->bottom)
        buf_printf(&t->undo, CSI "%u;%ur", m->top ? m->top : 1,
                   m->bottom ? m->bottom : screen_size(t).ws_row);
    buf_printf(&t->undo, "%s%s%s%s%s", m->origin ? CSI "?6h" : "", m->alternate ? "\0338" : CSI "?1049l",
               m->no_wrap ? CSI "?7l" : "", m->no_cursor ? CSI "?25l" : "",
               m->bracketed_paste ? "" : CSI "?2004l");
    p->leaving = false;
    show(p, q);
}

static void enter_word(struct prompt *p)
{
    struct error not_offered;

    for (size_t i = 0; i < COUNT(choices); i++)
        if (*p->word && text_among(p->word, choices[i].words) &&
            asking_answer(p->asking, p->id, choices[i].answer, &not_offered) == 0)
            p->phase = PROMPT_SETTLING;
    p->word[0] = '\0';
    p->due = clock_ms() + SETTLE_MS;
}

static void show_word(struct prompt *p)
{
    buf_printf(&p->terminal->outward, "\r" CSI "KAnswer, then Enter: %s", p->word);
}

static void hear_key(struct prompt *p, struct vt_input in)
{
    size_t len = strlen(p->word);

    if (in.modifiers == VT_CTRL && in.key == TERMINAL_KEY && !p->leaving)
        buf_add(&p->terminal->inward, buf_slice(&p->terminal->summons));
    p->leaving |=
        in.key == VT_ESCAPE || (in.modifiers == VT_CTRL && (in.key == TERMINAL_KEY || in.key == 'c'));
    if (p->phase == PROMPT_SETTLING)
        p->due = clock_ms() + SETTLE_MS;
    if (p->phase != PROMPT_LISTENING || p->leaving || (in.modifiers & ~(uint32_t)VT_SHIFT))
        return;

    if (in.key == VT_ENTER) {
        enter_word(p);
    } else if (in.key == VT_BACKSPACE && len > 0) {
        p->word[len - 1] = '\0';
    } else if (in.key > ' ' && in.key < 0x7f && len + 1 < sizeof p->word) {
        p->word[len] = ascii_lower((char)in.key);
        p->word[len + 1] = '\0';
    }
    show_word(p);
}

static void hear_position(struct prompt *p, struct vt_input in)
{
    memmove(p->replies, p->replies + 1, sizeof p->replies - sizeof p->replies[0]);
    p->replies[PROMPT_PROBES - 1] = in.row << 16 | in.column;
    if (p->phase == PROMPT_PROBING && memcmp(p->replies, p->probes, sizeof p->probes) == 0) {
        p->phase = PROMPT_SETTLING;
        p->due = clock_ms() + SETTLE_MS;
    }
}

static void hear(struct prompt *p)
{
    struct terminal *t = p->terminal;

    for (size_t i = 0; i < t->typed.len; i++) {
        struct vt_input in = vt_keys_next(&t->keys, t->typed.data[i]);
        if (in.kind == VT_KEY)
            hear_key(p, in);
        else if (in.kind == VT_POSITION)
            hear_position(p, in);
    }
    if (t->typed.len > 0)
        p->heard_at = clock_ms();
    else if (clock_ms() - p->heard_at >= ESCAPE_MS)
        p->leaving |= vt_keys_pause(&t->keys);
    buf_truncate(&t->typed, 0);
}

static void carry_on(struct prompt *p)
{
    hear(p);

    const struct query *q = asking_at(p->asking, 0);
    struct winsize size = screen_size(p->terminal);
    bool overdue = clock_ms() >= p->due;
    bool resized = size.ws_row != p->size.ws_row || size.ws_col != p->size.ws_col;

    if (p->phase == PROMPT_PROBING && !overdue)
        return;
    if (!q || p->leaving || (p->phase == PROMPT_PROBING && !resized)) {
        p->mute = p->phase == PROMPT_PROBING;
        terminal_take_back(p->terminal);
    } else if (q->id != p->id || resized) {
        show(p, q);
    } else if (p->phase == PROMPT_SETTLING && overdue) {
        p->phase = PROMPT_LISTENING;
        show_word(p);
    }
}

/* With a pipe, the workload could draw over the question through the program at its other end. */
static void attend(struct prompt *p)
{
    bool can = p->terminal->master >= 0 && !p->terminal->piped;

    if (can != p->attends)
        p->asking->attendants = can ? p->asking->attendants + 1 : p->asking->attendants - 1;
    p->attends = can;
}

int prompt_turn(struct prompt *p)
{
    struct terminal *t = p->terminal;

    attend(p);
    if (t->summoned && asking_at(p->asking, 0))
        open_prompt(p, asking_at(p->asking, 0));
    t->summoned = false;
    if (t->lent)
        carry_on(p);
    t->reserving = p->attends && asking_at(p->asking, 0);
    return t->lent ? TICK_MS : -1;
}
