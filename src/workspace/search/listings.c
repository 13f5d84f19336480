#include "workspace/search/listings.h"

#include <linux/magic.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <time.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/places.h"

/* Then a checksum, and each stamp with its listing, in native order. */
#define HEADER "paddock-listings 1\n"

enum {
    FILE_BYTES_MAX = 512 * 1024 * 1024,
    NAMES_WORTH_SAVING = 1000,
    NAMES_PER_DIRECTORY = 10, /* what opening one costs */
};

struct stamp {
    uint64_t device, inode;
    int64_t seconds;
    uint32_t nanoseconds, len;
};

struct listing {
    struct stamp stamp; /* an inode of 0: the slot is free */
    uint8_t *names;
    atomic_bool used; /* by this run. The others are of directories that have gone */
};

struct listings {
    struct arena *arena;
    const char *state, *root, *file;
    const struct sieve *sieve;
    bool loaded;
    struct listing *slots;
    size_t n_slots, n_taken; /* the first is a power of two */
    size_t names_read;       /* since the file was read or written */
    dev_t device;            /* the last that was asked about */
    bool keeps_ctime;
    struct listings *other;
    pthread_mutex_t lock; /* of the slots, for whoever draws on them */
};

bool listing_next(struct slice *rest, struct listed *ret)
{
    struct slice type;

    if (!slice_take(rest, 1, &type))
        return false;
    ret->type = type.ptr[0];
    return slice_cut(rest, '\0', &ret->name);
}

struct listings *listings_new(struct arena *a, const char *state, const char *root, const struct sieve *sieve)
{
    struct listings *l = arena_alloc(a, sizeof *l);

    if (l)
        *l = (struct listings){
            a, state, root, .sieve = sieve, .loaded = !state, .lock = PTHREAD_MUTEX_INITIALIZER
        };
    return l;
}

static uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return sum ^ sum >> 32;
}

/* Against accidents only. A digest would take as long as the rest of the search. */
static uint64_t checksum(struct slice bytes)
{
    uint64_t sum = mix(1, bytes.len), word;
    size_t at = 0;

    for (; at + sizeof word <= bytes.len; at += sizeof word) {
        memcpy(&word, bytes.ptr + at, sizeof word);
        sum = mix(sum, word);
    }
    for (; at < bytes.len; at++)
        sum = mix(sum, bytes.ptr[at]);
    return sum;
}

static struct listing *slot_for(const struct listings *l, uint64_t device, uint64_t inode)
{
    for (size_t i = mix(device, inode);; i++) {
        struct listing *s = &l->slots[i & (l->n_slots - 1)];
        if (s->stamp.inode == 0 || (s->stamp.inode == inode && s->stamp.device == device))
            return s;
    }
}

static bool make_room(struct listings *l, size_t wanted)
{
    struct listing *old = l->slots;
    size_t n_old = l->n_slots, n = n_old ? n_old : 64;

    while (n - n / 4 < wanted)
        n *= 2;
    if (n == n_old)
        return true;

    struct listing *slots = arena_alloc(l->arena, n * sizeof *slots);
    if (!slots)
        return false;
    l->slots = slots;
    l->n_slots = n;
    for (size_t i = 0; i < n_old; i++)
        if (old[i].stamp.inode)
            *slot_for(l, old[i].stamp.device, old[i].stamp.inode) = old[i];
    return true;
}

static bool take_listing(struct slice *rest, struct stamp *stamp, struct slice *names)
{
    struct slice bytes;

    if (!slice_take(rest, sizeof *stamp, &bytes))
        return false;
    memcpy(stamp, bytes.ptr, sizeof *stamp);
    return slice_take(rest, stamp->len, names);
}

static void index_file(struct listings *l, uint8_t *bytes, size_t len)
{
    struct slice all = slice_from(bytes, len), field, names;
    struct stamp stamp;
    uint64_t sum;
    size_t count = 0;

    if (!slice_skip(&all, HEADER) || !slice_take(&all, sizeof sum, &field))
        return;
    memcpy(&sum, field.ptr, sizeof sum);
    for (struct slice rest = all; take_listing(&rest, &stamp, &names);)
        count++;
    if (sum != checksum(all) || !make_room(l, count))
        return;
    for (; take_listing(&all, &stamp, &names); l->n_taken++)
        *slot_for(l, stamp.device, stamp.inode) = (struct listing){ stamp, bytes + (names.ptr - bytes) };
}

static const char *file_name(const struct listings *l)
{
    AUTO_BUF globs = BUF_INIT(64 * MIB);
    const char *key = places_key(l->arena, l->root);

    for (size_t i = 0; i < l->sieve->globs.len; i++)
        buf_add(&globs, slice_from(l->sieve->globs.items[i], strlen(l->sieve->globs.items[i]) + 1));

    struct digest sought = digest_of(buf_slice(&globs));
    return key && !globs.failure ? arena_printf(l->arena, "%s/listings/%s.%.32s", l->state, key, sought.hex)
                                 : NULL;
}

static void load(struct listings *l)
{
    struct stat st;

    l->loaded = true;
    l->file = file_name(l);

    AUTO_FD fd = l->file ? open(l->file, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd < 0 || fstat(fd, &st) < 0 || st.st_size > FILE_BYTES_MAX)
        return;
    uint8_t *bytes = arena_alloc(l->arena, (size_t)st.st_size);
    if (bytes && read(fd, bytes, (size_t)st.st_size) == st.st_size)
        index_file(l, bytes, (size_t)st.st_size);
}

size_t listings_count(struct listings *l)
{
    if (!l->loaded)
        load(l);
    return l->n_taken;
}

/* Elsewhere ctime is mtime by another name (FAT), or comes from another clock and a cache (NFS, FUSE, 9p). */
static bool keeps_ctime(struct listings *l, int fd, dev_t device)
{
    static const uint32_t zfs = 0x2fc12fc1, bcachefs = 0xca451a4e;
    const uint32_t local[] = { EXT4_SUPER_MAGIC,
                               XFS_SUPER_MAGIC,
                               BTRFS_SUPER_MAGIC,
                               F2FS_SUPER_MAGIC,
                               TMPFS_MAGIC,
                               OVERLAYFS_SUPER_MAGIC,
                               zfs,
                               bcachefs };
    struct statfs fs;

    if (device == l->device)
        return l->keeps_ctime;
    l->device = device;
    l->keeps_ctime = false;
    if (fstatfs(fd, &fs) == 0)
        for (size_t i = 0; i < COUNT(local); i++)
            l->keeps_ctime |= (uint32_t)fs.f_type == local[i];
    return l->keeps_ctime;
}

/* Changes are stamped from the coarse clock, so two within a tick can share a stamp. Some file systems keep
 * whole seconds. */
static bool has_settled(const struct timespec *ctime, const struct timespec *now)
{
    int64_t seconds = now->tv_sec - ctime->tv_sec;

    if (seconds < 0 || seconds > 2)
        return seconds > 0;
    return ctime->tv_nsec != 0 && seconds * 1000000000 + now->tv_nsec - ctime->tv_nsec > 10000000;
}

static void keep(struct listings *l, const struct stat *st, struct slice names)
{
    if (st->st_ino == 0 || names.len > UINT32_MAX || !make_room(l, l->n_taken + 1))
        return;

    struct listing *s = slot_for(l, st->st_dev, st->st_ino);
    uint8_t *space = names.len <= s->stamp.len ? s->names : arena_alloc(l->arena, names.len);
    if (names.len > 0 && !space)
        return;
    if (names.len > 0)
        memcpy(space, names.ptr, names.len);
    l->n_taken += s->stamp.inode == 0;
    *s = (struct listing){
        { st->st_dev, st->st_ino, st->st_ctim.tv_sec, (uint32_t)st->st_ctim.tv_nsec, (uint32_t)names.len },
        space,
        true,
    };
}

bool listings_peek(struct listings *l, const struct stat *st, struct slice *ret)
{
    struct listing *s = listings_count(l) > 0 ? slot_for(l, st->st_dev, st->st_ino) : NULL;

    if (!s || s->stamp.inode == 0 || s->stamp.seconds != st->st_ctim.tv_sec ||
        s->stamp.nanoseconds != st->st_ctim.tv_nsec)
        return false;
    atomic_store_explicit(&s->used, true, memory_order_relaxed);
    *ret = slice_from(s->names, s->stamp.len);
    return true;
}

void listings_draw_on(struct listings *l, struct listings *other)
{
    l->other = other;
}

bool listings_recall(struct listings *l, const struct stat *st, struct slice *ret)
{
    struct slice theirs;

    if (l->other && !listings_peek(l, st, ret)) {
        (void)pthread_mutex_lock(&l->other->lock);
        if (listings_peek(l->other, st, &theirs)) {
            keep(l, st, theirs);
            l->names_read += NAMES_PER_DIRECTORY;
        }
        (void)pthread_mutex_unlock(&l->other->lock);
    }
    return listings_peek(l, st, ret);
}

static int add_entry(const struct sieve *sieve, int fd, const struct dirent64 *e, struct buf *out)
{
    const char *name = e->d_name;
    uint8_t type = e->d_type;
    struct stat st;

    if (type == DT_UNKNOWN && fstatat(fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : -1;
    if (type == DT_UNKNOWN)
        type = (uint8_t)IFTODT(st.st_mode);
    if (type == DT_DIR ? name[0] == '.' && (text_is(name, ".") || text_is(name, ".."))
                       : type != DT_LNK && sieve && !sieve_passes(sieve, name))
        return 0;
    buf_add(out, slice_from(&type, 1));
    buf_add(out, slice_from(name, strlen(name) + 1));
    return 0;
}

int listings_read(struct listings *l, const struct sieve *sieve, int fd, struct buf *out, struct error *err)
{
    alignas(struct dirent64) char bytes[32 * KIB];
    size_t start = out->len, names = NAMES_PER_DIRECTORY;
    struct timespec now = { 0 };
    struct stat st;
    ssize_t n;

    /* In this order, so that any change which the listing misses has a later stamp. */
    (void)clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (fstatat(fd, ".", &st, 0) < 0)
        return error_sys(err, "cannot enter it");
    while ((n = getdents64(fd, bytes, sizeof bytes)) > 0) {
        for (ssize_t at = 0; at < n; names++) {
            const struct dirent64 *e = (const void *)(bytes + at);
            if (add_entry(sieve, fd, e, out) < 0)
                return error_sys(err, "cannot list it");
            at += e->d_reclen;
        }
    }
    if (n < 0)
        return error_sys(err, "cannot list it");
    if (buf_check(out, err) < 0)
        return err->code;
    if (l && has_settled(&st.st_ctim, &now) && keeps_ctime(l, fd, st.st_dev)) {
        (void)pthread_mutex_lock(&l->lock);
        keep(l, &st, slice_from(buf_text(out) + start, out->len - start));
        (void)pthread_mutex_unlock(&l->lock);
        l->names_read += names;
    }
    return 0;
}

static int write_file(const struct listings *l, struct error *err)
{
    AUTO_BUF body = BUF_INIT(FILE_BYTES_MAX);
    const char *dir = path_parent(l->arena, l->file);

    for (const struct listing *s = l->slots; s < l->slots + l->n_slots; s++) {
        if (s->used) {
            buf_add(&body, slice_from(&s->stamp, sizeof s->stamp));
            buf_add(&body, slice_from(s->names, s->stamp.len));
        }
    }
    if (!dir)
        return error_nomem(err);
    if (buf_check(&body, err) < 0 || file_make_directories(dir, err) < 0)
        return err->code;

    /* Renaming over the old file would wait for the disk. Whoever reads half of this one finds it damaged. */
    uint64_t sum = checksum(buf_slice(&body));
    (void)unlink(l->file);
    AUTO_FD fd = open(l->file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_sys(err, "cannot write %s", l->file);
    if (fd_write_all(fd, slice_of(HEADER), err) < 0 ||
        fd_write_all(fd, slice_from(&sum, sizeof sum), err) < 0)
        return err->code;
    return fd_write_all(fd, buf_slice(&body), err);
}

void listings_save(struct listings *l)
{
    struct error ignored;

    if (l->file && l->names_read >= NAMES_WORTH_SAVING && write_file(l, &ignored) == 0)
        l->names_read = 0;
}
