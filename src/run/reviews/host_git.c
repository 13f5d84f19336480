#include "run/reviews/host_git.h"

#include <limits.h>
#include <stdlib.h>

#include "base/tree.h"
#include "run/say.h"
#include "workspace/git/gitconfig.h"
#include "workspace/git/refs.h"

static int add_to_file(const struct host_git *g, const char *name, int how, struct slice bytes,
                       struct error *err)
{
    const char *path = path_join(g->setting->arena, g->dir, name);

    if (!path)
        return error_nomem(err);
    AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | how, 0666);
    if (fd < 0)
        return error_sys(err, "cannot create %s", path);
    return fd_write_all(fd, bytes, err) < 0 ? error_wrap(err, "%s", path) : 0;
}

int host_git_put(const struct host_git *g, const char *name, struct slice bytes, struct error *err)
{
    return add_to_file(g, name, O_TRUNC, bytes, err);
}

/* What cannot be read is empty. */
static struct slice read_leniently(const char *path, struct buf *out)
{
    struct error unreadable;
    struct stat st;

    return path && file_read_direct(path, out, &st, &unreadable) == 0 ? buf_slice(out) : slice_of("");
}

static int take_after(struct host_git *g, const char *like, struct error *err)
{
    struct arena *a = g->setting->arena;
    AUTO_BUF text = BUF_INIT(GITCONFIG_BYTES_MAX);
    AUTO_BUF shallow = BUF_INIT(REFS_BYTES_MAX);
    AUTO_BUF ids = BUF_INIT(REFS_BYTES_MAX);
    struct gitconfig config = { 0 };
    struct slice line;

    if (gitconfig_parse(a, read_leniently(path_join(a, like, "config"), &text), &config, err) == -ENOMEM)
        return err->code;
    for (size_t i = 0; i < config.len; i++)
        if (git_setting_is(&config.items[i], "extensions", "objectformat") &&
            text_is(config.items[i].value, "sha256"))
            g->format = "sha256";

    for (struct slice rest = read_leniently(path_join(a, like, "shallow"), &shallow);
         slice_next_field(&rest, '\n', &line);)
        if (ref_is_id(line))
            buf_printf(&ids, "%.*s\n", SLICE_ARGS(line));
    if (buf_check(&ids, err) < 0)
        return err->code;
    return ids.len > 0 ? host_git_put(g, ".git/shallow", buf_slice(&ids), err) : 0;
}

int host_git_open(const struct setting *s, const char *parent, const char *like, struct host_git *ret,
                  struct error *err)
{
    static const char *const skeleton[] = { ".git", ".git/refs", ".git/objects", ".git/objects/info",
                                            ".git/objects/pack" };
    char *dir = arena_printf(s->arena, "%s/git.XXXXXX", parent);

    *ret = (struct host_git){ s, .format = "sha1" };
    if (!dir)
        return error_nomem(err);
    ret->dir = mkdtemp(dir);

    AUTO_FD fd = ret->dir ? open(dir, O_PATH | O_CLOEXEC) : -1;
    for (size_t i = 0; i < COUNT(skeleton); i++)
        if (fd < 0 || mkdirat(fd, skeleton[i], 0777) < 0)
            return error_sys(err, "cannot create %s", dir);
    if (like && take_after(ret, like, err) < 0)
        return err->code;

    const char *config =
        text_is(ret->format, "sha1")
            ? "[core]\n\trepositoryformatversion = 0\n"
            : "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n";
    if (host_git_put(ret, ".git/config", slice_of(config), err) < 0)
        return err->code;
    return host_git_put(ret, ".git/HEAD", slice_of("ref: refs/heads/none\n"), err);
}

void host_git_close(struct host_git *g)
{
    AUTO_FD parent = g->dir ? tree_open_parent(g->dir) : -1;
    struct error left; /* it goes with the run's directory */

    if (parent >= 0 && tree_remove(parent, path_name(g->dir), &left) == 0)
        g->dir = NULL;
}

/* The list of alternates names a link of ours, so that no path needs quoting. */
static const char *next_alternate(struct host_git *g, struct error *err)
{
    const char *line = arena_printf(g->setting->arena, "../../borrowed.%u\n", ++g->borrowed);
    const char *path = arena_printf(g->setting->arena, "%s/borrowed.%u", g->dir, g->borrowed);

    if ((line && path ? add_to_file(g, ".git/objects/info/alternates", O_APPEND, slice_of(line), err)
                      : error_nomem(err)) < 0)
        return NULL;
    return path;
}

int host_git_share(struct host_git *g, const char *git_common, struct error *err)
{
    const char *objects = path_join(g->setting->arena, git_common, "objects"), *link = next_alternate(g, err);

    if (!link || !objects)
        return link ? error_nomem(err) : err->code;
    return symlink(objects, link) < 0 ? error_sys(err, "cannot create %s", link) : 0;
}

static bool is_hex(const char *text, size_t len)
{
    return strlen(text) == len && strspn(text, "0123456789abcdef") == len;
}

static bool holds_objects(const char *directory, const char *name)
{
    if (text_is(directory, "pack"))
        return text_ends(name, ".pack") || text_ends(name, ".idx");
    return is_hex(name, 38) || is_hex(name, 62);
}

static int link_objects(int from, const char *from_path, int to, const char *name, struct error *err)
{
    AUTO_DIR listing = dir_open(from, name);
    AUTO_FD links = !listing || mkdirat(to, name, 0700) < 0 ? -1 : openat(to, name, O_PATH | O_CLOEXEC);
    char target[PATH_MAX];

    for (const struct dirent *e; links >= 0 && (e = dir_next(listing));) {
        if (e->d_type != DT_REG || !holds_objects(name, e->d_name))
            continue;
        errno = ENAMETOOLONG;
        if (!TEXT_JOIN(target, sizeof target, from_path, "/", name, "/", e->d_name) ||
            symlinkat(target, links, e->d_name) < 0)
            break;
    }
    return errno ? error_sys(err, "cannot read %s/%s", from_path, name) : 0;
}

int host_git_borrow(struct host_git *g, const char *git_common, struct error *err)
{
    const char *objects = path_join(g->setting->arena, git_common, "objects");

    if (!objects)
        return error_nomem(err);
    AUTO_FD from = file_open_direct(AT_FDCWD, objects, O_PATH | O_DIRECTORY);
    AUTO_DIR listing = from < 0 ? NULL : dir_open(from, ".");
    if (!listing)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP
                   ? 0
                   : error_sys(err, "cannot read %s", objects);

    const char *path = next_alternate(g, err);
    if (!path)
        return err->code;
    AUTO_FD to = mkdir(path, 0700) < 0 ? -1 : open(path, O_PATH | O_CLOEXEC);
    if (to < 0)
        return error_sys(err, "cannot create %s", path);
    for (const struct dirent *e; (e = dir_next(listing));)
        if (e->d_type == DT_DIR && (text_is(e->d_name, "pack") || is_hex(e->d_name, 2)) &&
            link_objects(from, objects, to, e->d_name, err) < 0)
            return err->code;
    return errno ? error_sys(err, "cannot read %s", objects) : 0;
}

int host_git_run(const struct host_git *g, const char *const *words, struct slice input, struct buf *out,
                 int *ret_status, struct error *err)
{
    /* Without a HOME, git finds no global file of any kind. */
    static const char *variables[] = {
        "GIT_DIR=.git", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1",
        "LC_ALL=C",     "PATH=/usr/bin:/bin"
    };
    AUTO_BUF unwanted = BUF_INIT(GIT_OUTPUT_MAX);
    AUTO_BUF complaints = BUF_INIT(16 * KIB);
    struct host_call call = { .input = input,
                              .output = out ? out : &unwanted,
                              .environment = &(struct strings){ variables, COUNT(variables) },
                              .directory = g->dir,
                              .complaints = &complaints,
                              .progress = g->progress };

    if (strings_add(g->setting->arena, &call.argv, "git", err) < 0)
        return err->code;
    for (; *words; words++)
        if (strings_add(g->setting->arena, &call.argv, *words, err) < 0)
            return err->code;
    if (host_program_run(&(struct host){ g->setting }, &call, err) < 0)
        return error_wrap(err, "cannot run git");
    if (ret_status)
        *ret_status = call.status;

    /* merge-file's status counts conflicts, but then it says nothing. */
    if (call.status == 0 || (ret_status && !(call.status == EXIT_CANNOT_RUN && call.complained)))
        return 0;
    return error_set(err, -EBADMSG, "git ended with status %d, and said \"%.*s\"", call.status,
                     (int)strcspn(buf_text(&complaints), "\n"), buf_text(&complaints));
}
