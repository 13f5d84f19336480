#include "sandbox/linux/writers.h"

#include "base/file.h"
#include "base/text.h"

/* The permissions of a descriptor's link say how it was opened. */
static bool is_writer(int proc, const char *pid, const struct stat *file)
{
    char path[32];
    struct stat st;

    AUTO_DIR descriptors = text_format(path, sizeof path, "%s/fd", pid) ? dir_open(proc, path) : NULL;
    for (struct dirent *e; descriptors && (e = dir_next(descriptors));)
        if (fstatat(dirfd(descriptors), e->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 && (st.st_mode & S_IWUSR) &&
            fstatat(dirfd(descriptors), e->d_name, &st, 0) == 0 && st.st_dev == file->st_dev &&
            st.st_ino == file->st_ino)
            return true;
    return false;
}

bool writers_exist(pid_t init, const struct stat *file)
{
    char path[48];

    text_format(path, sizeof path, "/proc/%d/root/proc", init);
    AUTO_DIR proc = dir_open(AT_FDCWD, path);
    for (struct dirent *e; proc && (e = dir_next(proc));)
        if (ascii_is_digit(e->d_name[0]) && is_writer(dirfd(proc), e->d_name, file))
            return true;
    return false;
}
