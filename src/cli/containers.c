/* docker, docker-compose and podman inside.
 *
 * The real client would say "cannot connect to the daemon", whose well-known cure, handing over the socket,
 * hands over the host. This names the safe way instead, and steps aside once the user has decided otherwise.
 * It has no power of its own, and guards nothing: the socket is simply absent. */
#include "cli/cli.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/path.h"

/* Where engines listen. "%" stands for the user's runtime directory. */
static const char *const sockets[] = {
    "/var/run/docker.sock",
    "/run/docker.sock",
    "%/docker.sock",
    "~/.docker/run/docker.sock",
    "~/.docker/desktop/docker.sock",
    "~/.colima/default/docker.sock",
    "%/podman/podman.sock",
    "/run/podman/podman.sock",
};

static const char advice[] =
    "paddock: there is no container engine in this sandbox. Whoever can reach the host's engine can read "
    "and\n"
    "change every file on the host, so its socket stays outside, and should not be granted.\n"
    "\n"
    "Start the containers on the host, and let the sandbox reach their ports:\n"
    "\n"
    "    docker compose up -d                 # outside; read the file first if it was changed in here\n"
    "    paddock run --host-port 5432 -- ...  # or in the policy: network: {host_ports: [5432]}\n"
    "\n"
    "They then answer on localhost in here. Build images on the host too. An agent should ask the user.\n"
    "\n"
    "Or give the sandbox an engine of its own: --vm, with vm: {docker: true} in the policy.\n"
    "A managed policy may forbid either; outside, `paddock policy show` tells.\n";

static const char *granted_socket(struct arena *a)
{
    const char *home = getenv("HOME");
    struct stat st;

    for (size_t i = 0; i < COUNT(sockets); i++) {
        const char *path = sockets[i][0] == '%' ? arena_printf(a, "/run/user/%u%s", getuid(), sockets[i] + 1)
                                                : path_expand(a, sockets[i], "/", home ? home : "/");
        if (path && stat(path, &st) == 0 && S_ISSOCK(st.st_mode))
            return path;
    }
    return NULL;
}

/* The arguments name an engine themselves, or ask for something that needs none. */
static bool needs_no_advice(char **args)
{
    if (*args && text_is(*args, "compose"))
        args++;
    return !*args || text_among(*args, "-v --version -h --help help config --host --url") ||
           text_starts(*args, "-H") || text_starts(*args, "--host=") || text_starts(*args, "--url=");
}

static int run_real_client(char **argv, struct error *err)
{
    const char *search = getenv("PATH"), *name = path_name(argv[0]);
    struct stat self, st;
    char path[PATH_MAX];
    struct slice dir;

    if (stat("/proc/self/exe", &self) < 0)
        return error_sys(err, "cannot find paddock's own executable");
    for (struct slice rest = slice_of(search ? search : ""); slice_next_field(&rest, ':', &dir);)
        if (dir.len > 0 && text_format(path, sizeof path, "%.*s/%s", SLICE_ARGS(dir), name) &&
            stat(path, &st) == 0 && (st.st_dev != self.st_dev || st.st_ino != self.st_ino))
            (void)execv(path, argv);
    say("%s: the real client is not on PATH inside the sandbox", name);
    return EXIT_NOT_FOUND;
}

int command_containers(struct cli *c, struct error *err)
{
    const char *variable = text_is(path_name(c->args[-1]), "podman") ? "CONTAINER_HOST" : "DOCKER_HOST";
    const char *socket = getenv(variable) ? NULL : granted_socket(c->arena);
    const char *address = socket ? arena_printf(c->arena, "unix://%s", socket) : NULL;
    AUTO_BUF text = BUF_INIT(sizeof advice);

    if (socket && (!address || setenv(variable, address, 1) < 0))
        return error_nomem(err);
    if (getenv(variable) || needs_no_advice(c->args))
        return run_real_client(c->args - 1, err);
    buf_add_text(&text, advice);
    say_lines(&text);
    return 1;
}
