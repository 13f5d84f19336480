#include "gateway/maker.h"

#include <poll.h>

enum { PATIENCE_MS = 2000 };

int maker_socket(struct gateway *g, sa_family_t family, int *ret, struct error *err)
{
    struct pollfd peers[] = { { g->maker.fd, POLLIN, 0 }, { g->supervisor.fd, POLLIN, 0 } };
    struct msg m;

    if (channel_say(&g->maker, MSG_NEED_SOCKET, family, err) < 0)
        return err->code;

    /* What the supervisor says may be that the run is over, and then init may never answer. */
    if (TEMP_FAILURE_RETRY(poll(peers, COUNT(peers), -1)) < 0 ||
        (!peers[0].revents && TEMP_FAILURE_RETRY(poll(peers, 1, PATIENCE_MS)) <= 0)) {
        fd_close(&g->maker.fd);
        return error_set(err, -EPIPE, "the sandbox is gone");
    }
    if (channel_receive(&g->maker, &m, err) < 0)
        return err->code;
    if (m.type != MSG_NEW_SOCKET) {
        errno = (int)m.number;
        return error_sys(err, "cannot make a socket in the sandbox");
    }
    *ret = m.fd;
    return 0;
}
