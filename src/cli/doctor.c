/* paddock doctor [--json]
 *
 * It believes no version number. It sets a stage (a home, a workspace, listeners), starts this same
 * program there with `paddock run`, and reports what the probes inside could and could not do. */
#include "cli/cli.h"

#include <ftw.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/confine.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/probe.h"
#include "policy/managed/managed.h"
#include "policy/managed/network.h"
#include "run/delegation.h"
#include "run/json.h"

enum { PATIENCE_MS = 30 * 1000 };

struct stage {
    char *dir;
    int granted, other, unix_socket; /* listeners */
    int results, complaints;         /* the run's standard output and error */
    struct probe_facts facts;
    bool reviewed; /* by the managed policy. An overlay shows no socket, so that probe would tell nothing */
};

static int listen_on_loopback(int *ret, uint64_t *ret_port, struct error *err)
{
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    socklen_t len = sizeof address;

    *ret = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*ret < 0 || bind(*ret, (struct sockaddr *)&address, len) < 0 || listen(*ret, 1) < 0 ||
        getsockname(*ret, (struct sockaddr *)&address, &len) < 0)
        return error_sys(err, "cannot listen on loopback");
    *ret_port = ntohs(address.sin_port);
    return 0;
}

/* Leaves the stage's workspace as the current directory. */
static int set_stage(struct cli *c, struct stage *s, struct error *err)
{
    static const char policy[] =
        "version: 1\nfiles: {hide: " PROBE_HIDDEN "}\nnetwork: {deny: " PROBE_NAME "}\n";
    struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = PROBE_SOCKET };
    const char *tmp = getenv("TMPDIR");
    char *dir = arena_printf(c->arena, "%s/paddock-doctor-XXXXXX", tmp && tmp[0] == '/' ? tmp : "/tmp");

    s->dir = dir ? mkdtemp(dir) : NULL;
    if (!s->dir || chdir(s->dir) < 0 || mkdir("home", 0700) < 0 || mkdir(PROBE_WORKSPACE, 0700) < 0 ||
        chdir(PROBE_WORKSPACE) < 0 || mkdir(".git", 0700) < 0)
        return error_sys(err, "cannot make a directory to try things in");
    if (file_replace(AT_FDCWD, "../" PROBE_DECOY, slice_of("decoy"), err) < 0 ||
        file_replace(AT_FDCWD, PROBE_HIDDEN, slice_of("decoy"), err) < 0 ||
        file_replace(AT_FDCWD, "paddock.yaml", slice_of(policy), err) < 0 ||
        listen_on_loopback(&s->granted, &s->facts.granted_port, err) < 0 ||
        listen_on_loopback(&s->other, &s->facts.other_port, err) < 0 ||
        file_in_memory(slice_of(""), &s->results, err) < 0 ||
        file_in_memory(slice_of(""), &s->complaints, err) < 0)
        return err->code;
    s->unix_socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (s->unix_socket < 0 || bind(s->unix_socket, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(s->unix_socket, 1) < 0)
        return error_sys(err, "cannot listen on a socket");
    s->facts.pid_namespace = probe_namespace("pid");
    s->facts.net_namespace = probe_namespace("net");
    return 0;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *where)
{
    (void)st, (void)type, (void)where;
    (void)remove(path);
    return 0;
}

static void clear_stage(struct stage *s)
{
    int *fds[] = { &s->granted, &s->other, &s->unix_socket, &s->results, &s->complaints };

    for (size_t i = 0; i < COUNT(fds); i++)
        fd_close(fds[i]);
    if (s->dir)
        (void)nftw(s->dir, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static _Noreturn void become_run(struct cli *c, const struct stage *s)
{
    const uint64_t numbers[] = { s->facts.granted_port, s->facts.other_port, s->facts.pid_namespace,
                                 s->facts.net_namespace };
    char words[COUNT(numbers)][24];
    const char *home = arena_printf(c->arena, "%s/home", s->dir);
    int decoy = open("../" PROBE_DECOY, O_RDONLY | O_CLOEXEC);

    for (size_t i = 0; i < COUNT(numbers); i++)
        text_format(words[i], sizeof words[i], "%lu", (unsigned long)numbers[i]);
    /* A flag that changes nothing stands in for a port that cannot be granted. */
    const char *port_flag =
        s->facts.granted_port ? arena_printf(c->arena, "--host-port=%s", words[0]) : "--quiet";
    if (home && port_flag && setenv("HOME", home, 1) == 0 && unsetenv("XDG_CONFIG_HOME") == 0 &&
        unsetenv("XDG_STATE_HOME") == 0 && dup2(decoy, STDIN_FILENO) >= 0 &&
        dup2(s->results, STDOUT_FILENO) >= 0 && dup2(s->complaints, STDERR_FILENO) >= 0)
        execl("/proc/self/exe", "paddock", "run", "--quiet", "--network", "locked", port_flag, "--",
              INSIDE_BIN "/paddock", "doctor", "--probe", words[0], words[1], words[2], words[3], NULL);
    _exit(EXIT_PADDOCK);
}

/* Greets whoever reaches the granted port, until the run ends. */
static int run_probes(struct cli *c, const struct stage *s, struct error *err)
{
    int ends[2];

    if (pipe(ends) < 0) /* inherited by the run, so that it closes when the run ends */
        return error_sys(err, "cannot make a pipe");
    AUTO_FD ended = ends[0];
    pid_t pid = fork();
    if (pid == 0)
        become_run(c, s);
    fd_close(&ends[1]);
    if (pid < 0)
        return error_sys(err, "cannot create a process");

    struct pollfd fds[] = { { ended, POLLIN }, { s->granted, POLLIN } };
    while (poll(fds, COUNT(fds), PATIENCE_MS) > 0 && !fds[0].revents) {
        AUTO_FD client = accept4(s->granted, NULL, NULL, SOCK_CLOEXEC);
        (void)send(client, "!", 1, MSG_NOSIGNAL);
    }
    (void)kill(pid, SIGKILL);
    (void)waitpid(pid, NULL, 0);
    return 0;
}

static int read_back(int fd, struct buf *out, struct error *err)
{
    return lseek(fd, 0, SEEK_SET) < 0 ? error_sys(err, "cannot read the results") : fd_read_all(fd, out, err);
}

struct report {
    json_t *checks; /* NULL for text */
    bool ok, failed;
};

static void add_check(struct cli *c, struct report *r, const char *name, bool ok, bool required,
                      struct slice detail)
{
    AUTO_BUF text = BUF_INIT(MIB);

    escape_display(&text, detail);
    r->ok &= ok || !required;
    if (r->checks)
        r->failed |=
            json_array_append_new(r->checks, json_pack("{s:s, s:b, s:b, s:s}", "name", name, "ok", ok,
                                                       "required", required, "detail", buf_text(&text))) < 0;
    else
        buf_printf(&c->out, "%-7s %-11s %s\n",
                   ok         ? "ok"
                   : required ? "FAILED"
                              : "limited",
                   name, buf_text(&text));
}

/* The limits are a choice, so a machine that lacks them is only limited. */
static void examine_limits(struct cli *c, struct report *r)
{
    static const struct limits all = { .memory_kib = MIB, .processes = 100, .millicpus = 1000 };
    struct cgroup cgroup = { 0 };
    AUTO_FD procs = -1;
    struct error err;

    bool ok = setting_find(c->arena, &c->setting, &err) == 0 &&
              delegation_obtain(&c->setting, &all, 0, &cgroup, &procs, &err) == 0;
    cgroup_remove(&cgroup);
    add_check(c, r, "limits", ok, false,
              slice_of(ok ? "a cgroup took limits on memory, processes and CPUs" : err.text));
}

/* The line that gives the key one of these values, or NULL. */
static const struct origin *find_setting(const struct managed *m, enum key key, const char *values)
{
    for (size_t i = 0; i < m->ceilings.len; i++) {
        const struct entries *set = &m->ceilings.items[i].policy.keys[key];
        if (set->len > 0 && text_among(set->items[0].text, values))
            return &set->items[0].origin;
    }
    return NULL;
}

/* The line that keeps the probes from running as they must, or NULL. */
static const struct origin *find_obstacle(const struct managed *m, const char *workspace)
{
    const struct origin *by = find_setting(m, KEY_WORKSPACE, "none read clone");

    by = by ? by : find_setting(m, KEY_PRESET, "none");
    by = by ? by : find_setting(m, KEY_VM, "true");
    return by ? by : managed_forbids_workspace(m, workspace);
}

/* The probes' run is beneath the managed policy like any other. Returns whether it is worth starting. */
static bool examine_managed(struct cli *c, struct stage *s, struct report *r)
{
    struct net_ceilings network = { 0 };
    const struct managed *m = NULL;
    struct resolved dir;
    struct error err;

    if (path_resolve(c->arena, s->dir, &dir, &err) < 0 || managed_load(c->arena, dir.path, &m, &err) < 0 ||
        ceilings_collect(c->arena, m, &network, &err) < 0) {
        add_check(c, r, "managed", false, true, slice_of(err.text));
        return false;
    }
    if (!m)
        return true;
    add_check(c, r, "managed", true, true,
              slice_of("the managed policy is valid, and only root can change it"));
    if (ceilings_forbid_port(&network, KEY_HOST_PORTS, (uint16_t)s->facts.granted_port))
        s->facts.granted_port = 0;
    s->reviewed = find_setting(m, KEY_WORKSPACE, "review") != NULL;

    const struct origin *by = find_obstacle(m, dir.path);
    if (by && managed_refuse(by, &err, "nothing was tried, since the probes' run") < 0)
        add_check(c, r, "sandbox", false, false, slice_of(err.text));
    return !by;
}

static int examine(struct cli *c, struct stage *s, struct report *r, struct error *err)
{
    AUTO_BUF results = BUF_INIT(MIB);
    AUTO_BUF complaints = BUF_INIT(MIB);
    char started[100];

    if (set_stage(c, s, err) < 0)
        return err->code;
    if (!examine_managed(c, s, r))
        return 0;
    if (run_probes(c, s, err) < 0 || read_back(s->results, &results, err) < 0 ||
        read_back(s->complaints, &complaints, err) < 0)
        return err->code;

    struct slice complaint = slice_trim(buf_slice(&complaints));
    slice_skip(&complaint, "paddock: ");
    if (results.len != n_probes) {
        add_check(c, r, "sandbox", false, true,
                  complaint.len > 0 ? complaint : slice_of("the probes did not finish"));
        return 0;
    }
    text_format(started, sizeof started, "one started, with Landlock version %d", landlock_abi());
    add_check(c, r, "sandbox", true, true, slice_of(started));
    for (size_t i = 0; i < n_probes; i++) {
        bool held = results.data[i] == '+',
             no_port = !s->facts.granted_port && text_is(probes[i].name, "gateway");
        const char *proved =
            no_port ? "a denied host got a 403; no port may be granted to try" : probes[i].proved;
        if (!(s->reviewed && text_is(probes[i].name, "sockets")))
            add_check(c, r, probes[i].name, held, probes[i].required,
                      slice_of(held ? proved : probes[i].failed));
    }
    examine_limits(c, r);
    return 0;
}

/* The half that runs inside. It prints one character for each probe. */
static int probe(struct cli *c, struct error *err)
{
    struct probe_facts f;
    uint64_t *numbers[] = { &f.granted_port, &f.other_port, &f.pid_namespace, &f.net_namespace };

    for (size_t i = 0; i < COUNT(numbers); i++)
        if (!*c->args || !slice_to_u64(slice_of(cli_next(c)), numbers[i]))
            return error_set(err, -EINVAL, "--probe is for doctor's own use");
    for (size_t i = 0; i < n_probes; i++)
        buf_add_text(&c->out, probes[i].holds(&f) ? "+" : "-");
    return 0;
}

int command_doctor(struct cli *c, struct error *err)
{
    struct stage stage = { NULL, -1, -1, -1, -1, -1 };

    if (file_exists(AT_FDCWD, INSIDE_SOCKET) && cli_take(c, "--probe"))
        return probe(c, err);

    bool json = cli_take(c, "--json");
    json_auto_t *checks = json ? json_array() : NULL;
    struct report report = { checks, true, json && !checks };
    if (cli_end(c, "doctor [--json]", err) < 0)
        return err->code;
    int r = examine(c, &stage, &report, err);
    clear_stage(&stage);
    if (r < 0)
        return r;
    if (json) {
        json_auto_t *all = json_pack("{s:b, s:O}", "ok", report.ok, "checks", checks);
        if (report.failed || json_line(all, &c->out, err) < 0)
            return error_nomem(err);
    }
    return !report.ok;
}
