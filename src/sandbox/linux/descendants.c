#include "sandbox/linux/descendants.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/file.h"

static void kill_children(void)
{
    AUTO_DIR proc = dir_open(AT_FDCWD, "/proc");
    siginfo_t info;
    uint64_t pid;

    /* Only a child can be waited for. */
    for (struct dirent *e; proc && (e = dir_next(proc));)
        if (slice_to_u64(slice_of(e->d_name), &pid) &&
            waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
            (void)kill((pid_t)pid, SIGKILL);
}

void kill_descendants(void)
{
    for (kill_children(); waitpid(-1, NULL, __WALL) > 0; kill_children())
        while (waitpid(-1, NULL, WNOHANG | __WALL) > 0)
            continue;
}
