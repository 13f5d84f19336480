/* Starts QEMU, waits for the guest, and opens the doors on the host's side. */
#include "sandbox/vm/vm.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "sandbox/vm/bell.h"
#include "sandbox/vm/cpio.h"
#include "sandbox/vm/door.h"

enum { KVM_DEADLINE_S = 20, EMULATION_DEADLINE_S = 300 };

struct machine {
    struct buf spec;      /* the planner's. The doors borrow from it */
    struct buf for_guest; /* the same, and what the launcher adds */
    int console;
    int qemu, daemons[SHARES]; /* pidfds */
};

/* The init is this very executable, so a cached image never goes stale. */
static int make_initramfs(const struct machine *m, int *ret, struct error *err)
{
    struct slice spec = buf_slice(&m->for_guest);
    AUTO_BUF archive = BUF_INIT(256 * MIB);
    AUTO_BUF self = BUF_INIT(64 * MIB);

    if (file_read(AT_FDCWD, VM_IMAGE "/" VM_MODULES, &archive, err) < 0 ||
        (text_is(spec_text(spec, SHARE_LIVE), "virtiofs") &&
         file_read(AT_FDCWD, VM_IMAGE "/" VM_VIRTIOFS_MODULES, &archive, err) < 0) ||
        (*spec_text(spec, "disk") &&
         file_read(AT_FDCWD, VM_IMAGE "/" VM_ENGINE_MODULES, &archive, err) < 0) ||
        file_read(AT_FDCWD, VM_PROGRAM, &self, err) < 0)
        return err->code;
    cpio_add(&archive, "init", buf_slice(&self));
    return buf_check(&archive, err) < 0 ? err->code : file_in_memory(buf_slice(&archive), ret, err);
}

/* A kernel picks its random address as it unpacks itself. Under KVM that is worth the time. */
static const char *choose_kernel(bool kvm)
{
    return !kvm && file_exists(AT_FDCWD, VM_IMAGE "/" VM_UNPACKED_KERNEL) ? VM_IMAGE "/" VM_UNPACKED_KERNEL
                                                                          : VM_IMAGE "/" VM_KERNEL;
}

static int describe_machine(struct arena *a, struct slice spec, int initramfs, struct child *qemu,
                            struct error *err)
{
    bool kvm = text_is(spec_text(spec, "accel"), "kvm");
    const char *const options[][2] = {
        { "-display", "none" },
        { "-machine", "q35,sata=off,smbus=off,vmport=off,usb=off" },
        { "-accel", kvm ? "kvm" : "tcg" },
        { "-cpu", kvm ? "host" : "max,la57=off" },
        { "-m", arena_printf(a, "%sk", spec_text(spec, "memory")) },
        { "-smp", spec_text(spec, "cpus") },
        { "-kernel", choose_kernel(kvm) },
        { "-initrd", arena_printf(a, "/proc/self/fd/%d", initramfs) },
        { "-append", "console=ttyS0 quiet panic=-1 no_timer_check cryptomgr.notests "
                     "sysctl.net.ipv6.conf.default.accept_dad=0 sysctl.net.ipv6.conf.default.accept_ra=0" },
        { "-serial", "stdio" },
        { "-netdev", arena_printf(a, "user,id=net,hostfwd=tcp:" LINE_GUEST_ON_HOST ":%d-" LINE_GUEST ":%d",
                                  LINE_PORT, LINE_PORT) },
        { "-device", "virtio-net-pci,netdev=net,romfile=" },
    };

    if (child_words(a, qemu, "-nodefaults -no-user-config -no-reboot", err) < 0)
        return err->code;
    for (size_t i = 0; i < COUNT(options); i++)
        if (child_option(a, qemu, options[i][0], options[i][1], err) < 0)
            return err->code;

    /* Raw, so that QEMU never takes what the guest wrote for a format to parse. */
    return *spec_text(spec, "disk")
               ? child_option(a, qemu, "-drive",
                              "file=" VM_DISK ",format=raw,if=virtio,discard=unmap,werror=report", err)
               : 0;
}

/* A guest would wait for ever on a file server that has died. */
static void *end_together(void *machine)
{
    struct machine *m = machine;
    struct pollfd fds[SHARES];

    for (size_t i = 0; i < SHARES; i++)
        fds[i] = (struct pollfd){ m->daemons[i], POLLIN };
    if (TEMP_FAILURE_RETRY(poll(fds, SHARES, -1)) > 0)
        (void)syscall(SYS_pidfd_send_signal, m->qemu, SIGKILL, NULL, 0);
    return NULL;
}

static int start_machine(struct machine *m, struct error *err)
{
    AUTO(arena) a = arena_new();
    struct slice spec = buf_slice(&m->spec);
    int ends[2], initramfs = -1;

    if (!a)
        return error_nomem(err);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_sys(err, "cannot make a pipe");
    m->console = ends[0];

    AUTO_FD console = ends[1];
    struct child qemu = { .output = console };
    if (strings_add(a, &qemu.argv, spec_text(spec, "qemu"), err) < 0 ||
        shares_serve(a, spec, &qemu, m->daemons, &m->for_guest, err) < 0 ||
        make_initramfs(m, &initramfs, err) < 0 || child_keep(a, &qemu, initramfs, err) < 0 ||
        describe_machine(a, spec, initramfs, &qemu, err) < 0 || child_start(a, &qemu, &m->qemu, err) < 0)
        return err->code;
    return line_spawn(end_together, m, err);
}

/* The guest's own complaint if it made one, and else the last that anyone said. */
static struct slice gist_of(struct slice said)
{
    struct slice line, gist = slice_of("it said nothing");

    while (slice_next_field(&said, '\n', &line)) {
        if (slice_skip(&line, "paddock: "))
            return slice_trim(line);
        gist = slice_trim(line).len > 0 ? slice_trim(line) : gist;
    }
    return gist;
}

static int deadline_of(struct slice spec)
{
    return text_is(spec_text(spec, "accel"), "kvm") ? KVM_DEADLINE_S : EMULATION_DEADLINE_S;
}

static int await_guest(struct slice spec, int console, struct error *err)
{
    bool kvm = text_is(spec_text(spec, "accel"), "kvm");
    int seconds = deadline_of(spec);
    AUTO_BUF said = BUF_INIT(MIB);
    uint8_t chunk[4 * KIB];

    /* Counted in steps, so that time spent suspended is not. */
    for (int waited = 0; waited < seconds && !said.failure;) {
        if (poll(&(struct pollfd){ console, POLLIN }, 1, 1000) <= 0) {
            waited++;
            continue;
        }
        ssize_t n = read(console, chunk, sizeof chunk);
        if (n <= 0)
            return error_set(err, -EIO, "the virtual machine did not start: %.*s",
                             SLICE_ARGS(gist_of(buf_slice(&said))));
        buf_add(&said, slice_from(chunk, (size_t)n));
        if (slice_contains(buf_slice(&said), slice_of(LINE_READY)))
            return 0;
    }
    return error_set(err, -ETIMEDOUT, "the virtual machine did not start within %d seconds%s", seconds,
                     kvm ? ". /dev/kvm opens, but may not work here. For emulation, which is much slower, "
                           "write `vm: {accel: tcg}` in a policy"
                         : "");
}

static void *discard_console(void *console)
{
    AUTO_FD null = open("/dev/null", O_WRONLY | O_CLOEXEC);

    (void)line_pump(*(int *)console, null, -1);
    return NULL;
}

static int open_door(const char *key, const char *value, struct buf *for_guest, struct error *err)
{
    bool packets = text_is(key, "packets");
    uint64_t port;

    if (text_is(key, "publish") && slice_to_u64(slice_of(value), &port))
        return door_open(
            (struct door){ line_listen(LINE_LOOPBACK, (uint16_t)port), TO_GUEST, (uint16_t)port }, err);
    if (!packets && !text_is(key, "socket"))
        return 0;

    int listener = line_listen(LINE_LOOPBACK, 0);
    spec_add(for_guest, packets ? "packet-door" : "door", "%u %s", line_port(listener), value);
    return door_open((struct door){ listener, TO_SOCKET, .path = value, .packets = packets }, err);
}

static int set_guest_up(struct slice spec, struct buf *full, struct error *err)
{
    struct utsname names = { 0 };
    struct timespec now = { 0 };
    const struct timeval patience = { deadline_of(spec) +
                                      (*spec_text(spec, "disk") ? ENGINE_DEADLINE_S : 0) };
    struct frame answer;

    for (const char *key, *value; spec_next(&spec, &key, &value);)
        if (open_door(key, value, full, err) < 0)
            return error_wrap(err, "%s %s", key, value);
    (void)uname(&names);
    (void)clock_gettime(CLOCK_REALTIME, &now);
    spec_add(full, "uid", "%u", getuid());
    spec_add(full, "gid", "%u", getgid());
    spec_add(full, "time", "%jd%09ld", (intmax_t)now.tv_sec, now.tv_nsec);
    spec_add(full, "hostname", "%s", names.nodename);

    AUTO_FD line = line_dial(LINE_GUEST_ON_HOST, LINE_PORT);
    if (line < 0 || setsockopt(line, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0)
        return error_sys(err, "cannot reach the virtual machine");
    if (buf_check(full, err) < 0 ||
        line_send(line, (struct frame){ FRAME_SETUP, .body = buf_slice(full) }, err) < 0 ||
        line_receive(line, full, &answer, err) < 0)
        return err->code;
    return answer.type == FRAME_DONE
               ? 0
               : error_set(err, -EIO, "cannot set the virtual machine up: %.*s", SLICE_ARGS(answer.body));
}

int vm_launch(struct error *err)
{
    static struct machine m = { BUF_INIT(SPEC_BYTES_MAX), BUF_INIT(SPEC_BYTES_MAX) };
    int bell = bell_listen();

    if (bell < 0)
        return error_sys(err, "cannot listen");
    if (file_read(AT_FDCWD, "/.paddock/" VM_SPEC_NAME, &m.spec, err) < 0)
        return err->code;
    buf_add(&m.for_guest, buf_slice(&m.spec));
    if (start_machine(&m, err) < 0 || await_guest(buf_slice(&m.spec), m.console, err) < 0 ||
        line_spawn(discard_console, &m.console, err) < 0 ||
        set_guest_up(buf_slice(&m.spec), &m.for_guest, err) < 0)
        return err->code;
    return door_answer_bell(bell, err);
}
