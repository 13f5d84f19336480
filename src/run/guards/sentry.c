#include "run/guards/sentry.h"

#include <limits.h>
#include <search.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/inotify.h>

#include "base/clock.h"
#include "base/file.h"
#include "run/guards/aftermath.h"

enum { SHORT_RUN_MS = 10, BLIND_INTERVAL_MS = 200, AGAIN_INTERVAL_MS = 500 };

/* A watched directory. One that is renamed is found again under its new name, with the same descriptor. */
struct post {
    int wd;
    unsigned purpose;
    const char *reason;
    char dir[];
};

static int compare_posts(const void *left, const void *right)
{
    const struct post *a = left, *b = right;

    return (a->wd > b->wd) - (a->wd < b->wd);
}

static struct post *find_post(const struct sentry *s, int wd)
{
    struct post *const *node = tfind(&(struct post){ wd }, &s->posts, compare_posts);

    return node ? *node : NULL;
}

static void drop_post(struct sentry *s, struct post *p)
{
    if (p)
        (void)tdelete(p, &s->posts, compare_posts);
    free(p);
}

static void go_blind(struct sentry *s, int why)
{
    char text[512];

    if (s->blind)
        return;
    s->blind = true;
    s->sweep_ms = clock_ms() + BLIND_INTERVAL_MS;
    text_format(
        text, sizeof text,
        "cannot watch every directory (%s), so new guarded files are found by sweeps, up to five times a "
        "second. To mend that, raise the sysctl fs.inotify.max_user_%s",
        why == ENOSPC ? "the watches are used up" : strerror(why), s->inotify < 0 ? "instances" : "watches");
    alarms_trouble(&s->alarms, text);
}

static void watch(void *context, const char *dir, unsigned purpose, const char *reason)
{
    struct sentry *s = context;
    uint32_t mask = IN_CREATE | IN_MOVED_TO | IN_ONLYDIR | IN_DONT_FOLLOW | IN_MASK_ADD | IN_EXCL_UNLINK;
    int wd = s->inotify < 0 || !dir
                 ? -1
                 : inotify_add_watch(s->inotify, dir, mask | (purpose & FOR_WRITES ? IN_MODIFY : 0));

    if (wd < 0) {
        /* A locked directory is entered again once it has been opened up. */
        if (s->inotify >= 0 && (errno == ENOSPC || errno == ENOMEM))
            go_blind(s, errno);
        return;
    }

    struct post *p = find_post(s, wd);
    if (p && text_is(p->dir, dir)) {
        p->purpose |= purpose;
        p->reason = reason ? reason : p->reason;
        return;
    }
    drop_post(s, p);
    if ((p = malloc(sizeof *p + strlen(dir) + 1))) {
        *p = (struct post){ wd, purpose, reason };
        memcpy(p->dir, dir, strlen(dir) + 1);
    }
    if (!p || !tsearch(p, &s->posts, compare_posts)) {
        free(p);
        go_blind(s, ENOMEM);
    }
}

static void held(void *context, const char *path, const char *reason)
{
    alarms_held(&((struct sentry *)context)->alarms, path, reason);
}

static void failed(void *context, const struct error *why)
{
    struct alarms *n = &((struct sentry *)context)->alarms;

    /* Nothing may stay in the host's sight, say because the disk has been filled, while the workload goes on.
     */
    if (!n->verdict.code && why->code != -ENAMETOOLONG &&
        error_set(&n->verdict, why->code,
                  "the command was killed, because a guarded file may be in the host's sight") < 0)
        n->failures = 0;
    alarms_trouble(n, why->text);
}

static bool cover(void *context, const char *path, const char *reason)
{
    const struct sentry *s = context;

    return s->cover && s->cover(s->context, path, reason);
}

int sentry_open(struct sentry *s, struct arena *a, const struct sentry_orders *o, struct error *err)
{
    struct sweep_hooks hooks = { held, failed, s, watch, cover };

    *s = (struct sentry){ NULL,    a,  o->places, { o->record, o->run_id, o->cwd, .first = BUF_INIT(MIB) },
                          o->init, -1, -1 };
    if (o->outset->trees.len == 0 && !o->has_copies)
        return 0;
    if (outset_store(a, o->places->state, o->run_id, o->outset, err) < 0)
        return err->code;
    return sweep_new(a, o->places, o->record->dir, o->outset, hooks, &s->sweep, err);
}

static int64_t earlier(int64_t a, int64_t b)
{
    return !a || (b && b < a) ? b : a;
}

int sentry_watch(struct sentry *s, struct pollfd *fd)
{
    *fd = (struct pollfd){ s->sweep ? s->inotify : -1, POLLIN };
    if (!s->sweep)
        return -1;
    if (!s->watching && !s->sweep_ms)
        s->sweep_ms = clock_ms() + SHORT_RUN_MS;

    int64_t due = earlier(earlier(s->sweep_ms, s->again_ms), alarms_tell(&s->alarms)), now = clock_ms();
    return !due ? -1 : due > now ? (int)(due - now) : 0;
}

void sentry_hurry(struct sentry *s)
{
    s->sweep_ms = clock_ms();
}

static void sweep_whole(struct sentry *s)
{
    bool is_first = !s->watching;
    int64_t began = clock_ms();

    s->watching = true;
    if (is_first && (s->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
        go_blind(s, errno);
    sweep_all(s->sweep);

    /* A large tree must leave time for the rest of the supervisor's work. */
    int64_t now = clock_ms(), rest = 4 * (now - began);
    s->sweep_ms = s->blind ? now + (rest > BLIND_INTERVAL_MS ? rest : BLIND_INTERVAL_MS) : 0;
    if (is_first)
        s->lifeline = aftermath_post_child(s->arena, s->places, s->alarms.run_id, s->init, s->inotify);
}

static void take_event(struct sentry *s, const struct inotify_event *e)
{
    struct post *p = find_post(s, e->wd);
    char dir[PATH_MAX];

    if (e->mask & IN_IGNORED) {
        drop_post(s, p);
        return;
    }

    /* The name is copied, since the sweep may replace the post. */
    bool is_lost = e->mask & IN_Q_OVERFLOW;
    if (p && e->len > 0 && TEXT_JOIN(dir, sizeof dir, p->dir))
        is_lost = !sweep_entry(s->sweep, dir, p->purpose, p->reason, e->name, e->mask & IN_ISDIR);
    if (is_lost)
        s->sweep_ms = clock_ms();
}

/* One batch at a time, so that a busy workload cannot keep the supervisor here. */
static void read_events(struct sentry *s)
{
    alignas(struct inotify_event) char bytes[16 * KIB];
    ssize_t n = read(s->inotify, bytes, sizeof bytes);

    for (ssize_t at = 0; at < n && !s->alarms.verdict.code;) {
        const struct inotify_event *e = (const void *)(bytes + at);
        take_event(s, e);
        at += (ssize_t)(sizeof *e + e->len);
    }
}

int sentry_serve(struct sentry *s, const struct pollfd *fd, struct error *err)
{
    if (!s->sweep)
        return 0;

    bool is_busy = fd->revents != 0;
    if (is_busy)
        read_events(s);
    if (s->sweep_ms && clock_ms() >= s->sweep_ms) {
        sweep_whole(s);
        is_busy = true;
    }
    if (s->again_ms && clock_ms() >= s->again_ms) {
        is_busy = sweep_again(s->sweep);
        s->again_ms = 0;
    }
    if (is_busy && !s->again_ms)
        s->again_ms = clock_ms() + AGAIN_INTERVAL_MS;
    if (!s->alarms.verdict.code)
        return 0;
    *err = s->alarms.verdict;
    return err->code;
}

void sentry_close(struct sentry *s, bool copies_are_settled)
{
    struct outsets others;
    struct error err;

    if (!s->sweep)
        return;
    if (outset_others(s->arena, s->places->state, s->alarms.run_id, &others, &err) < 0)
        others.len = 0;

    const char *entry = outset_place(s->arena, s->places->state, s->alarms.run_id);
    bool is_swept = sweep_last(s->sweep, &others) && entry;
    if (is_swept && copies_are_settled)
        (void)unlink(entry);
    else if (is_swept)
        aftermath_leave_copies(entry);
    alarms_close(&s->alarms);
    sweep_free(MOVE(s->sweep));
    tdestroy(MOVE(s->posts), free);

    /* In this order, so that the child is the last to hold the watches. */
    fd_close(&s->inotify);
    fd_close(&s->lifeline);
}
