#include "policy/layers.h"

#include "base/file.h"
#include "base/path.h"
#include "policy/kept_hides.h"
#include "policy/show.h"
#include "policy/trust.h"

int layers_begin(const struct layers *l, enum policy_layer layer, struct load *ret, struct error *err)
{
    *ret = (struct load){
        .layer = layer, .home = l->places->home, .workspace = l->root, .policy.arena = l->arena
    };
    if (strings_add(l->arena, &ret->profile_dirs, path_join(l->arena, l->places->config, "profiles"), err) <
        0)
        return err->code;
    return strings_add(l->arena, &ret->profile_dirs, SYSTEM_CONFIG "/profiles", err);
}

/* Only plain absence is excused. A file that is there but cannot be read may hold a `hide`. */
static int read_optional(const struct layers *l, enum policy_layer layer, const char *path, struct load *ret,
                         struct error *err)
{
    if (layers_begin(l, layer, ret, err) < 0)
        return err->code;
    if (path && !file_exists(AT_FDCWD, path) && (errno == ENOENT || errno == ENOTDIR))
        return 0;
    return load_file(ret, path, err);
}

static int add_optional(const struct layers *l, enum policy_layer layer, const char *path, struct policy *p,
                        struct error *err)
{
    struct load load;

    return read_optional(l, layer, path, &load, err) < 0 ? err->code : policy_merge(p, &load.policy, err);
}

/* A workload can turn any subdirectory into a workspace of its own, with `git init`. So what an
 * enclosing workspace takes away stays away; what it grants does not carry over. */
static int add_outer(const struct layers *l, enum policy_layer layer, const char *dir, const char *path,
                     struct policy *p, struct error *err)
{
    struct load load;

    if (read_optional(l, layer, path, &load, err) < 0)
        return err->code;
    for (enum key key = 0; key < KEYS; key++) {
        struct entries *all = &load.policy.keys[key];
        size_t kept = 0;
        for (size_t i = 0; i < all->len; i++) {
            all->items[i].base = dir;
            if (!policy_is_widened_by(p, key, &all->items[i]))
                all->items[kept++] = all->items[i];
        }
        all->len = kept;
    }
    return policy_merge(p, &load.policy, err);
}

static int add_named(const struct layers *l, enum policy_layer layer, const struct strings *names,
                     struct policy *p, struct error *err)
{
    for (size_t i = 0; i < names->len; i++) {
        struct load load;
        if (layers_begin(l, layer, &load, err) < 0 ||
            (layer == LAYER_PROFILE ? load_profile : load_file)(&load, names->items[i], err) < 0 ||
            policy_merge(p, &load.policy, err) < 0)
            return err->code;
    }
    return 0;
}

int layers_load_users(const struct layers *l, struct policy *ret, struct error *err)
{
    struct arena *a = l->arena;

    if (policy_defaults(a, ret, err) < 0 || add_named(l, LAYER_PROFILE, &l->profiles, ret, err) < 0 ||
        add_optional(l, LAYER_SYSTEM, SYSTEM_CONFIG "/policy.yaml", ret, err) < 0 ||
        add_optional(l, LAYER_USER, path_join(a, l->places->config, "policy.yaml"), ret, err) < 0)
        return err->code;
    for (size_t i = 0; i < l->outer.len; i++) {
        const char *dir = l->outer.items[i];
        if (add_outer(l, LAYER_REPOSITORY, dir,
                      places_repository_policy(a, l->places, l->outer_identities.items[i]), ret, err) < 0 ||
            add_outer(l, LAYER_WORKSPACE, dir, path_join(a, dir, "paddock.yaml"), ret, err) < 0 ||
            kept_hides_recall(places_repository_state(a, l->places, l->outer_identities.items[i]),
                              &(struct entries){ 0 }, dir, ret, err) < 0)
            return err->code;
    }
    return add_optional(l, LAYER_REPOSITORY, places_repository_policy(a, l->places, l->identity), ret, err);
}

static int add_workspace(const struct layers *l, struct policy *p, struct buf *asks, struct error *err)
{
    const char *path = path_join(l->arena, l->root, "paddock.yaml");
    struct load load;
    bool trusted = false;

    if (read_optional(l, LAYER_WORKSPACE, path, &load, err) < 0)
        return err->code;
    policy_show_widenings(p, &load.policy, asks);
    if (buf_check(asks, err) < 0)
        return err->code;
    if (asks->len > 0) {
        if (trust_check(places_repository_state(l->arena, l->places, l->identity), &load, &trusted, err) < 0)
            return err->code;
        if (!trusted)
            return error_set(err, -EPERM,
                             "%s would widen the sandbox, and you have not trusted this version of it. "
                             "If you agree to what it asks for, run: paddock policy trust",
                             path);
        buf_truncate(asks, 0);
    }
    if (policy_merge(p, &load.policy, err) < 0)
        return err->code;
    return kept_hides_recall(places_repository_state(l->arena, l->places, l->identity),
                             &load.policy.keys[KEY_HIDE], NULL, p, err);
}

int layers_load(const struct layers *l, struct policy *ret, struct buf *asks, struct error *err)
{
    if (layers_load_users(l, ret, err) < 0 || add_workspace(l, ret, asks, err) < 0 ||
        add_named(l, LAYER_POLICY_FLAG, &l->files, ret, err) < 0)
        return err->code;
    return policy_merge(ret, l->flags, err);
}
