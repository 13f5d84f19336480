#include "sandbox/linux/freeze.h"

#include <signal.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum { PATIENCE_MS = 100 };

struct pids {
    pid_t *items;
    size_t len;
};

/* In rising order. False if the list may be incomplete. */
static bool list_processes(struct arena *a, struct pids *ret)
{
    AUTO_DIR proc = a ? dir_open(AT_FDCWD, "/proc") : NULL;
    uint64_t pid;

    for (struct dirent *e; proc && (e = dir_next(proc));) {
        if (!slice_to_u64(slice_of(e->d_name), &pid) || pid == 1)
            continue;
        pid_t *slot = LIST_PUSH(a, ret);
        if (!slot)
            return false;
        *slot = (pid_t)pid;
    }
    return proc && errno == 0;
}

static bool is_in_state(pid_t pid, char state)
{
    char text[128];

    text_format(text, sizeof text, "/proc/%d/stat", pid);
    AUTO_FD fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t n = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    text[n > 0 ? n : 0] = '\0';

    const char *after_name = strrchr(text, ')');
    return after_name && after_name[1] == ' ' && after_name[2] == state;
}

/* A process stops only when it next runs, and finishes its system call first. */
static void await_standstill(struct arena *a)
{
    int64_t deadline = clock_ms() + PATIENCE_MS;
    struct pids all = { 0 };

    (void)list_processes(a, &all);
    for (size_t i = 0; i < all.len; i++)
        while (is_in_state(all.items[i], 'R') && clock_ms() < deadline)
            (void)nanosleep(&(struct timespec){ .tv_nsec = 50000 }, NULL);
}

void freeze(struct freezer *f)
{
    AUTO(arena) a = arena_new();
    struct pids all = { 0 };

    f->n_already_stopped = 0;
    (void)list_processes(a, &all);
    for (size_t i = 0; i < all.len && f->n_already_stopped < COUNT(f->already_stopped); i++)
        if (is_in_state(all.items[i], 'T'))
            f->already_stopped[f->n_already_stopped++] = all.items[i];
    (void)kill(-1, SIGSTOP);
    await_standstill(a);
}

static bool was_already_stopped(const struct freezer *f, pid_t pid)
{
    for (size_t i = 0; i < f->n_already_stopped; i++)
        if (f->already_stopped[i] == pid)
            return true;
    return false;
}

void thaw(const struct freezer *f)
{
    AUTO(arena) a = arena_new();
    struct pids all = { 0 };

    if (!list_processes(a, &all)) {
        (void)kill(-1, SIGCONT);
        return;
    }
    /* Children first, or a shell would wake to find its job stopped, and take the terminal back. */
    for (size_t i = all.len; i-- > 0;)
        if (!was_already_stopped(f, all.items[i]))
            (void)kill(all.items[i], SIGCONT);

    /* A child whose fork is still under way is on no list, but will get the stop that its parent got. */
    if (f->n_already_stopped == 0)
        (void)kill(-1, SIGCONT);
}
