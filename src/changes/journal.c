#include "changes/journal.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"

/* After this line, every number is followed by a space and every text by a NUL. */
#define HEADER "paddock-journal 1\n"
#define BYTES_MAX (2048 * MIB)

/* The fields are listed once, for writing and for reading. */
struct codec {
    struct buf *out; /* NULL when reading */
    struct slice in;
    struct arena *arena;
    bool failed;
};

static uint64_t code_number(struct codec *c, uint64_t value, uint64_t max)
{
    struct slice field;

    if (c->out) {
        buf_add_decimal(c->out, value);
        buf_add_text(c->out, " ");
    } else if (!slice_cut(&c->in, ' ', &field) || !slice_to_u64(field, &value) || value > max) {
        c->failed = true;
        return 0;
    }
    return value;
}

#define CODE(c, field, max) ((field) = (__typeof__(field))code_number(c, (uint64_t)(field), max))

static void code_text(struct codec *c, const char **text)
{
    struct slice field;

    if (c->out)
        buf_add(c->out, slice_from(*text, strlen(*text) + 1));
    else if (!slice_cut(&c->in, 0, &field) || !(*text = arena_copy(c->arena, field)))
        c->failed = true;
}

/* Codes the length of a LIST. When reading, it makes room for the items. */
#define CODE_LIST(c, list)                                                                                   \
    do {                                                                                                     \
        CODE(c, (list).len, (c)->in.len);                                                                    \
        if (!(c)->out && !((list).items = arena_alloc((c)->arena, ((list).len + 1) * sizeof *(list).items))) \
            (c)->failed = true;                                                                              \
    } while (0)

static void code_version(struct codec *c, struct version *v)
{
    CODE(c, v->kind, IS_SPECIAL);
    if (v->kind == IS_ABSENT)
        return;
    CODE(c, v->mode, ACCESSPERMS);
    CODE(c, v->size, INT64_MAX);
    CODE(c, v->inode, UINT64_MAX);
    CODE(c, v->modified, UINT64_MAX);
}

static void code_step(struct codec *c, const struct journal *j, struct step *s)
{
    code_text(c, &s->path);
    code_version(c, &s->was);
    code_version(c, &s->put);
    code_version(c, &s->made);
    CODE(c, s->origin, UINT_MAX);
    CODE(c, s->reverses, SIZE_MAX);
    CODE(c, s->bench, j->benches.len - 1);
    CODE(c, s->idle, 1);
    CODE(c, s->guarded, 1);
    CODE(c, s->contested, 1);
    CODE(c, s->unique, 1);
    CODE(c, s->done, 1);
    CODE(c, s->failure, INT_MAX);
}

static void code_journal(struct codec *c, struct journal *j)
{
    CODE(c, j->kind, JOURNAL_UNDO);
    CODE(c, j->reverses, UINT_MAX);
    CODE(c, j->commits, UINT_MAX);
    code_text(c, &j->git);
    CODE(c, j->time, INT64_MAX);
    CODE(c, j->phase, PHASE_SETTLING);
    CODE_LIST(c, j->benches);
    c->failed |= j->benches.len == 0;
    for (size_t i = 0; !c->failed && i < j->benches.len; i++)
        code_text(c, &j->benches.items[i]);
    CODE_LIST(c, j->steps);
    for (size_t i = 0; !c->failed && i < j->steps.len; i++)
        code_step(c, j, &j->steps.items[i]);
}

int journal_save(const struct journal *j, struct error *err)
{
    AUTO_BUF text = BUF_INIT(BYTES_MAX);
    AUTO_FD dir = open(j->dir, O_RDONLY | O_CLOEXEC);
    struct journal copy = *j;

    if (dir < 0)
        return error_sys(err, "cannot open %s", j->dir);
    buf_add_text(&text, HEADER);
    code_journal(&(struct codec){ &text }, &copy);
    if (buf_check(&text, err) < 0 || file_replace(dir, "unfinished", buf_slice(&text), err) < 0)
        return error_wrap(err, "%s", j->dir);
    return fsync(dir) < 0 ? error_sys(err, "cannot write %s", j->dir) : 0;
}

int journal_finish(struct journal *j, struct error *err)
{
    AUTO_FD dir = open(j->dir, O_RDONLY | O_CLOEXEC);

    if (dir < 0 || syncfs(dir) < 0 || renameat(dir, "unfinished", dir, "steps") < 0 || fsync(dir) < 0)
        return error_sys(err, "cannot write %s", j->dir);
    j->phase = PHASE_FINISHED;
    return 0;
}

int journal_load(struct journal *j, struct error *err)
{
    AUTO_BUF text = BUF_INIT(BYTES_MAX);
    bool finished = j->phase == PHASE_FINISHED;
    const char *file = path_join(j->arena, j->dir, finished ? "steps" : "unfinished");

    if (!file)
        return error_nomem(err);
    if (file_read(AT_FDCWD, file, &text, err) < 0)
        return err->code == -ENOENT ? 0 : err->code;

    struct codec c = { .in = buf_slice(&text), .arena = j->arena };
    c.failed = !slice_skip(&c.in, HEADER);
    code_journal(&c, j);
    if (c.failed || c.in.len > 0)
        return error_set(err, -EBADMSG, "%s is damaged, or from a newer paddock", file);
    if (finished)
        j->phase = PHASE_FINISHED;
    return 0;
}

int journals_list(struct arena *a, const char *run, struct journals *ret, struct error *err)
{
    for (*ret = (struct journals){ 0 };;) {
        struct journal j = { a, run, .number = (unsigned)ret->len + 1 };

        if (!(j.dir = arena_printf(a, "%s/journal/%u", run, j.number)))
            return error_nomem(err);
        AUTO_FD dir = open(j.dir, O_PATH | O_CLOEXEC);
        if (dir < 0)
            return errno == ENOENT ? 0 : error_sys(err, "cannot open %s", j.dir);

        bool is_finished;
        if (file_look_for(dir, "steps", &is_finished, err) < 0)
            return error_wrap(err, "%s", j.dir);
        j.phase = is_finished ? PHASE_FINISHED : PHASE_STAGING;

        struct journal *slot = LIST_PUSH(a, ret);
        if (!slot)
            return error_nomem(err);
        *slot = j;
    }
}

bool journal_is_unfinished(struct arena *a, const char *run)
{
    struct journals all;
    struct error doubt;

    return journals_list(a, run, &all, &doubt) < 0 ||
           (all.len > 0 && all.items[all.len - 1].phase != PHASE_FINISHED);
}

int journal_create(struct journal *j, struct error *err)
{
    struct journals earlier;

    if (journals_list(j->arena, j->run, &earlier, err) < 0)
        return err->code;
    j->number = (unsigned)earlier.len + 1;
    j->time = clock_fence();
    j->dir = arena_printf(j->arena, "%s/journal/%u", j->run, j->number);
    if (strings_add(j->arena, &j->benches, path_join(j->arena, j->dir, "bench"), err) < 0)
        return err->code;
    return file_make_directories(j->dir, err);
}

const char *journal_replaced(const struct journal *j, const char *path)
{
    return arena_printf(j->arena, "%s/replaced%s", j->dir, path);
}

struct step *journal_add(struct journal *j, struct step step)
{
    struct step *slot = step.path ? LIST_PUSH(j->arena, &j->steps) : NULL;

    if (slot)
        *slot = step;
    return slot;
}

/* A step and a change both begin with their path. */
static int by_path(const void *left, const void *right)
{
    return path_compare(*(const char *const *)left, *(const char *const *)right);
}

static void *find(const char *path, const void *items, size_t len, size_t size)
{
    return len > 0 ? bsearch(&path, items, len, size, by_path) : NULL;
}

struct step *journal_find(const struct journal *j, const char *path)
{
    return find(path, j->steps.items, j->steps.len, sizeof *j->steps.items);
}

static void sort_steps(struct journal *j)
{
    if (j->steps.len > 0)
        qsort(j->steps.items, j->steps.len, sizeof *j->steps.items, by_path);
}

/* A directory that the run made gets the run's mode. Where the host has a file, the steps beneath will fail.
 */
static int add_parent(struct journal *j, const struct journal *planned, const struct changes *pending,
                      const char *path, struct error *err)
{
    struct step step = { path_parent(j->arena, path) };
    mode_t mask = umask(0);

    (void)umask(mask);
    if (version_at(step.path, &step.was, err) < 0)
        return err->code;
    if (journal_find(planned, step.path))
        return 0;
    for (size_t i = j->steps.len; i > planned->steps.len; i--)
        if (text_is(j->steps.items[i - 1].path, step.path))
            return 0;

    const struct change *c = find(step.path, pending->all.items, pending->all.len, sizeof *c);
    if (step.was.kind == IS_DIRECTORY && (step.was.mode & S_IRWXU) != S_IRWXU)
        step.put = step.was;
    else if (step.was.kind != IS_ABSENT || text_is(step.path, "/"))
        return 0;
    else if (c && c->after.kind == IS_DIRECTORY)
        step.put = c->after;
    else
        step.put = (struct version){ IS_DIRECTORY, ACCESSPERMS & ~mask };
    if (!journal_add(j, step))
        return error_nomem(err);
    return step.was.kind == IS_ABSENT ? add_parent(j, planned, pending, step.path, err) : 0;
}

int journal_add_parents(struct journal *j, const struct changes *pending, struct error *err)
{
    struct slice last = slice_of("");

    sort_steps(j);
    for (size_t i = 0, planned = j->steps.len; i < planned; i++) {
        const char *path = j->steps.items[i].path;
        struct slice parent = slice_from(path, (size_t)(path_name(path) - path));

        if (j->steps.items[i].idle || (parent.len == last.len && memcmp(path, last.ptr, last.len) == 0))
            continue;
        last = parent;
        if (add_parent(j, &(struct journal){ .steps = { j->steps.items, planned } }, pending, path, err) < 0)
            return err->code;
    }
    sort_steps(j);
    return 0;
}
