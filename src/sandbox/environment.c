/* The workload's environment: a short allowlist, then what the policy passes and sets. */
#include "sandbox/draft.h"

#include <fnmatch.h>

#include "base/text.h"
#include "sandbox/managers.h"

/* Not LC_*: people tunnel secrets through ssh under such names. */
static const char passed_by_default[] =
    "PATH USER LOGNAME SHELL EDITOR VISUAL PAGER TZ TZDIR "
    "TERM TERMINFO TERMINFO_DIRS COLORTERM COLORFGBG TERM_PROGRAM TERM_PROGRAM_VERSION NO_COLOR FORCE_COLOR "
    "LANG LANGUAGE LOCALE_ARCHIVE LC_ALL LC_ADDRESS LC_COLLATE LC_CTYPE LC_IDENTIFICATION LC_MEASUREMENT "
    "LC_MESSAGES LC_MONETARY LC_NAME LC_NUMERIC LC_PAPER LC_TELEPHONE LC_TIME";

static const char **find(const struct draft *d, const char *name)
{
    size_t len = strlen(name);

    for (size_t i = 0; i < d->plan.env.len; i++)
        if (strncmp(d->plan.env.items[i], name, len) == 0 && d->plan.env.items[i][len] == '=')
            return &d->plan.env.items[i];
    return NULL;
}

const char *draft_getenv(const struct draft *d, const char *name)
{
    const char **found = find(d, name);

    return found ? *found + strlen(name) + 1 : NULL;
}

int draft_setenv(struct draft *d, const char *name, const char *value, struct error *err)
{
    const char *pair = value ? arena_printf(d->arena, "%s=%s", name, value) : NULL;
    const char **found = find(d, name);

    if (!pair || !found)
        return strings_add(d->arena, &d->plan.env, pair, err);
    *found = pair;
    return 0;
}

static bool is_passed(const struct policy *p, const char *name)
{
    const struct entries *pass = &p->keys[KEY_PASS];

    for (size_t i = 0; i < pass->len; i++)
        if (fnmatch(pass->items[i].text, name, 0) == 0 && !managed_forbids_variable(p->managed, name))
            return true;
    return text_among(name, passed_by_default) || managers_pass(name);
}

/* The gateway uses the proxy on the workload's behalf, so not even `pass: ["*"]` brings its password in. */
static bool is_proxy_with_password(struct slice name, struct slice value)
{
    return slice_ends_nocase(name, "proxy") && slice_has(value, '@');
}

int draft_environment(struct draft *d, struct error *err)
{
    const struct policy *policy = d->request->policy;

    if (draft_setenv(d, "PATH", "/usr/local/bin:/usr/bin:/bin", err) < 0)
        return err->code;
    for (char **pair = environ; *pair; pair++) {
        struct slice value = slice_of(*pair), name;
        char text[256];
        if (slice_cut(&value, '=', &name) && slice_to_text(name, text, sizeof text) &&
            is_passed(policy, text) && !is_proxy_with_password(name, value) &&
            draft_setenv(d, text, *pair + name.len + 1, err) < 0)
            return err->code;
    }
    if (draft_setenv(d, "HOME", d->request->places->home, err) < 0 ||
        draft_setenv(d, "PWD", d->plan.cwd, err) < 0 ||
        draft_setenv(d, "GIT_CONFIG_SYSTEM", INSIDE_DIR "/gitconfig", err) < 0)
        return err->code;
    for (size_t i = 0; i < policy->keys[KEY_SET].len; i++)
        if (draft_setenv(d, policy->keys[KEY_SET].items[i].text, policy->keys[KEY_SET].items[i].value, err) <
            0)
            return err->code;
    if (draft_setenv(d, "PADDOCK_RUN", d->request->run_id, err) < 0)
        return err->code;
    return draft_setenv(d, "PATH", arena_printf(d->arena, INSIDE_BIN ":%s", draft_getenv(d, "PATH")), err);
}
