#include "run/delegation.h"

#include <poll.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "run/host_program.h"
#include "run/record.h"

enum { MOVE_WAIT_MS = 10 * 1000 };

static int add_words(struct arena *a, struct strings *argv, const char *words, struct error *err)
{
    struct slice word;

    if (!words)
        return error_nomem(err);
    for (struct slice rest = slice_of(words); slice_next_field(&rest, ' ', &word);)
        if (strings_add(a, argv, arena_copy(a, word), err) < 0)
            return err->code;
    return 0;
}

/* What `systemd-run --scope -p Delegate=yes` asks for, but for processes that are running already. */
static int start_scope(const struct setting *s, const char *unit, pid_t helper, struct error *err)
{
    AUTO_BUF output = BUF_INIT(MIB);
    struct host_call call = { .output = &output };
    const char *words =
        arena_printf(s->arena,
                     "busctl %s call org.freedesktop.systemd1 /org/freedesktop/systemd1 "
                     "org.freedesktop.systemd1.Manager StartTransientUnit ssa(sv)a(sa(sv)) %s fail "
                     "3 Delegate b true CollectMode s inactive-or-failed PIDs au 2 %d %d 0",
                     geteuid() == 0 ? "--system" : "--user", unit, getpid(), helper ? helper : getpid());

    if (add_words(s->arena, &call.argv, words, err) < 0 ||
        host_program_run(&(struct host){ s }, &call, err) < 0)
        return err->code;
    return call.status == 0 ? 0 : error_set(err, -EIO, "busctl ended with status %d", call.status);
}

static bool is_in_scope(pid_t pid, const char *unit)
{
    AUTO_BUF text = BUF_INIT(MIB);
    struct error gone;
    char path[48];

    text_format(path, sizeof path, "/proc/%d/cgroup", pid);
    return file_read(AT_FDCWD, path, &text, &gone) == 0 && strstr(buf_text(&text), unit);
}

static int enter_scope(const struct setting *s, pid_t helper, struct error *err)
{
    char id[RUN_ID_CHARS + 1], unit[64];

    if (record_new_id(id, err) < 0)
        return err->code;
    text_format(unit, sizeof unit, "paddock-%s.scope", id);
    if (start_scope(s, unit, helper, err) < 0)
        return err->code;

    /* The answer only means that a job is queued. */
    for (int64_t deadline = clock_ms() + MOVE_WAIT_MS; clock_ms() < deadline; (void)poll(NULL, 0, 1))
        if (is_in_scope(getpid(), unit) && (!helper || is_in_scope(helper, unit)))
            return 0;
    return error_set(err, -ETIMEDOUT, "it did not start %s", unit);
}

int delegation_obtain(const struct setting *s, const struct limits *l, pid_t helper, struct cgroup *ret,
                      int *ret_procs, struct error *err)
{
    bool systemd = file_is_directory(AT_FDCWD, "/run/systemd/system");
    struct error refusal;

    if (cgroup_check_machine(l, err) < 0)
        return err->code;

    /* A service may have been delegated a group, and yet have no bus to ask on. */
    bool refused = systemd && enter_scope(s, helper, &refusal) < 0;
    if (cgroup_make(s->arena, l, helper, ret, ret_procs, err) == 0)
        return 0;
    if (refused)
        return error_advise(err,
                            "systemd gave no group either (%s). Start paddock from a login session, where "
                            "`systemctl --user status` works",
                            refusal.text);
    if (systemd)
        return error_advise(err,
                            "As root, set `Delegate=cpu memory pids` with: systemctl edit user@.service");
    return error_advise(err,
                        "As root, make a cgroup that belongs to you, and start paddock in a child of it");
}
