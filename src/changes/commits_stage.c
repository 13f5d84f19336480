/* Verifies the run's objects, gives them to the host, and writes down the moves.
 *
 * Two repositories are used. The first reads the workload's files, and only packs what the moves need. The
 * second has the host's objects and that pack alone: it hashes and checks each object, and looks for missing
 * ones. */
#include "changes/commits_parts.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/tree.h"
#include "workspace/changes.h"

/* Faults of old tools, which real histories have, and which harm nobody. */
#define STRICT                                                                                               \
    "--strict=zeroPaddedFilemode=ignore,badTimezone=ignore,missingTaggerEntry=ignore,"                       \
    "missingSpaceBeforeDate=ignore"

struct staging {
    struct commits *commits;
    struct buf tips; /* a line for each object that must be whole */
    struct index_edit index;
    struct buf stash_before, stash_after;
};

static void staging_free(struct staging *s)
{
    buf_free(&s->tips);
    buf_free(&s->index.before);
    buf_free(&s->index.after);
    buf_free(&s->stash_before);
    buf_free(&s->stash_after);
}

int commits_read_stash(struct arena *a, const char *git_common, struct buf *out, bool *ret_there,
                       struct error *err)
{
    const char *path = path_join(a, git_common, "logs/" STASH);
    AUTO_FD dir = path ? tree_open_parent(path) : -1;
    AUTO_FD fd = dir < 0 ? -1 : tree_open_file(dir, path_name(path));

    *ret_there = fd >= 0;
    return !path ? error_nomem(err) : fd < 0 ? 0 : fd_read_all(fd, out, err);
}

/* A line of a log is "OLD NEW WHO WHEN\tMESSAGE". */
static void add_stash_entry(struct staging *s, struct slice old, struct slice id, struct slice rest)
{
    AUTO_BUF needle = BUF_INIT(KIB);

    buf_printf(&needle, " %.*s ", SLICE_ARGS(id));
    if (!ref_is_id(old) || !ref_is_id(id) || slice_contains(buf_slice(&s->stash_after), buf_slice(&needle)))
        return;
    buf_printf(&s->stash_after, "%.*s %.*s ", SLICE_ARGS(old), SLICE_ARGS(id));
    for (size_t i = 0; i < rest.len; i++)
        buf_add(&s->stash_after,
                rest.ptr[i] < ' ' && rest.ptr[i] != '\t' ? slice_of("?") : slice_from(rest.ptr + i, 1));
    buf_add_text(&s->stash_after, "\n");
    buf_printf(&s->tips, "%.*s^{commit}\n", SLICE_ARGS(id));
}

static void add_stash_entries(struct staging *s, struct slice log, const char *except)
{
    struct slice line, old, id;

    while (slice_next_field(&log, '\n', &line))
        if (slice_cut(&line, ' ', &old) && slice_cut(&line, ' ', &id) && !slice_is(id, except))
            add_stash_entry(s, old, id, line);
}

/* The run's list replaces the host's only if it began as a copy of that very list. Otherwise it is added, and
 * can take away no more than the top entry, on which the two last agreed. */
static int stage_stash(struct staging *s, const struct move *m, struct error *err)
{
    const struct commits *c = s->commits;
    AUTO_BUF log = BUF_INIT(MIB);
    struct version hosts;
    bool there;

    if (version_at(path_join(c->setting->arena, c->workspace->git_common, "logs/" STASH), &hosts, err) < 0 ||
        commits_read_stash(c->setting->arena, c->workspace->git_common, &s->stash_before, &there, err) < 0 ||
        commits_read_stash(c->setting->arena, c->git_common, &log, &there, err) < 0)
        return err->code;
    if (c->layer->lower || !text_is(m->from, refs_value(&c->host, STASH)) || (!there && *m->to))
        buf_add(&s->stash_after, buf_slice(&s->stash_before));
    else if (hosts.changed >= clock_ns_of(c->layer->began))
        add_stash_entries(s, buf_slice(&s->stash_before), m->from);
    add_stash_entries(s, buf_slice(&log), "");
    return buf_check(&s->stash_after, err);
}

static int gather(struct staging *s, const struct host_git *g, struct error *err)
{
    const struct commits *c = s->commits;

    for (size_t i = 0; i < c->moves.len; i++) {
        const struct move *m = &c->moves.items[i];
        if (text_is(m->name, STASH) && stage_stash(s, m, err) < 0)
            return err->code;
        if (m->arrives && ref_is_id(slice_of(m->to)))
            buf_printf(&s->tips, "%s^{%s}\n", m->to,
                       text_starts(m->name, "refs/tags/") ? "object" : "commit");
    }
    return c->head_follows ? commits_compare_index(c, g, &s->index, &s->tips, err) : 0;
}

/* "^{commit}" would let a tag pass for the commit that it names. */
static int check_types(const struct host_git *g, struct slice tips, struct error *err)
{
    AUTO_BUF found = BUF_INIT(GIT_OUTPUT_MAX);
    struct slice tip, id, answer;

    if (host_git_run(g, GIT_WORDS("cat-file", "--batch-check=%(objectname)"), tips, &found, NULL, err) < 0)
        return err->code;
    for (struct slice answers = buf_slice(&found);
         slice_next_field(&tips, '\n', &tip) && slice_cut(&tip, '^', &id);)
        if (!slice_next_field(&answers, '\n', &answer) || !slice_equal(answer, id))
            return error_set(err, -EBADMSG, "%.*s is missing, or of the wrong type", SLICE_ARGS(id));
    return 0;
}

static int deliver(int from, const char *name, int to, struct error *err)
{
    static const char arriving[] = "tmp_pack_paddock"; /* `git gc` removes one that is left behind */

    if (file_exists(to, name))
        return 0;
    if (tree_remove(to, arriving, err) < 0 || tree_copy(from, name, to, arriving, err) < 0)
        return err->code;

    AUTO_FD fd = tree_open_file(to, arriving);
    if (fd < 0 || fsync(fd) < 0)
        return error_sys(err, "cannot write %s", name);
    return tree_move(to, arriving, to, name, err);
}

/* The index comes last: git does not look at a pack without one. */
static int deliver_pack(const struct commits *c, const struct host_git *checked, const char *stem,
                        struct error *err)
{
    struct arena *a = c->setting->arena;
    const char *pack = arena_printf(a, "%s/%s.pack", checked->dir, stem),
               *index = arena_printf(a, "%s.idx", stem);
    AUTO_FD from = pack && index ? tree_open_parent(pack) : -1;
    AUTO_FD git = file_open_direct(AT_FDCWD, c->workspace->git_common, O_PATH | O_DIRECTORY);
    AUTO_FD to = git < 0 ? -1 : tree_make_directories(git, slice_of("objects/pack"));

    if (from < 0 || to < 0)
        return error_sys(err, "cannot open %s/objects/pack", c->workspace->git_common);
    return deliver(from, path_name(pack), to, err) < 0 ? err->code : deliver(from, path_name(index), to, err);
}

/* Leaves a pack of `objects` in `checked`, without an index. *ret_stem is its path there, less ".pack". */
static int pack(const struct host_git *unverified, struct slice objects, const struct host_git *checked,
                const char **ret_stem, struct error *err)
{
    struct arena *a = checked->setting->arena;
    AUTO_BUF name = BUF_INIT(KIB);

    if (host_git_run(unverified, GIT_WORDS("pack-objects", "--quiet", "--delta-base-offset", "out"), objects,
                     &name, NULL, err) < 0)
        return err->code;

    struct slice id = slice_trim(buf_slice(&name));
    *ret_stem = arena_printf(a, ".git/objects/pack/pack-%.*s", SLICE_ARGS(id));
    const char *from = arena_printf(a, "%s/out-%.*s.pack", unverified->dir, SLICE_ARGS(id));
    const char *to = *ret_stem ? arena_printf(a, "%s/%s.pack", checked->dir, *ret_stem) : NULL;
    if (!from || !to)
        return error_nomem(err);
    return rename(from, to) < 0 ? error_sys(err, "cannot move %s", from) : 0;
}

static int import(struct staging *s, const struct host_git *unverified, struct error *err)
{
    const struct commits *c = s->commits;
    const char *common = c->workspace->git_common, *stem = NULL, *file = NULL;
    AUTO_BUF range = BUF_INIT(GIT_OUTPUT_MAX);
    AUTO_BUF objects = BUF_INIT(GIT_OUTPUT_MAX);
    AUTO_HOST_GIT checked = { 0 };

    buf_add(&range, buf_slice(&s->tips));
    if (buf_check(&s->tips, err) < 0 || host_git_open(c->setting, c->run, common, &checked, err) < 0)
        return err->code;
    checked.progress = unverified->progress;
    if (host_git_share(&checked, common, err) < 0 || commits_exclude_host(c, &checked, &range, err) < 0)
        return err->code;
    if (host_git_run(unverified, GIT_WORDS("rev-list", "--objects", "--stdin"), buf_slice(&range), &objects,
                     NULL, err) < 0 ||
        (objects.len > 0 && pack(unverified, buf_slice(&objects), &checked, &stem, err) < 0))
        return err->code;
    if (stem && !(file = arena_printf(c->setting->arena, "%s.pack", stem)))
        return error_nomem(err);
    if ((stem &&
         host_git_run(&checked, GIT_WORDS("index-pack", STRICT, file), slice_of(""), NULL, NULL, err) < 0) ||
        check_types(&checked, buf_slice(&s->tips), err) < 0 ||
        host_git_run(&checked, GIT_WORDS("rev-list", "--objects", "--quiet", "--stdin"), buf_slice(&range),
                     NULL, NULL, err) < 0)
        return err->code;
    return stem ? deliver_pack(c, &checked, stem, err) : 0;
}

static void add_field(struct buf *out, const char *text)
{
    buf_add(out, slice_from(text, strlen(text) + 1));
}

static int save_pair(int dir, const char *what, const struct buf *before, const struct buf *after,
                     struct error *err)
{
    char name[32];

    if (before->len + after->len == 0)
        return 0;
    text_format(name, sizeof name, "%s.before", what);
    if (file_replace(dir, name, buf_slice(before), err) < 0)
        return err->code;
    text_format(name, sizeof name, "%s.after", what);
    return file_replace(dir, name, buf_slice(after), err);
}

static int save(const struct staging *s, const char *path, struct error *err)
{
    const struct commits *c = s->commits;
    AUTO_BUF text = BUF_INIT(REFS_BYTES_MAX);
    AUTO_FD dir = mkdir(path, 0700) < 0 ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (dir < 0)
        return error_sys(err, "cannot create %s", path);
    buf_add_text(&text, MOVES_HEADER);
    add_field(&text, c->workspace->git_common);
    add_field(&text, c->workspace->git_dir);
    add_field(&text, refs_resolve(&c->host, "HEAD"));
    add_field(&text, refs_resolve(c->head_follows ? &c->after : &c->host, "HEAD"));
    for (size_t i = 0; i < c->moves.len; i++) {
        const struct move *m = &c->moves.items[i];
        add_field(&text, m->name);
        add_field(&text, m->from);
        add_field(&text, m->to);
        add_field(&text, m->arrives ? m->arrives : "");
    }
    if (buf_check(&text, err) < 0 || save_pair(dir, "index", &s->index.before, &s->index.after, err) < 0 ||
        save_pair(dir, "stash", &s->stash_before, &s->stash_after, err) < 0)
        return err->code;
    return file_replace(dir, "moves", buf_slice(&text), err);
}

int commits_stage(struct commits *c, const char *dir, bool *ret, struct error *err)
{
    __attribute__((cleanup(staging_free))) struct staging s = { c,
                                                                BUF_INIT(GIT_OUTPUT_MAX),
                                                                { BUF_INIT(GIT_OUTPUT_MAX),
                                                                  BUF_INIT(GIT_OUTPUT_MAX) },
                                                                BUF_INIT(MIB),
                                                                BUF_INIT(2 * MIB) };
    AUTO_PROGRESS progress = progress_begin("Seconds spent checking the commits", 0);
    AUTO_HOST_GIT unverified = { 0 };

    *ret = false;
    if (!c->layer || (c->moves.len == 0 && !c->head_follows))
        return 0;
    if (commits_open_unverified(c, &unverified, err) < 0)
        return err->code;
    unverified.progress = &progress;
    if (gather(&s, &unverified, err) < 0 || (s.tips.len > 0 && import(&s, &unverified, err) < 0)) {
        if (error_wrap(err, "the run's commits cannot be taken") != -EBADMSG)
            return err->code;
        return error_advise(err,
                            "Mend the repository with --resume, or apply files alone by naming their paths");
    }
    *ret = c->moves.len > 0 || s.index.after.len > 0;
    return *ret ? save(&s, dir, err) : 0;
}
