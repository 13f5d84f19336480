#include "run/setting.h"
#include "policy/vm.h"

#include <limits.h>

#include "base/file.h"
#include "base/path.h"
#include "policy/checks.h"
#include "policy/managed/managed.h"
#include "policy/shipped.h"
#include "run/carry/carry.h"
#include "run/credentials/repositories.h"
#include "run/packages/registries.h"
#include "run/profiles.h"
#include "sandbox/linux/network.h"

int setting_find(struct arena *a, struct setting *ret, struct error *err)
{
    char *cwd = arena_alloc(a, PATH_MAX);

    if (!cwd)
        return error_nomem(err);
    if (!getcwd(cwd, PATH_MAX))
        return error_sys(err, "cannot tell the current directory");
    return setting_find_in(a, cwd, ret, err);
}

int setting_find_in(struct arena *a, const char *cwd, struct setting *ret, struct error *err)
{
    *ret = (struct setting){ .arena = a, .asks = BUF_INIT(64 * MIB) };
    ret->bindings = arena_alloc(a, sizeof *ret->bindings);
    if (!ret->bindings)
        return error_nomem(err);
    ret->bindings->arena = a;
    if (places_find(a, &ret->places, err) < 0 ||
        workspace_find(a, cwd, ret->places.real_home, &ret->workspace, err) < 0)
        return err->code;

    const struct workspace *w = &ret->workspace;
    ret->layers = (struct layers){ a, &ret->places, w->root, w->identity, w->outer, w->outer_identities };
    return 0;
}

/* After the layers, so that whether a workspace's file needs trust does not depend on the terminal. */
static int ask_if_attended(struct policy *p, const struct options *o, struct error *err)
{
    if (policy_choice(p, KEY_UNLISTED)->origin.layer != LAYER_DEFAULT ||
        !(o->attended || (isatty(STDIN_FILENO) && isatty(STDERR_FILENO))))
        return 0;
    return policy_add(p, KEY_UNLISTED, (struct entry){ .text = "ask" }, err);
}

int setting_impose(struct setting *s, struct policy *p, struct error *err)
{
    if (!s->managed && managed_load(s->arena, s->workspace.root, &s->managed, err) < 0)
        return err->code;
    return managed_impose(s->managed, &s->places, s->workspace.root, p, err);
}

/* A profile asks for what some user may want, so only the user's own entries are worth a word. */
static int mention_overruled(struct setting *s, struct error *err)
{
    char name[KEY_TEXT_MAX];

    for (size_t i = 0; i < s->policy.overruled.len; i++) {
        const struct overruled *o = &s->policy.overruled.items[i];
        if (o->entry.origin.layer > LAYER_SYSTEM && o->entry.origin.file)
            return strings_add(s->arena, &s->notes,
                               arena_printf(s->arena,
                                            "%s:%u: the managed policy overrules this entry of %s. For "
                                            "all that it overrules: paddock policy show",
                                            o->entry.origin.file, o->entry.origin.line,
                                            key_text(&policy_keys[o->key], name)),
                               err);
    }
    return 0;
}

int setting_load_layers(struct setting *s, const struct options *o, struct policy *ret, struct error *err)
{
    s->layers.profiles = o->profiles;
    s->layers.files = o->policy_files;
    s->layers.flags = &o->flags;
    if (o->policy) {
        *ret = *o->policy;
        return setting_impose(s, ret, err);
    }
    if (layers_load(&s->layers, ret, &s->asks, err) < 0 || setting_impose(s, ret, err) < 0)
        return err->code;
    return checks_cover_rules(ret, err);
}

int setting_load(struct setting *s, const struct options *o, struct error *err)
{
    s->logs_in_anew = o->login;
    if (setting_load_layers(s, o, &s->policy, err) < 0 || profile_launch(s, o, err) < 0 ||
        repositories_grant(s, err) < 0 || carry_prepare(s, err) < 0 || registries_add(s, err) < 0 ||
        ask_if_attended(&s->policy, o, err) < 0)
        return err->code;

    /* Again, for what those have added. */
    if ((s->managed && setting_impose(s, &s->policy, err) < 0) || mention_overruled(s, err) < 0 ||
        policy_network(&s->policy, &s->net, err) < 0)
        return err->code;
    if (o->served) /* a check speaks for the agent's tree, which a server does not see */
        s->policy.keys[KEY_CHECKS] = (struct entries){ 0 };
    if (o->permissive && managed_forbids(s->managed, OWN_PERMISSIVE))
        return managed_refuse(managed_forbids(s->managed, OWN_PERMISSIVE), err, "--permissive");
    if ((o->trace_files || o->permissive) && policy_uses_vm(&s->policy))
        return error_set(err, -EINVAL,
                         "`learn` and --trace-files cannot work under --vm: every access is QEMU's");

    /* The one place that lets a run go beyond its policy: the planner and the gateway both go by it. */
    s->net.permissive = o->permissive;
    return 0;
}

int setting_programs(struct arena *a, struct strings *ret, struct error *err)
{
    static const char *const helpers[] = { "paddock-init", "paddock-gateway" };
    char self[PATH_MAX];
    ssize_t n = readlink("/proc/self/exe", self, sizeof self);

    if (n < 0)
        return error_sys(err, "cannot find paddock's own executable through /proc");
    if (slice_ends_nocase(slice_from(self, (size_t)n), " (deleted)"))
        return error_set(err, -ESTALE,
                         "paddock was upgraded or removed since this run began. Start it again");
    *ret = (struct strings){ 0 };
    if (strings_add(a, ret, arena_copy(a, slice_from(self, (size_t)n)), err) < 0)
        return err->code;

    /* Side by side where they were built, and in libexec once installed. */
    const char *dir = path_parent(a, ret->items[PROGRAM_PADDOCK]);
    bool beside = false;
    for (size_t i = 0; i < COUNT(helpers); i++) {
        const char *path = path_join(a, dir, helpers[i]);
        beside |= path && file_exists(AT_FDCWD, path);
    }
    if (!beside)
        dir = path_expand(a, HELPERS_FROM_BIN, dir, "");
    for (size_t i = 0; i < COUNT(helpers); i++)
        if (strings_add(a, ret, path_join(a, dir, helpers[i]), err) < 0)
            return err->code;
    return 0;
}

const char *setting_private_home(const struct setting *s)
{
    const char *home =
        path_join(s->arena, places_repository_state(s->arena, &s->places, s->workspace.identity), "home");

    for (size_t i = 0; home && i < s->layers.profiles.len; i++)
        if (!shipped_only_adds(s->layers.profiles.items[i]))
            home = arena_printf(s->arena, "%s.%s", home, s->layers.profiles.items[i]);
    return home;
}

int setting_plan(const struct setting *s, const struct strings *programs, const struct strings *argv,
                 const char *run_id, struct draft **ret_draft, struct plan *ret, struct error *err)
{
    struct request request = {
        .policy = &s->policy,
        .net = &s->net,
        .places = &s->places,
        .workspace = &s->workspace,
        .bindings = s->bindings,
        .pointers = s->pointers,
        .argv = *argv,
        .run_id = run_id,
        .private_home = setting_private_home(s),
        .resolv_conf = NETWORK_RESOLV_CONF,
        .executables = *programs,
    };

    return plan_begin(s->arena, &request, ret_draft, ret, err);
}
