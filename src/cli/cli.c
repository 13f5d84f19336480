#include "cli/cli.h"

#include "base/file.h"
#include "base/text.h"

const char *cli_next(struct cli *c)
{
    return *c->args ? *c->args++ : NULL;
}

bool cli_take(struct cli *c, const char *word)
{
    return *c->args && text_is(*c->args, word) && cli_next(c);
}

int cli_end(const struct cli *c, const char *usage, struct error *err)
{
    return *c->args ? error_set(err, -EINVAL, "unexpected \"%s\". Usage: paddock %s", *c->args, usage) : 0;
}

int cli_flush(struct cli *c, struct error *err)
{
    if (buf_check(&c->out, err) < 0 || fd_write_all(STDOUT_FILENO, buf_slice(&c->out), err) < 0)
        return error_wrap(err, "standard output");
    buf_truncate(&c->out, 0);
    return 0;
}
