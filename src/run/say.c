#include "run/say.h"

#include <stdio.h>
#include <termios.h>

#include "base/escape.h"
#include "base/file.h"

static struct {
    void (*take)(void *owner, const char *line);
    void *owner;
} diversion;

void say_divert(void (*take)(void *owner, const char *line), void *owner)
{
    diversion.take = take;
    diversion.owner = owner;
}

static void emit(struct slice text)
{
    struct error nowhere_to_say;

    if (fd_write_all(STDERR_FILENO, text, &nowhere_to_say) < 0)
        return;
}

void say(const char *fmt, ...)
{
    AUTO_BUF line = BUF_INIT(MIB);
    struct termios modes;
    char text[4096];
    va_list ap;

    va_start(ap, fmt);
    (void)vsnprintf(text, sizeof text, fmt, ap);
    va_end(ap);
    buf_add_text(&line, "paddock: ");
    escape_display(&line, slice_of(text));
    if (diversion.take && !line.failure) {
        diversion.take(diversion.owner, buf_text(&line));
        return;
    }
    buf_add_text(&line, tcgetattr(STDERR_FILENO, &modes) == 0 && !(modes.c_oflag & OPOST) ? "\r\n" : "\n");
    emit(line.failure ? slice_of("paddock: out of memory\n") : buf_slice(&line));
}

void say_lines(const struct buf *text)
{
    emit(buf_slice(text));
}
