#include "run/rules.h"

#include <sys/epoll.h>
#include <sys/inotify.h>

#include "base/file.h"
#include "base/path.h"
#include "policy/history/history.h"
#include "run/say.h"
#include "run/state.h"

/* Every file has a watch of its own, which sees it opened under any name. Whatever could take a file out of
 * sight, or bring in one that has no watch, counts as a read. So any event does, and none need be examined.
 */
enum {
    GOES = IN_MOVE_SELF | IN_DELETE_SELF | IN_DONT_FOLLOW | IN_MASK_ADD,
    OF_FILE = GOES | IN_OPEN | IN_ACCESS | IN_ATTRIB, /* it may have been opened before the run */
    OF_DIRECTORY = GOES | IN_CREATE | IN_DELETE | IN_MOVE,
    DEPTH_MAX = 256,
};

static int open_memory(const struct setting *s, const char **ret_path, int *ret, struct error *err)
{
    const char *dir = places_repository_state(s->arena, &s->places, s->workspace.identity);

    if (!(*ret_path = path_join(s->arena, dir, "history")))
        return error_nomem(err);
    if (file_make_directories(dir, err) < 0)
        return err->code;
    *ret = open(*ret_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return *ret < 0 ? error_sys(err, "cannot open the rules' memory, %s", *ret_path) : 0;
}

int rules_open(struct setting *s, bool always, struct error *err)
{
    const char *path;
    int fd = -1;

    if (s->net.rules.len == 0 && !always)
        return 0;
    if (open_memory(s, &path, &fd, err) < 0)
        return err->code;
    return history_open(s->arena, fd, &s->net.rules, true, &s->net.history, err) < 0
               ? error_wrap(err, "the rules' memory, %s", path)
               : 0;
}

/* Whoever can change a file's mode can open it, so one that cannot be watched is a failure. */
static int watch(int alarm, int dir, const char *name, uint32_t events, struct error *err)
{
    char path[32 + NAME_MAX];

    text_format(path, sizeof path, "/proc/self/fd/%d/%s", dir, name);
    if (inotify_add_watch(alarm, path, events) >= 0 || errno == ENOENT)
        return 0;
    if (errno == ENOSPC)
        return error_set(err, -ENOSPC,
                         "it holds more files than can be watched. Raise fs.inotify.max_user_watches");
    return error_sys(err, "%s", name);
}

/* One run could close a directory to this one's watches, and this one's workload open it again. */
static int check_not_closed(int dir, const char *name, struct error *err)
{
    const mode_t needed = S_IRUSR | S_IXUSR;
    struct statx st;

    if (statx(dir, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &st) < 0 || !S_ISDIR(st.stx_mode) ||
        st.stx_uid != geteuid() || (st.stx_mode & needed) == needed || file_is_hidden(dir, name, &st))
        return 0;
    return error_set(err, -EACCES, "the directory %s is closed to you. Open it with chmod u+rx", name);
}

static int watch_tree(int alarm, int dir, const char *name, unsigned depth, struct error *err)
{
    struct statx st;

    if (statx(dir, name, AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_MODE, &st) < 0)
        return errno == ENOENT ? 0 : error_sys(err, "%s", name);
    if (file_is_hidden(dir, name, &st))
        return 0;
    if (!S_ISDIR(st.stx_mode))
        return watch(alarm, dir, name, OF_FILE, err);
    if (depth == DEPTH_MAX)
        return error_set(err, -ENAMETOOLONG, "%s is nested too deeply", name);
    if (check_not_closed(dir, name, err) < 0 || watch(alarm, dir, name, OF_DIRECTORY, err) < 0)
        return err->code;

    AUTO_DIR listing = dir_open(dir, name);
    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (watch_tree(alarm, dirfd(listing), e->d_name, depth + 1, err) < 0)
            return err->code;
    return errno ? error_sys(err, "%s", name) : 0;
}

/* `path` is canonical but for its last component. A parent that moved would take it out of the next run's
 * sight. Returns 0 also if it is not there, with *ret_dir -1. */
static int watch_way(int alarm, int root, const char *path, int *ret_dir, struct error *err)
{
    AUTO_FD dir = fcntl(root, F_DUPFD_CLOEXEC, 0);
    struct slice rest = slice_of(path + 1), part;
    char name[NAME_MAX + 1];

    while (dir >= 0 && slice_cut(&rest, '/', &part) && slice_to_text(part, name, sizeof name)) {
        if (check_not_closed(dir, name, err) < 0 ||
            (watch(alarm, dir, name, GOES, err) < 0 && err->code != -EACCES))
            return err->code;
        int inner = file_open_direct(dir, name, O_PATH | O_DIRECTORY);
        fd_close(&dir);
        dir = inner;
    }
    if (dir < 0 && errno != ENOENT && errno != ENOTDIR && errno != EACCES)
        return error_sys(err, "%s", path);
    *ret_dir = fd_move(&dir);
    return 0;
}

/* As the sandbox sees it, which in a review is not the host's file. */
static int watch_path(struct run *r, const struct history_rule *rule, int alarm, int root,
                      const char *written, bool *is_needed, struct error *err)
{
    const struct setting *s = r->setting;
    AUTO_FD dir = -1;
    struct resolved to;

    if (path_resolve(s->arena, path_expand(s->arena, written, s->workspace.root, s->places.home), &to, err) <
        0)
        return err->code;
    for (size_t i = 0; i < to.links.len; i++) {
        if (watch_way(alarm, root, to.links.items[i].path, &dir, err) < 0 ||
            (dir >= 0 && watch(alarm, dir, path_name(to.links.items[i].path), GOES, err) < 0))
            return err->code;
        fd_close(&dir);
    }
    if (watch_way(alarm, root, to.path, &dir, err) < 0)
        return err->code;
    bool is_there = dir >= 0 && file_exists(dir, path_name(to.path));
    *is_needed |= is_there || to.links.len > 0;
    if (is_there)
        return watch_tree(alarm, dir, path_name(to.path), 0, err);
    if (!r->options->quiet && !r->options->served)
        say("the rule %s watches %s, which is not in the sandbox", rule->name, written);
    return 0;
}

static int set_alarm(struct run *r, size_t n, struct error *err)
{
    struct history *h = r->setting->net.history;
    const struct history_rule *rule = &h->rules.items[n];
    struct epoll_event once = { EPOLLIN | EPOLLONESHOT, { .u64 = n } };
    bool is_needed = !r->options->served; /* clients kill servers, and a killed watch counts as a read */
    char path[32];

    text_format(path, sizeof path, "/proc/%d/root", r->init.pid);
    AUTO_FD root = open(path, O_PATH | O_CLOEXEC);
    AUTO_FD alarm = root < 0 ? -1 : inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (alarm >= 0 && r->alarms < 0)
        r->alarms = epoll_create1(EPOLL_CLOEXEC);
    if (alarm < 0 || epoll_ctl(r->alarms, EPOLL_CTL_ADD, alarm, &once) < 0)
        return error_sys(err, "the rule %s cannot watch files", rule->name);
    for (size_t i = 0; i < rule->cause.paths.len; i++)
        if (watch_path(r, rule, alarm, root, rule->cause.paths.items[i], &is_needed, err) < 0)
            return error_wrap(err, "the rule %s cannot watch %s", rule->name, rule->cause.paths.items[i]);
    return is_needed ? history_begin_watch(h, n, fd_move(&alarm), err) : 0;
}

/* The gateway gets a description of its own, or the two would share one lock. */
static int share_with_gateway(struct run *r, struct error *err)
{
    const struct history *h = r->setting->net.history;
    const char *path;
    AUTO_FD fd = -1;

    if (open_memory(r->setting, &path, &fd, err) < 0 ||
        channel_send(&r->gateway.channel, (struct msg){ MSG_HISTORY, .fd = fd }, err) < 0)
        return err->code;
    for (uint32_t n = 0; n < h->rules.len; n++)
        if (h->alarms[n] >= 0 &&
            channel_send(&r->gateway.channel, (struct msg){ MSG_HISTORY, n + 1, .fd = h->alarms[n] }, err) <
                0)
            return err->code;
    return 0;
}

int run_rules_start(struct run *r, struct error *err)
{
    const struct history_rules *rules = &r->setting->net.rules;

    /* The sentry's child inherits the mapping and outlives us, and our watches must not seem to. */
    if (rules_open(r->setting, false, err) < 0 ||
        (rules->len > 0 && history_reopen(r->setting->net.history, err) < 0))
        return err->code;
    for (size_t n = 0; n < rules->len; n++)
        if (rules->items[n].cause.kind == HAPPENING_READ && set_alarm(r, n, err) < 0)
            return err->code;
    return rules->len > 0 && r->gateway.channel.fd >= 0 ? share_with_gateway(r, err) : 0;
}

void run_rules_listen(struct run *r)
{
    struct history *h = r->setting->net.history;
    struct epoll_event raised;
    struct error unlogged;
    char text[200];

    while (epoll_wait(r->alarms, &raised, 1, 0) == 1) {
        history_note_alarm(h, raised.data.u64);
        text_format(text, sizeof text, "what the rule %s watches was opened, moved or changed",
                    h->rules.items[raised.data.u64].name);
        if (record_event(&r->record, "read", text, &unlogged) < 0)
            continue; /* it is remembered, and each denial will tell */
    }
}

void run_rules_finish(struct run *r)
{
    struct history *h = r->setting->net.history;

    if (r->alarms >= 0) {
        /* The end of the sandbox's mounts would raise the alarms, so everyone must have stopped asking. */
        run_gateway_finish(r);
        run_rules_listen(r);
        for (size_t n = 0; n < h->rules.len; n++)
            history_end_watch(h, n);
        fd_close(&r->alarms);
    }
    history_close(h);
    r->setting->net.history = NULL;
}
