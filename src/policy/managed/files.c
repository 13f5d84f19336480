/* Finds the managed policy's files. Only plain absence means that there is none. */
#include "policy/managed/managed.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/load.h"

/* In a sticky directory, such as Nix's store, nobody else can replace what is root's. */
static int check_one(const char *path, bool is_passage, struct error *err)
{
    struct stat st;

    if (lstat(path, &st) < 0)
        return error_sys(err, "cannot examine %s", path);
    if (st.st_uid != 0)
        return error_set(err, -EPERM, "%s is not owned by root. As root: chown -h root %s", path, path);
    if (!S_ISLNK(st.st_mode) && (st.st_mode & (S_IWGRP | S_IWOTH)) && !(is_passage && (st.st_mode & S_ISVTX)))
        return error_set(err, -EPERM, "%s is writable by others than root. As root: chmod go-w %s", path,
                         path);
    return 0;
}

int link_check_only_root(struct arena *a, const char *path, struct error *err)
{
    for (bool is_passage = false; path; path = path_parent(a, path), is_passage = true) {
        if (check_one(path, is_passage, err) < 0)
            return err->code;
        if (text_is(path, "/"))
            return 0;
    }
    return error_nomem(err);
}

int path_check_only_root(struct arena *a, const char *path, struct error *err)
{
    struct resolved r;

    if (path_resolve(a, path, &r, err) < 0)
        return err->code;
    for (size_t i = 0; i < r.links.len; i++)
        if (link_check_only_root(a, r.links.items[i].path, err) < 0)
            return err->code;
    return link_check_only_root(a, r.path, err);
}

static bool is_absent(const char *path)
{
    return !file_exists(AT_FDCWD, path) && (errno == ENOENT || errno == ENOTDIR);
}

static bool has_ending(const char *name, const char *endings)
{
    const char *dot = strrchr(name, '.');

    return dot && text_among(dot, endings);
}

/* What editors and package managers leave beside a file. */
static bool is_leftover(const char *name)
{
    return name[0] == '.' || name[0] == '#' || text_ends(name, "~") || strstr(name, ".dpkg-") ||
           has_ending(name, ".bak .disabled .orig .rpmnew .rpmorig .rpmsave .pacnew .pacsave");
}

static int list_directory(struct arena *a, struct strings *files, struct error *err)
{
    size_t first = files->len;

    if (path_check_only_root(a, MANAGED_DIRECTORY, err) < 0)
        return err->code;

    AUTO_DIR listing = dir_open(AT_FDCWD, MANAGED_DIRECTORY "/.");
    for (struct dirent *e; listing && (e = dir_next(listing));) {
        if (is_leftover(e->d_name))
            continue;
        if (!has_ending(e->d_name, ".yaml .yml .json"))
            return error_set(err, -EINVAL,
                             MANAGED_DIRECTORY "/%s would be ignored. End its name in .yaml, "
                                               "or else in .disabled",
                             e->d_name);
        if (strings_add(a, files, path_join(a, MANAGED_DIRECTORY, e->d_name), err) < 0)
            return err->code;
    }
    if (errno != 0)
        return error_sys(err, "cannot list " MANAGED_DIRECTORY);
    if (files->len > POLICY_FILES_MAX)
        return error_set(err, -E2BIG, "there are more than %d files. Merge some", POLICY_FILES_MAX);
    if (files->len > first)
        qsort(files->items + first, files->len - first, sizeof *files->items, strings_order);
    return 0;
}

static int find_files(struct arena *a, struct strings *ret, struct error *err)
{
    if (is_absent(SYSTEM_CONFIG))
        return 0;
    if (file_exists(AT_FDCWD, SYSTEM_CONFIG "/managed.yml"))
        return error_set(err, -EINVAL, SYSTEM_CONFIG "/managed.yml would be ignored. Name it " MANAGED_FILE);
    if (!is_absent(MANAGED_FILE) && strings_add(a, ret, MANAGED_FILE, err) < 0)
        return err->code;
    return is_absent(MANAGED_DIRECTORY) ? 0 : list_directory(a, ret, err);
}

static int load(struct arena *a, const char *workspace, struct managed *m, struct error *err)
{
    struct strings files = { 0 };

    if (find_files(a, &files, err) < 0)
        return err->code;
    for (size_t i = 0; i < files.len; i++)
        if (path_check_only_root(a, files.items[i], err) < 0 ||
            managed_read(m, a, files.items[i], workspace, err) < 0)
            return err->code;
    return 0;
}

int managed_load(struct arena *a, const char *workspace, const struct managed **ret, struct error *err)
{
    struct managed *m = arena_alloc(a, sizeof *m);

    if (!m)
        return error_nomem(err);
    if (load(a, workspace, m, err) < 0)
        return error_wrap(err, "the managed policy cannot be applied, so nothing runs");
    *ret = m->ceilings.len > 0 ? m : NULL;
    return 0;
}
