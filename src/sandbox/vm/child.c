#include "sandbox/vm/child.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/confine.h"
#include "base/file.h"

int child_words(struct arena *a, struct child *c, const char *words, struct error *err)
{
    for (struct slice word, rest = slice_of(words); slice_next_field(&rest, ' ', &word);)
        if (strings_add(a, &c->argv, arena_copy(a, word), err) < 0)
            return err->code;
    return 0;
}

int child_option(struct arena *a, struct child *c, const char *name, const char *value, struct error *err)
{
    return strings_add(a, &c->argv, name, err) < 0 ? err->code : strings_add(a, &c->argv, value, err);
}

int child_keep(struct arena *a, struct child *c, int fd, struct error *err)
{
    AUTO_FD taken = fd;

    if (taken < 0)
        return error_sys(err, "cannot prepare %s", c->argv.items[0]);

    int *slot = LIST_PUSH(a, &c->kept);
    if (!slot)
        return error_nomem(err);
    *slot = fd_move(&taken);
    return 0;
}

/* They serve the guest any file that they can open, and /proc would have their own memory among those. */
static int give_up_proc(struct error *err)
{
    enum { USE = LANDLOCK_READ | LANDLOCK_WRITE | LANDLOCK_DEVICE_IOCTL };
    static const struct {
        const char *path;
        uint64_t rights;
    } needed[] = {
        { "/dev/kvm", USE },
        { "/dev/null", USE },
        { "/dev/urandom", USE },
        { "/proc/sys/fs/nr_open", LANDLOCK_READ }, /* virtiofsd will not start without it */
    };
    AUTO_DIR top = dir_open(AT_FDCWD, "/");
    struct landlock rules;

    if (!top)
        return error_sys(err, "cannot list /");
    if (landlock_begin_nested(&rules, err) < 0 ||
        landlock_allow(&rules, dirfd(top), LANDLOCK_READ_DIR, err) < 0)
        return err->code;
    for (struct dirent *e; (e = dir_next(top));) {
        AUTO_FD fd = e->d_type == DT_LNK || text_among(e->d_name, "proc dev")
                         ? -1
                         : file_open_direct(dirfd(top), e->d_name, O_PATH);
        if (fd >= 0 && landlock_allow(&rules, fd, UINT64_MAX, err) < 0)
            return err->code;
    }
    for (size_t i = 0; i < COUNT(needed); i++) {
        AUTO_FD fd = open(needed[i].path, O_PATH | O_CLOEXEC);
        if (fd >= 0 && landlock_allow(&rules, fd, needed[i].rights, err) < 0)
            return err->code;
    }
    return landlock_enforce(&rules, err);
}

/* In a session of its own, so that the terminal's signals are the command's alone. */
static int become(const struct child *c, struct error *err)
{
    struct rlimit files;
    int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(c->output, STDOUT_FILENO) < 0 ||
        dup2(c->output, STDERR_FILENO) < 0 || close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) < 0 ||
        prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L) < 0 || setsid() < 0 || chdir("/") < 0 ||
        getrlimit(RLIMIT_NOFILE, &files) < 0)
        return error_sys(err, "cannot prepare %s", c->argv.items[0]);
    for (size_t i = 0; i < c->kept.len; i++)
        (void)fcntl(c->kept.items[i], F_SETFD, 0);
    files.rlim_cur = files.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &files);
    if (give_up_proc(err) < 0)
        return err->code;
    execve(c->argv.items[0], (char *const *)c->argv.items, (char *const[]){ NULL });
    return error_sys(err, "cannot run %s", c->argv.items[0]);
}

int child_start(struct arena *a, struct child *c, int *ret, struct error *err)
{
    if (!LIST_PUSH(a, &c->argv))
        return error_nomem(err);

    pid_t pid = fork();
    if (pid == 0 && become(c, err) < 0)
        _exit(write(STDERR_FILENO, err->text, strlen(err->text)) < 0 ? 126 : 125);
    if (pid < 0 || (*ret = (int)syscall(SYS_pidfd_open, pid, 0)) < 0)
        return error_sys(err, "cannot start %s", c->argv.items[0]);
    for (size_t i = 0; i < c->kept.len; i++)
        fd_close(&c->kept.items[i]);
    return 0;
}
