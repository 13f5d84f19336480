/* The guest's PID 1: loads the drivers, brings the network up, and serves the host's connections.
 *
 * Trust:   the workload can connect too, and gains nothing by it: a job runs as the workload does.
 * Threads: one for each connection and door. So `kill -1` ends the workload, and not what it has sent. */
#include "sandbox/vm/vm.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/file.h"
#include "sandbox/vm/door.h"

static struct buf spec = BUF_INIT(SPEC_BYTES_MAX);

static int load_modules(struct error *err)
{
    for (unsigned n = 0; n < VM_MODULES_MAX; n++) {
        char name[32];

        text_format(name, sizeof name, "/module.%u", n);
        AUTO_FD fd = open(name, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            continue;
        if (syscall(SYS_finit_module, fd, "", 0) < 0 && errno != EEXIST)
            return error_sys(
                err, "the guest's kernel refuses one of its modules, so run `paddock vm setup` again");
        (void)unlink(name);
    }
    return 0;
}

/* The host asks again if it gave up waiting. */
static int open_host_port(uint16_t port, struct error *err)
{
    static atomic_bool is_open[UINT16_MAX + 1];

    if (is_open[port])
        return 0;
    if (door_open((struct door){ line_listen(LINE_LOOPBACK, port), TO_HOST, port }, err) < 0)
        return err->code;
    is_open[port] = true;

    int v6 = line_listen("::1", port);
    return v6 < 0 ? 0 : door_open((struct door){ v6, TO_HOST, port }, err);
}

static int answer_host_port(int line, uint16_t port, struct error *err)
{
    return line_send(line, (struct frame){ FRAME_DONE, (uint32_t)-open_host_port(port, err) }, err);
}

static int set_up(struct slice text, struct error *err)
{
    uint64_t now = spec_number(text, "time"), port;
    const char *hostname = spec_text(text, "hostname");

    buf_add(&spec, text);
    if (buf_check(&spec, err) < 0)
        return err->code;
    if (clock_settime(CLOCK_REALTIME,
                      &(struct timespec){ (time_t)(now / 1000000000), (long)(now % 1000000000) }) < 0 ||
        sethostname(hostname, strlen(hostname)) < 0)
        return error_sys(err, "cannot set the guest's clock and name");
    for (const char *key, *value; spec_next(&text, &key, &value);)
        if (text_is(key, "host-port") && slice_to_u64(slice_of(value), &port) &&
            open_host_port((uint16_t)port, err) < 0)
            return error_wrap(err, "host port %s", value);
    if (guest_files_enter(buf_slice(&spec), err) < 0)
        return err->code;
    guest_network_refuse_udp();
    return *spec_text(buf_slice(&spec), "disk") ? guest_engine_start(buf_slice(&spec), err) : 0;
}

/* A server may listen on either address. */
static int dial_loopback(uint16_t port)
{
    int fd = line_dial(LINE_LOOPBACK, port);

    return fd >= 0 ? fd : line_dial("::1", port);
}

static pthread_mutex_t setting_up = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t set_up_ended = PTHREAD_COND_INITIALIZER;
static bool is_set_up;

/* A command of `exec` may arrive first. */
static int set_up_or_wait(int line, const struct frame *f, struct error *err)
{
    int r = 0;

    (void)pthread_mutex_lock(&setting_up);
    if (f->type == FRAME_SETUP && spec.len == 0) {
        is_set_up = set_up(f->body, err) == 0;
        r = line_send(line,
                      is_set_up ? (struct frame){ FRAME_DONE }
                                : (struct frame){ FRAME_FAILED, .body = slice_of(err->text) },
                      err);
        (void)pthread_cond_broadcast(&set_up_ended);
    }
    while (!is_set_up)
        (void)pthread_cond_wait(&set_up_ended, &setting_up);
    (void)pthread_mutex_unlock(&setting_up);
    return r;
}

static void *serve(void *number)
{
    AUTO_FD line = (int)(intptr_t)number;
    AUTO_BUF space = BUF_INIT(LINE_BODY_MAX);
    struct error err;
    struct frame f;

    if (line_receive(line, &space, &f, &err) < 0 || set_up_or_wait(line, &f, &err) < 0 ||
        (f.type == FRAME_HOST_PORT && answer_host_port(line, (uint16_t)f.number, &err) < 0))
        return NULL;
    if (f.type == FRAME_CONNECT && line_send(line, (struct frame){ FRAME_DONE }, &err) == 0)
        door_join(fd_move(&line), dial_loopback((uint16_t)f.number));
    else if (f.type == FRAME_JOB && fork() == 0)
        guest_job_keep(line, buf_slice(&spec), &f);
    return NULL;
}

int guest_serve(struct error *err)
{
    (void)signal(SIGCHLD, SIG_IGN); /* which has the kernel reap */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1 << 16, 1 << 19 });
    if (load_modules(err) < 0 || guest_network_up(err) < 0)
        return err->code;

    AUTO_FD listener = line_listen(LINE_GUEST, LINE_PORT);
    if (listener < 0 || puts(LINE_READY) < 0 || fflush(stdout) != 0)
        return error_sys(err, "the guest cannot listen");
    for (;;) {
        int line = line_accept(listener);
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the descriptor is the thread's whole argument */
        if (line < 0 || line_spawn(serve, (void *)(intptr_t)line, err) < 0) {
            fd_close(&line);
            (void)usleep(100000);
        }
    }
}
