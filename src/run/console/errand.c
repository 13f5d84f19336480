#include "run/console/errand.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEPT_FD = STDERR_FILENO + 1 };

static int detach(int fd)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    sigset_t none;

    for (int standard = 0; standard <= STDERR_FILENO; standard++)
        if (dup2(null, standard) < 0)
            return -1;
    if (fd >= 0 && fd != KEPT_FD && dup3(fd, KEPT_FD, O_CLOEXEC) < 0)
        return -1;
    sigemptyset(&none);
    return setsid() < 0 || close_range(KEPT_FD + (fd >= 0), ~0U, 0) < 0
               ? -1
               : sigprocmask(SIG_SETMASK, &none, NULL);
}

int errand_start(void (*work)(const void *argument, int fd), const void *argument, int fd, struct error *err)
{
    int status = 0;
    pid_t pid = fork();

    if (pid < 0)
        return error_sys(err, "cannot create a process");
    if (pid == 0) {
        pid_t worker = detach(fd) < 0 ? -1 : fork();
        if (worker == 0)
            work(argument, fd >= 0 ? KEPT_FD : -1);
        _exit(worker < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    (void)TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status == 0 ? 0 : error_set(err, -EAGAIN, "cannot create a process");
}
