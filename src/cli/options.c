/* The options that `run`, `why` and `policy show` share. */
#include "cli/cli.h"

#include "base/path.h"
#include "base/text.h"
#include "changes/journal.h"
#include "run/reviews/resume.h"
#include "run/reviews/resume_options.h"

struct option {
    const char *name, *value; /* the second names the value in the help; NULL if there is none */
    int (*apply)(struct cli *c, const struct option *o, const char *value, struct error *err);
    enum key key;
    const char *help;
};

static int add(struct cli *c, enum key key, struct entry e, struct error *err)
{
    e.origin.layer = LAYER_FLAGS;
    return policy_add(&c->options.flags, key, e, err);
}

static int add_entry(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    return add(c, o->key, (struct entry){ .text = value }, err);
}

static int add_true(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    (void)value;
    return add_entry(c, o, "true", err);
}

/* In a file a path is relative to the workspace; on a command line, to where it is typed. */
static const char *absolute(struct cli *c, const char *path)
{
    return path_expand(c->arena, path, c->setting.workspace.cwd, c->setting.places.home);
}

static int add_path(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    return add_entry(c, o, absolute(c, value), err);
}

static int add_pattern(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    return add(c, o->key, (struct entry){ .text = value, .base = c->setting.workspace.cwd }, err);
}

static int add_variable(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    struct slice rest = slice_of(value), name;

    if (!slice_cut(&rest, '=', &name))
        return add_entry(c, o, value, err);
    return add(c, KEY_SET,
               (struct entry){ .text = arena_copy(c->arena, name), .value = value + name.len + 1 }, err);
}

static int add_policy_file(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    (void)o;
    return strings_add(c->arena, &c->options.policy_files, absolute(c, value), err);
}

static int add_profile(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    (void)o;
    return strings_have(&c->options.profiles, value)
               ? 0
               : strings_add(c->arena, &c->options.profiles, value, err);
}

static int set_name(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    bool ok = strlen(value) <= 64 && ascii_is_alnum(value[0]);

    (void)o;
    for (const char *p = value; ok && *p; p++)
        ok = ascii_is_alnum(*p) || strchr("._-", *p);
    c->options.name = value;
    return ok ? 0
              : error_set(err, -EINVAL, "\"%s\" will not do. Use up to 64 letters, digits, dots, _ and -",
                          value);
}

static int set_quiet(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    (void)o, (void)value, (void)err;
    c->options.quiet = true;
    return 0;
}

static int add_review(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    (void)value;
    return add_entry(c, o, "review", err);
}

static int set_snapshot(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    (void)o, (void)value, (void)err;
    c->options.snapshot = true;
    return 0;
}

static int set_login(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    (void)o, (void)value, (void)err;
    c->options.login = true;
    return 0;
}

static int set_yolo(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    (void)o, (void)value, (void)err;
    c->options.yolo = true;
    return 0;
}

static int set_trace_files(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    (void)o, (void)value, (void)err;
    c->options.trace_files = true;
    return 0;
}

/* The new run goes by the old one's name, unless it is given another. */
static int resume(struct cli *c, const struct option *o, const char *value, struct error *err)
{
    struct run_info *run = arena_alloc(c->arena, sizeof *run);
    bool is_clone;

    if (!run)
        return error_nomem(err);
    if (resume_find(c->arena, &c->setting.places, value, c->setting.workspace.root, run, &is_clone, err) < 0)
        return err->code;
    if (journal_is_unfinished(c->arena, run->dir))
        return error_set(err, -EBUSY, "an apply or undo of run %s is unfinished. First: paddock apply %s",
                         run->id, run->id);
    c->options.resume = run;
    if (!c->options.name && *run->name)
        c->options.name = run->name;
    return add_entry(c, o, is_clone ? "clone" : "review", err);
}

static const struct option options[] = {
    { "--review", NULL, add_review, KEY_WORKSPACE,
      "work on a copy; see it with diff, and take it with apply" },
    { "--workspace", "MODE", add_entry, KEY_WORKSPACE,
      "write (the default), review, clone (of what is committed), read or none" },
    { "--resume", "RUN", resume, KEY_WORKSPACE, "go on with an earlier review or clone" },
    { "--continue", NULL, resume, KEY_WORKSPACE, "the same, with this workspace's latest" },
    { "--read", "PATH", add_path, KEY_READ, "show a file or directory, read-only" },
    { "--write", "PATH", add_path, KEY_WRITE, "let the command change it" },
    { "--hide", "PATTERN", add_pattern, KEY_HIDE, "take files away again, by gitignore pattern" },
    { "--reveal", "PATH", add_path, KEY_REVEAL, "show the secrets in a file that would be masked" },
    { "--allow", "HOST[:PORT]", add_entry, KEY_ALLOW,
      "allow connections; ports 80 and 443 if none is given" },
    { "--network", "PRESET", add_entry, KEY_PRESET, "none, locked, balanced (the default) or open" },
    { "--publish", "PORT", add_entry, KEY_PUBLISH, "put a server inside on the host's loopback" },
    { "--host-port", "PORT", add_entry, KEY_HOST_PORTS, "put a service of the host's loopback inside" },
    { "--env", "NAME[=VALUE]", add_variable, KEY_PASS, "pass a variable in, or set one" },
    { "--vm", NULL, add_true, KEY_VM, "run it in a virtual machine, inside the sandbox" },
    { "--gpu", NULL, add_true, KEY_GPU, "let the command use the GPUs, and so reach their kernel driver" },
    { "--policy", "FILE", add_policy_file, KEYS, "add a policy file" },
    { "--profile", "NAME", add_profile, KEYS, "add a profile, such as github" },
    { "--repo", "HOST/OWNER/NAME", add_entry, KEY_GIT_REPOS, "with --profile github: one more repository" },
    { "--push-default-branch", NULL, add_true, KEY_PUSH_DEFAULT, "and allow pushes and merges to main" },
    { "--snapshot", NULL, set_snapshot, KEYS, "copy the workspace first, for `paddock undo`" },
    { "--yolo", NULL, set_yolo, KEYS, "turn off the agent's own approval prompts" },
    { "--login", NULL, set_login, KEYS, "let the agent log in anew, for every workspace" },
    { "--trace-files", NULL, set_trace_files, KEYS, "log the denied accesses to files too; slower" },
    { "--name", "NAME", set_name, KEYS, "name the run, for `paddock log NAME`" },
    { "--quiet", NULL, set_quiet, KEYS, "leave out the summary of denials" },
};

void cli_describe_options(struct buf *out)
{
    for (const struct option *o = options; o < options + COUNT(options); o++)
        buf_printf(out, "  %s %-*s %s\n", o->name, 22 - (int)strlen(o->name), o->value ? o->value : "",
                   o->help);
}

bool cli_option_at(size_t index, struct option_text *ret)
{
    if (index < COUNT(options))
        *ret = (struct option_text){ options[index].name, options[index].value, options[index].help };
    return index < COUNT(options);
}

const char *cli_option_choices(const char *name)
{
    for (const struct option *o = options; o < options + COUNT(options); o++)
        if (text_is(o->name, name) && o->apply == add_entry)
            return policy_keys[o->key].choices;
    return NULL;
}

int cli_option(struct cli *c, struct error *err)
{
    const char *word = cli_next(c), *equals = strchr(word, '=');
    const char *name = equals ? arena_copy(c->arena, slice_from(word, (size_t)(equals - word))) : word;
    struct nearest nearest = { .word = name };
    const struct option *o = options;

    if (!name)
        return error_nomem(err);
    for (; o < options + COUNT(options) && !text_is(o->name, name); o++)
        nearest_offer(&nearest, o->name);
    if (o == options + COUNT(options))
        return error_set(err, -EINVAL, "unknown option %s. Did you mean %s? For all of them: paddock --help",
                         name, nearest.best);

    const char *value = equals ? equals + 1 : o->value ? cli_next(c) : NULL;
    if (!o->value && value)
        return error_set(err, -EINVAL, "%s takes no value", name);
    if (o->value && (!value || !*value || text_is(value, "--")))
        return error_set(err, -EINVAL, "%s needs a value: %s %s", name, name, o->value);
    return o->apply(c, o, value, err) < 0 ? error_wrap(err, "%s", name) : 0;
}

int cli_options(struct cli *c, struct error *err)
{
    while (*c->args && (*c->args)[0] == '-' && !text_is(*c->args, "--"))
        if (cli_option(c, err) < 0)
            return err->code;
    return c->options.resume ? resume_options_recall(&c->setting, c->options.resume->dir, &c->options, err)
                             : 0;
}
