/* paddock shim install [--system] AGENT | uninstall [--system] AGENT | list
 *
 * A shim is a script in STATE/bin that stands before an agent on PATH, and runs `paddock shim run`. That
 * finds the agent anew each time, so it may update itself. No workload can reach the state directory, and
 * paddock takes STATE/bin off its own PATH, so nothing that it starts, inside or out, meets a shim.
 * Root's shims, for every user, are in SYSTEM_SHIMS, and all that holds for them too. */
#include "cli/cli.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/managed/managed.h"

#define SYSTEM_SHIMS SYSTEM_CONFIG "/bin"

static const char usage[] = "shim install [--system] AGENT | uninstall [--system] AGENT | list";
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
    if (!c->users_path)
        return error_nomem(err);
    return take_off_path(c->arena, shim_directory(c), err) < 0 ? err->code
                                                               : take_off_path(c->arena, SYSTEM_SHIMS, err);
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

static bool is_system(const char *shim)
{
    return text_starts(shim, SYSTEM_SHIMS "/");
}

/* Takes the agent's name. *ret is its shim's path. */
static int take_name(struct cli *c, const char **ret, struct error *err)
{
    bool system = cli_take(c, "--system");
    const char *name = cli_next(c);
    bool ok = name && ascii_is_alnum(*name) && !text_starts(name, "paddock");

    for (const char *p = name; ok && *p; p++)
        ok = ascii_is_alnum(*p) || strchr("._+-", *p);
    if (!ok)
        return error_set(err, -EINVAL, "name the agent's command, such as claude. Usage: paddock %s", usage);
    system |= cli_take(c, "--system");
    if (system && geteuid() != 0)
        return error_set(err, -EPERM,
                         "only root can change the shims of every user. Use sudo, or leave --system out");
    *ret = path_join(c->arena, system ? SYSTEM_SHIMS : shim_directory(c), name);
    return *ret ? cli_end(c, usage, err) : error_nomem(err);
}

static int refuse_foreign(const char *path, struct error *err)
{
    if (!file_exists(AT_FDCWD, path) || is_shim(path))
        return 0;
    return error_set(err, -EEXIST, "%s is not a shim that paddock made, so it is left alone. Move it away",
                     path);
}

/* Whatever root's umask is, every user must be able to look inside. */
static int make_public_directory(const char *dir, struct error *err)
{
    if (mkdir(dir, 0755) < 0 ? errno != EEXIST : chmod(dir, 0755) < 0)
        return error_sys(err, "cannot make %s", dir);
    return 0;
}

/* Every user will run the shim, and the program that it names. */
static int prepare_system(struct arena *a, const char *paddock, struct error *err)
{
    if (path_check_only_root(a, paddock, err) < 0)
        return error_wrap(err, "every user would run %s", paddock);
    if (make_public_directory(SYSTEM_CONFIG, err) < 0 || make_public_directory(SYSTEM_SHIMS, err) < 0)
        return err->code;
    return path_check_only_root(a, SYSTEM_SHIMS, err);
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
    if (buf_check(&script, err) < 0 ||
        (is_system(path) ? prepare_system(c->arena, programs.items[PROGRAM_PADDOCK], err)
                         : file_make_directories(shim_directory(c), err)) < 0 ||
        file_replace(AT_FDCWD, path, buf_slice(&script), err) < 0)
        return err->code;
    return chmod(path, is_system(path) ? 0755 : 0700) < 0 ? error_sys(err, "cannot make %s executable", path)
                                                          : 0;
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

/* Each user may have the agent in a place of their own, so it need not be on root's PATH. */
static int install_for_all(struct cli *c, const char *path, struct error *err)
{
    if (write_shim(c, path, err) < 0)
        return err->code;
    buf_printf(&c->out,
               "%s runs in a sandbox for every user who has " SYSTEM_SHIMS " first on PATH.\n"
               "For login shells, put this line in /etc/profile.d/zz-paddock.sh:\n\n"
               "  export PATH=" SYSTEM_SHIMS ":\"$PATH\"\n",
               path_name(path));
    return 0;
}

static int install(struct cli *c, struct error *err)
{
    const char *path = "";

    if (take_name(c, &path, err) < 0 || refuse_foreign(path, err) < 0)
        return err->code;
    if (is_system(path))
        return install_for_all(c, path, err);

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

static void list_directory(struct cli *c, const char *dir)
{
    AUTO_DIR listing = dir ? dir_open(AT_FDCWD, dir) : NULL;

    for (struct dirent *e; listing && (e = dir_next(listing));) {
        const char *path = path_join(c->arena, dir, e->d_name);
        if (!path || !is_shim(path))
            continue;
        const char *real = look_up(c->arena, getenv("PATH"), e->d_name);
        escape_display(&c->out, slice_of(e->d_name));
        buf_add_text(&c->out, is_system(path) ? " (for every user)" : "");
        buf_add_text(&c->out, !real                          ? ": not installed"
                              : is_found_first(c, e->d_name) ? ": in a sandbox, runs "
                                                             : ": NOT in a sandbox, as PATH leads first to ");
        escape_display(&c->out, slice_of(real ? real : ""));
        buf_add_text(&c->out, "\n");
    }
}

static int list(struct cli *c, struct error *err)
{
    list_directory(c, shim_directory(c));
    list_directory(c, SYSTEM_SHIMS);
    return cli_end(c, usage, err);
}

static int check_bypass(struct cli *c, struct error *err)
{
    const struct managed *m;

    if (managed_load(c->arena, c->setting.workspace.root, &m, err) < 0)
        return err->code;

    const struct origin *by = managed_forbids(m, OWN_SHIM_OFF);
    return by ? managed_refuse(by, err, "PADDOCK_SHIM=off") : 0;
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
        say("%s: nothing but a shim has that name on PATH. Install it, or: paddock shim uninstall %s%s", name,
            is_system(shim) ? "--system " : "", name);
        return EXIT_NOT_FOUND;
    }
    c->args[0] = (char *)name;
    if (!inside && !(wish && text_is(wish, "off")))
        return command_run(c, err);
    if (!inside && check_bypass(c, err) < 0)
        return err->code;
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
