/* A command in a sandbox. After the first message we speak with its keeper alone, as `paddock exec` does. */
#include "lib/private.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/packet.h"
#include "proto/job.h"

struct paddock_process {
    struct vigil vigil;
    uint32_t terminals;           /* as in a job */
    atomic_int ends[STREAMS + 1]; /* ours of each pipe, and then the pty's master */
};

DEFINE_AUTO(paddock_process, paddock_process_free)

/* If the keeper is gone, reading the line will say why. */
static int tell(const struct paddock_process *p, struct msg m, struct error *err)
{
    int sent = channel_send(&p->vigil.line, m, err);

    return sent == -EPIPE ? 0 : sent;
}

static int pass_stream(struct paddock_process *p, int stream, int source, struct error *err)
{
    AUTO_FD made = -1;
    int ends[2];

    if (source == PADDOCK_PTY)
        return 0;
    if (source == PADDOCK_PIPE) {
        if (pipe2(ends, O_CLOEXEC) < 0)
            return error_sys(err, "cannot make a pipe");
        made = ends[stream != STDIN_FILENO];
        p->ends[stream] = keep_off_streams(ends[stream == STDIN_FILENO]);
        if (p->ends[stream] < 0)
            return error_sys(err, "cannot make a pipe");
    } else if (source == PADDOCK_NULL && (made = open("/dev/null", O_RDWR | O_CLOEXEC)) < 0) {
        return error_sys(err, "cannot open /dev/null");
    }
    return tell(p, (struct msg){ MSG_PASS_FD, (uint32_t)stream, .fd = made >= 0 ? made : source }, err);
}

/* Before any descriptor is made, which could take the number of one that is wrongly closed. */
static int check_sources(const struct paddock_command *c, struct error *err)
{
    for (int stream = 0; stream < STREAMS; stream++) {
        int fd = c->sources[stream];
        if (fd >= 0 && fcntl(fd, F_GETFD) < 0)
            return error_sys(err, "descriptor %d", fd);
        if (fd >= 0 && isatty(fd))
            return error_set(
                err, -EPERM,
                "descriptor %d is a terminal, on which the command could read the user's answers "
                "and forge questions. Give it a pipe or a pty",
                fd);
    }
    return 0;
}

/* All of it is on the line before the keeper is born, so that it never waits for us. */
static int describe(struct paddock_process *p, const struct paddock_command *c, struct error *err)
{
    AUTO_BUF job = BUF_INIT(JOB_BYTES_MAX);

    for (int stream = 0; stream < STREAMS; stream++)
        p->terminals |= (uint32_t)(c->sources[stream] == PADDOCK_PTY) << stream;
    job_encode(&(struct job){ c->argv, c->variables, c->directory, p->terminals }, &job);
    if (buf_check(&job, err) < 0)
        return error_wrap(err, "the command");
    if (channel_send_file(&p->vigil.line, MSG_JOB, buf_slice(&job), err) < 0)
        return err->code;
    for (int stream = 0; stream < STREAMS; stream++)
        if (pass_stream(p, stream, c->sources[stream], err) < 0)
            return err->code;
    return p->terminals ? 0 : tell(p, (struct msg){ MSG_START }, err);
}

static int submit(const struct paddock_sandbox *s, struct paddock_process *p, const struct paddock_command *c,
                  struct error *err)
{
    const char *program = c->argv.items[0];
    int pair[2];

    if (packet_pair(pair, err) < 0)
        return err->code;

    AUTO_FD theirs = pair[1];
    if ((p->vigil.line.fd = keep_off_streams(pair[0])) < 0)
        return error_sys(err, "cannot make a socket pair");
    if (describe(p, c, err) < 0)
        return err->code;
    return sandbox_send(s, (struct msg){ MSG_EXEC, 0, slice_from(program, strnlen(program, KIB)), theirs },
                        err);
}

static int await_start(struct paddock_process *p, const struct paddock_command *c, struct error *err)
{
    const struct winsize size = { c->rows, c->columns };
    struct msg m = { 0 };

    while (m.type != MSG_STARTED) {
        if (await_readable(p->vigil.line.fd, deadline_after(PATIENCE_MS), err) < 0 ||
            channel_receive(&p->vigil.line, &m, err) < 0)
            return err->code;
        if (m.type == MSG_EXEC_FAILED) {
            errno = (int)m.number;
            return error_sys(err, "cannot run %s inside the sandbox", c->argv.items[0]);
        }
        if (m.type != MSG_TERMINAL)
            continue;
        p->ends[STREAMS] = keep_off_streams(m.fd);
        if (ioctl(p->ends[STREAMS], TIOCSWINSZ, &size) < 0)
            return error_sys(err, "cannot size the terminal");
        if (tell(p, (struct msg){ MSG_START }, err) < 0)
            return err->code;
    }
    return fcntl(p->vigil.line.fd, F_SETFL, O_NONBLOCK) < 0 ? error_sys(err, "cannot set up a channel") : 0;
}

static int spawn(const struct paddock_sandbox *s, const struct paddock_command *c,
                 struct paddock_process **ret, struct error *err)
{
    if (!c)
        return error_set(err, -ENOMEM, "there is no command, as when memory has run out");
    if (c->failure.code)
        return (*err = c->failure).code;

    AUTO(paddock_process) p = calloc(1, sizeof *p);
    if (!p)
        return error_nomem(err);
    vigil_init(&p->vigil, PARTY_INIT);
    for (size_t i = 0; i < COUNT(p->ends); i++)
        p->ends[i] = -1;
    if (check_sources(c, err) < 0 || submit(s, p, c, err) < 0)
        return err->code;

    /* A command may be killed with its keeper before that has spoken. paddock_process_wait will say so. */
    if (await_start(p, c, err) < 0 && err->code != -EPIPE)
        return err->code;
    *ret = MOVE(p);
    return 0;
}

int paddock_spawn(struct paddock_sandbox *s, const struct paddock_command *c, struct paddock_process **ret,
                  struct paddock_error *out)
{
    struct error err;

    *ret = NULL;
    return report(spawn(s, c, ret, &err), &err, out);
}

int paddock_process_take_stream(struct paddock_process *p, int stream)
{
    if (stream < 0 || stream >= STREAMS)
        return -1;
    return atomic_exchange(&p->ends[p->terminals >> stream & 1 ? STREAMS : stream], -1);
}

/* SIGPIPE goes to the thread that wrote. It is blocked there, and taken back unless one was pending. */
int paddock_write(int fd, const void *bytes, size_t size, size_t *written, struct paddock_error *out)
{
    sigset_t broken, before, pending;
    struct error err;

    sigemptyset(&broken);
    sigaddset(&broken, SIGPIPE);
    (void)pthread_sigmask(SIG_BLOCK, &broken, &before);
    (void)sigpending(&pending);

    ssize_t n = TEMP_FAILURE_RETRY(write(fd, bytes, size));
    int r = n < 0 ? error_sys(&err, "cannot write to the command") : 0;
    if ((r == -EPIPE || (n >= 0 && (size_t)n < size)) && !sigismember(&pending, SIGPIPE))
        (void)TEMP_FAILURE_RETRY(sigtimedwait(&broken, NULL, &(struct timespec){ 0 }));
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    *written = n < 0 ? 0 : (size_t)n;
    return report(r, &err, out);
}

static int send_signal(struct paddock_process *p, enum msg_type type, int number, struct error *err)
{
    if (number < 0 || number >= NSIG)
        return error_set(err, -EINVAL, "there is no signal %d", number);
    if (channel_say(&p->vigil.line, type, (uint32_t)number, err) < 0)
        return err->code == -EPIPE ? error_set(err, -ESRCH, "the command has ended") : err->code;
    return 0;
}

int paddock_process_signal(struct paddock_process *p, int number, struct paddock_error *out)
{
    struct error err;

    return report(send_signal(p, MSG_SIGNAL, number, &err), &err, out);
}

int paddock_process_signal_group(struct paddock_process *p, int number, struct paddock_error *out)
{
    struct error err;

    return report(send_signal(p, MSG_SIGNAL_GROUP, number, &err), &err, out);
}

int paddock_process_wait(struct paddock_process *p, int timeout, int *ret, struct paddock_error *out)
{
    struct error err;

    int r = vigil_wait(&p->vigil, deadline_after(timeout), ret, &err);
    if (r != -EPIPE)
        return report(r, &err, out);
    *ret = W_EXITCODE(0, SIGKILL); /* its keeper was, and it dies with that */
    return 0;
}

int paddock_process_fd(const struct paddock_process *p)
{
    return p->vigil.line.fd;
}

void paddock_process_free(struct paddock_process *p)
{
    if (!p)
        return;
    vigil_close(&p->vigil);
    for (size_t i = 0; i < COUNT(p->ends); i++)
        fd_close(&(int){ p->ends[i] });
    free(p);
}
