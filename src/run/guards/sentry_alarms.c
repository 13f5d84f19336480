/* Tells the user what was swept away, since it may have been their own, and alarms a workload that persists.
 */
#include "run/guards/sentry.h"

#include <search.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/path.h"
#include "run/say.h"

/* A rebase may write one file once for each commit, and a checkout any number of files once. */
enum { BURST_MAX = 100, BURST_MS = 10000, TIMES_MAX = 1000 };
enum { PAUSE_MS = 500, PAUSE_MAX_MS = 8000, FAILURES_TOLD = 5 };

struct tally {
    const char *path;
    unsigned times, in_burst;
    int64_t burst_began_ms;
    char storage[];
};

static int compare_tallies(const void *left, const void *right)
{
    return strcmp(((const struct tally *)left)->path, ((const struct tally *)right)->path);
}

static struct tally *tally_of(struct alarms *n, const char *path)
{
    struct tally *const *node = tfind(&(struct tally){ path }, &n->tallies, compare_tallies);
    struct tally *t = node ? *node : calloc(1, sizeof *t + strlen(path) + 1);

    if (node || !t)
        return t;
    t->path = memcpy(t->storage, path, strlen(path) + 1);
    if (!tsearch(t, &n->tallies, compare_tallies))
        free(MOVE(t));
    return t;
}

static void log_event(const struct alarms *n, const char *kind, const char *message)
{
    struct error err;

    if (record_event(n->record, kind, message, &err) < 0)
        return; /* the user is told all the same */
}

static void count(struct alarms *n, const char *path)
{
    struct tally *t = tally_of(n, path);
    int64_t now = clock_ms();

    if (!t)
        return;
    if (t->in_burst == 0 || now - t->burst_began_ms > BURST_MS) {
        t->burst_began_ms = now;
        t->in_burst = 0;
    }
    t->times++;
    if ((++t->in_burst >= BURST_MAX || t->times >= TIMES_MAX) && !n->verdict.code &&
        error_set(
            &n->verdict, -EPERM,
            "the command was killed, because %s was made again each time that it was held, %u times. If that "
            "is part of its work, run it with --review",
            path, t->times) < 0)
        log_event(n, "stopped", n->verdict.text);
}

void alarms_held(struct alarms *n, const char *path, const char *reason)
{
    char text[2048];

    text_format(text, sizeof text, "%s appeared, and was moved to the held changes (%s)", path, reason);
    log_event(n, "held", text);
    count(n, path);
    if (n->untold++ == 0)
        escape_shell(&n->first,
                     path_within(path, n->cwd) && strlen(path) > strlen(n->cwd) && !text_is(n->cwd, "/")
                         ? path + strlen(n->cwd) + 1
                         : path);
}

void alarms_trouble(struct alarms *n, const char *text)
{
    if (n->failures++ >= FAILURES_TOLD)
        return;
    log_event(n, "sentry", text);
    say("%s", text);
}

static void tell(struct alarms *n)
{
    const char *first = buf_text(&n->first);

    if (n->untold == 1)
        say("held the new %s, which is guarded. If you made it: paddock apply --guarded %s -- %s", first,
            n->run_id, first);
    else if (n->untold > 1)
        say("held the new %s and %zu more guarded files. If you made one: paddock apply --guarded %s -- PATH",
            first, n->untold - 1, n->run_id);
    n->untold = 0;
    buf_free(&n->first);
}

int64_t alarms_tell(struct alarms *n)
{
    int64_t now = clock_ms();

    if (n->untold == 0)
        return 0;
    if (now < n->quiet_until_ms)
        return n->quiet_until_ms;

    /* Each line may land in the middle of a full-screen program's display. */
    bool is_flood = n->pause_ms > 0 && now < n->quiet_until_ms + n->pause_ms;
    n->pause_ms = !is_flood ? PAUSE_MS : n->pause_ms < PAUSE_MAX_MS ? 2 * n->pause_ms : PAUSE_MAX_MS;
    n->quiet_until_ms = now + n->pause_ms;
    tell(n);
    return 0;
}

void alarms_close(struct alarms *n)
{
    tell(n);
    tdestroy(MOVE(n->tallies), free);
}
