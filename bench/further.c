/* Times /bin/true in a long-lived sandbox, and a baseline command: further ROUNDS PROGRAM [ARG...]
 *
 * Prints a line for each round, with the two times in milliseconds. Which goes first alternates. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <paddock.h>

static struct paddock_error err = { .message = "a command failed" };

static double now_ms(void)
{
    struct timespec t = { 0 };

    (void)clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec * 1e3 + (double)t.tv_nsec / 1e6;
}

/* The kernel frees namespaces in the background, which would otherwise be charged to the next sample. */
static double settle(void)
{
    (void)nanosleep(&(struct timespec){ .tv_nsec = 30000000 }, NULL);
    return now_ms();
}

/* As an agent runs a tool: with three pipes, and the output read to its end. Returns -1 for a failure. */
static double time_further(struct paddock_sandbox *sandbox)
{
    double start = settle();
    struct paddock_command *command = paddock_command_new((const char *[]){ "/bin/true", NULL });
    struct paddock_process *process;
    int status = 1;
    char byte;

    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        paddock_command_set_stream(command, stream, PADDOCK_PIPE);
    if (paddock_spawn(sandbox, command, &process, &err) == 0) {
        int output = paddock_process_take_stream(process, STDOUT_FILENO);
        if (read(output, &byte, 1) != 0 || paddock_process_wait(process, -1, &status, &err) < 0)
            status = 1;
        close(output);
    }
    paddock_process_free(process);
    paddock_command_free(command);
    return status == 0 ? now_ms() - start : -1;
}

static double time_baseline(char **argv)
{
    double start = settle();
    int status;
    pid_t pid;

    if (posix_spawn(&pid, argv[0], NULL, NULL, argv, environ) != 0 || waitpid(pid, &status, 0) < 0)
        return -1;
    return status == 0 ? now_ms() - start : -1;
}

int main(int argc, char **argv)
{
    struct paddock_policy *policy = paddock_policy_new();
    struct paddock_sandbox *sandbox = NULL;

    int ok = argc > 2 && paddock_open(policy, &sandbox, &err) == 0;
    paddock_policy_free(policy);
    for (long round = ok ? strtol(argv[1], NULL, 10) : 0; ok && round > 0; round--) {
        double baseline = round % 2 ? time_baseline(argv + 2) : 0, further = time_further(sandbox);

        baseline = round % 2 ? baseline : time_baseline(argv + 2);
        ok = baseline >= 0 && further >= 0 && printf("%f %f\n", further, baseline) > 0;
    }
    if (!ok)
        (void)fprintf(stderr, "further: %s\n", err.message);
    paddock_close(sandbox);
    return !ok;
}
