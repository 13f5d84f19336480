/* paddock watch [RUN]
 *
 * The workload cannot write to this terminal, so there are no provoked replies to fear. But it chooses when a
 * question appears, so a key only chooses, and Enter acts on what was chosen. */
#include "cli/cli.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "cli/board.h"
#include "policy/decide.h"
#include "proto/vt_keys.h"
#include "run/control/client.h"

#define CSI "\x1b["
#define SAY(w, ...) text_format((w)->board.status, sizeof(w)->board.status, __VA_ARGS__)

enum { TICK_MS = 250, SUSPENDED_MS = 2000, SETTLE_MS = 500, CHUNKS_PER_TURN = 64 };

struct watcher {
    struct run_info run;
    struct client client;
    int log, signals;
    struct termios saved;
    struct board board;
    struct buf pending, shown; /* of the log, the start of a line; the picture on the screen */
    struct vt_keys keys;
    uint8_t recent[2]; /* the bytes before this one, by which an arrow is known */

    bool awaiting, behind, quit;
    bool is_known; /* to the run, which from then on has somebody to ask */
    int64_t asked_at;
    uint32_t seen_id; /* the question that has been on the screen, whole, since `seen_at` */
    int64_t seen_at;
    enum { CHOSE_NOTHING, CHOSE_ANSWER, CHOSE_RULE } chose;
    enum answer answer;
    enum steer steer;
};

static void show(const char *bytes)
{
    struct error hung_up;

    if (fd_write_all(STDOUT_FILENO, slice_of(bytes), &hung_up) < 0)
        return; /* the next read will say so */
}

static void take_screen(struct watcher *w)
{
    struct termios raw = w->saved;

    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_iflag &= ~(tcflag_t)ICRNL;
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    (void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &raw);
    show(CSI "?1049h" CSI "?25l" CSI "?2004h");
    buf_truncate(&w->shown, 0);
}

static void leave_screen(const struct watcher *w)
{
    show(CSI "0m" CSI "?2004l" CSI "?25h" CSI "?1049l");
    (void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &w->saved);
}

static void forget_choice(struct watcher *w)
{
    w->chose = CHOSE_NOTHING;
    *w->board.status = '\0';
}

static void draw(struct watcher *w)
{
    AUTO_BUF picture = BUF_INIT(16 * MIB);
    struct winsize size = { 0 };

    if (w->chose == CHOSE_ANSWER && w->board.question.id != w->seen_id)
        forget_choice(w);
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || size.ws_row == 0 || size.ws_col == 0)
        size = (struct winsize){ .ws_row = 24, .ws_col = 80 };

    uint32_t id = board_draw(&w->board, size.ws_row, size.ws_col, &picture) ? w->board.question.id : 0;
    if (id != w->seen_id) {
        show(id && !w->seen_id ? "\a" : "");
        w->seen_id = id;
        w->seen_at = clock_ms();
    }
    if (text_is(buf_text(&picture), buf_text(&w->shown)))
        return;
    show(buf_text(&picture));
    buf_truncate(&w->shown, 0);
    buf_add(&w->shown, buf_slice(&picture));
}

static void read_log(struct watcher *w)
{
    uint8_t chunk[16 * KIB];
    ssize_t n = 0;

    for (int i = 0; i < CHUNKS_PER_TURN && (n = read(w->log, chunk, sizeof chunk)) > 0; i++) {
        buf_add(&w->pending, slice_from(chunk, (size_t)n));

        struct slice rest = buf_slice(&w->pending), line;
        while (slice_cut(&rest, '\n', &line))
            board_add_event(&w->board, line);
        buf_consume(&w->pending, w->pending.len - rest.len);
        if (w->pending.failure)
            buf_free(&w->pending);
    }
    w->behind = n > 0;
}

static int hear_scene(struct watcher *w, struct error *err)
{
    AUTO_BUF text = BUF_INIT(16 * MIB);

    if (channel_expect_file(&w->client.channel, MSG_SCENE, &text, err) < 0)
        return err->code == -EPIPE ? error_set(err, -ESRCH, "the run has ended") : err->code;

    json_auto_t *scene = json_loads(buf_text(&text), 0, NULL);
    board_take_scene(&w->board, scene);
    w->awaiting = false;
    w->is_known = true;
    return 0;
}

static int ask_for_scene(struct watcher *w, struct error *err)
{
    w->awaiting = true;
    w->asked_at = clock_ms();
    return client_send(&w->client, (struct msg){ MSG_WATCH, (uint32_t)getsid(0) }, err);
}

static void choose_answer(struct watcher *w, enum answer answer)
{
    static const char *const words[] = { "no", "yes, once", "yes, for this run", "always" };
    const struct query *q = &w->board.question;

    if (!q->id || q->id != w->seen_id || (answer != ANSWER_NO && !(q->offers >> answer & 1)))
        return;
    w->chose = CHOSE_ANSWER;
    w->answer = answer;
    SAY(w, "Press Enter to answer: %s", words[answer]);
}

static void choose_rule(struct watcher *w, enum steer what)
{
    if (w->board.n_hosts == 0)
        return;
    w->chose = CHOSE_RULE;
    w->steer = what;
    SAY(w, "Press Enter to %s %s for this run", what == STEER_ALLOW ? "allow" : "deny",
        w->board.hosts[w->board.selected].target);
}

static void change_rule(struct watcher *w)
{
    const char *target = w->board.hosts[w->board.selected].target, *port = strrchr(target, ':');
    bool allow = w->steer == STEER_ALLOW;
    AUTO_BUF remark = BUF_INIT(MSG_BODY_MAX);
    struct net_target t;
    struct error err;

    int r = net_target_parse(slice_of(target), &t, &err);
    if (r == 0 && net_target_is_loopback(&t))
        r = client_steer(&w->run, allow ? STEER_HOST_PORT : STEER_NO_HOST_PORT, port + 1, &remark, &err);
    else if (r == 0)
        r = client_steer(&w->run, w->steer, target, &remark, &err);
    if (r < 0)
        SAY(w, "%s", err.text);
    else
        SAY(w, "%s is %s%s%s", target, allow ? "allowed" : "denied", remark.len > 0 ? ", but " : "",
            buf_text(&remark));
}

static int confirm(struct watcher *w, struct error *err)
{
    uint8_t answer = (uint8_t)w->answer;
    bool rule = w->chose == CHOSE_RULE, answering = w->chose == CHOSE_ANSWER && w->seen_id;

    if (answering && clock_ms() - w->seen_at < SETTLE_MS)
        return 0;
    forget_choice(w);
    if (rule)
        change_rule(w);
    return answering ? client_send(&w->client,
                                   (struct msg){ MSG_REPLY, w->seen_id, slice_from(&answer, 1), -1 }, err)
                     : 0;
}

static int press(struct watcher *w, uint32_t key, struct error *err)
{
    static const char answer_keys[] = {
        [ANSWER_NO] = 'n', [ANSWER_ONCE] = 'y', [ANSWER_RUN] = 'r', [ANSWER_ALWAYS] = 'a'
    };
    struct board *b = &w->board;

    if (key == VT_ENTER)
        return confirm(w, err);
    forget_choice(w);
    w->quit |= key == 'q';
    if (key == 'k' && b->selected > 0)
        b->selected--;
    if (key == 'j' && b->selected + 1 < b->n_hosts)
        b->selected++;
    if (key == '+' || key == '-')
        choose_rule(w, key == '+' ? STEER_ALLOW : STEER_DENY);
    for (enum answer answer = ANSWER_NO; answer <= ANSWER_ALWAYS; answer++)
        if (key == (uint32_t)answer_keys[answer])
            choose_answer(w, answer);
    return 0;
}

static int hear_keys(struct watcher *w, struct error *err)
{
    uint8_t bytes[256];
    ssize_t n = read(STDIN_FILENO, bytes, sizeof bytes);

    w->quit |= n <= 0;
    for (ssize_t i = 0; i < n; i++) {
        struct vt_input in = vt_keys_next(&w->keys, bytes[i]);
        bool arrow = w->recent[0] == VT_ESCAPE && (w->recent[1] == '[' || w->recent[1] == 'O') &&
                     (bytes[i] == 'A' || bytes[i] == 'B');

        w->recent[0] = w->recent[1];
        w->recent[1] = bytes[i];
        if ((arrow || in.kind == VT_KEY) && press(w, !arrow ? in.key : bytes[i] == 'A' ? 'k' : 'j', err) < 0)
            return err->code;
    }
    return 0;
}

static void hear_signal(struct watcher *w)
{
    struct signalfd_siginfo info;

    if (read(w->signals, &info, sizeof info) != (ssize_t)sizeof info)
        return;
    if (info.ssi_signo == SIGTSTP) {
        leave_screen(w);
        (void)raise(SIGSTOP);
        take_screen(w);
    }
    buf_truncate(&w->shown, 0);
    w->quit |= info.ssi_signo != SIGTSTP && info.ssi_signo != SIGWINCH;
}

static int turn(struct watcher *w, struct error *err)
{
    struct pollfd fds[] = { { w->client.channel.fd, POLLIN },
                            { STDIN_FILENO, POLLIN },
                            { w->signals, POLLIN } };

    if (!w->awaiting && clock_ms() - w->asked_at >= TICK_MS && ask_for_scene(w, err) < 0)
        return err->code;
    read_log(w);
    if (w->is_known || clock_ms() - w->asked_at >= SUSPENDED_MS)
        draw(w);

    int ready = poll(fds, COUNT(fds), w->behind ? 0 : TICK_MS);
    if (ready < 0 && errno != EINTR)
        return error_sys(err, "poll");
    if (ready == 0 && !w->behind && vt_keys_pause(&w->keys))
        forget_choice(w);
    if (fds[2].revents)
        hear_signal(w);

    /* Keys first: they were meant for what is on the screen now. */
    if (fds[1].revents && hear_keys(w, err) < 0)
        return err->code;
    return fds[0].revents ? hear_scene(w, err) : 0;
}

static int catch_signals(int *ret, struct error *err)
{
    static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH };
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(caught); i++)
        sigaddset(&set, caught[i]);
    if (sigprocmask(SIG_BLOCK, &set, NULL) < 0 || (*ret = signalfd(-1, &set, SFD_CLOEXEC)) < 0)
        return error_sys(err, "cannot set up signals");
    return 0;
}

static int watch(struct watcher *w, struct error *err)
{
    int r = 0;

    if (catch_signals(&w->signals, err) < 0)
        return err->code;
    take_screen(w);
    while (r == 0 && !w->quit)
        r = turn(w, err);
    leave_screen(w);
    if (r == -ESRCH)
        say("the run has ended. Its record: paddock log %s", w->run.id);
    return r == -ESRCH ? 0 : r;
}

int command_watch(struct cli *c, struct error *err)
{
    struct watcher *w = arena_alloc(c->arena, sizeof *w);
    const char *wanted = *c->args && **c->args != '-' ? cli_next(c) : NULL;

    if (!w)
        return error_nomem(err);
    if (cli_end(c, "watch [RUN]", err) < 0 || cli_need_outside("watch", err) < 0 ||
        runs_find_alive(c->arena, &c->setting.places, wanted, c->setting.workspace.root, &w->run, err) < 0)
        return err->code;
    if (tcgetattr(STDIN_FILENO, &w->saved) < 0 || !isatty(STDOUT_FILENO))
        return error_set(err, -ENOTTY, "paddock watch needs a terminal. Without one: paddock log --follow %s",
                         w->run.id);

    const char *log = path_join(c->arena, w->run.dir, "log.jsonl");
    w->board.title = arena_printf(c->arena, "paddock watch  %s  %s  %s",
                                  *w->run.name ? w->run.name : w->run.id, w->run.program, w->run.workspace);
    if (!log || !w->board.title)
        return error_nomem(err);
    AUTO_FD fd = open(log, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_sys(err, "cannot read %s", log);
    if (client_connect(&w->run, &w->client, err) < 0)
        return err->code;

    w->log = fd;
    w->signals = -1;
    w->pending.max = 2 * MIB;
    w->shown.max = 16 * MIB;
    int r = watch(w, err);
    fd_close(&w->client.channel.fd);
    fd_close(&w->signals);
    buf_free(&w->pending);
    buf_free(&w->shown);
    return r;
}
