#include "run/watch.h"

#include <limits.h>
#include <stdalign.h>
#include <sys/inotify.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"

enum { SHORT_RUN_MS = 50, BLIND_INTERVAL_MS = 500 };

void watch_start(struct watch *w)
{
    w->next_ms = clock_ms() + SHORT_RUN_MS;
}

int watch_watch(const struct watch *w, struct pollfd fds[WATCH_POLLS])
{
    long wait = w->next_ms - clock_ms();

    fds[0] = (struct pollfd){ w->mount_table, POLLPRI };
    fds[1] = (struct pollfd){ w->inotify, POLLIN };
    return w->watching && !w->blind ? -1 : wait > 0 ? (int)wait : 0;
}

static void watch_directories(struct watch *w)
{
    char dir[PATH_MAX], previous[PATH_MAX] = "";

    if (w->inotify < 0)
        w->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    w->watching = true;
    w->blind = false;
    for (size_t i = 0; i < w->plan->covers.len; i++) {
        const char *path = w->plan->covers.items[i].path;
        text_format(dir, sizeof dir, "%.*s", (int)(path_name(path) - path), path);
        if (!text_is(dir, previous) &&
            inotify_add_watch(w->inotify, dir, IN_CREATE | IN_MOVED_TO | IN_ONLYDIR) < 0)
            w->blind |= errno != ENOENT && errno != ENOTDIR;
        text_format(previous, sizeof previous, "%s", dir);
    }
}

static bool is_covered_name(const struct plan *p, const char *name)
{
    for (size_t i = 0; i < p->covers.len; i++)
        if (text_is(path_name(p->covers.items[i].path), name))
            return true;
    return false;
}

/* One batch at a time, so that a busy workload cannot keep the supervisor here. */
static bool read_events(struct watch *w)
{
    alignas(struct inotify_event) char bytes[4096];
    ssize_t n = read(w->inotify, bytes, sizeof bytes);
    bool fired = false, new_directory = false;

    for (ssize_t at = 0; at < n;) {
        const struct inotify_event *e = (const void *)(bytes + at);
        bool covered = e->len > 0 && is_covered_name(w->plan, e->name);
        fired |= covered || (e->mask & IN_Q_OVERFLOW);
        new_directory |= (covered && (e->mask & IN_ISDIR)) || (e->mask & IN_Q_OVERFLOW);
        at += (ssize_t)(sizeof *e + e->len);
    }
    if (new_directory)
        watch_directories(w);
    return fired;
}

bool watch_fired(struct watch *w, const struct pollfd fds[WATCH_POLLS])
{
    bool fired = fds[0].revents != 0;

    if (fds[1].revents)
        fired |= read_events(w);
    if ((w->watching && !w->blind) || clock_ms() < w->next_ms)
        return fired;
    watch_directories(w);
    w->next_ms = clock_ms() + BLIND_INTERVAL_MS;
    return true;
}

void watch_close(struct watch *w)
{
    fd_close(&w->mount_table);
    fd_close(&w->inotify);
}
