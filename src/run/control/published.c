#include "run/control/published.h"

#include "base/clock.h"
#include "run/host_ports.h"
#include "sandbox/linux/spawn.h"
#include "sandbox/vm/bell.h"

static const int64_t never = INT64_MAX;

static size_t find(const struct published *p, uint16_t port)
{
    size_t i = 0;

    while (i < p->n_added && p->added[i].port != port)
        i++;
    return i;
}

bool published_has(const struct published *p, uint16_t port)
{
    return find(p, port) < p->n_added || net_ports_have(&p->net->publish, port);
}

bool published_has_door(const struct published *p, uint16_t port)
{
    return p->machine && (p->doors[port / 8] >> port % 8 & 1 || net_ports_have(&p->net->publish, port));
}

static void note_door(struct published *p, uint16_t port)
{
    p->doors[port / 8] |= (uint8_t)(1 << port % 8);
}

static int open_door(struct published *p, uint16_t port, struct error *err)
{
    if (!p->machine || published_has_door(p, port))
        return 0;
    if (spawn_listen(p->machine, bell_publish, NULL, port, err) < 0)
        return err->code;
    note_door(p, port);
    return 0;
}

int published_add(struct published *p, uint16_t port, unsigned seconds, struct error *err)
{
    int64_t until = seconds ? clock_ms() + (int64_t)seconds * 1000 : never;
    size_t i = find(p, port);

    if (i < p->n_added && p->added[i].until < until)
        p->added[i].until = until;
    if (published_has(p, port))
        return 0;
    if (p->gateway->fd < 0 || p->net->preset == NET_NONE)
        return error_set(err, -ENETDOWN, "cannot publish port %u without a network. Use --network locked",
                         port);
    if (net_ports_have(&p->net->host_ports, port))
        return error_set(err, -EINVAL, "cannot publish port %u, which is a host port", port);
    if (p->n_added == PUBLISHED_MAX)
        return error_set(err, -ENOSPC, "cannot publish more than %d ports during a run", PUBLISHED_MAX);
    if (open_door(p, port, err) < 0 || host_port_publish(port, p->gateway, err) < 0)
        return err->code;
    p->added[i].port = port;
    p->added[i].until = until;
    p->n_added++;
    return 0;
}

void published_drop(struct published *p, uint16_t port)
{
    struct net_ports *first = &p->net->publish;
    size_t i = find(p, port), kept = 0;
    struct error gone;

    if (published_has_door(p, port))
        note_door(p, port); /* `publish` is about to forget it */
    if (i < p->n_added)
        p->added[i] = p->added[--p->n_added];
    for (i = 0; i < first->len; i++)
        if (first->items[i].port != port)
            first->items[kept++] = first->items[i];
    first->len = kept;
    if (channel_say(p->gateway, MSG_UNPUBLISH, port, &gone) < 0)
        return; /* the listeners went with the gateway */
}

int published_expire(struct published *p)
{
    int64_t now = p->n_added > 0 ? clock_ms() : 0, next = never;

    for (size_t i = p->n_added; i-- > 0;) {
        if (p->added[i].until <= now)
            published_drop(p, p->added[i].port);
        else if (p->added[i].until < next)
            next = p->added[i].until;
    }
    return next == never ? -1 : next - now > INT32_MAX ? INT32_MAX : (int)(next - now);
}
