/* Runs shell commands in one sandbox, and answers its questions: yes to one host, and no to all else.
 *
 *     cc -o approve approve.c $(pkg-config --cflags --libs paddock)
 *     ./approve example.com:443 'curl -sS https://example.com/' 'cat ~/.ssh/id_ed25519'
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <paddock.h>

static struct paddock_error err;

static int on_event(struct paddock_sandbox *sandbox, const char *approved)
{
    struct paddock_event *event;

    int r = paddock_next_event(sandbox, 0, &event, &err);
    if (r < 0)
        return r == -ETIMEDOUT ? 0 : r;
    if (paddock_event_kind(event) == PADDOCK_EVENT_QUESTION) {
        const char *target = paddock_event_field(event, "target");
        int yes = strcmp(paddock_event_field(event, "kind"), "connect") == 0 && strcmp(target, approved) == 0;

        printf("asked about %s: %s\n", target, yes ? "yes" : "no");
        r = paddock_answer(sandbox, paddock_event_field(event, "id"), yes ? PADDOCK_RUN : PADDOCK_NO, &err);
    }
    paddock_event_free(event);
    return r == -ENOENT ? 0 : r; /* it was settled meanwhile */
}

/* Copies the output to its end. The command may be waiting for an answer, so events are read meanwhile. */
static int follow(struct paddock_sandbox *sandbox, int output, const char *approved)
{
    for (;;) {
        struct pollfd fds[] = { { output, POLLIN, 0 }, { paddock_events_fd(sandbox), POLLIN, 0 } };
        char bytes[4096];

        if (poll(fds, 2, -1) < 0)
            continue;
        if (fds[0].revents) {
            ssize_t n = read(output, bytes, sizeof bytes);
            if (n <= 0)
                return 0;
            (void)fwrite(bytes, 1, (size_t)n, stdout);
        }
        if (fds[1].revents && on_event(sandbox, approved) < 0)
            return err.code;
    }
}

static int run(struct paddock_sandbox *sandbox, const char *script, const char *approved)
{
    struct paddock_command *command = paddock_command_new((const char *[]){ "sh", "-c", script, NULL });
    struct paddock_process *process;
    int status;

    paddock_command_set_stream(command, STDOUT_FILENO, PADDOCK_PIPE);
    int r = paddock_spawn(sandbox, command, &process, &err);
    paddock_command_free(command);
    if (r < 0)
        return r;

    int output = paddock_process_take_stream(process, STDOUT_FILENO);
    r = follow(sandbox, output, approved);
    if (r == 0 && (r = paddock_process_wait(process, -1, &status, &err)) == 0)
        printf("status %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    close(output);
    paddock_process_free(process);
    return r;
}

int main(int argc, char **argv)
{
    struct paddock_sandbox *sandbox;

    if (argc < 3) {
        (void)fprintf(stderr, "usage: approve HOST:PORT COMMAND...\n");
        return 2;
    }

    struct paddock_policy *policy = paddock_policy_new();
    paddock_policy_add_option(policy, "network", "locked");
    paddock_policy_set_asking(policy, 1);
    int r = paddock_open(policy, &sandbox, &err);
    paddock_policy_free(policy);

    for (int i = 2; r == 0 && i < argc; i++)
        r = run(sandbox, argv[i], argv[1]);
    if (r == 0)
        r = paddock_stop(sandbox, 2, &err);
    if (r < 0)
        (void)fprintf(stderr, "approve: %s\n", err.message);
    paddock_close(sandbox);
    return r < 0;
}
