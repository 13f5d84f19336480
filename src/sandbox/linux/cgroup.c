#include "sandbox/linux/cgroup.h"

#include <limits.h>
#include <signal.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

enum { CPU_PERIOD_US = 100 * 1000 };

static const char prefix[] = "paddock-"; /* and the supervisor's process id */

static const struct controller {
    const char *name, *key;
} controllers[] = { { "memory", "memory" }, { "pids", "processes" }, { "cpu", "cpus" } };

static bool is_wanted(const struct limits *l, const struct controller *c)
{
    return (unsigned[]){ l->memory_kib, l->processes, l->millicpus }[c - controllers] != 0;
}

static int get(const char *dir, const char *name, struct buf *out, struct error *err)
{
    char path[PATH_MAX];

    TEXT_JOIN(path, sizeof path, dir, "/", name);
    return file_read(AT_FDCWD, path, out, err);
}

PRINTF(4, 5) static int set(const char *dir, const char *name, struct error *err, const char *fmt, ...)
{
    AUTO_BUF value = BUF_INIT(KIB);
    char path[PATH_MAX];
    va_list ap;

    va_start(ap, fmt);
    buf_vprintf(&value, fmt, ap);
    va_end(ap);
    if (buf_check(&value, err) < 0)
        return err->code;
    TEXT_JOIN(path, sizeof path, dir, "/", name);

    AUTO_FD fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 || write(fd, value.data, value.len) < 0 ? error_sys(err, "cannot write %s", path) : 0;
}

static bool may(int mode, const char *dir, const char *name)
{
    char path[PATH_MAX];

    return TEXT_JOIN(path, sizeof path, dir, "/", name) && access(path, mode) == 0;
}

/* The first wanted controller that the file does not list, or NULL. */
static const struct controller *first_missing(const struct limits *l, const char *dir, const char *name)
{
    AUTO_BUF listed = BUF_INIT(KIB);
    struct error absent;

    if (get(dir, name, &listed, &absent) == 0)
        buf_truncate(&listed, slice_trim(buf_slice(&listed)).len);
    for (const struct controller *c = controllers; c < controllers + COUNT(controllers); c++)
        if (is_wanted(l, c) && !text_among(c->name, buf_text(&listed)))
            return c;
    return NULL;
}

int cgroup_check_machine(const struct limits *l, struct error *err)
{
    const struct controller *missing = first_missing(l, CGROUP_ROOT, "cgroup.controllers");

    if (!missing)
        return 0;
    if (!may(F_OK, CGROUP_ROOT, "cgroup.controllers"))
        return error_set(err, -ENOTSUP,
                         "limits.%s needs cgroup v2, and " CGROUP_ROOT
                         " is not that. Boot with cgroup_no_v1=all "
                         "systemd.unified_cgroup_hierarchy=1",
                         missing->key);
    return error_set(err, -ENOTSUP, "limits.%s needs the %s controller of cgroup v2, and there is none here",
                     missing->key, missing->name);
}

/* The directory of this process's own group. */
static int find_own(struct arena *a, const char **ret, struct error *err)
{
    AUTO_BUF text = BUF_INIT(MIB);
    struct slice line;

    if (file_read(AT_FDCWD, "/proc/self/cgroup", &text, err) < 0)
        return err->code;
    for (struct slice rest = buf_slice(&text); slice_next_field(&rest, '\n', &line);) {
        if (!slice_skip(&line, "0::/") || slice_skip(&line, ".."))
            continue;
        *ret = line.len > 0 ? arena_printf(a, CGROUP_ROOT "/%.*s", SLICE_ARGS(line)) : CGROUP_ROOT;
        return *ret ? 0 : error_nomem(err);
    }
    return error_set(err, -ENOTSUP, "paddock's own cgroup is not under " CGROUP_ROOT);
}

/* A group can hand controllers down only while it has no process of its own, unless it is the root. */
static int vacate(struct arena *a, const char *dir, pid_t helper, struct error *err)
{
    AUTO_BUF members = BUF_INIT(64 * MIB);
    struct slice line;
    uint64_t pid;

    if (!may(F_OK, dir, "cgroup.type"))
        return 0;
    if (get(dir, "cgroup.procs", &members, err) < 0)
        return err->code;
    if (members.len == 0)
        return 0;
    for (struct slice rest = buf_slice(&members); slice_next_field(&rest, '\n', &line);)
        if (!slice_to_u64(line, &pid) || pid == 0 || ((pid_t)pid != getpid() && (pid_t)pid != helper))
            return error_set(err, -EBUSY, "other processes share the cgroup %s", dir);

    const char *leaf = path_join(a, dir, "supervisor");
    if (!leaf)
        return error_nomem(err);
    if (mkdir(leaf, 0755) < 0 && errno != EEXIST)
        return error_sys(err, "cannot make %s", leaf);
    return set(leaf, "cgroup.procs", err, "%d", getpid()) < 0 ? err->code
                                                              : set(leaf, "cgroup.procs", err, "%d", helper);
}

static int prepare_parent(struct arena *a, const char *dir, const struct limits *l, pid_t helper,
                          struct error *err)
{
    const struct controller *missing = first_missing(l, dir, "cgroup.controllers");

    if (missing)
        return error_set(err, -ENOTSUP, "the %s controller is not delegated to %s", missing->name, dir);
    if (vacate(a, dir, helper, err) < 0)
        return err->code;
    for (size_t n = 0; n < COUNT(controllers) && (missing = first_missing(l, dir, "cgroup.subtree_control"));
         n++)
        if (set(dir, "cgroup.subtree_control", err, "+%s", missing->name) < 0)
            return err->code;
    return 0;
}

/* On failure, the error is that of the nearest group that could be written. */
static int find_parent(struct arena *a, const struct limits *l, pid_t helper, const char **ret,
                       struct error *err)
{
    struct error further, *blame = err;
    const char *own = NULL;

    if (find_own(a, &own, err) < 0)
        return err->code;
    for (*ret = own; *ret && path_within(*ret, CGROUP_ROOT); *ret = path_parent(a, *ret)) {
        if (!may(W_OK, *ret, "cgroup.procs") || !may(W_OK, *ret, "."))
            continue;
        if (prepare_parent(a, *ret, l, helper, blame) == 0)
            return 0;
        blame = &further;
    }
    return blame != err ? err->code
                        : error_set(err, -EACCES, "you may not write %s, or a cgroup above it", own);
}

/* The kernel refuses to remove one that is in use. */
static void remove_abandoned(const char *parent)
{
    AUTO_DIR listing = dir_open(AT_FDCWD, parent);
    uint64_t pid;

    for (struct dirent *e; listing && (e = dir_next(listing));) {
        struct slice name = slice_of(e->d_name);
        if (slice_skip(&name, prefix) && slice_to_u64(name, &pid) && pid <= INT_MAX &&
            ((pid_t)pid == getpid() || (kill((pid_t)pid, 0) < 0 && errno == ESRCH)))
            (void)unlinkat(dirfd(listing), e->d_name, AT_REMOVEDIR);
    }
}

static int set_limits(const char *dir, const struct limits *l, struct error *err)
{
    /* With swap, a workload over its limit would crawl on instead, and take the disk along. */
    if (l->memory_kib && (set(dir, "memory.max", err, "%uK", l->memory_kib) < 0 ||
                          (may(F_OK, dir, "memory.swap.max") && set(dir, "memory.swap.max", err, "0") < 0)))
        return err->code;
    if (l->processes && set(dir, "pids.max", err, "%u", l->processes) < 0)
        return err->code;
    return l->millicpus ? set(dir, "cpu.max", err, "%llu %d", 1ULL * l->millicpus * CPU_PERIOD_US / 1000,
                              CPU_PERIOD_US)
                        : 0;
}

int cgroup_make(struct arena *a, const struct limits *l, pid_t helper, struct cgroup *ret, int *ret_procs,
                struct error *err)
{
    const char *parent = NULL;

    if (find_parent(a, l, helper, &parent, err) < 0)
        return err->code;
    remove_abandoned(parent);

    const char *path = arena_printf(a, "%s/%s%d", parent, prefix, getpid());
    const char *procs = path_join(a, path, "cgroup.procs");
    if (!procs)
        return error_nomem(err);
    if (mkdir(path, 0755) < 0)
        return error_sys(err, "cannot make %s", path);
    ret->path = path;
    if (set_limits(path, l, err) < 0)
        return err->code;
    *ret_procs = open(procs, O_WRONLY | O_CLOEXEC);
    return *ret_procs < 0 ? error_sys(err, "cannot open %s", procs) : 0;
}

static uint64_t count_of(const struct cgroup *c, const char *file, const char *label)
{
    AUTO_BUF text = BUF_INIT(MIB);
    struct error absent;
    struct slice line;
    uint64_t count;

    if (!c->path || get(c->path, file, &text, &absent) < 0)
        return 0;
    for (struct slice rest = buf_slice(&text); slice_next_field(&rest, '\n', &line);)
        if (slice_skip(&line, label) && slice_to_u64(line, &count))
            return count;
    return 0;
}

uint64_t cgroup_oom_kills(const struct cgroup *c)
{
    return count_of(c, "memory.events", "oom_kill ");
}

uint64_t cgroup_refused_forks(const struct cgroup *c)
{
    return count_of(c, "pids.events", "max ");
}

void cgroup_remove(struct cgroup *c)
{
    if (c->path)
        (void)rmdir(MOVE(c->path));
}
