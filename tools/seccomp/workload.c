/* The system calls that the workload, and paddock-init beside it, may make. */
#include <errno.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/socket.h>

#include "rules.h"

enum {
    NEW_NAMESPACES = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER |
                     CLONE_NEWPID | CLONE_NEWNET,
    NEW_TIME_NAMESPACE = 0x80, /* unshare only: to clone, this bit is part of the exit signal */
};

const struct rule rules[] = {
    { "access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat faccessat2 "
      "fadvise64 fallocate fchdir fchmod fchmodat fchown fchownat fcntl fdatasync fgetxattr flistxattr flock "
      "fremovexattr fsetxattr fstat fstatfs fsync ftruncate futimesat getcwd getdents getdents64 getxattr "
      "lchown lgetxattr link linkat listxattr llistxattr lremovexattr lseek lsetxattr lstat mkdir mkdirat "
      "mknod "
      "mknodat newfstatat open openat openat2 pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 "
      "read "
      "readahead readlink readlinkat readv removexattr rename renameat renameat2 rmdir sendfile setxattr "
      "splice "
      "stat statfs statx symlink symlinkat sync sync_file_range syncfs tee truncate umask unlink unlinkat "
      "utime "
      "utimensat utimes vmsplice write writev cachestat=451 fchmodat2=452 setxattrat=463 getxattrat=464 "
      "listxattrat=465 removexattrat=466",
      ALLOW },
    { "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 "
      "inotify_add_watch inotify_init inotify_init1 inotify_rm_watch io_cancel io_destroy io_getevents "
      "io_pgetevents io_setup io_submit poll ppoll pselect6 select signalfd signalfd4",
      ALLOW },
    { "brk get_mempolicy madvise mbind membarrier memfd_create mincore mlock mlock2 mlockall mmap mprotect "
      "mremap msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect set_mempolicy "
      "map_shadow_stack=453 mseal=462",
      ALLOW },
    { "arch_prctl capget capset execve execveat exit exit_group fork futex futex_waitv get_robust_list "
      "getcpu "
      "getegid geteuid getgid getgroups getpgid getpgrp getpid getppid getpriority getrandom getresgid "
      "getresuid "
      "getrlimit getrusage getsid gettid getuid ioprio_get ioprio_set pidfd_open prctl prlimit64 rseq "
      "sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr sched_getparam "
      "sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setattr sched_setparam "
      "sched_setscheduler sched_yield set_robust_list set_tid_address setfsgid setfsuid setgid setgroups "
      "setpgid "
      "setpriority setregid setresgid setresuid setreuid setrlimit setsid setuid sysinfo times uname vfork "
      "wait4 "
      "waitid futex_wake=454 futex_wait=455 futex_requeue=456",
      ALLOW },
    { "alarm clock_getres clock_gettime clock_nanosleep getitimer gettimeofday kill nanosleep pause "
      "pidfd_send_signal restart_syscall rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo "
      "rt_sigreturn "
      "rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo setitimer sigaltstack tgkill time timer_create "
      "timer_delete timer_getoverrun timer_gettime timer_settime timerfd_create timerfd_gettime "
      "timerfd_settime "
      "tkill",
      ALLOW },
    { "accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg recvmsg "
      "sendmmsg "
      "sendmsg sendto setsockopt shutdown",
      ALLOW },

    /* The IPC namespace is the sandbox's own. */
    { "mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl msgget msgrcv msgsnd "
      "semctl "
      "semget semop semtimedop shmat shmctl shmdt shmget",
      ALLOW },

    /* Debuggers, and the usher. The PID namespace and Landlock keep them to the workload's own processes. */
    { "pidfd_getfd ptrace process_vm_readv process_vm_writev", ALLOW },
    { "personality", ALLOW, { ARG_LACKS(0, ~(uint32_t)(ADDR_NO_RANDOMIZE | UNAME26 | PER_LINUX32)) } },
    { "personality", ALLOW, { ARG_IS(0, UINT32_MAX) } },

    /* A program may confine itself further. */
    { "seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self", ALLOW },

    /* A new user namespace would hand back capabilities, and the kernel code behind them. clone3 keeps
     * its flags in memory, where no filter can look; on ENOSYS the C library falls back to clone. */
    { "clone", ALLOW, { ARG_LACKS(0, NEW_NAMESPACES) } },
    { "unshare", ALLOW, { ARG_LACKS(0, NEW_NAMESPACES | NEW_TIME_NAMESPACE) } },

    /* Typing into a terminal, and loading a line discipline. */
    { "ioctl", EPERM, { ARG_IS(1, TIOCSTI) } },
    { "ioctl", EPERM, { ARG_IS(1, TIOCLINUX) } },
    { "ioctl", EPERM, { ARG_IS(1, TIOCSETD) } },
    { "ioctl", ALLOW },

    /* Other families are little used, and some (vsock) are not bound to a network namespace. */
    { "socket socketpair", ALLOW, { ARG_IS(0, AF_UNIX) } },
    { "socket", ALLOW, { ARG_IS(0, AF_NETLINK), ARG_IS(2, NETLINK_ROUTE) } },
    { "socket", ALLOW, { ARG_IS(0, AF_INET), { 1, 0xf, SOCK_STREAM }, ARG_IS(2, 0) } },
    { "socket", ALLOW, { ARG_IS(0, AF_INET), { 1, 0xf, SOCK_DGRAM }, ARG_IS(2, 0) } },
    { "socket", ALLOW, { ARG_IS(0, AF_INET), ARG_IS(2, IPPROTO_TCP) } },
    { "socket", ALLOW, { ARG_IS(0, AF_INET), ARG_IS(2, IPPROTO_UDP) } },
    { "socket", ALLOW, { ARG_IS(0, AF_INET6), { 1, 0xf, SOCK_STREAM }, ARG_IS(2, 0) } },
    { "socket", ALLOW, { ARG_IS(0, AF_INET6), { 1, 0xf, SOCK_DGRAM }, ARG_IS(2, 0) } },
    { "socket", ALLOW, { ARG_IS(0, AF_INET6), ARG_IS(2, IPPROTO_TCP) } },
    { "socket", ALLOW, { ARG_IS(0, AF_INET6), ARG_IS(2, IPPROTO_UDP) } },
    { "socket", EPROTONOSUPPORT, { ARG_IS(0, AF_INET) } },
    { "socket", EPROTONOSUPPORT, { ARG_IS(0, AF_INET6) } },
    { "socket", EPROTONOSUPPORT, { ARG_IS(0, AF_NETLINK) } },
    { "socket socketpair", EAFNOSUPPORT },

    /* An unprivileged program expects EPERM from these, and words its own message accordingly. */
    { "acct bpf chroot clock_settime clone mount perf_event_open personality pivot_root reboot setdomainname "
      "sethostname setns settimeofday syslog umount2 unshare userfaultfd",
      EPERM },
};

const size_t n_rules = sizeof rules / sizeof rules[0];
