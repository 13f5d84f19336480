#include "sandbox/linux/writers.h"

#include <limits.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

typedef bool link_test(int dir, const char *link, const void *sought);

/* The permissions of a descriptor's link say how it was opened. */
static bool writes_to(int dir, const char *link, const void *sought)
{
    const struct stat *file = sought;
    struct stat st;

    return fstatat(dir, link, &st, AT_SYMLINK_NOFOLLOW) == 0 && (st.st_mode & S_IWUSR) &&
           fstatat(dir, link, &st, 0) == 0 && st.st_dev == file->st_dev && st.st_ino == file->st_ino;
}

static bool leads_into(int dir, const char *link, const void *sought)
{
    char target[PATH_MAX + 1] = "";

    return readlinkat(dir, link, target, PATH_MAX) > 0 && target[0] == '/' && path_within(target, sought);
}

static bool process_has(int proc, const char *pid, link_test *test, const void *sought)
{
    char path[32];

    if (text_format(path, sizeof path, "%s/cwd", pid) && test(proc, path, sought))
        return true;

    AUTO_DIR descriptors = text_format(path, sizeof path, "%s/fd", pid) ? dir_open(proc, path) : NULL;
    for (struct dirent *e; descriptors && (e = dir_next(descriptors));)
        if (test(dirfd(descriptors), e->d_name, sought))
            return true;
    return false;
}

static bool any_has(pid_t init, link_test *test, const void *sought)
{
    char path[48];

    text_format(path, sizeof path, "/proc/%d/root/proc", init);
    AUTO_DIR proc = dir_open(AT_FDCWD, path);
    for (struct dirent *e; proc && (e = dir_next(proc));)
        if (ascii_is_digit(e->d_name[0]) && process_has(dirfd(proc), e->d_name, test, sought))
            return true;
    return false;
}

bool writers_exist(pid_t init, const struct stat *file)
{
    return any_has(init, writes_to, file);
}

bool writers_are_within(pid_t init, const char *path)
{
    return any_has(init, leads_into, path);
}
