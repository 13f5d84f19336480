/* tracer: lists the system calls of paddock's own processes, or causes a fault at one of them.
 *
 * usage: tracer LOG list - - - COMMAND...
 *        tracer LOG fail=ERRNO|kill=PROGRAM TASK NUMBER TURN COMMAND...
 *
 * strace counts turns for every task alike, so it cannot fail one call alone. Here a task is named by its
 * descent: 0.2 is the second child or thread of the first. A program that is not paddock's is let go.
 * LOG gets a line for each call that succeeded, or one for the fault. The status is the command's, or 128
 * and its signal. It is for x86-64. */
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TASKS_MAX = 512, CALLS_MAX = 1024, NAME_BYTES = 32 };

struct task {
    pid_t pid;
    char name[NAME_BYTES], program[NAME_BYTES];
    bool is_waiting; /* it has stopped before we heard from its parent, and has no name yet */
    bool is_failing;
    unsigned children, turns[CALLS_MAX];
    unsigned long number;
    char subject[256];
};

static struct task tasks[TASKS_MAX];
static FILE *log_file;
static struct {
    bool lists, is_done;
    int error;
    const char *victim, *task;
    unsigned long number, turn;
} order;

static long request(enum __ptrace_request what, pid_t pid, unsigned long address, unsigned long data)
{
    return ptrace(what, pid, address, data);
}

static struct task *task_of(pid_t pid)
{
    for (struct task *t = tasks; t < tasks + TASKS_MAX; t++) {
        if (t->pid == 0)
            t->pid = pid;
        if (t->pid == pid)
            return t;
    }
    abort();
}

static void resume(const struct task *t, int signal)
{
    bool steps = order.lists || t->is_failing || (!order.is_done && strcmp(t->name, order.task) == 0);

    (void)request(steps ? PTRACE_SYSCALL : PTRACE_CONT, t->pid, 0, (unsigned long)signal);
}

static bool read_path(struct task *t, unsigned long address)
{
    struct iovec ours = { t->subject, sizeof t->subject - 1 }, theirs = { NULL, ours.iov_len };

    memcpy(&theirs.iov_base, &address, sizeof address);
    if (process_vm_readv(t->pid, &ours, 1, &theirs, 1, 0) <= 0)
        return false;
    for (const char *c = t->subject; *c; c++)
        if (*c <= ' ' || *c > '~')
            return false;
    return *t->subject != '\0';
}

/* A guess at what the call is about, for people: a path, or else the file of its first argument. */
static void describe(struct task *t, const uint64_t *arguments)
{
    char link[64];

    if (read_path(t, arguments[0]) || (read_path(t, arguments[1]) && *t->subject == '/'))
        return;

    char name[sizeof t->subject] = "";
    if (read_path(t, arguments[1]))
        memcpy(name, t->subject, sizeof name);
    (void)snprintf(link, sizeof link, "/proc/%d/fd/%d", t->pid, (int)arguments[0]);
    ssize_t n = readlink(link, t->subject, sizeof t->subject / 2);
    size_t len = n > 0 ? (size_t)n : 0;
    (void)snprintf(t->subject + len, sizeof t->subject - len, " %.40s", name);
}

static void note(const struct task *t)
{
    (void)fprintf(log_file, "%s %s %lu %u %s\n", t->name, t->program, t->number, t->turns[t->number],
                  t->subject);
}

static bool kill_victim(void)
{
    for (const struct task *t = tasks; t < tasks + TASKS_MAX && t->pid; t++)
        if (strcmp(t->program, order.victim) == 0)
            return t->pid > 0 && kill(t->pid, SIGKILL) == 0;
    return false;
}

static void enter_call(struct task *t, const struct __ptrace_syscall_info *call)
{
    t->number = call->entry.nr % CALLS_MAX;

    bool is_due = ++t->turns[t->number] == order.turn && t->number == order.number && !order.lists;
    if (is_due || order.lists)
        describe(t, call->entry.args);
    if (!is_due)
        return;
    order.is_done = true;
    t->is_failing = !order.victim;
    if (t->is_failing ? request(PTRACE_POKEUSER, t->pid, offsetof(struct user, regs.orig_rax), ~0UL) == 0
                      : kill_victim())
        note(t);
}

static void at_call(struct task *t)
{
    struct __ptrace_syscall_info call;

    if (ptrace(PTRACE_GET_SYSCALL_INFO, t->pid, sizeof call, &call) < 0)
        return;
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
        enter_call(t, &call);
    } else if (t->is_failing) {
        (void)request(PTRACE_POKEUSER, t->pid, offsetof(struct user, regs.rax), (unsigned long)-order.error);
        t->is_failing = false;
    } else if (order.lists && !call.exit.is_error && t->turns[t->number] > 0) {
        note(t);
    }
}

static void at_birth(struct task *parent)
{
    unsigned long pid;

    if (ptrace(PTRACE_GETEVENTMSG, parent->pid, 0, &pid) < 0)
        return;

    struct task *child = task_of((pid_t)pid);
    char name[NAME_BYTES];
    (void)snprintf(name, sizeof name, "%.20s.%u", parent->name, ++parent->children);
    memcpy(child->name, name, sizeof name);
    memcpy(child->program, parent->program, sizeof child->program);
    if (child->is_waiting)
        resume(child, 0);
}

/* Returns whether the new program is one of paddock's. */
static bool at_exec(struct task *t)
{
    char path[64];

    (void)snprintf(path, sizeof path, "/proc/%d/comm", t->pid);
    FILE *comm = fopen(path, "re");
    if (!comm || !fgets(t->program, sizeof t->program, comm))
        *t->program = '\0';
    if (comm)
        (void)fclose(comm);
    t->program[strcspn(t->program, "\n")] = '\0';
    return strncmp(t->program, "paddock", strlen("paddock")) == 0;
}

static void at_stop(struct task *t, int status)
{
    int event = status >> 16, signal = WSTOPSIG(status);

    if (event == PTRACE_EVENT_EXEC && !at_exec(t)) {
        (void)request(PTRACE_DETACH, t->pid, 0, 0);
        return;
    }
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
        (void)request(PTRACE_LISTEN, t->pid, 0, 0);
        return;
    }
    if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE)
        at_birth(t);
    if (signal == (SIGTRAP | 0x80))
        at_call(t);
    t->is_waiting = !*t->name;
    if (!t->is_waiting)
        resume(t, event || signal == (SIGTRAP | 0x80) ? 0 : signal);
}

/* A parent that is killed as it forks never tells of the child. */
static void adopt_orphans(void)
{
    for (struct task *t = tasks; t < tasks + TASKS_MAX && t->pid; t++) {
        if (t->is_waiting && !*t->name) {
            *t->name = '?';
            t->is_waiting = false;
            resume(t, 0);
        }
    }
}

static pid_t start(char **command)
{
    unsigned long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                            PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    int gate[2];
    char nothing;
    pid_t pid = pipe(gate) < 0 ? -1 : fork();

    if (pid == 0) {
        (void)close(gate[1]);
        if (read(gate[0], &nothing, 1) == 0 && close(gate[0]) == 0)
            execv(command[0], command);
        _exit(2);
    }
    if (pid < 0 || request(PTRACE_SEIZE, pid, 0, options) < 0) {
        perror("tracer");
        _exit(2);
    }
    (void)close(gate[1]);
    *task_of(pid)->name = '0';
    return pid;
}

/* Each stop is two wake-ups, which on a busy machine take far longer from another processor. */
static void stay_on_this_processor(void)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    (void)sched_setaffinity(0, sizeof one, &one);
}

int main(int argc, char **argv)
{
    int status, result = 2;

    if (argc < 7 || !(log_file = fopen(argv[1], "we")))
        return 2;
    order.lists = strcmp(argv[2], "list") == 0;
    if (!order.lists && argv[2][0] == 'k')
        order.victim = argv[2] + strlen("kill=");
    else if (!order.lists)
        order.error = (int)strtol(argv[2] + strlen("fail="), NULL, 10);
    order.task = argv[3];
    order.number = strtoul(argv[4], NULL, 10);
    order.turn = strtoul(argv[5], NULL, 10);

    stay_on_this_processor();

    pid_t first = start(argv + 6);
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
        if (WIFSTOPPED(status)) {
            at_stop(task_of(pid), status);
            continue;
        }
        task_of(pid)->pid = -1;
        if (WIFSIGNALED(status))
            adopt_orphans();
        if (pid == first)
            result = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return fclose(log_file) == 0 ? result : 2;
}
