/* Where programs look for the roots that they trust, and so where the run's authority must appear. */
#include "sandbox/draft.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/history/rule.h"
#include "policy/managed/network.h"

#define BUNDLE "bundle.pem"
#define ADDED "added.pem"

static const char rule[] = "the sandbox's copy also has the run's certificate authority";

/* Directories that gain a file. */
static const struct addition {
    const char *directory, *name;
    enum trust_format format;
} additions[] = {
    { "/etc/ssl/certs", AUTHORITY_HASH ".0", TRUST_AUTHORITY },
    { "/etc/pki/tls/certs", AUTHORITY_HASH ".0", TRUST_AUTHORITY },

    /* p11-kit, through which GnuTLS and NSS trust on Fedora, Arch and SUSE. */
    { "/etc/pki/ca-trust/source/anchors", "paddock.pem", TRUST_ADDED },
    { "/etc/ca-certificates/trust-source/anchors", "paddock.pem", TRUST_ADDED },
    { "/etc/pki/trust/anchors", "paddock.pem", TRUST_ADDED },

    /* A browser keeps its NSS store in the home, which outlasts the run. It also takes roots from a policy.
     */
    { "/etc/chromium", "policies/managed/paddock.json", TRUST_CHROMIUM },
    { "/etc/opt/chrome", "policies/managed/paddock.json", TRUST_CHROMIUM },
};

/* A distribution's own Javas all link to one of these. */
static const char *const system_keystores[] = { "/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts",
                                                "/var/lib/ca-certificates/java-cacerts" };

/* Beneath any other Java's home. */
static const char *const own_keystores[] = { "lib/security/cacerts", "jre/lib/security/cacerts" };

static int add_file(struct draft *d, struct trust_file file, struct error *err)
{
    struct trust_file *slot = file.name ? LIST_PUSH(d->arena, &d->plan.certificates.files) : NULL;

    if (!slot)
        return error_nomem(err);
    *slot = file;
    return strings_add(d->arena, &d->plan.trust_files, file.name, err);
}

/* ret->missing is also set unless the workload would see the host's own, read-only. What it may write is
 * its own business, and must not be copied with the user's rights. */
static int find_shown(struct draft *d, const char *path, mode_t type, struct resolved *ret, struct error *err)
{
    if (!path)
        return error_nomem(err);
    *ret = (struct resolved){ .missing = ENOENT };
    if (!file_exists(AT_FDCWD, path))
        return 0;
    if (path_resolve(d->arena, path, ret, err) < 0)
        return err->code;

    const struct mount *m = ret->missing ? NULL : plan_mount_at(&d->plan, ret->path);
    if (!m || m->kind != MOUNT_HOST || m->writable || (ret->st.st_mode & S_IFMT) != type)
        ret->missing = EPERM;
    for (size_t i = 0; !ret->missing && i < d->plan.covers.len; i++)
        if (path_within(ret->path, d->plan.covers.items[i].path))
            ret->missing = EPERM; /* hidden, or seen to already */
    return 0;
}

static int replace(struct draft *d, const char *path, enum trust_format format, const char *name,
                   struct error *err)
{
    const char *source = path_join(d->arena, path_name(INSIDE_TRUST), name);
    struct cover *c = source ? LIST_PUSH(d->arena, &d->plan.covers) : NULL;

    if (!c)
        return error_nomem(err);
    *c = (struct cover){ COVER_REPLACE, path, source, rule };
    return add_file(d, (struct trust_file){ format, name, path }, err);
}

static int replace_bundles(struct draft *d, struct error *err)
{
    const struct strings *files = &d->plan.trust_files;
    struct resolved r;
    struct slice path;

    for (struct slice rest = slice_of(system_bundles); slice_next_field(&rest, ' ', &path);) {
        if (find_shown(d, arena_copy(d->arena, path), S_IFREG, &r, err) < 0)
            return err->code;
        if (!r.missing &&
            replace(d, r.path, TRUST_BUNDLE,
                    files->len ? arena_printf(d->arena, "bundle-%zu.pem", files->len) : BUNDLE, err) < 0)
            return err->code;
    }
    return files->len ? 0 : add_file(d, (struct trust_file){ TRUST_BUNDLE, BUNDLE }, err);
}

static int replace_keystore(struct draft *d, const char *path, struct error *err)
{
    struct resolved r;

    if (find_shown(d, path, S_IFREG, &r, err) < 0)
        return err->code;
    return r.missing ? 0
                     : replace(d, r.path, TRUST_JAVA,
                               arena_printf(d->arena, "java-%zu.jks", d->plan.trust_files.len), err);
}

/* The home of the first `java` on PATH, or NULL. */
static const char *java_on_path(struct draft *d)
{
    struct error unusable;
    struct resolved r;
    struct slice dir;

    for (struct slice rest = slice_of(draft_getenv(d, "PATH")); slice_next_field(&rest, ':', &dir);) {
        const char *java = arena_printf(d->arena, "%.*s/java", SLICE_ARGS(dir));
        if (java && *java == '/' && access(java, X_OK) == 0)
            return path_resolve(d->arena, java, &r, &unusable) < 0
                       ? NULL
                       : path_parent(d->arena, path_parent(d->arena, r.path));
    }
    return NULL;
}

/* In place, since JAVA_TOOL_OPTIONS would make every Java program print a line about it. */
static int replace_keystores(struct draft *d, struct error *err)
{
    const char *homes[] = { draft_getenv(d, "JAVA_HOME"), java_on_path(d) };

    for (size_t i = 0; i < COUNT(system_keystores); i++)
        if (replace_keystore(d, system_keystores[i], err) < 0)
            return err->code;
    for (size_t h = 0; h < COUNT(homes); h++)
        for (size_t i = 0; homes[h] && *homes[h] == '/' && i < COUNT(own_keystores); i++)
            if (replace_keystore(d, path_join(d->arena, homes[h], own_keystores[i]), err) < 0)
                return err->code;
    return 0;
}

static int add_to_directory(struct draft *d, const struct addition *a, struct error *err)
{
    struct strings *merged = &d->plan.trust_directories;
    struct resolved r;

    if (find_shown(d, a->directory, S_IFDIR, &r, err) < 0)
        return err->code;
    if (r.missing || strings_have(merged, r.path))
        return 0;
    if (add_file(d, (struct trust_file){ a->format, arena_printf(d->arena, "%zu/%s", merged->len, a->name) },
                 err) < 0)
        return err->code;
    return strings_add(d->arena, merged, r.path, err);
}

static bool is_set_by_policy(const struct draft *d, const char *name)
{
    const struct entries *set = &d->request->policy->keys[KEY_SET];

    for (size_t i = 0; i < set->len; i++)
        if (text_is(set->items[i].text, name))
            return true;
    return false;
}

static int set_variables(struct draft *d, const char *names, const char *value, struct error *err)
{
    struct slice word;
    char name[64];

    for (struct slice rest = slice_of(names); slice_next_field(&rest, ' ', &word);)
        if (slice_to_text(word, name, sizeof name) && !is_set_by_policy(d, name) &&
            draft_setenv(d, name, value, err) < 0)
            return err->code;
    return 0;
}

static bool has_request_rules(const struct net_rules *rules)
{
    for (size_t i = 0; i < rules->len; i++)
        if (rules->items[i].scope)
            return true;
    return false;
}

bool draft_inspects(const struct draft *d)
{
    const struct request *r = d->request;

    if (r->net->preset == NET_NONE)
        return false;
    if (r->net->permissive)
        return true;
    for (size_t i = 0; i < r->bindings->all.len; i++)
        if (r->bindings->all.items[i].hosts.len > 0)
            return true;
    for (size_t i = 0; i < r->net->rules.len; i++)
        if (r->net->rules.items[i].match.scope || r->net->rules.items[i].cause.scope)
            return true;
    for (size_t i = 0; i < r->net->ceilings.len; i++)
        if (has_request_rules(&r->net->ceilings.items[i].most.allow))
            return true;
    return r->policy->keys[KEY_SECRETS].len > 0 || has_request_rules(&r->net->allow) ||
           has_request_rules(&r->net->deny);
}

/* Node.js brings its own roots, so this is how people have it trust the system's too. */
static bool adds_system_bundle(void)
{
    const char *added = getenv("NODE_EXTRA_CA_CERTS");

    return added && text_among(added, system_bundles);
}

int draft_certificates(struct draft *d, struct error *err)
{
    struct certificates *c = &d->plan.certificates;

    if (d->request->net->preset == NET_NONE)
        return 0;
    c->authority = draft_inspects(d); /* again, as the search may have bound a credential */
    if (draft_roots(d, err) < 0)
        return err->code;
    if (!c->authority && c->added.len == 0)
        return 0;
    if (replace_bundles(d, err) < 0 || replace_keystores(d, err) < 0 ||
        add_file(d, (struct trust_file){ TRUST_ADDED, ADDED }, err) < 0)
        return err->code;
    for (size_t i = 0; i < COUNT(additions); i++)
        if ((c->authority || additions[i].format != TRUST_AUTHORITY) &&
            add_to_directory(d, &additions[i], err) < 0)
            return err->code;
    if (set_variables(d, bundle_variables, INSIDE_TRUST "/" BUNDLE, err) < 0)
        return err->code;
    return set_variables(d, addition_variables,
                         adds_system_bundle() ? INSIDE_TRUST "/" BUNDLE : INSIDE_TRUST "/" ADDED, err);
}
