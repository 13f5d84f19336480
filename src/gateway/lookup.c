#include "gateway/lookup.h"

#include <stdlib.h>

/* libuv lets half of its pool resolve, and by default two slow names would hold up all the others.
 * The threads start with the first look-up. */
void lookup_prepare(void)
{
    (void)setenv("UV_THREADPOOL_SIZE", "16", 1);
}

/* Adds the next address that is, or is not, of `family`, and returns where to go on from. */
static const struct addrinfo *add_next(struct lookup *l, const struct addrinfo *from, int family, bool same)
{
    uint16_t port;

    while (from && (from->ai_family == family) != same)
        from = from->ai_next;
    if (!from || l->count == COUNT(l->addresses))
        return NULL;
    if (addr_from_socket(from->ai_addr, &l->addresses[l->count], &port))
        l->count++;
    return from->ai_next;
}

static void on_resolved(uv_getaddrinfo_t *request, int status, struct addrinfo *list)
{
    struct lookup *l = request->data;

    /* In turn (RFC 8305), so that a family which is broken here costs one delay and not many. */
    for (const struct addrinfo *first = list, *other = list; list && (first || other);) {
        first = add_next(l, first, list->ai_family, true);
        other = add_next(l, other, list->ai_family, false);
    }
    uv_freeaddrinfo(list);
    if (l->count == 0)
        l->failure = status == UV_EAI_NONAME || status == 0 ? "no such host" : uv_strerror(status);
    l->done = true;
    if (l->wake)
        l->wake(l->owner);
    else
        free(l);
}

int lookup_start(uv_loop_t *loop, const char *name, void (*wake)(void *), void *owner, struct lookup **ret,
                 struct error *err)
{
    struct lookup *l = malloc(sizeof *l);

    if (!l)
        return error_nomem(err);
    *l = (struct lookup){ .request.data = l, .wake = wake, .owner = owner };
    int r = uv_getaddrinfo(loop, &l->request, on_resolved, name, NULL,
                           &(struct addrinfo){ .ai_socktype = SOCK_STREAM });
    if (r < 0) {
        free(l);
        return error_set(err, r, "%s", uv_strerror(r));
    }
    *ret = l;
    return 0;
}

void lookup_free(struct lookup *l)
{
    if (!l || l->done) {
        free(l);
        return;
    }
    /* A thread may be using it, so on_resolved frees it. */
    l->wake = NULL;
    (void)uv_cancel((uv_req_t *)&l->request);
}
