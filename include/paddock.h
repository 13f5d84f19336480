/* libpaddock: runs commands in a sandbox that the kernel enforces. docs/embedding.md is the guide.
 *
 * Errors:   a function that returns int gives 0, or a negative errno and fills *err, which may be NULL.
 *           A denial is a verdict, not an error. The setters of a policy or a command return nothing: a
 *           failure sticks to the object, and whatever uses it reports that. So does a NULL from *_new.
 * Threads:  any call may be made from any thread, and at the same time as any other, except that nothing may
 *           use an object while it is being changed, freed or closed. A forked child may use no handle.
 * Process:  the library has no global state, starts no thread, never forks, prints or exits, and installs no
 *           signal handler. Its descriptors are close-on-exec. Each sandbox is one child process, which the
 *           caller may reap or not.
 * Strings:  those passed in are copied. Those handed out last as long as their object.
 * Timeouts: in milliseconds. 0 does not wait, and -1 waits for ever. */
#ifndef PADDOCK_H
#define PADDOCK_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Raised when something is added. Nothing here changes or goes while the library is libpaddock.so.1. */
#define PADDOCK_API_VERSION 1

/* The release that is running, such as "0.1.0". */
const char *paddock_version(void);

struct paddock_error {
    int code;           /* what the call returned */
    char message[1020]; /* the cause, for people: one line of UTF-8, safe to print */
};

struct paddock_policy;  /* what a sandbox is to allow */
struct paddock_sandbox; /* one that is running */
struct paddock_command; /* what to run */
struct paddock_process; /* a command that has been started */
struct paddock_event;   /* a decision, a question, or other news: a kind, and named fields */

/* Policies. A new one is what `paddock run` has with no options: the defaults, the administrator's and the
 * user's files, and the workspace's. They are read anew at each use. */

struct paddock_policy *paddock_policy_new(void);
void paddock_policy_free(struct paddock_policy *policy);

/* Where the sandbox starts, which selects the workspace. By default, the current directory. */
void paddock_policy_set_directory(struct paddock_policy *policy, const char *path);

/* An option of `paddock run`, less its dashes: ("allow", "example.com"), ("policy", "agent.yaml"), or
 * ("review", NULL). */
void paddock_policy_add_option(struct paddock_policy *policy, const char *name, const char *value);

/* The contents of a policy file, YAML or JSON, as if the option "policy" had named it. */
void paddock_policy_add_text(struct paddock_policy *policy, const char *text);

/* If not 0, the caller will answer questions, and `network.unlisted` is `ask` unless a file says otherwise.
 */
void paddock_policy_set_asking(struct paddock_policy *policy, int asking);

/* paddock's own environment, in place of the caller's: NAME=VALUE, up to a NULL. It supplies HOME, PATH and
 * secrets. Commands get only what the policy passes of it. */
void paddock_policy_set_environment(struct paddock_policy *policy, const char *const *variables);

/* The absolute path of `paddock`. By default it is the one that was installed with the library. */
void paddock_policy_set_supervisor(struct paddock_policy *policy, const char *path);

/* Loads the policy, and starts no sandbox. */
int paddock_policy_check(const struct paddock_policy *policy, struct paddock_error *err);

/* Decisions, as by `paddock why`. Nothing is contacted, counted or logged. */

enum paddock_action {
    PADDOCK_READ = 0,    /* a path */
    PADDOCK_WRITE = 1,   /* a path */
    PADDOCK_CONNECT = 2, /* "HOST:PORT" */
    PADDOCK_REQUEST = 3  /* "METHOD URL", and perhaps a newline and the body */
};

/* *decision is the caller's to free; NULL after a failure. */
int paddock_policy_decide(const struct paddock_policy *policy, enum paddock_action action,
                          const char *subject, struct paddock_event **decision, struct paddock_error *err);

/* The same for a sandbox as it is now, with its approvals and what its rules remember. */
int paddock_decide(struct paddock_sandbox *sandbox, enum paddock_action action, const char *subject,
                   struct paddock_event **decision, struct paddock_error *err);

/* 1 if the field "verdict" is "allow". Otherwise 0, also for NULL. */
int paddock_event_allows(const struct paddock_event *decision);

/* Sandboxes. One lasts until it is stopped or closed, or the process that opened it ends. From then on, what
 * is asked of it fails with -ESRCH. */

/* Returns once it is ready for commands. The policy may then be changed or freed. */
int paddock_open(const struct paddock_policy *policy, struct paddock_sandbox **sandbox,
                 struct paddock_error *err);

/* The run's id, for `paddock log`, `diff`, `apply` and the rest. */
const char *paddock_id(const struct paddock_sandbox *sandbox);

/* Sends TERM to everything inside, and KILL after the grace. Returns when the workspace has been swept.
 * It may be called again. A failure says why the sandbox ended otherwise; -ETIME is `limits.time`. */
int paddock_stop(struct paddock_sandbox *sandbox, unsigned grace_seconds, struct paddock_error *err);

/* Stops it with no grace, and frees it. Its processes and events remain the caller's. Accepts NULL. */
void paddock_close(struct paddock_sandbox *sandbox);

/* Commands. A new one has the sandbox's directory and environment, and /dev/null for its three streams. */

/* `argv` ends in NULL. The program is looked for on the sandbox's PATH. */
struct paddock_command *paddock_command_new(const char *const *argv);
void paddock_command_free(struct paddock_command *command);

/* A relative path starts at the sandbox's directory. */
void paddock_command_set_directory(struct paddock_command *command, const char *path);
void paddock_command_set_variable(struct paddock_command *command, const char *name, const char *value);

/* `stream` is 0, 1 or 2. `source` is one of these, or a descriptor that stays the caller's, and must be open
 * until paddock_spawn returns. A terminal, a directory, and a network, datagram or unconnected socket are
 * refused, and so is the -1 of an open that failed. */
enum { PADDOCK_NULL = -5001, PADDOCK_PIPE = -5002, PADDOCK_PTY = -5003 };
void paddock_command_set_stream(struct paddock_command *command, int stream, int source);

/* The pty's first size, by default 24 by 80. To change it later, use TIOCSWINSZ. */
void paddock_command_set_size(struct paddock_command *command, unsigned rows, unsigned columns);

/* Returns once the program runs. If it cannot, the error is that of exec, such as -ENOENT. */
int paddock_spawn(struct paddock_sandbox *sandbox, const struct paddock_command *command,
                  struct paddock_process **process, struct paddock_error *err);

/* Hands over our end of a stream's pipe, for the caller to close; or -1 if there is none, or none any more.
 * The streams of a pty share one master, which is handed over once. */
int paddock_process_take_stream(struct paddock_process *process, int stream);

/* write(2), but a command that has closed its input gives -EPIPE and no SIGPIPE. */
int paddock_write(int fd, const void *bytes, size_t size, size_t *written, struct paddock_error *err);

/* The first signals the command; the second its process group, or the foreground job of its pty.
 * -ESRCH: it has ended. */
int paddock_process_signal(struct paddock_process *process, int signal, struct paddock_error *err);
int paddock_process_signal_group(struct paddock_process *process, int signal, struct paddock_error *err);

/* *status is as from waitpid(2); a command that went with its sandbox shows SIGKILL. It may be called again.
 * -ETIMEDOUT: it is still running. */
int paddock_process_wait(struct paddock_process *process, int timeout, int *status,
                         struct paddock_error *err);

/* For poll(2) and its kin alone: readable when paddock_process_wait may have news. */
int paddock_process_fd(const struct paddock_process *process);

/* If the command is still running, it is killed with all that it started. What a command that has ended left
 * running lasts as long as the sandbox. Accepts NULL. */
void paddock_process_free(struct paddock_process *process);

/* Events. They wait until they are read, and a sandbox never waits for its reader. */

/* Later versions may add kinds and fields. The guide lists the fields. */
enum paddock_event_kind {
    PADDOCK_EVENT_DECISION = 1, /* something was allowed or denied */
    PADDOCK_EVENT_QUESTION = 2, /* something waits for paddock_answer */
    PADDOCK_EVENT_SETTLED = 3,  /* that question waits no longer */
    PADDOCK_EVENT_LOG = 4,      /* any other line of the run's log */
    PADDOCK_EVENT_NOTICE = 5    /* a line that `paddock run` would have shown the user */
};

/* *event is the caller's to free. -ETIMEDOUT: there is none yet. -ESRCH: there will be no more. */
int paddock_next_event(struct paddock_sandbox *sandbox, int timeout, struct paddock_event **event,
                       struct paddock_error *err);

/* For poll(2) and its kin alone: readable when paddock_next_event has news. */
int paddock_events_fd(const struct paddock_sandbox *sandbox);

enum paddock_event_kind paddock_event_kind(const struct paddock_event *event);

/* A field, or NULL. It is one line of UTF-8 and safe to print, but the workload may have chosen the words. */
const char *paddock_event_field(const struct paddock_event *event, const char *name);

/* The name of the nth field, or NULL past the last. */
const char *paddock_event_field_name(const struct paddock_event *event, size_t n);

/* Accepts NULL. */
void paddock_event_free(struct paddock_event *event);

enum paddock_reply {
    PADDOCK_NO = 0,
    PADDOCK_ONCE = 1,
    PADDOCK_RUN = 2,   /* for as long as this sandbox lasts */
    PADDOCK_ALWAYS = 3 /* also written to the user's own policy for this repository */
};

/* `id` is the question's field of that name. -ENOENT: it waits no longer. -EINVAL: that is not on offer. */
int paddock_answer(struct paddock_sandbox *sandbox, const char *id, enum paddock_reply reply,
                   struct paddock_error *err);

#ifdef __cplusplus
}
#endif

#endif
