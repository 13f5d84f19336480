/* The desktop: paddock's stand-ins for its programs, and the sockets of those parts that the policy opens. */
#include "sandbox/draft.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "proto/url.h"

static const char *const openers[] = { "xdg-open", "sensible-browser", "x-www-browser", "wslview" };
static const char *const clipboards[] = { "xclip", "xsel", "wl-paste", "wl-copy" };

static bool is_open(const struct draft *d, enum key key)
{
    return policy_choice(d->request->policy, key)->number > 0;
}

/* Shows the socket if it is there. `variable` gets `prefix` and the path; with no prefix, the host's value.
 */
static int show_socket(struct draft *d, enum key key, const char *path, const char *variable,
                       const char *prefix, struct error *err)
{
    struct arena *a = d->arena;
    struct resolved r;

    if (!path || path[0] != '/')
        return 0;
    if (draft_resolve(d, path, &r, err) < 0)
        return err->code;
    if (r.missing || !S_ISSOCK(r.st.st_mode))
        return 0;

    struct mount m = { MOUNT_HOST, r.path, .asked_for = true,
                       .rule = arena_printf(a, "desktop.%s", policy_keys[key].name) };
    if (draft_links(d, &r, err) < 0 || draft_mount(d, m, err) < 0 ||
        strings_add(a, &d->plan.sockets, r.path, err) < 0)
        return err->code;
    d->plan.desktop |= 1U << (key - KEY_X11);
    return draft_setenv(d, variable, prefix ? arena_printf(a, "%s%s", prefix, path) : getenv(variable), err);
}

static const char *in_runtime_directory(struct draft *d, const char *name)
{
    const char *dir = getenv("XDG_RUNTIME_DIR");

    return name[0] == '/' ? name : dir ? path_join(d->arena, dir, name) : NULL;
}

static const char *variable_or(const char *name, const char *fallback)
{
    const char *value = getenv(name);

    return value && *value ? value : fallback;
}

static int copy_x11_cookies(struct draft *d, struct error *err)
{
    const char *home = d->request->places->home;
    AUTO_BUF cookies = BUF_INIT(MIB);
    struct resolved r;

    if (draft_resolve(d, path_expand(d->arena, variable_or("XAUTHORITY", "~/.Xauthority"), home, home), &r,
                      err) < 0)
        return err->code;
    if (r.missing)
        return 0;
    if (file_read(AT_FDCWD, r.path, &cookies, err) < 0 || draft_generate(d, "Xauthority", &cookies, err) < 0)
        return error_wrap(err, "desktop.x11");
    return draft_setenv(d, "XAUTHORITY", INSIDE_DIR "/Xauthority", err);
}

/* [unix]:DISPLAY[.SCREEN] */
static int open_x11(struct draft *d, struct error *err)
{
    struct slice rest = slice_of(variable_or("DISPLAY", "")), digits;
    uint64_t number;

    slice_skip(&rest, "unix");
    if (!slice_skip(&rest, ":") || !slice_next_field(&rest, '.', &digits) || !slice_to_u64(digits, &number))
        return 0;
    if (show_socket(d, KEY_X11, arena_printf(d->arena, "/tmp/.X11-unix/X%.*s", SLICE_ARGS(digits)), "DISPLAY",
                    NULL, err) < 0)
        return err->code;
    return plan_opens(&d->plan, KEY_X11) ? copy_x11_cookies(d, err) : 0;
}

static int open_wayland(struct draft *d, struct error *err)
{
    return show_socket(d, KEY_WAYLAND, in_runtime_directory(d, variable_or("WAYLAND_DISPLAY", "wayland-0")),
                       "WAYLAND_DISPLAY", "", err);
}

/* unix:path=PATH[,KEY=VALUE...]. An abstract socket belongs to the host's network, and cannot be shown. */
static int open_bus(struct draft *d, struct error *err)
{
    static const char variable[] = "DBUS_SESSION_BUS_ADDRESS";
    struct slice rest = slice_of(variable_or(variable, "")), address, encoded;
    AUTO_BUF path = BUF_INIT(4 * KIB);

    if (!slice_next_field(&rest, ';', &address))
        return show_socket(d, KEY_BUS, in_runtime_directory(d, "bus"), variable, "unix:path=", err);
    if (!slice_skip(&address, "unix:path=") || !slice_next_field(&address, ',', &encoded) ||
        !url_decode(encoded, URL_PATH, &path))
        return 0;
    return show_socket(d, KEY_BUS, arena_copy(d->arena, buf_slice(&path)), variable, NULL, err);
}

static int open_sound(struct draft *d, struct error *err)
{
    const char *pulse = variable_or("PULSE_SERVER", "pulse/native");

    pulse += text_starts(pulse, "unix:") ? strlen("unix:") : 0;
    if (show_socket(d, KEY_SOUND, in_runtime_directory(d, pulse), "PULSE_SERVER", "unix:", err) < 0)
        return err->code;
    return show_socket(d, KEY_SOUND, in_runtime_directory(d, variable_or("PIPEWIRE_REMOTE", "pipewire-0")),
                       "PIPEWIRE_REMOTE", "", err);
}

int draft_desktop(struct draft *d, struct error *err)
{
    if ((is_open(d, KEY_X11) && open_x11(d, err) < 0) ||
        (is_open(d, KEY_WAYLAND) && open_wayland(d, err) < 0) ||
        (is_open(d, KEY_BUS) && open_bus(d, err) < 0) || (is_open(d, KEY_SOUND) && open_sound(d, err) < 0))
        return err->code;
    for (size_t i = 0; i < COUNT(openers); i++)
        if (draft_alias(d, openers[i], err) < 0)
            return err->code;

    /* With a display, the real ones work. */
    bool display = plan_opens(&d->plan, KEY_X11) || plan_opens(&d->plan, KEY_WAYLAND);
    for (size_t i = 0; !display && i < COUNT(clipboards); i++)
        if (draft_alias(d, clipboards[i], err) < 0)
            return err->code;
    return draft_getenv(d, "BROWSER") ? 0 : draft_setenv(d, "BROWSER", INSIDE_BIN "/xdg-open", err);
}
