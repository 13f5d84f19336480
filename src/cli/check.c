/* paddock check NAME */
#include "cli/cli.h"

#include "base/file.h"
#include "proto/msg.h"

int command_check(struct cli *c, struct error *err)
{
    const char *name = cli_next(c);

    if (cli_end(c, "check NAME", err) < 0)
        return error_advise(err, "The policy alone gives a check its arguments");
    if (!file_exists(AT_FDCWD, INSIDE_SOCKET))
        return error_set(
            err, -EPERM,
            "a check runs inside a sandbox. Use `paddock run -- paddock check %.80s`, or `paddock "
            "exec --` for a run that is going on. To check a policy file: paddock policy check",
            name ? name : "NAME");
    return cli_attend(&(struct msg){ MSG_CHECK, 0, slice_of(name ? name : ""), -1 }, err);
}
