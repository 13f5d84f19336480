/* paddock stop [RUN] [--grace SECONDS] */
#include "cli/cli.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>

#include "run/control/client.h"
#include "run/run.h"

enum {
    GRACE_MAX_S = 24 * 60 * 60,
    PATIENCE_S = 10, /* for a supervisor that does not do as it is told */
    EXIT_WAIT_MS = 2000,
};

static bool becomes_readable(int fd, int ms)
{
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN }, 1, ms)) > 0;
}

static int stop(struct client *client, uint32_t grace_s, struct error *err)
{
    AUTO_FD supervisor = (int)syscall(SYS_pidfd_open, client->supervisor, 0);

    if (client_send(client, (struct msg){ MSG_STOP, grace_s }, err) < 0)
        return err->code;

    /* It may be suspended. If it cannot act even then, the sandbox dies with it. */
    (void)syscall(SYS_pidfd_send_signal, supervisor, SIGCONT, NULL, 0);
    if (!becomes_readable(client->channel.fd, (int)(grace_s + PATIENCE_S) * 1000) &&
        syscall(SYS_pidfd_send_signal, supervisor, SIGKILL, NULL, 0) < 0)
        return error_sys(err, "the run does not answer, and cannot be killed");
    if (client_explain(client, err) != -ESRCH)
        return err->code;

    /* The sandbox is gone. The supervisor has its record to finish, but may also stay to ask the user. */
    (void)becomes_readable(supervisor, supervisor < 0 ? 0 : EXIT_WAIT_MS);
    return 0;
}

int command_stop(struct cli *c, struct error *err)
{
    uint64_t grace_s = STOP_GRACE_S;
    const char *wanted = NULL;
    struct client client;
    struct run_info run;

    while (*c->args) {
        if (cli_take(c, "--grace")) {
            if (!*c->args || !slice_to_u64(slice_of(cli_next(c)), &grace_s) || grace_s > GRACE_MAX_S)
                return error_set(err, -EINVAL, "--grace needs a number of seconds, up to %d", GRACE_MAX_S);
        } else if (!wanted && **c->args != '-') {
            wanted = cli_next(c);
        } else {
            return cli_end(c, "stop [RUN] [--grace SECONDS]", err);
        }
    }
    if (cli_need_outside("stop", err) < 0 ||
        runs_find_alive(c->arena, &c->setting.places, wanted, c->setting.workspace.root, &run, err) < 0 ||
        client_connect(&run, &client, err) < 0)
        return err->code;

    int r = stop(&client, (uint32_t)grace_s, err);
    fd_close(&client.channel.fd);
    return r == -ESRCH ? 0 : r;
}
