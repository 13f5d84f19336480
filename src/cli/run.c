/* paddock [run] [OPTIONS] [--] COMMAND [ARG...] */
#include "cli/cli.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/shipped.h"
#include "run/foreground.h"
#include "run/profiles.h"
#include "run/run.h"

static int not_a_command(const char *word, struct error *err)
{
    const char *nearest = cli_nearest_command(word);

    return error_set(
        err, -EINVAL,
        "\"%s\" is neither a subcommand nor a profile.%s%s%s To run it in a sandbox: paddock run -- %s", word,
        nearest ? " Did you mean \"" : "", nearest ? nearest : "", nearest ? "\"?" : "", word);
}

/* The prompt may well be the same as outside, so the user is told. */
static int choose_shell(struct cli *c, struct error *err)
{
    const char *shell = getenv("SHELL");

    c->args = arena_alloc(c->arena, 2 * sizeof *c->args);
    if (!c->args || !(c->args[0] = arena_copy(c->arena, slice_of(shell && *shell ? shell : "/bin/sh"))))
        return error_nomem(err);
    if (!isatty(STDIN_FILENO))
        return 0;
    return strings_add(c->arena, &c->setting.notes,
                       "this shell is inside a sandbox. `paddock why` explains a denial, and `exit` leaves",
                       err);
}

/* Takes the command's name. After `run` or `--`, --profile stands in for the command's own profile. Without
 * them the name asks for its profile, and only another agent's replaces that. */
static int choose_profile(struct cli *c, bool spelt_out, struct error *err)
{
    struct options *o = &c->options;
    const char *command = cli_next(c);
    const struct shipped *named = spelt_out ? NULL : shipped_named(command);

    if (named && *named->command)
        command = named->command;

    const char *profile = profile_of_command(&c->setting, command);
    bool replaced = false;
    for (size_t i = 0; i < o->profiles.len; i++)
        replaced |= !shipped_only_adds(o->profiles.items[i]);
    if (!spelt_out && !profile)
        return not_a_command(command, err);
    if (replaced && !spelt_out && shipped_named(profile) &&
        profiles_name_agent(&c->setting, &o->profiles, &replaced, err) < 0)
        return err->code;
    if (profile && !replaced && !strings_have(&o->profiles, profile) &&
        strings_add(c->arena, &o->profiles, profile, err) < 0)
        return err->code;
    return strings_add(c->arena, &o->argv, command, err);
}

int cli_command_to_run(struct cli *c, bool spelt_out, struct error *err)
{
    struct options *o = &c->options;
    bool dashes = cli_take(c, "--");

    spelt_out |= dashes;
    if (!*c->args && (dashes || !spelt_out))
        return error_set(err, -EINVAL,
                         "there is no command to run. Usage: paddock run [OPTIONS] -- COMMAND [ARG...]");
    if (!*c->args && choose_shell(c, err) < 0)
        return err->code;

    if (file_exists(AT_FDCWD, INSIDE_SOCKET))
        return error_set(
            err, -EPERM,
            "this is inside a sandbox already, and sandboxes do not nest. Run %s without paddock, "
            "and it stays within this one",
            *c->args);
    if (choose_profile(c, spelt_out, err) < 0)
        return err->code;
    while (*c->args)
        if (strings_add(c->arena, &o->argv, cli_next(c), err) < 0)
            return err->code;
    return 0;
}

static int run(struct cli *c, bool spelt_out, struct error *err)
{
    int status;

    if (cli_options(c, err) < 0 || cli_command_to_run(c, spelt_out, err) < 0 ||
        run_command(&c->setting, &c->options, &status, err) < 0)
        return err->code;
    return foreground_end_as(status);
}

int command_run(struct cli *c, struct error *err)
{
    return run(c, true, err);
}

int command_profile(struct cli *c, struct error *err)
{
    return run(c, false, err);
}
