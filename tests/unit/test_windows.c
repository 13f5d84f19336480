/* Which lines of /proc/mounts are Windows drives. */
#include "rows.h"

#include "workspace/windows.h"

static const struct row {
    const char *name, *line;
    const char *drive; /* NULL if it is none */
} rows[] = {
    { "9p", "C:\\134 /mnt/c 9p rw,noatime,aname=drvfs;path=C:\\;uid=1000,trans=fd 0 0\n", "/mnt/c" },
    { "9p over virtio", "drvfs /mnt/d 9p rw,aname=drvfs;path=D:\\,trans=virtio 0 0\n", "/mnt/d" },
    { "virtiofs, which names only a tag", "0b1e5c52-77aa /mnt/c virtiofs rw,relatime 0 0\n", "/mnt/c" },
    { "WSL 1", "C: /mnt/c drvfs rw,noatime 0 0\n", "/mnt/c" },
    { "a moved root, with a space", "E:\\134 /my\\040drives/e 9p rw 0 0\n", "/my drives/e" },
    { "another transport, by its letter", "C:\\134Users /win newfs rw 0 0\n", "/win" },
    { "another transport, by its share", "\\134\\134server\\134share /share newfs rw 0 0\n", "/share" },
    { "the GPU's drivers", "drivers /usr/lib/wsl/drivers 9p ro,aname=drivers;fmask=222 0 0\n" },
    { "the Linux disk", "/dev/sdc / ext4 rw,relatime 0 0\n" },
    { "what distributions share", "none /mnt/wsl tmpfs rw 0 0\n" },
    { "NFS, from a host with a short name", "a:/export /mnt/n nfs4 rw 0 0\n" },
    { "a damaged line", "C\n" },
};

static void check_row(void **state)
{
    const struct row *row = *state;
    AUTO(arena) a = arena_new();
    FILE *table = fmemopen((void *)row->line, strlen(row->line), "r");
    struct strings drives = { 0 };
    struct error err;

    assert_non_null(table);
    assert_int_equal(windows_read_drives(a, table, &drives, &err), 0);
    assert_int_equal(fclose(table), 0);
    assert_int_equal(drives.len, row->drive != NULL);
    if (row->drive)
        assert_true(strings_have(&drives, row->drive));
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
