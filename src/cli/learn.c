/* paddock learn [OPTIONS] [--permissive] [-o FILE] [--from RUN...] [-- COMMAND [ARG...]] */
#include "cli/cli.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "learn/lesson.h"
#include "run/foreground.h"
#include "run/run.h"
#include "run/runs.h"
#include "workspace/written.h"

static const char usage[] =
    "paddock learn [OPTIONS] [--permissive] [-o FILE] [--from RUN...] [-- COMMAND [ARG...]]";

/* Where the policy goes. The workload may be able to write there, so it is looked at before and after. */
struct output {
    const char *path; /* canonical; NULL for standard output */
    int fd;           /* its directory, or what was standard output */
    struct stat before;
    struct buf old;
};

struct learning {
    struct output output;
    struct needs needs;
    struct options options; /* of the policy by which the needs are judged */
    struct setting setting;
    struct plan plan;
};

static void learning_close(struct learning *l)
{
    fd_close(&l->output.fd);
    buf_free(&l->output.old);
    buf_free(&l->setting.asks);
    needs_close(&l->needs);
}

static int take_runs(struct cli *c, struct needs *needs, struct strings *profiles, struct error *err)
{
    struct run_info run;

    do {
        const char *wanted = *c->args && **c->args != '-' ? cli_next(c) : NULL;
        if (runs_find(c->arena, &c->setting.places, wanted, c->setting.workspace.root, &run, err) < 0 ||
            needs_read(needs, run.dir, err) < 0)
            return err->code;
        for (size_t i = 0; i < run.profiles.len; i++)
            if (!strings_have(profiles, run.profiles.items[i]) &&
                strings_add(c->arena, profiles, run.profiles.items[i], err) < 0)
                return err->code;
    } while (*c->args && **c->args != '-');
    return 0;
}

static int take_options(struct cli *c, struct learning *l, struct error *err)
{
    struct strings profiles = { 0 };

    while (*c->args && **c->args == '-' && !text_is(*c->args, "--")) {
        if (cli_take(c, "--permissive")) {
            c->options.permissive = true;
        } else if (cli_take(c, "-o")) {
            l->output.path = cli_next(c);
            if (!l->output.path || !*l->output.path || *l->output.path == '-')
                return error_set(err, -EINVAL, "-o needs a value: -o FILE");
        } else if ((cli_take(c, "--from") ? take_runs(c, &l->needs, &profiles, err) : cli_option(c, err)) <
                   0) {
            return err->code;
        }
    }
    if (!*c->args && (!l->needs.index || c->options.permissive))
        return error_set(err, -EINVAL, "there is no command to learn from. Usage: %s", usage);

    /* A profile says which denials were expected, and which hosts get a login. */
    if (!*c->args && c->options.profiles.len == 0)
        c->options.profiles = profiles;
    return *c->args ? cli_command_to_run(c, true, err) : 0;
}

static bool is_within_reach(struct cli *c, const char *path)
{
    return path_within(path, c->setting.workspace.root) || written_above(c->arena, &c->setting.places, path);
}

static int open_file(struct cli *c, struct output *o, struct error *err)
{
    const struct setting *s = &c->setting;
    struct resolved r;

    if (path_resolve(c->arena, path_expand(c->arena, o->path, s->workspace.cwd, s->places.home), &r, err) < 0)
        return err->code;
    for (size_t i = 0; i < r.links.len; i++)
        if (is_within_reach(c, r.links.items[i].path))
            return error_set(
                err, -EPERM,
                "%s passes through the link %s, which a sandboxed command could have made. If you "
                "mean %s, name that instead",
                o->path, r.links.items[i].path, r.path);

    const char *dir = path_parent(c->arena, o->path = r.path);
    if (!dir)
        return error_nomem(err);
    o->fd = file_open_direct(AT_FDCWD, dir, O_PATH | O_DIRECTORY);
    if (o->fd < 0 || faccessat(o->fd, ".", W_OK, 0) < 0)
        return error_sys(err, "cannot write in %s", dir);
    return r.missing ? 0 : file_read_direct(o->path, &o->old, &o->before, err);
}

/* So that `>` gets the policy alone, the command writes to standard error. */
static int keep_standard_output(struct output *o, struct error *err)
{
    struct stat errors;

    o->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (o->fd < 0 || fstat(o->fd, &o->before) < 0 || fstat(STDERR_FILENO, &errors) < 0 ||
        dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return error_sys(err, "standard output");
    if (errors.st_dev == o->before.st_dev && errors.st_ino == o->before.st_ino)
        o->before.st_mode = 0; /* it is meant to change */
    return 0;
}

static bool has_changed(const struct output *o)
{
    struct stat now = { 0 };

    if (o->path)
        (void)fstatat(o->fd, path_name(o->path), &now, AT_SYMLINK_NOFOLLOW);
    else if (!S_ISREG(o->before.st_mode) || fstat(o->fd, &now) < 0)
        return false;
    return now.st_ino != o->before.st_ino || now.st_size != o->before.st_size ||
           clock_ns_of(now.st_ctim) != clock_ns_of(o->before.st_ctim);
}

static int load_setting(struct cli *c, struct learning *l, struct error *err)
{
    buf_free(&l->setting.asks);
    if (setting_find(c->arena, &l->setting, err) == 0 && setting_load(&l->setting, &l->options, err) == 0)
        return 0;
    buf_add(&c->setting.asks, buf_slice(&l->setting.asks));
    return err->code;
}

/* What the file has already is not learned again. The run gets it too, and so goes further than the last one,
 * unless a workload could have written it. */
static int count_in_output(struct cli *c, struct learning *l, struct error *err)
{
    const char *path = l->output.path;
    struct resolved r;

    for (size_t i = 0; i < l->setting.policy.files.len; i++) {
        if (path_resolve(c->arena, l->setting.policy.files.items[i], &r, err) < 0)
            return err->code;
        if (text_is(r.path, path))
            return 0;
    }
    if (strings_add(c->arena, &l->options.policy_files, path, err) < 0 || load_setting(c, l, err) < 0)
        return error_wrap(err, "-o adds to a policy, and overwrites nothing");
    if (!is_within_reach(c, path))
        c->options.policy_files = l->options.policy_files;
    else if (c->options.argv.len > 0)
        say("%s is added to, but not applied, since a sandboxed command could have written it. To go on from "
            "it: --policy %s",
            path, path);
    return 0;
}

/* Before the run, so that a fault costs nothing, and the workload has no say in it. */
static int prepare(struct cli *c, struct learning *l, struct error *err)
{
    struct strings programs;
    struct draft *draft;

    l->options = c->options;
    l->options.permissive = false;
    if ((l->output.path ? open_file(c, &l->output, err) : keep_standard_output(&l->output, err)) < 0 ||
        load_setting(c, l, err) < 0 || (l->output.old.len > 0 && count_in_output(c, l, err) < 0))
        return err->code;
    if (setting_programs(c->arena, &programs, err) < 0 ||
        setting_plan(&l->setting, &programs, &l->setting.argv, "", &draft, &l->plan, err) < 0)
        return err->code;
    return plan_finish(draft, &l->plan, err) < 0
               ? err->code
               : bindings_keep_closed(l->setting.bindings, &l->setting.net, err);
}

static int observe(struct cli *c, struct learning *l, int *status, struct error *err)
{
    c->options.trace_files = c->options.never_asks = true;
    if (policy_add(&c->options.flags, KEY_UNLISTED,
                   (struct entry){ .text = "deny", .origin = { LAYER_FLAGS } }, err) < 0 ||
        run_command(&c->setting, &c->options, status, err) < 0)
        return err->code;
    return needs_read(&l->needs, c->setting.run_dir, err);
}

static int write_policy(struct cli *c, const struct lesson *lesson, const struct output *o, struct error *err)
{
    const char *name = o->path ? o->path : "standard output";
    AUTO_BUF text = BUF_INIT(2 * MIB);

    if (c->setting.run_dir && has_changed(o))
        return error_set(err, -EBUSY,
                         "%s changed during the run, perhaps at the command's hands, and is left as it is",
                         name);
    if (lesson_amend(lesson, name, buf_slice(&o->old), &text, err) < 0)
        return err->code;
    if (!o->path)
        return fd_write_all(o->fd, buf_slice(&text), err);
    if (text_is(buf_text(&text), buf_text(&o->old)))
        return 0;
    if (file_replace(o->fd, path_name(o->path), buf_slice(&text), err) < 0)
        return err->code;
    if (o->before.st_mode &&
        fchmodat(o->fd, path_name(o->path), o->before.st_mode & ACCESSPERMS, AT_SYMLINK_NOFOLLOW) < 0)
        say("%s has lost its permissions: %s", o->path, strerror(errno));
    return 0;
}

static void conclude(const struct cli *c, const struct learning *l, const struct lesson *lesson, int status)
{
    size_t withheld = 0;

    for (size_t i = 0; i < lesson->all.len; i++)
        withheld += lesson->all.items[i].withheld;
    if (lesson->left_out > 0 || l->needs.incomplete)
        say("there were too many denials to learn from them all");
    if (c->options.quiet)
        return;
    say("learned: %zu to allow, and %zu left as comments%s%s", lesson->all.len - withheld, withheld,
        l->output.path ? ", in " : "", l->output.path ? l->output.path : "");
    if (status != 0 && lesson->all.len > withheld && !c->options.permissive)
        say("the command may have stopped at the first thing that it lacked. To go on, learn again under "
            "this policy");
}

int command_learn(struct cli *c, struct error *err)
{
    __attribute__((cleanup(learning_close))) struct learning l = { { .fd = -1, .old = BUF_INIT(MIB) },
                                                                   { c->arena } };
    struct lesson lesson = { c->arena, &l.setting, &l.plan };
    int status = 0;

    if (cli_need_outside("learn", err) < 0 || take_options(c, &l, err) < 0 || prepare(c, &l, err) < 0 ||
        (c->options.argv.len > 0 && observe(c, &l, &status, err) < 0))
        return err->code;
    if (lesson_from_files(&lesson, &l.needs, err) < 0 || lesson_from_hosts(&lesson, &l.needs, err) < 0 ||
        write_policy(c, &lesson, &l.output, err) < 0)
        return c->setting.run_dir ? error_advise(err, "What was learned is kept: paddock learn --from %s",
                                                 path_name(c->setting.run_dir))
                                  : err->code;
    conclude(c, &l, &lesson, status);
    return foreground_end_as(status);
}
