#include "run/guards/watch.h"

#include <limits.h>
#include <stdalign.h>
#include <sys/inotify.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/search/walk.h"

enum { SHORT_RUN_MS = 50, BLIND_INTERVAL_MS = 500, BATCHES_MAX = 256 };
enum { EDITS = IN_CLOSE_WRITE | IN_ATTRIB | IN_DELETE | IN_MOVED_FROM };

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

void watch_renew(struct watch *w)
{
    w->watching = false;
    w->next_ms = clock_ms();
}

static int add_watch(struct watch *w, const char *dir, uint32_t events)
{
    int wd = inotify_add_watch(w->inotify, dir, events | IN_CREATE | IN_MOVED_TO | IN_ONLYDIR | IN_MASK_ADD);

    w->blind |= wd < 0 && errno != ENOENT && errno != ENOTDIR;
    return wd;
}

static int parent_watch(struct watch *w, const char *path, uint32_t events)
{
    char dir[PATH_MAX];

    text_format(dir, sizeof dir, "%.*s", (int)(path_name(path) - path), path);
    return add_watch(w, dir, events);
}

static uint8_t *bit_for(struct watch *w, int wd, uint8_t *ret_bit)
{
    *ret_bit = (uint8_t)(1U << (unsigned)wd % 8);
    return &w->within_copy[(unsigned)wd / 8 % sizeof w->within_copy];
}

struct copied_directory {
    struct watch *watch;
    size_t entries;
};

static int watch_within(void *context, struct visit *v, struct error *err)
{
    struct copied_directory *d = context;
    int wd = v->type == DT_DIR ? add_watch(d->watch, v->path, EDITS) : -1;
    uint8_t bit, *byte = bit_for(d->watch, wd, &bit);

    if (wd >= 0)
        *byte |= bit;
    v->descend = 1;
    return ++d->entries > COPY_ENTRIES_MAX ? error_set(err, -E2BIG, "it has outgrown its copy") : 0;
}

static int pass_over(void *context, const char *path, struct error *err)
{
    (void)context, (void)path, (void)err;
    return 0;
}

static bool have_one_parent(const char *a, const char *b)
{
    size_t len = (size_t)(path_name(a) - a);

    return len == (size_t)(path_name(b) - b) && memcmp(a, b, len) == 0;
}

static void watch_directories(struct watch *w)
{
    const struct cover *all = w->plan->covers.items;
    struct error err;

    if (w->inotify < 0)
        w->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    w->watching = true;
    w->blind = false;
    for (size_t i = 0; i < w->plan->covers.len; i++) {
        if (all[i].copy || i == 0 || !have_one_parent(all[i].path, all[i - 1].path))
            (void)parent_watch(w, all[i].path, all[i].copy ? EDITS : 0);
        if (all[i].copy && walk(&(struct walker){ watch_within, pass_over, &(struct copied_directory){ w } },
                                all[i].path, 0, &err) < 0)
            w->blind |= err.code == -ENOMEM;
    }
}

/* A pin, or a hidden file, is of interest only when it is replaced. */
static bool concerns_a_cover(const struct plan *p, const struct inotify_event *e)
{
    for (size_t i = 0; e->len > 0 && i < p->covers.len; i++)
        if ((p->covers.items[i].copy || (e->mask & (IN_CREATE | IN_MOVED_TO))) &&
            text_is(path_name(p->covers.items[i].path), e->name))
            return true;

    /* A change to git's configuration is not taken in until its lock is gone. */
    return e->len > 0 && (e->mask & IN_DELETE) && text_is(e->name, "config.lock");
}

static void note_replacement(struct watch *w, const struct inotify_event *e)
{
    struct replaced *r = w->replaced;

    while (r < w->replaced + w->n_replaced && !(r->dir == e->wd && text_is(r->name, e->name)))
        r++;
    if (r < w->replaced + w->n_replaced) {
        r->written |= (e->mask & IN_CLOSE_WRITE) != 0;
    } else if ((e->mask & IN_MOVED_TO) && w->n_replaced < COUNT(w->replaced)) {
        w->n_replaced++;
        *r = (struct replaced){ e->wd };
        text_format(r->name, sizeof r->name, "%s", e->name);
    }
}

/* One batch at a time, so that a busy workload cannot keep the supervisor here. False if there was none. */
static bool read_events(struct watch *w, bool *fired)
{
    alignas(struct inotify_event) char bytes[4096];
    ssize_t n = w->inotify < 0 ? 0 : read(w->inotify, bytes, sizeof bytes);
    bool new_directory = false;

    for (ssize_t at = 0; at < n;) {
        const struct inotify_event *e = (const void *)(bytes + at);
        uint8_t bit, *byte = bit_for(w, e->wd, &bit);
        bool covered = concerns_a_cover(w->plan, e), matters = covered || (*byte & bit);

        if (covered)
            note_replacement(w, e);
        *fired |= matters || (e->mask & IN_Q_OVERFLOW);
        new_directory |= (matters && (e->mask & IN_ISDIR)) || (e->mask & IN_Q_OVERFLOW);
        at += (ssize_t)(sizeof *e + e->len);
    }
    if (new_directory)
        watch_directories(w);
    return n > 0;
}

void watch_drain(struct watch *w)
{
    bool fired = false;

    for (int i = 0; i < BATCHES_MAX && read_events(w, &fired); i++)
        continue;
}

bool watch_saw_write(struct watch *w, const char *path)
{
    for (const struct replaced *r = w->replaced; r < w->replaced + w->n_replaced; r++)
        if (r->written && text_is(r->name, path_name(path)) && r->dir == parent_watch(w, path, 0))
            return true;
    return false;
}

void watch_forget(struct watch *w)
{
    w->n_replaced = 0;
}

bool watch_fired(struct watch *w, const struct pollfd fds[WATCH_POLLS])
{
    bool fired = fds[0].revents != 0;

    if (fds[1].revents)
        (void)read_events(w, &fired);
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
