/* paddock shim install AGENT | uninstall AGENT | list
 *
 * A shim is a script in STATE/bin that stands before an agent on PATH, and runs `paddock shim run`. That
 * finds the agent anew each time, so it may update itself. No workload can reach the state directory, and
 * paddock takes STATE/bin off its own PATH, so nothing that it starts, inside or out, meets a shim. */
#include "cli/cli.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

static const char usage[] = "shim install AGENT | uninstall AGENT | list";
static const char header[] = "#!/bin/sh\n# paddock shim, version 1\n";

static const char *shim_directory(const struct cli *c)
{
    return path_join(c->arena, c->setting.places.state, "bin");
}

static bool is_same_file(const char *path, const struct stat *other)
{
    struct stat st;

    return stat(path, &st) == 0 && st.st_dev == other->st_dev && st.st_ino == other->st_ino;
}

static bool is_shim(const char *path)
{
    char start[sizeof header] = "";
    AUTO_FD fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    return fd >= 0 && read(fd, start, sizeof start - 1) > 0 && text_is(start, header);
}

/* By identity, since PATH may spell it in any way. */
static int take_off_path(struct arena *a, const char *dir, struct error *err)
{
    AUTO_BUF kept = BUF_INIT(MIB);
    const char *path = getenv("PATH");
    struct slice entry;
    struct stat shims;

    if (!dir)
        return error_nomem(err);
    if (!path || stat(dir, &shims) < 0)
        return 0;
    for (struct slice rest = slice_of(path); slice_next_field(&rest, ':', &entry);) {
        const char *text = arena_copy(a, entry);
        if (!text)
            return error_nomem(err);
        if (!is_same_file(text, &shims))
            buf_printf(&kept, ":%s", text);
    }
    if (buf_check(&kept, err) < 0)
        return err->code;
    return setenv("PATH", kept.len > 0 ? buf_text(&kept) + 1 : "/usr/bin:/bin", 1) < 0 ? error_nomem(err) : 0;
}

int shim_leave_path(struct cli *c, struct error *err)
{
    const char *path = getenv("PATH");

    c->users_path = arena_copy(c->arena, slice_of(path ? path : ""));
    return c->users_path ? take_off_path(c->arena, shim_directory(c), err) : error_nomem(err);
}

/* What a shell with this PATH would run, or NULL. */
static const char *look_up(struct arena *a, const char *path, const char *name)
{
    struct slice dir;

    for (struct slice rest = slice_of(path ? path : ""); slice_next_field(&rest, ':', &dir);) {
        const char *program = arena_printf(a, "%.*s/%s", SLICE_ARGS(dir), name);
        if (program && dir.len > 0 && access(program, X_OK) == 0 && !file_is_directory(AT_FDCWD, program))
            return program;
    }
    return NULL;
}

/* Takes the agent's name. *ret is its shim's path. */
static int take_name(struct cli *c, const char **ret, struct error *err)
{
    const char *name = cli_next(c);
    bool ok = name && ascii_is_alnum(*name) && !text_starts(name, "paddock");

    for (const char *p = name; ok && *p; p++)
        ok = ascii_is_alnum(*p) || strchr("._+-", *p);
    if (!ok)
        return error_set(err, -EINVAL, "name the agent's command, such as claude. Usage: paddock %s", usage);
    *ret = path_join(c->arena, shim_directory(c), name);
    return *ret ? cli_end(c, usage, err) : error_nomem(err);
}

static int refuse_foreign(const char *path, struct error *err)
{
    if (!file_exists(AT_FDCWD, path) || is_shim(path))
        return 0;
    return error_set(err, -EEXIST, "%s is not a shim that paddock made, so it is left alone. Move it away",
                     path);
}

static int write_shim(struct cli *c, const char *path, struct error *err)
{
    AUTO_BUF script = BUF_INIT(MIB);
    struct strings programs;

    if (setting_programs(c->arena, &programs, err) < 0)
        return err->code;
    buf_printf(&script, "%s# To run it once with no sandbox: PADDOCK_SHIM=off %s\nexec ", header,
               path_name(path));
    escape_shell(&script, programs.items[PROGRAM_PADDOCK]);
    buf_add_text(&script, " shim run ");
    escape_shell(&script, path);
    buf_add_text(&script, " \"$@\"\n");
    if (buf_check(&script, err) < 0 || file_make_directories(shim_directory(c), err) < 0 ||
        file_replace(AT_FDCWD, path, buf_slice(&script), err) < 0)
        return err->code;
    return chmod(path, 0700) < 0 ? error_sys(err, "cannot make %s executable", path) : 0;
}

static bool is_found_first(struct cli *c, const char *name)
{
    const char *first = look_up(c->arena, c->users_path, name);

    return first && is_shim(first);
}

static void advise_on_path(struct cli *c, const char *name)
{
    const char *shell = getenv("SHELL");
    bool fish = shell && text_ends(shell, "/fish");

    buf_printf(&c->out,
               "The shim is installed, but %s still runs with no sandbox until it comes first on PATH.\n"
               "Put this line last in your shell's start-up file, and open a new shell:\n\n  %s",
               name, fish ? "fish_add_path --path --move " : "export PATH=");
    escape_shell(&c->out, shim_directory(c));
    buf_add_text(&c->out, fish ? "\n\n" : ":\"$PATH\"\n\n");
}

static int install(struct cli *c, struct error *err)
{
    const char *path = "";

    if (take_name(c, &path, err) < 0 || refuse_foreign(path, err) < 0)
        return err->code;

    const char *name = path_name(path);
    if (!look_up(c->arena, getenv("PATH"), name))
        return error_set(err, -ENOENT, "there is no %s on PATH. Install it first", name);
    if (write_shim(c, path, err) < 0)
        return err->code;
    if (is_found_first(c, name))
        buf_printf(&c->out, "%s now runs in a sandbox. In a shell that has run it before, type: hash -r\n",
                   name);
    else
        advise_on_path(c, name);
    buf_printf(&c->out, "To run it once without: PADDOCK_SHIM=off %s\n", name);
    return 0;
}

static int uninstall(struct cli *c, struct error *err)
{
    const char *path = "";

    if (take_name(c, &path, err) < 0 || refuse_foreign(path, err) < 0)
        return err->code;
    if (unlink(path) < 0)
        return errno == ENOENT
                   ? error_set(err, -ENOENT, "%s has no shim. See: paddock shim list", path_name(path))
                   : error_sys(err, "cannot remove %s", path);
    buf_printf(&c->out, "%s now runs with no sandbox.\n", path_name(path));
    return 0;
}

static int list(struct cli *c, struct error *err)
{
    const char *dir = shim_directory(c);
    AUTO_DIR listing = dir ? dir_open(AT_FDCWD, dir) : NULL;

    for (struct dirent *e; listing && (e = dir_next(listing));) {
        const char *path = path_join(c->arena, dir, e->d_name);
        if (!path || !is_shim(path))
            continue;
        const char *real = look_up(c->arena, getenv("PATH"), e->d_name);
        escape_display(&c->out, slice_of(e->d_name));
        buf_add_text(&c->out, !real                          ? ": not installed"
                              : is_found_first(c, e->d_name) ? ": in a sandbox, runs "
                                                             : ": NOT in a sandbox, as PATH leads first to ");
        escape_display(&c->out, slice_of(real ? real : ""));
        buf_add_text(&c->out, "\n");
    }
    return cli_end(c, usage, err);
}

/* The shim names itself, since it may run where the environment gives another state directory. */
static int run(struct cli *c, struct error *err)
{
    const char *shim = *c->args, *wish = getenv("PADDOCK_SHIM");
    bool inside = file_exists(AT_FDCWD, INSIDE_SOCKET);

    if (!shim || shim[0] != '/')
        return error_set(err, -EINVAL, "`shim run` is for the shims' own use. Usage: paddock %s", usage);
    if (take_off_path(c->arena, path_parent(c->arena, shim), err) < 0)
        return err->code;

    const char *name = path_name(shim), *real = look_up(c->arena, getenv("PATH"), name);
    if (!real || is_shim(real)) {
        say("%s: nothing but a shim has that name on PATH. Install it, or: paddock shim uninstall %s", name,
            name);
        return EXIT_NOT_FOUND;
    }
    c->args[0] = (char *)name;
    if (!inside && !(wish && text_is(wish, "off")))
        return command_run(c, err);
    if (!inside)
        say("%s runs with no sandbox, because PADDOCK_SHIM is off", name);
    execv(real, c->args);
    return error_sys(err, "cannot run %s", real);
}

int command_shim(struct cli *c, struct error *err)
{
    if (cli_take(c, "run"))
        return run(c, err);
    if (cli_need_outside("shim", err) < 0)
        return err->code;
    if (cli_take(c, "install"))
        return install(c, err);
    if (cli_take(c, "uninstall"))
        return uninstall(c, err);
    return cli_take(c, "list") ? list(c, err) : error_set(err, -EINVAL, "Usage: paddock %s", usage);
}
