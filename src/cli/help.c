/* paddock, paddock help [COMMAND], and --help. The commands describe themselves, in main.c's table. */
#include "cli/cli.h"

#include "base/file.h"
#include "base/text.h"
#include "run/profiles.h"

static const char headline[] = "paddock runs a command inside a boundary that the kernel enforces.\n";

static void add_usage(const struct command *command, const char *indent, struct buf *out)
{
    const char *usage = command->usage ? command->usage : "";

    buf_printf(out, "%spaddock %s%s%s\n", indent, command->name, *usage ? " " : "", usage);
    if (command->summary)
        buf_printf(out, "%s    %s\n", indent, command->summary);
}

int help_briefly(struct cli *c, struct error *err)
{
    struct strings agents = { 0 };

    buf_add_text(&c->out, headline);
    if (file_exists(AT_FDCWD, INSIDE_SOCKET)) {
        buf_add_text(
            &c->out,
            "You are inside such a sandbox now. Its rules are set outside, by the user.\n"
            "\n"
            "  paddock why                          what was denied in this run, and what allows it\n"
            "  paddock why write PATH               whether a file may be changed\n"
            "  paddock why connect HOST:PORT        whether a host may be reached\n");
        return 0;
    }
    buf_add_text(&c->out,
                 "\n"
                 "  paddock claude                       an agent, with its usual login and settings\n"
                 "  paddock run -- make test             any command\n"
                 "  paddock run --allow example.com      your shell, with one more host\n"
                 "  paddock why read ~/.ssh/id_ed25519   would that be allowed?\n"
                 "\n");
    if (profiles_installed(c->arena, &agents, err) < 0)
        return err->code;
    buf_add_text(&c->out,
                 agents.len > 0 ? "Agents on this machine:" : "No agent that paddock knows is on PATH.");
    for (size_t i = 0; i < agents.len; i++)
        buf_printf(&c->out, "%s %s", i > 0 ? "," : "", agents.items[i]);
    buf_add_text(&c->out, "\nFor every command and option: paddock --help\n");
    return 0;
}

int help_with(struct cli *c, const struct command *command)
{
    add_usage(command, "", &c->out);
    if (command->usage && strstr(command->usage, "[OPTIONS]")) {
        buf_add_text(&c->out, "\nOptions:\n");
        cli_describe_options(&c->out);
    }
    return 0;
}

int command_help(struct cli *c, struct error *err)
{
    for (const struct command *command = cli_commands; command->name; command++)
        if (cli_take(c, command->name))
            return help_with(c, command);

    (void)err;
    buf_printf(&c->out, "%s\n", headline);
    add_usage(&(struct command){ "[OPTIONS]", .usage = "AGENT [ARG...]",
                                 .summary = "Run a coding agent under its profile." },
              "  ", &c->out);
    for (const struct command *command = cli_commands; command->name; command++)
        add_usage(command, "  ", &c->out);
    buf_add_text(
        &c->out,
        "\n"
        "RUN is a run's name, or the start of its id. Left out, it is the workspace's latest run.\n"
        "\n"
        "The command may change the workspace (the enclosing git work tree) and read the system and your\n"
        "toolchains. It gets a private home, a clean environment, and read-only access to package\n"
        "registries, code hosts and documentation, until options add more:\n"
        "\n");
    cli_describe_options(&c->out);
    buf_add_text(&c->out, "\n"
                          "For example:\n"
                          "\n"
                          "  paddock run -- make test\n"
                          "  paddock run --allow example.com --publish 3000 -- npm start\n"
                          "  paddock why read ~/.ssh/id_ed25519\n");
    return 0;
}
