#include "run/console/notice.h"

#include <unistd.h>

#include "base/clock.h"
#include "run/say.h"

enum { PATIENCE_MS = 500, SHOWN_MS = 6000, TICK_MS = 100, KEPT_BYTES = 64 * 1024 };
enum { LASTS = '+', PASSES = '-' };

static void take_line(void *owner, const char *line)
{
    notices_add(owner, line, true);
}

void notices_open(struct notices *n, struct terminal *t)
{
    *n = (struct notices){ t, BUF_INIT(MIB), BUF_INIT(MIB) };
    if (t->descriptors >> STDERR_FILENO & 1)
        say_divert(take_line, n);
}

void notices_add(struct notices *n, const char *line, bool lasts)
{
    if (n->waiting.len == 0)
        n->since = clock_ms();
    if (n->waiting.len < KEPT_BYTES)
        buf_printf(&n->waiting, "%c%s\n", lasts ? LASTS : PASSES, line);
}

static void lay_over(struct notices *n, struct slice line)
{
    struct terminal *t = n->terminal;

    terminal_show(t, "\0337\x1b[?6;7l\x1b[H\x1b(B\x1b[0;7m\x1b[2K");
    buf_printf(&t->outward, "%.*s%s\0338", SLICE_ARGS(line), t->filter.modes.no_wrap ? "" : "\x1b[?7h");
    n->shown_until = clock_ms() + SHOWN_MS;
}

static void print(struct terminal *t, struct slice line)
{
    const char *end = t->is_raw ? "\r\n" : "\n";

    terminal_show(t, t->mid_line ? end : "");
    buf_printf(&t->outward, "%.*s%s", SLICE_ARGS(line), end);
    t->mid_line = false;
}

/* Prints nothing unless `on_screen`. What was not printed as a line is kept for the end. */
static void deliver(struct notices *n, bool on_screen)
{
    bool as_lines = on_screen && !terminal_is_drawn_on(n->terminal);
    struct slice rest = buf_slice(&n->waiting), line;
    uint32_t mark;

    while (slice_take_uint(&rest, 1, &mark) && slice_cut(&rest, '\n', &line)) {
        if (as_lines)
            print(n->terminal, line);
        else if (on_screen)
            lay_over(n, line);
        if (!as_lines && mark == LASTS && n->repeated.len < KEPT_BYTES)
            buf_printf(&n->repeated, "%.*s\n", SLICE_ARGS(line));
    }
    buf_free(&n->waiting);
}

int notices_turn(struct notices *n)
{
    struct terminal *t = n->terminal;

    if (n->waiting.len == 0 && !n->shown_until)
        return -1;
    if (t->master < 0 || t->lent)
        return -1;

    /* A string that is passing gets a moment to end, and no more, or it could silence us. */
    int64_t now = clock_ms();
    if (n->waiting.len > 0 && t->outward.len == 0 &&
        (vt_filter_at_rest(&t->filter) || now - n->since >= PATIENCE_MS))
        deliver(n, true);
    if (n->shown_until && now >= n->shown_until) {
        n->shown_until = 0;
        if (t->filter.modes.alternate)
            terminal_redraw(t);
    }
    return TICK_MS;
}

void notices_close(struct notices *n)
{
    say_divert(NULL, NULL);
    deliver(n, false);
    say_lines(&n->repeated);
    buf_free(&n->repeated);
}
