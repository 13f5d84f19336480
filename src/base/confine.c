#include "base/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

enum { ASK_VERSION = 1, RULE_PATH_BENEATH = 1, SCOPE_ABSTRACT_SOCKETS = 1, SCOPE_SIGNALS = 2 };

int confine_drop_privileges(struct error *err)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct held[2], none[2] = { { 0 } };

    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0)
        return error_sys(err, "cannot set no_new_privs");
    if (syscall(SYS_capget, &header, held) < 0)
        return error_sys(err, "cannot read capabilities");

    /* Only CAP_SETPCAP may shrink the bounding set. The kernel says EINVAL past its last capability. */
    for (long cap = 0; held[0].effective & CAP_TO_MASK(CAP_SETPCAP); cap++) {
        if (prctl(PR_CAPBSET_DROP, cap, 0L, 0L, 0L) == 0)
            continue;
        if (errno == EINVAL && cap > CAP_SETFCAP)
            break;
        return error_sys(err, "cannot empty the capability bounding set");
    }
    if (syscall(SYS_capset, &header, none) < 0) /* the ambient set goes with the others */
        return error_sys(err, "cannot drop capabilities");
    return 0;
}

int confine_system_calls(const struct sock_fprog *filter, struct error *err)
{
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, filter) < 0)
        return error_sys(err, "cannot install the seccomp filter");
    return 0;
}

int landlock_abi(void)
{
    static long abi; /* asked once, so that every layer is built for the same answer */

    if (abi == 0)
        abi = syscall(SYS_landlock_create_ruleset, NULL, (size_t)0, ASK_VERSION);
    return abi < 0 ? 0 : (int)abi;
}

struct ruleset_attr {
    uint64_t files, network, scopes;
};

static int create_ruleset(struct ruleset_attr attr, struct landlock *ret, struct error *err)
{
    int fd = (int)syscall(SYS_landlock_create_ruleset, &attr, sizeof attr, 0);

    if (fd < 0)
        return error_sys(err, "cannot create a Landlock rule set");
    *ret = (struct landlock){ .fd = fd, .handled = attr.files };
    return 0;
}

static int begin(bool nested, struct landlock *ret, struct error *err)
{
    int abi = landlock_abi();
    struct ruleset_attr attr = { .files = LANDLOCK_TRUNCATE - 1 };

    if (abi < LANDLOCK_ABI_OLDEST)
        return error_set(err, -ENOSYS,
                         "Landlock is missing or too old. paddock needs Linux 5.19 or later, with `landlock` "
                         "in the kernel's lsm= list");
    if (abi >= 3)
        attr.files |= LANDLOCK_TRUNCATE;
    if (abi >= 5)
        attr.files |= LANDLOCK_DEVICE_IOCTL;
    if (abi >= LANDLOCK_ABI_SCOPES && !nested)
        attr.scopes = SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS;
    if (abi >= LANDLOCK_ABI_SOCKETS)
        attr.files |= LANDLOCK_CONNECT_UNIX;
    return create_ruleset(attr, ret, err);
}

int landlock_begin(struct landlock *ret, struct error *err)
{
    return begin(false, ret, err);
}

int landlock_begin_nested(struct landlock *ret, struct error *err)
{
    return begin(true, ret, err);
}

int landlock_enter_nest(struct error *err)
{
    struct landlock nest = { .fd = -1 };

    if (landlock_abi() < LANDLOCK_ABI_SCOPES)
        return 0;

    /* Once any layer restricts files, each layer forbids moving them between directories by default. */
    AUTO_FD root = open("/", O_PATH | O_CLOEXEC);
    struct ruleset_attr attr = { .files = LANDLOCK_REFER, .scopes = SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS };
    if (root < 0)
        return error_sys(err, "cannot open /");
    if (create_ruleset(attr, &nest, err) < 0 || landlock_allow(&nest, root, LANDLOCK_REFER, err) < 0)
        return err->code;
    return landlock_enforce(&nest, err);
}

int landlock_allow(const struct landlock *l, int fd, uint64_t rights, struct error *err)
{
    struct stat st;
    struct __attribute__((packed)) {
        uint64_t rights;
        int32_t fd;
    } rule = { rights & l->handled, fd };

    if (fstat(fd, &st) < 0)
        return error_sys(err, "cannot add a Landlock rule");
    if (!S_ISDIR(st.st_mode))
        rule.rights &= ~(uint64_t)(LANDLOCK_READ_DIR | LANDLOCK_CHANGE_DIR);
    if (rule.rights != 0 && syscall(SYS_landlock_add_rule, l->fd, RULE_PATH_BENEATH, &rule, 0) < 0)
        return error_sys(err, "cannot add a Landlock rule");
    return 0;
}

int landlock_enforce(struct landlock *l, struct error *err)
{
    AUTO_FD fd = fd_move(&l->fd);

    if (syscall(SYS_landlock_restrict_self, fd, 0) < 0)
        return error_sys(err, "cannot enforce Landlock");
    return 0;
}
