/* What no target may reach. The linker sends each call here; see meson.build. */
#include "stand_ins.h"

#include <sys/socket.h>

#include "base/file.h"
#include "base/path.h"
#include "fuzz.h"
#include "policy/program.h"

STAND_IN(int, socket, (int domain, int type, int protocol))
{
    (void)domain, (void)type, (void)protocol;
    fuzz_fail(__FILE__, __LINE__, "no target opens a socket");
}

/* It would look at whatever path the input names. */
STAND_IN(int, program_check_paths, (const struct net_rule *rule, struct error *err))
{
    (void)rule, (void)err;
    return 0;
}

/* It would ask the kernel, by a socket. */
STAND_IN(bool, addr_is_own, (const struct addr *a))
{
    (void)a;
    return false;
}

DIR *real_dir_open(int dir, const char *path) __asm__("__real_dir_open");

/* The host's own directories, such as apt's, are not there. */
STAND_IN(DIR *, dir_open, (int dir, const char *path))
{
    errno = ENOENT;
    return path[0] != '/' || path_within(path, fuzz_directory()) ? real_dir_open(dir, path) : NULL;
}

/* It would only wait for the disk. */
STAND_IN(int, fsync, (int fd))
{
    (void)fd;
    return 0;
}
