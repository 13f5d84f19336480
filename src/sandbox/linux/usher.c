#include "sandbox/linux/usher.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/packet.h"
#include "proto/channel.h"
#include "sandbox/linux/usher_call.h"
#include "sandbox/linux/usher_connect.h"
#include "sandbox/linux/usher_copies.h"
#include "sandbox/linux/usher_rename.h"
#include "sandbox/linux/usher_trace.h"

/* The first that wants a call gets it. */
static const struct usher_handler *const handlers[] = {
    &usher_copies,
    &usher_rename,
    NULL,
};

enum { WORKERS_MAX = 16 };

/* Linux 6.6: the caller and the listener hand one processor back and forth. */
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
enum { SYNC_WAKE_UP = 1 };

/* A process can have one listener, so there is one usher. */
static struct {
    const struct plan *plan;
    const struct channel *report;
    struct landlock rules;
    unsigned kinds, kinds_of[COUNT(handlers)];
    int line, listener;
    sem_t idle; /* counts the workers that may yet start */
} usher;

struct job {
    uint64_t id;
    const struct usher_handler *handler;
    struct call call;
};

/* A failure means that the caller has been killed. */
static void answer(uint64_t id, int result)
{
    struct seccomp_notif_resp response = { .id = id };

    if (result == CALL_DECLINED)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else
        response.error = result;
    (void)ioctl(usher.listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

static void answer_with_descriptor(const struct job *j)
{
    struct seccomp_notif_addfd gift = { j->id, SECCOMP_ADDFD_FLAG_SEND, (uint32_t)j->call.opened,
                                        .newfd_flags = j->call.flags & O_CLOEXEC };

    if (ioctl(usher.listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) < 0)
        answer(j->id, -errno);
}

static void *work(void *job)
{
    struct job *j = job;
    struct landlock rules = { fcntl(usher.rules.fd, F_DUPFD_CLOEXEC, 0), usher.rules.handled };
    struct error err;

    int result = landlock_enforce(&rules, &err) < 0 ? CALL_DECLINED : j->handler->finish(&j->call);
    if (result == 0 && j->call.opened >= 0)
        answer_with_descriptor(j);
    else
        answer(j->id, result);
    call_release(&j->call);
    free(j);
    (void)sem_post(&usher.idle);
    return NULL;
}

static bool start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, function, argument) != 0)
        return false;
    (void)pthread_detach(thread);
    return true;
}

/* True if a worker has taken the job over. */
static bool delegate(struct job *j)
{
    j->handler = NULL;
    for (size_t i = 0; handlers[i] && !j->handler; i++)
        if ((usher.kinds_of[i] & j->call.kind) && handlers[i]->wants(&j->call))
            j->handler = handlers[i];

    /* While the call waits, its process id cannot have passed to another. */
    if (!j->handler || !call_locate(&j->call) ||
        ioctl(usher.listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &j->id) < 0 ||
        TEMP_FAILURE_RETRY(sem_wait(&usher.idle)) < 0)
        return false;
    if (start_thread(work, j))
        return true;
    (void)sem_post(&usher.idle);
    return false;
}

static bool nobody_is_left(void)
{
    struct pollfd listener = { usher.listener, POLLIN };

    return poll(&listener, 1, 0) > 0 && !(listener.revents & POLLIN) && (listener.revents & POLLHUP);
}

static void *listen_for_calls(void *unused)
{
    struct job *j = NULL;
    struct slice bytes;
    struct error err;
    char space[1];

    int r = packet_receive(usher.line, space, sizeof space, &bytes, &usher.listener, &err);
    if (r < 0 && r != -EPIPE) {
        /* The command's calls are trapped already, and nobody would answer them. */
        channel_send_failure(usher.report, &err);
        _exit(125);
    }
    if (r < 0 || usher.listener < 0)
        return unused;
    (void)ioctl(usher.listener, NOTIF_SET_FLAGS, (unsigned long)SYNC_WAKE_UP);
    for (;;) {
        struct seccomp_notif n = { 0 };

        if (ioctl(usher.listener, SECCOMP_IOCTL_NOTIF_RECV, &n) < 0) {
            if (nobody_is_left())
                break;
            continue;
        }
        if (usher.plan->traced)
            usher_trace(usher.plan, &n);
        if (n.data.nr == SYS_connect) {
            usher_connect_announce(usher.plan, &n);
        } else if (j || (j = calloc(1, sizeof *j))) {
            j->id = n.id;
            j->call.plan = usher.plan;
            if (call_read(&n, &j->call) && delegate(j)) {
                j = NULL;
                continue;
            }
            call_release(&j->call);
        }
        answer(n.id, CALL_DECLINED);
    }
    free(j);
    return unused;
}

void usher_start(const struct plan *p, const struct landlock *rules, const struct channel *report, int *ret)
{
    struct error err;
    int pair[2];

    *ret = -1;
    (void)sem_init(&usher.idle, 0, WORKERS_MAX);
    for (size_t i = 0; handlers[i]; i++)
        usher.kinds |= usher.kinds_of[i] = handlers[i]->traps(p);
    usher.kinds |= usher_connect_line >= 0 ? CALL_CONNECT : 0;
    usher.kinds |= p->traced ? CALL_TRACED : 0;
    if (!usher.kinds || packet_pair(pair, &err) < 0)
        return;

    AUTO_FD theirs = pair[1];
    usher.plan = p;
    usher.report = report;
    usher.line = pair[0];
    usher.rules = (struct landlock){ fcntl(rules->fd, F_DUPFD_CLOEXEC, 0), rules->handled };
    if (usher.rules.fd >= 0 && start_thread(listen_for_calls, NULL))
        *ret = fd_move(&theirs);
}

int usher_trap(int line, struct error *err)
{
    AUTO_FD listener = line < 0 ? -1 : call_trap(usher.kinds);

    if (listener < 0 && (usher.kinds & CALL_TRACED))
        return error_set(
            err, -ENOTSUP,
            "files cannot be traced here, as there is no seccomp listener to be had. That takes "
            "Linux 5.19, and nothing around paddock may have one, as WSL2 and some containers do");
    return listener < 0 ? 0 : packet_send(line, slice_of("L"), listener, err);
}

void usher_stop(void)
{
    for (int i = 0; i < WORKERS_MAX; i++)
        (void)TEMP_FAILURE_RETRY(sem_wait(&usher.idle));
}
