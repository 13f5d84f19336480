/* The supervisor's side of the private copies: it makes them, keeps them up with the host, and holds what the
 * workload has changed. */
#include "run/state.h"

#include "base/path.h"
#include "base/text.h"
#include "base/tree.h"
#include "run/say.h"
#include "sandbox/linux/writers.h"
#include "sandbox/masking.h"

/* A new guarded directory is in the host's sight while we wait to cover it. */
enum { WAIT_MS = 2, WAITS_EACH = 10, WAITS_MAX = 200 };

static const char *spare_of(const struct run *r)
{
    const struct setting *s = r->setting;

    return path_join(s->arena, places_repository_state(s->arena, &s->places, s->workspace.identity),
                     "copies.1");
}

int run_copies_open(struct run *r, struct error *err)
{
    bool wanted = false;

    for (size_t i = 0; i < r->plan.mounts.len; i++)
        wanted |= r->plan.mounts.items[i].kind == MOUNT_HOST && r->plan.mounts.items[i].writable;
    if (!wanted)
        return 0;
    if (run_open_record(r, err) < 0)
        return err->code;

    const char *spare = spare_of(r);
    if (!spare || !(r->plan.copies = path_join(r->setting->arena, r->record.dir, "copies")))
        return error_nomem(err);
    return copies_open(r->record.dir, spare, &r->copies, err);
}

static struct cover *cover_of(const struct run *r, const char *path)
{
    for (size_t i = 0; i < r->plan.covers.len; i++)
        if (text_is(r->plan.covers.items[i].path, path))
            return &r->plan.covers.items[i];
    return NULL;
}

/* It may have had more secrets taken out of it than the planner knew of. */
static struct slice generated_content(const struct plan *p, const struct cover *c)
{
    for (size_t i = 0; i < p->files.len; i++)
        if (text_is(p->files.items[i].name, c->source))
            return p->files.items[i].content;
    return slice_of("");
}

static int describe(struct run *r, const struct cover *c, struct copy *ret, struct error *err)
{
    const struct cover *end = r->plan.covers.items + r->plan.covers.len;

    *ret = (struct copy){ c->path, c->rule, c->copy, c->copy_kind };
    if (c->stand_in)
        ret->format = c->stand_in->masking->format;
    for (const struct cover *inner = c + 1; inner < end && path_within(inner->path, c->path); inner++)
        if ((inner->kind == COVER_HIDE || inner->kind == COVER_REPLACE) &&
            strings_add(r->setting->arena, &ret->veiled, inner->path, err) < 0)
            return err->code;
    return 0;
}

static int keep(struct run *r, const struct copy *copy, struct error *err)
{
    struct copy *slot = LIST_PUSH(r->setting->arena, &r->copies.all);

    if (!slot)
        return error_nomem(err);
    *slot = *copy;
    return 0;
}

int run_copies_make(struct run *r, struct error *err)
{
    for (size_t i = 0; i < r->plan.covers.len; i++) {
        struct cover *c = &r->plan.covers.items[i];
        struct copy copy;

        if (!c->copy)
            continue;
        if (describe(r, c, &copy, err) < 0)
            return err->code;
        if ((c->stand_in ? copy_follow_masked(&r->copies, &copy, generated_content(&r->plan, c),
                                              &c->stand_in->masking->st, err)
                         : copy_follow(&r->copies, &copy, err)) < 0)
            c->copy = NULL; /* read-only is as safe */
        else if (keep(r, &copy, err) < 0)
            return err->code;
    }
    if (r->copies.store < 0)
        return 0;
    return copies_commit(&r->copies, err) < 0 ? err->code : lapses_open(r, err);
}

static int follow_masked(struct run *r, const struct copy *copy, struct error *err)
{
    AUTO_BUF text = BUF_INIT(FIELDS_BYTES_MAX);
    AUTO_BUF masked = BUF_INIT(2 * (size_t)FIELDS_BYTES_MAX);
    struct stat st;

    if (lstat(copy->path, &st) < 0 || copy_is_current(&r->copies, copy, &st))
        return 0;
    if (file_read_direct(copy->path, &text, &st, err) < 0 ||
        masking_again(cover_of(r, copy->path)->stand_in->masking, buf_slice(&text), &masked, err) < 0)
        return err->code;

    struct slice shown = buf_slice(&masked);
    return run_scrub_secrets(r, &shown, err) < 0 ? err->code
                                                 : copy_follow_masked(&r->copies, copy, shown, &st, err);
}

/* If git is at work inside, it is about to overwrite the copy with what it has read. It will call on us then.
 */
static int follow_config(struct run *r, const struct copy *copy, bool uncovered, struct error *err)
{
    AUTO_FD dir = tree_open_parent(copy->path);

    if (dir < 0 || (!uncovered && file_exists(dir, "config.lock")))
        return 0;
    return copy_merge_config(&r->copies, copy, false, err) < 0 ? err->code
                                                               : copy_follow(&r->copies, copy, err);
}

void run_copies_follow(struct run *r, bool uncovered)
{
    for (size_t i = 0; i < r->copies.all.len; i++) {
        struct copy *copy = &r->copies.all.items[i];
        struct error err;

        /* The host's file is safe either way: the copy is only out of date. */
        int result = copy->kind == COPY_MASKED   ? follow_masked(r, copy, &err)
                     : copy->kind == COPY_CONFIG ? follow_config(r, copy, uncovered, &err)
                                                 : copy_follow(&r->copies, copy, &err);
        if (result < 0 && !copy->lags && record_event(&r->record, "guard", err.text, &err) < 0)
            say("%s", err.text);
        copy->lags = result < 0;
    }
}

static int note_kept_work_tree(struct run *r, const char *gitdir, struct error *err)
{
    AUTO(arena) a = arena_new();
    const char *dir = a ? path_parent(a, gitdir) : NULL;
    const char *note = dir ? arena_printf(a,
                                          "the work tree %s is not shown inside, so git was kept from "
                                          "removing its records. To remove it, use git outside",
                                          path_name(dir))
                           : NULL;

    if (!note)
        return error_nomem(err);
    return strings_have(&r->copies.notes, note)
               ? 0
               : strings_add(r->setting->arena, &r->copies.notes,
                             arena_copy(r->setting->arena, slice_of(note)), err);
}

int run_copies_hear(struct run *r, struct error *err)
{
    struct error failure;
    struct msg m;

    if (channel_receive(&r->usher, &m, &failure) < 0) {
        fd_close(&r->usher.fd);
        return 0;
    }

    __attribute__((unused)) AUTO_FD done = m.fd;
    if (m.type == MSG_UNCOVERED)
        return run_recover(r, err);
    for (size_t i = 0; i < r->copies.all.len; i++) {
        const struct copy *copy = &r->copies.all.items[i];
        if (!slice_is(m.body, copy->path))
            continue;
        if (m.type == MSG_WORK_TREE_KEPT)
            return note_kept_work_tree(r, copy->path, err);
        if (copy->kind == COPY_CONFIG && copy_merge_config(&r->copies, copy, true, &failure) < 0)
            return record_event(&r->record, "guard", failure.text, err);
    }
    return 0;
}

/* Sorted, as the plan promises. */
static struct cover *insert_cover(struct arena *a, struct plan *p, struct cover c)
{
    struct cover *slot = LIST_PUSH(a, &p->covers);

    for (; slot && slot > p->covers.items && path_compare(slot[-1].path, c.path) > 0; slot--)
        *slot = slot[-1];
    if (slot)
        *slot = c;
    return slot;
}

static int add_late(struct run *r, const char *path, const char *reason, struct error *err)
{
    struct arena *a = r->setting->arena;
    struct copy copy = { arena_copy(a, slice_of(path)), arena_copy(a, slice_of(reason)),
                         copy_name(a, path, COPY_PLAIN) };

    if (!copy.path || !copy.reason || !copy.name)
        return error_nomem(err);
    if (copy_start(&r->copies, &copy, err) < 0 || keep(r, &copy, err) < 0 ||
        copies_commit(&r->copies, err) < 0)
        return err->code;
    if (!insert_cover(a, &r->plan,
                      (struct cover){ COVER_GUARD, copy.path, .rule = copy.reason, .copy = copy.name }))
        return error_nomem(err);
    watch_renew(&r->watch);
    return spawn_recover(r->init.pid, &r->plan, r->storeroom, false, err);
}

bool run_copies_offer(void *run, const char *path, const char *reason)
{
    struct run *r = run;
    struct error err;

    if (r->copies.store < 0 || r->copies.all.len >= COPIES_ENTRIES_MAX)
        return false;
    for (size_t i = 0; i < r->plan.covers.len; i++)
        if (path_within(r->plan.covers.items[i].path, path))
            return false;

    /* Whoever is at work in there would go on in the host's, and leave the copy half made. */
    for (unsigned waits = 0; !r->ended && run_freeze(r, &err) == 0 && !r->ended; waits++) {
        bool is_busy = writers_are_within(r->init.pid, path);
        bool is_covered = !is_busy && add_late(r, path, reason, &err) == 0;

        if (run_tell_init(r, MSG_THAW, 0, &err) < 0 || !is_busy || waits == WAITS_EACH ||
            r->waits_to_cover == WAITS_MAX)
            return is_covered;
        r->waits_to_cover++;
        (void)poll(NULL, 0, WAIT_MS);
    }
    return false;
}

bool run_copies_close(struct run *r)
{
    struct error err;

    fd_close(&r->usher.fd);
    if (r->copies.store < 0)
        return true;
    lapses_close(r);
    if (copies_close(r->setting->arena, &r->copies, spare_of(r), &err) == 0)
        return true;
    say("%s. The command's copies of guarded files are still in %s/copies, and paddock diff will try again",
        err.text, r->record.dir);
    return false;
}
