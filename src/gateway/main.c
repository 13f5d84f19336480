/* paddock-gateway: started by the supervisor, never by hand. See gateway.h. */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/heap.h"
#include "gateway/gateway.h"
#include "gateway/jail.h"
#include "gateway/lookup.h"

enum { START_HEAP_BYTES = 400 * KIB };

/* Each connection takes two, and the usual soft limit is 1024. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
}

static struct gateway g;

/* libuv aborts when it cannot have a thread or memory. The C library's abort would hide the cause, and look
 * like a crash, as the jail lets no signal be sent. */
void abort(void)
{
    struct error err;

    if (error_sys(&err, "a library gave up") < 0)
        gateway_die(&g, &err);
    _exit(EXIT_FAILURE);
}

int main(void)
{
    struct error err;

    g.supervisor.fd = CHANNEL_FD;
    g.supervisor.self = PARTY_GATEWAY;
    g.supervisor.peer = PARTY_SUPERVISOR;
    (void)signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    heap_expect(START_HEAP_BYTES);
    lookup_prepare();

    if (jail_enter(&err) < 0 || gateway_run(&g, &err) < 0)
        gateway_die(&g, &err);

    /* The supervisor returns on this word, and by then every published port must be free. */
    (void)close_range(CHANNEL_FD + 1, ~0U, 0);
    gateway_tell(&g, MSG_FINISH, 0, slice_of(""));
    _exit(EXIT_SUCCESS);
}
