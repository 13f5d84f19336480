#include "sandbox/linux/keeper.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "proto/job.h"
#include "sandbox/linux/descendants.h"
#include "sandbox/linux/usher_connect.h"
#include "sandbox/linux/usher_copies.h"
#include "sandbox/linux/usher_trace.h"

struct keeper {
    struct arena *arena;
    struct channel client;
    struct plan plan; /* the run's, with this command in it */
    struct command command;
    int children; /* a signalfd */
    pid_t pid;    /* the command's; 0 once it has ended */
    bool has_usher;
};

/* Every signal is blocked: `kill -TERM -1` inside must not cost the client its command's status. */
static int leave_init(struct keeper *k, struct error *err)
{
    const int kept[] = { k->client.fd,       k->command.rules.fd, k->command.cgroup, usher_lines.supervisor,
                         usher_lines.ignore, usher_connect_line,  usher_trace_line };
    sigset_t signals;

    /* What else init holds would be one more way to the supervisor, and keep its channels from closing. */
    if (fd_keep_only(kept, COUNT(kept), err) < 0)
        return err->code;
    sigfillset(&signals);
    if (sigprocmask(SIG_BLOCK, &signals, NULL) < 0 || setsid() < 0 ||
        prctl(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L) < 0)
        return error_sys(err, "cannot start a session");
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    k->children = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    return k->children < 0 ? error_sys(err, "cannot watch for children") : 0;
}

/* Where "NAME=..." is in `env`, or env->len. */
static size_t find_variable(const struct strings *env, const char *pair)
{
    size_t i = 0, len = strcspn(pair, "=") + 1;

    while (i < env->len && strncmp(env->items[i], pair, len) != 0)
        i++;
    return i;
}

static int set_variables(struct keeper *k, const struct strings *pairs, struct error *err)
{
    struct strings *env = &k->plan.env;
    const char **items = arena_alloc(k->arena, (env->len + pairs->len + 1) * sizeof *items);

    if (!items)
        return error_nomem(err);
    env->items = memcpy(items, env->items, env->len * sizeof *items);
    for (size_t i = 0; i < pairs->len; i++) {
        size_t at = find_variable(env, pairs->items[i]);
        env->items[at] = pairs->items[i];
        env->len += at == env->len;
    }
    return 0;
}

static const char *shell_of(const struct strings *env)
{
    size_t at = find_variable(env, "SHELL=");
    const char *shell = at < env->len ? env->items[at] + strlen("SHELL=") : "";

    return access(shell, X_OK) == 0 ? shell : "/bin/sh";
}

static int receive_job(struct keeper *k, struct error *err)
{
    AUTO_BUF bytes = BUF_INIT(JOB_BYTES_MAX);
    struct job job;

    if (channel_expect_file(&k->client, MSG_JOB, &bytes, err) < 0 ||
        job_decode(k->arena, buf_slice(&bytes), &job, err) < 0)
        return err->code;
    if (*job.cwd) {
        k->plan.cwd = *job.cwd == '/' ? job.cwd : path_join(k->arena, k->plan.cwd, job.cwd);
        if (strings_add(k->arena, &job.env,
                        k->plan.cwd ? arena_printf(k->arena, "PWD=%s", k->plan.cwd) : NULL, err) < 0)
            return err->code;
    }
    if (set_variables(k, &job.env, err) < 0 ||
        (job.argv.len == 0 && strings_add(k->arena, &job.argv, shell_of(&k->plan.env), err) < 0))
        return err->code;
    if (!LIST_PUSH(k->arena, &job.argv)) /* the NULL that execvp needs */
        return error_nomem(err);
    k->plan.argv = (struct strings){ job.argv.items, job.argv.len - 1 };
    k->plan.joins = true;
    k->plan.terminals = job.terminals;

    /* A run that a script put in the background ignores Ctrl-C, and this command should not inherit that. */
    for (int number = 1; number < 32; number++)
        (void)signal(number, number != SIGCHLD && (job.ignored >> number & 1) ? SIG_IGN : SIG_DFL);
    sigemptyset(&k->command.signal_mask);
    return 0;
}

static int open_terminal(struct keeper *k, struct error *err)
{
    AUTO_FD master = -1;

    if (command_open_terminal(&k->command, &master, err) < 0)
        return err->code;
    return channel_send(&k->client, (struct msg){ .type = MSG_TERMINAL, .fd = master }, err);
}

static int reap(struct keeper *k, struct error *err)
{
    struct signalfd_siginfo info;
    int status;

    while (read(k->children, &info, sizeof info) > 0)
        continue;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL | WUNTRACED)) > 0;) {
        if (pid != k->pid)
            continue;
        if (!WIFSTOPPED(status)) {
            k->pid = 0;
            return channel_say(&k->client, MSG_EXITED, (uint32_t)status, err);
        }
        if (channel_say(&k->client, MSG_STOPPED, (uint32_t)WSTOPSIG(status), err) < 0)
            return err->code;
    }
    return 0;
}

static int obey(struct keeper *k, struct error *err)
{
    struct msg m;

    if (channel_receive(&k->client, &m, err) < 0)
        return err->code;
    if (m.type == MSG_SIGNAL)
        (void)kill(k->pid, (int)m.number);
    else if (m.type == MSG_SIGNAL_GROUP)
        command_signal_foreground(&k->command, k->pid, (int)m.number);
    else
        return error_set(err, -EBADMSG, "message %u arrived after the start", m.type);
    return 0;
}

/* The pipe is closed by the command's exec, or after it has reported a failure. */
static int start(struct keeper *k, struct error *err)
{
    int ends[2];
    char nothing;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_sys(err, "cannot make a pipe");

    AUTO_FD reader = ends[0];
    AUTO_FD writer = ends[1];
    if (command_start(&k->command, &k->client, &k->pid, err) < 0)
        return err->code;
    fd_close(&writer);
    if (TEMP_FAILURE_RETRY(read(reader, &nothing, 1)) < 0)
        return error_sys(err, "cannot start the command");
    return channel_say(&k->client, MSG_STARTED, 0, err);
}

static int keep(struct keeper *k, struct error *err)
{
    if (!k->arena)
        return error_nomem(err);
    if (leave_init(k, err) < 0 || receive_job(k, err) < 0 || (k->plan.terminals && open_terminal(k, err) < 0))
        return err->code;
    usher_start(&k->plan, &k->command.rules, &k->client, &k->command.usher);
    k->has_usher = true;
    if (command_await_start(&k->command, k->arena, &k->client, err) < 0 || start(k, err) < 0)
        return err->code;
    while (k->pid > 0) {
        struct pollfd fds[] = { { k->client.fd, POLLIN }, { k->children, POLLIN } };

        if (poll(fds, COUNT(fds), -1) < 0 && errno != EINTR)
            return error_sys(err, "poll");
        if ((fds[0].revents && obey(k, err) < 0) || (fds[1].revents && reap(k, err) < 0))
            return err->code;
    }
    return 0;
}

void keeper_start(const struct command *first, int line)
{
    static struct keeper k;
    struct error err;

    pid_t pid = fork();
    if (pid < 0 && error_sys(&err, "cannot start the command") < 0)
        channel_send_failure(&(struct channel){ line, PARTY_INIT, PARTY_CLIENT }, &err);
    if (pid != 0) {
        fd_close(&line);
        return;
    }

    k = (struct keeper){ arena_new(), { line, PARTY_INIT, PARTY_CLIENT }, *first->plan, *first };
    k.command.plan = &k.plan;
    k.command.terminal = -1;
    memset(&k.command.passed, 0, sizeof k.command.passed);
    if (keep(&k, &err) < 0) {
        channel_send_failure(&k.client, &err);
        kill_descendants();
        if (k.has_usher)
            usher_stop();
        _exit(125);
    }

    /* What the command left running still needs our usher. */
    fd_close(&k.command.terminal);
    fd_close(&k.client.fd);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    usher_stop();
    _exit(0);
}
