#include "policy/places.h"

#include <pwd.h>
#include <stdlib.h>

#include "base/digest.h"
#include "base/path.h"
#include "base/text.h"

/* The XDG specification says to ignore a relative value. */
static const char *xdg(struct arena *a, const char *variable, const char *home, const char *fallback)
{
    const char *value = getenv(variable);

    return value && value[0] == '/' ? value : path_join(a, home, fallback);
}

int places_find(struct arena *a, struct places *ret, struct error *err)
{
    const char *home = getenv("HOME");
    struct resolved r;

    if (!home || !*home) {
        const struct passwd *user = getpwuid(geteuid());
        home = user ? arena_copy(a, slice_of(user->pw_dir)) : NULL;
    }
    if (!home || home[0] != '/')
        return error_set(err, -EINVAL, "cannot tell where your home directory is. Set HOME to its full path");
    if (path_resolve(a, home, &r, err) < 0)
        return err->code;
    if (text_is(r.path, "/"))
        return error_set(err, -EINVAL,
                         "HOME is /, which cannot be made private. Set HOME to a directory of your own");

    *ret = (struct places){ .home = home, .real_home = r.path };
    ret->xdg_config = xdg(a, "XDG_CONFIG_HOME", home, ".config");
    ret->config = path_join(a, ret->xdg_config, "paddock");
    ret->state = path_join(a, xdg(a, "XDG_STATE_HOME", home, ".local/state"), "paddock");
    return ret->config && ret->state ? 0 : error_nomem(err);
}

const char *places_key(struct arena *a, const char *dir)
{
    char name[33];

    text_format(name, sizeof name, "%s", path_name(dir));
    for (char *c = name; *c; c++)
        if (!ascii_is_alnum(*c))
            *c = '_';
    struct digest d = digest_of(slice_of(dir));
    return arena_printf(a, "%s-%.32s", name, d.hex);
}

const char *places_repository_policy(struct arena *a, const struct places *p, const char *identity)
{
    const char *key = places_key(a, identity);

    return key ? arena_printf(a, "%s/repos/%s.yaml", p->config, key) : NULL;
}

const char *places_repository_state(struct arena *a, const struct places *p, const char *identity)
{
    return path_join(a, path_join(a, p->state, "repos"), places_key(a, identity));
}
