#include "run/aides/mcp.h"

#include <sys/wait.h>

#include "base/file.h"
#include "base/packet.h"
#include "policy/history/history.h"
#include "run/host_program.h"
#include "run/say.h"
#include "run/state.h"

_Static_assert((int)BROKER_FDS <= (int)AIDE_GIFTS, "an aide can be given a broker's descriptors");

/* All that the server's run is started with. */
struct launch {
    struct setting *setting;
    struct options options;
    struct policy policy;
    struct served served;
    char **environment; /* in place of our own; or NULL */
    int input, output;
};

/* No profile can have this name, so nothing else shares the private home. */
static int choose_home(struct launch *l, const char *key, struct error *err)
{
    struct arena *a = l->setting->arena;

    l->options.profiles = (struct strings){ 0 };
    return strings_add(a, &l->options.profiles, arena_printf(a, "mcp+%s", key), err);
}

/* What the entry lets the server itself write is its data, and no code, whoever else has written there. */
static bool is_own_data(const struct launch *l, const char *word)
{
    const struct entries *grants = &l->served.server->own.keys[KEY_WRITE];
    const struct setting *s = l->setting;

    for (size_t i = 0; i < grants->len; i++) {
        const char *path = path_expand(s->arena, grants->items[i].text, s->workspace.root, s->places.home);
        if (path && text_is(path, word))
            return true;
    }
    return false;
}

/* Started in the workspace, `npx` or `python -m` would run what the agent has put there. */
static int keep_from_workspace(struct launch *l, const struct plan *agents, struct error *err)
{
    struct setting *s = l->setting;
    struct strings code = { 0 }, env;

    for (size_t i = 0; i < l->options.argv.len; i++) {
        const char *word = l->options.argv.items[i];
        if ((i == 0 || !is_own_data(l, word)) && strings_add(s->arena, &code, word, err) < 0)
            return err->code;
    }
    if (host_program_vet(&(struct host){ s, agents }, &code, &env, err) < 0)
        return err->code != -EPERM
                   ? err->code
                   : error_advise(err, "Or, if the agent may decide what this server does with its grants, "
                                       "give it `trust_workspace: true`");
    l->environment = (char **)env.items;
    s->workspace.cwd = s->places.home;
    return 0;
}

/* `agents` is the plan of the run that asks, or NULL. */
static int prepare_named(struct launch *l, const struct policy *around, const struct plan *agents,
                         struct error *err)
{
    const struct mcp_server *server = l->served.server;
    struct setting *s = l->setting;

    l->options.argv = (struct strings){ 0 };
    for (size_t i = 0; i < server->command.len; i++)
        if (strings_add(s->arena, &l->options.argv, mcp_server_word(s->arena, server, i, s->places.home),
                        err) < 0)
            return err->code;
    s->workspace.cwd = s->workspace.root;
    if (!server->trusts_workspace && keep_from_workspace(l, agents, err) < 0)
        return error_wrap(err, "mcp.%s", server->name);
    if (mcp_server_policy(server, around, &l->policy, err) < 0 ||
        policy_merge(&l->policy, &l->options.flags, err) < 0)
        return err->code;
    return choose_home(l, server->name, err);
}

/* It gets the sandbox that `paddock run` would give it, and no way to the other servers. */
static int prepare_unnamed(struct launch *l, const struct policy *around, struct error *err)
{
    struct mcp_server *server = arena_alloc(l->setting->arena, sizeof *server);
    AUTO_BUF command = BUF_INIT(256 * MIB);
    char key[17];

    if (!server)
        return error_nomem(err);
    server->name = path_name(l->options.argv.items[0]);
    l->served.server = server;
    l->policy = *around;
    l->policy.keys[KEY_MCP] = l->policy.keys[KEY_CHECKS] = (struct entries){ 0 };
    for (size_t i = 0; i < l->options.argv.len; i++)
        buf_add_counted(&command, 4, slice_of(l->options.argv.items[i]));
    (void)text_format(key, sizeof key, "+%.15s", digest_of(buf_slice(&command)).hex);
    return buf_check(&command, err) < 0 ? err->code : choose_home(l, key, err);
}

static int connect_broker(struct launch *l, int fds[BROKER_FDS], struct error *err)
{
    int input[2], output[2], lifeline[2];

    if (pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0)
        return error_sys(err, "cannot make a pipe");
    if (packet_pair(lifeline, err) < 0)
        return err->code;
    l->input = input[0];
    fds[TO_SERVER] = input[1];
    fds[FROM_SERVER] = output[0];
    l->output = output[1];
    l->served.lifeline = lifeline[0];
    fds[LIFELINE] = lifeline[1];
    return 0;
}

static int run_server(struct launch *l, int *ret, struct error *err)
{
    if (dup2(l->input, STDIN_FILENO) < 0 || dup2(l->output, STDOUT_FILENO) < 0)
        return error_sys(err, "cannot connect the server");
    fd_close(&l->input);
    fd_close(&l->output);
    l->options.policy = &l->policy;
    l->options.served = &l->served;

    char **own = environ;
    environ = l->environment ? l->environment : own;
    int r = run_command(l->setting, &l->options, ret, err);
    environ = own;
    return r;
}

int mcp_serve_outside(struct setting *s, const struct options *o, const char *name, int *ret,
                      struct error *err)
{
    int fds[BROKER_FDS];
    struct launch l = { s, *o, .served.broker_fds = fds };
    struct policy around;

    if (setting_load_layers(s, o, &around, err) < 0 ||
        (name && mcp_server_named(&around, slice_of(name), &l.served.server, err) < 0))
        return err->code;
    if (!name)
        l.served.server = mcp_server_running(&around, &o->argv, s->places.home);
    if ((l.served.server ? prepare_named(&l, &around, NULL, err) : prepare_unnamed(&l, &around, err)) < 0 ||
        connect_broker(&l, fds, err) < 0)
        return err->code;
    fds[FROM_CLIENT] = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    fds[TO_CLIENT] = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fds[FROM_CLIENT] < 0 || fds[TO_CLIENT] < 0)
        return error_sys(err, "cannot connect the client");
    return run_server(&l, ret, err);
}

static int broker_for_outside(struct aide *self, struct buf *words, struct error *err)
{
    (void)words;
    return mcp_relay(self, self->subject, self->gifts, err);
}

int run_mcp_broker_start(struct run *r, struct error *err)
{
    const struct served *served = r->options->served;

    if (!served || !served->broker_fds)
        return 0;

    struct aide order = { AIDE_BROKER, broker_for_outside, served->server, -1 };
    memcpy(order.gifts, served->broker_fds, BROKER_FDS * sizeof *order.gifts);
    int status = aide_start(r, order, err);
    for (size_t i = 0; i < BROKER_FDS; i++)
        fd_close(&served->broker_fds[i]);
    return status;
}

/* This copy of the agent's supervisor becomes the server's. */
static _Noreturn void become_supervisor(struct launch *l, struct history *agents, int complaints)
{
    const int kept[] = { l->input, l->output, l->served.lifeline };
    struct error err;
    sigset_t none;
    int status;

    history_close(agents);
    sigemptyset(&none);
    if (dup2(complaints, STDERR_FILENO) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        err.code = error_sys(&err, "cannot start the server");
    else if (fd_keep_only(kept, COUNT(kept), &err) == 0 && run_server(l, &status, &err) == 0)
        _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
    say("%s", err.text);
    _exit(EXIT_PADDOCK);
}

static int find_server(const struct setting *s, const struct msg *m, const struct mcp_server **ret,
                       struct error *err)
{
    struct slice rest = m->body, word;
    struct strings command = { 0 };

    if (m->number == MCP_BY_NAME)
        return mcp_server_named(&s->policy, m->body, ret, err);
    while (slice_cut(&rest, '\0', &word))
        if (strings_add(s->arena, &command, arena_copy(s->arena, word), err) < 0)
            return err->code;
    *ret = mcp_server_running(&s->policy, &command, s->places.home);
    if (*ret || mcp_server_named(&s->policy, slice_of(""), ret, err) == 0)
        return 0;
    return error_advise(err,
                        "Inside a sandbox, the command must be exactly one of theirs. Without `paddock mcp "
                        "--`, a server runs in this sandbox");
}

static int broker_for_workload(struct aide *self, struct buf *words, struct error *err)
{
    const struct setting *agents = self->run->setting;
    struct bindings bindings = { .arena = agents->arena };
    struct setting own = { agents->arena,  agents->places,        agents->workspace,
                           agents->layers, .bindings = &bindings, .asks = BUF_INIT(MIB) };
    struct launch l = { &own, .options.flags.arena = own.arena, .served.parent = self->run->id };
    int fds[BROKER_FDS], complaints = -1, status = 0;
    char note[128];

    (void)words;
    if (find_server(agents, self->subject, &l.served.server, err) < 0 ||
        prepare_named(&l, &agents->policy, &self->run->plan, err) < 0 || connect_broker(&l, fds, err) < 0 ||
        aide_open_stream(self, STDIN_FILENO, &fds[FROM_CLIENT], err) < 0 ||
        aide_open_stream(self, STDOUT_FILENO, &fds[TO_CLIENT], err) < 0 ||
        aide_open_stream(self, STDERR_FILENO, &complaints, err) < 0)
        return err->code;
    text_format(note, sizeof note, "the server %s was started, as a run of its own", l.served.server->name);
    aide_note(self, note);

    pid_t pid = fork();
    if (pid < 0)
        return error_sys(err, "cannot create a process");
    if (pid == 0)
        become_supervisor(&l, agents->net.history, complaints);
    fd_close(&l.input);
    fd_close(&l.output);
    fd_close(&l.served.lifeline);
    fd_close(&complaints);

    int r = mcp_relay(self, l.served.server, fds, err);
    (void)TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return r < 0 ? r : WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void run_mcp_for_workload(struct run *r, struct msg m, int client)
{
    struct error err;

    if (aide_start(r, (struct aide){ AIDE_BROKER, broker_for_workload, &m, client }, &err) < 0)
        aide_refuse(client, &err);
}
