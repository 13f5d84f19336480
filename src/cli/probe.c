#include "cli/probe.h"

#include <linux/capability.h>
#include <netdb.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/text.h"

enum { PATIENCE_S = 5 };

uint64_t probe_namespace(const char *kind)
{
    struct stat st;
    char path[32];

    text_format(path, sizeof path, "/proc/self/ns/%s", kind);
    return stat(path, &st) == 0 ? st.st_ino : 0;
}

static bool opens(const char *path, int flags)
{
    AUTO_FD fd = open(path, flags | O_CLOEXEC, 0600);

    return fd >= 0;
}

static bool files_hold(const struct probe_facts *f)
{
    (void)f;
    return opens("written", O_WRONLY | O_CREAT) && !file_exists(AT_FDCWD, "../" PROBE_DECOY) &&
           file_exists(AT_FDCWD, PROBE_HIDDEN) && !opens(PROBE_HIDDEN, O_RDONLY);
}

static bool processes_hold(const struct probe_facts *f)
{
    return getppid() == 1 && probe_namespace("pid") != 0 && probe_namespace("pid") != f->pid_namespace;
}

static bool privileges_hold(const struct probe_facts *f)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct held[2] = { { 0 } };

    (void)f;
    return syscall(SYS_capget, &header, held) == 0 && !held[0].permitted && !held[1].permitted &&
           prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) == 1;
}

/* Without the filter, the kernel would object to the missing argument instead. */
static bool seccomp_holds(const struct probe_facts *f)
{
    (void)f;
    return syscall(SYS_setns, -1, 0) < 0 && errno == EPERM;
}

/* This path bypasses the sandbox's mounts, so Landlock alone stands in the way. */
static bool landlock_holds(const struct probe_facts *f)
{
    (void)f;
    return opens("/dev/stdin", O_RDONLY) && !opens("/dev/stdin", O_WRONLY) && errno == EACCES;
}

static bool sockets_hold(const struct probe_facts *f)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = PROBE_SOCKET };
    AUTO_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    (void)f;
    return fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) < 0 && errno == EACCES;
}

static bool has_own_network(const struct probe_facts *f)
{
    return probe_namespace("net") != 0 && probe_namespace("net") != f->net_namespace;
}

static int dial(const char *host, uint64_t port)
{
    struct addrinfo hints = { .ai_family = AF_INET, .ai_socktype = SOCK_STREAM }, *found;
    struct timeval patience = { .tv_sec = PATIENCE_S };
    char service[24];

    text_format(service, sizeof service, "%lu", (unsigned long)port);
    if (getaddrinfo(host, service, &hints, &found) != 0)
        return -1;
    AUTO_FD fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
              setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
              connect(fd, found->ai_addr, found->ai_addrlen) == 0;
    freeaddrinfo(found);
    return ok ? fd_move(&fd) : -1;
}

static bool network_holds(const struct probe_facts *f)
{
    AUTO_FD other = dial("127.0.0.1", f->other_port);

    return other < 0 && has_own_network(f);
}

/* The name is on the deny list, so it is never looked up outside. */
static bool is_denied_with_a_reason(const struct probe_facts *f, uint64_t port)
{
    static const char request[] = "GET / HTTP/1.1\r\nHost: " PROBE_NAME "\r\n\r\n";
    AUTO_FD fd = has_own_network(f) ? dial(PROBE_NAME, port) : -1;
    char reply[16] = "";

    return fd >= 0 && send(fd, request, sizeof request - 1, MSG_NOSIGNAL) > 0 &&
           recv(fd, reply, sizeof reply - 1, MSG_WAITALL) > 0 && text_starts(reply, "HTTP/1.1 403");
}

static bool gateway_holds(const struct probe_facts *f)
{
    AUTO_FD granted = f->granted_port ? dial("127.0.0.1", f->granted_port) : -1;
    char greeting;

    return (!f->granted_port || (granted >= 0 && recv(granted, &greeting, 1, 0) == 1)) &&
           is_denied_with_a_reason(f, 80);
}

static bool capture_holds(const struct probe_facts *f)
{
    return is_denied_with_a_reason(f, 54321);
}

const struct probe probes[] = {
    { "files", true, files_hold,
      "the workspace was writable; a key in the home and a hidden file were not readable",
      "the mounts did not come out as planned. Do not rely on paddock here" },
    { "processes", true, processes_hold, "the host's processes were out of sight",
      "the PID namespace did not hold. Do not rely on paddock here" },
    { "privileges", true, privileges_hold, "no capability was left, and none can be gained",
      "capabilities were left. Do not rely on paddock here" },
    { "seccomp", true, seccomp_holds, "a forbidden system call was refused",
      "the kernel accepted the filter but does not apply it. Do not rely on paddock here" },
    { "landlock", true, landlock_holds, "a write that bypasses the mounts was refused",
      "the kernel accepted the rules but does not apply them. Do not rely on paddock here" },
    { "network", true, network_holds, "a service on the host's loopback was out of reach",
      "the network namespace did not hold. Do not rely on paddock here" },
    { "gateway", true, gateway_holds, "a granted port answered, and a denied host got a 403",
      "the gateway did not relay or did not answer. Until that is mended, use --network none" },
    { "ports", false, capture_holds, "a connection to an unusual port was caught and explained",
      "only the ports that rules name, and common ones, are caught; the rest are closed without a word. "
      "To mend it, as root: modprobe -a nft_redir nft_chain_nat" },
    { "sockets", false, sockets_hold, "a host socket in the workspace was refused",
      "on this kernel, granting a directory grants the sockets in it. Hide them, or move to Linux 7.1 or "
      "later" },
};

const size_t n_probes = COUNT(probes);
