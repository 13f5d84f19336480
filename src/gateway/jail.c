#include "gateway/jail.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/confine.h"
#include "base/shortage.h"
#include "base/text.h"

extern const struct sock_fprog gateway_filter;

enum { READ = LANDLOCK_READ_FILE, ASK = LANDLOCK_READ_FILE | LANDLOCK_CONNECT_UNIX };

/* Directories, as a rule for a file would be lost when the host replaces that file by rename. */
static const struct place {
    const char *path;
    uint64_t rights;
} places[] = {
    /* The C library loads its name service modules on the first look-up. */
    { "/usr/lib", READ },
    { "/usr/lib64", READ },
    { "/usr/local/lib", READ },
    { "/lib", READ },
    { "/lib64", READ },
    { "/nix/store", READ },
    { "/gnu/store", READ },

    /* Where the links of the system's hashed directory of roots lead. */
    { "/usr/share/ca-certificates", READ },
    { "/usr/local/share/ca-certificates", READ },
    { "/var/lib/ca-certificates", READ },

    { "/etc", READ },
    { "/run/systemd/resolve", ASK },
    { "/run/nscd", ASK },
    { "/run/avahi-daemon", ASK },
    { "/var/lib/sss/pipes", ASK },
    { "/var/lib/libvirt/dnsmasq", LANDLOCK_READ },
};

/* These are often links to elsewhere, such as /run/NetworkManager or /mnt/wsl. */
static const char *const resolver_files[] = { "/etc/resolv.conf", "/etc/hosts" };

/* What cannot be opened is not there to be needed. */
static int allow(const struct landlock *l, const char *path, uint64_t rights, struct error *err)
{
    AUTO_FD fd = shortage_note(open(path, O_PATH | O_CLOEXEC));

    return fd < 0 ? 0 : landlock_allow(l, fd, rights, err);
}

static int allow_target(const struct landlock *l, const char *link, struct error *err)
{
    char target[PATH_MAX];

    if (!realpath(link, target) || text_starts(target, "/etc/"))
        return 0;
    if (allow(l, target, READ, err) < 0)
        return err->code;

    /* Its directory too, unless that holds the user's own files as well. */
    const char *directory = dirname(target);
    bool dedicated = text_starts(directory, "/run/") || text_is(directory, "/mnt/wsl");
    return dedicated ? allow(l, directory, READ, err) : 0;
}

static int restrict_files(struct error *err)
{
    struct landlock l;
    int r = landlock_begin(&l, err);

    if (r < 0)
        return r;
    for (size_t i = 0; r == 0 && i < COUNT(places); i++)
        r = allow(&l, places[i].path, places[i].rights, err);
    for (size_t i = 0; r == 0 && i < COUNT(resolver_files); i++)
        r = allow_target(&l, resolver_files[i], err);
    if (r == 0)
        return landlock_enforce(&l, err);
    fd_close(&l.fd);
    return r;
}

int jail_enter(struct error *err)
{
    if (prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) < 0 || chdir("/") < 0)
        return error_sys(err, "cannot confine the gateway");
    if (confine_drop_privileges(err) < 0 || restrict_files(err) < 0 || shortage_check(0, err) < 0 ||
        confine_system_calls(&gateway_filter, err) < 0)
        return error_wrap(err, "cannot confine the gateway");
    return 0;
}
