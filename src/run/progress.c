#include "run/progress.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "run/say.h"

enum { QUIET_MS = 500, REDRAW_MS = 100 };

#define ERASE_LINE "\r\033[K"

/* A job in the background would draw over the shell's prompt. */
static bool is_watched(void)
{
    const char *terminal = getenv("TERM");

    return tcgetpgrp(STDERR_FILENO) == getpgrp() && terminal && !text_is(terminal, "dumb");
}

struct progress progress_begin(const char *what, size_t total)
{
    return (struct progress){ .what = what, .total = total, .due_ms = clock_ms() + QUIET_MS };
}

void progress_step(struct progress *p)
{
    int64_t now = clock_ms();

    p->done++;
    if (now < p->due_ms)
        return;
    p->due_ms = now + REDRAW_MS;
    if (!is_watched())
        return;

    AUTO_BUF line = BUF_INIT(KIB);
    buf_printf(&line, ERASE_LINE "paddock: %s: %zu", p->what, p->done);
    if (p->total > 0)
        buf_printf(&line, " of %zu", p->total);
    say_lines(&line);
    p->shown = true;
}

void progress_end(struct progress *p)
{
    AUTO_BUF line = BUF_INIT(KIB);

    if (!p->shown)
        return;
    buf_add_text(&line, ERASE_LINE);
    say_lines(&line);
    p->shown = false;
}
