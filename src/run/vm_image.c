#include "run/vm_image.h"

#include <glob.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "base/tree.h"
#include "policy/vm.h"
#include "run/host_program.h"
#include "run/say.h"
#include "sandbox/vm/bzimage.h"
#include "sandbox/vm/cpio.h"
#include "sandbox/vm/spec.h"

#define IMAGE_BYTES_MAX (256 * MIB)
#define DISK_BYTES ((off_t)64 << 30)

enum { DEPTH_MAX = 16 };

/* Each has an archive, so that a guest loads only what it uses. */
static const struct group {
    const char *archive;
    enum { NEEDS_ALL, ALL_OR_NONE, TAKES_ANY } need;
    const char *drivers;
} groups[] = {
    { VM_MODULES, NEEDS_ALL, "virtio_pci virtio_net 9pnet_virtio 9p overlay" },

    /* Kernels differ in which of these they have, so the engine is left to complain of one that is missing.
     */
    { VM_ENGINE_MODULES, TAKES_ANY,
      "crc32c_generic crc32c virtio_blk ext4 veth br_netfilter nft_compat nft_chain_nat nft_counter nft_ct "
      "nft_masq nft_nat iptable_filter iptable_nat iptable_raw nf_conntrack_netlink xt_addrtype xt_conntrack "
      "xt_MASQUERADE xt_nat xt_set xt_tcpudp" },
    { VM_VIRTIOFS_MODULES, ALL_OR_NONE, "virtiofs" },
};

static const struct {
    const char *suffix, *program;
} forms[] = { { ".ko" }, { ".ko.xz", "xz" }, { ".ko.zst", "zstd" }, { ".ko.gz", "gzip" } };

/* Unpacks into the directory $1 the kernel that Debian's or Ubuntu's name for the latest one stands for. Its
 * modules may be a package of their own. */
static const char fetch_script[] =
    "parts() { LC_ALL=C apt-cache depends \"$@\" 2>/dev/null |\n"
    "    awk '$1 == \"Depends:\" && $2 ~ /^linux-(image|modules)-[0-9]/ { print $2 }'; }\n"
    "image=$(parts linux-image-amd64 linux-image-virtual) && [ -n \"$image\" ] && cd \"$1\" &&\n"
    "    apt-get download $image $(parts $image) || exit\n"
    "for package in ./*.deb; do dpkg -x \"$package\" . || exit; done";

struct maker {
    const struct setting *setting;
    struct strings files, taken; /* every module's path; the names of those that are seen to */
    struct buf kernel, unpacked, built_in, archive;
    struct {
        size_t start, end; /* in `archive` */
        bool lacking;
    } parts[COUNT(groups)];
    unsigned count;
};

static int list_modules(struct maker *m, const char *dir, unsigned depth, struct error *err)
{
    AUTO_DIR listing = dir && depth < DEPTH_MAX ? dir_open(AT_FDCWD, dir) : NULL;

    for (struct dirent *e; listing && (e = dir_next(listing));) {
        const char *path = path_join(m->setting->arena, dir, e->d_name);
        if ((e->d_type == DT_DIR ? list_modules(m, path, depth + 1, err)
                                 : strings_add(m->setting->arena, &m->files, path, err)) < 0)
            return err->code;
    }
    return 0;
}

/* In a module's name, - and _ are alike. Returns what follows the name in the file's, or NULL. */
static const char *after_name(const char *file, const char *name)
{
    for (; *name; name++, file++)
        if (*file != *name && !(*file && strchr("-_", *file) && strchr("-_", *name)))
            return NULL;
    return file;
}

/* -ENOENT: there is no such module. */
static int read_module(const struct maker *m, const char *name, struct buf *out, struct error *err)
{
    for (size_t i = 0; i < m->files.len; i++) {
        const char *path = m->files.items[i], *suffix = after_name(path_name(path), name);
        for (size_t f = 0; suffix && f < COUNT(forms); f++) {
            const char *argv[] = { forms[f].program, "-dc", path };
            struct host_call call = { { argv, COUNT(argv) }, .output = out };
            if (!text_is(suffix, forms[f].suffix))
                continue;
            if (!forms[f].program)
                return file_read(AT_FDCWD, path, out, err);
            if (host_program_run(&(struct host){ m->setting }, &call, err) < 0 || call.status != 0)
                return error_set(err, -EIO, "cannot unpack %s. It is damaged, or %s is not installed", path,
                                 forms[f].program);
            return 0;
        }
    }
    return error_set(err, -ENOENT, "it lacks the driver %s", name);
}

static bool is_built_in(const struct maker *m, const char *name)
{
    struct slice line;
    char path[256];

    for (struct slice rest = buf_slice(&m->built_in); slice_next_field(&rest, '\n', &line);) {
        const char *suffix =
            slice_to_text(line, path, sizeof path) ? after_name(path_name(path), name) : NULL;
        if (suffix && text_is(suffix, ".ko"))
            return true;
    }
    return false;
}

/* After those that it depends on, which the module itself names: an unpacked package has no modules.dep. */
static int add_module(struct maker *m, const char *name, struct error *err)
{
    static const char label[] = "depends=";
    AUTO_BUF bytes = BUF_INIT(IMAGE_BYTES_MAX);
    struct slice needed;
    char file[32];

    if (!name)
        return error_nomem(err);
    if (strings_have(&m->taken, name) || is_built_in(m, name))
        return 0;
    if (strings_add(m->setting->arena, &m->taken, name, err) < 0 || read_module(m, name, &bytes, err) < 0)
        return err->code;

    const char *found = memmem(buf_text(&bytes), bytes.len, label, strlen(label));
    for (struct slice rest = slice_of(found ? found + strlen(label) : "");
         slice_next_field(&rest, ',', &needed);)
        if (add_module(m, arena_copy(m->setting->arena, needed), err) < 0)
            return err->code;
    if (m->count == VM_MODULES_MAX)
        return error_set(err, -E2BIG, "its drivers need more than %d modules", VM_MODULES_MAX);
    text_format(file, sizeof file, "module.%u", m->count++);
    cpio_add(&m->archive, file, buf_slice(&bytes));
    return buf_check(&m->archive, err);
}

static int add_group(struct maker *m, size_t i, struct error *err)
{
    m->parts[i].start = m->archive.len;
    for (struct slice name, rest = slice_of(groups[i].drivers); slice_next_field(&rest, ' ', &name);) {
        int r = add_module(m, arena_copy(m->setting->arena, name), err);
        if (r < 0 && (r != -ENOENT || groups[i].need == NEEDS_ALL))
            return r;
        m->parts[i].lacking |= r < 0 && groups[i].need == ALL_OR_NONE;
    }
    m->parts[i].end = m->archive.len;
    return 0;
}

/* An emulated processor would spend most of a boot on this. It only saves time, so it may come to nothing. */
static void unpack_kernel(struct maker *m)
{
    const char *argv[] = { NULL, "-dc" };
    struct host_call call = { { argv, COUNT(argv) }, .output = &m->unpacked };
    struct error unneeded;

    if (!bzimage_payload(buf_slice(&m->kernel), &call.input, &argv[0]) ||
        host_program_run(&(struct host){ m->setting }, &call, &unneeded) < 0 || call.status != 0 ||
        !bzimage_starts_unpacked(buf_slice(&m->unpacked)))
        buf_free(&m->unpacked);
}

static int gather(struct maker *m, const char *kernel, const char **ret_version, struct error *err)
{
    static const char *const places[] = { "../lib/modules", "../usr/lib/modules", ".." };
    struct arena *a = m->setting->arena;
    struct resolved found;
    struct slice release;

    if (host_resolve_trusted(&(struct host){ m->setting }, kernel, &found, err) < 0 ||
        file_read(AT_FDCWD, found.path, &m->kernel, err) < 0)
        return err->code;
    if (!bzimage_release(buf_slice(&m->kernel), &release))
        return error_set(err, -EINVAL, "it is not a Linux kernel for x86");
    if (!(*ret_version = arena_copy(a, release)))
        return error_nomem(err);
    for (size_t i = 0; i < COUNT(places) && m->built_in.len == 0; i++) {
        const char *dir = path_join(a, path_join(a, path_parent(a, found.path), places[i]), *ret_version);
        const char *list = path_join(a, dir, "modules.builtin");
        if (list && file_read(AT_FDCWD, list, &m->built_in, err) == 0 &&
            list_modules(m, path_join(a, dir, "kernel"), 0, err) < 0)
            return err->code;
    }
    if (m->built_in.len == 0)
        return error_set(err, -ENOENT, "its modules are not in ../lib/modules/%s", *ret_version);
    for (size_t i = 0; i < COUNT(groups); i++)
        if (add_group(m, i, err) < 0)
            return err->code;
    unpack_kernel(m);
    return 0;
}

/* Whole or not at all. A run that has the old image mounted keeps it. */
static int store(int state, const char *name, const struct maker *m, struct error *err)
{
    static const char fresh[] = "new";

    if (tree_remove(state, fresh, err) < 0)
        return err->code;
    AUTO_FD dir = mkdirat(state, fresh, 0700) < 0 ? -1 : file_open_direct(state, fresh, O_PATH);
    if (dir < 0)
        return error_sys(err, "cannot keep the image");
    for (size_t i = 0; i < COUNT(groups); i++) {
        struct slice part =
            slice_from(buf_text(&m->archive) + m->parts[i].start, m->parts[i].end - m->parts[i].start);
        if (!m->parts[i].lacking && file_replace(dir, groups[i].archive, part, err) < 0)
            return err->code;
    }
    if (file_replace(dir, VM_KERNEL, buf_slice(&m->kernel), err) < 0 ||
        (m->unpacked.len > 0 && file_replace(dir, VM_UNPACKED_KERNEL, buf_slice(&m->unpacked), err) < 0) ||
        tree_remove(state, name, err) < 0)
        return err->code;
    return renameat(state, fresh, state, name) < 0 ? error_sys(err, "cannot keep the image") : 0;
}

static int prepare_from(const struct setting *s, const char *kernel, int state, const char *name,
                        const char **ret_version, struct error *err)
{
    struct maker m = { s, .kernel = BUF_INIT(IMAGE_BYTES_MAX), .unpacked = BUF_INIT(IMAGE_BYTES_MAX),
                       .built_in = BUF_INIT(MIB), .archive = BUF_INIT(IMAGE_BYTES_MAX) };

    int r = !kernel                                    ? error_nomem(err)
            : gather(&m, kernel, ret_version, err) < 0 ? error_wrap(err, "the kernel %s will not do", kernel)
                                                       : store(state, name, &m, err);
    buf_free(&m.kernel);
    buf_free(&m.unpacked);
    buf_free(&m.built_in);
    buf_free(&m.archive);
    return r;
}

/* apt shows its own progress, and checks the package's signature. */
static int fetch(const struct setting *s, const char *dir, const char **ret_kernel, struct error *err)
{
    const char *argv[] = { "sh", "-c", fetch_script, "sh", dir },
               *pattern = path_join(s->arena, dir, "boot/vmlinuz-*");
    glob_t found = { 0 };
    int status = -1;
    pid_t pid;

    if (!pattern)
        return error_nomem(err);
    if (file_make_directories(dir, err) < 0 ||
        host_program_start(&(struct host){ s }, &(struct strings){ argv, COUNT(argv) },
                           (int[]){ STDIN_FILENO, STDERR_FILENO, STDERR_FILENO }, &pid, err) < 0)
        return err->code;
    (void)TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));

    bool ok = status == 0 && glob(pattern, 0, NULL, &found) == 0;
    *ret_kernel = ok ? arena_copy(s->arena, slice_of(found.gl_pathv[0])) : NULL;
    globfree(&found);
    return ok ? 0
              : error_set(err, -ENOENT,
                          "cannot fetch a kernel with apt. Run `apt-get update` as root; or unpack your "
                          "distribution's kernel package, and name its vmlinuz as `vm: {kernel: PATH}` in "
                          "your policy");
}

/* Fedora and Arch keep a copy with the modules, and Arch has none in /boot that is named for its release. */
static const char *running_kernel(struct arena *a, const char *release)
{
    const char *with_modules = arena_printf(a, "/usr/lib/modules/%s/vmlinuz", release);

    return with_modules && access(with_modules, R_OK) == 0 ? with_modules
                                                           : arena_printf(a, "/boot/vmlinuz-%s", release);
}

int vm_image_prepare(const struct setting *s, const char **ret_version, struct error *err)
{
    const char *kernel = vm_kernel(&s->policy, &s->places), *image = vm_image(&s->policy, &s->places);
    const char *dir = path_parent(s->arena, image), *unpacked = path_join(s->arena, dir, "package");
    struct utsname running = { 0 };
    struct error left;

    if (!unpacked || uname(&running) < 0)
        return error_nomem(err);
    if (file_make_directories(dir, err) < 0)
        return err->code;

    AUTO_FD state = open(dir, O_PATH | O_CLOEXEC);
    if (*kernel)
        return prepare_from(s, kernel, state, path_name(image), ret_version, err);
    if (prepare_from(s, running_kernel(s->arena, running.release), state, path_name(image), ret_version,
                     err) == 0)
        return 0;
    say("%s. Fetching the distribution's, which is not installed by that", err->text);

    int r = tree_remove(state, path_name(unpacked), err) < 0 || fetch(s, unpacked, &kernel, err) < 0
                ? err->code
                : prepare_from(s, kernel, state, path_name(image), ret_version, err);
    if (tree_remove(state, path_name(unpacked), &left) < 0)
        say("%s", left.text);
    return r;
}

int vm_disk_claim(const struct setting *s, int *ret_lock, struct error *err)
{
    if (!policy_uses_vm(&s->policy) || !vm_number(&s->policy, KEY_VM_DOCKER, false))
        return 0;

    const char *home = setting_private_home(s), *path = home ? vm_disk(s->arena, home) : NULL;
    if (!path)
        return error_nomem(err);

    AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_sys(err, "cannot open %s", path);
    if (flock(fd, LOCK_EX | LOCK_NB) < 0)
        return errno != EWOULDBLOCK
                   ? error_sys(err, "cannot lock %s", path)
                   : error_set(err, -EBUSY,
                               "vm.docker: another run in this repository is using the images. "
                               "Join it with `paddock exec`, or end it with `paddock stop`");
    if (ftruncate(fd, DISK_BYTES) < 0)
        return error_sys(err, "cannot make the disk %s", path);
    *ret_lock = fd_move(&fd);
    return 0;
}
