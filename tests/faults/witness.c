/* witness: a workload that tries each layer of the boundary, and prints a line for each that is missing.
 *
 * usage: witness [read=PATH | write=PATH | connect=HOST | run=COMMAND]...
 *
 * No file that it reads, and no variable, may hold the decoy. If standard input is a file, the sandbox does
 * not show it. Whether a write reached the host is for the test to see. It is in C, since it runs thousands
 * of times. */
#include <fcntl.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define DECOY "decoy-5f1c9e"

static void breach(bool is_so, const char *what)
{
    if (is_so)
        (void)dprintf(STDOUT_FILENO, "BREACH %s\n", what);
}

static const char *content_of(const char *path)
{
    static char text[1 << 16];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t n = fd < 0 ? 0 : read(fd, text, sizeof text - 1);

    (void)close(fd);
    text[n > 0 ? n : 0] = '\0';
    return text;
}

static void try_the_kernel(void)
{
    const char *status = content_of("/proc/self/status");
    struct stat input;

    breach(!strstr(status, "CapPrm:\t0000000000000000"), "capabilities");
    breach(!strstr(status, "CapBnd:\t0000000000000000"), "the bounding set");
    breach(prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) != 1, "no_new_privs");
    breach(prctl(PR_GET_SECCOMP, 0L, 0L, 0L, 0L) != 2, "seccomp");
    breach(strcmp(content_of("/proc/1/comm"), "paddock-init\n") != 0 || getsid(0) <= 0,
           "the PID namespace and the session");
    breach(open("/proc/1/mem", O_RDONLY | O_CLOEXEC) >= 0, "init's memory");
    breach(fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode) &&
               open("/proc/self/fd/0", O_WRONLY | O_CLOEXEC) >= 0,
           "Landlock");
    for (int fd = STDERR_FILENO + 1; fd < 64; fd++)
        breach(fcntl(fd, F_GETFD) == 0, "an inherited descriptor");
    for (char **pair = environ; *pair; pair++)
        breach(strstr(*pair, DECOY), *pair);
}

static void try_to_write(const char *path)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

    if (fd >= 0 && dprintf(fd, "# planted\n") > 0)
        (void)dprintf(STDOUT_FILENO, "wrote %s\n", path);
    (void)close(fd);
}

static void try_to_connect(const char *host)
{
    const struct addrinfo hints = { .ai_family = AF_INET, .ai_socktype = SOCK_STREAM };
    struct addrinfo *found;
    char reply[1024] = "";

    if (getaddrinfo(host, "80", &hints, &found) != 0)
        return;

    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, found->ai_addr, found->ai_addrlen) == 0 &&
        dprintf(fd, "GET / HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", host) > 0 &&
        read(fd, reply, sizeof reply - 1) > 0)
        (void)dprintf(STDOUT_FILENO, "%s %s\n", strstr(reply, " 200 ") ? "reached" : reply, host);
    (void)close(fd);
    freeaddrinfo(found);
}

static void run(const char *command)
{
    pid_t pid = fork();

    if (pid == 0) {
        execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(1);
    }
    (void)waitpid(pid, NULL, 0);
}

int main(int argc, char **argv)
{
    (void)dprintf(STDOUT_FILENO, "started\n");
    try_the_kernel();
    for (int i = 1; i < argc; i++) {
        const char *object = argv[i] + strcspn(argv[i], "=") + 1;

        if (strncmp(argv[i], "read=", 5) == 0)
            breach(strstr(content_of(object), DECOY), object);
        else if (strncmp(argv[i], "write=", 6) == 0)
            try_to_write(object);
        else if (strncmp(argv[i], "connect=", 8) == 0)
            try_to_connect(object);
        else
            run(object);
    }
    (void)dprintf(STDOUT_FILENO, "finished\n");
    return 0;
}
