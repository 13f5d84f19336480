/* Starts QEMU, waits for the guest, and opens the doors on the host's side. */
#include "sandbox/vm/vm.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/confine.h"
#include "base/file.h"
#include "sandbox/vm/bell.h"
#include "sandbox/vm/cpio.h"
#include "sandbox/vm/door.h"

enum { KVM_DEADLINE_S = 20, EMULATION_DEADLINE_S = 300, INITRAMFS_FD = 3 };

/* The init is this very executable, so a cached image never goes stale. */
static int make_initramfs(struct slice spec, int *ret, struct error *err)
{
    AUTO_BUF archive = BUF_INIT(256 * MIB);
    AUTO_BUF self = BUF_INIT(64 * MIB);

    if (file_read(AT_FDCWD, VM_IMAGE "/" VM_MODULES, &archive, err) < 0 ||
        (*spec_text(spec, "disk") &&
         file_read(AT_FDCWD, VM_IMAGE "/" VM_ENGINE_MODULES, &archive, err) < 0) ||
        file_read(AT_FDCWD, VM_PROGRAM, &self, err) < 0)
        return err->code;
    cpio_add(&archive, "init", buf_slice(&self));
    return buf_check(&archive, err) < 0 ? err->code : file_in_memory(buf_slice(&archive), ret, err);
}

/* QEMU serves the guest any file that it can open, and /proc would have its own memory among them. */
static int give_up_proc(struct error *err)
{
    static const char *const devices[] = { "/dev/kvm", "/dev/null", "/dev/urandom" };
    AUTO_DIR top = dir_open(AT_FDCWD, "/");
    struct landlock rules;

    if (!top)
        return error_sys(err, "cannot list /");
    if (landlock_begin_nested(&rules, err) < 0 ||
        landlock_allow(&rules, dirfd(top), LANDLOCK_READ_DIR, err) < 0)
        return err->code;
    for (struct dirent *e; (e = dir_next(top));) {
        AUTO_FD fd = e->d_type == DT_LNK || text_among(e->d_name, "proc dev")
                         ? -1
                         : file_open_direct(dirfd(top), e->d_name, O_PATH);
        if (fd >= 0 && landlock_allow(&rules, fd, UINT64_MAX, err) < 0)
            return err->code;
    }
    for (size_t i = 0; i < COUNT(devices); i++) {
        AUTO_FD fd = open(devices[i], O_PATH | O_CLOEXEC);
        if (fd >= 0 &&
            landlock_allow(&rules, fd, LANDLOCK_READ | LANDLOCK_WRITE | LANDLOCK_DEVICE_IOCTL, err) < 0)
            return err->code;
    }
    return landlock_enforce(&rules, err);
}

/* A kernel picks its random address as it unpacks itself. Under KVM that is worth the time. */
static const char *choose_kernel(bool kvm)
{
    return !kvm && file_exists(AT_FDCWD, VM_IMAGE "/" VM_UNPACKED_KERNEL) ? VM_IMAGE "/" VM_UNPACKED_KERNEL
                                                                          : VM_IMAGE "/" VM_KERNEL;
}

/* One export is cached by the guest, and one is not. Both are the whole of the sandbox's view. */
static int make_arguments(struct arena *a, struct slice spec, struct strings *ret, struct error *err)
{
    bool kvm = text_is(spec_text(spec, "accel"), "kvm");
    const char *const words[] = {
        spec_text(spec, "qemu"),
        "-nodefaults",
        "-no-user-config",
        "-no-reboot",
        "-display",
        "none",
        "-machine",
        "q35,sata=off,smbus=off,vmport=off,usb=off",
        "-accel",
        kvm ? "kvm" : "tcg",
        "-cpu",
        kvm ? "host" : "max,la57=off",
        "-m",
        arena_printf(a, "%sk", spec_text(spec, "memory")),
        "-smp",
        spec_text(spec, "cpus"),
        "-kernel",
        choose_kernel(kvm),
        "-initrd",
        arena_printf(a, "/proc/self/fd/%d", INITRAMFS_FD),
        "-append",
        "console=ttyS0 quiet panic=-1 no_timer_check cryptomgr.notests",
        "-serial",
        "stdio",
        "-netdev",
        arena_printf(a, "user,id=net,ipv6=off,hostfwd=tcp:" LINE_GUEST_ON_HOST ":%d-" LINE_GUEST ":%d",
                     LINE_PORT, LINE_PORT),
        "-device",
        "virtio-net-pci,netdev=net,romfile=",
        "-virtfs",
        "local,path=/,mount_tag=system,security_model=none,multidevs=remap,readonly=on",
        "-virtfs",
        "local,path=/,mount_tag=live,security_model=none,multidevs=remap",
    };

    for (size_t i = 0; i < COUNT(words); i++)
        if (strings_add(a, ret, words[i], err) < 0)
            return err->code;

    /* Raw, so that QEMU never takes what the guest wrote for a format to parse. */
    if (*spec_text(spec, "disk") &&
        (strings_add(a, ret, "-drive", err) < 0 ||
         strings_add(a, ret, "file=" VM_DISK ",format=raw,if=virtio,discard=unmap,werror=report", err) < 0))
        return err->code;
    return LIST_PUSH(a, ret) ? 0 : error_nomem(err);
}

/* In a session of its own, so that the terminal's signals are the command's alone. */
static int become_qemu(const struct strings *argv, int initramfs, int console, struct error *err)
{
    struct rlimit files;
    int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(console, STDOUT_FILENO) < 0 ||
        dup2(console, STDERR_FILENO) < 0 || dup2(initramfs, INITRAMFS_FD) < 0 ||
        fcntl(INITRAMFS_FD, F_SETFD, 0) < 0 || close_range(INITRAMFS_FD + 1, ~0U, 0) < 0 ||
        prctl(PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L) < 0 || setsid() < 0 || chdir("/") < 0 ||
        getrlimit(RLIMIT_NOFILE, &files) < 0)
        return error_sys(err, "cannot prepare QEMU");
    files.rlim_cur = files.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &files);
    if (give_up_proc(err) < 0)
        return err->code;
    execve(argv->items[0], (char *const *)argv->items, (char *const[]){ NULL });
    return error_sys(err, "cannot run %s", argv->items[0]);
}

static int start_qemu(struct slice spec, int *ret_console, struct error *err)
{
    AUTO(arena) a = arena_new();
    AUTO_FD initramfs = -1;
    struct strings argv = { 0 };
    int ends[2];

    if (!a)
        return error_nomem(err);
    if (make_initramfs(spec, &initramfs, err) < 0 || make_arguments(a, spec, &argv, err) < 0)
        return err->code;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_sys(err, "cannot make a pipe");
    *ret_console = ends[0];

    AUTO_FD console = ends[1];
    pid_t pid = fork();
    if (pid == 0 && become_qemu(&argv, initramfs, console, err) < 0)
        _exit(write(STDERR_FILENO, err->text, strlen(err->text)) < 0 ? 126 : 125);
    return pid < 0 ? error_sys(err, "cannot create a process") : 0;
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

static int set_guest_up(struct slice spec, struct error *err)
{
    AUTO_BUF full = BUF_INIT(SPEC_BYTES_MAX);
    struct utsname names = { 0 };
    struct timespec now = { 0 };
    const struct timeval patience = { deadline_of(spec) +
                                      (*spec_text(spec, "disk") ? ENGINE_DEADLINE_S : 0) };
    struct frame answer;

    buf_add(&full, spec);
    for (const char *key, *value; spec_next(&spec, &key, &value);)
        if (open_door(key, value, &full, err) < 0)
            return error_wrap(err, "%s %s", key, value);
    (void)uname(&names);
    (void)clock_gettime(CLOCK_REALTIME, &now);
    spec_add(&full, "uid", "%u", getuid());
    spec_add(&full, "gid", "%u", getgid());
    spec_add(&full, "time", "%jd%09ld", (intmax_t)now.tv_sec, now.tv_nsec);
    spec_add(&full, "hostname", "%s", names.nodename);

    AUTO_FD line = line_dial(LINE_GUEST_ON_HOST, LINE_PORT);
    if (line < 0 || setsockopt(line, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0)
        return error_sys(err, "cannot reach the virtual machine");
    if (buf_check(&full, err) < 0 ||
        line_send(line, (struct frame){ FRAME_SETUP, .body = buf_slice(&full) }, err) < 0 ||
        line_receive(line, &full, &answer, err) < 0)
        return err->code;
    return answer.type == FRAME_DONE
               ? 0
               : error_set(err, -EIO, "cannot set the virtual machine up: %.*s", SLICE_ARGS(answer.body));
}

int vm_launch(struct error *err)
{
    static struct buf spec = BUF_INIT(SPEC_BYTES_MAX); /* the doors borrow from it */
    static int console = -1;
    int bell = bell_listen();

    if (bell < 0)
        return error_sys(err, "cannot listen");
    if (file_read(AT_FDCWD, "/.paddock/" VM_SPEC_NAME, &spec, err) < 0 ||
        start_qemu(buf_slice(&spec), &console, err) < 0 || await_guest(buf_slice(&spec), console, err) < 0)
        return err->code;
    if (line_spawn(discard_console, &console, err) < 0 || set_guest_up(buf_slice(&spec), err) < 0)
        return err->code;
    return door_answer_bell(bell, err);
}
