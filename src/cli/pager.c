#include "cli/pager.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/file.h"
#include "run/host_program.h"

int pager_open(const struct setting *s, struct pager *ret, struct error *err)
{
    const char *chosen = getenv("PAGER");
    const char *words[] = { "sh", "-c",
                            chosen ? chosen : "command -v less >/dev/null && exec less; exec cat" };
    int ends[2];

    if (isatty(STDOUT_FILENO) && *words[2]) {
        if (setenv("LESS", "FRX", false) < 0 || pipe2(ends, O_CLOEXEC) < 0)
            return error_sys(err, "cannot start the pager");

        AUTO_FD input = ends[0];
        ret->fd = ends[1];
        if (host_program_start(&(struct host){ s }, &(struct strings){ words, COUNT(words) },
                               (int[]){ input, STDOUT_FILENO, STDERR_FILENO }, &ret->pid, err) < 0)
            return error_wrap(err, "cannot start the pager");
        (void)signal(SIGINT, SIG_IGN); /* Ctrl-C is the pager's */
    }
    (void)signal(SIGPIPE, SIG_IGN);
    return 0;
}

int pager_write(struct pager *p, struct buf *text, struct error *err)
{
    if (buf_check(text, err) < 0 ||
        (!p->left && fd_write_all(p->fd < 0 ? STDOUT_FILENO : p->fd, buf_slice(text), err) < 0)) {
        if (err->code != -EPIPE)
            return error_wrap(err, "standard output");
        p->left = true;
    }
    buf_truncate(text, 0);
    return 0;
}

void pager_close(struct pager *p)
{
    fd_close(&p->fd);
    if (p->pid > 0)
        (void)TEMP_FAILURE_RETRY(waitpid(p->pid, NULL, 0));
}
