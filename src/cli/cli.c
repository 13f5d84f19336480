#include "cli/cli.h"

#include <termios.h>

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

int cli_need_outside(const char *command, struct error *err)
{
    if (!file_exists(AT_FDCWD, INSIDE_SOCKET))
        return 0;
    return error_set(err, -EPERM,
                     "this is inside a sandbox, and paddock %s works only outside. Here: paddock why",
                     command);
}

int cli_create_file(const char *path, struct slice bytes, struct error *err)
{
    AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (fd < 0 && errno == EEXIST)
        return error_set(err, -EEXIST, "%s is there already. Edit that, or remove it", path);
    if (fd < 0)
        return error_sys(err, "cannot create %s", path);
    if (fd_write_all(fd, bytes, err) < 0) {
        (void)unlink(path);
        return error_wrap(err, "%s", path);
    }
    return 0;
}

int cli_flush(struct cli *c, struct error *err)
{
    if (buf_check(&c->out, err) < 0 || fd_write_all(STDOUT_FILENO, buf_slice(&c->out), err) < 0)
        return error_wrap(err, "standard output");
    buf_truncate(&c->out, 0);
    return 0;
}

int cli_confirm(struct cli *c, const char *question, bool *ret, struct error *err)
{
    AUTO_BUF prompt = BUF_INIT(KIB);
    char answer[64];

    /* What is waiting was not typed for this question, and may be a reply that a workload provoked. */
    (void)tcflush(STDIN_FILENO, TCIFLUSH);
    if (cli_flush(c, err) < 0)
        return err->code;
    buf_printf(&prompt, "%s [y/N] ", question);
    say_lines(&prompt);

    ssize_t n = read(STDIN_FILENO, answer, sizeof answer);
    if (n < 0)
        return error_sys(err, "cannot read the answer");
    struct slice word = slice_trim(slice_from(answer, (size_t)n));
    *ret = slice_is_nocase(word, "y") || slice_is_nocase(word, "yes");
    return 0;
}
