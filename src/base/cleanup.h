/* cleanup: resources that are released when their scope ends.
 *
 * Ownership leaves a scope only through MOVE or fd_move, so it can be grepped. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <unistd.h>

#define DEFINE_AUTO(tag, destroy)                                                                            \
    static inline void tag##_auto(struct tag **p)                                                            \
    {                                                                                                        \
        destroy(*p);                                                                                         \
    }
#define AUTO(tag) __attribute__((cleanup(tag##_auto))) struct tag *
#define AUTO_FD __attribute__((cleanup(fd_close))) int

#define MOVE(p)                                                                                              \
    __extension__({                                                                                          \
        __typeof__(p) moved_ = (p);                                                                          \
        (p) = NULL;                                                                                          \
        moved_;                                                                                              \
    })

static inline int fd_move(int *fd)
{
    int moved = *fd;
    *fd = -1;
    return moved;
}

/* Closes *fd if it is open, and leaves -1. Keeps errno. */
static inline void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        (void)close(fd_move(fd));
    errno = saved;
}
