/* paddock report [RUN] [-o FILE] */
#include "cli/cli.h"

#include "base/file.h"
#include "base/path.h"
#include "report/report.h"

static const char usage[] = "report [RUN] [-o FILE]";

/* A workload may have left a link under that name, so it is replaced and never written through. */
static int save(struct cli *c, const char *path, struct slice page, struct error *err)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *parent = arena_printf(c->arena, "%.*s.", (int)(name - path), path);
    struct stat st;

    if (!parent)
        return error_nomem(err);
    if (text_starts(path, "/dev/std") ||
        (lstat(path, &st) == 0 && !S_ISREG(st.st_mode) && !S_ISLNK(st.st_mode)))
        return error_set(err, -EINVAL, "%s is not a file. Name one, or write `-o -` to print the page", path);
    AUTO_FD dir = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return error_sys(err, "cannot write %s", path);
    return file_replace(dir, name, page, err) < 0 ? error_wrap(err, "cannot write %s", path) : 0;
}

int command_report(struct cli *c, struct error *err)
{
    AUTO_BUF page = BUF_INIT(64 * MIB);
    const char *wanted = NULL, *file = NULL;
    struct run_info run;

    while (*c->args) {
        if (cli_take(c, "-o") || cli_take(c, "--output")) {
            if (!(file = cli_next(c)) || !*file)
                return error_set(err, -EINVAL, "-o needs a file. Usage: paddock %s", usage);
        } else if (!wanted && **c->args != '-') {
            wanted = cli_next(c);
        } else {
            return cli_end(c, usage, err);
        }
    }
    if (cli_need_outside("report", err) < 0 ||
        runs_find(c->arena, &c->setting.places, wanted, c->setting.workspace.root, &run, err) < 0 ||
        report_write(&c->setting, &run, &page, err) < 0)
        return err->code;
    if (file ? text_is(file, "-") : !isatty(STDOUT_FILENO))
        return fd_write_all(STDOUT_FILENO, buf_slice(&page), err);
    if (file)
        return save(c, file, buf_slice(&page), err);

    /* Beside the log, where no workload can change it. */
    if (!(file = path_join(c->arena, run.dir, "report.html")))
        return error_nomem(err);
    if (save(c, file, buf_slice(&page), err) < 0)
        return err->code;
    say("the report of run %s is in %s", run.id, file);
    return 0;
}
