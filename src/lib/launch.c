/* Starts the supervisor, and sees it off.
 *
 * posix_spawn copies no page of the caller and runs none of its fork handlers. The child is known by a pidfd,
 * so it does not matter who reaps it, and nothing ties it to the thread that started it. */
#include "lib/private.h"

#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/packet.h"
#include "base/path.h"

/* The name that it was loaded by may be relative, and the caller may since have changed to a workspace. The
 * loader has kept the directory that was meant. */
static bool find_own_file(char out[PATH_MAX])
{
    static const char within_this_library;
    char dir[PATH_MAX], file[PATH_MAX];
    Dl_info self;
    void *map;

    if (!dladdr1(&within_this_library, &self, &map, RTLD_DL_LINKMAP))
        return false;
    if (self.dli_fname[0] == '/')
        return realpath(self.dli_fname, out);
    return dlinfo(map, RTLD_DI_ORIGIN, dir) == 0 && dir[0] == '/' &&
           TEXT_JOIN(file, sizeof file, dir, "/", path_name(self.dli_fname)) && realpath(file, out);
}

/* Found from this library's own file, as paddock finds its helpers: never on PATH, or by a variable. */
static int find_supervisor(char out[PATH_MAX], struct error *err)
{
    char dir[PATH_MAX];

    if (!find_own_file(dir))
        return error_set(err, -ENOENT, "cannot find libpaddock's own file, and so not paddock either");
    *strrchr(dir, '/') = '\0';

    /* Side by side where they were built. */
    if (text_format(out, PATH_MAX, "%s/paddock", dir) && access(out, X_OK) == 0 &&
        !file_is_directory(AT_FDCWD, out))
        return 0;
    if (!text_format(out, PATH_MAX, "%s/%s/paddock", BIN_FROM_LIB[0] == '/' ? "" : dir, BIN_FROM_LIB))
        return error_set(err, -ENAMETOOLONG, "the path of paddock is too long");
    return 0;
}

/* What the supervisor gets as its descriptors 2, 3 and 4. */
enum { GIFTS = 3 };

static int arrange(posix_spawn_file_actions_t *actions, const int gifts[GIFTS], const char *directory)
{
    int r = 0;

    for (int i = 0; r == 0 && i < GIFTS; i++)
        r = posix_spawn_file_actions_adddup2(actions, gifts[i], STDERR_FILENO + i);
    for (int fd = 0; r == 0 && fd < STDERR_FILENO; fd++)
        r = posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0);
    if (r == 0 && directory)
        r = posix_spawn_file_actions_addchdir_np(actions, directory);
    return r != 0 ? r : posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + GIFTS);
}

/* A session of its own, or Ctrl-C at the caller's terminal would end the sandbox behind the caller's back.
 * Returns an errno. */
static int spawn(const struct paddock_policy *p, const char *program, const int gifts[GIFTS], pid_t *ret)
{
    char name[] = OWNED_NAME, version[16];
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, none;

    text_format(version, sizeof version, "%d", OWNER_VERSION);
    sigfillset(&all);
    sigemptyset(&none);
    if (posix_spawnattr_init(&attributes) != 0 || posix_spawn_file_actions_init(&actions) != 0)
        return ENOMEM;
    (void)posix_spawnattr_setsigdefault(&attributes, &all);
    (void)posix_spawnattr_setsigmask(&attributes, &none);
    (void)posix_spawnattr_setflags(&attributes,
                                   POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    int r = arrange(&actions, gifts, p->directory);
    if (r == 0)
        r = posix_spawn(ret, program, &actions, &attributes, (char *[]){ name, version, NULL },
                        p->environment ? p->environment : environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    return r;
}

/* Above the numbers that the gifts are to have, so that none lands on another. */
static int lift(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + GIFTS);
}

int keep_off_streams(int fd)
{
    AUTO_FD low = fd <= STDERR_FILENO ? fd : -1;

    return low < 0 ? fd : lift(low);
}

static int make_socket(int *ret_ours, int *ret_theirs, struct error *err)
{
    int pair[2];

    if (packet_pair(pair, err) < 0)
        return err->code;

    AUTO_FD ours = pair[0];
    AUTO_FD theirs = pair[1];
    if ((*ret_ours = lift(ours)) < 0 || (*ret_theirs = lift(theirs)) < 0)
        return error_sys(err, "cannot make a socket pair");
    return 0;
}

static int start(const struct paddock_policy *p, struct paddock_sandbox *s, struct error *err)
{
    const struct timeval patience = { PATIENCE_MS / 1000 };
    char installed[PATH_MAX];
    AUTO_FD said = -1;
    AUTO_FD line = -1;
    AUTO_FD events = -1;
    pid_t pid = 0;

    if ((!p->supervisor && find_supervisor(installed, err) < 0) ||
        file_in_memory(slice_of(""), &said, err) < 0 || make_socket(&s->vigil.line.fd, &line, err) < 0 ||
        make_socket(&s->events, &events, err) < 0)
        return err->code;
    if ((s->said = lift(said)) < 0 || fcntl(s->said, F_SETFL, O_APPEND) < 0 ||
        fcntl(s->events, F_SETFL, O_NONBLOCK) < 0 ||
        setsockopt(s->vigil.line.fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0)
        return error_sys(err, "cannot set up a channel");
    if (p->directory && access(p->directory, X_OK) < 0)
        return error_sys(err, "cannot change to %s", p->directory);

    const char *program = p->supervisor ? p->supervisor : installed;
    errno = spawn(p, program, (int[GIFTS]){ s->said, line, events }, &pid);
    if (errno != 0)
        return error_sys(err, "cannot run %s%s%s", program, p->directory ? " in " : "",
                         p->directory ? p->directory : "");

    /* It waits for its order, so the id is still its own. */
    s->supervisor = keep_off_streams((int)syscall(SYS_pidfd_open, pid, 0));
    if (s->supervisor >= 0 || errno == ESRCH)
        return 0;
    int failure = error_sys(err, "cannot watch the supervisor");
    (void)shutdown(s->vigil.line.fd, SHUT_RDWR);
    (void)TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return failure;
}

int launch_blame(const struct paddock_sandbox *s, struct error *err)
{
    char tail[600];
    off_t size = lseek(s->said, 0, SEEK_END), most = sizeof tail;
    ssize_t n = pread(s->said, tail, sizeof tail, size > most ? size - most : 0);
    struct slice words = slice_trim(slice_from(tail, n > 0 ? (size_t)n : 0));

    return error_set(err, -EIO, "the sandbox ended unexpectedly%s%.*s", words.len > 0 ? ": " : "",
                     SLICE_ARGS(words));
}

static int give_order(const struct paddock_policy *p, uint32_t purpose, struct paddock_sandbox *s,
                      struct error *err)
{
    AUTO_FD order = -1;
    struct msg m;

    /* If it has gone already, it has left its reason. */
    if (file_in_memory(buf_slice(&p->order), &order, err) < 0 ||
        (channel_send(&s->vigil.line, (struct msg){ MSG_ORDER, purpose, .fd = order }, err) < 0 &&
         err->code != -EPIPE))
        return err->code;
    if (channel_expect(&s->vigil.line, MSG_DONE, &m, err) < 0)
        return err->code == -EPIPE ? launch_blame(s, err) : err->code;
    text_format(s->id, sizeof s->id, "%.*s", SLICE_ARGS(m.body));
    return 0;
}

int launch(const struct paddock_policy *p, uint32_t purpose, struct paddock_sandbox **ret, struct error *err)
{
    if (!p)
        return error_set(err, -ENOMEM, "there is no policy, as when memory has run out");
    if (p->failure.code)
        return (*err = p->failure).code;
    if (buf_check(&p->order, err) < 0)
        return error_wrap(err, "the policy");

    AUTO(paddock_sandbox) s = calloc(1, sizeof *s);
    if (!s)
        return error_nomem(err);
    vigil_init(&s->vigil, PARTY_SUPERVISOR);
    s->events = s->said = s->supervisor = -1;
    if (start(p, s, err) < 0 || give_order(p, purpose | (p->asks ? PURPOSE_ASK : 0), s, err) < 0)
        return err->code;
    *ret = MOVE(s);
    return 0;
}

/* The supervisor takes the end of its line for the end of its owner, and exits once it has swept. */
void paddock_close(struct paddock_sandbox *s)
{
    siginfo_t info;

    if (!s)
        return;
    if (s->events >= 0)
        (void)shutdown(s->events, SHUT_RDWR);
    vigil_close(&s->vigil);
    if (s->supervisor >= 0)
        (void)TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)s->supervisor, &info, WEXITED));
    fd_close(&s->supervisor);
    fd_close(&s->events);
    fd_close(&s->said);
    free(s);
}
