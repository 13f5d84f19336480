#include "run/runs.h"

#include <stdlib.h>
#include <sys/file.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "base/shortage.h"
#include "run/json.h"
#include "run/record.h"

static int add_run(struct arena *a, const char *dir, struct runs *out, struct error *err)
{
    AUTO_BUF text = BUF_INIT(MIB);
    const char *file = path_join(a, dir, "run.json");
    struct run_info run = { .dir = dir, .name = "", .ended = "", .program = "" };

    if (!file)
        return error_nomem(err);
    if (file_read(AT_FDCWD, file, &text, err) < 0)
        return err->code == -ENOMEM ? err->code : 0;
    errno = 0; /* jansson takes a want of memory for bad syntax */
    json_auto_t *facts = json_loadb(buf_text(&text), text.len, 0, NULL);
    if (!facts || json_unpack(facts, "{s?s, s:s, s?s, s:s, s?s, s?i, s?i}", "name", &run.name, "started",
                              &run.started, "ended", &run.ended, "workspace", &run.workspace, "program",
                              &run.program, "status", &run.status, "pid", &run.pid) < 0)
        return errno == ENOMEM ? error_nomem(err) : 0;

    const char **texts[] = { &run.name, &run.started, &run.ended, &run.workspace, &run.program };
    for (size_t i = 0; i < COUNT(texts); i++)
        if (!(*texts[i] = arena_copy(a, slice_of(*texts[i]))))
            return error_nomem(err);
    run.id = path_name(dir);
    run.has_parent = json_object_get(facts, "parent") != NULL;

    const json_t *profiles = json_object_get(facts, "profiles");
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const char *name = json_string_value(json_array_get(profiles, i));
        if (name && strings_add(a, &run.profiles, arena_copy(a, slice_of(name)), err) < 0)
            return err->code;
    }

    struct run_info *slot = LIST_PUSH(a, out);
    if (!slot)
        return error_nomem(err);
    *slot = run;
    return 0;
}

static int latest_first(const void *left, const void *right)
{
    const struct run_info *a = left, *b = right;

    return strcmp(b->started, a->started);
}

int runs_list(struct arena *a, const struct places *p, struct runs *ret, struct error *err)
{
    struct resolved runs;

    *ret = (struct runs){ 0 };
    if (path_resolve(a, path_join(a, p->state, "runs"), &runs, err) < 0)
        return err->code;

    AUTO_DIR listing = dir_open(AT_FDCWD, runs.path);
    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (strlen(e->d_name) == RUN_ID_CHARS && add_run(a, path_join(a, runs.path, e->d_name), ret, err) < 0)
            return err->code;
    if (errno && errno != ENOENT)
        return error_sys(err, "cannot list the runs in %s", p->state);
    if (ret->len > 0)
        qsort(ret->items, ret->len, sizeof *ret->items, latest_first);
    return 0;
}

bool run_is_alive(const struct run_info *run)
{
    AUTO_FD dir = shortage_note(open(run->dir, O_PATH | O_CLOEXEC));
    AUTO_FD log = dir < 0 ? -1 : shortage_note(openat(dir, "log.jsonl", O_RDONLY | O_CLOEXEC));

    return log >= 0 && shortage_note(flock(log, LOCK_SH | LOCK_NB)) < 0;
}

bool run_is_suspended(const struct run_info *run)
{
    AUTO_BUF status = BUF_INIT(MIB);
    struct error gone;
    char path[48];

    text_format(path, sizeof path, "/proc/%d/status", run->pid);
    return file_read(AT_FDCWD, path, &status, &gone) == 0 && strstr(buf_text(&status), "\nState:\tT");
}

bool run_is_in(const struct run_info *run, const char *workspace)
{
    AUTO_BUF spelt = BUF_INIT(MIB);

    escape_display(&spelt, slice_of(workspace));
    return slice_is(buf_slice(&spelt), run->workspace);
}

int runs_pick(const struct runs *all, const char *wanted, const char *workspace, struct run_info *ret,
              struct error *err)
{
    unsigned prefix_matches = 0;

    for (size_t i = 0; i < all->len; i++) {
        const struct run_info *run = &all->items[i];
        if (wanted ? text_is(run->name, wanted) : run_is_in(run, workspace) && !run->has_parent) {
            *ret = *run;
            return 0;
        }
        if (wanted && text_starts(run->id, wanted) && prefix_matches++ == 0)
            *ret = *run;
    }
    if (!wanted)
        return error_set(err, -ENOENT, "there has been no run in %s. Start one with: paddock run -- COMMAND",
                         workspace);
    if (prefix_matches == 0)
        return error_set(err, -ENOENT,
                         "no run has the name \"%s\", or an id that starts so. Leave it out for the latest",
                         wanted);
    if (prefix_matches > 1)
        return error_set(err, -EINVAL, "%u runs have an id that starts with \"%s\". Give more of it",
                         prefix_matches, wanted);
    return 0;
}

int runs_find(struct arena *a, const struct places *p, const char *wanted, const char *workspace,
              struct run_info *ret, struct error *err)
{
    struct runs all;

    return runs_list(a, p, &all, err) < 0 ? err->code : runs_pick(&all, wanted, workspace, ret, err);
}

int runs_find_alive(struct arena *a, const struct places *p, const char *wanted, const char *workspace,
                    struct run_info *ret, struct error *err)
{
    struct runs all, alive = { 0 };

    if (runs_list(a, p, &all, err) < 0)
        return err->code;
    for (size_t i = 0; i < all.len; i++) {
        if (*all.items[i].ended || !run_is_alive(&all.items[i]))
            continue;
        struct run_info *slot = LIST_PUSH(a, &alive);
        if (!slot)
            return error_nomem(err);
        *slot = all.items[i];
    }

    int picked = runs_pick(&alive, wanted, workspace, ret, err);
    if (picked != -ENOENT)
        return picked;
    if (!wanted)
        return error_set(err, -ESRCH, "nothing is running in %s. For other workspaces: paddock ps",
                         workspace);
    if (runs_pick(&all, wanted, workspace, ret, err) < 0)
        return err->code;
    return error_set(err, -ESRCH, "run %s has ended. For those that have not: paddock ps", wanted);
}

int runs_open_turn(struct arena *a, const struct places *p, const char *workspace, int *ret,
                   struct error *err)
{
    const char *dir = path_join(a, p->state, "applying"), *file = path_join(a, dir, places_key(a, workspace));

    if (!file)
        return error_nomem(err);
    if (file_make_directories(dir, err) < 0)
        return err->code;
    *ret = open(file, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return *ret < 0 ? error_sys(err, "cannot create %s", file) : 0;
}
