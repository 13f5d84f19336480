#include "workspace/unlock.h"

#include "base/file.h"

/* fchmod refuses an O_PATH descriptor, and a locked directory gives no other. */
static bool set_mode(int dir, mode_t mode)
{
    char link[32];

    text_format(link, sizeof link, "/proc/self/fd/%d", dir);
    return chmod(link, mode) == 0;
}

struct unlocked_directory unlock(int dir)
{
    struct stat st;

    if (dir < 0 || fstat(dir, &st) < 0 || !S_ISDIR(st.st_mode) || (st.st_mode & S_IRWXU) == S_IRWXU ||
        st.st_uid != geteuid() || !set_mode(dir, (st.st_mode & ALLPERMS) | S_IRWXU))
        return (struct unlocked_directory){ -1 };
    return (struct unlocked_directory){ dir, st.st_mode & ALLPERMS };
}

void unlock_undo(struct unlocked_directory *u)
{
    int saved = errno;

    if (u->dir >= 0)
        (void)set_mode(fd_move(&u->dir), u->mode);
    errno = saved;
}
