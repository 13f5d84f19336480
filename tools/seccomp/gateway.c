/* The system calls that paddock-gateway may make: its own, libuv's, and those of getaddrinfo with the
 * usual name service modules. Landlock decides which files and sockets they may reach. */
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "rules.h"

enum { WRITING = O_ACCMODE | O_CREAT | O_TRUNC, SOCKET_TYPE = 0xf };

const struct rule rules[] = {
    { "access close close_range faccessat faccessat2 fstat getdents64 lseek newfstatat pipe2 pread64 read "
      "readlink "
      "readlinkat readv stat statx write writev",
      ALLOW },
    { "open", ALLOW, { ARG_LACKS(1, WRITING) } },
    { "openat", ALLOW, { ARG_LACKS(2, WRITING) } },
    { "open openat", EACCES },

    /* F_SETOWN, like FIOSETOWN, would be a way to signal another process. */
    { "fcntl", EPERM, { ARG_IS(1, F_SETOWN) } },
    { "fcntl", EPERM, { ARG_IS(1, F_SETOWN_EX) } },
    { "fcntl", ALLOW },

    /* Standard error may be the user's terminal. */
    { "ioctl", ALLOW, { ARG_IS(1, FIONBIO) } },
    { "ioctl", ALLOW, { ARG_IS(1, FIONREAD) } },
    { "ioctl", ALLOW, { ARG_IS(1, SIOCOUTQNSD) } },
    { "ioctl", ALLOW, { ARG_IS(1, SIOCGIFINDEX) } },
    { "ioctl", ENOTTY },

    { "epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 poll ppoll", ALLOW },
    { "brk madvise mmap mprotect mremap munmap", ALLOW },
    { "clock_getres clock_gettime clock_nanosleep gettimeofday nanosleep restart_syscall rt_sigaction "
      "rt_sigprocmask rt_sigreturn sigaltstack",
      ALLOW },
    { "exit exit_group futex getegid geteuid getgid getpid getrandom gettid getuid rseq sched_getaffinity "
      "sched_yield set_robust_list sysinfo uname",
      ALLOW },
    { "prlimit64", ALLOW, { ARG_IS(0, 0) } },
    { "prctl", ALLOW, { ARG_IS(0, PR_SET_NAME) } },

    /* Threads, but no processes. On ENOSYS from clone3, the C library falls back to clone. */
    { "clone", ALLOW, { { 0, CLONE_THREAD | CLONE_NEWNET | CLONE_NEWNS, CLONE_THREAD } } },

    /* No listen: every listener comes from the supervisor. bind is for netlink. */
    { "accept4 bind connect getpeername getsockname getsockopt recvfrom recvmsg sendmmsg sendmsg sendto "
      "setsockopt shutdown",
      ALLOW },
    { "socket", ALLOW, { ARG_IS(0, AF_UNIX), { 1, SOCKET_TYPE, SOCK_STREAM } } },
    { "socket", ALLOW, { ARG_IS(0, AF_NETLINK), ARG_IS(2, NETLINK_ROUTE) } },

    /* Another type would have the kernel load SCTP or DCCP. */
    { "socket", ALLOW, { ARG_IS(0, AF_INET), { 1, SOCKET_TYPE, SOCK_STREAM }, ARG_IS(2, 0) } },
    { "socket", ALLOW, { ARG_IS(0, AF_INET), { 1, SOCKET_TYPE, SOCK_DGRAM }, ARG_IS(2, 0) } },
    { "socket", ALLOW, { ARG_IS(0, AF_INET6), { 1, SOCKET_TYPE, SOCK_STREAM }, ARG_IS(2, 0) } },
    { "socket", ALLOW, { ARG_IS(0, AF_INET6), { 1, SOCKET_TYPE, SOCK_DGRAM }, ARG_IS(2, 0) } },
    { "socket", EAFNOSUPPORT },
};

const size_t n_rules = sizeof rules / sizeof rules[0];
