/* Inside a sandbox: has the supervisor run something, and stands in for it until it is over.
 *
 * Trust: this is the workload's own process. Nothing depends on its doing as it should. */
#include "cli/cli.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"
#include "proto/channel.h"

struct attendance {
    struct channel supervisor;
    struct pollfd fds[3]; /* the supervisor, and then the streams by their numbers */
    struct buf words;
    int status;
};

/* False once either end has closed. */
static bool copy_some(int from, int to)
{
    uint8_t chunk[64 * KIB];
    struct error closed;

    (void)poll(&(struct pollfd){ from, POLLIN }, 1, -1);
    ssize_t n = read(from, chunk, sizeof chunk);
    if (n < 0)
        return errno == EINTR || errno == EAGAIN;
    return n > 0 && fd_write_all(to, slice_from(chunk, (size_t)n), &closed) == 0;
}

/* In a process of its own, so that neither direction can hold up the other. */
static int feed(int stream, struct error *err)
{
    pid_t parent = getpid(), pid = fork();

    if (pid != 0)
        return pid < 0 ? error_sys(err, "cannot create a process") : 0;
    if (prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L) < 0 || getppid() != parent ||
        fd_keep_only(&stream, 1, err) < 0 || close_range(STDOUT_FILENO, STDERR_FILENO, 0) < 0)
        _exit(EXIT_PADDOCK);
    while (copy_some(STDIN_FILENO, stream))
        continue;
    _exit(0);
}

static int hear(struct attendance *a, struct error *err)
{
    struct msg m;

    if (channel_receive(&a->supervisor, &m, err) < 0)
        return error_wrap(err, "the supervisor did not answer");

    AUTO_FD fd = m.fd;
    if (m.type == MSG_STREAM && m.number == STDIN_FILENO)
        return feed(fd, err);
    if (m.type == MSG_STREAM && m.number <= STDERR_FILENO) {
        a->fds[m.number].fd = fd_move(&fd);
        return 0;
    }
    if (m.type != MSG_OVER)
        return error_set(err, -EBADMSG, "message %u arrived out of turn", m.type);
    buf_add(&a->words, m.body);
    a->status = (int)m.number;
    a->fds[0].fd = -1;
    return 0;
}

static int attend(struct attendance *a, struct error *err)
{
    while (a->fds[0].fd >= 0 || a->fds[STDOUT_FILENO].fd >= 0 || a->fds[STDERR_FILENO].fd >= 0) {
        if (poll(a->fds, COUNT(a->fds), -1) < 0 && errno != EINTR)
            return error_sys(err, "poll");
        for (int n = STDOUT_FILENO; n <= STDERR_FILENO; n++)
            if (a->fds[n].revents && !copy_some(a->fds[n].fd, n))
                fd_close(&a->fds[n].fd);
        if (a->fds[0].revents && hear(a, err) < 0)
            return err->code;
    }
    say_lines(&a->words);
    return a->status;
}

int cli_attend(const struct msg *request, struct error *err)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = INSIDE_SOCKET };
    AUTO_FD fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    struct attendance a = { { fd, PARTY_WORKLOAD, PARTY_SUPERVISOR },
                            { { fd, POLLIN }, { -1, POLLIN }, { -1, POLLIN } },
                            BUF_INIT(MSG_BODY_MAX) };

    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return error_sys(err, "cannot reach this run's supervisor");
    if (channel_send(&a.supervisor, *request, err) < 0)
        return err->code;

    int status = attend(&a, err);
    buf_free(&a.words);
    return status;
}
