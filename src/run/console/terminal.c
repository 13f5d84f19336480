#include "run/console/terminal.h"

#include <stdlib.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum {
    TICK_MS = 25,     /* nothing announces a change of modes, so it is looked for */
    BRISK_WAITS = 50, /* of a millisecond each, while a paste goes in */
    SHRUNK_MS = 200,  /* for the command to notice a size, before it changes back */
    BATCH_BYTES = 1024,
    CHUNK_BYTES = 16 * 1024,
    DRAIN_CHUNKS = 64, /* more than a pty holds */
};

/* A description of our own, so that O_NONBLOCK does not reach the user's shell. */
static int reopen(int fd, int access)
{
    char path[32];
    int flags = access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

    text_format(path, sizeof path, "/proc/self/fd/%d", fd);
    int own = open(path, flags);
    if (own < 0 && tcgetsid(fd) >= 0) /* after su, the device belongs to someone else */
        own = open("/dev/tty", flags);
    return own >= 0 ? own : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static bool has(const struct terminal *t, int fd)
{
    return t->descriptors >> fd & 1;
}

static bool is_pipe(int fd)
{
    struct stat st;

    return fstat(fd, &st) == 0 && (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode));
}

static bool is_under_screen(void)
{
    const char *type = getenv("TERM");

    return getenv("STY") || (type && text_starts(type, "screen") && !getenv("TMUX"));
}

int terminal_open(struct terminal *t, struct error *err)
{
    *t = (struct terminal){ .input = -1,
                            .output = -1,
                            .master = -1,
                            .slave = -1,
                            .inward = BUF_INIT(MIB),
                            .outward = BUF_INIT(4 * MIB),
                            .summons = BUF_INIT(KIB),
                            .typed = BUF_INIT(CHUNK_BYTES + 1),
                            .undo = BUF_INIT(KIB) };
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        t->descriptors |= (uint32_t)isatty(fd) << fd;
    if (!t->descriptors)
        return 0;
    t->piped = is_pipe(STDOUT_FILENO) || is_pipe(STDERR_FILENO);
    t->filter.under_screen = is_under_screen();

    int shown = has(t, STDOUT_FILENO) ? STDOUT_FILENO : has(t, STDERR_FILENO) ? STDERR_FILENO : STDIN_FILENO;
    t->output = reopen(shown, O_WRONLY);
    t->input = reopen(has(t, STDIN_FILENO) ? STDIN_FILENO : shown, O_RDONLY);
    return t->input < 0 || t->output < 0 ? error_sys(err, "cannot open the terminal") : 0;
}

static bool in_foreground(const struct terminal *t)
{
    pid_t group = tcgetpgrp(t->input);

    return group <= 0 || group == getpgrp(); /* a terminal that does not control us has no background */
}

static bool edits_lines(const struct termios *modes)
{
    return (modes->c_lflag & (ICANON | ECHO)) == (ICANON | ECHO);
}

void terminal_resize(const struct terminal *t)
{
    struct winsize size;

    if (t->master < 0 || ioctl(t->output, TIOCGWINSZ, &size) < 0)
        return;
    if (t->shrunk_until && size.ws_row > 1)
        size.ws_row--;
    (void)ioctl(t->master, TIOCSWINSZ, &size);
}

/* SIGWINCH alone would not do: most programs first look whether the size has changed. */
void terminal_redraw(struct terminal *t)
{
    t->shrunk_until = clock_ms() + SHRUNK_MS;
    terminal_resize(t);
}

bool terminal_is_drawn_on(const struct terminal *t)
{
    struct termios modes;

    return t->filter.modes.alternate || (tcgetattr(t->slave, &modes) == 0 && !(modes.c_lflag & ICANON));
}

void terminal_show(struct terminal *t, const char *bytes)
{
    if (!vt_filter_at_rest(&t->filter))
        buf_add_text(&t->outward, "\x18\x1b\\");
    buf_add_text(&t->outward, bytes);
}

int terminal_attach(struct terminal *t, int master, struct error *err)
{
    struct termios users;

    t->master = master;
    t->slave = ioctl(master, TIOCGPTPEER, O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (t->slave < 0 || fcntl(master, F_SETFL, O_NONBLOCK) < 0 || tcgetattr(t->input, &users) < 0)
        return error_sys(err, "cannot set up the terminal");

    /* In the background or in a pipeline, odd modes are a shell's or a pager's, and not meant for us. */
    bool ours = in_foreground(t) && (edits_lines(&users) || (has(t, STDIN_FILENO) && has(t, STDOUT_FILENO)));
    if ((ours && tcsetattr(t->slave, TCSANOW, &users) < 0) || tcgetattr(t->slave, &t->first) < 0)
        return error_sys(err, "cannot set up the terminal");
    t->wants_raw = !edits_lines(&t->first);
    terminal_resize(t);
    return 0;
}

/* A terminal that edits lines would otherwise keep the reserved key until Enter. */
static void make_key_end_line(struct terminal *t, bool ends)
{
    struct termios users;

    if (ends == t->key_ends_line || !in_foreground(t) || tcgetattr(t->input, &users) < 0)
        return;
    if (ends)
        t->line_end = users.c_cc[VEOL];
    users.c_cc[VEOL] = ends ? CTRL(TERMINAL_KEY) : t->line_end;
    if (tcsetattr(t->input, TCSANOW, &users) == 0)
        t->key_ends_line = ends;
}

static void go_raw(struct terminal *t, bool with_output)
{
    make_key_end_line(t, false);
    if (t->is_raw || !in_foreground(t) || tcgetattr(t->input, &t->saved) < 0)
        return;

    struct termios modes = t->saved;
    cfmakeraw(&modes);
    if (!with_output)
        modes.c_oflag = t->saved.c_oflag;
    t->is_raw = tcsetattr(t->input, TCSANOW, &modes) == 0;
}

static void leave_raw(struct terminal *t, int when)
{
    if (t->is_raw && in_foreground(t))
        (void)tcsetattr(t->input, when, &t->saved);
    t->is_raw = false;
}

bool terminal_lend(struct terminal *t)
{
    go_raw(t, false);
    t->lent = t->is_raw;
    return t->lent;
}

void terminal_take_back(struct terminal *t)
{
    if (!t->lent)
        return;
    t->lent = false;
    buf_add(&t->outward, buf_slice(&t->undo));
    buf_free(&t->undo);
    buf_free(&t->typed);
    if (!t->wants_raw)
        leave_raw(t, TCSANOW);
    if (t->filter.modes.alternate)
        terminal_redraw(t);
}

static void follow_modes(struct terminal *t)
{
    struct termios modes;

    if (t->lent)
        return;
    if (!t->wants_raw && tcgetattr(t->slave, &modes) == 0)
        t->wants_raw = modes.c_lflag != t->first.c_lflag || modes.c_iflag != t->first.c_iflag ||
                       modes.c_oflag != t->first.c_oflag ||
                       memcmp(modes.c_cc, t->first.c_cc, sizeof modes.c_cc) != 0;
    if (t->wants_raw)
        go_raw(t, has(t, STDOUT_FILENO)); /* if not, the rest of the pipeline writes here too */
    else
        make_key_end_line(t, t->reserving);
}

/* Reading no bytes fails only while another reader is waiting. */
static bool command_is_reading(const struct terminal *t)
{
    char none;

    return read(t->slave, &none, 0) < 0 && errno == EAGAIN;
}

static bool wants_input(const struct terminal *t)
{
    struct termios users;
    int unread = 0;

    if (!in_foreground(t))
        return false;
    if (t->lent)
        return t->typed.len == 0;
    if (t->reserving) /* the key must be heard even if the command reads nothing */
        return t->inward.len < BATCH_BYTES;
    if (t->inward.len > 0 || t->is_raw)
        return t->inward.len == 0;
    if (ioctl(t->slave, FIONREAD, &unread) < 0 || unread > 0 || tcgetattr(t->input, &users) < 0)
        return false;
    /* Keys are not ours while a pager or a password prompt has the terminal, unless the command asks. */
    return (has(t, STDIN_FILENO) && edits_lines(&users)) || command_is_reading(t);
}

int terminal_watch(struct terminal *t, struct pollfd fds[TERMINAL_POLLS])
{
    fds[0] = fds[1] = fds[2] = (struct pollfd){ .fd = -1 };
    if (t->master < 0)
        return -1;
    follow_modes(t);
    if (t->shrunk_until && clock_ms() >= t->shrunk_until) {
        t->shrunk_until = 0;
        terminal_resize(t);
    }

    bool listening = wants_input(t);
    fds[0] = (struct pollfd){ t->input, listening ? POLLIN : 0 };
    fds[1] = (struct pollfd){ t->output, t->outward.len > 0 ? POLLOUT : 0 };
    fds[2] = (struct pollfd){ t->master, (short)((t->outward.len == 0 && !t->lent ? POLLIN : 0) |
                                                 (t->inward.len > 0 ? POLLOUT : 0)) };
    if (t->is_raw)
        return t->shrunk_until ? TICK_MS : -1;
    if (listening || t->waits == 0)
        return TICK_MS;
    t->waits--;
    return 1;
}

static void flush(int fd, struct buf *pending)
{
    ssize_t n = pending->len > 0 ? write(fd, pending->data, pending->len) : 0;

    if (n >= 0 || (errno != EAGAIN && errno != EINTR))
        buf_consume(pending, n >= 0 ? (size_t)n : pending->len);
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){ fd, POLLIN }, 1, 0) > 0;
}

/* The user's terminal has echoed these lines already, so the pty must not. */
static void pass_lines(struct terminal *t)
{
    struct termios users, quiet = t->first;
    uint8_t line[4096];
    bool ended = tcgetattr(t->input, &users) < 0;

    while (!ended && t->inward.len < BATCH_BYTES && is_readable(t->input)) {
        ssize_t n = read(t->input, line, sizeof line);
        if (n < 0)
            break;
        terminal_take_input(t, slice_from(line, (size_t)n));
        if (t->summoned)
            break;

        /* What was typed ahead while the shell's line editor had the terminal ends with a return. */
        ended = (users.c_lflag & ICANON) && (n == 0 || (line[n - 1] != '\n' && line[n - 1] != '\r'));
        if (ended)
            buf_add_uint(&t->inward, 1, t->first.c_cc[VEOF]);
    }
    quiet.c_lflag &= ~(tcflag_t)(ECHO | ECHONL);
    (void)tcsetattr(t->slave, TCSANOW, &quiet);
    flush(t->master, &t->inward);
    (void)is_readable(t->slave); /* returns only once the kernel has taken the bytes in */

    /* Unless the command, answering at once, has set modes of its own. */
    struct termios now;
    if (tcgetattr(t->slave, &now) == 0 && now.c_lflag == quiet.c_lflag) {
        now.c_lflag = t->first.c_lflag;
        (void)tcsetattr(t->slave, TCSANOW, &now);
    }
    t->waits = BRISK_WAITS;
}

static void pass_keys(struct terminal *t)
{
    uint8_t keys[CHUNK_BYTES];
    ssize_t n = read(t->input, keys, sizeof keys);

    if (n > 0 && t->lent)
        buf_add(&t->typed, slice_from(keys, (size_t)n));
    else if (n > 0)
        terminal_take_input(t, slice_from(keys, (size_t)n));
}

/* Returns whether there was any. */
static bool take_output(struct terminal *t)
{
    uint8_t bytes[CHUNK_BYTES];
    struct termios users;
    ssize_t n = read(t->master, bytes, sizeof bytes);
    size_t kept = 0;

    /* A prompt must not appear before the terminal is in the modes that were set for it. */
    follow_modes(t);

    /* The pty has added carriage returns, and a terminal that is not raw would add more. */
    bool doubles = tcgetattr(t->output, &users) == 0 && (users.c_oflag & (OPOST | ONLCR)) == (OPOST | ONLCR);
    for (ssize_t i = 0; i < n; i++)
        if (!(doubles && bytes[i] == '\r' && i + 1 < n && bytes[i + 1] == '\n'))
            bytes[kept++] = bytes[i];
    vt_filter_feed(&t->filter, slice_from(bytes, kept), &t->outward);
    if (kept > 0)
        t->mid_line = bytes[kept - 1] != '\n';
    return n > 0;
}

void terminal_relay(struct terminal *t, const struct pollfd fds[TERMINAL_POLLS])
{
    if (t->master < 0)
        return;
    if ((fds[0].revents | fds[1].revents) & (POLLHUP | POLLERR)) {
        terminal_close(t); /* which hangs the pty up in turn */
        return;
    }
    if (fds[2].revents & POLLIN)
        (void)take_output(t);
    follow_modes(t);
    if ((fds[0].revents & POLLIN) && wants_input(t))
        (t->is_raw ? pass_keys : pass_lines)(t);
    flush(t->output, &t->outward);
    flush(t->master, &t->inward);
}

void terminal_release(struct terminal *t)
{
    struct error gone;

    if (t->master < 0)
        return;
    terminal_take_back(t);
    for (int i = 0; i < DRAIN_CHUNKS && take_output(t); i++)
        continue;
    if (fd_write_all(t->output, buf_slice(&t->outward), &gone) == 0)
        buf_truncate(&t->outward, 0);
    make_key_end_line(t, false);
    leave_raw(t, TCSADRAIN);
}

void terminal_close(struct terminal *t)
{
    terminal_release(t);
    fd_close(&t->input);
    fd_close(&t->output);
    fd_close(&t->slave);
    fd_close(&t->master);
    buf_free(&t->inward);
    buf_free(&t->outward);
    buf_free(&t->summons);
    vt_filter_free(&t->filter);
}
