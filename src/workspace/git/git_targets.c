#include "workspace/git/git_targets.h"

#include "base/file.h"
#include "base/path.h"
#include "workspace/git/gitconfig.h"

enum { CONFIG_FILES_MAX = 32 };

const char git_targets_rule[] = "guarded: git's configuration points to it";

struct gathering {
    struct arena *arena;
    const char *work_tree, *home;
    struct strings files, *targets;
};

static bool names_a_path(const struct git_setting *s)
{
    if (git_setting_is(s, "core", "fsmonitor"))
        return *s->value && !text_among(s->value, "true false yes no on off 0 1");
    return (git_setting_includes(s) || git_setting_is(s, "core", "hookspath") ||
            git_setting_is(s, "core", "attributesfile")) &&
           *s->value;
}

static int follow(struct gathering *g, const char *file, struct error *err)
{
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);
    struct gitconfig config = { 0 };

    /* git refuses what we cannot read or parse, and then obeys nothing that it names. */
    if ((file_read(AT_FDCWD, file, &text, err) < 0 ||
         gitconfig_parse(g->arena, buf_slice(&text), &config, err) < 0) &&
        err->code == -ENOMEM)
        return err->code;
    for (size_t i = 0; i < config.len; i++) {
        const struct git_setting *s = &config.items[i];
        if (!names_a_path(s))
            continue;

        bool includes = git_setting_includes(s);
        const char *path =
            path_expand(g->arena, s->value, includes ? path_parent(g->arena, file) : g->work_tree, g->home);
        if (strings_add(g->arena, g->targets, path, err) < 0 ||
            (includes && strings_add(g->arena, &g->files, path, err) < 0))
            return err->code;
    }
    return 0;
}

int git_targets(struct arena *a, const char *git_dir, const char *work_tree, const char *home,
                struct strings *out, struct error *err)
{
    struct gathering g = { a, work_tree, home, .targets = out };

    if (strings_add(a, &g.files, path_join(a, git_dir, "config"), err) < 0 ||
        strings_add(a, &g.files, path_join(a, git_dir, "config.worktree"), err) < 0)
        return err->code;
    for (size_t i = 0; i < g.files.len; i++) {
        if (i == CONFIG_FILES_MAX)
            return error_set(err, -ELOOP, "%s/config includes more than %d files. Break the cycle", git_dir,
                             CONFIG_FILES_MAX);
        if (follow(&g, g.files.items[i], err) < 0)
            return err->code;
    }
    return 0;
}
