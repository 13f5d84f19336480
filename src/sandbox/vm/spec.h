/* spec: what paddock-vm is to build, as records of a key and a value. No I/O.
 *
 * The tier is the ordinary sandbox, with paddock-vm as its command:
 *
 *     paddock-vm (host)    launch: starts QEMU.  client: is the command, to init and the supervisor
 *      |- virtiofsd        serves the sandbox's own file view. Without it, QEMU does that by 9p
 *      `- QEMU             dials from the sandbox's network
 *          `- paddock-vm   PID 1 of the guest.  guest_files: mounts that view.  guest_job: runs the command
 *
 * So grants, covers, layers and the gateway need no second form, and whoever breaks out of the guest is in
 * the process tier. The planner writes the spec, and the launcher adds what only it knows. */
#pragma once

#include "base/buf.h"

#define VM_DIR "/.paddock/vm"
#define VM_PROGRAM VM_DIR "/paddock-vm"
#define VM_JOINER "paddock-vm-join" /* its name when the guest is there already */
#define VM_IMAGE VM_DIR "/image"    /* holds the next five */
#define VM_KERNEL "kernel"
#define VM_UNPACKED_KERNEL "kernel.elf" /* may be missing */
#define VM_MODULES "modules.cpio"
#define VM_ENGINE_MODULES "engine.cpio"
#define VM_VIRTIOFS_MODULES "virtiofs.cpio" /* missing if the kernel cannot do that */
#define VM_DISK VM_DIR "/disk"
#define VM_ENGINE_SOCKET "/var/run/docker.sock"
#define VM_SPEC_NAME "vm.spec"

enum { SPEC_BYTES_MAX = 4 * 1024 * 1024 };
enum { VM_MODULES_MAX = 128 }; /* the archives' files are module.N, numbered in one series */

/*   qemu PATH, accel NAME, memory KIB, cpus N, root 1
 *   virtiofsd PATH  may serve the files. With `virtiofs-only 1` it must
 *   scratch PATH    is memory of the guest's own
 *   live PATH       is not cached, since it may change. In the plan's order with `scratch`
 *   directory PATH, remove PATH     are made and removed in the guest's writable system
 *   disk PATH       asks for an engine; PATH is the host's name for VM_DISK. With it come dockerd PATH,
 *                   containerd PATH, mkfs.ext4 PATH and engine-variable NAME=VALUE
 *   publish PORT, host-port PORT, socket PATH, packets PATH
 *
 * From the launcher:
 *   door "PORT PATH" and packet-door likewise, uid N, gid N, time SECONDS, hostname NAME
 *   system-share TYPE, live-share TYPE      9p or virtiofs
 *   inodes N        virtiofsd can hold only so many */
PRINTF(3, 4) void spec_add(struct buf *out, const char *key, const char *fmt, ...);

/* Takes the next record. Both borrow from it, and end in NUL. */
MUST_USE bool spec_next(struct slice *rest, const char **ret_key, const char **ret_value);

/* The first value of `key`, or "". As a number, or 0. */
const char *spec_text(struct slice spec, const char *key);
uint64_t spec_number(struct slice spec, const char *key);

/* Whether the guest writes to its system, on an overlay. */
static inline bool spec_has_own_system(struct slice spec)
{
    return spec_number(spec, "root") || *spec_text(spec, "disk");
}
