/* paddock help */
#include "cli/cli.h"

int command_help(struct cli *c, struct error *err)
{
    (void)err;
    buf_add_text(
        &c->out,
        "paddock runs a command inside a boundary that the kernel enforces.\n"
        "\n"
        "  paddock run [OPTIONS] -- COMMAND [ARG...]\n"
        "  paddock why [OPTIONS] read PATH | write PATH | connect HOST:PORT | request METHOD URL [BODY]\n"
        "  paddock policy show [OPTIONS] | check [FILE] | init [--user|--repo] | trust [--revoke]\n"
        "  paddock log [RUN] [--json] [--denied] [--follow]\n"
        "  paddock secret set NAME | list | rm NAME\n"
        "  paddock doctor [--json]\n"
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
