/* The guest's own container engine: mounts the disk that holds its images, and starts its daemons.
 *
 * Trust: the disk is an earlier workload's, and only the guest's kernel reads it. Whoever reaches the engine
 * is root in the guest, which is no boundary. */
#include "sandbox/vm/vm.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mount.h>

#include "base/arena.h"
#include "base/file.h"
#include "sandbox/vm/door.h"

#define DISK "/dev/vda"
#define DATA "/var/lib/docker"
#define SETTINGS "/etc/docker" /* scratch, so that the host's are not in force */
#define LOG "/var/log/docker.log"
#define CONTAINERD_SOCKET "/run/containerd/containerd.sock"

enum { STEP_MS = 50 };

static const char containerd_settings[] = "version = 2\n"
                                          "root = \"" DATA "/containerd\"\n"
                                          "disabled_plugins = [\"io.containerd.grpc.v1.cri\"]\n";

struct engine {
    struct slice spec;
    struct strings env;
    int log;
};

/* argv[0] is a key of the spec, which has the program's path. */
static int start(const struct engine *e, const char *const *argv, pid_t *ret, struct error *err)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t manner;
    sigset_t all;

    sigfillset(&all);
    if (posix_spawn_file_actions_init(&files) || posix_spawnattr_init(&manner))
        return error_nomem(err);

    bool failed = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
                  posix_spawn_file_actions_adddup2(&files, e->log, STDOUT_FILENO) ||
                  posix_spawn_file_actions_adddup2(&files, e->log, STDERR_FILENO) ||
                  posix_spawnattr_setsigdefault(&manner, &all) ||
                  posix_spawnattr_setflags(&manner, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
    int code = failed ? ENOMEM
                      : posix_spawn(ret, spec_text(e->spec, argv[0]), &files, &manner, (char *const *)argv,
                                    (char *const *)e->env.items);
    (void)posix_spawn_file_actions_destroy(&files);
    (void)posix_spawnattr_destroy(&manner);
    errno = code;
    return code ? error_sys(err, "cannot run %s", spec_text(e->spec, argv[0])) : 0;
}

static int quote_log(const char *name, const char *what, struct error *err)
{
    AUTO_BUF log = BUF_INIT(16 * MIB);
    struct slice line, last = slice_of("it said nothing");

    if (file_read(AT_FDCWD, LOG, &log, err) < 0)
        return err->code;
    for (struct slice rest = buf_slice(&log); slice_next_field(&rest, '\n', &line);)
        last = slice_trim(line).len > 0 ? slice_trim(line) : last;
    return error_set(err, -EIO, "%s %s: %.*s", name, what, SLICE_ARGS(last));
}

/* Until `is_ready`, or without one until it ends. The kernel reaps for PID 1, so there is no status. */
static int run(const struct engine *e, const char *const *argv, bool (*is_ready)(void), struct error *err)
{
    pid_t pid = 0;

    if (start(e, argv, &pid, err) < 0)
        return err->code;
    for (int step = 0; step < ENGINE_DEADLINE_S * 1000 / STEP_MS; step++) {
        if (is_ready && is_ready())
            return 0;
        if (kill(pid, 0) < 0)
            return is_ready ? quote_log(argv[0], "ended", err) : 0;
        (void)poll(NULL, 0, STEP_MS);
    }
    return quote_log(argv[0], "takes too long", err);
}

static bool containerd_listens(void)
{
    AUTO_FD fd = door_socket(CONTAINERD_SOCKET, false, false);

    return fd >= 0;
}

/* It listens long before it can answer. */
static bool dockerd_answers(void)
{
    AUTO_FD fd = door_socket(VM_ENGINE_SOCKET, false, false);
    struct error ignored;
    char first;

    return fd >= 0 && fd_write_all(fd, slice_of("GET /_ping HTTP/1.0\r\n\r\n"), &ignored) == 0 &&
           poll(&(struct pollfd){ fd, POLLIN }, 1, ENGINE_DEADLINE_S * 1000) > 0 && read(fd, &first, 1) == 1;
}

/* mkfs writes the superblock last, so a disk whose making was cut short counts as blank too. */
static bool is_blank(void)
{
    enum { MAGIC_AT = 1080 };
    AUTO_FD fd = open(DISK, O_RDONLY | O_CLOEXEC);
    uint16_t magic;

    return fd >= 0 && pread(fd, &magic, sizeof magic, MAGIC_AT) == sizeof magic && magic == 0;
}

/* The disk reads as zeros, and takes room on the host only where it is written. `discard` gives room back. */
static int mount_disk(const struct engine *e, struct error *err)
{
    const char *const mkfs[] = { "mkfs.ext4", "-qm0", "-Elazy_itable_init,lazy_journal_init,nodiscard", DISK,
                                 NULL };

    if (is_blank() && run(e, mkfs, NULL, err) < 0)
        return err->code;
    if (is_blank())
        return quote_log(mkfs[0], "failed", err);
    if (mount(DISK, DATA, "ext4", MS_NOATIME, "discard,noinit_itable") < 0 &&
        error_sys(err, "cannot mount the disk of images") < 0)
        return error_advise(err, "To start afresh, remove %s", spec_text(e->spec, "disk"));
    return 0;
}

int guest_engine_start(struct slice spec, struct error *err)
{
    /* containerd is not left to dockerd, which gives it less time to start than emulation needs. */
    const char *const containerd[] = { "containerd", "--config=" SETTINGS "/containerd.toml", NULL };
    const char *const dockerd[] = { "dockerd", "--containerd",         CONTAINERD_SOCKET,
                                    "--group", spec_text(spec, "gid"), NULL };
    AUTO(arena) a = arena_new();
    AUTO_FD log = open(LOG, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    AUTO_FD settings = open(SETTINGS, O_PATH | O_CLOEXEC);
    struct engine e = { spec, .log = log };

    if (!a || log < 0 || settings < 0 ||
        (!file_exists(AT_FDCWD, "/var/run") && symlink("/run", "/var/run") < 0))
        return error_sys(err, "cannot prepare for the container engine");
    for (const char *key, *value; spec_next(&spec, &key, &value);)
        if (text_is(key, "engine-variable") && strings_add(a, &e.env, value, err) < 0)
            return err->code;
    if (!LIST_PUSH(a, &e.env))
        return error_nomem(err);
    if (mount_disk(&e, err) < 0 ||
        file_replace(settings, "containerd.toml", slice_of(containerd_settings), err) < 0 ||
        run(&e, containerd, containerd_listens, err) < 0)
        return err->code;
    return run(&e, dockerd, dockerd_answers, err);
}
