/* usage: bench-relay LISTEN-ADDRESS TARGET-ADDRESS
 *
 * The least that a relay of port 443 can do: one thread that reads, and writes what it has read. It decides,
 * counts and logs nothing. It suits only small messages, and a few hundred connections. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { PORT = 443, EVENTS = 64 };

/* An event holds the socket that is ready, and above it the other end. */
static int watch(int events, int fd, int other)
{
    struct epoll_event e = { EPOLLIN, { .u64 = (uint64_t)other << 32 | (uint32_t)fd } };

    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    return epoll_ctl(events, EPOLL_CTL_ADD, fd, &e);
}

static int admit(int events, int listener, const struct sockaddr_in *target)
{
    int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC), server = socket(AF_INET, SOCK_STREAM, 0);

    if (client < 0 || server < 0 || connect(server, (const struct sockaddr *)target, sizeof *target) < 0)
        return -1;
    return watch(events, client, server) < 0 ? -1 : watch(events, server, client);
}

/* Nothing is closed, since its number could be used again while the other end still writes to it. */
static void pass_on(int events, int from, int to)
{
    static char bytes[64 * 1024];
    ssize_t n = recv(from, bytes, sizeof bytes, MSG_DONTWAIT);

    if (n > 0 && send(to, bytes, (size_t)n, MSG_NOSIGNAL) == n)
        return;
    (void)shutdown(to, SHUT_RDWR);
    (void)epoll_ctl(events, EPOLL_CTL_DEL, from, NULL);
}

int main(int argc, char **argv)
{
    struct sockaddr_in own = { AF_INET, htons(PORT) }, target = own;
    int events = epoll_create1(0), listener = socket(AF_INET, SOCK_STREAM, 0), n = 0;
    struct epoll_event ready[EVENTS];

    if (argc != 3 || !inet_aton(argv[1], &own.sin_addr) || !inet_aton(argv[2], &target.sin_addr) ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(listener, (struct sockaddr *)&own, sizeof own) < 0 || listen(listener, SOMAXCONN) < 0 ||
        watch(events, listener, 0) < 0)
        n = -1;
    while (n >= 0) {
        n = epoll_wait(events, ready, EVENTS, -1);
        for (int i = 0; i < n; i++) {
            int fd = (int)(uint32_t)ready[i].data.u64;
            if (fd != listener)
                pass_on(events, fd, (int)(ready[i].data.u64 >> 32));
            else if (admit(events, listener, &target) < 0)
                n = -1;
        }
    }
    perror("bench-relay");
    return 1;
}
