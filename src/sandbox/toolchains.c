/* The toolchains on PATH, and the command's own installation, wherever they live.
 *
 * A directory of programs is rarely enough: node needs ../lib, and a shim needs its version manager.
 * The managers that paddock knows have been laid out already; for the rest, this guesses.
 * The parent of ~/.local/bin or ~/project/bin must not come along. So the parent is shown whole
 * only if it looks like an installation, and otherwise just the libraries beside the programs are. */
#include "sandbox/managers.h"

#include <elf.h>
#include <limits.h>

#include "base/file.h"
#include "base/text.h"

enum { INTERPRETERS_MAX = 4 };

const char toolchain_rule[] = "a toolchain on PATH, or the command's installation";

static const char *const installation_marks[] = { "lib",         "libexec", "pkg/tool",
                                                  "tools/image", "gems",    "Cellar" };
static const char *const library_dirs[] = { "lib", "lib64", "libexec" };
/* A tool that stops at a file it cannot read is shown a blank one. */
static const struct {
    const char *name, *blank;
} credential_files[] = {
    { ".condarc", "{}\n" },
    { ".env" },
    { ".mambarc", "{}\n" },
    { ".netrc" },
    { ".npmrc" },
    { ".pypirc" },
    { "conda-meta/state", "{}\n" }, /* what `conda env config vars` has set */
    { "conf/settings.xml", "<settings/>\n" },
    { "credentials" },
    { "credentials.toml" },
    { "etc/homebrew/brew.env" },
    { "etc/npmrc" },
    { "gradle.properties", "\n" },
    { "pip.conf" },
};

/* An installation itself, and those that a version manager keeps. */
static const struct {
    const char *dir;
    unsigned levels;
} installations_within[] = { { ".", 0 }, { "versions", 1 }, { "envs", 1 }, { "installs", 2 } };

static bool has(struct draft *d, const char *dir, const char *name)
{
    const char *path = path_join(d->arena, dir, name);

    return path && file_exists(AT_FDCWD, path);
}

bool toolchain_is_shown(const struct draft *d, const char *path)
{
    for (size_t i = 0; i < d->plan.mounts.len; i++) {
        const struct mount *m = &d->plan.mounts.items[i];
        /* The private home covers a system directory that holds it. */
        if (m->kind == MOUNT_HOST && path_within(path, m->path) &&
            (!path_within(path, d->request->places->real_home) ||
             path_within(m->path, d->request->places->real_home)))
            return true;
    }
    return false;
}

/* Removable media, and drives that are named by a letter. */
static bool is_foreign_drive(const char *path)
{
    return path_within(path, "/media") || path_within(path, "/run/media") ||
           (text_starts(path, "/mnt/") && path[5] && (path[6] == '/' || !path[6]));
}

static bool is_installation(struct draft *d, const char *prefix, const char *programs)
{
    struct resolved local;
    struct error err;

    if (draft_is_tainted(d, programs) || /* then a workload could have made the marks */
        path_resolve(d->arena, path_join(d->arena, d->request->places->home, ".local"), &local, &err) < 0)
        return false;
    if (path_within(local.path, prefix) || text_ends(prefix, "/.local") ||
        path_within(d->request->places->real_home, prefix) ||
        path_within(d->request->workspace->root, prefix))
        return false;
    if (text_is(path_name(programs), "shims") || has(d, prefix, "Cellar"))
        return true;
    if (has(d, prefix, ".git") && !has(d, prefix, "shims") && !has(d, prefix, "bin/cache"))
        return false; /* a project; though pyenv and flutter are git clones too */
    for (size_t i = 0; i < COUNT(installation_marks); i++)
        if (has(d, prefix, installation_marks[i]))
            return true;
    return false;
}

int toolchain_hide_credentials(struct draft *d, const char *dir, struct error *err)
{
    AUTO_FD fd = dir ? open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

    if (!dir)
        return error_nomem(err);
    for (size_t i = 0; fd >= 0 && i < COUNT(credential_files); i++) {
        if (!file_exists(fd, credential_files[i].name))
            continue;
        const char *path = path_join(d->arena, dir, credential_files[i].name),
                   *blank = credential_files[i].blank;
        struct pointer *p = blank && path ? LIST_PUSH(d->arena, &d->blanks) : NULL;
        if (p)
            *p = (struct pointer){ .file = path, .text = blank };
        else if (draft_cover_later(d, COVER_HIDE, path, "a toolchain's credential file", err) < 0)
            return err->code;
    }
    return 0;
}

/* In `dir`, or in the directories that many levels beneath it. */
static int hide_credentials(struct draft *d, const char *dir, unsigned levels, struct error *err)
{
    AUTO_DIR listing = dir && levels > 0 ? dir_open(AT_FDCWD, dir) : NULL;

    if (!dir)
        return error_nomem(err);
    for (struct dirent *e; listing && (e = dir_next(listing));)
        if (e->d_type == DT_DIR &&
            hide_credentials(d, path_join(d->arena, dir, e->d_name), levels - 1, err) < 0)
            return err->code;
    return levels == 0 ? toolchain_hide_credentials(d, dir, err) : 0;
}

static int offer(struct draft *d, const char *dir, struct error *err)
{
    for (size_t i = 0; i < COUNT(installations_within); i++)
        if (hide_credentials(d, path_join(d->arena, dir, installations_within[i].dir),
                             installations_within[i].levels, err) < 0)
            return err->code;
    return draft_offer(d, dir, toolchain_rule, err);
}

/* `dir` is canonical, and holds programs. */
static int add_installation(struct draft *d, const char *dir, struct error *err)
{
    const char *modules = strstr(dir, "/node_modules/"), *prefix = path_parent(d->arena, dir);

    if (!prefix)
        return error_nomem(err);
    if (modules) /* a package needs those that were installed beside it */
        return offer(d, arena_printf(d->arena, "%.*s/node_modules", (int)(modules - dir), dir), err);
    if (!text_among(path_name(dir), "bin sbin shims condabin"))
        return offer(d, dir, err);
    if (is_installation(d, prefix, dir))
        return offer(d, prefix, err);
    for (size_t i = 0; i < COUNT(library_dirs); i++)
        if (draft_offer(d, path_join(d->arena, prefix, library_dirs[i]), toolchain_rule, err) < 0)
            return err->code;
    return offer(d, dir, err);
}

/* ret->missing is set unless `path` leads, by links that can be trusted, to an executable. */
static int add_program(struct draft *d, const char *path, struct resolved *ret, struct error *err)
{
    if (draft_resolve(d, path, ret, err) < 0)
        return err->code;
    if (!ret->missing && (!S_ISREG(ret->st.st_mode) || !(ret->st.st_mode & 0111)))
        ret->missing = EACCES;
    if (!ret->missing && draft_windows_drive(d, ret->path))
        ret->missing = EPERM;
    if (ret->missing)
        return 0;
    for (size_t i = 0; i < ret->links.len; i++) {
        struct resolved one = { .links = { &ret->links.items[i], 1 } };
        if (!draft_is_managed(d, one.links.items->path) && draft_links(d, &one, err) < 0)
            return err->code;
    }
    if (toolchain_is_shown(d, ret->path) || draft_is_managed(d, ret->path))
        return 0;

    /* Beside a stray script lies who knows what. Beside a program that an installer put away, its parts. */
    const char *dir = path_parent(d->arena, ret->path);
    if (dir &&
        (text_among(path_name(dir), "bin sbin lib lib64") || strstr(dir, "/node_modules/") ||
         strstr(dir, "/versions/")) &&
        add_installation(d, dir, err) < 0)
        return err->code;
    return draft_offer(d, ret->path, toolchain_rule, err);
}

static int add_command(struct draft *d, const char *name, struct error *err);

/* Installers such as pipx, and dotfile managers, fill a directory on PATH with links to elsewhere. */
static int add_linked_programs(struct draft *d, const char *dir, struct error *err)
{
    AUTO_DIR listing = dir_open(AT_FDCWD, dir);

    for (struct dirent *e; listing && (e = dir_next(listing));) {
        char target[PATH_MAX];
        ssize_t n = e->d_type == DT_LNK ? readlinkat(dirfd(listing), e->d_name, target, sizeof target) : 0;
        struct slice text = slice_from(target, n > 0 ? (size_t)n : 0);
        if (slice_has(text, '/') && !slice_skip(&text, "../Cellar/") &&
            add_command(d, path_join(d->arena, dir, e->d_name), err) < 0)
            return err->code;
    }
    return 0;
}

static int add_path_entry(struct draft *d, const char *entry, struct error *err)
{
    struct resolved r;

    if (draft_resolve(d, entry, &r, err) < 0)
        return err->code;
    if (r.missing || !S_ISDIR(r.st.st_mode) || is_foreign_drive(r.path) || draft_windows_drive(d, r.path))
        return 0;
    if (draft_links(d, &r, err) < 0)
        return err->code;

    /* It is shown already, as part of a system directory. */
    if (text_starts(r.path, "/opt/") && toolchain_hide_credentials(d, path_parent(d->arena, r.path), err) < 0)
        return err->code;

    bool is_managed = draft_is_managed(d, r.path);
    if (!is_managed && !toolchain_is_shown(d, r.path) && add_installation(d, r.path, err) < 0)
        return err->code;
    if (path_within(r.path, "/usr") || path_within(r.path, "/nix") ||
        !(is_managed || toolchain_is_shown(d, r.path)) || draft_is_tainted(d, r.path))
        return 0;
    return add_linked_programs(d, r.path, err);
}

int toolchain_look_up(struct draft *d, const char *name, const char **ret, struct error *err)
{
    struct slice dir;

    if (strchr(name, '/')) {
        *ret = name[0] == '/' ? name : path_join(d->arena, d->plan.cwd, name);
        return *ret ? 0 : error_nomem(err);
    }
    for (struct slice rest = slice_of(draft_getenv(d, "PATH")); slice_next_field(&rest, ':', &dir);) {
        *ret = arena_printf(d->arena, "%.*s/%s", SLICE_ARGS(dir), name);
        if (!*ret)
            return error_nomem(err);
        if (dir.len > 0 && dir.ptr[0] == '/' && access(*ret, X_OK) == 0)
            return 0;
    }
    *ret = NULL;
    return 0;
}

static struct slice elf_interpreter(struct slice head)
{
    Elf64_Ehdr file;
    Elf64_Phdr segment;

    if (head.len < sizeof file)
        return slice_of("");
    memcpy(&file, head.ptr, sizeof file);
    for (size_t i = 0; file.e_ident[EI_CLASS] == ELFCLASS64 && i < file.e_phnum; i++) {
        if (file.e_phoff > head.len || (i + 1) * sizeof segment > head.len - file.e_phoff)
            break;
        memcpy(&segment, head.ptr + file.e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type == PT_INTERP && segment.p_offset <= head.len &&
            segment.p_filesz <= head.len - segment.p_offset)
            return slice_from(head.ptr + segment.p_offset, segment.p_filesz);
    }
    return slice_of("");
}

/* The program that the kernel starts in order to run this one: its loader, or what "#!" names. */
static const char *interpreter_of(struct draft *d, const char *program)
{
    uint8_t bytes[4096];
    AUTO_FD fd = file_open_direct(AT_FDCWD, program, O_RDONLY | O_NONBLOCK);
    ssize_t n = fd < 0 ? 0 : read(fd, bytes, sizeof bytes);
    struct slice head = slice_from(bytes, n > 0 ? (size_t)n : 0), name = { 0 }, line;

    if (head.len > SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0) {
        name = elf_interpreter(head);
    } else if (slice_skip(&head, "#!") && slice_cut(&head, '\n', &line)) {
        line = slice_trim(line);
        if (!slice_next_field(&line, ' ', &name))
            return NULL;
    }
    return name.len > 0 && name.ptr[0] == '/' ? arena_copy(d->arena, name) : NULL;
}

static int add_command(struct draft *d, const char *name, struct error *err)
{
    const char *program;
    struct resolved r;

    if (!name)
        return error_nomem(err);
    if (toolchain_look_up(d, name, &program, err) < 0)
        return err->code;
    for (int depth = 0; program && depth <= INTERPRETERS_MAX; depth++) {
        if (add_program(d, program, &r, err) < 0)
            return err->code;
        program = r.missing || draft_is_tainted(d, r.path) ? NULL : interpreter_of(d, r.path);
    }
    return 0;
}

/* Only where there is a real one, or a script that asks whether there is would be misled. */
static int add_container_clients(struct draft *d, struct error *err)
{
    static const char *const clients[] = { "docker", "docker-compose", "podman" };
    const char *real;

    for (size_t i = 0; i < COUNT(clients); i++)
        if (toolchain_look_up(d, clients[i], &real, err) < 0 || (real && draft_alias(d, clients[i], err) < 0))
            return err->code;
    return 0;
}

/* Otherwise it would merely not be found inside. */
static int check_command_is_allowed(struct draft *d, struct error *err)
{
    const char *program;
    struct resolved r;

    if (toolchain_look_up(d, d->plan.argv.items[0], &program, err) < 0 ||
        (program && path_resolve(d->arena, program, &r, err) < 0))
        return err->code;
    if (!program || r.missing || toolchain_is_shown(d, r.path) || draft_is_managed(d, r.path))
        return 0;

    const struct origin *by = managed_forbids_path(d->plan.managed, KEY_READ, r.path);
    return by ? managed_refuse(by, err, "reading the command %s", r.path) : 0;
}

int draft_toolchains(struct draft *d, struct error *err)
{
    struct slice entry;

    if (draft_managers(d, err) < 0)
        return err->code;
    for (struct slice rest = slice_of(draft_getenv(d, "PATH")); slice_next_field(&rest, ':', &entry);)
        if (entry.len > 0 && entry.ptr[0] == '/' && add_path_entry(d, arena_copy(d->arena, entry), err) < 0)
            return err->code;
    if (add_command(d, "/bin/sh", err) < 0 || add_container_clients(d, err) < 0)
        return err->code;
    if (d->plan.argv.len > 0 && (add_command(d, d->plan.argv.items[0], err) < 0 ||
                                 (d->plan.managed && check_command_is_allowed(d, err) < 0)))
        return err->code;
    return draft_caches(d, err);
}
