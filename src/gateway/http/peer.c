#include "gateway/http/peer.h"

#include <stdlib.h>

#include "gateway/relay.h"

int peer_speak(struct peer *p, const struct protocol *protocol, struct error *err)
{
    p->state = calloc(1, protocol->state_size);
    if (!p->state)
        return error_nomem(err);
    p->protocol = protocol;
    return protocol->start ? protocol->start(p, err) : 0;
}

void peer_hang_up(struct peer *p, const char *cause, const struct decision *denial)
{
    if (p->protocol)
        MOVE(p->protocol)->stop(p, cause, denial);
    free(MOVE(p->state));
    if (p->wire.watch && !p->must_reset)
        wire_close(&p->wire);
}

void peer_stop(struct peer *p)
{
    if (p->must_reset)
        relay_abort(p->wire.watch->fd);
    task_cancel(&p->task);
    wire_stop(&p->wire);
}

void peer_flush(struct peer *p)
{
    bool had_room = wire_has_room(&p->wire), was_broken = p->wire.broken;

    gateway_flush_reports(p->g);
    wire_flush(&p->wire);
    if (had_room != wire_has_room(&p->wire) || was_broken != p->wire.broken)
        task_wake(&p->task);
}

void peer_lose(struct transit *t, bool harmless, const char *cause, const struct decision *denial)
{
    if (!denial && harmless && transit_retry(t))
        return;
    if (denial && !t->down.received)
        transit_end_with(t, 502, denial);
    else if (!t->down.received)
        transit_fail(t, cause);
    transit_back_leaves(t);
}
