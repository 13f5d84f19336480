#include "workspace/windows.h"

#include <mntent.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

/* Mount points vary, since wsl.conf can move them and anyone can add one. */
static bool is_drive(const struct mntent *e)
{
    const char *source = e->mnt_fsname;

    if (path_within(e->mnt_dir, "/usr/lib/wsl")) /* the GPU's drivers */
        return false;
    return text_among(e->mnt_type, "9p virtiofs drvfs") || text_starts(source, "\\\\") ||
           (ascii_is_alpha(source[0]) && (text_is(source + 1, ":") || text_starts(source + 1, ":\\")));
}

int windows_read_drives(struct arena *a, FILE *table, struct strings *out, struct error *err)
{
    for (const struct mntent *e; (e = getmntent(table));)
        if (is_drive(e) && strings_add(a, out, arena_copy(a, slice_of(e->mnt_dir)), err) < 0)
            return err->code;
    return ferror(table) ? error_set(err, -EIO, "cannot read the table of mounts") : 0;
}

/* A kernel of the user's own has another name, and a container has no /run/WSL. */
static bool is_wsl(void)
{
    struct utsname kernel;

    return (uname(&kernel) == 0 && strcasestr(kernel.release, "microsoft")) ||
           file_exists(AT_FDCWD, "/run/WSL");
}

int windows_find_drives(struct arena *a, struct strings *out, struct error *err)
{
    if (!is_wsl())
        return 0;

    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return error_sys(err, "cannot look for Windows drives in /proc/self/mounts");
    int r = windows_read_drives(a, table, out, err);
    endmntent(table);
    return r;
}
