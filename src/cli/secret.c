/* paddock secret set NAME | list | rm NAME */
#include "cli/cli.h"

#include <signal.h>
#include <sys/prctl.h>
#include <termios.h>

#include "base/file.h"
#include "policy/secret.h"
#include "run/credentials/kept_logins.h"
#include "run/credentials/keyring.h"

#define USAGE "secret set NAME | list | rm NAME"

/* Key by key, so that no signal can leave the terminal without its echo, and no line is too long. */
static int read_keys(const struct termios *usual, struct buf *out, struct error *err)
{
    for (uint8_t key;;) {
        ssize_t n = read(STDIN_FILENO, &key, 1);
        if (n < 0)
            return error_sys(err, "cannot read the terminal");
        if (n == 0 || key == '\n' || key == '\r' || key == usual->c_cc[VEOF])
            return 0;
        if (key == usual->c_cc[VINTR])
            return error_set(err, -EINTR, "interrupted; nothing was stored");
        if (key == usual->c_cc[VERASE] || key == usual->c_cc[VKILL])
            buf_truncate(out, key == usual->c_cc[VERASE] && out->len > 0 ? out->len - 1 : 0);
        else
            buf_add(out, slice_from(&key, 1));
    }
}

static int prompt(const char *name, struct buf *out, struct error *err)
{
    struct termios usual, silent;

    if (tcgetattr(STDIN_FILENO, &usual) < 0)
        return error_sys(err, "cannot read the terminal's settings");
    silent = usual;
    silent.c_lflag &= ~(tcflag_t)(ECHO | ICANON | ISIG);
    silent.c_cc[VMIN] = 1;
    silent.c_cc[VTIME] = 0;
    if (tcsetattr(STDIN_FILENO, TCSAFLUSH, &silent) < 0)
        return error_sys(err, "cannot switch off the terminal's echo");
    say("type the value of %s, which is not shown, and press Enter", name);

    int r = read_keys(&usual, out, err);
    (void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual);
    return r < 0 ? r : buf_check(out, err);
}

static int set(const struct host *h, const char *name, struct error *err)
{
    AUTO_BUF typed = BUF_INIT(BINDING_VALUE_MAX);
    const char *file = NULL;

    if ((isatty(STDIN_FILENO) ? prompt(name, &typed, err) : fd_read_all(STDIN_FILENO, &typed, err)) < 0 ||
        secret_check_value(slice_trim(buf_slice(&typed)), err) < 0 ||
        keyring_set(h, name, slice_trim(buf_slice(&typed)), &file, err) < 0)
        return error_wrap(err, "cannot store the secret %s", name);
    if (file)
        say("there is no keyring here, so %s is kept unencrypted in a private file: %s", name, file);
    return 0;
}

int command_secret(struct cli *c, struct error *err)
{
    struct host h = { &c->setting };

    if (file_exists(AT_FDCWD, INSIDE_SOCKET))
        return error_set(err, -EPERM, "secrets are kept outside the sandbox. Run this there");
    if (prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L) < 0)
        return error_sys(err, "cannot keep secrets out of core dumps");
    if (cli_take(c, "list"))
        return cli_end(c, USAGE, err) < 0 || keyring_list(&h, &c->out, err) < 0
                   ? err->code
                   : kept_logins_list(&c->setting, &c->out, err);

    /* No argument is quoted, in case it is the value. */
    bool sets = cli_take(c, "set");
    const char *name = sets || cli_take(c, "rm") ? cli_next(c) : NULL;
    if (!name || *c->args)
        return error_set(err, -EINVAL,
                         "usage: paddock " USAGE ". The value is read from the terminal or standard input, "
                         "never from an argument");
    if (secret_check_name(name, err) < 0)
        return err->code;
    if (sets)
        return set(&h, name, err);

    int removed = kept_login_remove(&c->setting, name, err);
    return removed == -ENOENT ? keyring_remove(&h, name, err) : removed;
}
