#include "sandbox/linux/process_name.h"

#include <limits.h>
#include <stdlib.h>

#include "base/file.h"

enum { ARGUMENTS_BYTES = 2048, ANCESTORS_MAX = 6 };

static const char shells[] = "sh bash dash zsh";
static const char interpreters[] = "python pypy node nodejs bun deno ruby perl php";
static const char options_with_code[] = "-c -p --eval --print";
static const char options_with_value[] = "-W -X -r --require --import --loader";

struct process {
    char file[PATH_MAX];
    char called[PROGRAM_NAME_MAX]; /* what it was started as, or the title that it has taken */
    char script[PATH_MAX];         /* an interpreter's, canonical */
    char task[PROGRAM_NAME_MAX];   /* the name by which that script, or a module, was given */
};

static const char *base_of(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

/* The text is followed by a NUL. Returns its length. */
static size_t read_start(pid_t pid, const char *name, char *out, size_t size)
{
    char path[64];

    text_format(path, sizeof path, "/proc/%d/%s", pid, name);
    AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t n = fd < 0 ? -1 : read(fd, out, size - 1);
    size_t len = n > 0 ? (size_t)n : 0;
    out[len] = '\0';
    return len;
}

pid_t process_relative(pid_t pid, const char *label)
{
    char status[256];

    (void)read_start(pid, "status", status, sizeof status);
    const char *found = strstr(status, label);
    return found ? (pid_t)strtol(found + strlen(label), NULL, 10) : 0;
}

/* Whatever version follows its name. */
static bool is_among(const char *file, const char *names)
{
    char stem[16];

    return text_format(stem, sizeof stem, "%.*s", (int)strcspn(base_of(file), "0123456789"), base_of(file)) &&
           text_among(stem, names);
}

static void take_script(pid_t pid, const char *word, struct process *p)
{
    char path[PATH_MAX], cwd[32];
    struct stat st;

    text_format(cwd, sizeof cwd, "/proc/%d/cwd/", pid);
    if (TEXT_JOIN(path, sizeof path, *word == '/' ? "" : cwd, word) && stat(path, &st) == 0 &&
        S_ISREG(st.st_mode) && realpath(path, p->script))
        TEXT_JOIN(p->task, sizeof p->task, base_of(word));
    else
        *p->script = '\0';
}

static void find_task(pid_t pid, const char *word, const char *end, struct process *p)
{
    for (const char *before = ""; word < end; before = word, word += strlen(word) + 1) {
        if (text_among(word, options_with_code))
            return;
        if (*word == '-' || text_among(before, options_with_value))
            continue;
        if (text_is(before, "-m") && is_among(p->file, "python pypy"))
            TEXT_JOIN(p->task, sizeof p->task, word);
        else
            take_script(pid, word, p);
        return;
    }
}

/* A title such as "npm install" or "nginx: worker" may hold arguments, so only its first word is kept. */
static void find_called(const char *first, struct process *p)
{
    char word[PATH_MAX];

    first += *first == '-'; /* a login shell */
    text_format(word, sizeof word, "%.*s", (int)strcspn(first, " :"), first);
    bool unclear =
        !*base_of(word) || text_starts(word, "/proc/") || (strchr(word, '/') && first[strlen(word)]);
    TEXT_JOIN(p->called, sizeof p->called, base_of(unclear ? p->file : word));
}

static bool examine(pid_t pid, struct process *p)
{
    static const char gone[] = " (deleted)";
    char arguments[ARGUMENTS_BYTES], link[32];

    text_format(link, sizeof link, "/proc/%d/exe", pid);
    ssize_t n = readlink(link, p->file, sizeof p->file - 1);
    if (n <= 0)
        return false;
    p->file[n] = *p->script = *p->task = '\0';
    if (text_ends(p->file, gone))
        p->file[(size_t)n - strlen(gone)] = '\0';

    size_t len = read_start(pid, "cmdline", arguments, sizeof arguments);
    find_called(arguments, p);
    if (is_among(p->file, interpreters) || is_among(p->file, shells))
        find_task(pid, arguments + strlen(arguments) + 1, arguments + len, p);
    return true;
}

static const char *name_of(const struct process *p)
{
    return *p->task ? p->task : p->called;
}

static void add_names(const struct process *p, struct program *out)
{
    program_add_name(out, name_of(p));
    program_add_name(out, p->called);
    program_add_name(out, base_of(p->file));
    program_add_name(out, p->file);
    program_add_name(out, p->script);
}

/* ssh carries the traffic of whatever starts it, and git-remote-https that of git. */
static bool is_helper(const char *name, const char *of)
{
    return text_is(name, "ssh") || (text_starts(name, of) && name[strlen(of)] == '-');
}

/* Adds the names of those that `helper` works for, and leaves the topmost in `shown`. They may have started
 * it through `sh -c`, and git through another git. */
static void add_employers(pid_t pid, const char *helper, struct program *out, char shown[PROGRAM_NAME_MAX])
{
    struct process p;
    bool found = false;

    for (int i = 0; i < ANCESTORS_MAX; i++) {
        pid = process_relative(pid, "\nPPid:");
        if (pid <= 1 || !examine(pid, &p))
            return;
        if (!found && is_among(p.file, shells) && !*p.task)
            continue;
        if (found ? !text_is(name_of(&p), shown) : !is_helper(helper, name_of(&p)))
            return;
        /* An agent that runs ssh is not its employer. */
        if (text_is(helper, "ssh") && !text_among(name_of(&p), "git git-lfs hg svn scp sftp rsync"))
            return;
        found = true;
        add_names(&p, out);
        TEXT_JOIN(shown, PROGRAM_NAME_MAX, name_of(&p));
    }
}

void process_name(pid_t pid, struct program *ret)
{
    struct program employers = { 0 };
    char shown[PROGRAM_NAME_MAX] = "", name[PROGRAM_NAME_MAX];
    struct process p;

    *ret->names = '\0';
    if (!examine(pid, &p))
        return;
    if (text_is(name_of(&p), "ssh") || strchr(name_of(&p), '-'))
        add_employers(pid, name_of(&p), &employers, shown);
    program_add_name(ret, shown);
    add_names(&p, ret);
    for (struct slice rest = slice_of(employers.names), one; slice_cut(&rest, '\n', &one);)
        if (slice_to_text(one, name, sizeof name))
            program_add_name(ret, name);
}
