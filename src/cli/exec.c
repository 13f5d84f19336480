/* paddock exec [RUN] [-- COMMAND [ARG...]] */
#include "cli/cli.h"

#include <stdlib.h>

#include "base/path.h"
#include "run/control/exec.h"
#include "run/foreground.h"

static const char usage[] = "exec [RUN] [-- COMMAND [ARG...]]";

/* The run may have started on another terminal, or on none. */
static int describe_terminal(struct arena *a, struct job *job, struct error *err)
{
    static const char *const names[] = { "TERM", "COLORTERM" };

    if (!isatty(STDIN_FILENO) && !isatty(STDOUT_FILENO) && !isatty(STDERR_FILENO))
        return 0;
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (value && strings_add(a, &job->env, arena_printf(a, "%s=%s", names[i], value), err) < 0)
            return err->code;
    }
    return 0;
}

int command_exec(struct cli *c, struct error *err)
{
    const char *wanted = *c->args && **c->args != '-' ? cli_next(c) : NULL;
    const struct workspace *here = &c->setting.workspace;
    struct job job = { .cwd = "" };
    struct client client;
    struct run_info run;
    int status;

    if (!cli_take(c, "--") && cli_end(c, usage, err) < 0)
        return err->code;
    while (*c->args)
        if (strings_add(c->arena, &job.argv, cli_next(c), err) < 0)
            return err->code;
    if (cli_need_outside("exec", err) < 0 || describe_terminal(c->arena, &job, err) < 0 ||
        runs_find_alive(c->arena, &c->setting.places, wanted, here->root, &run, err) < 0)
        return err->code;
    if (run_is_suspended(&run))
        return error_set(err, -EBUSY, "run %s is suspended. Continue it first, with fg in its terminal",
                         run.id);
    if (run_is_in(&run, here->root))
        job.cwd = here->cwd;
    if (client_connect(&run, &client, err) < 0)
        return err->code;

    int r = exec_command(&client, job, &status, err);
    fd_close(&client.channel.fd);
    return r < 0 ? r : foreground_end_as(status);
}
