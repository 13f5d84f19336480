/* paddock: picks the command, and turns its failure into one message and status 125. */
#include "cli/cli.h"

#include <fcntl.h>

#include "base/text.h"

static int command_version(struct cli *c, struct error *err)
{
    buf_add_text(&c->out, "paddock " VERSION "\n");
    return cli_end(c, "--version", err);
}

static const struct command {
    const char *name;
    int (*run)(struct cli *c, struct error *err);
    bool needs_setting;
} commands[] = {
    { "run", command_run, true },       { "why", command_why, true },
    { "policy", command_policy, true }, { "log", command_log, true },
    { "secret", command_secret, true }, { "doctor", command_doctor, false },
    { "help", command_help, false },    { "--version", command_version, false },
};

const char *cli_nearest_command(const char *word)
{
    struct nearest nearest = { .word = word };

    for (size_t i = 0; i < COUNT(commands); i++)
        nearest_offer(&nearest, commands[i].name);
    return nearest.distance <= 2 ? nearest.best : NULL;
}

/* Otherwise the next file that we open would become the workload's standard output. */
static int fill_standard_descriptors(struct error *err)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            return error_sys(err, "cannot open /dev/null");
    return 0;
}

static int dispatch(struct cli *c, struct error *err)
{
    struct command chosen = { NULL, command_profile, true };

    if (!c->arena)
        return error_nomem(err);
    if (fill_standard_descriptors(err) < 0)
        return err->code;
    if (text_is(program_invocation_name, INSIDE_SIGNER))
        return command_sign(c, err);
    for (size_t i = 0; !chosen.name && i < COUNT(commands); i++)
        if (cli_take(c, commands[i].name))
            chosen = commands[i];
    if ((!chosen.name && !*c->args) || cli_take(c, "--help") || cli_take(c, "-h"))
        return command_help(c, err);
    if (chosen.needs_setting && setting_find(c->arena, &c->setting, err) < 0)
        return err->code;
    return chosen.run(c, err);
}

int main(int argc, char **argv)
{
    AUTO(arena) arena = arena_new();
    struct cli c = { arena, argv + (argc > 0), .options.flags.arena = arena, .out = BUF_INIT(256 * MIB) };
    struct error err;

    int status = dispatch(&c, &err);
    if (status < 0 || cli_flush(&c, &err) < 0) {
        say("%s", err.text);
        say_lines(&c.setting.asks);
        status = EXIT_PADDOCK;
    }
    buf_free(&c.setting.asks);
    buf_free(&c.out);
    return status;
}
