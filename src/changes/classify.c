/* What each change is: guarded, likely to be run later, output, or git's own. */
#include "changes/selection.h"

#include <fnmatch.h>

#include "base/file.h"
#include "base/path.h"
#include "changes/commits.h"
#include "run/json.h"
#include "workspace/git/ignored.h"

/* Globs, for any one component of the path. */
static const struct {
    const char *names, *reason;
} run_later[] = {
    { ".github .gitea .forgejo .gitlab-ci.yml .circleci .buildkite .travis.yml .drone.yml .woodpecker* "
      "Jenkinsfile* azure-pipelines*.yml bitbucket-pipelines.yml cloudbuild.y*ml buildspec.yml",
      "CI runs it" },
    { "Makefile* makefile GNUmakefile *.mk CMakeLists.txt *.cmake meson.build configure configure.ac "
      "build.rs "
      "build.zig BUILD BUILD.bazel *.bzl .bazelrc SConstruct [Jj]ustfile Taskfile.y*ml Rakefile *.gradle "
      "*.gradle.kts gradlew gradle-wrapper.* pom.xml mvnw .mvn *.csproj Directory.Build.* Dockerfile* "
      "Containerfile compose.y*ml docker-compose*.y*ml Vagrantfile *.nix",
      "a build runs it" },
    { "setup.py setup.cfg pyproject.toml requirements*.txt Pipfile conftest.py noxfile.py tox.ini *.pth "
      "sitecustomize.py Cargo.toml .cargo rust-toolchain* go.mod go.work Gemfile *.gemspec composer.json "
      "mix.exs "
      "binding.gyp .npmrc .yarnrc* .yarn .pnpmfile.*js pnpm-workspace.yaml",
      "installing or testing runs it, or what it names" },
    { "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock* Cargo.lock poetry.lock "
      "uv.lock "
      "Gemfile.lock composer.lock",
      "it chooses the packages that are installed" },
    { "*.config.[jt]s *.config.[cm][jt]s .*rc.js .*rc.[cm]js", "tools and editors run it" },
    { ".gitattributes .gitmodules .lfsconfig", "it steers git's filters and fetches" },
};

struct classifier {
    struct selection *selection;
    struct arena *arena;
    struct ignorer ignorer;
};

static bool is_among_globs(const char *name, const char *globs)
{
    struct slice word;
    char glob[64];

    for (struct slice rest = slice_of(globs); slice_next_field(&rest, ' ', &word);)
        if ((word.ptr[0] == (uint8_t)name[0] || word.ptr[0] == '*' || word.ptr[0] == '[') &&
            slice_to_text(word, glob, sizeof glob) && fnmatch(glob, name, 0) == 0)
            return true;
    return false;
}

/* By its text, so that it errs towards telling. A ".." after a name may follow another link. */
static int link_leaves_tree(const struct classifier *c, const struct change *change, bool *ret,
                            struct error *err)
{
    AUTO_BUF target = BUF_INIT(MIB);

    if (version_read(&change->after, &target, err) < 0)
        return err->code;

    struct slice descent = buf_slice(&target);
    while (slice_skip(&descent, "../") || slice_skip(&descent, "./"))
        continue;
    const char *text = buf_text(&target);
    const char *to = path_clean(
        c->arena, text[0] == '/' ? text : path_join(c->arena, path_parent(c->arena, change->path), text));
    if (!to)
        return error_nomem(err);
    *ret = !path_within(to, c->selection->workspace.root) || slice_contains(descent, slice_of("/.."));
    return 0;
}

static int read_manifest(const struct version *v, json_t **ret, struct error *err)
{
    AUTO_BUF text = BUF_INIT(16 * MIB);

    if (version_read(v, &text, err) < 0 && err->code != -EMSGSIZE)
        return err->code;
    *ret = v->at ? json_loadb(buf_text(&text), text.len, 0, NULL) : json_object();
    return 0;
}

static int judge_manifest(struct item *item, struct error *err)
{
    static const char harmless[] = "name version description keywords author license homepage private type";
    json_auto_t *before = NULL;
    json_auto_t *after = NULL;
    const char *key;
    json_t *value;

    if (read_manifest(&item->change->before, &before, err) < 0 ||
        read_manifest(&item->change->after, &after, err) < 0)
        return err->code;
    if (!json_is_object(after))
        item->reason = "its package scripts cannot be read";
    json_object_foreach(after, key, value)
    {
        if (json_equal(value, json_object_get(before, key)) || text_among(key, harmless))
            continue;
        if (text_is(key, "scripts"))
            item->reason = "its package scripts changed";
        else if (!item->reason)
            item->reason = "it chooses the packages that are installed, and their settings";
    }
    return 0;
}

static int find_risk(const struct classifier *c, struct item *item, struct error *err)
{
    const struct change *change = item->change;
    struct slice part;
    bool leaves = false;
    char name[256];

    if (change->after.kind == IS_LINK && link_leaves_tree(c, change, &leaves, err) < 0)
        return err->code;
    if (leaves)
        item->reason = "a link that leaves the tree";
    else if (change->after.kind == IS_FILE && (change->after.mode & 0111))
        item->reason = change->before.kind == IS_FILE && (change->before.mode & 0111) ? "an executable"
                                                                                      : "a new executable";
    if (item->reason || !change->after.at || change->after.kind == IS_DIRECTORY ||
        (item->group && !text_is(item->group, change->path)))
        return 0;

    for (struct slice rest = slice_of(item->name); !item->reason && slice_next_field(&rest, '/', &part);)
        for (size_t i = 0; i < COUNT(run_later) && slice_to_text(part, name, sizeof name); i++)
            if (is_among_globs(name, run_later[i].names))
                item->reason = run_later[i].reason;
    return text_is(path_name(change->path), "package.json") ? judge_manifest(item, err) : 0;
}

static int find_repository(const struct classifier *c, struct item *item, struct error *err)
{
    const struct workspace *w = &c->selection->workspace;
    const char *path = item->change->path, *at = strstr(item->name, "/.git/");

    /* In a clone of a linked worktree or a submodule, where the host has only a pointer. */
    if (item->change->layer && item->change->layer->lower && w->git_common &&
        !path_within(w->git_common, w->root) &&
        (text_starts(item->name, ".git/") || text_is(item->name, ".git"))) {
        item->class = CLASS_GIT;
        item->group = path_join(c->arena, w->root, ".git");
        return item->group ? 0 : error_nomem(err);
    }
    if (w->git_common && path_within(path, w->git_common)) {
        bool is_history = commits_stand_for(w, path, item->change->host.at != NULL);
        if (!is_history && text_starts(path + strlen(w->git_common), "/info/"))
            return 0;
        item->class = is_history ? CLASS_GIT : CLASS_NESTED_GIT;
        item->group = w->git_common;
        return 0;
    }
    if (text_starts(item->name, ".git/") || text_is(item->name, ".git"))
        at = item->name - 1;
    if (!at && !text_ends(path, "/.git"))
        return 0;
    item->class = CLASS_NESTED_GIT;
    item->group = at ? arena_copy(c->arena, slice_from(path, (size_t)(at - path) + strlen("/.git"))) : path;
    return item->group ? 0 : error_nomem(err);
}

static int classify(struct classifier *c, struct item *item, struct error *err)
{
    const struct change *change = item->change;
    const char *root = c->selection->workspace.root, *ignored;
    bool is_directory = (change->after.at ? change->after.kind : change->before.kind) == IS_DIRECTORY;

    item->name =
        change->path + (path_within(change->path, root) && change->path[strlen(root)] ? strlen(root) + 1 : 0);
    item->class = CLASS_ORDINARY;
    item->reason = change->held ? change->held->reason : NULL;
    if (!change->held) {
        if (find_repository(c, item, err) < 0)
            return err->code;
        ignored = NULL;
        if (item->class != CLASS_GIT &&
            !(c->selection->workspace.git_common &&
              path_within(change->path, c->selection->workspace.git_common)) &&
            ignorer_ask(&c->ignorer, change->path, is_directory, &ignored, err) < 0)
            return err->code;
        if (ignored) {
            item->class = CLASS_IGNORED;
            item->group = ignored;
        }
        if (selection_find_guard(c->selection, item, err) < 0)
            return err->code;
    }
    if (item->reason) {
        item->reason += text_starts(item->reason, "guarded: ") ? strlen("guarded: ") : 0;
        item->class = CLASS_GUARDED;
        item->group = NULL;
        return 0;
    }
    if (item->class <= CLASS_IGNORED && find_risk(c, item, err) < 0)
        return err->code;
    if (item->reason && (!item->group || text_is(item->group, change->path))) {
        item->class = CLASS_RUNS_LATER;
        item->group = NULL;
    }
    return 0;
}

int selection_classify(struct selection *s, struct error *err)
{
    struct arena *a = s->setting->arena;
    struct classifier c = {
        s, a, { { a, &s->workspace }, path_join(a, s->setting->places.xdg_config, "git/ignore") }
    };
    int r = 0;

    for (size_t i = 0; r == 0 && i < s->changes.all.len; i++) {
        struct item *item = LIST_PUSH(a, &s->items);
        if (item)
            item->change = &s->changes.all.items[i];
        r = item ? classify(&c, item, err) : error_nomem(err);
    }
    tracker_close(&c.ignorer.tracker);
    return r;
}
