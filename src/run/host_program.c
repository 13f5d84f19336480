#include "run/host_program.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "run/say.h"
#include "workspace/written.h"

static bool is_tainted(const struct host *h, const char *path)
{
    const struct setting *s = h->setting;

    for (size_t i = 0; h->plan && i < h->plan->mounts.len; i++) {
        const struct mount *m = &h->plan->mounts.items[i];
        if (m->kind == MOUNT_HOST && m->writable && path_within(path, m->path))
            return true;
    }
    return (path_within(path, s->workspace.root) && !path_within(s->places.real_home, s->workspace.root)) ||
           written_has(s->arena, &s->places, path) || written_above(s->arena, &s->places, path);
}

int host_resolve(const struct host *h, const char *path, struct resolved *ret, struct error *err)
{
    if (path_resolve(h->setting->arena, path, ret, err) < 0)
        return err->code;
    for (size_t i = 0; i < ret->links.len; i++)
        if (is_tainted(h, ret->links.items[i].path))
            return error_set(err, -EPERM,
                             "%s is a link that a workload could have made. Name what it leads to",
                             ret->links.items[i].path);
    return 0;
}

/* When in doubt, it is not. */
static bool is_safe(const struct host *h, const char *path)
{
    struct resolved r;
    struct error doubt;

    return host_resolve(h, path, &r, &doubt) == 0 && !is_tainted(h, r.path);
}

static int unsafe(const char *path, struct error *err)
{
    return error_set(err, -EPERM, "%s lies where a workload can write, or once could. Move it elsewhere",
                     path);
}

int host_resolve_trusted(const struct host *h, const char *path, struct resolved *ret, struct error *err)
{
    if (host_resolve(h, path, ret, err) < 0)
        return err->code;
    return is_tainted(h, ret->path) ? unsafe(ret->path, err) : 0;
}

static int find_program(const struct host *h, const char *name, const char **ret, struct error *err)
{
    struct arena *a = h->setting->arena;
    const char *search = getenv("PATH"), *passed_over = NULL;
    struct slice dirs = slice_of(search ? search : "/usr/bin:/bin"), dir;

    if (strchr(name, '/')) {
        *ret = path_expand(a, name, h->setting->workspace.root, h->setting->places.home);
        return !*ret ? error_nomem(err) : is_safe(h, *ret) ? 0 : unsafe(*ret, err);
    }
    while (slice_next_field(&dirs, ':', &dir)) {
        *ret = arena_printf(a, "%.*s/%s", SLICE_ARGS(dir), name);
        if (!*ret)
            return error_nomem(err);
        if (dir.len == 0 || dir.ptr[0] != '/' || access(*ret, X_OK) < 0 || file_is_directory(AT_FDCWD, *ret))
            continue;
        if (is_safe(h, *ret))
            return 0;
        passed_over = *ret;
    }
    return passed_over ? unsafe(passed_over, err) : error_set(err, -ENOENT, "%s is not on PATH", name);
}

/* PATH, PYTHONPATH and their like would lead the program back to the workload's files. */
static int add_variable(const struct host *h, const char *pair, struct strings *env, struct error *err)
{
    struct arena *a = h->setting->arena;
    AUTO_BUF kept = BUF_INIT(strlen(pair));
    struct slice rest = slice_of(pair), name, item;
    bool dropped = false;

    if (!slice_cut(&rest, '=', &name))
        return 0;
    while (slice_next_field(&rest, ':', &item)) {
        if (item.len > 1 && item.ptr[0] == '/' && !is_safe(h, arena_copy(a, item)))
            dropped = true;
        else
            buf_printf(&kept, "%s%.*s", kept.len > 0 ? ":" : "", SLICE_ARGS(item));
    }
    if (!dropped)
        return strings_add(a, env, pair, err);
    if (kept.len == 0 || kept.failure)
        return 0;
    return strings_add(a, env, arena_printf(a, "%.*s=%s", SLICE_ARGS(name), buf_text(&kept)), err);
}

/* An installed script often names the interpreter of some project's virtual environment. */
static int check_interpreter(const struct host *h, const char *program, struct error *err)
{
    AUTO_FD fd = open(program, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    char line[256] = "";

    if (fd < 0 || read(fd, line, sizeof line - 1) < 0 || !text_starts(line, "#!"))
        return 0;

    char *path = line + strspn(line, "#! \t");
    path[strcspn(path, " \t\n")] = '\0';
    return path[0] != '/' || is_safe(h, path) ? 0 : unsafe(path, err);
}

struct launch {
    const char *program, *directory;
    struct strings argv, env; /* both end in NULL */
    int streams[3];
    bool outlives_us;
};

static bool finds_toolchains(const char *pair)
{
    char name[32];

    return slice_to_text(slice_from(pair, strcspn(pair, "=")), name, sizeof name) &&
           text_among(name, "PATH HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR NVM_DIR VOLTA_HOME");
}

static int prepare(const struct host *h, const struct host_call *call, struct launch *l, struct error *err)
{
    const struct strings *argv = &call->argv;
    struct arena *a = h->setting->arena;

    if (find_program(h, argv->items[0], &l->program, err) < 0 || check_interpreter(h, l->program, err) < 0)
        return err->code;
    for (size_t i = 0; i < argv->len; i++) {
        const char *word = argv->items[i], *value = word[0] == '-' ? strchr(word, '=') : NULL;
        const char *path = value ? value + 1 : word;
        if (path[0] == '/' && !is_safe(h, path))
            return unsafe(path, err);
        if (strings_add(a, &l->argv, word, err) < 0)
            return err->code;
    }
    l->directory = call->directory ? call->directory : "/";
    for (size_t i = 0; call->environment && i < call->environment->len; i++)
        if (strings_add(a, &l->env, call->environment->items[i], err) < 0)
            return err->code;
    for (char **pair = environ; !call->environment && *pair; pair++)
        if ((!call->bare_environment || finds_toolchains(*pair)) && add_variable(h, *pair, &l->env, err) < 0)
            return err->code;
    return LIST_PUSH(a, &l->argv) && LIST_PUSH(a, &l->env) ? 0 : error_nomem(err);
}

int host_program_vet(const struct host *h, const struct strings *argv, struct strings *ret_env,
                     struct error *err)
{
    struct launch l = { 0 };

    if (prepare(h, &(struct host_call){ *argv }, &l, err) < 0)
        return err->code;
    *ret_env = l.env;
    return 0;
}

static _Noreturn void fail_to_become(const struct launch *l, int complaints)
{
    if (errno == ENOENT)
        _exit(EXIT_NOT_FOUND);
    (void)dprintf(complaints, "cannot start %s: %s\n", l->argv.items[0], strerror(errno));
    _exit(EXIT_CANNOT_RUN);
}

static void become(const struct launch *l)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (dup2(l->streams[fd], fd) < 0)
            fail_to_become(l, l->streams[STDERR_FILENO]);
    if ((l->outlives_us || prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L) == 0) &&
        chdir(l->directory) == 0 && close_range(STDERR_FILENO + 1, ~0U, 0) == 0)
        execve(l->program, (char *const *)l->argv.items, (char *const *)l->env.items);
    fail_to_become(l, STDERR_FILENO);
}

/* Returns whether there was anything. */
static bool read_some(const struct pollfd *p, struct buf *out)
{
    uint8_t chunk[4 * KIB];
    ssize_t n = p->revents ? read(p->fd, chunk, sizeof chunk) : -1;

    if (n > 0 && out)
        buf_add(out, slice_from(chunk, (size_t)n));
    explicit_bzero(chunk, sizeof chunk);
    return n > 0;
}

/* Until the program ends, not its output: it may leave an agent behind that keeps the pipes open. */
static int collect(pid_t pid, int output, int complaints, struct host_call *call, struct error *err)
{
    AUTO_FD pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    struct pollfd fds[] = { { output, POLLIN }, { complaints, POLLIN }, { pidfd, POLLIN } };
    int64_t deadline = clock_ms() + (int64_t)HOST_PROGRAM_SECONDS * 1000;

    if (pidfd < 0)
        return error_sys(err, "cannot watch it");
    for (int64_t left; (left = call->progress ? 1000 : deadline - clock_ms()) > 0;) {
        int ready = poll(fds, COUNT(fds), (int)left);
        if (ready < 0 && errno != EINTR)
            return error_sys(err, "poll");
        if (ready == 0 && call->progress)
            progress_step(call->progress);

        bool printed = read_some(&fds[0], call->output), complained = read_some(&fds[1], call->complaints);
        call->complained |= complained;
        if (buf_check(call->output, err) < 0)
            return error_wrap(err, "what it prints");
        if (fds[2].revents && !printed && !complained && poll(fds, 2, 0) == 0)
            return 0;
    }
    return error_set(err, -ETIMEDOUT, "it did not finish within %d seconds", HOST_PROGRAM_SECONDS);
}

static int open_pipe(int *reader, int *writer, struct error *err)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_sys(err, "cannot make a pipe");
    *reader = ends[0];
    *writer = ends[1];
    return 0;
}

int host_program_run(const struct host *h, struct host_call *call, struct error *err)
{
    struct launch l = { 0 };
    AUTO_FD input = -1;
    AUTO_FD output = -1;
    AUTO_FD output_end = -1;
    AUTO_FD complaints = -1;
    AUTO_FD complaints_end = -1;
    int status = 0;

    if (prepare(h, call, &l, err) < 0 || file_in_memory(call->input, &input, err) < 0 ||
        open_pipe(&output, &output_end, err) < 0 || open_pipe(&complaints, &complaints_end, err) < 0)
        return err->code;
    memcpy(l.streams, (int[]){ input, output_end, complaints_end }, sizeof l.streams);

    pid_t pid = fork();
    if (pid < 0)
        return error_sys(err, "cannot create a process");
    if (pid == 0)
        become(&l);

    /* Our own ends stay open, so a pipe is ready only when it has bytes. */
    int r = collect(pid, output, complaints, call, err);
    (void)kill(pid, SIGKILL);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_sys(err, "cannot tell how %s ended", call->argv.items[0]);
    call->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return r;
}

int host_program_start(const struct host *h, const struct strings *argv, const int streams[3], pid_t *ret,
                       struct error *err)
{
    struct launch l = { .streams = { streams[0], streams[1], streams[2] } };

    if (prepare(h, &(struct host_call){ *argv }, &l, err) < 0)
        return err->code;
    *ret = fork();
    if (*ret == 0)
        become(&l);
    return *ret < 0 ? error_sys(err, "cannot create a process") : 0;
}

int host_program_launch(const struct host *h, const struct strings *argv, struct error *err)
{
    enum { MOMENT_MS = 1000 };
    struct launch l = { .streams = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO }, .outlives_us = true };
    int status = 0;

    if (prepare(h, &(struct host_call){ .argv = *argv }, &l, err) < 0)
        return err->code;

    pid_t pid = fork();
    if (pid < 0)
        return error_sys(err, "cannot create a process");
    if (pid == 0)
        become(&l);

    AUTO_FD pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    (void)poll(&(struct pollfd){ pidfd, POLLIN }, 1, MOMENT_MS);
    if (waitpid(pid, &status, WNOHANG) <= 0 || status == 0)
        return 0;
    return error_set(err, -ECHILD, "%s ended with status %d", argv->items[0],
                     WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}
