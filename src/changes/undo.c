#include "changes/undo.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"

/* When the run last did something that can be undone, or 0. */
static int64_t last_event(struct arena *a, const struct run_info *run)
{
    const char *journals = path_join(a, run->dir, "journal"), *first = path_join(a, journals, "1");
    const char *snapshot = path_join(a, run->dir, "snapshot/about");
    struct stat st;

    return first && snapshot && stat(file_exists(AT_FDCWD, first) ? journals : snapshot, &st) == 0
               ? clock_ns_of(st.st_mtim)
               : 0;
}

int undo_find_run(const struct setting *s, const char *cwd, struct run_info *ret, const char **ret_later,
                  struct error *err)
{
    AUTO_BUF spelt = BUF_INIT(MIB);
    const struct run_info *latest = NULL, *best = NULL;
    int64_t best_time = 0;
    struct runs all;

    escape_display(&spelt, slice_of(cwd));
    if (buf_check(&spelt, err) < 0 || runs_list(s->arena, &s->places, &all, err) < 0)
        return err->code;
    for (const struct run_info *run = all.items; run && run < all.items + all.len; run++)
        if (!run->has_parent && path_within(buf_text(&spelt), run->workspace) &&
            (!latest || strlen(run->workspace) > strlen(latest->workspace)))
            latest = run;
    if (!latest)
        return error_set(err, -ENOENT, "there has been no run in %s, so there is nothing to undo", cwd);

    for (const struct run_info *run = latest; run < all.items + all.len; run++) {
        int64_t time = text_is(run->workspace, latest->workspace) ? last_event(s->arena, run) : 0;
        if (time <= best_time)
            continue;
        best = run;
        best_time = time;
    }
    *ret_later = best && best != latest ? latest->id : NULL;
    *ret = best ? *best : *latest;
    return 0;
}

/* Loads every journal, and clears `done` and `commits` where a later one has reversed them. */
static int load_in_effect(struct arena *a, const char *run, struct journals *ret, struct error *err)
{
    if (journals_list(a, run, ret, err) < 0)
        return err->code;
    for (struct journal *j = ret->items; j && j < ret->items + ret->len; j++) {
        if (journal_load(j, err) < 0)
            return err->code;
        if (j->reverses == 0 || j->reverses >= j->number)
            continue;

        struct journal *reversed = &ret->items[j->reverses - 1];
        for (const struct step *s = j->steps.items; s < j->steps.items + j->steps.len; s++)
            if (s->done && s->reverses > 0 && s->reverses <= reversed->steps.len)
                reversed->steps.items[s->reverses - 1].done = false;
        if (j->commits)
            reversed->commits = 0;
    }
    return 0;
}

static bool is_wanted(const struct strings *paths, const char *path)
{
    for (size_t i = 0; i < paths->len; i++)
        if (path_within(path, paths->items[i]))
            return true;
    return paths->len == 0;
}

static int reverse_step(const struct journal *old, const struct step *s, struct journal *j, struct error *err)
{
    struct step step = { s->path,
                         .put = s->was,
                         .origin = s->origin,
                         .made = s->made,
                         .reverses = (size_t)(s - old->steps.items) + 1,
                         .idle = s->idle,
                         .guarded = s->guarded,
                         .contested = s->contested };
    bool is_kept = s->was.kind != IS_ABSENT && s->was.kind != IS_DIRECTORY;

    if (!s->idle && (version_at(s->path, &step.was, err) < 0 ||
                     (is_kept && version_at(journal_replaced(old, s->path), &step.put, err) < 0)))
        return err->code;
    if (step.put.kind == IS_SPECIAL)
        step.put = (struct version){ IS_ABSENT };

    /* Even a directory whose mode is right may have to be opened up. */
    if (!s->idle && step.put.kind != IS_DIRECTORY && version_same(&step.was, &step.put, &step.idle, err) < 0)
        return err->code;
    step.unique = !step.idle && version_has_content(&step.was) && !version_is_still(&step.was, &s->put);
    return journal_add(j, step) ? 0 : error_nomem(err);
}

int undo_plan_journal(const struct transaction *t, enum journal_kind kind, const struct strings *paths,
                      struct journal *ret, struct error *err)
{
    struct journals all;

    *ret = (struct journal){ t->setting->arena, t->run.dir,
                             .kind = kind == JOURNAL_APPLY ? JOURNAL_UNDO : JOURNAL_APPLY };
    if (load_in_effect(ret->arena, ret->run, &all, err) < 0)
        return err->code;
    for (size_t n = all.len; n > 0 && ret->steps.len == 0 && !ret->commits; n--) {
        const struct journal *old = &all.items[n - 1];
        if (old->kind != kind)
            continue;
        ret->reverses = old->number;
        ret->git = old->git;
        ret->commits = is_wanted(paths, old->git) || is_wanted(paths, t->run.workspace) ? old->commits : 0;
        for (const struct step *s = old->steps.items; s < old->steps.items + old->steps.len; s++)
            if (s->done && is_wanted(paths, s->path) && reverse_step(old, s, ret, err) < 0)
                return err->code;
    }
    return journal_add_parents(ret, &(struct changes){ 0 }, err);
}

/* A linked worktree's git directory serves other work trees too. What they have done since the run stays, and
 * so do new objects, which it may need. */
static bool is_others(const struct selection *s, const struct change *c, int64_t ended)
{
    return !path_within(c->path, s->workspace.root) && c->host.at &&
           (c->host.changed > ended || (!c->before.at && strstr(c->path, "/objects/")));
}

int undo_plan_snapshot(const struct selection *s, struct journal *ret, struct error *err)
{
    const char *record = path_join(s->setting->arena, s->run.dir, "run.json");
    struct stat st;
    int64_t ended = *s->run.ended && record && stat(record, &st) == 0 ? clock_ns_of(st.st_mtim) : INT64_MAX;

    *ret = (struct journal){ s->setting->arena, s->run.dir, .kind = JOURNAL_UNDO, .git = "" };
    for (size_t i = 0; i < s->items.len; i++) {
        const struct change *c = s->items.items[i].change;
        struct step step = { c->path, c->host, c->before, .guarded = s->items.items[i].class == CLASS_GUARDED,
                             .unique = version_has_content(&c->host) };
        if (!c->held && !c->layer && !is_others(s, c, ended) && !journal_add(ret, step))
            return error_nomem(err);
    }
    return journal_add_parents(ret, &(struct changes){ 0 }, err);
}

/* How many of the steps from `s` on share one line, whose path is *ret. */
static size_t fold(const struct journal *j, const struct step *s, struct slice *ret)
{
    const char *git = strstr(s->path, "/.git/");
    size_t n = 1;

    *ret = git ? slice_from(s->path, (size_t)(git - s->path) + strlen("/.git")) : slice_of(s->path);
    if (!git && (s->was.kind == IS_DIRECTORY) == (s->put.kind == IS_DIRECTORY))
        return 1;
    while (s + n < j->steps.items + j->steps.len && strncmp(s[n].path, s->path, ret->len) == 0 &&
           s[n].path[ret->len] == '/' && !(j->reverses && s[n].unique))
        n++;
    return n;
}

void undo_describe(const struct transaction *t, const struct journal *j, struct buf *out)
{
    for (size_t i = 0, n; i < j->steps.len; i += n) {
        const struct step *s = &j->steps.items[i];
        struct slice path;

        n = 1;
        if (s->idle ||
            (s->was.kind == IS_DIRECTORY && s->put.kind == IS_DIRECTORY && s->was.mode == s->put.mode))
            continue;
        n = fold(j, s, &path);

        size_t skipped = (size_t)(transaction_name(t, s->path) - s->path);
        bool is_whole = path.len == strlen(s->path);
        buf_printf(out, "  %-8s ", is_whole && s->put.kind == IS_ABSENT ? "remove" : "restore");
        escape_display(out, slice_from(path.ptr + skipped, path.len - skipped));
        if (n > 1 || !is_whole)
            buf_printf(out, "/ (%zu %s)", n - is_whole, n - is_whole == 1 ? "entry" : "entries");
        buf_add_text(out, j->reverses && s->unique ? "  (changed since; that version will be kept)\n" : "\n");
    }
    if (j->commits)
        buf_add_text(out, "  restore  the branches, tags and index\n");
}

bool undo_holds_work(struct arena *a, const char *run)
{
    struct journals all;
    struct error doubt;

    if (journal_is_unfinished(a, run) || load_in_effect(a, run, &all, &doubt) < 0)
        return true;
    for (size_t n = 0; n < all.len; n++)
        for (size_t i = 0; i < all.items[n].steps.len; i++)
            if (all.items[n].steps.items[i].done && all.items[n].steps.items[i].unique)
                return true;
    return false;
}
