/* paddock mcp [OPTIONS] NAME | -- SERVER [ARG...] */
#include "cli/cli.h"

#include "base/file.h"
#include "base/text.h"
#include "proto/msg.h"
#include "run/aides/mcp.h"
#include "run/foreground.h"

static const char usage[] = "mcp [OPTIONS] NAME | -- SERVER [ARG...]";

/* The same line may serve inside and outside, so its options are no error here. They are never sent. */
static int ask_supervisor(struct cli *c, struct error *err)
{
    AUTO_BUF command = BUF_INIT(MSG_BODY_MAX);
    const char *word = NULL;
    size_t taken = 0;

    while (*c->args && !text_is(word = cli_next(c), "--"))
        taken++;

    bool by_name = word && !text_is(word, "--");
    if (!by_name && !*c->args)
        return error_set(err, -EINVAL, "Usage: paddock %s", usage);
    if (taken > by_name)
        say("inside a sandbox, the policy alone sets up an MCP server. The options are ignored");
    if (by_name)
        return cli_attend(&(struct msg){ MSG_MCP, MCP_BY_NAME, slice_of(word), -1 }, err);
    while ((word = cli_next(c)))
        buf_add(&command, slice_from(word, strlen(word) + 1));
    if (buf_check(&command, err) < 0)
        return error_wrap(err, "the server's command");
    return cli_attend(&(struct msg){ MSG_MCP, MCP_BY_COMMAND, buf_slice(&command), -1 }, err);
}

int command_mcp(struct cli *c, struct error *err)
{
    const char *name = NULL;
    int status;

    if (file_exists(AT_FDCWD, INSIDE_SOCKET))
        return ask_supervisor(c, err);
    if (cli_options(c, err) < 0)
        return err->code;
    if (!cli_take(c, "--"))
        name = cli_next(c);
    while (!name && *c->args)
        if (strings_add(c->arena, &c->options.argv, cli_next(c), err) < 0)
            return err->code;
    if (*c->args || (!name && c->options.argv.len == 0))
        return error_set(err, -EINVAL, "Usage: paddock %s", usage);
    if (mcp_serve_outside(&c->setting, &c->options, name, &status, err) < 0)
        return err->code;
    return foreground_end_as(status);
}
