/* Sees that what a package manager writes lands in the private home, which no other repository shares.
 *
 * Most do so by default, since the home is at its usual path. These are the exceptions. */
#include "sandbox/managers.h"

#include <stdlib.h>

#include "base/file.h"

#define INSTALLED "~/.local/share/sandbox" /* for programs that are installed inside */

/* Passed only where that place is the private home's, so that a path means the same on both sides.
 * Otherwise the tool falls back on its default, which is. */
static const char *const cache_variables[] = {
    "CARGO_HOME", "GOCACHE", "GOMODCACHE", "GOPATH", "GRADLE_USER_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR",
};

/* Where a tool installs programs. If that is on PATH it is the host's, and read-only. */
static const struct {
    const char *usual, *variable, *instead;
} destinations[] = {
    { "~/.cargo/bin", "CARGO_INSTALL_ROOT", INSTALLED },
    { "~/go/bin", "GOBIN", INSTALLED "/bin" },
    { "~/.local/bin", "PIPX_BIN_DIR", INSTALLED "/bin" },
    { "~/.local/bin", "UV_TOOL_BIN_DIR", INSTALLED "/bin" },
    { "~/.local/bin", "UV_PYTHON_BIN_DIR", INSTALLED "/bin" },
};

static const char *in_home(struct draft *d, const char *path)
{
    return path_expand(d->arena, path, "/", d->request->places->home);
}

static int pass_cache_variables(struct draft *d, struct error *err)
{
    for (size_t i = 0; i < COUNT(cache_variables); i++) {
        const char *name = cache_variables[i], *value = getenv(name);
        if (value && value[0] == '/' &&
            toolchain_hide_credentials(d, value, err) < 0) /* it may be under /usr */
            return err->code;
        if (value && !draft_getenv(d, name) && path_within(value, d->request->places->home) &&
            !strchr(value, ':') && !strstr(value, "/..") && draft_setenv(d, name, value, err) < 0)
            return err->code;
    }
    return 0;
}

static int move_destinations(struct draft *d, struct error *err)
{
    bool moved = false;

    for (size_t i = 0; i < COUNT(destinations); i++) {
        const char *usual = path_expand(d->arena, destinations[i].usual, "/", d->request->places->real_home);
        if (!usual)
            return error_nomem(err);
        if (!toolchain_is_shown(d, usual) || draft_getenv(d, destinations[i].variable) ||
            toolchain_is_shown(d, d->request->places->real_home) || draft_is_tainted(d, usual))
            continue;
        if (draft_setenv(d, destinations[i].variable, in_home(d, destinations[i].instead), err) < 0)
            return err->code;
        moved = true;
    }

    const char *bin = in_home(d, INSTALLED "/bin");
    if (!bin)
        return error_nomem(err);
    return moved ? draft_setenv(d, "PATH", arena_printf(d->arena, "%s:%s", draft_getenv(d, "PATH"), bin), err)
                 : 0;
}

/* pnpm cannot link from the home to the workspace, which are two mounts, and so would put a store in the
 * workspace. It also refuses a node_modules that was filled from a store at another path. So it is told the
 * path that it uses on the host. */
static int place_pnpm_store(struct draft *d, struct error *err)
{
    const char *home = draft_getenv(d, "PNPM_HOME"), *data = getenv("XDG_DATA_HOME"), *program;
    const char *lock = path_join(d->arena, d->request->workspace->root, "pnpm-lock.yaml");

    if (!lock)
        return error_nomem(err);
    if (toolchain_look_up(d, "pnpm", &program, err) < 0)
        return err->code;
    if (!program && !file_exists(AT_FDCWD, lock))
        return 0;

    const char *store = home   ? path_join(d->arena, home, "store")
                        : data ? path_join(d->arena, data, "pnpm/store")
                               : "";
    if (store && (!path_within(store, d->request->places->home) || strpbrk(store, "\r\n;#")))
        store = in_home(d, "~/.local/share/pnpm/store");

    const char *text = store ? arena_printf(d->arena, "store-dir=%s\n", store) : NULL;
    if (!text)
        return error_nomem(err);
    /* Up to version 10 it reads the file, and from then on the variable. */
    if (draft_seed(d, path_join(d->arena, d->request->places->real_home, ".config/pnpm/rc"), text, err) < 0)
        return err->code;
    return draft_getenv(d, "pnpm_config_store_dir") ? 0
                                                    : draft_setenv(d, "pnpm_config_store_dir", store, err);
}

int draft_caches(struct draft *d, struct error *err)
{
    if (pass_cache_variables(d, err) < 0 || move_destinations(d, err) < 0)
        return err->code;
    return place_pnpm_store(d, err);
}
