#include "sandbox/vm/door.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/packet.h"
#include "sandbox/vm/bell.h"

enum { PACKET_BYTES_MAX = 64 * 1024 };

struct passage {
    struct door door;
    int arrived;
};

int door_socket(const char *path, bool packets, bool listens)
{
    struct sockaddr_un address = { AF_UNIX };
    const struct sockaddr *any = (struct sockaddr *)&address;
    AUTO_FD fd = socket(AF_UNIX, (packets ? SOCK_SEQPACKET : SOCK_STREAM) | SOCK_CLOEXEC, 0);

    if (!TEXT_JOIN(address.sun_path, sizeof address.sun_path, path)) {
        errno = ENAMETOOLONG;
        return -1;
    }
    if (fd < 0 || (listens ? bind(fd, any, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0
                           : connect(fd, any, sizeof address) < 0))
        return -1;
    return fd_move(&fd);
}

/* A stream that broke must not pass for one that ended. */
static void *pass_one_way(void *ends)
{
    const int *fd = ends;
    bool whole = line_pump(fd[0], fd[1], -1);

    for (int i = 0; i < 2 && !whole; i++) {
        (void)setsockopt(fd[i], SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
        (void)shutdown(fd[i], SHUT_RD);
    }
    if (whole)
        (void)shutdown(fd[1], SHUT_WR);
    return NULL;
}

void door_join(int a, int b)
{
    int forth[] = { a, b }, back[] = { b, a };
    pthread_t other;

    if (a >= 0 && b >= 0 && pthread_create(&other, NULL, pass_one_way, back) == 0) {
        pass_one_way(forth);
        (void)pthread_join(other, NULL);
    }
    fd_close(&a);
    fd_close(&b);
}

/* A descriptor that comes with a message cannot cross, and is dropped. */
static void join_packets(int local, int line)
{
    struct pollfd fds[] = { { local, POLLIN }, { line, POLLIN } };
    AUTO_BUF space = BUF_INIT(PACKET_BYTES_MAX);
    uint8_t packet[PACKET_BYTES_MAX];
    struct error err;
    struct frame f;

    while (local >= 0 && line >= 0 && poll(fds, COUNT(fds), -1) > 0) {
        ssize_t n = fds[0].revents ? recv(local, packet, sizeof packet, 0) : 0;
        if (fds[0].revents &&
            (n <= 0 || line_send(line, (struct frame){ .body = slice_from(packet, (size_t)n) }, &err) < 0))
            break;
        if (fds[1].revents &&
            (line_receive(line, &space, &f, &err) < 0 || send(local, f.body.ptr, f.body.len, 0) < 0))
            break;
    }
    fd_close(&local);
    fd_close(&line);
}

/* One at a time, since QEMU's listener has room for only one, and the next would wait a second. */
static int ask_guest(struct frame question, uint32_t *ret_answer)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    AUTO_BUF space = BUF_INIT(KIB);
    struct frame answer = { 0 };
    struct error err;

    (void)pthread_mutex_lock(&turn);
    AUTO_FD line = line_dial(LINE_GUEST_ON_HOST, LINE_PORT);
    bool ok =
        line >= 0 && line_send(line, question, &err) == 0 && line_receive(line, &space, &answer, &err) == 0;
    (void)pthread_mutex_unlock(&turn);
    *ret_answer = answer.number;
    return ok ? fd_move(&line) : -1;
}

static int dial(const struct door *d)
{
    uint32_t unused;

    if (d->to == TO_SOCKET)
        return door_socket(d->path, d->packets, false);
    return d->to == TO_HOST ? line_dial(LINE_HOST_IN_GUEST, d->port)
                            : ask_guest((struct frame){ FRAME_CONNECT, d->port }, &unused);
}

static void *pass(void *owned)
{
    struct passage p = *(struct passage *)owned;
    int onward = dial(&p.door);

    free(owned);
    if (!p.door.packets)
        door_join(p.arrived, onward);
    else if (p.door.to == TO_SOCKET)
        join_packets(onward, p.arrived);
    else
        join_packets(p.arrived, onward);
    return NULL;
}

static int hand_on(void *(*work)(void *), struct passage p, struct error *err)
{
    struct passage *owned = malloc(sizeof *owned);

    if (!owned)
        return error_nomem(err);
    *owned = p;
    if (line_spawn(work, owned, err) < 0) {
        free(owned);
        return err->code;
    }
    return 0;
}

static void *keep_door(void *owned)
{
    struct passage p = *(struct passage *)owned;
    struct error err;

    free(owned);
    for (;;) {
        p.arrived = line_accept(p.door.listener);
        if (p.arrived < 0)
            (void)poll(NULL, 0, 100); /* out of descriptors, for now */
        else if (hand_on(pass, p, &err) < 0)
            fd_close(&p.arrived);
    }
    return NULL;
}

int door_open(struct door door, struct error *err)
{
    return door.listener < 0 ? error_sys(err, "cannot listen")
                             : hand_on(keep_door, (struct passage){ door }, err);
}

static void answer_ring(struct ring wish, int gift)
{
    struct error err;
    uint32_t code;

    if (!wish.is_host_port && door_open((struct door){ gift, TO_GUEST, wish.port }, &err) == 0)
        return;

    AUTO_FD line = wish.is_host_port ? ask_guest((struct frame){ FRAME_HOST_PORT, wish.port }, &code) : -1;
    if (line >= 0)
        (void)send(gift, &code, sizeof code, MSG_NOSIGNAL);
    fd_close(&gift);
}

static void *keep_bell(void *owned)
{
    int bell = ((struct passage *)owned)->arrived, gift;
    struct ring wish = { 0 };
    struct slice bytes;
    struct error err;

    free(owned);
    for (;;)
        if (packet_receive(bell, &wish, sizeof wish, &bytes, &gift, &err) == 0)
            answer_ring(wish, gift);
    return NULL;
}

int door_answer_bell(int bell, struct error *err)
{
    return hand_on(keep_bell, (struct passage){ .arrived = bell }, err);
}
