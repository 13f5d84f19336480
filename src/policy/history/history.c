#include "policy/history/history.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

#include "base/file.h"

enum { CELLS_MAX = 4096, MUTEX = 0 }; /* the byte that is locked; a cell's first stands for its watchers */

static const char header[64] = "paddock-history 1\n";

int64_t history_now(void)
{
    struct timespec t = { 0 };

    (void)clock_gettime(CLOCK_REALTIME, &t);
    return (int64_t)t.tv_sec * 1000 + t.tv_nsec / 1000000;
}

static int lock_byte(const struct history *h, int command, short type, off_t at)
{
    struct flock lock = { .l_type = type, .l_start = at, .l_len = 1 };

    return (int)TEMP_FAILURE_RETRY(fcntl(h->fd, command, &lock));
}

static int lock(const struct history *h, struct error *err)
{
    return lock_byte(h, F_OFD_SETLKW, F_WRLCK, MUTEX) < 0 ? error_sys(err, "cannot lock the rules' memory")
                                                          : 0;
}

/* Even this takes memory of the kernel, and every run in the repository is waiting for it. */
static void unlock(const struct history *h)
{
    for (int tries = 0; tries < 100 && lock_byte(h, F_OFD_SETLK, F_UNLCK, MUTEX) < 0; tries++)
        (void)nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
}

static off_t offset_of(size_t cell)
{
    return (off_t)(sizeof header + cell * sizeof(struct memory_cell));
}

static struct memory_cell *cell_at(const struct history *h, size_t cell)
{
    return (struct memory_cell *)((char *)h->map + offset_of(cell));
}

/* The blocks are claimed now: a mapped page that the disk has no room for would be a SIGBUS. */
static int find_cell(const struct history *h, const char *key, bool may_grow, size_t *count, size_t *ret,
                     struct error *err)
{
    char found[sizeof h->cells[0]->key];

    for (*ret = 0; *ret < *count; ++*ret) {
        ssize_t n = pread(h->fd, found, sizeof found, offset_of(*ret));
        if (n < 0)
            return error_sys(err, "cannot read it");
        if (n == sizeof found && memcmp(found, key, sizeof found) == 0)
            return 0;
    }
    if (!may_grow || *count >= CELLS_MAX)
        return error_set(err, -ENOSPC, "it has no room for another rule. Remove it to start afresh");
    errno = posix_fallocate(h->fd, offset_of(*count), sizeof(struct memory_cell));
    if (errno || pwrite(h->fd, key, sizeof found, offset_of(*count)) != sizeof found)
        return error_sys(err, "cannot add a rule to it");
    ++*count;
    return 0;
}

static int map_cells(struct history *h, bool may_grow, struct error *err)
{
    size_t places[HISTORY_RULES_MAX], n_rules = h->rules.len;
    char found[sizeof header];
    struct stat st;

    if (fstat(h->fd, &st) < 0 ||
        (st.st_size == 0 && may_grow && pwrite(h->fd, header, sizeof header, 0) != sizeof header))
        return error_sys(err, "cannot begin it");

    ssize_t n_read = pread(h->fd, found, sizeof found, 0);
    if (n_read < 0)
        return error_sys(err, "cannot read it");
    if (n_read != sizeof found || memcmp(found, header, sizeof header) != 0)
        return error_set(err, -EBADMSG,
                         "it is damaged, or from a newer paddock. Upgrade, or remove it to forget all");

    size_t count = st.st_size == 0 ? 0 : ((size_t)st.st_size - sizeof header) / sizeof(struct memory_cell);
    for (size_t n = 0; n < n_rules; n++)
        if (find_cell(h, h->rules.items[n].key, may_grow, &count, &places[n], err) < 0)
            return err->code;

    void *map = mmap(NULL, (size_t)offset_of(count), PROT_READ | PROT_WRITE, MAP_SHARED, h->fd, 0);
    if (map == MAP_FAILED)
        return error_sys(err, "cannot map it");
    h->map = map;
    h->size = (size_t)offset_of(count);
    for (size_t n = 0; n < n_rules; n++)
        h->cells[n] = cell_at(h, places[n]);
    return 0;
}

static off_t watchers_byte(const struct history *h, const struct memory_cell *m)
{
    return (const char *)m - (const char *)h->map;
}

/* If nobody holds the watchers' lock, those that are still counted have died. True if there were any. */
static bool drop_dead_watchers(const struct history *h, struct memory_cell *m)
{
    if (m->watchers == 0 || lock_byte(h, F_OFD_SETLK, F_WRLCK, watchers_byte(h, m)) < 0)
        return false;
    m->watchers = 0;
    (void)lock_byte(h, F_OFD_SETLK, F_UNLCK, watchers_byte(h, m));
    return true;
}

static void notice_dead_watchers(struct history *h, size_t n)
{
    struct memory_cell *m = h->cells[n];

    if (drop_dead_watchers(h, m) && m->caused_ms == 0 && h->rules.items[n].kind == NEVER_AFTER) {
        m->assumed = true;
        m->caused_ms = history_now();
    }
}

int history_open(struct arena *a, int fd, const struct history_rules *rules, bool may_grow,
                 struct history **ret, struct error *err)
{
    AUTO_FD owned = fd;
    struct history *h = arena_alloc(a, sizeof *h);

    if (!h)
        return error_nomem(err);
    *h = (struct history){ *rules, fd };
    for (size_t n = 0; n < COUNT(h->alarms); n++)
        h->alarms[n] = -1;
    if (lock(h, err) < 0 || map_cells(h, may_grow, err) < 0)
        return err->code;
    for (size_t n = 0; n < rules->len; n++)
        notice_dead_watchers(h, n);
    unlock(h);
    h->fd = fd_move(&owned);
    *ret = h;
    return 0;
}

int history_reopen(struct history *h, struct error *err)
{
    char path[32];

    text_format(path, sizeof path, "/proc/self/fd/%d", h->fd);
    AUTO_FD fd = open(path, O_RDWR | O_CLOEXEC);
    return fd < 0 || dup3(fd, h->fd, O_CLOEXEC) < 0 ? error_sys(err, "cannot open the rules' memory") : 0;
}

void history_close(struct history *h)
{
    if (!h || h->fd < 0)
        return;
    for (size_t n = 0; n < h->rules.len; n++)
        fd_close(&h->alarms[n]);
    (void)munmap(h->map, h->size);
    fd_close(&h->fd);
}

static bool has(uint64_t set, size_t n)
{
    return set >> n & 1;
}

/* An overflow is an event too, and so is a failure to ask. */
static bool is_raised(int alarm)
{
    int waiting = 0;

    return alarm >= 0 && (ioctl(alarm, FIONREAD, &waiting) < 0 || waiting > 0);
}

static void note_cause(struct memory_cell *m, int64_t now_ms)
{
    m->assumed = false;
    __atomic_store_n(&m->caused_ms, now_ms, __ATOMIC_SEQ_CST);
}

static bool has_cause(struct history *h, size_t n, int64_t now_ms)
{
    if (!memory_has_cause(h->cells[n], &h->rules.items[n], now_ms) && is_raised(h->alarms[n]))
        note_cause(h->cells[n], now_ms);
    return memory_has_cause(h->cells[n], &h->rules.items[n], now_ms);
}

/* A budget of bytes that is spent refuses a start too, rather than its first byte. */
static bool has_room(const struct history *h, size_t n, uint64_t amount, int64_t now_ms, struct decision *d)
{
    if (memory_fits_at(h->cells[n], &h->rules.items[n], amount, now_ms) == now_ms)
        return true;
    history_deny(h, n, amount, now_ms, NULL, d);
    return false;
}

static bool meets_condition(struct history *h, size_t n, int64_t now_ms, struct decision *d)
{
    const struct history_rule *rule = &h->rules.items[n];
    struct slice stamp = slice_from(h->cells[n]->tree, sizeof h->cells[n]->tree);

    if (has_cause(h, n, now_ms) != (rule->kind == ONLY_AFTER))
        history_deny(h, n, 0, now_ms, NULL, d);
    else if (rule->unchanged && !(h->tree_has_stamp && h->tree_has_stamp(h->context, stamp)))
        history_deny(h, n, 0, now_ms, "the tree has changed since", d);
    else
        return true;
    return false;
}

/* Takes amounts[n] from each of the budgets, or from none. */
static bool spend(struct history *h, uint64_t budgets, const uint64_t *amounts, bool record, int64_t now_ms,
                  struct decision *d)
{
    struct error err;
    bool fits = true;

    if (budgets == 0)
        return true;
    if (lock(h, &err) < 0) {
        history_deny(h, (size_t)__builtin_ctzll(budgets), 0, now_ms, err.text, d);
        return false;
    }
    for (size_t n = 0; fits && n < h->rules.len; n++)
        if (has(budgets, n))
            fits = has_room(h, n, amounts[n] > 0 ? amounts[n] : 1, now_ms, d);
    for (size_t n = 0; fits && record && n < h->rules.len; n++)
        if (has(budgets, n) && amounts[n] > 0)
            memory_spend(h->cells[n], &h->rules.items[n], amounts[n], now_ms);
    unlock(h);
    return fits;
}

bool history_judge(struct history *h, const struct deed *deed, bool record, int64_t now_ms,
                   struct decision *d)
{
    uint64_t budgets = 0, amounts[HISTORY_RULES_MAX] = { 0 };

    for (size_t n = 0; n < h->rules.len; n++) {
        const struct history_rule *rule = &h->rules.items[n];
        if (!has(deed->matches, n))
            continue;
        if (rule->kind != AT_MOST && !meets_condition(h, n, now_ms, d))
            return false;
        if (rule->kind == AT_MOST && !rule->of_bytes && has(deed->uncountable, n)) {
            history_deny(h, n, 0, now_ms, "this request cannot be read, and so not counted", d);
            return false;
        }
        bool is_paid = !rule->of_bytes && has(deed->sequels, n) && deed->times[n] == 0;
        budgets |= (uint64_t)(rule->kind == AT_MOST && !is_paid) << n;
        amounts[n] = rule->of_bytes ? 0 : deed->times[n];
    }
    if (!spend(h, budgets, amounts, record, now_ms, d))
        return false;
    for (size_t n = 0; record && n < h->rules.len; n++)
        if (has(deed->causes, n))
            note_cause(h->cells[n], now_ms);
    return true;
}

bool history_lets_flow(struct history *h, struct flow flow, uint64_t bytes, int64_t now_ms,
                       struct decision *d)
{
    uint64_t budgets = 0, amounts[HISTORY_RULES_MAX];

    for (size_t n = 0; n < h->rules.len; n++) {
        const struct history_rule *rule = &h->rules.items[n];
        if (has(flow.rules, n) && rule->kind == NEVER_AFTER && !meets_condition(h, n, now_ms, d))
            return false;
        budgets |= (uint64_t)(has(flow.rules, n) && rule->of_bytes && bytes > 0) << n;
        amounts[n] = bytes;
    }
    return spend(h, budgets, amounts, true, now_ms, d);
}

bool history_spend_bytes(struct history *h, const struct deed *deed, uint64_t bytes, int64_t now_ms,
                         struct decision *d)
{
    struct flow flow = { 0 };

    for (size_t n = 0; n < h->rules.len; n++)
        flow.rules |= (uint64_t)(has(deed->matches, n) && h->rules.items[n].of_bytes) << n;
    return history_lets_flow(h, flow, bytes, now_ms, d);
}

int history_note_check(struct history *h, const char *name, bool passed, const struct digest *stamp,
                       int64_t now_ms, struct error *err)
{
    if (lock(h, err) < 0)
        return err->code;
    for (size_t n = 0; n < h->rules.len; n++) {
        const struct history_rule *rule = &h->rules.items[n];
        if (!rule->cause.check || !text_is(rule->cause.check, name) || (!passed && rule->kind == NEVER_AFTER))
            continue;
        memcpy(h->cells[n]->tree, stamp ? stamp->hex : (struct digest){ "" }.hex, sizeof h->cells[n]->tree);
        note_cause(h->cells[n], passed ? now_ms : 0);
    }
    unlock(h);
    return 0;
}

int history_begin_watch(struct history *h, size_t n, int alarm, struct error *err)
{
    AUTO_FD owned = alarm;

    if (lock(h, err) < 0)
        return err->code;

    int r = lock_byte(h, F_OFD_SETLK, F_RDLCK, watchers_byte(h, h->cells[n]));
    h->cells[n]->watchers += r == 0;
    unlock(h);
    if (r == 0)
        h->alarms[n] = fd_move(&owned);
    return r < 0 || fdatasync(h->fd) < 0 ? error_sys(err, "cannot write the rules' memory") : 0;
}

void history_note_alarm(struct history *h, size_t n)
{
    (void)has_cause(h, n, history_now());
}

void history_end_watch(struct history *h, size_t n)
{
    struct error stays_counted;

    if (h->alarms[n] < 0 || lock(h, &stays_counted) < 0)
        return;
    history_note_alarm(h, n);
    h->cells[n]->watchers -= h->cells[n]->watchers > 0;
    unlock(h);
}

int history_reset(struct history *h, const char *name, struct error *err)
{
    if (lock(h, err) < 0)
        return err->code;
    for (size_t cell = 0; !name && (size_t)offset_of(cell) < h->size; cell++) {
        (void)drop_dead_watchers(h, cell_at(h, cell));
        memory_forget(cell_at(h, cell));
    }
    for (size_t n = 0; name && n < h->rules.len; n++)
        if (text_is(h->rules.items[n].name, name))
            memory_forget(h->cells[n]);
    unlock(h);
    return 0;
}
