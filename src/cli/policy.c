/* paddock policy: picks the verb, and holds the short ones. */
#include "cli/cli.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/checks.h"
#include "policy/kept_hides.h"
#include "policy/managed/managed.h"
#include "policy/schema.h"
#include "policy/show.h"
#include "policy/trust.h"
#include "sandbox/risks.h"

static const char usage[] =
    "policy show [OPTIONS] | check [--strict|--managed] [FILE] | init [--user|--repo] | trust [--revoke] | "
    "diff [--json] A B | schema [--managed] | import FILE";

static const char template[] =
    "# paddock's policy. `paddock policy check` reads it; `paddock policy show` gives the result.\n"
    "# For completion in an editor, run `paddock policy schema >paddock.schema.json` beside this file,\n"
    "# and take the first # off the next line.\n"
    "## yaml-language-server: $schema=paddock.schema.json\n"
    "version: 1\n"
    "\n"
    "files:\n"
    "  # read: [~/notes]\n"
    "  # write: [~/scratch]\n"
    "  # hide: [secrets/, \"*.pem\"]\n"
    "  # guard: [Makefile]\n"
    "\n"
    "env:\n"
    "  # pass: [RUST_LOG, \"MYAPP_*\"]\n"
    "  # set: {CI: \"1\"}\n"
    "\n"
    "network:\n"
    "  # allow: [example.com, \"*.example.org\"]\n"
    "  # deny: [uploads.example.org]\n"
    "  # publish: [3000]\n"
    "  # host_ports: [5432]\n";

static void report(struct cli *c, const char *before, const char *path, const char *after)
{
    buf_add_text(&c->out, before);
    escape_display(&c->out, slice_of(path));
    buf_printf(&c->out, "%s\n", after);
}

static const char *workspace_file(struct cli *c)
{
    return path_join(c->arena, c->setting.workspace.root, "paddock.yaml");
}

static int show(struct cli *c, struct error *err)
{
    if (cli_options(c, err) < 0 || cli_end(c, usage, err) < 0 ||
        setting_load(&c->setting, &c->options, err) < 0)
        return err->code;
    policy_show(&c->setting.policy, &c->out);
    return 0;
}

/* A file that is named need not be in its place yet, nor root's. */
static int check_managed(struct cli *c, struct error *err)
{
    const struct setting *s = &c->setting;
    const char *named = cli_next(c);
    struct managed draft = { 0 };
    const struct managed *m = &draft;

    if (cli_end(c, usage, err) < 0 ||
        (named
             ? managed_read(&draft, c->arena, path_expand(c->arena, named, s->workspace.cwd, s->places.home),
                            s->workspace.root, err)
             : managed_load(c->arena, s->workspace.root, &m, err)) < 0)
        return err->code;
    if (!m)
        return error_set(err, -ENOENT, "this machine has no managed policy. Put one in " MANAGED_FILE);
    for (size_t i = 0; i < m->ceilings.len; i++)
        report(c, "", m->ceilings.items[i].policy.files.items[0], ": valid");
    return 0;
}

/* Returns the exit status. */
static int warn_of_risks(struct cli *c, const struct policy *p, bool strict, struct error *err)
{
    const struct setting *s = &c->setting;
    struct risks risks;

    if (cli_flush(c, err) < 0 || risks_find(p, &s->places, s->workspace.root, c->users_path, &risks, err) < 0)
        return err->code;
    for (const struct risk *r = risks.items; r && r < risks.items + risks.len; r++)
        say("%s:%u: warning: %s", r->origin.file, r->origin.line, r->text);
    return strict && risks.len > 0;
}

/* Whether the files are valid, not whether they are trusted. */
static int check(struct cli *c, struct error *err)
{
    if (cli_take(c, "--managed"))
        return check_managed(c, err);

    struct setting *s = &c->setting;
    bool strict = cli_take(c, "--strict");
    const char *named = cli_next(c);
    const char *path =
        named ? path_expand(c->arena, named, s->workspace.cwd, s->places.home) : workspace_file(c);
    struct net_policy net;
    struct policy all;
    struct load load;

    /* Inside, the other layers are hidden. */
    bool alone = named || file_exists(AT_FDCWD, INSIDE_SOCKET);

    strict |= cli_take(c, "--strict");
    if (cli_end(c, usage, err) < 0 ||
        (alone ? policy_defaults(c->arena, &all, err) : layers_load_users(&s->layers, &all, err)) < 0 ||
        layers_begin(&s->layers, named ? LAYER_POLICY_FLAG : LAYER_WORKSPACE, &load, err) < 0)
        return err->code;
    if ((named || !path || file_exists(AT_FDCWD, path)) && load_file(&load, path, err) < 0)
        return err->code;
    if (policy_merge(&all, &load.policy, err) < 0 || (!alone && setting_impose(s, &all, err) < 0) ||
        policy_network(&all, &net, err) < 0 || checks_cover_rules(&all, err) < 0)
        return err->code;
    for (size_t i = 0; i < all.files.len; i++)
        report(c, "", all.files.items[i], ": valid");
    if (all.files.len == 0)
        buf_add_text(&c->out,
                     "There is no policy file, so the defaults hold. To start one: paddock policy init\n");
    return warn_of_risks(c, &all, strict, err);
}

static int init(struct cli *c, struct error *err)
{
    const struct setting *s = &c->setting;
    const char *path = cli_take(c, "--user") ? path_join(c->arena, s->places.config, "policy.yaml")
                       : cli_take(c, "--repo")
                           ? places_repository_policy(c->arena, &s->places, s->workspace.identity)
                           : workspace_file(c);
    const char *dir = path_parent(c->arena, path);

    if (!dir)
        return error_nomem(err);
    if (cli_end(c, usage, err) < 0 || file_make_directories(dir, err) < 0)
        return err->code;
    if (cli_create_file(path, slice_of(template), err) < 0)
        return err->code;
    report(c, "", path, "");
    return 0;
}

static int trust(struct cli *c, struct error *err)
{
    const struct setting *s = &c->setting;
    const char *state = places_repository_state(c->arena, &s->places, s->workspace.identity);
    bool revoke = cli_take(c, "--revoke");
    struct policy users;
    struct load load;

    if (cli_end(c, usage, err) < 0)
        return err->code;
    if (revoke) {
        report(c, "No version of paddock.yaml is trusted now in ", s->workspace.identity, "");
        return trust_revoke(c->arena, state, err);
    }
    if (workspace_file(c) && !file_exists(AT_FDCWD, workspace_file(c)) && kept_hides_exist(c->arena, state)) {
        report(c, "There is no paddock.yaml. What it once hid is no longer hidden in ", s->workspace.identity,
               "");
        return kept_hides_forget(c->arena, state, err);
    }
    if (layers_load_users(&s->layers, &users, err) < 0 ||
        layers_begin(&s->layers, LAYER_WORKSPACE, &load, err) < 0 ||
        load_file(&load, workspace_file(c), err) < 0 || trust_record(state, &load, err) < 0 ||
        kept_hides_forget(c->arena, state, err) < 0)
        return err->code;
    report(c, "Trusted this version of ", load.policy.files.items[0], "");
    policy_show_widenings(&users, &load.policy, &c->out);
    return 0;
}

static int schema(struct cli *c, struct error *err)
{
    bool managed = cli_take(c, "--managed");

    if (cli_end(c, usage, err) < 0)
        return err->code;
    if (managed)
        return managed_schema(c->arena, &c->out, err);
    return schema_write("paddock policy", syntax_top, policy_keys, KEYS, &c->out, err);
}

int command_policy(struct cli *c, struct error *err)
{
    static const struct {
        const char *name;
        int (*run)(struct cli *c, struct error *err);
    } verbs[] = {
        { "show", show },
        { "check", check },
        { "init", init },
        { "trust", trust },
        { "schema", schema },
        { "import", command_policy_import },
        { "diff", command_policy_diff },
    };

    if (file_exists(AT_FDCWD, INSIDE_SOCKET) && !(*c->args && text_among(*c->args, "check init schema diff")))
        return error_set(err, -EPERM,
                         "inside a sandbox the policy can be neither seen nor trusted. Ask about one thing "
                         "with: paddock why");
    for (size_t i = 0; i < COUNT(verbs); i++)
        if (cli_take(c, verbs[i].name))
            return verbs[i].run(c, err);
    return cli_end(c, usage, err) < 0 ? err->code : error_set(err, -EINVAL, "Usage: paddock %s", usage);
}
