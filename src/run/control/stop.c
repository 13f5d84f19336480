/* Ending a run before its command does: TERM, and after a grace, KILL. Init then kills the rest. */
#include "run/state.h"

#include <limits.h>

#include "base/clock.h"
#include "proto/job.h"

enum { GUEST_SYNC_MS = 10000 };

int run_stop(struct run *r, const char *why, uint32_t grace_s, struct error *err)
{
    int64_t kill_at = clock_ms() + (int64_t)grace_s * 1000;
    bool under_way = r->stop.why != NULL;

    if (!under_way || kill_at < r->stop.kill_at)
        r->stop.kill_at = kill_at;
    if (under_way)
        return 0;
    r->stop.why = why;

    /* A stopped process would not act on its TERM. */
    if (run_tell_init(r, MSG_SIGNAL, SIGTERM, err) < 0 || run_tell_init(r, MSG_SIGNAL, SIGCONT, err) < 0)
        return err->code;
    return record_event(&r->record, "stop", why, err);
}

int run_stop_timeout(const struct run *r)
{
    int64_t next = r->stop.why ? r->stop.kill_at : r->stop.time_up_at;

    if (next == 0)
        return -1;
    int64_t left = next - clock_ms();
    return left < 0 ? 0 : left > INT_MAX ? INT_MAX : (int)left;
}

int run_stop_if_due(struct run *r, struct error *err)
{
    if (r->ended || run_stop_timeout(r) != 0)
        return 0;
    if (!r->stop.why) {
        r->stop.timed_out = true;
        return run_stop(r, "by limits.time", STOP_GRACE_S, err);
    }

    /* A guest has writes in its cache, which would be lost with QEMU. */
    if (r->plan.in_machine && !r->stop.guest_is_told) {
        r->stop.guest_is_told = true;
        r->stop.kill_at = clock_ms() + GUEST_SYNC_MS;
        return run_tell_init(r, MSG_SIGNAL, SIGNAL_KILL_IN_GUEST, err);
    }
    r->stop.kill_at = 0;
    return run_tell_init(r, MSG_SIGNAL, SIGKILL, err);
}
