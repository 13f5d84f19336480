/* `--vm`: what the sandbox needs to hold a virtual machine, and the spec of that machine. */
#include "sandbox/draft.h"

#include <stdlib.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "policy/vm.h"
#include "sandbox/vm/spec.h"

enum { MEMORY_KIB = 2 * 1024 * 1024, CPUS_MAX = 4, ACCEL_KVM = 0 };
enum { FILES_AUTO, FILES_VIRTIOFS, FILES_9P };

static const char rule[] = "the virtual machine";

/* *ret stays as it is if no directory of `search` has a program of that name which can be trusted. */
static int find_program(struct draft *d, const char *search, const char *name, const char **ret,
                        struct error *err)
{
    for (struct slice dir, dirs = slice_of(search ? search : "/usr/bin");
         !*ret && slice_next_field(&dirs, ':', &dir);) {
        struct resolved r;
        if (dir.len == 0 || dir.ptr[0] != '/')
            continue;
        if (draft_resolve(d, arena_printf(d->arena, "%.*s/%s", SLICE_ARGS(dir), name), &r, err) < 0)
            return err->code;
        if (!r.missing && !draft_is_tainted(d, r.path))
            *ret = r.path;
    }
    return 0;
}

static int find_qemu(struct draft *d, struct error *err)
{
    struct utsname machine = { 0 };

    if (uname(&machine) < 0 || !text_is(machine.machine, "x86_64"))
        return error_set(err, -ENOTSUP, "--vm works only on x86-64 so far");
    if (find_program(d, getenv("PATH"), "qemu-system-x86_64", &d->qemu, err) < 0)
        return err->code;
    return d->qemu ? 0
                   : error_set(err, -ENOENT,
                               "--vm needs qemu-system-x86_64, which is not on PATH. Install QEMU (in "
                               "Debian, qemu-system-x86)");
}

/* Only paddock-vm can tell whether it is the right one, since that takes running it. */
static int offer_virtiofsd(struct draft *d, struct buf *spec, struct error *err)
{
    const struct request *r = d->request;
    const char *drivers = path_join(d->arena, vm_image(r->policy, r->places), VM_VIRTIOFS_MODULES),
               *daemon = NULL;
    unsigned wish = vm_number(r->policy, KEY_VM_FILES, FILES_AUTO);

    if (wish == FILES_9P)
        return 0;
    if (!drivers)
        return error_nomem(err);
    if (find_program(d, getenv("PATH"), "virtiofsd", &daemon, err) < 0 ||
        find_program(d, "/usr/libexec:/usr/lib", "virtiofsd", &daemon, err) < 0)
        return err->code;
    if (daemon && file_exists(AT_FDCWD, drivers)) {
        spec_add(spec, "virtiofsd", "%s", daemon);
        spec_add(spec, "virtiofs-only", "%d", wish == FILES_VIRTIOFS);
    } else if (wish == FILES_VIRTIOFS) {
        return error_set(err, -ENOENT, "vm.files: %s",
                         daemon ? "the guest's kernel has no virtiofs driver. Run: paddock vm setup"
                                : "virtiofsd is not installed");
    }
    return 0;
}

static int add_kvm(struct draft *d, struct error *err)
{
    AUTO_FD fd = open("/dev/kvm", O_RDWR | O_CLOEXEC);

    if (fd >= 0)
        return strings_add(d->arena, &d->plan.devices, "/dev/kvm", err);
    return error_sys(err, "--vm cannot use /dev/kvm") < 0
               ? error_advise(err,
                              "%s. For emulation, which is much slower, write `vm: {accel: tcg}` in a policy",
                              err->code == -EACCES ? "Join its group" : "Switch virtualisation on")
               : 0;
}

static int add_own(struct draft *d, const char *inside, const char *source, const char *absent,
                   struct error *err)
{
    struct resolved r;

    if (path_resolve(d->arena, source, &r, err) < 0)
        return err->code;
    if (r.missing)
        return error_set(err, -ENOENT, "%s", absent);
    return draft_mount(d, (struct mount){ MOUNT_OWN, inside, r.path, false, rule }, err);
}

/* `why` plans too, and needs no machine. */
static bool is_wanted(const struct draft *d)
{
    return policy_uses_vm(d->request->policy) && *d->request->run_id;
}

int draft_machine(struct draft *d, struct error *err)
{
    const struct request *r = d->request;
    const char *program =
        path_join(d->arena, path_parent(d->arena, r->executables.items[1]), path_name(VM_PROGRAM));

    if (!is_wanted(d))
        return 0;
    d->plan.in_machine = true;
    if (vm_check_policy(r->policy, err) < 0 || find_qemu(d, err) < 0 ||
        add_own(d, VM_PROGRAM, program,
                "--vm needs paddock-vm, which is built only where there is a static C library", err) < 0 ||
        add_own(d, VM_IMAGE, vm_image(r->policy, r->places), "--vm has no kernel yet. Run: paddock vm setup",
                err) < 0 ||
        (vm_number(r->policy, KEY_VM_ACCEL, ACCEL_KVM) == ACCEL_KVM && add_kvm(d, err) < 0))
        return err->code;
    return draft_machine_root(d, err);
}

/* A mount inside a live one comes along with it. */
static void add_mounts(const struct plan *p, struct buf *spec)
{
    const char *live = NULL, *scratch = NULL;

    for (size_t i = 0; i < p->mounts.len; i++) {
        const struct mount *m = &p->mounts.items[i];
        if (m->kind == MOUNT_LINK || text_is(m->path, VM_DISK) || (live && path_within(m->path, live)))
            continue;
        if (m->kind == MOUNT_SCRATCH)
            spec_add(spec, "scratch", "%s", scratch = m->path);
        else if (m->writable || m->asked_for || (scratch && path_within(m->path, scratch)))
            spec_add(spec, "live", "%s", live = m->path);
    }
}

static int add_sockets(const struct plan *p, struct buf *spec, struct error *err)
{
    spec_add(spec, "packets", INSIDE_SOCKET);
    if (p->agent)
        spec_add(spec, "socket", INSIDE_AGENT);
    for (size_t i = 0; i < p->sockets.len; i++) {
        if (file_is_directory(AT_FDCWD, p->sockets.items[i]))
            return error_set(err, -EINVAL,
                             "a directory of sockets cannot work under --vm. Name each socket in %s",
                             p->sockets.items[i]);
        spec_add(spec, "socket", "%s", p->sockets.items[i]);
    }
    return 0;
}

int draft_machine_spec(struct draft *d, struct error *err)
{
    const struct policy *policy = d->request->policy;
    const struct net_policy *net = d->request->net;
    AUTO_BUF spec = BUF_INIT(SPEC_BYTES_MAX);

    if (!is_wanted(d))
        return 0;

    long here = sysconf(_SC_NPROCESSORS_ONLN);
    bool kvm = vm_number(policy, KEY_VM_ACCEL, ACCEL_KVM) == ACCEL_KVM;
    unsigned memory = vm_number(policy, KEY_VM_MEMORY, MEMORY_KIB);
    if (vm_number(policy, KEY_MEMORY, UINT32_MAX) <= memory)
        return error_set(err, -EINVAL,
                         "limits.memory bounds QEMU, so it must be well over vm.memory (%u MiB)",
                         memory / 1024);
    spec_add(&spec, "qemu", "%s", d->qemu);
    spec_add(&spec, "accel", kvm ? "kvm" : "tcg");
    spec_add(&spec, "memory", "%u", memory);
    spec_add(&spec, "cpus", "%u",
             vm_number(policy, KEY_VM_CPUS,
                       !kvm || here < 1  ? 1
                       : here > CPUS_MAX ? CPUS_MAX
                                         : (unsigned)here));
    if (offer_virtiofsd(d, &spec, err) < 0 || draft_machine_root_spec(d, &spec, err) < 0)
        return err->code;
    add_mounts(&d->plan, &spec);
    for (size_t i = 0; i < net->publish.len; i++)
        spec_add(&spec, "publish", "%u", net->publish.items[i].port);
    for (size_t i = 0; i < net->host_ports.len; i++)
        spec_add(&spec, "host-port", "%u", net->host_ports.items[i].port);
    return add_sockets(&d->plan, &spec, err) < 0 ? err->code : draft_generate(d, VM_SPEC_NAME, &spec, err);
}
