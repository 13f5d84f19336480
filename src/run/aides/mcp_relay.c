/* Moves the broker's bytes. It reads from a side only while the other keeps up, so its memory is bounded. */
#include "run/aides/mcp.h"

#include <limits.h>

#include "base/clock.h"
#include "policy/mcp/broker.h"
#include "run/state.h"

enum {
    BACKLOG_MAX = 1024 * 1024,
    REFUSALS_MAX = 4 * BROKER_SERVER_BYTES_MAX, /* past this, a side that does not read is not heard either */
    GRACE_MS = 1000,                            /* for a server to end once its input has */
    ANSWERS_MS = 30000,                         /* the same, while a client still waits for answers */
};

struct relay {
    struct broker broker;
    int *fds;
    int64_t closing_since; /* when the first side stopped speaking, or the last answer came; or 0 */
    bool was_owed;
};

static void report(void *aide, const struct decision *d)
{
    aide_report(aide, d);
}

static void receive(struct relay *r, int which, struct broker_side *from)
{
    uint8_t chunk[64 * KIB];
    ssize_t n = read(r->fds[which], chunk, sizeof chunk);

    if (n > 0)
        broker_hear(&r->broker, from, slice_from(chunk, (size_t)n));
    else if (n == 0 || (errno != EINTR && errno != EAGAIN))
        fd_close(&r->fds[which]);
}

/* The descriptor may be shared, and so stays blocking. This much always fits once poll has said so. */
static void deliver(int *fd, short revents, struct fifo *out)
{
    struct slice next = fifo_peek(out);
    ssize_t n = revents == POLLOUT ? write(*fd, next.ptr, next.len < PIPE_BUF ? next.len : PIPE_BUF) : 0;

    if (n > 0)
        (void)fifo_take(out, (size_t)n);
    else if (n == 0 || (errno != EINTR && errno != EAGAIN))
        fd_close(fd);
}

/* Passes one side's end on to the other. Returns how long to wait: 0 if it is over, -1 for ever. */
static int wind_down(struct relay *r)
{
    struct broker *b = &r->broker;
    int *fds = r->fds;

    if (fds[FROM_SERVER] < 0)
        broker_give_up(b, "the MCP server has ended. Its standard error may say why");
    if (fds[TO_CLIENT] < 0 || fds[FROM_SERVER] < 0)
        fd_close(&fds[FROM_CLIENT]);
    if (fds[TO_CLIENT] < 0)
        (void)fifo_take(&b->client.out, SIZE_MAX);
    if (fds[TO_SERVER] < 0)
        (void)fifo_take(&b->server.out, SIZE_MAX);
    if (fds[FROM_CLIENT] >= 0)
        return -1;

    if (b->server.out.len == 0)
        fd_close(&fds[TO_SERVER]);

    bool owed = fds[TO_CLIENT] >= 0 && json_object_size(b->client.awaits) > 0;
    if (r->closing_since == 0 || (r->was_owed && !owed))
        r->closing_since = clock_ms();
    r->was_owed = owed;
    owed |= fds[TO_CLIENT] >= 0 && b->client.out.len > 0;

    int64_t left = r->closing_since + (owed ? ANSWERS_MS : GRACE_MS) - clock_ms();
    return left < 0 || (!owed && fds[LIFELINE] < 0 && fds[FROM_SERVER] < 0) ? 0 : (int)left;
}

static int turn(struct relay *r, int timeout, struct error *err)
{
    struct broker *b = &r->broker;
    size_t for_client = b->client.out.len, for_server = b->server.out.len;
    int *fds = r->fds;
    struct pollfd polls[BROKER_FDS] = {
        [FROM_CLIENT] = { for_server < BACKLOG_MAX && for_client < REFUSALS_MAX ? fds[FROM_CLIENT] : -1,
                          POLLIN },
        [FROM_SERVER] = { for_client < BACKLOG_MAX && for_server < REFUSALS_MAX ? fds[FROM_SERVER] : -1,
                          POLLIN },
        [TO_CLIENT] = { fds[TO_CLIENT], for_client > 0 ? POLLOUT : 0 },
        [TO_SERVER] = { fds[TO_SERVER], for_server > 0 ? POLLOUT : 0 },
        [LIFELINE] = { fds[LIFELINE], POLLIN },
    };

    if (poll(polls, COUNT(polls), timeout) < 0)
        return errno == EINTR ? 0 : error_sys(err, "poll");
    if (polls[TO_CLIENT].revents)
        deliver(&fds[TO_CLIENT], polls[TO_CLIENT].revents, &b->client.out);
    if (polls[TO_SERVER].revents)
        deliver(&fds[TO_SERVER], polls[TO_SERVER].revents, &b->server.out);
    if (polls[FROM_CLIENT].revents)
        receive(r, FROM_CLIENT, &b->client);
    if (polls[FROM_SERVER].revents)
        receive(r, FROM_SERVER, &b->server);
    if (polls[LIFELINE].revents)
        fd_close(&fds[LIFELINE]);
    return b->client.out.failed || b->server.out.failed ? error_nomem(err) : 0;
}

int mcp_relay(struct aide *self, const struct mcp_server *server, int fds[BROKER_FDS], struct error *err)
{
    struct relay r = { { server, self->run->setting->net.history, report, self }, fds };

    int status = broker_open(&r.broker, err);
    for (int timeout; status == 0 && (timeout = wind_down(&r)) != 0;)
        status = turn(&r, timeout, err);
    broker_close(&r.broker);
    for (size_t i = 0; i < BROKER_FDS; i++)
        fd_close(&fds[i]);
    return status;
}
