/* paddock-sign: what git runs inside in place of ssh-keygen, where the user signs commits.
 *
 * It has no power of its own. It runs ssh-keygen, and when signing fails it adds the cure, which git prints.
 */
#include "cli/cli.h"

#include <spawn.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/text.h"
#include "proto/ssh_key.h"

static int explain_other_format(void)
{
    say("git is set to sign, but not with an SSH key, and OpenPGP and X.509 keys stay outside the sandbox. "
        "Commit outside; or set gpg.format to ssh and user.signingkey to ~/.ssh/id_ed25519.pub, and add to "
        "your paddock policy: ssh: {keys: [~/.ssh/id_ed25519.pub], sign_commits: true}");
    return 1;
}

/* `file` is user.signingkey, or a file into which git has copied a literal key. */
static int explain(const char *file)
{
    AUTO_BUF text = BUF_INIT(SSH_KEY_FILE_MAX);
    AUTO_BUF blob = BUF_INIT(SSH_KEY_BYTES_MAX);
    struct error unreadable;
    struct ssh_key key;
    bool known = file_read(AT_FDCWD, file, &text, &unreadable) == 0 &&
                 ssh_key_parse_line(buf_slice(&text), &blob, &key);

    if (!known && file[0] != '/')
        return explain_other_format();
    say("git could not sign. The key must be in your own ssh-agent (ssh-add), and your paddock policy must "
        "have: ssh: {keys: [\"%s\"], sign_commits: true}",
        known ? key.fingerprint : file);
    return 1;
}

int command_sign(struct cli *c, struct error *err)
{
    char **argv = c->args - 1, name[] = "ssh-keygen";
    const char *file = "";
    int status = W_EXITCODE(1, 0);
    pid_t pid;

    if (!*c->args) /* as gpg.ssh.defaultKeyCommand */
        return explain_other_format();
    bool signing = cli_take(c, "-Y") && cli_take(c, "sign");
    for (const char *word; (word = cli_next(c));)
        if (text_is(word, "-f") && *c->args)
            file = *c->args;

    argv[0] = name;
    errno = posix_spawnp(&pid, name, NULL, NULL, argv, environ);
    if (errno || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_sys(err, "cannot run ssh-keygen, with which git signs");
    if (status != 0 && signing)
        return explain(file);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
