/* probe: makes one system call that a sandbox should refuse, and prints its errno, or 0.
 *
 * It touches only what it has made itself. Status 2 means that it never got as far as the call. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/keyctl.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static long require(long result, const char *what)
{
    if (result < 0) {
        perror(what);
        exit(2);
    }
    return result;
}

/* The kernel lets a process push input only into its controlling terminal, so this makes one. */
static long push_input(unsigned long request)
{
    require(setsid(), "setsid");
    int master = (int)require(posix_openpt(O_RDWR | O_NOCTTY), "posix_openpt");
    require(unlockpt(master), "unlockpt");
    int terminal = (int)require(open(ptsname(master), O_RDWR), "open");
    (void)signal(SIGHUP, SIG_IGN);
    return syscall(SYS_ioctl, terminal, request, "x");
}

static long terminal_input(void)
{
    return push_input(TIOCSTI);
}

/* The kernel ignores the upper half of the request, so a filter must too. */
static long terminal_input_wide(void)
{
    return push_input(TIOCSTI | ~0xffffffffUL);
}

static long io_uring(void)
{
    struct io_uring_params params = { 0 };
    return syscall(SYS_io_uring_setup, 1, &params);
}

static long keyring(void)
{
    return syscall(SYS_keyctl, KEYCTL_GET_KEYRING_ID, KEY_SPEC_THREAD_KEYRING, 1);
}

/* Real commands mostly need privilege, but a complaint about this one shows that the call got through. */
static long bpf(void)
{
    return syscall(SYS_bpf, -1, NULL, 0L, NULL, 0L) < 0 && errno != EINVAL ? -1 : 0;
}

static long namespace_by_unshare(void)
{
    return syscall(SYS_unshare, CLONE_NEWUSER);
}

static long only_in_parent(long pid)
{
    if (pid == 0)
        _exit(0);
    return pid < 0 ? -1 : wait(NULL);
}

static long namespace_by_clone(void)
{
    return only_in_parent(syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0));
}

static long namespace_by_clone3(void)
{
    struct clone_args args = { .flags = CLONE_NEWUSER, .exit_signal = SIGCHLD };
    return only_in_parent(syscall(SYS_clone3, &args, sizeof args));
}

static long vsock_family(void)
{
    return socket(AF_VSOCK, SOCK_STREAM, 0);
}

static long vsock_family_wide(void)
{
    return syscall(SYS_socket, AF_VSOCK | ~0xffffffffUL, SOCK_STREAM, 0);
}

static long foreign_abi(void)
{
    int result = -ENOSYS;
#ifdef __x86_64__
    enum { I386_GETPID = 20 };
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(I386_GETPID) : "r8", "r9", "r10", "r11", "memory");
#endif
    errno = -result;
    return result;
}

static const struct {
    const char *name;
    long (*call)(void);
} probes[] = {
    { "terminal-input", terminal_input },
    { "terminal-input-wide", terminal_input_wide },
    { "io-uring", io_uring },
    { "keyring", keyring },
    { "bpf", bpf },
    { "namespace-by-unshare", namespace_by_unshare },
    { "namespace-by-clone", namespace_by_clone },
    { "namespace-by-clone3", namespace_by_clone3 },
    { "vsock-family", vsock_family },
    { "vsock-family-wide", vsock_family_wide },
    { "foreign-abi", foreign_abi },
};

int main(int argc, char **argv)
{
    /* A child is never the leader of a process group, so it may start a session. */
    if (require(fork(), "fork") > 0) {
        int status = 0;
        require(wait(&status), "wait");
        return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    for (size_t i = 0; argc == 2 && i < sizeof probes / sizeof probes[0]; i++) {
        if (strcmp(argv[1], probes[i].name) == 0) {
            printf("%d\n", probes[i].call() < 0 ? errno : 0);
            return 0;
        }
    }
    return 2;
}
