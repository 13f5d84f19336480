/* A program that embeds paddock, for test_library.py: embedder SCENE [ARG...]
 *
 * It prints only what a scene says, so anything else on its output is the library's. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <paddock.h>

static _Thread_local struct paddock_error err;
static struct paddock_policy *policy;
static struct paddock_sandbox *sandbox;

static void check(int holds, int line, const char *claim)
{
    if (holds)
        return;
    (void)fprintf(stderr, "line %d: %s is false; the last error: %s\n", line, claim, err.message);
    _exit(1);
}

#define CHECK(claim) check(claim, __LINE__, #claim)
#define WORDS(...) ((const char *[]){ __VA_ARGS__, NULL })

static struct paddock_command *shell(const char *script)
{
    struct paddock_command *c = paddock_command_new(WORDS("sh", "-c", script));

    paddock_command_set_stream(c, 0, PADDOCK_PIPE);
    paddock_command_set_stream(c, 1, PADDOCK_PIPE);
    return c;
}

static struct paddock_process *start(struct paddock_sandbox *s, struct paddock_command *c)
{
    struct paddock_process *p;

    CHECK(paddock_spawn(s, c, &p, &err) == 0);
    paddock_command_free(c);
    return p;
}

static int finish(struct paddock_process *p)
{
    int status;

    CHECK(paddock_process_wait(p, -1, &status, &err) == 0);
    paddock_process_free(p);
    return status;
}

/* Reads until `text` has come; with NULL, to the end. The result lasts until this thread's next call. */
static const char *read_until(int fd, const char *text)
{
    static _Thread_local char bytes[16384];
    size_t len = 0;

    for (bytes[0] = '\0'; !text || !strstr(bytes, text); bytes[++len] = '\0')
        if (len == sizeof bytes - 1 || TEMP_FAILURE_RETRY(read(fd, bytes + len, 1)) <= 0)
            break;
    CHECK(!text || strstr(bytes, text));
    return bytes;
}

static void await_output(struct paddock_process *p, const char *text)
{
    int output = paddock_process_take_stream(p, 1);

    read_until(output, text);
    close(output);
}

static const char *output_of(struct paddock_sandbox *s, struct paddock_command *c, int *status)
{
    struct paddock_process *p = start(s, c);
    int output = paddock_process_take_stream(p, 1);
    const char *text = read_until(output, NULL);

    close(output);
    *status = finish(p);
    return text;
}

/* Another thread may print too. */
static void print_event(const struct paddock_event *e)
{
    const char *name;

    flockfile(stdout);
    printf("event\t%d", paddock_event_kind(e));
    for (size_t n = 0; (name = paddock_event_field_name(e, n)); n++)
        printf("\t%s=%s", name, paddock_event_field(e, name));
    printf("\n");
    funlockfile(stdout);
}

static void open_sandbox(void)
{
    CHECK(paddock_open(policy, &sandbox, &err) == 0);
}

/* Prints the events to their end, and gives each question the reply. */
static void *attend(void *reply)
{
    struct paddock_event *e;

    while (paddock_next_event(sandbox, -1, &e, &err) == 0) {
        const char *id = paddock_event_field(e, "id");
        print_event(e);
        if (paddock_event_kind(e) == PADDOCK_EVENT_QUESTION) {
            CHECK(paddock_answer(sandbox, id, *(enum paddock_reply *)reply, &err) == 0);
            CHECK(paddock_answer(sandbox, id, PADDOCK_RUN, &err) == -ENOENT);
        }
        paddock_event_free(e);
    }
    CHECK(err.code == -ESRCH);
    return NULL;
}

static void run_each(char **scripts)
{
    for (int status; *scripts; scripts++) {
        const char *text = output_of(sandbox, shell(*scripts), &status);
        printf("%sstatus %d\n", text, WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
    }
}

static void stop(void)
{
    if (paddock_stop(sandbox, 1000, &err) < 0)
        printf("stop: %s: %s\n", strerrorname_np(-err.code), err.message);
}

/* SCRIPT...: the events are read only once the sandbox has ended. */
static void scene_run(char **args)
{
    open_sandbox();
    run_each(args);
    stop();
    attend(NULL);
}

static void scene_expire(char **args)
{
    (void)args;
    open_sandbox();
    attend(NULL);
    stop();
}

/* REPLY SCRIPT... */
static void scene_ask(char **args)
{
    enum paddock_reply reply = (enum paddock_reply)(args[0][0] - '0');
    pthread_t thread;

    paddock_policy_set_asking(policy, 1);
    open_sandbox();
    CHECK(pthread_create(&thread, NULL, attend, &reply) == 0);
    run_each(args + 1);
    stop();
    CHECK(pthread_join(thread, NULL) == 0);
}

/* ACTION SUBJECT...: each with no sandbox, and then with one. */
static void scene_decide(char **args)
{
    open_sandbox();
    for (struct paddock_event *e; *args; args += 2) {
        for (int live = 0; live < 2; live++) {
            enum paddock_action action = (enum paddock_action)(args[0][0] - '0');
            int r = live ? paddock_decide(sandbox, action, args[1], &e, &err)
                         : paddock_policy_decide(policy, action, args[1], &e, &err);
            printf("%d %s\n", paddock_event_allows(e),
                   r < 0 ? err.message : paddock_event_field(e, "verdict"));
            paddock_event_free(e);
        }
    }
}

static void scene_refused(char **args)
{
    (void)args;
    int checked = paddock_policy_check(policy, NULL);
    CHECK(paddock_open(policy, &sandbox, &err) < 0 && !sandbox);
    CHECK(checked == err.code);
    CHECK(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    printf("%s: %s\n", strerrorname_np(-err.code), err.message);
}

static void scene_streams(char **args)
{
    struct paddock_command *c = shell("echo \"$PWD $GREETING\" >&2; tr a-z A-Z; exit 3");
    int file = open("errors", O_WRONLY | O_CREAT | O_CLOEXEC, 0600), status;
    size_t written;

    (void)args;
    open_sandbox();
    paddock_command_set_directory(c, "sub");
    paddock_command_set_variable(c, "GREETING", "a b");
    paddock_command_set_stream(c, 2, file);
    struct paddock_process *p = start(sandbox, c);
    int input = paddock_process_take_stream(p, 0);
    CHECK(paddock_process_take_stream(p, 0) == -1 && paddock_process_take_stream(p, 2) == -1);
    CHECK(paddock_process_wait(p, 0, &status, &err) == -ETIMEDOUT);
    CHECK(paddock_write(input, "abc", 3, &written, &err) == 0 && written == 3);
    close(input);
    await_output(p, "ABC");
    CHECK(poll(&(struct pollfd){ paddock_process_fd(p), POLLIN, 0 }, 1, -1) == 1);
    CHECK(paddock_process_wait(p, 0, &status, &err) == 0 && WEXITSTATUS(status) == 3);
    CHECK(paddock_process_signal(p, SIGTERM, &err) == -ESRCH);
    CHECK(finish(p) == status);

    p = start(sandbox, shell("exec <&-; echo closed; exec sleep 1000"));
    input = paddock_process_take_stream(p, 0);
    await_output(p, "closed");
    CHECK(paddock_write(input, "abc", 3, &written, &err) == -EPIPE && written == 0);
    CHECK(paddock_process_signal(p, SIGUSR1, &err) == 0);
    CHECK(WTERMSIG(finish(p)) == SIGUSR1);
}

static void scene_pty(char **args)
{
    struct paddock_command *c = shell("stty size; read x; stty size </dev/tty; exec sleep 1000");
    size_t written;

    (void)args;
    open_sandbox();
    for (int stream = 0; stream < 3; stream++)
        paddock_command_set_stream(c, stream, PADDOCK_PTY);
    paddock_command_set_size(c, 30, 100);
    struct paddock_process *p = start(sandbox, c);
    int master = paddock_process_take_stream(p, 1);
    CHECK(paddock_process_take_stream(p, 0) == -1);
    read_until(master, "30 100");
    CHECK(ioctl(master, TIOCSWINSZ, &(struct winsize){ 40, 120 }) == 0);
    CHECK(paddock_write(master, "\n", 1, &written, &err) == 0);
    read_until(master, "40 120");

    struct paddock_process *refused;
    c = shell("true");
    paddock_command_set_stream(c, 1, master);
    CHECK(paddock_spawn(sandbox, c, &refused, &err) == -EPERM);
    paddock_command_free(c);

    CHECK(paddock_process_signal_group(p, SIGHUP, &err) == 0);
    CHECK(WTERMSIG(finish(p)) == SIGHUP);

    c = shell("(setsid sh -c 'echo; exec sleep 1000' </dev/null 2>/dev/null &) | read x; echo left");
    for (int stream = 0; stream < 3; stream++)
        paddock_command_set_stream(c, stream, PADDOCK_PTY);
    p = start(sandbox, c);
    CHECK(strcmp(read_until(paddock_process_take_stream(p, 1), NULL), "left\r\n") == 0);
    CHECK(finish(p) == 0);
}

static void print_refusal(struct paddock_command *c)
{
    struct paddock_process *p;

    CHECK(paddock_spawn(sandbox, c, &p, &err) < 0 && !p);
    printf("%s: %s\n", strerrorname_np(-err.code), err.message);
    paddock_command_free(c);
}

static void scene_bad_commands(char **args)
{
    struct paddock_command *c;

    (void)args;
    open_sandbox();
    print_refusal(paddock_command_new(WORDS("no-such\033[2J")));
    print_refusal(paddock_command_new(WORDS("./README.md")));
    print_refusal(paddock_command_new(NULL));
    paddock_command_set_directory(c = shell("true"), "/absent");
    print_refusal(c);
    paddock_command_set_variable(c = shell("true"), "A=B", "C");
    print_refusal(c);
    paddock_command_set_stream(c = shell("true"), 1, 900);
    print_refusal(c);
    paddock_command_set_stream(c = shell("true"), 1, open("/absent", O_WRONLY | O_CLOEXEC));
    print_refusal(c);
    paddock_command_set_stream(c = shell("true"), 0, open("/", O_RDONLY | O_CLOEXEC));
    print_refusal(c);
    run_each((char *[]){ (char[]){ "echo still here" }, NULL });
    stop();
    print_refusal(shell("true"));
}

static void scene_endings(char **args)
{
    static const char stubborn[] = "trap '' TERM; read x; kill -STOP -1; echo ready; exec sleep 1000";
    int status;

    (void)args;
    open_sandbox();
    struct paddock_process *p = start(sandbox, shell("setsid sleep 1001 & echo ready; wait"));
    int output = paddock_process_take_stream(p, 1);
    read_until(output, "ready");
    paddock_process_free(p);
    read_until(output, NULL); /* which ends only once the sleep has */

    output_of(sandbox, shell("sleep 1002 >/dev/null & echo $! >/tmp/left"), &status);
    output_of(sandbox, shell("kill -0 $(cat /tmp/left)"), &status);
    CHECK(status == 0);

    p = start(sandbox, shell("trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done"));
    await_output(p, "ready");
    CHECK(paddock_stop(sandbox, 1000, &err) == 0 && paddock_stop(sandbox, 0, &err) == 0);
    CHECK(WEXITSTATUS(finish(p)) == 7);
    paddock_close(sandbox);

    open_sandbox();
    p = start(sandbox, shell(stubborn));
    close(paddock_process_take_stream(p, 0));
    await_output(p, "ready");
    paddock_close(sandbox);
    sandbox = NULL;
    CHECK(WTERMSIG(finish(p)) == SIGKILL);
}

/* SCRIPT: leaves it running, and a child that holds all our descriptors, and waits for input. */
static void scene_linger(char **args)
{
    char byte;

    open_sandbox();
    struct paddock_process *p = start(sandbox, shell(args[0]));
    await_output(p, "ready");
    if (fork() == 0)
        _exit(read(STDIN_FILENO, &byte, 1) < 0);
    printf("running %s\n", paddock_id(sandbox));
    CHECK(fflush(stdout) == 0);
    printf("status %d\n", finish(p));
    stop();
}

static int count_descriptors(int *inheritable)
{
    DIR *d = opendir("/proc/self/fd");
    int count = 0;

    CHECK(d != NULL);
    *inheritable = 0;
    for (struct dirent *e; d && (e = readdir(d)); count++)
        *inheritable += e->d_name[0] != '.' && fcntl((int)strtol(e->d_name, NULL, 10), F_GETFD) == 0;
    if (d)
        closedir(d);
    return count;
}

static void reap_everything(int signal)
{
    int saved = errno;

    (void)signal;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = saved;
}

static void interrupt(int signal)
{
    (void)signal;
}

static void forked(void)
{
    check(0, __LINE__, "that the library never forks");
}

static void *open_and_leave(void *unused)
{
    open_sandbox();
    return unused;
}

static void *work(void *number)
{
    int n = *(int *)number, status;
    struct paddock_sandbox *own = NULL;
    struct paddock_event *e;
    char script[64], want[32];

    CHECK(n % 4 != 0 || paddock_open(policy, &own, &err) == 0);
    for (int i = 0; i < 10; i++) {
        (void)snprintf(script, sizeof script, "echo %d.%d; exit %d", n, i, n);
        (void)snprintf(want, sizeof want, "%d.%d\n", n, i);
        CHECK(strcmp(output_of(own ? own : sandbox, shell(script), &status), want) == 0);
        CHECK(WEXITSTATUS(status) == n);

        (void)snprintf(want, sizeof want, "/absent/%d.%d", n, i);
        CHECK(paddock_decide(sandbox, PADDOCK_READ, want, &e, &err) == 0);
        CHECK(strcmp(paddock_event_field(e, "target"), want) == 0);
        paddock_event_free(e);
    }
    paddock_close(own);
    return NULL;
}

static void *count_commands(void *count)
{
    struct paddock_event *e;

    for (; paddock_next_event(sandbox, -1, &e, &err) == 0; paddock_event_free(e))
        *(int *)count +=
            paddock_event_kind(e) == PADDOCK_EVENT_LOG && strcmp(paddock_event_field(e, "kind"), "exec") == 0;
    return NULL;
}

static void *await_kill(void *process)
{
    int status;

    CHECK(paddock_process_wait(process, -1, &status, &err) == 0 && WTERMSIG(status) == SIGTERM);
    return NULL;
}

/* ignore|reap|default: what this program does about SIGCHLD. A timer interrupts every call meanwhile. */
static void scene_threads(char **args)
{
    enum { WORKERS = 8, READERS = 2, WAITERS = 3 };
    pthread_t workers[WORKERS], readers[READERS], waiters[WAITERS];
    int numbers[WORKERS], counts[READERS] = { 0 }, inheritable, now, before = count_descriptors(&inheritable);
    struct sigaction child = { .sa_handler = *args[0] == 'i'   ? SIG_IGN
                                             : *args[0] == 'r' ? reap_everything
                                                               : SIG_DFL };
    struct sigaction seen;

    CHECK(sigaction(SIGCHLD, &child, NULL) == 0 && pthread_atfork(forked, NULL, NULL) == 0);
    CHECK(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 2000 }, { 0, 2000 } }, NULL) == 0);
    CHECK(pthread_create(workers, NULL, open_and_leave, NULL) == 0 && pthread_join(*workers, NULL) == 0);

    sigset_t alarm;
    struct paddock_process *sleeper = start(sandbox, shell("exec sleep 1000"));
    count_descriptors(&now);
    CHECK(now == inheritable);
    for (int i = 0; i < WAITERS; i++)
        CHECK(pthread_create(&waiters[i], NULL, await_kill, sleeper) == 0);
    for (int i = 0; i < READERS; i++)
        CHECK(pthread_create(&readers[i], NULL, count_commands, &counts[i]) == 0);
    for (int i = 0; i < WORKERS; i++) {
        numbers[i] = i;
        CHECK(pthread_create(&workers[i], NULL, work, &numbers[i]) == 0);
    }
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    CHECK(pthread_sigmask(SIG_BLOCK, &alarm, NULL) == 0); /* so that it goes to the others */
    for (int i = 0; i < WORKERS; i++)
        CHECK(pthread_join(workers[i], NULL) == 0);
    CHECK(paddock_process_signal(sleeper, SIGTERM, &err) == 0);
    for (int i = 0; i < WAITERS; i++)
        CHECK(pthread_join(waiters[i], NULL) == 0);
    paddock_process_free(sleeper);
    CHECK(paddock_stop(sandbox, 0, &err) == 0);
    for (int i = 0; i < READERS; i++)
        CHECK(pthread_join(readers[i], NULL) == 0);
    paddock_close(sandbox);
    sandbox = NULL;

    CHECK(count_descriptors(&now) == before);
    CHECK(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    CHECK(sigaction(SIGCHLD, NULL, &seen) == 0 && seen.sa_handler == child.sa_handler);
    CHECK(sigaction(SIGPIPE, NULL, &seen) == 0 && seen.sa_handler == SIG_DFL);
    printf("%d commands\n", counts[0] + counts[1]);
}

/* With no standard streams, and with orphans falling to it as to a container's first process. */
static void scene_daemon(char **args)
{
    int status;

    (void)args;
    CHECK(close_range(0, STDERR_FILENO, 0) == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L) == 0);
    open_sandbox();
    CHECK(strcmp(output_of(sandbox, shell("echo hello"), &status), "hello\n") == 0);

    struct paddock_process *p = start(sandbox, shell("cat"));
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        CHECK(fcntl(fd, F_GETFD) < 0);
    paddock_process_free(p);
    paddock_close(sandbox);
    sandbox = NULL;
    CHECK(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

/* Before the scene: NAME=VALUE for an option, or for one of the policy's setters. */
static void configure(char *word)
{
    char *value = strchr(word, '=');

    *value++ = '\0';
    if (strcmp(word, "text") == 0)
        paddock_policy_add_text(policy, value);
    else if (strcmp(word, "directory") == 0)
        paddock_policy_set_directory(policy, value);
    else if (strcmp(word, "supervisor") == 0)
        paddock_policy_set_supervisor(policy, value);
    else if (strcmp(word, "variable") == 0)
        paddock_policy_set_environment(policy, WORDS("PATH=/usr/bin:/bin", "HOME=/home/testnet", value));
    else
        paddock_policy_add_option(policy, word, *value ? value : NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(char **args);
    } scenes[] = {
        { "run", scene_run },         { "ask", scene_ask },         { "expire", scene_expire },
        { "decide", scene_decide },   { "refused", scene_refused }, { "streams", scene_streams },
        { "pty", scene_pty },         { "endings", scene_endings }, { "linger", scene_linger },
        { "threads", scene_threads }, { "daemon", scene_daemon },   { "bad-commands", scene_bad_commands },
    };
    size_t i = 0;

    (void)argc;
    policy = paddock_policy_new();
    while (strchr(*++argv, '='))
        configure(*argv);
    while (strcmp(scenes[i].name, *argv) != 0)
        CHECK(++i < sizeof scenes / sizeof *scenes);
    scenes[i].play(argv + 1);
    paddock_close(sandbox);
    paddock_policy_free(policy);
    return 0;
}
