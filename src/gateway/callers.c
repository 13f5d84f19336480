#include "gateway/callers.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <stdlib.h>

/* As many as can wait at a listener. A connection follows its announcement at once, or never. */
enum { ANNOUNCED_MAX = 4096, FRESH_MS = 2000 };

struct announced {
    TAILQ_ENTRY(announced) link;
    uint64_t heard;
    struct caller caller;
};

struct callers {
    struct gateway *g;
    struct watch *line;
    int table;
    TAILQ_HEAD(waiting, announced) waiting; /* the latest first */
    size_t n_waiting;
};

static void forget(struct callers *all, struct announced *a)
{
    TAILQ_REMOVE(&all->waiting, a, link);
    all->n_waiting--;
    free(a);
}

static void hear(void *owner)
{
    struct callers *all = owner;
    struct channel init = { all->line->fd, PARTY_GATEWAY, PARTY_INIT };
    struct error err;
    struct msg m;

    while (channel_expect(&init, MSG_CALLER, &m, &err) == 0) {
        struct announced *a = malloc(sizeof *a);

        if (!a || !caller_decode(m.body, &a->caller)) {
            free(a);
            continue;
        }
        a->heard = uv_now(&all->g->loop);
        TAILQ_INSERT_HEAD(&all->waiting, a, link);
        if (++all->n_waiting > ANNOUNCED_MAX)
            forget(all, TAILQ_LAST(&all->waiting, waiting));
    }
    watch_want(all->line, err.code == -EPIPE ? 0 : WATCH_READ);
}

int callers_take(struct gateway *g, enum socket_role role, int fd, struct error *err)
{
    AUTO_FD owned = fd;

    if (!g->callers) {
        if (!(g->callers = arena_alloc(g->arena, sizeof *g->callers)))
            return error_nomem(err);
        *g->callers = (struct callers){ .g = g, .table = -1 };
        TAILQ_INIT(&g->callers->waiting);
    }
    if (role == SOCKET_TABLE) {
        g->callers->table = fd_move(&owned);
        return 0;
    }
    if (watch_new(&g->loop, fd_move(&owned), hear, g->callers, &g->callers->line, err) < 0)
        return err->code;
    watch_want(g->callers->line, WATCH_READ);
    return 0;
}

/* The kernel answers before `send` returns. */
static bool find_cookie(int table, int fd, const struct addr *address, uint16_t port, uint64_t *ret)
{
    struct {
        struct nlmsghdr head;
        struct inet_diag_req_v2 body;
    } ask = { { sizeof ask, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST }, { (uint8_t)address->family, IPPROTO_TCP } };
    struct {
        struct nlmsghdr head;
        struct inet_diag_msg body;
    } answer;
    union endpoint peer = { 0 };
    struct addr source;
    uint16_t source_port;

    if (getpeername(fd, &peer.any, &(socklen_t){ sizeof peer }) < 0 ||
        !addr_from_socket(&peer.any, &source, &source_port))
        return false;
    ask.body.id = (struct inet_diag_sockid){ htons(source_port), htons(port),
                                             .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } };
    memcpy(ask.body.id.idiag_src, source.bytes, sizeof source.bytes);
    memcpy(ask.body.id.idiag_dst, address->bytes, sizeof address->bytes);

    /* For want of a connection with these ends, it would describe a listener on the first. */
    if (send(table, &ask, sizeof ask, 0) < 0 || recv(table, &answer, sizeof answer, 0) != sizeof answer ||
        answer.head.nlmsg_type != SOCK_DIAG_BY_FAMILY || answer.body.id.idiag_dport != htons(port))
        return false;
    *ret = (uint64_t)answer.body.id.idiag_cookie[1] << 32 | answer.body.id.idiag_cookie[0];
    return true;
}

static struct announced *by_cookie(const struct callers *all, uint64_t cookie)
{
    struct announced *a = TAILQ_FIRST(&all->waiting);

    while (a && a->caller.cookie != cookie)
        a = TAILQ_NEXT(a, link);
    return a;
}

/* The table has no answer if the client has reset the connection, or the redirect had to give it another
 * source port. It is then one of those that are on their way to the same place. */
static struct announced *by_destination(const struct callers *all, const struct addr *address, uint16_t port)
{
    struct announced *found = NULL;

    for (struct announced *a = TAILQ_FIRST(&all->waiting); a && uv_now(&all->g->loop) - a->heard < FRESH_MS;
         a = TAILQ_NEXT(a, link)) {
        if (a->caller.port != port || !addr_equal(&a->caller.address, address))
            continue;
        if (found && !text_is(found->caller.program.names, a->caller.program.names))
            return NULL;
        found = a;
    }
    return found;
}

void callers_find(struct gateway *g, int fd, const struct addr *address, uint16_t port, struct program *ret)
{
    struct callers *all = g->callers;
    uint64_t cookie;

    *ret->names = '\0';
    if (!all || !all->line)
        return;
    hear(all);
    struct announced *a = find_cookie(all->table, fd, address, port, &cookie)
                              ? by_cookie(all, cookie)
                              : by_destination(all, address, port);
    if (a) {
        *ret = a->caller.program;
        forget(all, a);
    }
}
