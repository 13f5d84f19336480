/* What no target may reach. The linker sends each call here; see meson.build. */
#include "stand_ins.h"

#include <pwd.h>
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

__typeof__(dir_open) real_dir_open __asm__("__real_dir_open");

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

__typeof__(path_resolve) real_path_resolve __asm__("__real_path_resolve");

/* Nor are its files. */
STAND_IN(int, path_resolve, (struct arena * a, const char *path, struct resolved *ret, struct error *err))
{
    *ret = (struct resolved){ path_clean(a, path), ENOENT };
    return path_within(ret->path, fuzz_directory()) ? real_path_resolve(a, ret->path, ret, err) : 0;
}

STAND_IN(struct passwd *, getpwuid, (uid_t uid))
{
    static char home[] = "/home";
    static struct passwd user = { .pw_dir = home };

    (void)uid;
    return &user;
}
