#include "workspace/git/ignored.h"

#include "base/file.h"
#include "base/path.h"
#include "workspace/guarded.h"

/* One for each directory from the workspace's root to the path that was last asked about. */
struct ignore_level {
    const char *dir;
    size_t first, end;  /* the patterns that hold in it */
    bool matched;       /* it, or a parent */
    const char *folded; /* the answer for all that it holds, if there is one */
};

static int add_patterns(struct ignorer *g, const char *file, const char *base, bool may_be_linked,
                        struct error *err)
{
    struct arena *a = g->tracker.arena;
    AUTO_BUF text = BUF_INIT(MIB);
    struct slice line;
    struct stat st;

    if (!file)
        return error_nomem(err);
    if ((may_be_linked ? file_read(AT_FDCWD, file, &text, err) : file_read_direct(file, &text, &st, err)) < 0)
        return err->code == -ENOMEM ? err->code : 0;
    for (struct slice rest = buf_slice(&text); slice_next_field(&rest, '\n', &line);) {
        const char *pattern = arena_copy(a, slice_trim(line));
        if (!pattern)
            return error_nomem(err);
        if (pattern[0] == '#' || text_is(pattern, "~") || pattern_check(pattern, err) < 0)
            continue;

        struct pattern *slot = LIST_PUSH(a, &g->patterns);
        if (!slot)
            return error_nomem(err);
        if (pattern_compile(a, pattern, base, base, slot, err) < 0)
            return err->code;
    }
    return 0;
}

/* Installed packages are output even in a project that is too new to say so. */
static bool matches(const struct ignorer *g, const struct ignore_level *in, const char *path,
                    bool is_directory)
{
    if (in->matched)
        return true;
    for (size_t i = in->end; i > in->first; i--)
        if (pattern_matches(&g->patterns.items[i - 1], path, is_directory))
            return !g->patterns.items[i - 1].negated;
    return is_directory && text_among(path_name(path), guarded_not_searched);
}

static bool is_tracked(struct ignorer *g, const char *path)
{
    return file_exists(AT_FDCWD, path) && tracker_reaches(&g->tracker, path);
}

static int descend(struct ignorer *g, const char *dir, struct error *err)
{
    struct arena *a = g->tracker.arena;
    const struct workspace *w = g->tracker.workspace;
    const char *dot_git = path_join(a, dir, ".git");
    struct ignore_level level = { 0 };

    if (!dot_git)
        return error_nomem(err);
    if (g->levels.len > 0) {
        level = g->levels.items[g->levels.len - 1];
        level.matched = matches(g, &level, dir, true);
        if (level.matched && !level.folded && !is_tracked(g, dir))
            level.folded = dir;
    }
    g->patterns.len = level.end;
    if (!level.folded && (g->levels.len == 0 || file_exists(AT_FDCWD, dot_git))) {
        const char *git_dir = g->levels.len == 0 && w->git_common ? w->git_common : dot_git;
        level = (struct ignore_level){ .first = level.end };
        if (add_patterns(g, g->global, dir, true, err) < 0 ||
            add_patterns(g, path_join(a, git_dir, "info/exclude"), dir, false, err) < 0)
            return err->code;
    }
    if (!level.matched && add_patterns(g, path_join(a, dir, ".gitignore"), dir, false, err) < 0)
        return err->code;
    level.dir = dir;
    level.end = g->patterns.len;

    struct ignore_level *slot = LIST_PUSH(a, &g->levels);
    if (!slot)
        return error_nomem(err);
    *slot = level;
    return 0;
}

int ignorer_ask(struct ignorer *g, const char *path, bool is_directory, const char **ret, struct error *err)
{
    const char *root = g->tracker.workspace->root;

    *ret = NULL;
    if (!path_within(path, root) || text_is(path, root))
        return 0;
    while (g->levels.len > 1 && (!path_within(path, g->levels.items[g->levels.len - 1].dir) ||
                                 text_is(path, g->levels.items[g->levels.len - 1].dir)))
        g->levels.len--;
    if (g->levels.len == 0 && descend(g, root, err) < 0)
        return err->code;

    for (;;) {
        const struct ignore_level *in = &g->levels.items[g->levels.len - 1];
        const char *slash = strchr(path + strlen(in->dir) + 1, '/');
        if (in->folded || !slash) {
            *ret = in->folded                                                   ? in->folded
                   : matches(g, in, path, is_directory) && !is_tracked(g, path) ? path
                                                                                : NULL;
            return 0;
        }
        if (descend(g, arena_copy(g->tracker.arena, slice_from(path, (size_t)(slash - path))), err) < 0)
            return err->code;
    }
}
