#include "sandbox/linux/spawn.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/packet.h"
#include "base/text.h"
#include "sandbox/linux/cover.h"

/* What paddock-init needs of its user namespace. They survive exec as ambient capabilities. */
static const int init_capabilities[] = {
    CAP_SYS_ADMIN, CAP_NET_ADMIN, CAP_NET_RAW, CAP_NET_BIND_SERVICE, CAP_DAC_OVERRIDE, CAP_SETPCAP,
};

struct launch {
    const char *program, *name;
    enum party party;
    unsigned long namespaces;
    const sigset_t *mask;
    char **environment;
    uid_t uid;
    gid_t gid;
};

static int write_setting(const char *file, const char *text, struct error *err)
{
    AUTO_FD fd = open(file, O_WRONLY | O_CLOEXEC);

    return fd < 0 || write(fd, text, strlen(text)) < 0 ? error_sys(err, "cannot write %s", file) : 0;
}

/* The user keeps their own id: files have the same owner on both sides, and git's index stays valid. */
static int map_ids(const struct launch *l, struct error *err)
{
    char uids[48], gids[48];

    text_format(uids, sizeof uids, "%u %u 1", l->uid, l->uid);
    text_format(gids, sizeof gids, "%u %u 1", l->gid, l->gid);

    /* A supervisor that holds secrets is undumpable, and may start an MCP server's sandbox. The files of such
     * a process are root's. */
    if (prctl(PR_SET_DUMPABLE, 1L, 0L, 0L, 0L) < 0)
        return error_sys(err, "cannot prepare the new user namespace");
    if (write_setting("/proc/self/setgroups", "deny", err) < 0 ||
        write_setting("/proc/self/uid_map", uids, err) < 0)
        return err->code;
    return write_setting("/proc/self/gid_map", gids, err);
}

static int become_the_user(const struct launch *l, struct error *err)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct caps[2] = { { 0 } };

    if (map_ids(l, err) < 0)
        return err->code;
    for (size_t i = 0; i < COUNT(init_capabilities); i++)
        caps[0].inheritable |= 1U << init_capabilities[i];
    caps[0].permitted = caps[0].effective = caps[0].inheritable;

    /* For root, exec would otherwise count as a gain of privilege, and clear the parent-death signal. */
    long r = l->uid == 0 ? 0 : syscall(SYS_capset, &header, caps);
    for (size_t i = 0; r == 0 && l->uid != 0 && i < COUNT(init_capabilities); i++)
        r = prctl(PR_CAP_AMBIENT, (long)PR_CAP_AMBIENT_RAISE, (long)init_capabilities[i], 0L, 0L);
    return r < 0 ? error_sys(err, "cannot keep capabilities in the new user namespace") : 0;
}

static int leave_the_terminal(struct error *err)
{
    AUTO_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);

    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 || setsid() < 0 ||
        chdir("/") < 0)
        return error_sys(err, "cannot detach the gateway");
    return 0;
}

static int exec_helper(const struct launch *l, struct channel *parent, struct error *err)
{
    if (prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L) < 0)
        return error_sys(err, "cannot tie %s to paddock's life", l->name);
    if ((l->namespaces ? become_the_user(l, err) : leave_the_terminal(err)) < 0)
        return err->code;
    if (dup2(parent->fd, CHANNEL_FD) < 0)
        return error_sys(err, "cannot give %s its channel", l->name);
    parent->fd = CHANNEL_FD;
    if (fcntl(CHANNEL_FD, F_SETFD, 0) < 0 || close_range(CHANNEL_FD + 1, ~0U, 0) < 0 ||
        sigprocmask(SIG_SETMASK, l->mask, NULL) < 0)
        return error_sys(err, "cannot prepare %s", l->name);
    execve(l->program, (char *const[]){ (char *)l->name, NULL }, l->environment);
    return error_sys(err, "cannot run %s", l->program);
}

static int launch(struct launch *l, struct helper *ret, struct error *err)
{
    int pair[2];

    if (packet_pair(pair, err) < 0)
        return err->code;
    AUTO_FD ours = pair[0];
    AUTO_FD theirs = pair[1];

    l->uid = geteuid();
    l->gid = getegid();
    pid_t pid = (pid_t)syscall(SYS_clone, l->namespaces | SIGCHLD, NULL, NULL, NULL, NULL);
    if (pid < 0)
        return error_sys(err, "cannot create %s", l->namespaces ? "a user namespace" : "a process");
    if (pid == 0) {
        ret->channel = (struct channel){ theirs, l->party, PARTY_SUPERVISOR };
        if (exec_helper(l, &ret->channel, err) < 0)
            channel_send_failure(&ret->channel, err);
        _exit(125);
    }

    /* The child is often queued behind us on this processor, and its exec is what moves it to another. */
    (void)sched_yield();
    *ret = (struct helper){ pid, { fd_move(&ours), PARTY_SUPERVISOR, l->party } };
    return 0;
}

int spawn_init(const char *program, const sigset_t *mask, struct helper *ret, struct error *err)
{
    struct launch l = { program, "paddock-init",    PARTY_INIT, CLONE_NEWUSER | CLONE_NEWPID,
                        mask,    (char *[]){ NULL } };

    return launch(&l, ret, err);
}

int spawn_gateway(const char *program, struct helper *ret, struct error *err)
{
    static const char *const wanted[] = { "RES_OPTIONS=", "LOCALDOMAIN=", "ASAN_OPTIONS=", "UBSAN_OPTIONS=" };
    char *environment[COUNT(wanted) + 1] = { NULL };
    size_t n = 0;
    sigset_t none;

    for (char **pair = environ; *pair; pair++)
        for (size_t i = 0; i < COUNT(wanted) && n < COUNT(wanted); i++)
            if (text_starts(*pair, wanted[i]))
                environment[n++] = *pair;
    sigemptyset(&none);

    struct launch l = { program, "paddock-gateway", PARTY_GATEWAY, 0, &none, environment };
    return launch(&l, ret, err);
}

static bool setting_is(const char *file, const char *value)
{
    AUTO_BUF text = BUF_INIT(KIB);
    struct error absent;

    return file_read(AT_FDCWD, file, &text, &absent) == 0 && slice_is(slice_trim(buf_slice(&text)), value);
}

/* An engine has three obstacles, and each shows only once the one before is gone. So all are named at once.
 */
static const char container_options[] = "--security-opt seccomp=unconfined --security-opt "
                                        "systempaths=unconfined --security-opt apparmor=unconfined";

int spawn_diagnose(struct error *err)
{
    bool refused = err->code == -EPERM || err->code == -EACCES;
    bool at_the_start = strstr(err->text, "namespace") || strstr(err->text, "the host's mounts");

    /* First, since the settings below are the host's, which a container shows too. */
    if (refused && at_the_start &&
        (file_exists(AT_FDCWD, "/.dockerenv") || file_exists(AT_FDCWD, "/run/.containerenv")))
        return error_advise(err, "This container forbids it. Start it with %s", container_options);
    if (refused && setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1"))
        return error_advise(
            err, "AppArmor restricts user namespaces here, so paddock needs a profile. Its .deb and "
                 "tools/try install one; by hand, see packaging/apparmor/paddock in its source");
    if (refused && setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0"))
        return error_advise(
            err, "User namespaces are switched off. As root: sysctl kernel.unprivileged_userns_clone=1");
    if (!at_the_start)
        return err->code;
    if (err->code == -ENOSPC)
        return error_advise(err,
                            "Namespaces are switched off or used up. As root, raise user.max_user_namespaces "
                            "(and the other user.max_*_namespaces) with sysctl");
    if (refused || err->code == -ENOSYS)
        return error_advise(
            err,
            "A container, a chroot or another sandbox forbids it here. Run paddock outside, or start "
            "the container with %s",
            container_options);
    return err->code;
}

/* Calls `work` in a child that has joined init's user namespace, and the one other that is named. */
static int visit(pid_t init, int namespace, int (*work)(const void *, struct error *), const void *argument,
                 struct error *err)
{
    AUTO_FD pidfd = (int)syscall(SYS_pidfd_open, init, 0);
    struct error report = { 0 };
    int ends[2];

    if (pidfd < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return error_sys(err, "cannot enter the sandbox");
    AUTO_FD reader = ends[0];
    AUTO_FD writer = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_sys(err, "cannot create a process");
    if (pid == 0) {
        report.code = setns(pidfd, CLONE_NEWUSER | namespace) < 0
                          ? error_sys(&report, "cannot enter the sandbox")
                          : work(argument, &report);
        _exit(write(writer, &report, sizeof report) < 0);
    }
    fd_close(&writer);
    bool heard = TEMP_FAILURE_RETRY(read(reader, &report, sizeof report)) == (ssize_t)sizeof report;
    (void)TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    if (!heard)
        return error_set(err, -EIO, "the process that had entered the sandbox died");
    *err = report;
    return report.code;
}

struct recovery {
    const struct plan *plan;
    int storeroom;
    bool only_look;
};

static int recover_inside(const void *argument, struct error *err)
{
    const struct recovery *r = argument;
    AUTO_FD root = open("/", O_PATH | O_CLOEXEC);

    if (root < 0)
        return error_sys(err, "cannot open the sandbox's root");
    if (r->only_look)
        return cover_is_needed(r->plan, root, r->storeroom) ? error_set(err, -EAGAIN, "a cover is missing")
                                                            : 0;
    return cover_apply(r->plan, root, r->storeroom, err);
}

int spawn_recover(pid_t init, const struct plan *p, int storeroom, bool only_look, struct error *err)
{
    return visit(init, CLONE_NEWNS, recover_inside, &(struct recovery){ p, storeroom, only_look }, err);
}

struct listening {
    int (*listen_on)(const struct channel *, uint16_t, struct error *);
    const struct channel *gateway;
    uint16_t port;
};

static int listen_inside(const void *argument, struct error *err)
{
    const struct listening *l = argument;

    return l->listen_on(l->gateway, l->port, err);
}

int spawn_listen(pid_t init, int (*listen_on)(const struct channel *, uint16_t, struct error *),
                 const struct channel *gateway, uint16_t port, struct error *err)
{
    return visit(init, CLONE_NEWNET, listen_inside, &(struct listening){ listen_on, gateway, port }, err);
}
