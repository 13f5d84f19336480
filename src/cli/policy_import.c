/* paddock policy import FILE [--from FORMAT] [--strict] [-o FILE] */
#include "cli/cli.h"

#include "base/file.h"
#include "base/path.h"
#include "import/import.h"
#include "policy/load.h"

static const char usage[] = "policy import FILE [--from FORMAT] [--strict] [-o FILE]";

struct asked {
    const char *file, *format, *output;
    bool strict;
};

static int take_arguments(struct cli *c, struct asked *asked, struct error *err)
{
    while (*c->args) {
        if (cli_take(c, "--strict")) {
            asked->strict = true;
        } else if (text_starts(*c->args, "--from=")) {
            asked->format = cli_next(c) + strlen("--from=");
        } else if (cli_take(c, "--from")) {
            if (!(asked->format = cli_next(c)))
                return error_set(err, -EINVAL, "--from needs a format: " IMPORT_FORMATS);
        } else if (cli_take(c, "-o")) {
            if (!(asked->output = cli_next(c)) || !*asked->output || *asked->output == '-')
                return error_set(err, -EINVAL, "-o needs a value: -o FILE");
        } else if (!asked->file && (**c->args != '-' || text_is(*c->args, "-"))) {
            asked->file = cli_next(c);
        } else {
            return cli_end(c, usage, err);
        }
    }
    return asked->file ? 0 : error_set(err, -EINVAL, "name a file to import. Usage: paddock %s", usage);
}

static int read_input(const char *file, struct buf *out, struct error *err)
{
    bool is_input = text_is(file, "-");
    AUTO_FD fd = is_input ? -1 : open(file, O_RDONLY | O_NOCTTY | O_CLOEXEC);

    if (!is_input && fd < 0)
        return error_sys(err, "cannot read %s", file);
    return fd_read_all(is_input ? STDIN_FILENO : fd, out, err) < 0 ? error_wrap(err, "%s", file) : 0;
}

/* Where the file lies, not what a link there leads to: a dotfile manager's link is still the user's own. */
static int locate(struct cli *c, const char *file, const char **ret, struct error *err)
{
    const char *path = path_expand(c->arena, file, c->setting.workspace.cwd, c->setting.places.home);
    const char *home = c->setting.places.home;

    *ret = path = path_clean(c->arena, path);
    if (path && path_within(path, home))
        *ret = arena_printf(c->arena, "%s%s", c->setting.places.real_home, path + strlen(home));
    return *ret ? 0 : error_nomem(err);
}

/* The project whose settings these are, or else the current directory. */
static const char *find_base(struct cli *c, const char *path)
{
    const struct workspace *w = &c->setting.workspace;
    const char *folder = path_parent(c->arena, path), *base = w->cwd;

    if (folder && path_within(folder, w->root) && text_among(path_name(folder), ".claude .cursor .codex"))
        base = path_parent(c->arena, folder);
    return !folder || !base ? NULL : path_within(base, w->root) && w->root[1] ? base + strlen(w->root) : "";
}

static int translate(struct cli *c, const struct asked *asked, struct imported *result, struct error *err)
{
    AUTO_BUF text = BUF_INIT(POLICY_BYTES_MAX);
    struct import_request request = { asked->file, .format = asked->format,
                                      .home = c->setting.places.real_home,
                                      .workspace = c->setting.workspace.root };

    if (read_input(asked->file, &text, err) < 0 || locate(c, asked->file, &request.path, err) < 0)
        return err->code;
    if (!(request.below = find_base(c, request.path)))
        return error_nomem(err);
    request.text = buf_slice(&text);
    if (import_policy(c->arena, &request, result, err) < 0)
        return err->code;

    bool is_refused = asked->strict && result->losses > 0;
    if (asked->output && !is_refused && cli_create_file(asked->output, buf_slice(&result->policy), err) < 0)
        return err->code;
    say("%s: %zu %s%s", asked->file, result->losses, result->losses == 1 ? "loss" : "losses",
        is_refused ? ". --strict allows none, so no policy is written" : "");
    say_lines(&result->remarks);
    if (is_refused)
        return EXIT_PADDOCK;
    if (!asked->output)
        buf_add(&c->out, buf_slice(&result->policy));
    return 0;
}

int command_policy_import(struct cli *c, struct error *err)
{
    struct imported result = { BUF_INIT(POLICY_BYTES_MAX), BUF_INIT(POLICY_BYTES_MAX) };
    struct asked asked = { 0 };
    int status = take_arguments(c, &asked, err) < 0 ? err->code : translate(c, &asked, &result, err);

    buf_free(&result.policy);
    buf_free(&result.remarks);
    return status;
}
