#include "run/guards/aftermath.h"

#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/path.h"
#include "run/say.h"
#include "workspace/copies/copies.h"
#include "workspace/held.h"
#include "workspace/search/sweep.h"

/* Takes the outset's place once the trees are clean, until the user has been told. */
#define SWEPT "paddock-swept 1\n"

enum { INIT_DEATH_MS = 60000 };

static void ignore_held(void *context, const char *path, const char *reason)
{
    (void)context, (void)path, (void)reason;
}

static void keep_failure(void *context, const struct error *why)
{
    *(struct error *)context = *why;
}

static int sweep_trees(struct arena *a, const struct places *p, const char *id, const char *run, int entry,
                       struct error *err)
{
    AUTO(sweep) sweep = NULL;
    struct outsets others;
    struct outset outset;

    if (outset_read(a, entry, &outset, err) < 0 || outset_others(a, p->state, id, &others, err) < 0 ||
        sweep_new(a, p, run, &outset, (struct sweep_hooks){ ignore_held, keep_failure, err }, &sweep, err) <
            0)
        return err->code;
    return sweep_last(sweep, &others) ? 0 : err->code;
}

static bool is_swept(int entry)
{
    char start[sizeof SWEPT] = "";

    return pread(entry, start, sizeof start - 1, 0) > 0 && text_is(start, SWEPT);
}

static bool mark_swept(int entry)
{
    return pwrite(entry, SWEPT, strlen(SWEPT), 0) >= 0;
}

void aftermath_leave_copies(const char *entry)
{
    AUTO_FD fd = open(entry, O_WRONLY | O_CLOEXEC);

    (void)mark_swept(fd); /* or else they are swept again */
}

/* `run` is the dead run's directory, and `entry` is locked. Every step can be repeated. */
static int settle_run(struct arena *a, const struct places *p, const char *id, const char *run, int entry,
                      struct error *err)
{
    if (!is_swept(entry) && sweep_trees(a, p, id, run, entry, err) < 0)
        return err->code;
    return copies_settle(a, run, NULL, err);
}

static void tell(struct arena *a, const char *id, const char *run)
{
    struct held_list held;
    struct error err;

    if (held_load(a, run, &held, &err) < 0)
        say("%s", err.text);
    else if (held.len > 0)
        say("run %s did not end in good order. Changes to guarded files are held (%s%s). To see: paddock "
            "diff %s. "
            "If you made one: paddock apply --guarded %s -- PATH",
            id, held.items[0].path, held.len > 1 ? ", ..." : "", id, id);
}

/* A run keeps its log locked for as long as it lives. One that cannot be asked may be alive. */
static bool is_alive(struct arena *a, const char *run)
{
    const char *path = path_join(a, run, "log.jsonl");
    AUTO_FD log = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    return log >= 0 ? flock(log, LOCK_SH | LOCK_NB) < 0 : !path || (errno != ENOENT && errno != ENOTDIR);
}

/* Waits for whoever is settling the run already. False: it has been settled. */
static bool claim(int entry)
{
    struct stat st;

    return entry >= 0 && TEMP_FAILURE_RETRY(flock(entry, LOCK_EX)) == 0 && fstat(entry, &st) == 0 &&
           st.st_nlink > 0;
}

/* A failure must not keep the user from every other run. What was not swept stays disputed: see outset.h. */
static void settle_if_dead(struct arena *a, const struct places *p, int list, const char *id)
{
    const char *run = arena_printf(a, "%s/runs/%s", p->state, id);
    AUTO_FD entry = !run || is_alive(a, run) ? -1 : openat(list, id, O_RDONLY | O_CLOEXEC);
    struct error err;

    if (!claim(entry))
        return;
    if (file_make_directories(run, &err) == 0 && settle_run(a, p, id, run, entry, &err) == 0) {
        tell(a, id, run);
    } else if (err.code == -EBADMSG) {
        say("run %s did not end in good order, and its trees cannot be swept, because of its record: %s. "
            "Look "
            "for new guarded files there yourself",
            id, err.text);
    } else {
        say("cannot clear up after run %s: %s. Mend that, or to give up remove %s/unsettled/%s", id, err.text,
            p->state, id);
        return;
    }
    (void)unlinkat(list, id, 0);
}

int aftermath_settle(struct arena *a, const struct places *p, struct error *err)
{
    const char *path = outset_place(a, p->state, NULL);

    if (!path)
        return error_nomem(err);

    AUTO_DIR list = dir_open(AT_FDCWD, path);
    for (struct dirent *e; list && (e = dir_next(list));)
        settle_if_dead(a, p, dirfd(list), e->d_name);
    return errno && errno != ENOENT && errno != ENOTDIR ? error_sys(err, "cannot list %s", path) : 0;
}

enum { KEPT_LIFELINE, KEPT_INIT, KEPT_ENTRY, KEPT_BURDEN, KEPT };

static int outlive(struct arena *a, const struct places *p, const char *id, const int kept[KEPT])
{
    const char *run = arena_printf(a, "%s/runs/%s", p->state, id);
    int entry = kept[KEPT_ENTRY];
    struct error err;
    char nothing;

    /* With our copy of the lifeline's other end open, we would wait for ever. */
    if (fd_keep_only(kept, KEPT, &err) < 0 || close_range(STDIN_FILENO, STDERR_FILENO, 0) < 0)
        return 1;
    (void)setsid();
    (void)prctl(PR_SET_NAME, "paddock-sentry", 0L, 0L, 0L);

    /* For a loss of power. The run could not afford to wait for this. */
    (void)fsync(entry);
    if (!run || chdir("/") < 0 || TEMP_FAILURE_RETRY(read(kept[KEPT_LIFELINE], &nothing, 1)) < 0 ||
        !claim(entry))
        return 0;

    /* The kernel ends every process of a PID namespace before its init is gone. */
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){ kept[KEPT_INIT], POLLIN }, 1, INIT_DEATH_MS)) != 1 ||
        settle_run(a, p, id, run, entry, &err) < 0)
        return 1;
    return !mark_swept(entry);
}

int aftermath_post_child(struct arena *a, const struct places *p, const char *id, pid_t init, int burden)
{
    const char *path = outset_place(a, p->state, id);
    AUTO_FD entry = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    AUTO_FD init_fd = (int)syscall(SYS_pidfd_open, init, 0);
    int ends[2];

    /* The child inherits the lock, so a command that comes after a kill waits for its work. */
    if (init_fd < 0 || !claim(entry) || pipe2(ends, O_CLOEXEC) < 0)
        return -1;

    AUTO_FD theirs = ends[0];
    AUTO_FD ours = ends[1];
    pid_t child = fork();
    if (child == 0)
        _exit(outlive(a, p, id, (const int[KEPT]){ theirs, init_fd, entry, burden }));
    return child < 0 ? -1 : fd_move(&ours);
}
